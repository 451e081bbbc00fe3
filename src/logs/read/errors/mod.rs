//! Picks the error that ended the run, and works out which component it came from.

mod find;
pub mod markers;
mod wrappers;

use std::sync::LazyLock;

pub use find::{UnredactedError, find_errors};
use markers::ErrorMessageFormat;
use regex::Regex;
use wrappers::ErrorSpecificity;

use crate::core::ErrorOrigin;
use crate::core::knowledge::catalogue;
use crate::core::redact::{self, RedactedText};
use crate::core::text::compile_regex;
use crate::core::urn::{self, ROOT_STACK_TYPE};
use crate::logs::facts::{FatalError, LogPosition};

/// The maximum length of an error message. If an error chain is longer, its outer errors are moved
/// to `FatalError::wrapping_errors`.
const MAX_MESSAGE_LENGTH: usize = 300;

/// Picks the error that ended the run. Summary errors such as `update failed` are ignored. Of the
/// rest, only those in the last Pulumi run or Markdown code block are considered, and the
/// highest-ranked error is picked. The later error wins a tie.
pub fn pick_fatal_error(errors: &[UnredactedError]) -> Option<&UnredactedError> {
    let informative =
        || errors.iter().filter(|it| it.specificity > ErrorSpecificity::OnlyReportsFailure);
    let section_start = informative().next_back()?.log_section_start_line;
    informative()
        .filter(|it| it.log_section_start_line == section_start)
        .max_by_key(|it| it.specificity)
}

/// Information from the rest of the log that helps to decide where an error came from.
pub struct ErrorContext {
    pub log_index: usize,
    /// Where the error came from, such as a provider or the user's program, according to the log
    /// rules that match the error's text.
    pub origin_according_to_log_rules: Option<ErrorOrigin>,
    pub log_shows_pulumi_command: bool,
    pub last_error_line_number: usize,
}

pub fn build_fatal_error(error: &UnredactedError, context: &ErrorContext) -> FatalError {
    let text = String::from_utf8_lossy(&error.text.text).replace('\n', "");
    let resource = error
        .resource_type
        .clone()
        .filter(|it| it != ROOT_STACK_TYPE && redact::looks_like_human_chosen_name(it));
    let resource_package = resource.as_deref().and_then(urn::plugin_package_of_type);
    let provider = resource_package.or_else(|| find_provider_name(&text)).map(str::to_owned);
    let origin_from_rules = context.origin_according_to_log_rules.filter(|origin| match origin {
        // A "404 Not Found" from a package registry is not a cloud error.
        ErrorOrigin::Cloud => !matches!(
            error.message_format,
            ErrorMessageFormat::PackageManager | ErrorMessageFormat::Compiler
        ),
        // The `command` provider runs the user's shell commands, whose output can look like one of
        // Pulumi's own errors.
        ErrorOrigin::Pulumi => {
            !(resource_package == Some("command") && text.contains(": running \""))
        }
        _ => true,
    });
    let origin = origin_from_rules
        .or_else(|| guess_error_origin(error, &text, provider.as_deref(), context));
    let (wrapping_errors, message) = split_error_chain(error, &text);
    let position = LogPosition {
        log_index: context.log_index,
        line_number: error.line_number,
        byte_offset: 0,
    };
    FatalError {
        position,
        message,
        last_error_line_number: context.last_error_line_number,
        wrapping_errors,
        is_symptom_of_another_failure: error.specificity
            <= ErrorSpecificity::SymptomOfAnotherFailure,
        error_origin: origin,
        resource_type: resource,
        provider,
    }
}

/// Finds a provider's name in a type token, in the Terraform bridge's `provider=` suffix, or in an
/// SDK path in a stack trace.
fn find_provider_name(text: &str) -> Option<&'static str> {
    static PROVIDER_NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"provider=([a-z0-9-]+)@|pulumi:providers:([a-z0-9-]+)|\b([a-z][a-z0-9-]*):[\w./-]+:[A-Za-z]",
            r"|site-packages[/\\]pulumi(?:verse)?_(\w+)|/pulumi-([a-z0-9-]+)/(?:provider|vendor)/|pulumi-resource-([a-z0-9-]+)",
        ))
    });
    let names = PROVIDER_NAME_PATTERN
        .captures_iter(text)
        .filter_map(|it| it.iter().skip(1).flatten().next());
    names
        .filter(|it| it.as_str() != "pulumi")
        .find_map(|it| catalogue::canonical_package_name(it.as_str()))
}

