//! What every command can be told.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::core::sys::{InMemory, RealSystem, System};
use crate::core::{Platform, Severity, Version};
use crate::diagnose::analysis::Ignore;

/// Whose plugins to judge by.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum MachineSource {
    /// This machine's.
    Local,
    /// Nobody's. Every resolution is then unknown.
    None,
    /// A snapshot, or saved output of `pulumi plugin ls` or `pulumi about`.
    File(PathBuf),
}

/// Which findings make [`Report::exit_status`](crate::Report::exit_status) 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailOn {
    /// Those of this severity or worse.
    AtLeast(Severity),
    /// None.
    Never,
}

/// Settings that all commands share. Start from `Options::default()` and set fields.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The Pulumi project. Default: the nearest at or above the working directory; for
    /// [`explain`](crate::explain) and [`diff`](crate::diff), none.
    pub project: Option<PathBuf>,
    /// For [`scan`](crate::scan), [`upgrade`](crate::upgrade) and [`plugins`](crate::plugins), in
    /// place of `project`: a directory of projects, each of which judges the stacks of its name.
    pub projects: Option<PathBuf>,
    /// For the same three: keep only the stacks that use one of these, each `NAME` or `NAME@RANGE`.
    pub only: Vec<String>,
    /// Default: a snapshot among the inputs. Without one it is this machine; for `explain`, what
    /// the text shows; and for `diff`, none.
    pub machine: Option<MachineSource>,
    /// The Pulumi release to judge by. Default: the machine's, else the newest known.
    pub cli_version: Option<Version>,
    /// The platform whose rules apply. Default: the machine's.
    pub platform: Option<Platform>,
    /// Start the winning plugins and ask their version. Without this or `rehearse`, no plugin is run.
    pub probe: bool,
    /// For [`scan`](crate::scan) and [`upgrade`](crate::upgrade): start each provider plugin with no
    /// credentials, and ask what it makes of the stored resources. This runs the plugin's code.
    pub rehearse: bool,
    /// Give a rehearsed plugin the resources' decrypted secrets, in place of stand-ins. They come
    /// from an export that was made with `--show-secrets`, or for a live stack from `pulumi`.
    pub with_secrets: bool,
    /// Keep the name of every resource, for [`Format::Html`](crate::Format::Html) to show under its
    /// provider. No other format changes.
    pub list_resources: bool,
    /// Findings to leave out.
    pub ignore: Vec<Ignore>,
    /// Files of known-bad releases, to add to the built-in ones.
    pub known_bad: Vec<PathBuf>,
    /// Default: what the configuration says, else errors.
    pub fail_on: Option<FailOn>,
    /// The configuration file. Default: the nearest `stackscan.toml`.
    pub config: Option<PathBuf>,
    /// Do not search for a `stackscan.toml`.
    pub no_config: bool,
    /// The number of threads. Reports do not depend on it.
    pub jobs: Option<NonZeroUsize>,
    /// How long one call of `pulumi` for a live stack, or of a plugin in a rehearsal, may take.
    /// Default: two minutes.
    pub timeout: Option<Duration>,
    pub(super) progress: Progress,
    pub(super) rehearsal_progress: Progress,
    pub(super) files: Option<Arc<InMemory>>,
}

impl Options {
    /// Calls `progress` with the files done and their total, from any thread, as each is read.
    pub fn on_progress(&mut self, progress: impl Fn(usize, usize) + Send + Sync + 'static) {
        self.progress = Progress(Arc::new(progress));
    }

    /// Calls `progress` with the resources done and their total, from any thread, in a rehearsal.
    pub fn on_rehearsal_progress(
        &mut self,
        progress: impl Fn(usize, usize) + Send + Sync + 'static,
    ) {
        self.rehearsal_progress = Progress(Arc::new(progress));
    }

    /// Reads these files in place of this machine's: inputs, projects, lock files, schemas and
    /// configuration alike. No variable is read, no program is run, and by default no machine is
    /// judged but a snapshot among the inputs. A package or directory that is not among the files
    /// is not taken to be missing.
    ///
    /// The files form a tree, at most 256 levels deep, whose root `/` is the working directory. Of
    /// two files at one path, the later counts. Calling this again replaces them all.
    pub fn use_files<P, B>(&mut self, files: impl IntoIterator<Item = (P, B)>)
    where
        P: Into<PathBuf>,
        B: Into<Vec<u8>>,
    {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes.into()));
        self.files = Some(Arc::new(InMemory::new(files)));
    }

    pub(super) fn system(&self) -> Arc<dyn System> {
        match &self.files {
            Some(files) => files.clone(),
            None => Arc::new(RealSystem::default()),
        }
    }
}

#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(usize, usize) + Send + Sync>);

impl Default for Progress {
    fn default() -> Self {
        Self(Arc::new(|_, _| {}))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}
