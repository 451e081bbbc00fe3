//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use stackscan::{
    Code, FailOn, Format, Ignore, Input, Kind, MachineSource, Options, Platform, Severity, Target,
    Version,
};

const EXAMPLES: &str = "\
Examples:
  stackscan out.json                        Scan an export against this machine
  pulumi stack export | stackscan -         The same, from a pipe
  stackscan ~/state --machine none          Every stack in a backend directory
  stackscan which aws@5.27.0                Where Pulumi looks for one plugin
  stackscan explain report.txt              Diagnose a pasted log
  stackscan upgrade out.json --to aws@7.2.0 Check a move before making it
  stackscan repair out.json -o fixed.json   Write a copy that Pulumi takes

Exit status:
  0  nothing at or above --fail-on
  1  findings
  2  wrong usage
  3  incomplete: an input was unreadable, or there was nothing to judge";

/// Works out which plugin binary Pulumi will really run, why it warns or fails, and how to fix it
#[derive(Parser)]
#[command(name = "stackscan", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Subcommand)]
pub enum Command {
    /// What stacks need, what Pulumi will run, and what is wrong (the default)
    #[command(
        after_help = "Examples:\n  stackscan scan out.json\n  stackscan scan --all-stacks --fail-on warning"
    )]
    Scan(Inputs),
    /// Every place where Pulumi looks for one plugin, and why each wins or loses
    #[command(after_help = "Examples:\n  stackscan which aws@5.27.0\n  stackscan which nodejs")]
    Which {
        /// The plugin, with the version that is wanted
        #[arg(value_name = "NAME[@VERSION]", value_parser = plugin)]
        plugin: (String, Option<Version>),
        /// resource, language, analyzer, converter or tool
        #[arg(long, default_value = "resource")]
        kind: Kind,
    },
    /// What caused a pasted error, log or bug report
    #[command(
        after_help = "Examples:\n  pulumi up 2>&1 | stackscan explain\n  stackscan explain ticket.md --state out.json"
    )]
    Explain {
        /// Logs, exports, snapshots and archives, in any mix [default: standard input]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// A state or a snapshot, as further evidence
        #[arg(long, value_name = "INPUT")]
        state: Vec<PathBuf>,
    },
    /// What a provider, CLI or operator upgrade will break
    #[command(after_help = "With no target, it checks what the project's SDKs ask for now.\n\n\
        Examples:\n  stackscan upgrade out.json --to aws@7.2.0 --rehearse\n  \
        stackscan upgrade state/ --to-operator 1.16.0")]
    Upgrade(UpgradeArgs),
    /// Write a repaired copy of one state, and say how to import it
    #[command(
        after_help = "With no edit named, it mends the file's form, the order of its entries, references that \
        lead nowhere, lost components and duplicates. It imports nothing.\n\n\
        Examples:\n  stackscan repair out.json\n  stackscan repair --stack dev -o fixed.json --repin aws=6.66.0"
    )]
    Repair(RepairArgs),
    /// What changed between two states, backends or snapshots, and which findings are new
    #[command(
        after_help = "It exits with 1 only for a finding that BEFORE lacks, or has at a lower severity.\n\n\
        Examples:\n  stackscan diff last-week.zip state/\n  stackscan diff laptop.json ci.json"
    )]
    Diff {
        /// A state, a directory, an archive or a snapshot
        before: PathBuf,
        /// Another, to compare with it
        after: PathBuf,
    },
    /// Which cached plugins are needed, which are missing, and which are unused
    #[command(
        after_help = "Examples:\n  stackscan plugins --all-stacks\n  stackscan plugins out.json --install-list > install.sh"
    )]
    Plugins {
        #[command(flatten)]
        inputs: Inputs,
        /// Print only the commands that install all that is needed, as for a CI image
        #[arg(long, conflicts_with_all = ["json", "format", "machine", "probe"])]
        install_list: bool,
        /// Print only each archive's URL for --platform, and the command that installs it from its
        /// file, as for a machine with no network
        #[arg(long, conflicts_with_all = ["json", "format", "machine", "probe", "install_list"])]
        download_list: bool,
    },
    /// Save the facts of this machine, the project and stacks, with no secrets, to send to support
    #[command(
        after_help = "Examples:\n  stackscan snapshot --stack dev -o support.json\n  stackscan support.json"
    )]
    Snapshot {
        #[command(flatten)]
        inputs: Inputs,
        /// The file to write, or - for standard output
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Also replace user, project, stack and resource names
        #[arg(long)]
        mask_names: bool,
    },
    /// Which plugin each object of a kustomization asks for, and where kustomize looks
    #[command(
        after_help = "Give the flags that you build with.\n\nExample:\n  stackscan kustomize overlays/prod --enable-alpha-plugins --enable-exec"
    )]
    Kustomize(KustomizeArgs),
    /// List the finding codes, or explain one
    Codes {
        /// Such as plugin-shadowed
        code: Option<Code>,
    },
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  stackscan completions bash > ~/.local/share/bash-completion/completions/stackscan"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  stackscan man > ~/.local/share/man/man1/stackscan.1")]
    Man,
}

