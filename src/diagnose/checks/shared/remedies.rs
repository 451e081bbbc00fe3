//! Fixes that several checks give.

use crate::core::knowledge::CliRule;
use crate::core::{MachinePath, Outcome, Source, Version, text};
use crate::diagnose::advice::{Command, Purpose, StackAction, Step, Variable};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{PinnedInState, PluginFile};
use crate::plugins::facts::{EntryName, Kind, Request, ShimKind};
use crate::plugins::lookup::{Found, Resolved};
use crate::state::facts::{Provider, RepairFlag, StackId};

pub const REINSTALL_CLI: &str =
    "Install the whole Pulumi release again, with every `pulumi-*` file beside `pulumi`.";

pub fn reinstall(request: &Request, version: Option<Version>) -> Step {
    let plugin = text::versioned(&request.name, version.as_ref());
    Step::run(format!("Install {plugin} again."), Command::reinstall(request, version))
}

/// The way to install that needs no network. Pulumi takes a file only with a version.
pub fn or_install_from_file(request: &Request) -> Option<Step> {
    let text = "Or, where downloads are blocked, fetch the archive elsewhere and install that.";
    let has_archive = request.version.is_some() && !request.is_from_git();
    has_archive
        .then(|| Step::run(text, Command::install_from_file(request)).to(Purpose::Alternative))
}

