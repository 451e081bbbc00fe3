//! Estimates why a language host rejected a flag. Up to 3.208, the CLI passes every runtime option
//! to the host as a flag. A rejected flag means either that Pulumi is too old for one of the
//! project's options, or that the host and the CLI are from different Pulumi versions.

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Confidence, Version};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{
    EventWithLogQuote, HasPluginName, LogQuote, OnPath, PluginExitedAtStartup, UnknownFlag,
};
use crate::plugins::facts::Kind;

pub const QUESTION_ABOUT_CLI_VERSION: &str =
    "What does `pulumi version` print in the environment where the error occurs?";
pub const QUESTION_ABOUT_OUTPUT_BEFORE_ERROR: &str =
    "What does Pulumi print just before that error?";

/// A command-line flag that a language host rejected, with the likelihood of the two possible
/// causes: the CLI is too old, or the host and the CLI are from different Pulumi versions. A
/// confidence of `None` means that the cause is ruled out.
pub struct RejectedFlag<'a> {
    pub log_quote: &'a LogQuote,
    pub flag: &'a str,
    pub runtime: Option<&'a str>,
    /// The first CLI version that supports `flag`, if `flag` is a known runtime option. The CLI
    /// passes the runtime options in `Pulumi.yaml` to the language host as flags.
    pub minimum_cli_version: Option<&'static Version>,
    pub confidence_that_cli_is_too_old: Option<Confidence>,
    pub language_host_mismatch_confidence: Option<Confidence>,
}

/// The last log line that shows a language host exiting at startup.
pub fn find_language_host_exit<'a>(
    context: &CheckContext<'a>,
) -> Option<EventWithLogQuote<'a, PluginExitedAtStartup>> {
    context
        .log
        .events_of_type::<PluginExitedAtStartup>()
        .rfind(|died| died.file.kind == Kind::Language)
}

pub fn find_rejected_flags<'a>(context: &CheckContext<'a>) -> Vec<RejectedFlag<'a>> {
    context
        .log
        .events_of_type()
        .map(|rejection| estimate_causes_of_rejected_flag(context, rejection))
        .collect()
}

fn estimate_causes_of_rejected_flag<'a>(
    context: &CheckContext<'a>,
    rejection: EventWithLogQuote<'a, UnknownFlag>,
) -> RejectedFlag<'a> {
    use Confidence::{Certain, Likely, Possible};
    let flag = &*rejection.event.flag;
    let host = find_language_host_exit(context).and_then(|died| died.event.plugin());
    let host_is_on_path =
        context.log.events_of_type::<OnPath>().any(|it| it.file.kind == Kind::Language);
    let (runtime_with_option, minimum_cli_version) = (CLI_VERSION_HISTORY.runtimes.iter())
        .filter(|(name, _)| host.is_none_or(|host| host == *name))
        .find_map(|(name, runtime)| {
            Some((name.as_str(), runtime.first_cli_version_by_option.get(flag)?))
        })
        .unzip();
    let is_always_supported =
        flag == "root" || minimum_cli_version.is_some_and(|it| *it <= Version::new(3, 0, 0));
    let (old_cli_confidence, mismatched_host_confidence) = if is_always_supported {
        (None, Some(Likely))
    } else {
        match (minimum_cli_version, context.cli.known_version()) {
            // The flag is not a known runtime option, and any Go program can print an unknown-flag
            // error. Blame the CLI version only if the log also shows a language host exiting. That
            // suggests that the error came from the language host, which is normally bundled with
            // the CLI.
            (None, _) => (host.and(Some(Likely)), None),
            (Some(minimum), Some(cli)) if cli.is_older_than_release(minimum) => {
                (Some(Certain), None)
            }
            (Some(_), None) if !host_is_on_path => (Some(Likely), Some(Possible)),
            (Some(_), _) => (Some(Possible), Some(Likely)),
        }
    };
    let runtime = host.or(runtime_with_option);
    RejectedFlag {
        log_quote: rejection.quote,
        flag,
        runtime,
        minimum_cli_version,
        confidence_that_cli_is_too_old: old_cli_confidence,
        language_host_mismatch_confidence: mismatched_host_confidence,
    }
}

impl RejectedFlag<'_> {
    pub fn question_to_find_cause(&self) -> Option<&'static str> {
        (self.confidence_that_cli_is_too_old.is_some()
            && self.language_host_mismatch_confidence.is_some())
        .then_some(QUESTION_ABOUT_CLI_VERSION)
    }
}
