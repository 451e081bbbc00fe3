// Search, copy buttons and links for a report. All else works without it. It listens on the
// document, so it also serves a report that a page adds later.

/**
 * @typedef {object} Entry
 * @property {HTMLElement} element
 * @property {string | null} text Its own words in lower case, or null for a group.
 * @property {number} rank
 * @property {Entry[]} children
 */

const ENTRY = "[data-item], [data-group], .names > li";
/** @type {Record<string, number>} */
const RANKS = { warning: 1, error: 2 };
/** A search unfolds the way to this many matches, as unfolding thousands takes seconds. */
const MAX_UNFOLDED = 40;

/** @type {WeakMap<Element, Entry>} */
const indexes = new WeakMap();
/** @type {HTMLDetailsElement[]} */
let unfolded = [];

/**
 * @param {Node} node
 * @param {Entry} entry The nearest one around the node's children.
 */
function addToIndex(node, entry) {
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (child instanceof Text) {
      if (entry.text !== null) entry.text += ` ${child.data.toLowerCase()}`;
    } else if (child instanceof HTMLElement && child.matches(ENTRY)) {
      const level = child.getAttribute("data-level");
      const rank = level === null ? entry.rank : (RANKS[level] ?? 0);
      const text = child.hasAttribute("data-group") ? null : "";
      const inner = { element: child, text, rank, children: [] };
      entry.children.push(inner);
      addToIndex(child, inner);
    } else if (!(child instanceof HTMLButtonElement)) {
      addToIndex(child, entry);
    }
  }
}

/** @param {HTMLElement} report */
function indexOf(report) {
  let root = indexes.get(report);
  if (!root) {
    root = { element: report, text: null, rank: 0, children: [] };
    addToIndex(report, root);
    root.children = root.children.filter(({ element }) => element.matches("section"));
    indexes.set(report, root);
  }
  return root;
}

/**
 * Shows an entry if it, with those around it, has every word; or if one within it is shown.
 *
 * @param {Entry} entry
 * @param {string[]} words Those that the entries around it lack.
 * @param {number} leastRank
 * @param {HTMLElement[]} matches Gets each entry that supplies the last word.
 * @returns {boolean}
 */
function filter(entry, words, leastRank, matches) {
  const { element, text, rank, children } = entry;
  const lacking = text === null ? words : words.filter((word) => !text.includes(word));
  let isShown = text !== null && lacking.length === 0 && rank >= leastRank;
  if (isShown && words.length > 0) matches.push(element);
  for (const child of children) {
    if (filter(child, lacking, leastRank, matches)) isShown = true;
  }
  if (element.hidden === isShown) element.hidden = !isShown;
  return isShown;
}

/**
 * @param {Element | null} element
 * @returns {HTMLDetailsElement[]} Those that were folded.
 */
function unfoldUpFrom(element) {
  const details = element?.closest("details");
  if (!details) return [];
  const wasFolded = details.open ? [] : [details];
  details.open = true;
  return [...wasFolded, ...unfoldUpFrom(details.parentElement)];
}

/**
 * @param {HTMLElement} report
 * @param {"as typed" | "clear"} how
 */
function search(report, how) {
  const box = report.querySelector("input");
  const level = report.querySelector("select");
  const status = report.querySelector("output");
  if (!box || !level || !status) return;
  if (how === "clear") [box.value, level.value] = ["", "0"];
  const words = box.value
    .toLowerCase()
    .split(/[\s@]+/)
    .filter(Boolean);
  /** @type {HTMLElement[]} */
  const matches = [];
  const sections = indexOf(report).children;
  const shown = sections.filter((entry) => filter(entry, words, Number(level.value), matches));
  for (const details of unfolded) details.open = false;
  unfolded = matches.slice(0, MAX_UNFOLDED).flatMap((match) => unfoldUpFrom(match.parentElement));
  const count = `${matches.length.toLocaleString("en")} match${matches.length === 1 ? "" : "es"}`;
  const filtered = level.value === "0" ? "" : "Filtered";
  status.value = shown.length === 0 ? "Nothing matches" : words.length > 0 ? count : filtered;
}

/** @param {HTMLElement} button */
async function copyCommand(button) {
  const command = button.previousElementSibling;
  if (!(command instanceof HTMLElement)) return;
  try {
    // biome-ignore lint/performance/useDomNodeTextContent: only this has a line for each <br>
    await navigator.clipboard.writeText(command.innerText);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from frames and from pages served over plain HTTP.
    getSelection()?.selectAllChildren(command);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 2000);
}

document.addEventListener("input", ({ target }) => {
  const report = target instanceof Element && target.closest(".report");
  if (report instanceof HTMLElement) search(report, "as typed");
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const control = target.closest("[data-copy], a[href^='#']");
  const report = target.closest(".report");
  if (!(control instanceof HTMLElement && report instanceof HTMLElement)) return;
  if (control instanceof HTMLAnchorElement) {
    const goal = document.getElementById(control.hash.slice(1));
    if (goal?.closest("[hidden]")) search(report, "clear");
    unfoldUpFrom(goal);
  } else {
    void copyCommand(control);
  }
});