#[derive(Args)]
pub struct Inputs {
    /// An export, a checkpoint, a backend or other directory, an archive, a snapshot, or - for standard input
    #[arg(value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct UpgradeArgs {
    #[command(flatten)]
    pub inputs: Inputs,
    /// A provider version to move to
    #[arg(long, value_name = "NAME@VERSION")]
    pub to: Vec<Target>,
    /// A Pulumi release to move to
    #[arg(long, value_name = "VERSION")]
    pub to_cli: Option<Version>,
    /// A Kubernetes operator release to move to
    #[arg(long, value_name = "VERSION")]
    pub to_operator: Option<Version>,
    /// The target's schema, from `pulumi package get-schema`
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    pub schema: Vec<(String, PathBuf)>,
    /// The current schema, so that only what the move breaks is reported
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    pub from_schema: Vec<(String, PathBuf)>,
    /// Whether an unchecked stack makes the exit status 3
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
    /// The file to write; without it, only the plan is shown
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Move a package's providers, or those at FROM, to this version
    #[arg(long, value_name = "NAME[@FROM]=VERSION")]
    pub repin: Vec<String>,
    /// Set where a package's plugin is downloaded from
    #[arg(long, value_name = "NAME=URL")]
    pub download_url: Vec<String>,
    /// Send the resources of one provider to another; each is a name or a URN
    #[arg(long, value_name = "FROM=TO")]
    pub repoint: Vec<String>,
    /// Take a key out of the stored configuration of a package's providers, or of one
    #[arg(long, value_name = "PROVIDER:KEY")]
    pub drop_config: Vec<String>,
    /// Take the entries that the state refers to, and has lost, from an older export or checkpoint
    #[arg(long, value_name = "OLDER")]
    pub restore_from: Option<PathBuf>,
    /// Put this resource back, from the backend's history or from --restore-from
    #[arg(long, value_name = "NAME|URN")]
    pub restore: Vec<String>,
}

