//! What the evidence did not allow to be checked. Unknown is not the same as fine.

use std::collections::BTreeSet;

use super::{Case, CliBasis};
use crate::base::{Gap, Source, text};
use crate::facts::Kind;
use crate::knowledge::Rule;
use crate::knowledge::cli::CLI;
use crate::knowledge::majors::MAJORS;

pub fn gaps(case: &Case) -> Vec<Gap> {
    let mut gaps: Vec<_> =
        case.plugins.iter().flat_map(|plugin| plugin.lookup.gaps.clone()).collect();
    if case.plugins.is_empty() {
        gaps.extend(case.setup.machine.search_path.gap().cloned());
    }
    gaps.extend(case.setup.machine.gaps.iter().cloned());
    gaps.extend(cli(case));
    gaps.extend(unread_versions(case));
    gaps.extend(case.project.iter().flat_map(|project| project.gaps.clone()));
    gaps.extend(program(case));
    gaps.extend(case.stacks.iter().flat_map(|stack| stack.gaps.iter().cloned()));
    gaps.extend(unasked(case));
    gaps.extend(schemas(case));
    if case.setup.machine.has(|settings| settings.downloads_redirected) {
        gaps.push("Where PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES sends downloads.".into());
    }
    gaps
}

fn cli(case: &Case) -> Vec<Gap> {
    let (cli, newest) = (&case.cli.version, &CLI.newest);
    let CliBasis::Guess(why) = &case.cli.basis else {
        let is_newer = (cli > newest).then(|| {
            format!("Changes in Pulumi after {newest}: {cli} is judged by that release's rules.")
        });
        return Vec::from_iter(is_newer);
    };
    let mut gaps = vec![format!(
        "The CLI's release, as {why}. The rules of {newest} were used; --cli-version names another."
    )];
    let has_idle_provider = |stack: &&crate::facts::Stack| {
        stack.providers.iter().any(|p| p.resources == 0 && p.plugin.is_some())
    };
    let writers =
        case.stacks.iter().filter(has_idle_provider).filter_map(|stack| stack.written_by.as_ref());
    if let Some(writer) =
        writers.filter(|writer| !Rule::StartsProvidersOnDemand.span().contains(writer)).min()
    {
        gaps.push(format!("Whether Pulumi {writer}, which wrote a stack, is still in use. It also starts providers that no resource uses."));
    }
    gaps
}

fn unread_versions(case: &Case) -> Vec<Gap> {
    let unread = case.winners().filter_map(|(plugin, winner)| {
        let request = &plugin.request;
        // A bundled plugin that hides its version is the usual case, and nothing is wanted of it.
        let matters =
            request.version.is_some() || request.kind == Kind::Language && !winner.is_bundled;
        let why =
            winner.binary.version.gap().filter(|_| matters && winner.binary.defect.is_none())?;
        let hint = if winner.is_file { " --probe asks it." } else { "" };
        let is_seen = winner.path.is_some() || winner.source == Source::Attach;
        is_seen.then(|| {
            format!("The version that {request} ({}) reports: {why}.{hint}", winner.source)
        })
    });
    unread.collect()
}

fn program(case: &Case) -> Option<Gap> {
    let foreign = case.stacks.len() - case.project_stacks().count();
    match case.project {
        _ if foreign == 0 => None,
        Some(project) => Some(format!("The programs of {} outside the project {}.", text::count(foreign, "stack"), project.name)),
        None => Some("What the program asks for, which a state does not show. --project names its directory.".into()),
    }
}

/// A snapshot holds the answers to the questions that its maker knew.
fn unasked(case: &Case) -> Option<Gap> {
    let asked = case.asked?;
    let releases =
        case.releases.iter().filter(|release| release.state.is_some()).map(|r| (&r.package, &r.id));
    let changes = MAJORS
        .iter()
        .filter(|_| case.is_upgrade)
        .flat_map(|major| major.changes.iter().map(|c| (&major.package, &c.id)));
    let is_used = |package: &str| {
        case.stacks.iter().any(|stack| stack.providers_of(package).next().is_some())
    };
    let ids: Vec<_> = releases
        .chain(changes)
        .filter(|(package, id)| !asked.contains(*id) && is_used(package))
        .map(|(_, id)| id)
        .collect();
    (!ids.is_empty()).then(|| {
        format!("{}, which the snapshot has no answers for. An export would do.", text::list(ids))
    })
}

fn schemas(case: &Case) -> Vec<Gap> {
    let moved = case
        .stacks
        .iter()
        .flat_map(|stack| case.moves(stack))
        .map(|(provider, _, to)| (&provider.package, to));
    let without_schema =
        moved.filter(|(package, _)| !case.schemas.contains(*package)).collect::<BTreeSet<_>>();
    let mut gaps: Vec<_> = (without_schema.into_iter())
        .map(|(package, to)| {
            format!("Stored inputs against {package} {to}. Save `pulumi package get-schema {package}@{to}`, and add `--schema {package}=FILE`.")
        })
        .collect();
    for stack in case.stacks {
        let moves = case.moves(stack);
        for provider in stack.all_providers() {
            let (package, from) = (&provider.package, super::case::version_or_hint(provider));
            let Some(to) = case.target_of(stack, package) else { continue };
            let is_left_out = !moves.iter().any(|(moved, ..)| moved == &provider);
            match from {
                None => gaps.push(format!(
                    "What the move of {package} crosses, where the state pins no version."
                )),
                Some(from) if is_left_out && from.major() != to.major() => gaps.push(format!(
                    "The move from {package} {from}, in a stack that also has {to} already."
                )),
                Some(_) => {}
            }
        }
    }
    if case.asked.is_some() && !case.schemas.is_empty() {
        gaps.push(
            "The snapshot's stacks against the schemas, as it holds no inputs. An export would do."
                .into(),
        );
    }
    gaps
}
