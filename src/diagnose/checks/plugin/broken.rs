//! `plugin-broken`: Pulumi finds a plugin, and it cannot start.

use crate::core::knowledge::CliRule;
use crate::core::{Confidence, MachinePath, Platform, Severity, Source};
use crate::diagnose::advice::{Command, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::checks::shared::unknown_flag::WHAT_CAME_BEFORE;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{Finding, Role};
use crate::logs::facts::{
    CannotStart, DanglingShim, DiedAtStart, NamesPlugin, Payload, PluginFile, Quote, Seen,
};
use crate::plugins::facts::{Defect, EntryName, Kind, Request, ShimKind};
use crate::plugins::lookup::{self, Found, Resolved};
use crate::project::facts::LocalPlugin;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let winners = context.winners();
    let mut findings: Vec<_> =
        winners.filter_map(|(plugin, winner)| defective(context, plugin, winner)).collect();
    findings.extend(context.plugins.iter().filter_map(|plugin| linked(context, plugin)));
    let entries = context.setup.local_plugins;
    findings.extend((0..entries.len()).filter_map(|at| faulty_entry(context, &entries[..=at])));
    add_seen(context, &mut findings, dangling_shim);
    add_seen(context, &mut findings, cannot_start);
    add_seen(context, &mut findings, died_at_start);
    findings
}

fn defective(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let defect = winner.binary.defect.as_ref()?;
    if !winner.suits(context.setup.platform) {
        return None;
    }
    let why = match defect {
        Defect::MissingLoader(_) => return None,
        Defect::Absent => match winner.source {
            Source::Attach => "the variable that attaches it has no valid port",
            Source::Cache => "its cache entry has no executable, yet counts as installed",
            _ => "the project's directory for it has no executable",
        }
        .into(),
        Defect::NotExecutable => "it has no execute permission".into(),
        Defect::CutShort => "its file is cut short".into(),
        Defect::NotAProgram => "its file is no program".into(),
        Defect::NoRuntime => "its PulumiPlugin.yaml names no runtime".into(),
        Defect::ShimTargetGone => {
            let target = winner.binary.shim.as_ref().and_then(|shim| shim.target.as_ref());
            target_is_gone(target.map_or("", MachinePath::as_str))
        }
        Defect::MissingInterpreter(program) => format!("its interpreter, {program}, is missing"),
        Defect::FailedProbe(what) => what.clone(),
    };
    let steps = match (defect, &winner.path) {
        (Defect::NotExecutable, Some(path)) => {
            vec![Step::run("Make it executable.", Command::MakeExecutable(path.clone()))]
        }
        _ => remedies::replace_winner(context, plugin, winner),
    };
    let message = format!("Pulumi cannot start {}: {why}", plugin.request);
    let finding = context.about_winner(plugin, Code::PluginBroken, Severity::Error, message);
    Some(finding.search(context.search(plugin)).steps(steps))
}

fn target_is_gone(target: &str) -> String {
    match EntryName::in_path(target) {
        Some(entry) => format!("a shim on PATH leads to {}, which was removed", entry.version),
        None => "a shim on PATH leads to a file that is gone".into(),
    }
}

fn linked(context: &CheckContext, plugin: &Resolved) -> Option<Finding> {
    let request = &plugin.request;
    if !plugin.lookup.is_missing {
        return None;
    }
    let entry = lookup::hidden_entry(request, context.setup).filter(|entry| entry.linked)?;
    let path = &entry.contents.as_ref()?.folder.path;
    let message =
        format!("The cache entry of {request} is a link, which Pulumi neither loads nor replaces");
    let finding = (context.about(plugin, Code::PluginBroken, Severity::Error, message))
        .cause((path, &request.version))
        .paths([path])
        .run("Delete the link.", Command::RemoveLink(path.clone()))
        .run(
            "Install the plugin. To share plugins, link the whole `plugins` directory instead.",
            Command::install(request),
        );
    Some(finding)
}

/// A fault in the last of these entries, which stops Pulumi whether or not the plugin is used.
fn faulty_entry(context: &CheckContext, entries: &[LocalPlugin]) -> Option<Finding> {
    let (entry, earlier) = entries.split_last()?;
    let folder = lookup::local_folder(entry, context.setup.rules)?;
    let path = &folder.contents.folder.path;
    let is_twin = |other: &LocalPlugin| {
        (other.kind, &other.name, &other.version) == (entry.kind, &entry.name, &entry.version)
    };
    let is_reported = || context.winners().any(|(_, winner)| winner.line == Some(entry.line));
    let finding = |why: &str| {
        let message =
            format!("The project's entry for {} {why}, which fails every operation", entry.name);
        Finding::new(Code::PluginBroken, Severity::Error, message).plugin(&*entry.name)
    };
    let finding = if entry.bad_version {
        finding("has a `version` that is not strict semver")
            .once_per_plugin()
            .fix("Write the version as X.Y.Z, with no `v`.")
    } else if entry.version.is_some() && earlier.iter().any(is_twin) {
        finding("is there twice at one version")
            .cause(entry.kind)
            .fix("Take one of the entries out.")
    } else if !folder.exists && context.has(CliRule::ProjectFoldersMustExist) && !is_reported() {
        finding(&format!("names {path}, which does not exist"))
            .cause(path)
            .fix("Build the plugin there, or take the entry out.")
    } else {
        return None;
    };
    Some(context.in_project(finding, entry.line))
}

