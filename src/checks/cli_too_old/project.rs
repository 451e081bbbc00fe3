//! What the project file, and script plugins, ask of the CLI.

use super::{needs, this_cli};
use crate::base::{Range, Severity, Version, text};
use crate::checks::{Case, unknown_flag};
use crate::facts::{Project, Setting, Sign};
use crate::knowledge::Rule;
use crate::knowledge::cli::CLI;
use crate::report::Finding;

/// Something in the project that the CLI does not know.
struct Unknown {
    what: String,
    needed: Option<Version>,
    line: usize,
    /// What follows when the CLI goes on without it. `None` when it fails.
    ignored: Option<String>,
}

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = script_ranges(case);
    let Some(project) = case.project else { return findings };
    let Some(cli) = case.cli.known() else { return Vec::from_iter(by_last_writer(case, project)) };
    let (fatal, ignored): (Vec<_>, Vec<_>) =
        unknowns(project, cli).into_iter().partition(|it| it.ignored.is_none());
    if let Some(newest) = fatal.iter().max_by_key(|unknown| &unknown.needed) {
        let what = text::list(fatal.iter().map(|unknown| &unknown.what));
        let finding = needs(
            case,
            Severity::Error,
            newest.needed.as_ref(),
            format!("{} fails on {what}", this_cli(case)),
        );
        let finding =
            finding.fix(format!("Or take out {what}.")).quoting(unknown_flag::dead_host(case));
        findings.push(case.in_project(finding, newest.line));
    }
    for Unknown { what, needed, line, ignored } in ignored {
        let message =
            format!("{} ignores {what}, so {}", this_cli(case), ignored.unwrap_or_default());
        findings.push(
            case.in_project(
                needs(case, Severity::Warning, needed.as_ref(), message.clone())
                    .cause(message)
                    .reference(&CLI.project.source),
                line,
            ),
        );
    }
    if let Some(Setting { value: Some(range), line, .. }) = &project.required_cli {
        let finding = outside(
            case,
            range,
            "the project's `requiredPulumiVersion`",
            case.has(Rule::ChecksRequiredVersion),
        );
        findings.extend(finding.map(|finding| case.in_project(finding, *line)));
    }
    findings
}

/// Whether the project's options account for a language host that dies at once.
pub fn kills_the_host(case: &Case) -> bool {
    let is_fatal =
        |(project, cli)| options(project, cli).iter().any(|option| option.ignored.is_none());
    case.project.zip(case.cli.known()).is_some_and(is_fatal)
}

/// With the CLI unknown, the release that last wrote a stack is the best hint at it.
fn by_last_writer(case: &Case, project: &Project) -> Option<Finding> {
    let dead_host = unknown_flag::dead_host(case).filter(|_| !case.paste.has(Sign::UnknownFlag));
    let writers =
        case.project_stacks().filter_map(|(name, stack)| Some((stack.written_by.as_ref()?, name)));
    let (writer, name) = writers.min()?;
    let unknown = unknowns(project, writer)
        .into_iter()
        .filter(|it| it.ignored.is_none())
        .max_by_key(|it| it.needed.clone())?;
    let message =
        format!("Pulumi {writer}, which last wrote {name}, would fail on {}", unknown.what);
    let severity = if dead_host.is_some() { Severity::Error } else { Severity::Note };
    let finding = needs(case, severity, unknown.needed.as_ref(), message)
        .confidence(crate::base::Confidence::Likely);
    Some(
        finding
            .found(Some(writer))
            .stacks([name])
            .at(&project.file, unknown.line)
            .quoting(dead_host),
    )
}

