//! Distinguishes names that a person chose from random strings, which may be secrets.

use std::sync::LazyLock;

use regex::Regex;

use crate::core::text::compile_regex;

/// A run of letters and digits up to this length always counts as a word and not as a secret, for
/// example `k8s` and `f5bigip`.
const MAX_LENGTH_ASSUMED_NOT_SECRET: usize = 7;

/// Whether the text looks like a name that a person chose: each run of letters and digits in it is
/// a word, a number or an identifier made of words.
pub fn looks_like_human_chosen_name(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .all(|run| looks_like_word(run) || is_compiler_error_code(run))
}

/// Whether this is a TypeScript, .NET or NuGet error code, such as `TS2322`.
pub fn is_compiler_error_code(run: &str) -> bool {
    static COMPILER_ERROR_CODE_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^(?:TS|CS|FS|MSB|NU|NETSDK)\d{4,5}$"));
    COMPILER_ERROR_CODE_PATTERN.is_match(run)
}

fn looks_like_word(run: &str) -> bool {
    static WORD_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"^(?:[0-9]{1,14}|[A-Z]{1,14}|0x[0-9a-f]{1,16}|v[0-9]+(?:alpha|beta)?[0-9]*(?:preview)?",
            r"|[0-9]?[a-z]{0,22}(?:[0-9]?[A-Z]{1,5}[a-z]{2,16})*(?:[A-Z]{1,3}|Id)?[0-9]{0,2})$",
        ))
    });
    let is_pronounceable = || {
        let mut consonants = run.split(|c: char| !c.is_ascii_lowercase() || "aeiouy".contains(c));
        consonants.all(|consonants| consonants.len() <= 5)
    };
    run.len() <= MAX_LENGTH_ASSUMED_NOT_SECRET || WORD_PATTERN.is_match(run) && is_pronounceable()
}

/// Returns the property name, or `*` if the name looks like a random string that may be a secret.
/// For example, a program can use a generated value as the name of a stack output.
pub fn redact_property_name(key: &[u8]) -> &str {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let plain = str::from_utf8(key).ok().filter(|_| key.len() <= 64 && key.iter().all(is_plain));
    plain.filter(|key| looks_like_human_chosen_name(key)).unwrap_or("*")
}

/// Lowercases a property name and removes its underscores, because providers bridged from Terraform
/// write `max_size` for `maxSize`.
pub fn normalize_property_name(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_accepted_and_random_strings_are_rejected() {
        for name in ["route53", "apigatewayv2", "BucketLifecycleConfigurationV2", "v1.2.3-rc.1"] {
            assert!(looks_like_human_chosen_name(name), "{name}");
        }
        for token in ["hunter2abc", "dop_v1_9f86d081884c7d65", "wJalrXUtnFEMI", "xkcdqrstzzvb"] {
            assert!(!looks_like_human_chosen_name(token), "{token}");
        }
    }
}
