//! Defines the command-line arguments and their help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use stackscan::{
    Code, FailOn, Format, Ignore, Input, Kind, MachineSource, Options, Platform, Severity, Target,
    Version,
};

const HELP_FOOTER: &str = "\
Examples:
  stackscan out.json                         Check an exported stack against this machine
  pulumi stack export | stackscan -          Check a stack from a pipe
  stackscan ~/state --machine none           Check every stack in a backend directory
  stackscan s3://my-state                    Check every stack in a bucket
  stackscan which aws@5.27.0                 Show where Pulumi looks for a plugin
  stackscan explain up.log                   Find the cause of an error in a log
  stackscan upgrade out.json --to aws@7.2.0  Check an upgrade before you make it
  stackscan preview preview.json             Check what an update would destroy
  stackscan history --stack prod             Find the update that broke a stack
  stackscan repair out.json -o fixed.json    Write a repaired copy of a state

Exit status:
  0  no findings at or above --fail-on
  1  findings at or above --fail-on
  2  invalid arguments
  3  the check is incomplete, for example because an input could not be read";

/// Find out which plugins Pulumi will really run, why it warns or fails, and how to fix it
#[derive(Parser)]
#[command(name = "stackscan", version, after_help = HELP_FOOTER, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub inputs: InputArgs,
    #[command(flatten)]
    pub shared: SharedArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check stacks, their plugins and their project for problems (the default)
    #[command(
        after_help = "Examples:\n  stackscan scan out.json\n  stackscan scan --all-stacks --fail-on warning"
    )]
    Scan(InputArgs),
    /// Show where Pulumi looks for a plugin, and which copy it will run
    #[command(after_help = "Examples:\n  stackscan which aws@5.27.0\n  stackscan which nodejs")]
    Which {
        /// The name of the plugin, and optionally the required version
        #[arg(value_name = "NAME[@VERSION]", value_parser = parse_plugin_name_and_version)]
        plugin: (String, Option<Version>),
        /// The kind of plugin: resource, language, analyzer, converter or tool
        #[arg(long, default_value = "resource")]
        kind: Kind,
    },
    /// Find the cause of the error in a log or a bug report
    #[command(
        after_help = "Examples:\n  pulumi up 2>&1 | stackscan explain\n  stackscan explain ticket.md --state out.json"
    )]
    Explain {
        /// Logs, stack exports, stackscan snapshots, or archives of them [default: standard input]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// A state, or a file from `stackscan snapshot`, that helps to find the cause of the error
        #[arg(long, value_name = "INPUT")]
        state: Vec<PathBuf>,
    },
    /// Check what a provider, CLI or operator upgrade will break
    #[command(
        after_help = "Without --to, the target versions are those of the project's provider SDKs.\n\n\
        Examples:\n  stackscan upgrade out.json --to aws@7.2.0 --rehearse\n  \
        stackscan upgrade state/ --to-operator 1.16.0"
    )]
    Upgrade(UpgradeArgs),
    /// Check what an update would delete or replace, and find missing aliases
    #[command(
        after_help = "Examples:\n  pulumi preview --json | stackscan preview -\n  stackscan preview preview.json --allow 'aws:rds/*'"
    )]
    Preview {
        /// The output of `pulumi preview --json`, an engine event log, or - for standard input
        file: PathBuf,
        /// An export or a backend, used to find other stacks that read the previewed stack's
        /// outputs
        #[arg(long, value_name = "INPUT")]
        state: Vec<PathBuf>,
        /// Allow deleting or replacing the resources with this URN, type or name; * matches any
        /// text
        #[arg(long, value_name = "PATTERN")]
        allow: Vec<String>,
    },
    /// Write a repaired copy of a state, and show how to import it
    #[command(
        after_help = "By default, it fixes the file's format, the order of resources, broken \
            references, missing components and duplicates. It does not import the \
            result.\n\nExamples:\n  stackscan repair out.json\n  stackscan repair --stack dev -o \
            fixed.json --repin aws=6.66.0"
    )]
    Repair(RepairArgs),
    /// Compare two states, backends or stackscan snapshots, and report new problems
    #[command(
        after_help = "The exit status is 1 only for a finding that is new or more severe in AFTER.\n\n\
        Examples:\n  stackscan diff last-week.zip state/\n  stackscan diff laptop.json ci.json"
    )]
    Diff {
        /// The older state, directory, backend URL, archive or stackscan snapshot
        before: PathBuf,
        /// The newer state, directory, backend URL, archive or stackscan snapshot
        after: PathBuf,
    },
    /// Show what each update changed, and in which update a problem first appears
    #[command(
        after_help = "The exit status depends on the current state, and is 3 if there is no history.\n\n\
        Examples:\n  stackscan history --stack prod\n  stackscan history s3://my-state --only-stack shop/prod"
    )]
    History(HistoryArgs),
    /// List the plugins that are needed, missing or unused
    #[command(
        after_help = "Examples:\n  stackscan plugins --all-stacks\n  stackscan plugins out.json --install-list > install.sh"
    )]
    Plugins {
        #[command(flatten)]
        inputs: InputArgs,
        /// Print only the commands that install the required plugins, for example for a CI image
        #[arg(long, conflicts_with_all = ["json", "format", "machine", "probe"])]
        install_list: bool,
        /// Print only the download URL of each plugin and the command that installs it from a file,
        /// for a machine with no network
        #[arg(long, conflicts_with_all = ["json", "format", "machine", "probe", "install_list"])]
        download_list: bool,
    },
    /// Save a description of this machine, project and stacks for support, without secrets
    #[command(
        after_help = "Examples:\n  stackscan snapshot --stack dev -o support.json\n  stackscan support.json"
    )]
    Snapshot {
        #[command(flatten)]
        inputs: InputArgs,
        /// The file to write, or - for standard output
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Also replace user, project, stack and resource names with placeholders
        #[arg(long)]
        mask_names: bool,
    },
    /// Check the plugins of a kustomization, and show where kustomize looks for them
    #[command(
        after_help = "Pass the same flags that you pass to `kustomize build`.\n\nExample:\n  stackscan kustomize overlays/prod --enable-alpha-plugins --enable-exec"
    )]
    Kustomize(KustomizeArgs),
    /// List the finding codes, or explain one
    Codes {
        /// The code to explain, such as plugin-shadowed
        code: Option<Code>,
    },
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  stackscan completions bash > ~/.local/share/bash-completion/completions/stackscan"
    )]
    Completions {
        /// The shell to print completions for
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  stackscan man > ~/.local/share/man/man1/stackscan.1")]
    Man,
}

