//! Why a command gives no report.

use std::path::PathBuf;

use crate::core::Failure;
use crate::state::repair::Refusal;

/// A request that makes no sense, so that no report can be made. An input that cannot be read is
/// not one: it becomes an entry in [`Report::errors`](crate::Report::errors).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Mistake);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("threads cannot be started: {0}")]
    NoThreads(String),
    /// The configuration file, or the value of a flag.
    #[error("{}: {}", .0.source, .0.message)]
    Invalid(Failure),
    #[error("{0} and {1} are both snapshots, and a run judges one machine")]
    TwoSnapshots(String, String),
    #[error("--with-secrets has an effect only with --rehearse")]
    SecretsWithoutRehearsal,
    #[error("{flag} starts plugins, so it needs --machine local")]
    NeedsThisMachine { flag: &'static str },
    #[error("{flag} cannot start plugins: {why}")]
    CannotStartPlugins { flag: &'static str, why: String },
    #[error("{package} has two different targets")]
    TwoTargets { package: String },
    #[error("`pulumi` is no provider; give a CLI release as --to-cli")]
    CliAsProvider,
    #[error("--from-schema {package} needs --schema {package} to compare with")]
    OnlyOldSchema { package: String },
    #[error("a state holds secrets, so -o takes a file and not -")]
    StateToStandardOutput,
    #[error("{0}")]
    RefusedEdit(Refusal),
    #[error("{} was not written: {why}", path.display())]
    RefusedOutput { path: PathBuf, why: String },
    #[error("{input}: the repaired state cannot be read back")]
    UnreadableRepair { input: String },
    /// With what became of an earlier repair at the output's path.
    #[error("{cause}. {stale_output}")]
    FailedRepair { cause: Box<Error>, stale_output: String },
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        Self(mistake)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self(Mistake::RefusedEdit(refusal))
    }
}
