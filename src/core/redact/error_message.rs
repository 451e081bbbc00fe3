//! Redacts error messages that stackscan does not recognize, which may quote any resource value or
//! secret.

use std::sync::LazyLock;

use regex::Regex;

use super::literals::{mask_invalid_values_in_error, mask_quoted_and_bracketed_text};
use super::redacted::RedactedText;
use super::shape::is_compiler_error_code;
use super::{MASK, words};
use crate::core::text::{self, compile_regex};

const MAX_LENGTH_PER_ERROR_IN_CHAIN: usize = 300;

/// Splits a message into its wrapped errors, outermost first, and redacts each one. Quoted text is
/// kept if `is_safe_to_show` returns true for it.
pub fn redact_error_chain(
    message: &str,
    is_safe_to_show: impl Fn(&str) -> bool,
) -> Vec<RedactedText> {
    let mut chain = Vec::<String>::new();
    for part in mask_possible_resource_values(message, is_safe_to_show).split(": ").map(str::trim) {
        // A part with only one or two words, such as `EOF`, means little alone, so join it to the
        // previous part.
        match chain.last_mut() {
            Some(last) if part.split(' ').count() < 3 => *last = format!("{last}: {part}"),
            _ => chain.push(part.into()),
        }
    }
    chain
        .iter()
        .map(|part| RedactedText(text::shorten(part, MAX_LENGTH_PER_ERROR_IN_CHAIN)))
        .filter(|part| !part.is_empty())
        .collect()
}

/// Masks anything that may be a resource value or secret in an error message that stackscan does
/// not recognize. Recognized messages go through `redact_text` alone, which masks less.
fn mask_possible_resource_values(message: &str, is_safe_to_show: impl Fn(&str) -> bool) -> String {
    static PARENTHESIZED_ID: LazyLock<Regex> = LazyLock::new(|| compile_regex(r" \([^ ()=]*\)"));
    static TEXT_BEFORE_IDENTIFIER_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)\b(?:(?:stack|project|output|property|attribute|argument|field|module|variable|permission|reading|plugin|package|resource token)(?: named| name)?:? ",
            r"|configuration(?: key)? |missing configuration values? |config value for ",
            r"|NameError: name |(?:status|error)?code[=:] ?)$",
        ))
    });
    // Matches the names of Pulumi's own commands and files, which are safe to show.
    static PULUMI_COMMAND_OR_FILE: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"^(?:pulumi(?: [a-z]{2,10}){1,2}|\.pulumi/meta\.yaml|[\w/\\.-]*Pulumi\.yaml|__main__\.py)$",
        )
    });
    static BRACKETED_STATUS_CODE: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"\[([45]\d\d|Errno \d{1,3})\]"));
    let is_name = |quoted: &str, before: &str| {
        TEXT_BEFORE_IDENTIFIER_PATTERN.is_match(before) && !quoted.contains(' ')
            || quoted.starts_with("urn:pulumi:")
            || is_safe_to_show(quoted)
            || PULUMI_COMMAND_OR_FILE.is_match(quoted)
            || quoted.chars().count() == 1
    };
    let message = mask_invalid_values_in_error(message);
    let message = PARENTHESIZED_ID.replace_all(&message, "");
    let masked = words::redact_text(&mask_quoted_and_bracketed_text(
        &BRACKETED_STATUS_CODE.replace_all(&message, "($1)"),
        is_name,
    ));
    let mask_if_id = |word: &str| {
        let is_long_and_has_digit = |run: &str| {
            run.len() > 5
                && run.contains(|c: char| c.is_ascii_digit())
                && !is_compiler_error_code(run)
        };
        let may_be_id = word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_and_has_digit);
        let end = if word.ends_with(':') { ":" } else { "" };
        if may_be_id && !word.contains("urn:pulumi:") {
            format!("{MASK}{end}")
        } else {
            word.into()
        }
    };
    masked.split(' ').map(mask_if_id).collect::<Vec<_>>().join(" ")
}