#[derive(Args)]
pub struct InputArgs {
    /// A stack export, a checkpoint, a directory, the URL of a backend (file://, s3://, gs:// or
    /// azblob://), an archive, a stackscan snapshot, or - for standard input
    #[arg(value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct UpgradeArgs {
    #[command(flatten)]
    pub inputs: InputArgs,
    /// The provider version to upgrade to
    #[arg(long, value_name = "NAME@VERSION")]
    pub to: Vec<Target>,
    /// The Pulumi CLI version to upgrade to
    #[arg(long, value_name = "VERSION")]
    pub to_cli: Option<Version>,
    /// The Kubernetes operator version to upgrade to
    #[arg(long, value_name = "VERSION")]
    pub to_operator: Option<Version>,
    /// The schema of the new provider version, from `pulumi package get-schema`
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_name_and_file)]
    pub schema: Vec<(String, PathBuf)>,
    /// The schema of the current provider version, so that only new incompatibilities are reported
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_name_and_file)]
    pub from_schema: Vec<(String, PathBuf)>,
    /// Exit with status 3 if the upgrade could not be fully checked for a stack
    #[arg(
        long,
        value_name = "BOOL",
        action = clap::ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_value_t = true,
        default_missing_value = "true"
    )]
    pub fail_unchecked: bool,
}

