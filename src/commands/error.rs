//! Errors that prevent a command from producing a report.

use std::path::PathBuf;

use crate::core::InputFailure;
use crate::state::repair::RepairError;

/// An invalid request, for which no report can be produced. An unreadable input is not an `Error`:
/// it becomes an entry in [`Report::errors`](crate::Report::errors).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(CommandError);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    #[error("could not start threads: {0}")]
    ThreadStartFailed(String),
    /// The configuration file or the value of a flag is invalid.
    #[error("{}: {}", .0.input_name, .0.message)]
    InvalidConfig(InputFailure),
    #[error(
        "{0} and {1} are both stackscan snapshots; each describes a machine, and only one \
         machine can be checked at a time"
    )]
    MoreThanOneSnapshot(String, String),
    #[error("`--with-secrets` requires `--rehearse`")]
    WithSecretsRequiresRehearseFlag,
    #[error("`{flag}` starts plugins, so it requires `--machine local`")]
    NeedsLocalMachine { flag: &'static str },
    #[error("`{flag}` cannot start plugins: {why}")]
    CannotStartPlugins { flag: &'static str, why: String },
    #[error("no stacks to check; pass a state file, a backend, `--stack` or `--all-stacks`")]
    NoStacks,
    #[error("two different target versions were given for {package}")]
    ConflictingTargetVersions { package: String },
    #[error("`pulumi` is not a provider; use `--to-cli` to specify a CLI version")]
    PulumiIsNotAProvider,
    #[error(
        "`--from-schema {package}` gives the old schema; also pass the new one with `--schema {package}`"
    )]
    MissingTargetSchema { package: String },
    #[error("`-o` must be a file, not `-` (stdout), because a state contains secrets")]
    CannotWriteStateToStdout,
    #[error("{0}")]
    RejectedEdit(RepairError),
    #[error("{} was not written: {why}", path.display())]
    OutputPathNotAllowed { path: PathBuf, why: String },
    #[error("{input_name}: stackscan could not parse the repaired state that it produced")]
    UnparsableRepairedState { input_name: String },
    /// A repair failed. `old_output_file_message` is a sentence that says whether the output file
    /// of an earlier repair was removed.
    #[error("{cause}. {old_output_file_message}")]
    FailedRepair { cause: Box<Error>, old_output_file_message: String },
}

impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        Self(error)
    }
}

impl From<RepairError> for Error {
    fn from(refusal: RepairError) -> Self {
        Self(CommandError::RejectedEdit(refusal))
    }
}
