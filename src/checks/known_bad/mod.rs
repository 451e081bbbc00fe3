//! Recorded upstream bugs. A finding has the code that names the bug's kind, and else
//! `known-bad-release`.

mod log;
mod reach;

pub use log::sharpen;

use super::{Case, Resolved};
use crate::base::{Code, Confidence, Severity, Version};
use crate::facts::{Certainty, Kind, Request, Sign};
use crate::knowledge::known_bad::{Circumstance, Release};
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for release in case.releases.iter().filter(|release| !release.log_only) {
        if release.is_of_cli() {
            findings.extend(of_cli(case, release));
        } else if release.strikes_any_stack() {
            findings
                .extend(case.plugins.iter().filter_map(|plugin| of_request(case, release, plugin)));
        } else {
            findings.extend(of_resources(case, release));
        }
    }
    findings
}

pub fn is_withdrawn(case: &Case, request: &Request) -> bool {
    case.releases
        .iter()
        .any(|release| release.code() == Code::VersionNotPublished && is_named(release, request))
}

fn is_named(release: &Release, request: &Request) -> bool {
    request.kind == Kind::Resource
        && request.name == release.package
        && request.version.as_ref().is_some_and(|v| release.affects(v))
}

/// What every finding about a release has. `version` is the one in use, if that is known.
fn describe(release: &Release, version: Option<&Version>, severity: Severity) -> Finding {
    let name = release.subject();
    let versions = match version {
        Some(version) => version.to_string(),
        None if release.from == release.through => release.from.to_string(),
        None => format!("from {}", release.from),
    };
    Finding::new(release.code(), severity, format!("{name} {versions} {}", release.effect))
        .plugin((!release.is_of_cli()).then_some(name))
        .found(version)
        .cause(&release.id)
        .reference(&release.source)
}

fn fixes(case: &Case, release: &Release) -> Vec<Fix> {
    let name = release.subject();
    let text = match (reach::nearest_safe(case, release), &release.fixed, &release.last_good) {
        (Some(safe), Some(fixed), _) if safe.version != *fixed => format!(
            "Use {name} {}. {fixed} ends this bug, but it {}.",
            safe.version,
            safe.detour.map_or("has another", |other| &other.effect)
        ),
        (Some(safe), ..) => format!("Use {name} {} or later.", safe.version),
        (None, _, Some(good)) => format!(
            "Use {name} {good}, or a much later release; the one with the fix is not on record."
        ),
        (None, ..) => format!("Use another release of {name}."),
    };
    let workaround =
        release.workaround.as_ref().map(|workaround| Fix::say(format!("Or: {workaround}")));
    [Fix::say(text)].into_iter().chain(workaround).collect()
}

/// A bug that depends on what the state does not show is a warning with a question.
fn graded(release: &Release) -> (Severity, Confidence) {
    match release.ask {
        Some(_) => (release.severity().min(Severity::Warning), Confidence::Possible),
        None => (release.severity(), Confidence::Certain),
    }
}

fn of_request(case: &Case, release: &Release, plugin: &Resolved) -> Option<Finding> {
    let request = &plugin.request;
    let other_os =
        release.os.as_ref().is_some_and(|os| case.knows_platform && os != case.setup.platform.os());
    let runs_another = plugin
        .lookup
        .winner
        .as_ref()
        .and_then(|winner| winner.version())
        .is_some_and(|v| !release.affects(v));
    if !is_named(release, request) || other_os || runs_another {
        return None;
    }
    let (mut severity, confidence) = graded(release);
    let mut failures = Vec::new();
    if release.code() == Code::VersionNotPublished {
        let is_pinned = case
            .stacks
            .iter()
            .flat_map(|s| s.providers_of(&request.name))
            .any(|p| p.plugin_version == request.version);
        let signs = [Sign::HttpError, Sign::InstallFailed, Sign::NotFound];
        failures.extend(signs.iter().find_map(|&sign| case.paste.about(sign, &request.name)));
        severity = match plugin.lookup.winner {
            _ if !failures.is_empty()
                || case.is_upgrade && !is_pinned
                || plugin.lookup.is_missing =>
            {
                severity
            }
            Some(_) => Severity::Note,
            None => Severity::Warning,
        };
    }
    let described = describe(release, request.version.as_ref(), severity);
    let finding =
        case.about(plugin, described.code, severity, described.message).confidence(confidence);
    let pinned = super::download::pinned_in_state(case, &request.name, request.version.as_ref())
        .filter(|_| !failures.is_empty());
    let finding = finding
        .found(described.found)
        .cause(&release.id)
        .reference(&release.source)
        .quoting(failures)
        .evidence(pinned);
    Some(finding.fixes(fixes(case, release)).ask(release.ask.as_ref()))
}

fn of_resources(case: &Case, release: &Release) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut remedy = None;
    for (name, stack) in case.named_stacks() {
        for hit in reach::hits(release, stack, case.target_of(stack, &release.package)) {
            let question = match hit.certainty {
                Certainty::IfIgnored => Some(
                    "Does the program ignore changes to that input? This state is too old to say.",
                ),
                Certainty::Hidden => Some(
                    "Does that hold for these resources? The state hides a value or a version that would tell.",
                ),
                Certainty::Yes => None,
            };
            let (severity, confidence) =
                question.map_or(graded(release), |_| (Severity::Warning, Confidence::Possible));
            let finding = describe(release, Some(&hit.version), severity)
                .wanted(Some(&hit.version))
                .confidence(confidence)
                .stacks([name])
                .resources([hit.urn])
                .fixes(remedy.get_or_insert_with(|| fixes(case, release)).clone());
            findings.push(finding.ask(release.ask.as_deref().or(question)));
        }
    }
    findings
}

/// Most bugs of the CLI depend on how it is used. With no sign of that, they are notes.
fn of_cli(case: &Case, release: &Release) -> Option<Finding> {
    let cli = case.cli.known().filter(|cli| release.affects(cli))?;
    let shows_it = |stack: &crate::facts::Stack| {
        stack.answers.contains_key(&release.id)
            || stack.uses_key_vault && release.only_with == Some(Circumstance::AzureKeyVault)
    };
    let stacks: Vec<_> = case.named_stacks().filter(|(_, stack)| shows_it(stack)).collect();
    let has_endpoint = case.project.is_some_and(|project| project.backend_has_s3_endpoint)
        || case.setup.machine.has(|settings| settings.backend_has_s3_endpoint);
    let severity = match release.only_with {
        _ if !stacks.is_empty() => release.severity(),
        Some(Circumstance::S3Endpoint) if has_endpoint => Severity::Warning,
        Some(Circumstance::AzureKeyVault) => return None,
        _ if release.state.is_some() => return None,
        _ if release.ask.is_some() => Severity::Note,
        _ => release.severity(),
    };
    let finding = describe(release, Some(cli), severity)
        .confidence(if stacks.is_empty() { graded(release).1 } else { Confidence::Likely })
        .ask(release.ask.as_ref().filter(|_| stacks.is_empty()))
        .stacks(stacks.iter().map(|(name, _)| name))
        .resources(
            stacks
                .iter()
                .filter_map(|(_, stack)| stack.answers.get(&release.id))
                .flatten()
                .map(|answer| &answer.urn),
        );
    Some(finding.fixes(fixes(case, release)))
}