#[derive(Args)]
pub struct RepairArgs {
    /// An export, a checkpoint, or - for standard input
    #[arg(value_name = "INPUT")]
    pub input: Option<PathBuf>,
    /// The file to write; without it, the edits are only listed
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Pin a package's providers to VERSION; with @FROM, change only the providers at that version
    #[arg(long, value_name = "NAME[@FROM]=VERSION")]
    pub repin: Vec<String>,
    /// Set where a package's plugin is downloaded from
    #[arg(long, value_name = "NAME=URL")]
    pub download_url: Vec<String>,
    /// Move resources from one provider to another, each given by name or URN
    #[arg(long, value_name = "FROM=TO")]
    pub repoint: Vec<String>,
    /// Remove a key from the stored configuration of one provider, or of all providers of a package
    #[arg(long, value_name = "PROVIDER:KEY")]
    pub drop_config: Vec<String>,
    /// Remove the pending create operations; SST has no command that does this
    #[arg(long)]
    pub clear_pending_creates: bool,
    /// Use an older export or checkpoint to restore missing resources that the state still refers
    /// to
    #[arg(long, value_name = "OLDER")]
    pub restore_from: Option<PathBuf>,
    /// Restore this resource from the backend's history or from --restore-from
    #[arg(long, value_name = "NAME|URN")]
    pub restore: Vec<String>,
}

