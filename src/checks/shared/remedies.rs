//! Fixes that several checks give.

use crate::advice::{Command, StackAction, Step, Variable};
use crate::base::{MachinePath, Outcome, Source, Version, text};
use crate::checks::CheckContext;
use crate::facts::log::{PinnedInState, PluginFile};
use crate::facts::{EntryName, Kind, Request, ShimKind, StackId};
use crate::knowledge::CliRule;
use crate::knowledge::cli::CLI;
use crate::lookup::{Found, Resolved};

pub const REINSTALL_CLI: &str =
    "Install the whole Pulumi release again, with every `pulumi-*` file beside `pulumi`.";

pub fn reinstall(request: &Request, version: Option<Version>) -> Step {
    let plugin = text::versioned(&request.name, version.as_ref());
    Step::run(format!("Install {plugin} again."), Command::reinstall(request, version))
}

/// How to be rid of the copy that wins, wherever it lies.
pub fn replace_winner(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Vec<Step> {
    let request = &plugin.request;
    if winner.is_bundled {
        return vec![Step::say(REINSTALL_CLI)];
    }
    match (winner.source, &winner.path) {
        (Source::Attach, _) => vec![Step::run(
            "Stop attaching, unless you are debugging it.",
            Command::StopAttaching(request.kind),
        )],
        (Source::Project, _) => vec![Step::say(format!(
            "Build {request} in that directory, or take its entry out of the project file."
        ))],
        (Source::Path, Some(path)) => {
            let shim = winner.binary.shim.as_ref().map(|shim| shim.kind);
            let mut steps = take_off_path(context, request.kind, &request.name, path, shim);
            let next_on_path = (plugin.lookup.candidates.iter())
                .filter(|it| it.source == Source::Path && it.outcome == Outcome::NeverReached)
                .filter_map(|it| it.copy.as_ref().filter(|copy| !copy.is_bundled)?.path.clone());
            let text = "This copy is next on PATH, and would then win.";
            steps.splice(1..1, next_on_path.map(|path| Step::run(text, Command::RemoveFile(path))));
            steps
        }
        _ => vec![reinstall(request, winner.entry.clone().map(|(_, version)| version))],
    }
}

/// The same for a file that a log names.
pub fn replace_file(context: &CheckContext, file: Option<&PluginFile>) -> Vec<Step> {
    let Some(file @ PluginFile { kind, plugin: Some(name), cached_as, .. }) = file else {
        return vec![Step::say(
            "Install the plugin again with `pulumi plugin install --reinstall`.",
        )];
    };
    if cached_as.is_some() {
        vec![reinstall(&Request::direct(*kind, name, None), cached_as.clone())]
    } else if CLI.ships(*kind, name) {
        vec![Step::say(REINSTALL_CLI)]
    } else {
        take_off_path(context, *kind, name, &file.path(), None)
    }
}

pub fn locate(kind: Kind, name: &str) -> Step {
    Step::run("Find the copy on PATH, and delete it.", Command::Locate { kind, name: name.into() })
}

pub fn take_off_path(
    context: &CheckContext,
    kind: Kind,
    name: &str,
    path: &MachinePath,
    shim: Option<ShimKind>,
) -> Vec<Step> {
    let remove = |text: &str| Step::run(text, Command::RemoveFile(path.clone()));
    let first = if EntryName::in_path(path.as_str()).is_some() {
        // Deleting the file would leave an empty cache entry, which counts as installed.
        Step::say(format!("Take {} off PATH.", path.parent()))
    } else if path.as_str().starts_with("/nix/") || path.as_str().contains("/.nix-profile/") {
        Step::say("Take the package that provides it out of your Nix environment.")
    } else {
        match shim {
            Some(ShimKind::Asdf | ShimKind::Mise) => Step::say(format!(
                "Uninstall {name} from the version manager, which would make a deleted shim again."
            )),
            Some(ShimKind::Link) => remove("Delete the link, not its target."),
            Some(ShimKind::Chocolatey | ShimKind::Scoop) => remove(
                "Delete the shim. Do not remove its target first: the shim would still win, and \
                 then fail to start.",
            ),
            None => remove("Delete the copy on PATH."),
        }
    };
    let is_bundled = context.setup.rules.is_bundled(kind, name);
    let rule = if is_bundled { CliRule::CanIgnorePathForBundled } else { CliRule::CanIgnorePath };
    [first].into_iter().chain(pass_over_path(context, rule)).collect()
}

/// `None` if this CLI lacks the rule that makes the variable count.
pub fn pass_over_path(context: &CheckContext, rule: CliRule) -> Option<Step> {
    let step = Step::run("Or make Pulumi pass over PATH.", Command::Enable(Variable::IgnorePath));
    context.has(rule).then_some(step)
}

/// The steps that change a state by hand.
pub fn edit_state(what: &str, stack: Option<StackId>) -> Vec<Step> {
    vec![
        Step::run(
            format!("Export the state, keep a copy, and {what}."),
            Command::OnStack(StackAction::Export, stack),
        ),
        Step::run("Import the edited file.", Command::OnStack(StackAction::Import, stack)),
    ]
}

/// For a release that has no build for the platform. `first` is the first that has one.
pub fn leave_old_release(name: &str, first: Option<&Version>) -> [Step; 2] {
    let release =
        first.map_or("a release that has such a build".into(), |first| format!("{first} or later"));
    [
        Step::say(format!("Move the {name} SDK to {release}.")),
        Step::say(
            "If the state still pins the old release, run that one update with an amd64 build of \
             Pulumi.",
        ),
    ]
}

/// The remark for a version that the state asks for, whatever the program does.
pub fn pinned_in_state(context: &CheckContext, request: &Request) -> Option<String> {
    let (name, version) = (&request.name, request.version.as_ref()?);
    let in_log =
        context.log.all::<PinnedInState>().any(|pin| pin.plugin == *name && pin.wanted == *version);
    let in_state = context.providers_of(name).any(|it| it.plugin_version == request.version);
    (in_log || in_state).then(|| {
        format!(
            "While the state pins {request}, a newer SDK alone does not end the need for it: one \
             full `pulumi up` must move the resources."
        )
    })
}
