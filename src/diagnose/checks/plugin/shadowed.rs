//! `plugin-shadowed`: an attached process, the project or PATH wins over the cache.

use std::cmp::Ordering;

use crate::core::knowledge::CliRule;
use crate::core::{Confidence, Severity, Source};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::checks::shared::version_warning::{self, WeighedWarning};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Evidence, Finding};
use crate::logs::facts::{NamesPlugin, OnPath, Seen, VersionWarning};
use crate::plugins::facts::{Kind, Request};
use crate::plugins::lookup::{Found, Resolved};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    // Highest wanted version first, as that finding speaks for those merged into it.
    let winners: Vec<_> = context.winners().collect();
    (winners.into_iter().rev().filter_map(|(plugin, winner)| predicted(context, plugin, winner)))
        .chain(version_warning::unexplained(context).iter().map(|it| warned(context, it)))
        .chain(context.log.all().filter_map(|hit| announced(context, hit)))
        .collect()
}

fn predicted(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let (request, machine) = (&plugin.request, context.machine);
    // With no CLI to compare with, a bundled name on PATH is most likely the CLI's own.
    let may_be_bundled = winner.source == Source::Path
        && context.setup.rules.ships(request.kind, &request.name)
        && machine.beside_cli.gap().is_some();
    if winner.is_bundled || may_be_bundled || !winner.starts_on(context.setup.platform) {
        return None;
    }
    let (severity, message) = grade(plugin, winner)?;
    let mut finding = context.about_winner(plugin, Code::PluginShadowed, severity, message);
    if machine.has(|settings| settings.dev) && severity == Severity::Error {
        finding = finding
            .because("PULUMI_DEV hides Pulumi's warning, and the older copy runs all the same.");
    }
    if severity > Severity::Note {
        let steps = remedies::replace_winner(context, plugin, winner);
        finding = finding.search(context.search(plugin)).steps(steps);
    } else if let Some(path) = &winner.path {
        let sentence = format!("{path} wins whichever version is asked for.");
        finding.evidence.push(Evidence::AboutFile(path.clone(), sentence));
    }
    let announcement = context.log.about::<OnPath>(&request.name).map(|hit| hit.quote);
    Some(
        finding
            .quoting(version_warning::predicted_by(context, plugin, winner))
            .quoting(announcement),
    )
}

/// `None` when the winner shadows nothing.
fn grade(Resolved { request, lookup }: &Resolved, winner: &Found) -> Option<(Severity, String)> {
    use Severity::{Error, Note, Warning};
    let place = match winner.source {
        Source::Attach => "an attached process",
        Source::Project => "the project's own directory",
        Source::Path => "PATH",
        _ => return None,
    };
    let name = &request.name;
    let Some(wanted) = &request.version else {
        return Some((Note, format!("Pulumi takes {name} from {place}")));
    };
    let is_cached = lookup.candidates.iter().any(|it| it.source == Source::Cache && it.qualifies());
    let instead = format!("not the {} {wanted}", if is_cached { "cached" } else { "wanted" });
    Some(match winner.binary.version.get() {
        Some(Some(found)) => match found.cmp(wanted) {
            Ordering::Less => (Error, format!("Pulumi will run {name} {found}, {instead}")),
            Ordering::Greater => {
                (Warning, format!("Pulumi will silently run {name} {found}, {instead}"))
            }
            Ordering::Equal => (
                Note,
                format!("Pulumi takes {name} {found} from {place}, which is the wanted version"),
            ),
        },
        Some(None) => (
            Warning,
            format!("Pulumi will run a copy of {name} that reports no version, {instead}"),
        ),
        None => (
            Warning,
            format!("Pulumi takes {name} from {place}, and that copy may not be {wanted}"),
        ),
    })
}