/// How to be rid of the copy that wins, wherever it lies.
pub fn replace_winner(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Vec<Step> {
    let request = &plugin.request;
    if winner.is_bundled {
        return vec![Step::say(REINSTALL_CLI)];
    }
    let candidates = || plugin.lookup.candidates.iter();
    let is_cached = candidates().any(|it| it.source == Source::Cache && it.qualifies());
    let install = install_first(context, request).filter(|_| !is_cached);
    let steps = match (winner.source, &winner.path) {
        (Source::Attach, _) => vec![Step::run(
            "Stop attaching, unless you are debugging it.",
            Command::StopAttaching(request.kind),
        )],
        (Source::Project, _) => {
            return vec![Step::say(format!(
                "Build {request} in that directory, or take its entry out of the project file."
            ))];
        }
        (Source::Path, Some(path)) => {
            let next_on_path = candidates()
                .filter(|it| it.source == Source::Path && it.outcome == Outcome::NeverReached)
                .filter_map(|it| it.copy.as_ref().filter(|copy| !copy.is_bundled))
                .filter_map(|copy| Some((copy.path.as_ref()?, shim_of(copy))));
            let copies: Vec<_> =
                [(path, shim_of(winner))].into_iter().chain(next_on_path).collect();
            clear_path(context, request, &copies)
        }
        _ => return vec![reinstall(request, winner.entry.clone().map(|(_, version)| version))],
    };
    install.into_iter().chain(steps).collect()
}

fn shim_of(copy: &Found) -> Option<ShimKind> {
    copy.binary.shim.as_ref().map(|shim| shim.kind)
}

/// The same for a file that a log names.
pub fn replace_file(context: &CheckContext, file: Option<&PluginFile>) -> Vec<Step> {
    let Some(file @ PluginFile { kind, plugin: Some(name), cached_as, .. }) = file else {
        return vec![Step::say(
            "Install the plugin again with `pulumi plugin install --reinstall`.",
        )];
    };
    let request = Request::direct(*kind, name, None);
    if cached_as.is_some() {
        vec![reinstall(&request, cached_as.clone())]
    } else if context.setup.rules.ships(*kind, name) {
        vec![Step::say(REINSTALL_CLI)]
    } else {
        take_off_path(context, &request, &file.path(), None)
    }
}

/// For a copy on PATH whose place a log does not give.
pub fn find_on_path(context: &CheckContext, request: &Request) -> Vec<Step> {
    let locate = Command::Locate { kind: request.kind, name: request.name.clone() };
    let step = Step::run("Find the copy on PATH, and rename it.", locate);
    install_first(context, request).into_iter().chain([step]).collect()
}

/// For a copy on PATH that a log names.
pub fn take_off_path(
    context: &CheckContext,
    request: &Request,
    path: &MachinePath,
    shim: Option<ShimKind>,
) -> Vec<Step> {
    install_first(context, request)
        .into_iter()
        .chain(clear_path(context, request, &[(path, shim)]))
        .collect()
}

/// The copy that wins may be the only one that works, so another must be there before it goes.
fn install_first(context: &CheckContext, request: &Request) -> Option<Step> {
    if context.setup.rules.ships(request.kind, &request.name) {
        return None;
    }
    let step = match request.version {
        Some(_) => Step::run(format!("First install {request}."), Command::install(request)),
        None => Step::say(format!(
            "First see that `pulumi plugin ls` lists the version of {request} that you need, and \
             install it if not."
        )),
    };
    Some(step.to(Purpose::Prepare))
}

/// `copies` are in the order of PATH.
fn clear_path(
    context: &CheckContext,
    Request { kind, name, .. }: &Request,
    copies: &[(&MachinePath, Option<ShimKind>)],
) -> Vec<Step> {
    let mut steps: Vec<_> = if context.setup.rules.ships(*kind, name) {
        vec![Step::say(
            "Leave the file, as an installation of Pulumi needs it. If that is not the one you \
             run, put the directory of yours first on PATH.",
        )]
    } else {
        copies.iter().map(|(path, shim)| move_aside(name, path, *shim)).collect()
    };
    for step in steps.iter_mut().skip(1) {
        step.text = format!("The next copy on PATH would then win. {}", step.text);
    }
    let is_bundled = context.setup.rules.is_bundled(*kind, name);
    let rule = if is_bundled { CliRule::CanIgnorePathForBundled } else { CliRule::CanIgnorePath };
    steps.extend(pass_over_path(context, rule));
    steps
}

fn move_aside(name: &str, path: &MachinePath, shim: Option<ShimKind>) -> Step {
    let rename = |text: &str| Step::run(text, Command::MoveAside(path.clone()));
    if EntryName::in_path(path.as_str()).is_some() {
        // Without the file, the cache entry would be empty and still count as installed.
        return Step::say(format!("Take {} off PATH.", path.parent()));
    }
    if path.as_str().starts_with("/nix/") || path.as_str().contains("/.nix-profile/") {
        return Step::say("Take the package that provides it out of your Nix environment.");
    }
    match shim {
        Some(ShimKind::Asdf | ShimKind::Mise) => Step::say(format!(
            "Uninstall {name} from the version manager, which would make a renamed shim again."
        )),
        Some(ShimKind::Link) => rename("Move the link aside, not its target."),
        Some(ShimKind::Chocolatey | ShimKind::Scoop) => rename(
            "Move the shim aside. Do not remove its target first: the shim would still win, and \
             then fail to start.",
        ),
        None => rename("Move the copy on PATH aside."),
    }
}

/// `None` if this CLI lacks the rule that makes the variable count.
pub fn pass_over_path(context: &CheckContext, rule: CliRule) -> Option<Step> {
    let step = Step::run("Or make Pulumi pass over PATH.", Command::Enable(Variable::IgnorePath));
    context.has(rule).then_some(step.to(Purpose::Alternative))
}

/// The steps that change a state by hand.
pub fn edit_state(what: &str) -> Vec<Step> {
    vec![
        Step::on_stack("Export the state.", StackAction::ExportForEdit).to(Purpose::Prepare),
        Step::on_stack(format!("In the state's file, {what}."), StackAction::Edit),
        Step::on_stack("Import the edited file, which Pulumi checks.", StackAction::ImportEdited),
        preview_after_edit(),
    ]
}

/// The steps that have `stackscan repair` change a state. `text` says what it will do.
pub fn repair(text: impl Into<String>, flags: Vec<RepairFlag>) -> Vec<Step> {
    vec![
        Step::on_stack(text, StackAction::repair(flags)),
        Step::on_stack(
            "Read its plan, and import the file if it wrote one.",
            StackAction::ImportRepaired,
        ),
        preview_after_edit(),
    ]
}

/// Replaces the configuration that a provider has stored with the program's.
pub fn reconfigure(context: &CheckContext) -> Step {
    if context.has(CliRule::RefreshRunsProgram) {
        let text =
            "Let the program configure the provider anew. `destroy` takes `--run-program` too.";
        Step::on_stack(text, StackAction::RefreshWithProgram)
    } else {
        let text = "Store them with an update, just before a `refresh` or a `destroy`.";
        Step::on_stack(text, StackAction::Update)
    }
}

pub fn preview_after_edit() -> Step {
    Step::on_stack("See that a preview creates and deletes nothing new.", StackAction::Preview)
}

/// One update of the whole stack, onto that release of a package. Only `upgrade` weighs a move, so
/// any other report sends the user there, and prints no command that updates.
pub fn full_update(context: &CheckContext, package: &str, to: &Version, text: &str) -> Vec<Step> {
    if context.upgrade.is_some() {
        return vec![Step::on_stack(text, StackAction::Update)];
    }
    let check = StackAction::CheckMove { package: package.into(), version: to.clone() };
    vec![
        Step::on_stack(format!("Check the move to {package} {to}."), check).to(Purpose::Prepare),
        Step::on_stack("Preview it.", StackAction::Preview).to(Purpose::Prepare),
        Step::say(format!("{text} Go ahead only if neither showed harm.")).to(Purpose::Update),
    ]
}

/// For a release that has no build for the platform. `first` is the first that has one.
pub fn leave_old_release(
    context: &CheckContext,
    request: &Request,
    first: Option<&Version>,
) -> Vec<Step> {
    let name = &request.name;
    let release =
        first.map_or("a release that has such a build".into(), |first| format!("{first} or later"));
    let steps = vec![
        Step::say(format!("Move the {name} SDK to {release}.")),
        Step::say(
            "If the state still pins the old release, preview and run that one update with an \
             amd64 build of Pulumi.",
        ),
    ];
    [steps, or_repin(context, request, first)].concat()
}

/// For a pinned release that cannot be had, so that no update can move the stack off it. `floor` is
/// the first release that can be had, if that is known.
pub fn or_repin(context: &CheckContext, request: &Request, floor: Option<&Version>) -> Vec<Step> {
    let (name, Some(from)) = (&request.name, &request.version) else { return Vec::new() };
    if !may_be_in_a_state(context, request) {
        return Vec::new();
    }
    let sdks = context.project.iter().flat_map(|project| &project.sdks);
    let of_sdk = sdks.filter(|sdk| sdk.plugin == *name).map(|sdk| &sdk.plugin_version);
    let to =
        of_sdk.filter(|it| *it != from && floor.is_none_or(|floor| *it >= floor)).max().or(floor);
    let text = match to {
        Some(to) => {
            format!("Move the state to {name} {to}, or to the release that the SDK has by then.")
        }
        None => {
            "Move the state to the SDK's new release, which you name in place of VERSION.".into()
        }
    };
    let to = to.map_or("VERSION".into(), Version::to_string);
    let flag = RepairFlag::Repin { package: name.clone(), from: Some(from.clone()), to };
    let condition = "where the state pins the old release and Pulumi will not go on without it";
    [vec![Step::or(condition)], repair(text, vec![flag])].concat()
}

/// For a provider whose stored download URL is wrong or missing.
pub fn or_set_download_url(
    context: &CheckContext,
    request: &Request,
    url: Option<&str>,
) -> Vec<Step> {
    let name = &request.name;
    if !may_be_in_a_state(context, request) {
        return Vec::new();
    }
    let text = match url {
        Some(_) => "Store the publisher's URL.",
        None => "Store the publisher's URL, which you give in place of URL.",
    };
    let flag = RepairFlag::DownloadUrl { package: name.clone(), url: url.unwrap_or("URL").into() };
    let condition = "where the state holds the wrong address, so that every new machine asks there";
    [vec![Step::or(condition)], repair(text, vec![flag])].concat()
}

/// A log alone does not tell whether the state or only the program asks for a plugin.
fn may_be_in_a_state(context: &CheckContext, request: &Request) -> bool {
    let is_log_alone = context.stacks.is_empty() && !context.log.events.is_empty();
    request.kind == Kind::Resource && (is_log_alone || !stacks_pinning(context, request).is_empty())
}

/// The stacks whose state asks for this release, or with no version for any.
pub fn stacks_pinning(context: &CheckContext, request: &Request) -> Vec<StackId> {
    let pins = |it: &Provider| request.version.is_none() || it.plugin_version == request.version;
    let stacks =
        context.each_stack().filter(|(_, stack)| stack.providers_of(&request.name).any(pins));
    stacks.map(|(id, _)| id).collect()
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
             full update must move the resources."
        )
    })
}

pub fn lacks_legacy_backend(context: &CheckContext) -> bool {
    context.cli.known().is_some() && context.has(CliRule::LacksLegacyBackend)
}

/// `text` is for a CLI that can still do it.
pub fn convert_backend(context: &CheckContext, text: &str) -> Step {
    if !lacks_legacy_backend(context) {
        return Step::run(text, Command::UpgradeBackend);
    }
    let (name, value) = Variable::AllowLegacyBackend.name_and_value();
    Step::say(format!(
        "From 3.275.0, Pulumi cannot read that layout at all. With an older Pulumi, from 3.61.0 to \
         3.274.0, log in to the backend, set {name}={value}, and run `pulumi state upgrade`."
    ))
}
