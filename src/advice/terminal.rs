//! Writes commands for the shell and the CLI release of the person who will paste them.

use super::command::{Command, StackAction, Variable};
use crate::base::{Shell, Version};
use crate::facts::log::SdkRuntime;
use crate::facts::{Kind, Stack, StackId};
use crate::knowledge::plugins::{PLUGINS, PULUMIVERSE_SERVER};
use crate::knowledge::{CliRule, CliRules};

/// Where the commands will be run.
pub struct Terminal<'a> {
    pub shell: Shell,
    pub rules: &'a CliRules,
    pub stacks: &'a [Stack],
}

impl Terminal<'_> {
    /// `None` for a command that cannot be written safely.
    pub fn write(&self, command: &Command) -> Option<String> {
        let shell = self.shell;
        let is_posix = shell == Shell::Posix;
        Some(match command {
            Command::OnStack(action, stack) => self.on_stack(*action, *stack),
            Command::InstallPlugin { kind, name, version, server, again } => {
                self.install(*kind, name, version.as_ref(), server.as_deref(), *again)?
            }
            Command::RemovePlugin { name, version } => {
                let version = version.to_string();
                // Pulumi reads the version as a range, in which `x` is a wildcard.
                if version.contains('x') {
                    return None;
                }
                shell.command(["pulumi", "plugin", "rm", "resource", name, &version, "--yes"])
            }
            Command::SaveSchema { package, version } => {
                let release = format!("{package}@{version}");
                shell.command(["pulumi", "package", "get-schema", &release]) + " > schema.json"
            }
            Command::InstallPackages => "pulumi install".into(),
            Command::UpgradeBackend => "pulumi state upgrade".into(),
            Command::UpgradeCoreSdk(SdkRuntime::Python) => "pip install --upgrade pulumi".into(),
            Command::UpgradeCoreSdk(SdkRuntime::Nodejs) => {
                shell.command(["npm", "install", "@pulumi/pulumi@latest"])
            }
            Command::ListCoreSdks => shell.command(["npm", "ls", "@pulumi/pulumi"]),
            Command::RemoveFile(path) if is_posix => shell.command(["rm", path.as_str()]),
            // Without -LiteralPath, brackets in the path would be a wildcard.
            Command::RemoveFile(path) => {
                shell.command(["Remove-Item", "-LiteralPath", path.as_str()])
            }
            Command::MakeExecutable(path) => shell.command(["chmod", "+x", path.as_str()]),
            Command::Locate { kind, name } => shell.locate(&format!("pulumi-{kind}-{name}")),
            Command::Enable(Variable::IgnorePath) => {
                shell.set_variable("PULUMI_IGNORE_AMBIENT_PLUGINS", "true")
            }
            Command::Enable(Variable::AllowLegacyBackend) => {
                shell.set_variable("PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR", "1")
            }
            Command::StopAttaching(kind) => {
                let name = match kind {
                    Kind::Language => "PULUMI_DEBUG_LANGUAGES",
                    _ => "PULUMI_DEBUG_PROVIDERS",
                };
                if is_posix { format!("unset {name}") } else { format!("Remove-Item Env:{name}") }
            }
            Command::MoveHomeOutOfChocolatey => {
                let home = r#""$env:USERPROFILE\.pulumi""#;
                format!("[Environment]::SetEnvironmentVariable('PULUMI_HOME', {home}, 'User')")
            }
            Command::CheckUpgrade { package, version } => {
                let target = format!("{package}@{version}");
                shell.command(["stackscan", "upgrade", "out.json", "--to", &target])
            }
            Command::ScanKustomization => {
                "stackscan kustomize . --enable-alpha-plugins --enable-exec".into()
            }
            Command::BuildKustomization { directory, flags } => {
                let flags = flags.iter().map(|flag| flag.name());
                shell.command(
                    ["kustomize", "build"].into_iter().chain(flags).chain([directory.as_str()]),
                )
            }
        })
    }

    fn on_stack(&self, action: StackAction, stack: Option<StackId>) -> String {
        let with_file =
            |verb| vec!["stack", verb, "--file", "stack.json", "--disable-integrity-checking"];
        let mut words = match action {
            StackAction::Up => vec!["up"],
            StackAction::Refresh => vec!["refresh"],
            StackAction::Cancel => vec!["cancel"],
            StackAction::Export => with_file("export"),
            StackAction::Import => with_file("import"),
            StackAction::RepairState => vec!["state", "repair"],
        };
        let name = stack.and_then(|StackId(index)| self.stacks[index].name.as_deref());
        if let Some(name) = name.filter(|name| !name.starts_with('-')) {
            words.extend(["--stack", name]);
        }
        self.shell.command(["pulumi"].into_iter().chain(words))
    }

    fn install(
        &self,
        kind: Kind,
        name: &str,
        version: Option<&Version>,
        server: Option<&str>,
        again: bool,
    ) -> Option<String> {
        // Pulumi would take it for a flag.
        if name.starts_with('-') {
            return None;
        }
        let (kind, version) = (kind.to_string(), version.map(Version::to_string));
        let mut words = vec!["pulumi", "plugin", "install", &kind, name];
        words.extend(version.as_deref());
        let needs_pointing =
            PLUGINS.pulumiverse.has(name) && !self.rules.has(CliRule::KnowsPulumiverse);
        if let Some(server) = server.or(needs_pointing.then_some(PULUMIVERSE_SERVER)) {
            words.extend(["--server", server]);
        }
        words.extend(again.then_some("--reinstall"));
        Some(self.shell.command(words))
    }
}