fn warned(context: &CheckContext, weighed: &WeighedWarning) -> Finding {
    let VersionWarning { plugin, wanted, found } = weighed.warning.event;
    let is_unplaced = weighed.outside_cache.is_none() && context.project.is_none();
    let place = match weighed.project_entry {
        Some(_) => "in the project's own directory",
        None if is_unplaced && context.has(CliRule::ProjectPlugins) => "on PATH or in the project",
        None => "on PATH",
    };
    let copy = match found {
        Some(found) => format!("{plugin} {found}"),
        None => format!("A copy of {plugin}"),
    };
    let outside = weighed.outside_cache.as_ref();
    let path = outside.and_then(|copy| copy.path.as_ref());
    let is_doubtful =
        weighed.is_placeholder && (found.is_none() || weighed.shadowed == Confidence::Possible);
    let message = format!("{copy} {place} runs instead of {wanted}");
    let finding = Finding::seen(Code::PluginShadowed, weighed.warning.quote, message)
        .severity(if is_doubtful { Severity::Warning } else { Severity::Error })
        .confidence(weighed.shadowed)
        .plugin(&**plugin)
        .wanted(wanted)
        .reports(found.as_ref())
        .paths(path)
        .quoting(outside.map(|copy| copy.quote))
        .because(
            "Pulumi takes the first copy that it finds, whatever its version, before it looks in \
             its cache.",
        )
        .evidence(&weighed.remarks)
        .ask(weighed.question(context));
    let request = Request::direct(Kind::Resource, plugin, Some(wanted.clone()));
    let request = context
        .plugins
        .iter()
        .map(|it| &it.request)
        .find(|it| it.is_for(&request))
        .unwrap_or(&request);
    match (weighed.project_entry, path) {
        (Some(entry), _) => context
            .in_project(finding, entry.line)
            .fix(format!("Rebuild {plugin} there, or take its entry out of the project file.")),
        (None, Some(path)) => finding.steps(remedies::take_off_path(context, request, path, None)),
        (None, None) => {
            // A recent CLI announces a copy from PATH, so without that line it may be the project's.
            let may_be_of_project =
                context.has(CliRule::ProjectPlugins) && context.project.is_none();
            let of_project = format!(
                "Or, if there is none, look for {plugin} under `plugins:` and `packages:` in \
                 Pulumi.yaml, and rebuild that copy or take its entry out."
            );
            let is_unannounced =
                context.cli.known().is_some() && context.has(CliRule::AnnouncesPathHits);
            finding
                .evidence((may_be_of_project && is_unannounced).then_some(
                    "This CLI says so when it takes a plugin from PATH. If the text is whole, the \
                     copy comes from an entry in Pulumi.yaml.",
                ))
                .steps(remedies::find_on_path(context, request))
                .steps(may_be_of_project.then(|| Step::alternative(of_project)))
        }
    }
}

/// `using ... from $PATH`, with no version warning beside it.
fn announced(context: &CheckContext, hit: Seen<OnPath>) -> Option<Finding> {
    let (kind, name, path) = (hit.file.kind, hit.plugin()?, hit.file.path());
    let is_predicted = context.winners().any(|(_, winner)| winner.path.as_ref() == Some(&path));
    if is_predicted || context.log.about::<VersionWarning>(name).is_some() {
        return None;
    }
    let (severity, remark) = if context.setup.rules.ships(kind, name) {
        (Severity::Note, "That is harmless if it belongs to the same installation as the CLI.")
    } else {
        (
            Severity::Warning,
            "That is harmless if it is the wanted version. Pulumi warns of an older copy, but not \
             of a newer one.",
        )
    };
    let message = format!("Pulumi takes {name} from PATH");
    let finding = Finding::seen(Code::PluginShadowed, hit.quote, message)
        .severity(severity)
        .plugin(name)
        .once_per_plugin()
        .paths([&path])
        .because(remark)
        .steps(remedies::take_off_path(context, &Request::direct(kind, name, None), &path, None));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn the_copy_on_path_is_graded_by_its_version() {
        let with = |version| Scenario::healthy().on_path("resource-acme", version).summary(check);
        assert_eq!(with("2.1.0"), "error plugin-shadowed");
        assert_eq!(with("2.9.0"), "warning plugin-shadowed");
        assert_eq!(with("2.4.0"), "note plugin-shadowed");
    }

    #[test]
    fn another_plugin_on_path_shadows_nothing() {
        assert_eq!(Scenario::healthy().on_path("resource-other", "1.0.0").summary(check), "");
    }
}
