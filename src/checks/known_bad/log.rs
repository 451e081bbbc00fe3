//! Matches a paste against the recorded bugs. The shape of the failure has been diagnosed by then,
//! and a record only sharpens that finding. A version alone is never enough to blame one.

use super::{describe, fixes};
use crate::base::{Code, Confidence, Version};
use crate::checks::Case;
use crate::facts::{Sign, Symptom, urn};
use crate::knowledge::known_bad::{Release, WithoutVersion};
use crate::report::{Finding, Fix};

/// Shapes that a bug with no code of its own can take.
const SHAPES: [Code; 3] = [Code::ProviderCrash, Code::StateMigrationFailed, Code::PluginBroken];

struct Blame<'a> {
    lines: Vec<&'a Symptom>,
    version: Option<Version>,
    confidence: Confidence,
}

pub fn sharpen(case: &Case, findings: &mut Vec<Finding>) {
    for release in case.releases.iter().filter(|_| !case.paste.symptoms.is_empty()) {
        let Some(blame) = blame(case, release) else { continue };
        if release.unless_panic {
            findings.retain(|finding| finding.code != Code::ProviderCrash);
        }
        let record = describe(release, blame.version.as_ref(), release.severity())
            .confidence(blame.confidence)
            .quoting(blame.lines)
            .fixes(fixes(case, release))
            .fixes(next_bug(case, release))
            .ask(question(release, blame.version.is_some()));
        let is_its_shape = |finding: &&mut Finding| {
            let same_code = finding.code == record.code
                || record.code == Code::KnownBadRelease && SHAPES.contains(&finding.code);
            let same_plugin = finding.plugin == record.plugin || finding.plugin.is_none();
            finding.observed
                && if release.is_of_cli() {
                    finding.code == record.code
                } else {
                    same_code && same_plugin
                }
        };
        match findings.iter_mut().filter(is_its_shape).find(|finding| finding.reference.is_none()) {
            Some(shape) => refine(shape, record),
            None => findings.insert(0, record),
        }
    }
}

fn refine(shape: &mut Finding, record: Finding) {
    let line_of = |quote: &str| quote.split(": ").next().map(str::to_owned);
    let quoted: Vec<_> = shape.evidence.iter().map(|quote| line_of(quote)).collect();
    shape
        .evidence
        .extend(record.evidence.into_iter().filter(|quote| !quoted.contains(&line_of(quote))));
    if record.confidence == Confidence::Possible {
        shape.evidence.push(format!("It may be a known bug: {}.", record.message));
        shape.fix.extend(
            record
                .fix
                .into_iter()
                .map(|fix| Fix { text: format!("If it is that bug: {}", fix.text), ..fix }),
        );
        return;
    }
    // A bug of the CLI is how the cause came about. A provider's is the cause.
    if record.plugin.is_none() {
        shape.evidence.push(format!("{}.", record.message));
        let at = if shape.code == Code::WrongDownloadSource { 0 } else { shape.fix.len() };
        shape.fix.splice(at..at, record.fix);
    } else {
        (shape.message, shape.fix, shape.ask) = (record.message, record.fix, record.ask);
        shape.plugin = record.plugin;
        shape.found = shape
            .found
            .take()
            .filter(|_| shape.code == Code::PluginMisreportsVersion)
            .or(record.found);
    }
    shape.confidence = shape.confidence.max(record.confidence);
    (shape.reference, shape.cause) = (record.reference, record.cause);
}

fn question(release: &Release, knows_version: bool) -> Option<String> {
    match (knows_version, release.is_of_cli()) {
        (true, _) => release.ask.clone().filter(|_| release.log.is_empty() || release.os.is_some()),
        (false, true) => Some("What does `pulumi version` print where it fails?".into()),
        (false, false) => {
            Some(format!("Which version of {} does `pulumi about` list?", release.package))
        }
    }
}

/// Without the state, a bug in the release with the fix can only be pointed out.
fn next_bug(case: &Case, release: &Release) -> Option<Fix> {
    let (fixed, types) = (release.fixed.as_ref()?, &release.state.as_ref()?.types);
    let next = case.releases.iter().find(|other| {
        other.package == release.package
            && other.affects(fixed)
            && other.state.as_ref().is_some_and(|state| state.types == *types)
    })?;
    let command = case.shell().command([
        "stackscan",
        "upgrade",
        "out.json",
        "--to",
        &format!("{}@{fixed}", release.package),
    ]);
    case.stacks.is_empty().then(|| {
        let until = next.fixed.as_ref().map(|fixed| format!(", until {fixed}")).unwrap_or_default();
        Fix::run(format!("Check an export first, as {fixed} {}{until}.", next.effect), command)
    })
}

fn blame<'a>(case: &Case<'a>, release: &Release) -> Option<Blame<'a>> {
    let paste = case.paste;
    if release.unless_panic && paste.has(Sign::Panic) {
        return None;
    }
    let stored = case
        .stacks
        .iter()
        .flat_map(|stack| stack.providers_of(&release.package))
        .filter_map(|p| p.package_version.clone());
    let versions: Vec<_> = match release.is_of_cli() {
        true => Vec::from_iter(case.cli.known().cloned()),
        false => paste.versions_of(&release.package).into_iter().chain(stored).collect(),
    };
    let matched =
        |pattern: &String| paste.all(Sign::KnownBad).find(|symptom| symptom.signature == *pattern);
    let by_signature = release
        .log
        .iter()
        .map(matched)
        .collect::<Option<Vec<_>>>()
        .filter(|lines| !lines.is_empty());
    if let Some(lines) = by_signature {
        let version = versions.iter().find(|version| release.may_affect(version)).cloned();
        let confidence = match (&version, release.without_version) {
            (Some(_), _) => Confidence::Certain,
            (None, WithoutVersion::Likely) if versions.is_empty() => Confidence::Likely,
            (None, WithoutVersion::Possible) if versions.is_empty() => Confidence::Possible,
            _ => return None,
        };
        return Some(Blame { lines, version, confidence });
    }
    // A record with no signature is known by its resource type meeting its effect.
    let sign = match release.code() {
        _ if release.replaces => Sign::Replacement,
        Code::ProviderCrash if release.log.is_empty() && paste.has(Sign::Panic) => {
            Sign::ConnectionLost
        }
        _ => return None,
    };
    let state = release.state.as_ref()?;
    let is_covered = |token: &str| {
        state.covers(token)
            || state.types.iter().any(|full| urn::display_type(full) == token)
            || state.names_users && urn::package_of(token) == release.package
    };
    let line = paste.all(sign).find(|symptom| symptom.field("type").is_some_and(is_covered))?;
    let version = versions.into_iter().find(|version| release.affects(version))?;
    Some(Blame { lines: vec![line], version: Some(version), confidence: Confidence::Likely })
}
