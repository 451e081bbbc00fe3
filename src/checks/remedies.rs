//! Fixes that several checks give.

use super::{Case, Resolved};
use crate::base::{MachinePath, Shell, Source, Version};
use crate::facts::{Kind, Request, Shim, ShimKind, Sign, Symptom};
use crate::knowledge::cli::CLI;
use crate::knowledge::plugins::{PLUGINS, PULUMIVERSE_SERVER};
use crate::knowledge::{Rule, Rules};
use crate::lookup::Found;
use crate::report::Fix;

pub const REINSTALL_CLI: &str =
    "Install the whole Pulumi release again, with every `pulumi-*` file beside `pulumi`.";

/// `None` for a name that Pulumi would take for a flag.
pub fn install_command(
    request: &Request,
    extra: Option<&str>,
    rules: &Rules,
    shell: Shell,
) -> Option<String> {
    let mut words = ["pulumi", "plugin", "install", &request.kind.to_string(), &request.name]
        .map(String::from)
        .to_vec();
    words.extend(request.version.as_ref().map(Version::to_string));
    let needs_pointing =
        PLUGINS.pulumiverse.has(&request.name) && !rules.has(Rule::KnowsPulumiverse);
    if let Some(server) =
        request.download_url.as_deref().or(needs_pointing.then_some(PULUMIVERSE_SERVER))
    {
        words.extend(["--server".into(), server.into()]);
    }
    words.extend(extra.map(String::from));
    (!request.name.starts_with('-')).then(|| shell.command(words))
}