/// One plugin has one reason not to start, so further lines about it only add evidence.
fn add_seen<T: Payload + NamesPlugin>(
    context: &CheckContext,
    findings: &mut Vec<Finding>,
    diagnose: fn(&CheckContext, Seen<T>) -> Option<Finding>,
) {
    for seen in context.log.all::<T>() {
        match findings.iter_mut().find(|finding| finding.plugin.as_deref() == seen.plugin()) {
            Some(finding) => finding.add_quote(seen.quote),
            None => findings.extend(diagnose(context, seen)),
        }
    }
}

fn seen(plugin: Option<&str>, quote: &Quote, why: &str) -> Finding {
    let message = format!("Pulumi cannot start {}: {why}", plugin.unwrap_or("the plugin"));
    Finding::seen(Code::PluginBroken, quote, message).plugin(plugin)
}

fn about_file(finding: Finding, file: Option<&PluginFile>) -> Finding {
    let version = file.and_then(|file| file.cached_as.as_ref());
    finding.wanted(version).paths(&file.map(PluginFile::path))
}

fn dangling_shim(context: &CheckContext, shim: Seen<DanglingShim>) -> Option<Finding> {
    let (kind, name) = (shim.target.kind, shim.plugin()?);
    let path = context.log.about::<CannotStart>(name).and_then(|it| Some(it.file.as_ref()?.path()));
    let request = Request::direct(kind, name, None);
    let steps = match &path {
        Some(path) => remedies::take_off_path(context, &request, path, Some(ShimKind::Chocolatey)),
        None => remedies::find_on_path(context, &request),
    };
    let why = target_is_gone(&shim.target.printed);
    Some(seen(Some(name), shim.quote, &why).paths(&path).steps(steps))
}

fn cannot_start(context: &CheckContext, failure: Seen<CannotStart>) -> Option<Finding> {
    let file = failure.file.as_ref();
    let finding = about_file(seen(failure.plugin(), failure.quote, &failure.means), file)
        .steps(failure.advice.as_ref().map(Step::say))
        .steps(remedies::replace_file(context, file));
    Some(finding)
}

/// The listing of the cache shows that the file is not merely cut short.
fn may_be_unsigned(context: &CheckContext, file: &PluginFile) -> bool {
    const SMALLEST_PLUGIN: u64 = 20_000_000;
    let (Some(name), Some(version)) = (&file.plugin, &file.cached_as) else { return false };
    let entry = format!("{}-{name}-v{version}", file.kind);
    let mut cache = context.machine.cache.known_items().iter();
    context.platform == Some(&Platform::new("darwin", "arm64"))
        && cache.any(|it| it.name == entry && it.bytes >= Some(SMALLEST_PLUGIN))
}

fn died_at_start(context: &CheckContext, died: Seen<DiedAtStart>) -> Option<Finding> {
    // A program that prints its usage is whole.
    if died.printed_usage {
        return None;
    }
    let (confidence, role) = match died.file.kind {
        Kind::Language => (Confidence::Possible, Role::GuessFromHostExit),
        _ => (Confidence::Likely, Role::GuessFromPluginExit),
    };
    if may_be_unsigned(context, &died.file) {
        let finding = seen(died.plugin(), died.quote, "it dies without a word, as an unsigned binary does on Apple Silicon")
            .confidence(confidence)
            .role(role)
            .fix("Use another release of it. A new install would fetch the same file.")
            .alternative("Or give the file an ad hoc signature, with `codesign --sign - --force` and its path.")
            .ask(Some("What does `codesign --verify` say of that file, and what does it print when you run it?"));
        return Some(about_file(finding, Some(&died.file)));
    }
    let why = "it exits at once, so its file is probably damaged";
    let finding = about_file(seen(died.plugin(), died.quote, why), Some(&died.file))
        .confidence(confidence)
        .role(role)
        .steps(remedies::replace_file(context, Some(&died.file)))
        .ask(Some(WHAT_CAME_BEFORE));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::plugins::facts::Binary;

    #[test]
    fn a_cut_short_binary_is_installed_again() {
        let machine = Scenario::using("2.4.0").cached("2.4.0", Binary::defective(Defect::CutShort));
        let command = machine.only(check).fix.remove(0).command;
        assert!(matches!(
            command,
            Some(Command::InstallPlugin(install)) if install.again
        ));
    }

    #[test]
    fn two_lines_about_one_plugin_are_one_finding() {
        let log = Scenario::of_log(
            "fork/exec /opt/pulumi-resource-acme: permission denied\n\
             could not read plugin [/opt/pulumi-resource-acme] stdout: EOF",
        );
        assert_eq!(log.only(check).evidence.len(), 2);
    }

    #[test]
    fn a_whole_binary_is_fine() {
        assert_eq!(Scenario::healthy().summary(check), "");
    }
}
