//! Options that all commands share.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::core::sys::{InMemorySystem, RealSystem, System};
use crate::core::{Platform, Severity, Version};
use crate::diagnose::analysis::Ignore;

/// The machine whose installed plugins are checked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum MachineSource {
    /// The local machine.
    Local,
    /// Do not check any machine. The report then cannot say which plugin binaries Pulumi will run.
    None,
    /// A stackscan snapshot, or saved output of `pulumi plugin ls` or `pulumi about`.
    File(PathBuf),
}

/// Which findings make [`Report::exit_status`](crate::Report::exit_status) return 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailOn {
    /// Fail on findings of this severity or higher.
    AtLeast(Severity),
    /// Never fail because of a finding.
    Never,
}

/// Settings that all commands share. Start from `Options::default()` and set fields.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The Pulumi project. Defaults to the nearest project at or above the working directory.
    /// [`explain`](crate::explain) and [`diff`](crate::diff) use no project by default.
    pub project: Option<PathBuf>,
    /// A directory of projects to use instead of `project`, in [`scan`](crate::scan),
    /// [`upgrade`](crate::upgrade) and [`plugins`](crate::plugins). Each stack is checked against
    /// the project with the same project name.
    pub projects: Option<PathBuf>,
    /// Limits `scan`, `upgrade` and `plugins` to the stacks that use one of these packages. Each
    /// entry is `NAME` or `NAME@RANGE`.
    pub only: Vec<String>,
    /// The machine whose installed plugins are checked. If one of the inputs is a file written by
    /// `stackscan snapshot`, the default is the machine described in that file. Otherwise `explain`
    /// uses the details in the log, `diff` checks no machine, and the other commands check the
    /// local machine.
    pub machine: Option<MachineSource>,
    /// The Pulumi version to assume. Defaults to the machine's version, or else the newest version
    /// that stackscan knows.
    pub cli_version: Option<Version>,
    /// The operating system and architecture to assume. Defaults to the machine's platform.
    pub platform: Option<Platform>,
    /// Start the plugins that Pulumi would use and ask for their versions. No plugin is run unless
    /// `probe` or `rehearse` is set.
    pub probe: bool,
    /// For [`scan`](crate::scan) and [`upgrade`](crate::upgrade): start each provider plugin
    /// without credentials and ask what it would do to the stored resources. This runs the plugin's
    /// code.
    pub rehearse: bool,
    /// When [`Self::rehearse`] is set, send the resources' decrypted secrets to the provider
    /// plugins. By default, the plugins get a placeholder in place of each secret. The secrets come
    /// from an export made with `--show-secrets`, or from the `pulumi` CLI if stackscan exports the
    /// stack itself.
    pub with_secrets: bool,
    /// Keep the name of every resource, so that [`Format::Html`](crate::Format::Html) can list
    /// resources under their provider. Other formats are not affected.
    pub list_resources: bool,
    /// Rules for findings to leave out of the report.
    pub ignore: Vec<Ignore>,
    /// Files that list plugin versions with known bugs, in addition to the built-in list.
    pub known_bad: Vec<PathBuf>,
    /// Which findings fail the run. Defaults to the configuration file's setting, or else to
    /// errors.
    pub fail_on: Option<FailOn>,
    /// The configuration file. Default: the nearest `stackscan.toml`.
    pub config: Option<PathBuf>,
    /// Do not search for a `stackscan.toml`.
    pub no_config: bool,
    /// The number of threads. It does not affect the report.
    pub jobs: Option<NonZeroUsize>,
    /// The timeout for each `pulumi` command that reads a stack, each request to a cloud storage
    /// bucket, and each call to a provider plugin when [`Self::rehearse`] is set. Default: two
    /// minutes.
    pub timeout: Option<Duration>,
    /// Whether the user installed stackscan as a Pulumi tool plugin. If so, the report suggests
    /// `pulumi plugin run stackscan -- ...` wherever it would suggest `stackscan ...`.
    pub is_tool_plugin: bool,
    pub(super) progress: ProgressCallback,
    pub(super) rehearsal_progress_callback: ProgressCallback,
    pub(super) in_memory_files: Option<Arc<InMemorySystem>>,
}

impl Options {
    /// Sets a callback that runs after each file is read, with the number of files done and the
    /// total. It may be called from any thread.
    pub fn on_progress(&mut self, progress: impl Fn(usize, usize) + Send + Sync + 'static) {
        self.progress = ProgressCallback(Arc::new(progress));
    }

    /// Sets a callback that reports progress while provider plugins are asked about each resource
    /// (see [`Self::rehearse`]). The callback receives the number of resources done and the total.
    /// It may be called from any thread.
    pub fn on_rehearsal_progress(
        &mut self,
        progress: impl Fn(usize, usize) + Send + Sync + 'static,
    ) {
        self.rehearsal_progress_callback = ProgressCallback(Arc::new(progress));
    }

    /// Makes stackscan read these in-memory files instead of the file system. This applies to
    /// inputs, projects, lock files, schemas and configuration. No environment variable is read and
    /// no program is run.
    ///
    /// This means that stackscan cannot see which plugins are installed. By default, it checks them
    /// only if one of the inputs is a file written by `stackscan snapshot`, which records a
    /// machine's plugins.
    ///
    /// The files may be only part of a project, so an absent package or directory is not reported
    /// as a problem.
    ///
    /// The files form a tree, at most 256 levels deep, whose root `/` is the working directory. If
    /// two files have the same path, the later one is used. Calling this method again replaces all
    /// files.
    pub fn use_files<P, B>(&mut self, files: impl IntoIterator<Item = (P, B)>)
    where
        P: Into<PathBuf>,
        B: Into<Vec<u8>>,
    {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes.into()));
        self.in_memory_files = Some(Arc::new(InMemorySystem::new(files)));
    }

    pub(super) fn system_for_run(&self) -> Arc<dyn System> {
        match &self.in_memory_files {
            Some(files) => files.clone(),
            None => Arc::new(RealSystem::default()),
        }
    }
}

#[derive(Clone)]
pub struct ProgressCallback(pub Arc<dyn Fn(usize, usize) + Send + Sync>);

impl Default for ProgressCallback {
    fn default() -> Self {
        Self(Arc::new(|_, _| {}))
    }
}

impl fmt::Debug for ProgressCallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}
