use super::audit::{TESTED_CLI_VERSIONS, assert_safe};
use super::*;
use crate::core::knowledge::CliBehaviors;
use crate::core::{MachinePath, Version};
use crate::input::facts::StackBackendInfo;
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::project::facts::{PackageManager, Project, ProjectSetting};
use crate::state::facts::{RepairFlag, StackId, StackState};

struct WriterFixture {
    cli: &'static str,
    platform: &'static str,
    stacks: Vec<StackState>,
    project: Project,
    is_update_blocked: bool,
}

impl WriterFixture {
    fn new() -> Self {
        Self {
            cli: "3.259.0",
            platform: "linux-amd64",
            stacks: vec![exported_stack("shop", "dev")],
            project: Project::new(MachinePath::parse("/shop/Pulumi.yaml"), "shop"),
            is_update_blocked: false,
        }
    }

    fn rendered_steps(&self, command: Command) -> Vec<RenderedFixStep> {
        let cli = version(self.cli);
        let command_writer = ShellCommandWriter {
            deployment_tool: self
                .stacks
                .first()
                .map(|stack| stack.deployment_tool)
                .unwrap_or_default(),
            sst: &Default::default(),
            sst_directory: None,
            buckets: &[],
            platform: &self.platform.parse().unwrap(),
            cli_behaviors: &CliBehaviors::for_cli(&cli),
            stacks: &self.stacks,
            unique_stack_names: &[],
            stack_in_log: None,
            project: Some(&self.project),
            current_project_name: None,
            repair_run: None,
            is_running_as_pulumi_plugin: false,
        };
        let stacks: Vec<_> = (0..self.stacks.len()).map(StackId).collect();
        let scope = StacksToFix { stacks: &stacks, is_update_blocked: self.is_update_blocked };
        let steps = command_writer.write_steps(&[Step::with_command("Do it.", command)], scope);
        assert_safe(&steps, &cli);
        steps
    }

    fn rendered_commands(&self, command: Command) -> Vec<String> {
        self.rendered_steps(command).into_iter().filter_map(|step| step.command).collect()
    }
}

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

fn exported_stack(project: &str, name: &str) -> StackState {
    let project = Some(project.into());
    let name = Some(name.into());
    StackState { source: "out.json".into(), project, name, ..StackState::default() }
}

fn plugin_request(name: &str, server: Option<&str>) -> PluginLookupRequest {
    let download_url = server.map(crate::core::redact::redact_url);
    PluginLookupRequest {
        download_url,
        ..PluginLookupRequest::new_needed_regardless_of_state(
            Kind::Resource,
            name,
            Some(version("1.2.0")),
        )
    }
}

/// One example of each command that does not need a package manager.
fn every_command() -> Vec<Command> {
    use StackAction::*;
    let path = |text| MachinePath::parse(text);
    let check_upgrade = CheckUpgrade { package: "aws".into(), version: version("7.0.0") };
    let on_stack = [Scan, check_upgrade, Preview, Update, Refresh, ClearPendingCreates, Cancel];
    let on_stack =
        on_stack.into_iter().chain([ExportStateForEditing, ImportEditedFile, RepairState]);
    let flag = RepairFlag::DropConfig { provider: "my eu".into(), key: "token".into() };
    let on_stack = on_stack.chain([StackAction::repair(vec![flag]), ImportRepairedFile]);
    let others = [
        Command::install_plugin(&plugin_request("aws", None)),
        Command::install_plugin(&plugin_request("time", None)),
        Command::install_plugin(&plugin_request("own", Some("gitlab://gitlab.com/42"))),
        Command::install_plugin_from_file(&plugin_request("aws", None)),
        Command::reinstall_plugin(&plugin_request("aws", None), Some(version("1.2.0"))),
        Command::RemovePlugin { name: "aws".into(), version: version("1.2.0") },
        Command::SaveProviderSchema { package: "aws".into(), version: version("7.0.0") },
        Command::InstallPackages,
        Command::CopyBackend(path("/my state/.pulumi")),
        Command::UpgradeBackend,
        Command::CopyFile { from: path("/my state/dev.json.bak"), to: path("/my state/dev.json") },
        Command::PreviewStackByName("organization/shop/dev".into(), Default::default()),
        Command::DisableFileByRenaming(path("/my [tools]/pulumi-resource-aws")),
        Command::RemoveSymlink(path("/plugins/resource-aws-v1.2.0")),
        Command::MakeExecutable(path("/bin/pulumi-resource-aws")),
        Command::LocatePluginOnPath { kind: Kind::Resource, name: "aws".into() },
        Command::SetEnvVariable(EnvVariable::IgnorePathPlugins),
        Command::SetEnvVariable(EnvVariable::AllowLegacyBackend),
        Command::UnsetDebugAttachVariable(Kind::Resource),
        Command::UnsetDebugAttachVariable(Kind::Language),
        Command::MovePulumiHomeOutOfChocolatey,
        Command::ScanKustomization,
        Command::BuildKustomization { directory: path("."), flags: vec![KustomizeFlag::Exec] },
    ];
    on_stack.map(Command::ForEachStack).chain(others).collect()
}

