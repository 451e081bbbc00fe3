//! Looks up the requests, runs the checks and fills the report.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::Evidence;
use super::{requests, summary};
use crate::base::{Known, Platform, Source};
use crate::checks::{self, Case, Resolved};
use crate::facts::{Kind, Paste, Request, Sign, Target};
use crate::knowledge::Rules;
use crate::knowledge::cli::CLI;
use crate::lookup::{self, Setup};
use crate::read::machine;
use crate::report::{JudgedBy, Report, View};
use crate::sys::parallel;

/// What a command adds to the evidence.
#[derive(Default)]
pub struct Brief {
    pub paste: Paste,
    pub targets: Vec<Target>,
    pub targets_from_sdks: bool,
    pub schemas: BTreeSet<String>,
}

pub fn judge(
    view: View,
    evidence: &mut Evidence,
    requests: Vec<Request>,
    brief: &Brief,
) -> (Report, Vec<Resolved>) {
    let (rules, known_platform) = (evidence.rules(), evidence.platform());
    let platform = known_platform.clone().unwrap_or_else(Platform::host);
    let plugins = resolve(evidence, requests, &brief.paste, &rules, &platform);
    let names = summary::stack_names(&evidence.stacks);
    let case = Case {
        setup: setup(evidence, &rules, &platform),
        cli: &evidence.cli,
        knows_platform: known_platform.is_some(),
        stacks: &evidence.stacks,
        names: &names,
        project: evidence.project.as_ref(),
        plugins: &plugins,
        paste: &brief.paste,
        releases: &evidence.settings.releases,
        asked: evidence.from_snapshot.then_some(&evidence.asked),
        targets: &brief.targets,
        targets_from_sdks: brief.targets_from_sdks,
        schemas: &brief.schemas,
        is_upgrade: view == View::Upgrade,
    };
    let findings = checks::run(&case);
    let mut report = Report {
        stacks: case.named_stacks().map(summary::stack).collect(),
        plugins: plugins.iter().map(|plugin| summary::plugin(&case, plugin, &findings)).collect(),
        findings,
        not_checked: [evidence.gaps.clone(), checks::gaps(&case)].concat(),
        judged_by: Some(JudgedBy {
            machine: evidence.machine_name.clone(),
            platform: known_platform.map(|platform| platform.to_string()),
            cli_version: evidence.cli.version.to_string(),
            cli_guessed: evidence.cli.known().is_none(),
            knowledge_as_of: CLI.as_of.clone(),
        }),
        fail_on: evidence.settings.fail_on,
        ..Report::new(view)
    };
    evidence
        .failures
        .iter()
        .for_each(|failure| report.add_error(&failure.source, &failure.message));
    report.merge_and_rank();
    (report, plugins)
}

fn setup<'a>(evidence: &'a Evidence, rules: &'a Rules, platform: &'a Platform) -> Setup<'a> {
    let local_plugins = evidence.project.as_ref().map_or(&[][..], |project| &project.local_plugins);
    Setup { machine: &evidence.machine, local_plugins, rules, platform }
}

/// The lookup is cheap and pure, so it simply runs again whenever more is known.
fn resolve(
    evidence: &mut Evidence,
    mut requests: Vec<Request>,
    paste: &Paste,
    rules: &Rules,
    platform: &Platform,
) -> Vec<Resolved> {
    let look_up = |evidence: &Evidence, requests: &[Request]| -> Vec<Resolved> {
        let setup = setup(evidence, rules, platform);
        requests
            .iter()
            .map(|request| Resolved {
                lookup: lookup::look_up(request, setup),
                request: request.clone(),
            })
            .collect()
    };
    for Resolved { request, lookup } in look_up(evidence, &requests) {
        if let Some(runtime) = lookup.winner.and_then(|winner| winner.script?.runtime) {
            requests.push(Request {
                kind: Kind::Language,
                name: runtime,
                version: None,
                download_url: None,
                ..request
            });
        }
    }
    let requests = requests::merge(requests);
    let steps = look_up(evidence, &requests).into_iter().flat_map(|plugin| plugin.lookup.steps);
    let (machine_is_local, project_is_local) =
        (evidence.machine_is_local, evidence.project_is_local);
    let is_local =
        |source| if source == Source::Project { project_is_local } else { machine_is_local };
    evidence.inspect(
        steps
            .filter_map(|step| step.copy)
            .filter(|copy| copy.is_file && is_local(copy.source))
            .filter_map(|copy| copy.path),
    );
    let plugins = look_up(evidence, &requests);
    if evidence.settings.options.probe {
        probe(evidence, &plugins, platform);
    }
    take_versions_from_paste(evidence, &plugins, paste);
    look_up(evidence, &requests)
}

fn probe(evidence: &mut Evidence, plugins: &[Resolved], platform: &Platform) {
    let worth_probing = |Resolved { request, lookup }: &Resolved| {
        let winner =
            lookup.winner.as_ref().filter(|winner| winner.is_file && winner.starts_on(platform))?;
        // A dynamic provider runs the program's own code, and no version is asked of it.
        let is_dynamic = request.kind == Kind::Resource && CLI.ships(request.kind, &request.name);
        Some((winner.path.clone().filter(|_| !is_dynamic)?, request.kind))
    };
    let winners: BTreeMap<_, _> = plugins.iter().filter_map(worth_probing).collect();
    let host = evidence.host;
    parallel::map(&mut evidence.machine.binaries, |(path, binary)| {
        winners.get(path).inspect(|&&kind| machine::probe(host, path, kind, binary));
    });
}

/// A pasted warning is Pulumi's own probe of a binary that hides its version.
fn take_versions_from_paste(evidence: &mut Evidence, plugins: &[Resolved], paste: &Paste) {
    for Resolved { request, lookup } in plugins {
        let mut warnings = paste.all(Sign::VersionWarning);
        let warning = warnings
            .find(|it| it.plugin() == Some(&request.name) && it.wanted() == request.version);
        let binary = lookup
            .winner
            .as_ref()
            .and_then(|winner| evidence.machine.binaries.get_mut(winner.path.as_ref()?));
        if let Some((warning, binary)) =
            warning.zip(binary).filter(|(_, binary)| binary.version.gap().is_some())
        {
            (binary.version, binary.version_inferred) = (Known::Is(warning.found()), true);
        }
    }
}
