//! Distinguishes errors that give a cause from errors that only wrap or summarize another error.

use std::sync::LazyLock;

use regex::Regex;

use crate::core::text::compile_regex;

/// How much an error says about the cause of a failure. The highest-ranked error in a Pulumi run is
/// treated as the error that ended the run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum ErrorSpecificity {
    /// The error only says that something failed, for example `update failed`.
    OnlyReportsFailure,
    /// The program failed, and no reason was found in its output.
    OnlyReportsExitStatus,
    /// The error is the effect of another failure, for example a lost connection.
    SymptomOfAnotherFailure,
    /// The error gives the reason for the failure, and is not just a summary or a side effect of
    /// it.
    GivesCause,
    /// A crash, which is the cause of the errors around it.
    Panic,
}

pub fn rank_error_message(message: &str) -> ErrorSpecificity {
    static GENERIC_FAILURE_MESSAGE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)^\W*(?:[\w.]*(?:Error|Exception):? ?)*(?:an unhandled error occurred: )?\W*(?:$",
            r"|(?:update|preview|refresh|destroy|import|deployment) failed(?:$|[^:])|command failed",
            r"|code: -?\d+|exit status \d+$|process completed with|an error occurred while advancing",
            r"|the process .* failed with exit code|(?:bash|powershell) exited with code|(?:failed to \w+ [\w ]+: )exit status 255",
            r"|the pulumi cli encountered a|unable to compile typescript|resolutionimpossible",
            r"|one or more errors occurred\.?$|\d+ errors? occurred:?$|.*unhandled exception:?$",
            r"|unexpected error occurred\. please run|\S+ [a-z][\w-]*:[\w./-]*:\w+(?:$| → )",
            r"|a complete log of this run|error in compiling go|.* exited with non-zero exit code)",
        ))
    });
    static SECONDARY_FAILURE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)exited prematurely|error reading from server|transport is closing|could not read plugin",
            r"|use of closed network connection|dial tcp 127\.0\.0\.1:\d{5}: connect\w*: ",
            r"|context canceled$|resource monitor (?:is|has been|shut) |connection is closing",
            r"|promises were still active|exit (?:status|code):? \d+\.?$|signal: \w+$",
        ))
    });
    if message.to_lowercase().contains("program exited with non-zero exit code") {
        ErrorSpecificity::OnlyReportsExitStatus
    } else if GENERIC_FAILURE_MESSAGE_PATTERN.is_match(message) {
        ErrorSpecificity::OnlyReportsFailure
    } else if SECONDARY_FAILURE_PATTERN.is_match(message) {
        ErrorSpecificity::SymptomOfAnotherFailure
    } else {
        ErrorSpecificity::GivesCause
    }
}

/// Removes the boilerplate that is added when an error passes from one process to another, such as
/// `rpc error: code = ...`.
pub fn strip_error_boilerplate(message: &str) -> String {
    static BOILERPLATE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"rpc error: code = \w+ desc = |[0-9]+ error(?:s|\(s\))? occurred: (?:\* )?|^(?:error: +)+|^\* ",
            r"|(?:Preview|Plan apply) failed: |: provider=\S+$|\S+\.go:[0-9]+: |sdk\.helper_schema: ",
        ))
    });
    BOILERPLATE_PATTERN.replace_all(message, "").into()
}

/// Whether one part of an error chain describes what was being done, and not why it failed.
pub fn describes_attempted_action(chain_part: &str) -> bool {
    static ATTEMPTED_ACTION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"^(?i:failed to|could not|unable to|error \w+ing|[a-z]+ing) ")
    });
    ATTEMPTED_ACTION_PATTERN.is_match(chain_part) && chain_part.split(' ').count() <= 10
}