fn guess_error_origin(
    error: &UnredactedError,
    text: &str,
    provider: Option<&str>,
    context: &ErrorContext,
) -> Option<ErrorOrigin> {
    static PROVIDER_ERROR_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"provider=\S+@|error: \d+ errors? occurred: ?\*|ing urn:pulumi:|returned an error|has a problem: |_ResourceProvider_",
        )
    });
    let is_resource_error =
        error.resource_type.as_deref().and_then(urn::plugin_package_of_type).is_some();
    let is_cli_panic = error.message.starts_with("Panic: ") || text.contains("/pkg/cmd/pulumi/");
    Some(match error.message_format {
        ErrorMessageFormat::PackageManager => ErrorOrigin::PackageManager,
        ErrorMessageFormat::Panic if is_cli_panic => ErrorOrigin::Pulumi,
        ErrorMessageFormat::Panic
            if provider.is_some() || PROVIDER_ERROR_PATTERN.is_match(text) =>
        {
            ErrorOrigin::Provider
        }
        ErrorMessageFormat::Panic => return None,
        // Resources of the `command` provider and dynamic resources run the user's own commands and
        // code, so blame their errors on the program and not on a provider.
        _ if is_resource_error
            && matches!(provider, Some("command" | "pulumi-nodejs" | "pulumi-python")) =>
        {
            ErrorOrigin::Program
        }
        _ if is_resource_error || PROVIDER_ERROR_PATTERN.is_match(text) => ErrorOrigin::Provider,
        _ if error.specificity == ErrorSpecificity::OnlyReportsExitStatus => ErrorOrigin::Program,
        ErrorMessageFormat::Exception | ErrorMessageFormat::Compiler => ErrorOrigin::Program,
        _ if text.contains("unhandled exception") => ErrorOrigin::Program,
        ErrorMessageFormat::PulumiDiagnostic
            if context.log_shows_pulumi_command || error.resource_type.is_some() =>
        {
            ErrorOrigin::Pulumi
        }
        ErrorMessageFormat::PulumiDiagnostic | ErrorMessageFormat::GenericErrorPrefix => {
            return None;
        }
    })
}

/// Splits an error chain into its outer wrappers and the underlying error, both redacted.
fn split_error_chain(error: &UnredactedError, text: &str) -> (Vec<RedactedText>, RedactedText) {
    // Redact a plugin's panic more strictly, because it can print any value, including a secret. A
    // message that starts with a capitalized `Panic:` is from the CLI, not from a plugin.
    if error.message_format == ErrorMessageFormat::Panic && !error.message.starts_with("Panic: ") {
        return (Vec::new(), redact::redact_go_trace_line(&error.message));
    }
    let mut chain_parts =
        redact::redact_error_chain(&wrappers::strip_error_boilerplate(&error.message), |quoted| {
            catalogue::is_known_package(quoted) || can_show_missing_python_key(text, quoted)
        });
    chain_parts.dedup();
    let is_outer = |at: &usize| {
        wrappers::describes_attempted_action(&chain_parts[*at])
            || chain_parts[*at..].iter().map(|it| it.len()).sum::<usize>() > MAX_MESSAGE_LENGTH
    };
    let outer = (0..chain_parts.len().saturating_sub(1)).take_while(is_outer).count();
    let message = RedactedText::join_error_chain(&chain_parts.split_off(outer));
    (chain_parts, message)
}

/// Whether `key` is the key of a Python `KeyError` in `text`, and can be shown without redaction
/// because it is an identifier and not user data. That is the case if the key is written in the
/// code that the traceback shows, or if the SDK's runtime raised the error, as it does for a
/// missing stack output.
fn can_show_missing_python_key(text: &str, key: &str) -> bool {
    static FRAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_regex(r#"File "([^"]+)""#));
    let Some((traceback, _)) = text.split_once(&format!("KeyError: '{key}'")) else {
        return false;
    };
    let is_raised_by_sdk = FRAME_PATTERN.captures_iter(traceback).last().is_some_and(|frame| {
        let file = frame[1].replace('\\', "/");
        file.contains("-packages/pulumi/runtime/") || file.ends_with("/pulumi/stack_reference.py")
    });
    let is_in_code = ['\'', '"'].iter().any(|it| traceback.contains(&format!("{it}{key}{it}")));
    !key.contains(' ') && (is_in_code || is_raised_by_sdk)
}