#[derive(Args)]
pub struct KustomizeArgs {
    /// The directory that you build
    #[arg(value_name = "DIR", default_value = ".")]
    pub directory: PathBuf,
    /// The build allows external plugins
    #[arg(long)]
    pub enable_alpha_plugins: bool,
    /// The build allows exec functions
    #[arg(long)]
    pub enable_exec: bool,
    /// The build allows the Helm generator
    #[arg(long)]
    pub enable_helm: bool,
    /// The build gives container functions the network
    #[arg(long)]
    pub network: bool,
    /// Whether the build may load files from outside a kustomization
    #[arg(long, value_name = "MODE", value_parser = ["LoadRestrictionsRootOnly", "LoadRestrictionsNone"])]
    pub load_restrictor: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// How to show the report [default: text]
    #[arg(long, global = true)]
    format: Option<FormatArg>,
    /// The same as --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// List every stack and resource, where long lists are otherwise cut
    #[arg(long, global = true)]
    pub list_stacks: bool,
    /// The least severity that makes the exit status 1 [default: error]
    #[arg(long, global = true, value_name = "LEVEL")]
    fail_on: Option<Level>,
    /// Leave out these findings
    #[arg(long, global = true, value_name = "CODE[:PLUGIN]")]
    ignore: Vec<Ignore>,
    /// The Pulumi project [default: the nearest one; for explain and diff, none]
    #[arg(long, global = true, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Every Pulumi project below this directory; each stack is judged with the one of its name
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "project")]
    projects: Option<PathBuf>,
    /// Only the stacks that use this package, at a version in the range, such as 'aws@<6.0.0'
    #[arg(long, global = true, value_name = "NAME[@RANGE]")]
    only: Vec<String>,
    /// Whose plugins: local, none, a snapshot, or saved output of `pulumi plugin ls` or `pulumi
    /// about` [default: local; for explain and diff, none]
    #[arg(long, global = true, value_name = "local|none|FILE")]
    machine: Option<PathBuf>,
    /// Judge by this Pulumi release [default: the machine's, else the newest known]
    #[arg(long, global = true, value_name = "VERSION")]
    cli_version: Option<Version>,
    /// Judge by this platform's rules, such as windows-amd64 [default: the machine's]
    #[arg(long, global = true, value_name = "OS-ARCH")]
    platform: Option<Platform>,
    /// Start the winning plugins and ask their version
    #[arg(long, global = true)]
    probe: bool,
    /// Start each provider with no credentials, and ask what it would do to each stored resource.
    /// This runs the plugin's code
    #[arg(long, global = true)]
    rehearse: bool,
    /// Give a rehearsed provider the resources' secrets, from an export made with --show-secrets or
    /// from your own `pulumi`. Provider credentials are still withheld
    #[arg(long, global = true)]
    with_secrets: bool,
    /// Get this stack's state from your own `pulumi`
    #[arg(long, global = true, value_name = "NAME")]
    stack: Vec<String>,
    /// Get every stack's state from your own `pulumi`
    #[arg(long, global = true)]
    all_stacks: bool,
    /// How long one call of `pulumi`, or of a plugin in a rehearsal, may take [default: 120]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Add the known-bad releases in this file
    #[arg(long, global = true, value_name = "FILE")]
    known_bad: Vec<PathBuf>,
    /// The configuration file [default: the nearest stackscan.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not look for a stackscan.toml
    #[arg(long, global = true, conflicts_with = "config")]
    no_config: bool,
    /// The number of threads; the output does not depend on it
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
enum Level {
    Error,
    Warning,
    Note,
    Never,
}

impl Shared {
    pub fn format(&self) -> Format {
        match self.format {
            None if self.json => Format::Json,
            None | Some(FormatArg::Text) => Format::Text,
            Some(FormatArg::Json) => Format::Json,
            Some(FormatArg::Markdown) => Format::Markdown,
            Some(FormatArg::Sarif) => Format::Sarif,
            Some(FormatArg::Html) => Format::Html,
        }
    }

    /// The paths, and then the stacks that `pulumi` is to fetch.
    pub fn inputs(&self, paths: &[PathBuf]) -> Vec<Input> {
        let live =
            self.stack.iter().map(Input::stack).chain(self.all_stacks.then(Input::all_stacks));
        paths.iter().map(Input::path).chain(live).collect()
    }

    pub fn options(&self) -> Options {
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
        (options.probe, options.rehearse) = (self.probe, self.rehearse);
        options.with_secrets = self.with_secrets;
        options.list_resources = self.format() == Format::Html;
        options.ignore.clone_from(&self.ignore);
        options.known_bad.clone_from(&self.known_bad);
        options.fail_on = self.fail_on.map(|level| match level {
            Level::Error => FailOn::AtLeast(Severity::Error),
            Level::Warning => FailOn::AtLeast(Severity::Warning),
            Level::Note => FailOn::AtLeast(Severity::Note),
            Level::Never => FailOn::Never,
        });
        options.config.clone_from(&self.config);
        options.no_config = self.no_config;
        options.jobs = self.jobs;
        options.timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        options
    }
}

fn plugin(text: &str) -> Result<(String, Option<Version>), String> {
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

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, file) = text.split_once('=').ok_or("expected NAME=FILE, such as aws=schema.json")?;
    Ok((name.into(), file.into()))
}