impl Case<'_> {
    pub(super) fn install(&self, text: &str, request: &Request, extra: Option<&str>) -> Fix {
        Fix {
            text: text.into(),
            command: install_command(request, extra, self.setup.rules, self.shell()),
        }
    }

    pub(super) fn reinstall(&self, request: &Request, version: Option<Version>) -> Fix {
        let request = Request { version, ..request.clone() };
        self.install(&format!("Install {request} again."), &request, Some("--reinstall"))
    }

    /// How to be rid of the copy that wins, wherever it lies.
    pub(super) fn replace(&self, plugin: &Resolved, winner: &Found) -> Vec<Fix> {
        let request = &plugin.request;
        match (winner.source, &winner.path) {
            _ if winner.is_bundled => vec![Fix::say(REINSTALL_CLI)],
            (Source::Attach, _) => {
                let variable = if request.kind == Kind::Language {
                    "PULUMI_DEBUG_LANGUAGES"
                } else {
                    "PULUMI_DEBUG_PROVIDERS"
                };
                vec![Fix::run(
                    "Stop attaching, unless you are debugging it.",
                    self.shell().unset_variable(variable),
                )]
            }
            (Source::Project, _) => {
                vec![Fix::say(format!(
                    "Build {request} in that directory, or take its entry out of the project file."
                ))]
            }
            (Source::Path, Some(path)) => {
                let mut fixes = self.take_off_path(
                    request.kind,
                    &request.name,
                    path,
                    winner.binary.shim.as_ref(),
                );
                let later =
                    plugin.lookup.steps.iter().filter(|step| {
                        step.source == Source::Path && step.verdict == "never reached"
                    });
                let later: Vec<_> = later
                    .filter_map(|step| {
                        step.copy.as_ref().filter(|copy| !copy.is_bundled)?.path.as_ref()
                    })
                    .collect();
                fixes.splice(
                    1..1,
                    later.into_iter().map(|path| {
                        Fix::run(
                            "This copy is next on PATH, and would then win.",
                            self.shell().remove_file(path),
                        )
                    }),
                );
                fixes
            }
            _ => vec![self.reinstall(request, winner.entry.clone().map(|(_, version)| version))],
        }
    }

    /// The same for a file that a log names.
    pub(super) fn replace_seen(&self, symptom: &Symptom) -> Vec<Fix> {
        let Some(name) = symptom.plugin() else {
            return vec![Fix::say(
                "Install the plugin again with `pulumi plugin install --reinstall`.",
            )];
        };
        match (symptom.field("entry").and_then(Version::tolerant), symptom.path()) {
            (Some(version), _) => {
                vec![self.reinstall(&Request::direct(symptom.kind(), name, None), Some(version))]
            }
            _ if CLI.ships(symptom.kind(), name) => vec![Fix::say(REINSTALL_CLI)],
            (None, Some(path)) => self.take_off_path(symptom.kind(), name, &path, None),
            (None, None) => vec![self.locate(symptom.kind(), name)],
        }
    }

    pub(super) fn locate(&self, kind: Kind, name: &str) -> Fix {
        Fix::run(
            "Find the copy on PATH, and delete it.",
            self.shell().locate(&format!("pulumi-{kind}-{name}")),
        )
    }

    pub(super) fn take_off_path(
        &self,
        kind: Kind,
        name: &str,
        path: &MachinePath,
        shim: Option<&Shim>,
    ) -> Vec<Fix> {
        let remove = |text: &str| Fix::run(text, self.shell().remove_file(path));
        let is_in_cache = crate::facts::EntryName::in_path(path.as_str()).is_some();
        let first = match shim.map(|shim| shim.kind) {
            // Deleting the file would leave an empty entry, which counts as installed.
            _ if is_in_cache => Fix::say(format!("Take {} off PATH.", path.parent())),
            _ if path.as_str().starts_with("/nix/") || path.as_str().contains("/.nix-profile/") => {
                Fix::say("Take the package that provides it out of your Nix environment.")
            }
            Some(ShimKind::Asdf | ShimKind::Mise) => Fix::say(format!(
                "Uninstall {name} from the version manager, which would make a deleted shim again."
            )),
            Some(ShimKind::Link) => remove("Delete the link, not its target."),
            Some(_) => remove(
                "Delete the shim. Do not remove its target first: the shim would still win, and then fail to start.",
            ),
            None => remove("Delete the copy on PATH."),
        };
        let rule = if self.setup.rules.is_bundled(kind, name) {
            Rule::CanIgnorePathForBundled
        } else {
            Rule::CanIgnorePath
        };
        [first].into_iter().chain(self.pass_over_path(rule)).collect()
    }

    /// `None` if this CLI lacks the rule that makes the variable count.
    pub(super) fn pass_over_path(&self, rule: Rule) -> Option<Fix> {
        let command = self.shell().set_variable("PULUMI_IGNORE_AMBIENT_PLUGINS", "true");
        self.has(rule).then(|| Fix::run("Or make Pulumi pass over PATH.", command))
    }

    /// On version 1 of the Kubernetes operator, the CLI comes with the operator.
    pub(super) fn upgrade_cli(&self, needed: Option<&Version>) -> Fix {
        let in_operator = self.cli.operator.is_some() || self.paste.has(Sign::Operator);
        let is_version_2 = self.cli.operator.as_ref().is_some_and(|operator| operator.major() > 1);
        Fix::say(match needed.map(|needed| (needed, CLI.operator_with(needed))) {
            None => "Upgrade the Pulumi CLI.".into(),
            Some((needed, _)) if is_version_2 => {
                format!("Give the workspace an image with Pulumi {needed} or later.")
            }
            Some((needed, Some(operator))) if in_operator => {
                format!(
                    "Use Kubernetes operator {operator} or later, whose image has Pulumi {needed} or later."
                )
            }
            Some((needed, None)) if in_operator => {
                format!(
                    "No 1.x operator has Pulumi {needed}: build your own image, or move to operator 2."
                )
            }
            Some((needed, _)) => format!("Use Pulumi {needed} or later."),
        })
    }

    /// A `pulumi` command for one stack, or with no stack for the selected one.
    pub(super) fn pulumi(&self, words: &[&str], stack: Option<&crate::facts::Stack>) -> String {
        let name =
            stack.and_then(|stack| stack.name.as_deref()).filter(|name| !name.starts_with('-'));
        let selection = name.into_iter().flat_map(|name| ["--stack", name]);
        self.shell().command(["pulumi"].into_iter().chain(words.iter().copied()).chain(selection))
    }

    /// The steps that change a state by hand.
    pub(super) fn edit_state(&self, what: &str, stack: Option<&crate::facts::Stack>) -> [Fix; 2] {
        let with_file = |verb| {
            self.pulumi(
                &["stack", verb, "--file", "stack.json", "--disable-integrity-checking"],
                stack,
            )
        };
        [
            Fix::run(format!("Export the state, keep a copy, and {what}."), with_file("export")),
            Fix::run("Import the edited file.", with_file("import")),
        ]
    }
}