#[test]
fn every_command_follows_the_rules_on_every_version_and_shell() {
    for cli in TESTED_CLI_VERSIONS {
        for platform in ["linux-amd64", "windows-amd64"] {
            let setup = WriterFixture { cli, platform, ..WriterFixture::new() };
            for command in every_command() {
                let written = setup.rendered_commands(command.clone());
                assert!(cli != TESTED_CLI_VERSIONS[2] || !written.is_empty(), "{command:?}");
            }
        }
    }
}

#[test]
fn commands_are_spelt_for_each_shell() {
    let mut lines = Vec::new();
    for platform in ["linux-amd64", "windows-amd64"] {
        let mut setup = WriterFixture { platform, ..WriterFixture::new() };
        lines.extend(
            every_command().into_iter().flat_map(|command| setup.rendered_commands(command)),
        );
        setup.cli = "3.90.0";
        let environment = Some(MachinePath::parse("/my shop/venv"));
        use PackageManager::*;
        for manager in
            [Npm, Pnpm, Yarn, Bun, Uv, Poetry, Pip { environment }, Pip { environment: None }]
        {
            setup.project.package_manager = Some(manager);
            let upgrade = Command::UpgradeCoreSdk(Some(version("3.142.0")));
            let commands = [Command::InstallPackages, upgrade, Command::ListCoreSdks];
            lines.extend(commands.into_iter().flat_map(|command| setup.rendered_commands(command)));
        }
    }
    crate::core::remove_duplicates(&mut lines);
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn commands_use_the_fully_qualified_stack_name_if_known() {
    let in_backend = StackState {
        full_name: Some("organization/blog/dev".into()),
        backend: Some(StackBackendInfo::default()),
        ..exported_stack("blog", "dev")
    };
    let stacks = vec![
        exported_stack("shop", "dev"),
        in_backend,
        StackState::default(),
        exported_stack("a", "b"),
    ];
    let steps = WriterFixture { stacks, ..WriterFixture::new() }
        .rendered_steps(Command::ForEachStack(StackAction::Cancel));
    let names: Vec<_> = steps
        .iter()
        .filter_map(|it| it.command.as_ref()?.strip_prefix("pulumi cancel --stack "))
        .collect();
    assert_eq!(names, ["dev", "organization/blog/dev", "STACK"]);
    assert!(steps[0].text.contains("project shop") && steps[2].text.contains("1 more stack"));
}

#[test]
fn no_update_is_suggested_for_a_blocked_stack() {
    let update = || Command::ForEachStack(StackAction::Update);
    assert_eq!(
        WriterFixture::new().rendered_commands(update()),
        ["pulumi preview --stack dev", "pulumi up --stack dev"]
    );
    assert_eq!(
        WriterFixture { is_update_blocked: true, ..WriterFixture::new() }
            .rendered_commands(update()),
        [""; 0]
    );
}

#[test]
fn an_import_warns_that_it_drops_pending_operations() {
    let warns = |setup: WriterFixture| {
        let steps = setup.rendered_steps(Command::ForEachStack(StackAction::ImportEditedFile));
        steps.iter().any(|step| step.text.contains("pending"))
    };
    let mut stack = exported_stack("shop", "dev");
    stack.pending_operations.push(crate::state::facts::PendingOperation {
        urn: "a".into(),
        operation: "creating".into(),
    });
    assert!(warns(WriterFixture { stacks: vec![stack], ..WriterFixture::new() }));
    assert!(!warns(WriterFixture::new()));
}

#[test]
fn an_install_uses_a_url_that_the_cli_version_supports() {
    let server = |cli| {
        let command = WriterFixture { cli, ..WriterFixture::new() }
            .rendered_commands(Command::install_plugin(&plugin_request("time", None)));
        command[0].split_once(" --server ").map(|(_, server)| server.to_owned())
    };
    let release = "https://github.com/pulumiverse/pulumi-time/releases/download/v1.2.0";
    assert_eq!(server("3.35.2").as_deref(), Some(release));
    assert_eq!(server("3.35.3").as_deref(), Some("github://api.github.com/pulumiverse"));
    assert_eq!(server("3.69.0"), None);
}

#[test]
fn an_install_says_when_credentials_were_removed_from_its_url() {
    let masked = PluginLookupRequest {
        is_download_url_redacted: true,
        ..plugin_request("own", Some("https://example.com"))
    };
    assert!(
        WriterFixture::new().rendered_steps(Command::install_plugin(&masked))[0]
            .text
            .contains("credentials")
    );
}

#[test]
fn an_install_runs_outside_a_project_that_would_override_the_version() {
    let mut setup = WriterFixture::new();
    setup.project.cli_version_dependent_keys.push(ProjectSetting {
        key: "packages".into(),
        value: None,
        line: 3,
    });
    let install = || Command::install_plugin(&plugin_request("aws", None));
    assert_eq!(
        setup.rendered_commands(install()),
        ["pulumi plugin install resource aws 1.2.0 --cwd /"]
    );
    setup.cli = "3.210.0";
    assert_eq!(setup.rendered_commands(install()), ["pulumi plugin install resource aws 1.2.0"]);
}

#[test]
fn no_command_is_written_for_an_unprintable_argument() {
    let path = MachinePath::parse("/bin\n/pulumi-resource-aws");
    assert_eq!(
        WriterFixture::new().rendered_commands(Command::DisableFileByRenaming(path)),
        [""; 0]
    );
}

#[test]
fn no_package_manager_is_guessed() {
    assert_eq!(WriterFixture::new().rendered_commands(Command::UpgradeCoreSdk(None)), [""; 0]);
}

#[test]
fn every_step_says_where_to_run_it_when_projects_share_a_stack_name() {
    let import = || Command::ForEachStack(StackAction::ImportRepairedFile);
    let stacks = vec![exported_stack("shop", "prod"), exported_stack("data", "prod")];
    let steps = WriterFixture { stacks, ..WriterFixture::new() }.rendered_steps(import());
    assert_eq!(steps.len(), 4);
    for (step, project) in steps.iter().zip(["shop", "data"].repeat(2)) {
        assert!(step.text.contains("directory of") && step.text.contains(project), "{step:?}");
    }
    let stacks = vec![exported_stack("shop", "prod"), exported_stack("shop", "dev")];
    let steps = WriterFixture { stacks, ..WriterFixture::new() }.rendered_steps(import());
    assert!(!steps[3].text.contains("directory"));
}

#[test]
fn only_one_of_two_stacks_with_the_same_name_gets_commands() {
    let in_backend =
        |source: &str| StackState { source: source.into(), ..exported_stack("shop", "dev") };
    let stacks = vec![in_backend("us/dev.json"), in_backend("eu/dev.json")];
    let steps = WriterFixture { stacks, ..WriterFixture::new() }
        .rendered_steps(Command::ForEachStack(StackAction::ImportRepairedFile));
    let [backup, _import] = &steps[..] else { panic!("{steps:?}") };
    assert!(backup.text.contains("To get commands for eu/dev.json"), "{backup:?}");
}