#[derive(Args)]
pub struct HistoryArgs {
    /// The directory or URL of a backend, or an archive of one [default: the project's stacks]
    #[arg(value_name = "INPUT")]
    pub input: Option<PathBuf>,
    /// Read only this stack of the backend
    #[arg(long, value_name = "PROJECT/STACK", conflicts_with = "stack")]
    pub only_stack: Option<String>,
    /// Read and show each stack's N newest updates [default: read 100 and show 20; with JSON
    /// output, read and show all]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct KustomizeArgs {
    /// The directory that you pass to `kustomize build`
    #[arg(value_name = "DIR", default_value = ".")]
    pub directory: PathBuf,
    /// Assume that `kustomize build` allows external plugins
    #[arg(long)]
    pub enable_alpha_plugins: bool,
    /// Assume that `kustomize build` allows exec functions
    #[arg(long)]
    pub enable_exec: bool,
    /// Assume that the build allows the Helm generator
    #[arg(long)]
    pub enable_helm: bool,
    /// Assume that `kustomize build` gives container functions network access
    #[arg(long)]
    pub network: bool,
    /// Whether the build may load files from outside a kustomization
    #[arg(long, value_name = "MODE", value_parser = ["LoadRestrictionsRootOnly", "LoadRestrictionsNone"])]
    pub load_restrictor: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct SharedArgs {
    /// The output format [default: text]
    #[arg(long, global = true)]
    format: Option<FormatArg>,
    /// The same as --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Show everything: full notes, every plugin, and every skipped check
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// List every stack and resource, instead of the first few
    #[arg(long, global = true)]
    pub list_stacks: bool,
    /// Exit with status 1 if a finding has at least this severity [default: error]
    #[arg(long, global = true, value_name = "LEVEL")]
    fail_on: Option<FailOnArg>,
    /// Ignore findings with this code, optionally for only one plugin
    #[arg(long, global = true, value_name = "CODE[:PLUGIN]")]
    ignore: Vec<Ignore>,
    /// The directory of the Pulumi project [default: the nearest project, or none for `explain` and
    /// `diff`]
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Check every Pulumi project below this directory, and match stacks to projects by name
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "project")]
    projects: Option<PathBuf>,
    /// Check only the stacks that use this package, optionally in a version range such as
    /// 'aws@<6.0.0'
    #[arg(long, global = true, value_name = "NAME[@RANGE]")]
    only: Vec<String>,
    /// The machine whose plugins to check: local, none, or a file that describes a machine (a
    /// stackscan snapshot, or the saved output of `pulumi plugin ls` or `pulumi about`) [default:
    /// local, or none for `explain` and `diff`]
    #[arg(long, global = true, value_name = "local|none|FILE")]
    machine: Option<PathBuf>,
    /// Assume this Pulumi version [default: the machine's, or the newest known]
    #[arg(long, global = true, value_name = "VERSION")]
    cli_version: Option<Version>,
    /// Assume this platform, such as windows-amd64 [default: the machine's]
    #[arg(long, global = true, value_name = "OS-ARCH")]
    platform: Option<Platform>,
    /// Start the plugins that Pulumi would run, and ask them for their version
    #[arg(long, global = true)]
    probe: bool,
    /// Start each provider with no credentials, and ask how it would change each resource in the
    /// state. This runs the plugin's code
    #[arg(long, global = true)]
    rehearse: bool,
    /// With --rehearse, give providers the resources' decrypted secrets. stackscan reads the
    /// secrets from an export made with --show-secrets, or by running `pulumi`. Providers are still
    /// started with no credentials
    #[arg(long, global = true)]
    with_secrets: bool,
    /// Read this stack's state by running `pulumi`
    #[arg(long, global = true, value_name = "NAME")]
    stack: Vec<String>,
    /// Read the state of every stack by running `pulumi`
    #[arg(long, global = true)]
    all_stacks: bool,
    /// The time limit for each call to `pulumi`, to a bucket or to a plugin run by --rehearse
    /// [default: 120]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Also check for the package versions that FILE lists as having known bugs
    #[arg(long, global = true, value_name = "FILE")]
    known_bad: Vec<PathBuf>,
    /// The configuration file [default: the nearest stackscan.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not look for a stackscan.toml
    #[arg(long, global = true, conflicts_with = "config")]
    no_config: bool,
    /// The number of threads to use; the output is the same for any number
    #[arg(long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Log the files that are read and the programs that are run, to standard error
    #[arg(long, global = true)]
    pub debug: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatArg {
    Text,
    Json,
    Markdown,
    Sarif,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOnArg {
    Error,
    Warning,
    Note,
    Never,
}

impl SharedArgs {
    pub fn output_format(&self) -> Format {
        match self.format {
            None if self.json => Format::Json,
            None | Some(FormatArg::Text) => Format::Text,
            Some(FormatArg::Json) => Format::Json,
            Some(FormatArg::Markdown) => Format::Markdown,
            Some(FormatArg::Sarif) => Format::Sarif,
            Some(FormatArg::Html) => Format::Html,
        }
    }

    /// Returns an input for each path, followed by the stacks that `--stack` and `--all-stacks`
    /// select.
    pub fn collect_inputs(&self, paths: &[PathBuf]) -> Vec<Input> {
        let live_stacks =
            self.stack.iter().map(Input::stack).chain(self.all_stacks.then(Input::all_stacks));
        paths.iter().map(Input::path).chain(live_stacks).collect()
    }

    pub fn to_options(&self) -> Options {
        let mut options = Options::default();
        options.project.clone_from(&self.project);
        options.projects.clone_from(&self.projects);
        options.only.clone_from(&self.only);
        options.machine = self.machine.as_ref().map(|machine| match machine.to_str() {
            Some("local") => MachineSource::Local,
            Some("none") => MachineSource::None,
            _ => MachineSource::File(machine.clone()),
        });
        options.cli_version.clone_from(&self.cli_version);
        options.platform.clone_from(&self.platform);
        options.probe = self.probe;
        options.rehearse = self.rehearse;
        options.with_secrets = self.with_secrets;
        options.list_resources = self.output_format() == Format::Html;
        options.ignore.clone_from(&self.ignore);
        options.known_bad.clone_from(&self.known_bad);
        options.fail_on = self.fail_on.map(|level| match level {
            FailOnArg::Error => FailOn::AtLeast(Severity::Error),
            FailOnArg::Warning => FailOn::AtLeast(Severity::Warning),
            FailOnArg::Note => FailOn::AtLeast(Severity::Note),
            FailOnArg::Never => FailOn::Never,
        });
        options.config.clone_from(&self.config);
        options.no_config = self.no_config;
        options.jobs = self.jobs;
        options.timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        options
    }
}

fn parse_plugin_name_and_version(text: &str) -> Result<(String, Option<Version>), String> {
    let (name, version) =
        text.rsplit_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
    if name.is_empty() || name.contains(['/', '\\']) {
        return Err("expected a plugin's name, such as aws or aws@5.27.0".into());
    }
    Ok((
        name.into(),
        version.map(str::parse::<Version>).transpose().map_err(|error| error.to_string())?,
    ))
}

fn parse_name_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, file) = text.split_once('=').ok_or("expected NAME=FILE, such as aws=schema.json")?;
    Ok((name.into(), file.into()))
}