fn unknowns(project: &Project, cli: &Version) -> Vec<Unknown> {
    let mut unknowns = options(project, cli);
    let runtime = project
        .runtime
        .as_ref()
        .and_then(|name| Some((name, CLI.runtimes.get(name)?.from.as_ref()?)));
    if let Some((name, from)) = runtime.filter(|(_, from)| cli.release() < **from) {
        unknowns.push(Unknown {
            what: format!("the runtime `{name}`"),
            needed: Some(from.clone()),
            line: 1,
            ignored: None,
        });
    }
    for setting in &project.keys {
        let Some(entry) = CLI.project.entries.iter().find(|entry| entry.key == setting.key) else {
            continue;
        };
        let fails = entry.fails.iter().any(|span| span.contains(cli));
        if cli.release() < entry.from && (fails || entry.ignored.is_some()) {
            unknowns.push(Unknown {
                what: entry.label.clone().unwrap_or_else(|| format!("`{}`", entry.key)),
                needed: Some(entry.from.clone()),
                line: setting.line,
                ignored: entry.ignored.clone().filter(|_| !fails),
            });
        }
    }
    unknowns
}

fn options(project: &Project, cli: &Version) -> Vec<Unknown> {
    let Some(runtime) = project.runtime.as_ref().and_then(|name| CLI.runtimes.get(name)) else {
        return Vec::new();
    };
    let as_flags = Rule::OptionsAreFlags.span().contains(cli);
    let unknown = |Setting { key, value, line }: &Setting| {
        let by_value =
            value.as_ref().and_then(|value| runtime.options.get(&format!("{key}={value}")));
        let (what, needed) = match by_value.or(runtime.options.get(key)) {
            Some(needed) if cli.release() >= *needed || *needed == Version::new(3, 0, 0) => {
                return None;
            }
            Some(needed) => {
                let value =
                    value.as_ref().filter(|_| by_value.is_some()).map(|value| format!(": {value}"));
                (format!("the runtime option `{key}{}`", value.unwrap_or_default()), needed.clone())
            }
            None if runtime.open || !as_flags => return None,
            None => {
                let meant =
                    runtime.options.keys().find(|known| strsim::levenshtein(known, key) <= 2);
                let hint =
                    meant.map(|meant| format!(" (did you mean `{meant}`?)")).unwrap_or_default();
                let what = format!("the unknown runtime option `{key}`{hint}");
                return Some(Unknown { what, needed: None, line: *line, ignored: None });
            }
        };
        let ignored = (!as_flags).then(|| "it has no effect".into());
        Some(Unknown { what, needed: Some(needed), line: *line, ignored })
    };
    project.options.iter().filter_map(unknown).collect()
}

fn script_ranges(case: &Case) -> Vec<Finding> {
    let demand = |(plugin, winner): (&crate::checks::Resolved, &crate::lookup::Found)| {
        let range = winner
            .script
            .as_ref()?
            .required_cli
            .as_ref()
            .filter(|_| case.has(Rule::ScriptPluginsDemandCli))?;
        let finding = outside(case, range, &format!("what {} requires", plugin.request), true)?;
        let severity =
            if case.is_started(&plugin.request) { Severity::Error } else { Severity::Warning };
        Some(Finding { severity, ..finding }.plugin(&*plugin.request.name))
    };
    case.winners().filter_map(demand).collect()
}

fn outside(case: &Case, text: &str, whose: &str, is_enforced: bool) -> Option<Finding> {
    let cli = case.cli.known()?;
    let severity = if is_enforced { Severity::Error } else { Severity::Warning };
    let Some(range) = Range::parse(text) else {
        let finding = needs(case, severity, None, format!("Pulumi cannot parse `{text}`, {whose}"));
        let fix = "Write full versions with spaces between them, as in `>=3.200.0 <4.0.0`: no `^`, `~`, `v` or commas.";
        return Some(Finding { fix: Vec::new(), ..finding }.fix(fix));
    };
    if range.allows(cli) {
        return None;
    }
    let message = format!("{} is outside `{text}`, {whose}", this_cli(case));
    let finding = Finding {
        fix: Vec::new(),
        ..needs(case, severity, range.next_allowed(cli).as_ref(), message)
    };
    let unenforced =
        (!is_enforced).then_some("This CLI does not know that key, so it runs all the same.");
    Some(finding.evidence(unenforced).fix(format!("Use a Pulumi release in `{text}`.")))
}
