//! The report as one page that loads nothing. `maud` escapes all text, and the page's policy lets
//! only its own style and script run.

mod branches;
mod changes;
mod findings;
mod grid;
mod parts;
mod plan;
mod plugins;
mod stacks;
mod verdict;
mod weight;

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use sha2::{Digest, Sha256};

use super::{Style, overview};
use crate::core::text::printable;
use crate::output::report::Report;
use parts::{Section, bullets, prose};

const STYLE: &str = concat!(include_str!("theme.css"), include_str!("report.css"));
const SCRIPT: &str = include_str!("report.js");

pub fn render(report: &Report, style: &Style) -> String {
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    let (style_hash, script_hash) = (hash(STYLE), hash(SCRIPT));
    let title = plain_ascii(html! { (verdict::title(report)) " · stackscan" });
    let article = plain_ascii(article(report, style));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
<script type="module">{SCRIPT}</script>
</head>
<body>
<main>{article}</main>
</body>
</html>
"#
    )
}

fn article(report: &Report, style: &Style) -> Markup {
    let list = |id, title, items| Section::of(id, title, bullets(items)).map(Section::always_shown);
    let sections = [
        verdict::upgrade(report),
        plan::edits(report),
        plan::import(report),
        findings::section(report),
        changes::section(report),
        grid::section(report),
        plugins::section(report),
        plugins::cache(report),
        weight::section(report),
        stacks::section(report, style),
        list("not-checked", "Not checked", &report.not_checked),
        list("stale-ignores", "Ignores that match nothing", &report.stale_ignores),
    ];
    let sections: Vec<_> = sections.into_iter().flatten().collect();
    html! {
        article.report {
            (verdict::header(report))
            @if !sections.is_empty() {
                nav aria-label="Contents" {
                    @for it in &sections { a href={ "#" (it.id) } { (it.title) } }
                }
            }
            @if sections.iter().any(|it| it.is_searched) { (search_bar()) }
            @for it in &sections {
                section id=(it.id) data-group[it.is_searched] { h2 { (it.title) } (it.body) }
            }
            (footer(report))
        }
    }
}

fn search_bar() -> Markup {
    html! {
        search.filter {
            input type="search" name="words" aria-label="Search this report"
                placeholder="Search this report" autocomplete="off" spellcheck="false";
            select name="level" aria-label="What to show" autocomplete="off" {
                option value="0" { "Everything" }
                option value="1" { "Warnings and errors" }
                option value="2" { "Errors" }
            }
            output {}
        }
    }
}

fn footer(report: &Report) -> Markup {
    html! {
        footer {
            @if let Some(basis) = overview::basis(report) { p { (prose(&basis)) } }
            p {
                "Made by stackscan " (env!("CARGO_PKG_VERSION")) ". It names stacks, resources and "
                "files, and holds no secret and no resource's value."
            }
        }
    }
}

/// One line of ASCII, which survives any shell's `>` and gives no order to a terminal or a CI
/// runner. The markup has no line break of its own, so each control character is a user's.
fn plain_ascii(markup: Markup) -> String {
    let text = printable(&markup.0).replace("##[", "#&#35;[");
    if text.is_ascii() {
        return text;
    }
    text.chars().fold(String::with_capacity(text.len()), |mut ascii, c| {
        if c.is_ascii() {
            ascii.push(c);
        } else {
            let _ = write!(ascii, "&#{};", u32::from(c));
        }
        ascii
    })
}
