//! Redacts another program's output word by word, masking every word that could be a secret.

use std::sync::LazyLock;

use regex::Regex;

use super::credential::{self, CredentialDetector};
use super::credential_names::may_precede_secret;
use super::literals::mask_invalid_values_in_error;
use super::redacted::RedactedText;
use super::shape::looks_like_human_chosen_name;
use super::{MASK, address};
use crate::core::text::compile_regex;

/// Punctuation around a word, which is ignored when classifying the word.
const OPENING_PUNCTUATION: &[char] = &['"', '\'', '`', '(', '[', '<'];
const CLOSING_PUNCTUATION: &[char] = &['"', '\'', '`', ')', ']', '>', ',', ';', ':', '.', '!', '?'];

/// Replaces possible secrets with `***`. It masks the value after a key such as `password`, and
/// every word that is not a plain word, name, version, path, URL or URN. The text is truncated
/// where a data structure or a PEM block starts.
pub fn redact_text(text: &str) -> RedactedText {
    static DATA_STRUCTURE_START: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r#"-----BEGIN|map\[|[^\s$]?\{ ?[^\s}]+:|\w\(""#));
    static KEY_WITH_QUOTED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r#"(?:([\w-]+)(?:["']? ?= ?|["']?: |":)|(--[\w-]+|[Bb]earer|Basic) )("[^"]*"|'[^']*')"#,
        )
    });
    let text = &*mask_invalid_values_in_error(text);
    let end = DATA_STRUCTURE_START
        .find(text)
        .map(|it| text[..it.start()].rfind(' ').map_or(0, |at| at + 1));
    // A quoted value may contain spaces, so mask it before splitting the text into words.
    let kept = KEY_WITH_QUOTED_VALUE.replace_all(
        &text[..end.unwrap_or(text.len())],
        |found: &regex::Captures| {
            let key = found.get(1).or(found.get(2)).map_or("", |key| key.as_str());
            let before_value = found[0].strip_suffix(&found[3]).unwrap_or_default();
            if may_precede_secret(key) {
                format!("{before_value}{MASK}")
            } else {
                found[0].to_owned()
            }
        },
    );
    let kept = credential::mask_credentials_in_known_phrases(&kept);
    let detector = CredentialDetector::new(&kept);
    let mut redactor = WordRedactor {
        detector,
        follows_secret_key: false,
        next_word_is_secret: false,
        is_inside_file_path: false,
        follows_the_word_variable: false,
    };
    let last = kept.matches(' ').count();
    let words =
        kept.split(' ').enumerate().map(|(at, word)| redactor.redact_next_word(word, at == last));
    let words: Vec<_> = words.collect();
    RedactedText(words.join(" ") + if end.is_some() { MASK } else { "" })
}

/// Redacts one word at a time, using the previous words as context.
struct WordRedactor {
    detector: CredentialDetector,
    follows_secret_key: bool,
    next_word_is_secret: bool,
    /// The previous word was part of a path, which may continue after a space.
    is_inside_file_path: bool,
    /// Whether the previous word was literally "variable". If so, the current word may be a
    /// configuration key such as `shop:region`.
    follows_the_word_variable: bool,
}

impl WordRedactor {
    fn redact_next_word(&mut self, word: &str, is_last: bool) -> String {
        let without_opening = word.trim_start_matches(OPENING_PUNCTUATION);
        let bare_word = without_opening.trim_end_matches(CLOSING_PUNCTUATION);
        let (open, close) =
            (&word[..word.len() - without_opening.len()], &without_opening[bare_word.len()..]);
        if bare_word.is_empty() || bare_word == "=" || bare_word == "=>" {
            self.next_word_is_secret |= self.follows_secret_key && !word.is_empty();
            return word.into();
        }
        // Do not mask `The` in `ExpiredToken: The ...`, because it starts a sentence and is not the
        // token's value.
        let is_value = self.next_word_is_secret && !matches!(bare_word, "The" | "the");
        let is_config_key =
            std::mem::replace(&mut self.follows_the_word_variable, bare_word == "variable")
                && bare_word.split_once(':').is_some_and(|(namespace, key)| {
                    looks_like_human_chosen_name(namespace) && looks_like_human_chosen_name(key)
                })
                && !bare_word.contains(['=', '@', '/']);
        if is_config_key {
            return word.into();
        }
        let is_auth_scheme = matches!(bare_word, "Bearer" | "bearer" | "Basic");
        let is_key =
            close.ends_with(':') || bare_word.starts_with("--") || is_auth_scheme || is_value;
        self.follows_secret_key = may_precede_secret(bare_word) && !bare_word.contains(['/', '\\']);
        self.next_word_is_secret = self.follows_secret_key && is_key;
        self.is_inside_file_path = looks_like_path_start(bare_word)
            || self.is_inside_file_path && !open.contains(['"', '\'']);
        let is_path = self.is_inside_file_path && bare_word.contains(['/', '\\']);
        self.is_inside_file_path &= close.is_empty() || bare_word.ends_with("x86");
        let is_location =
            is_path || bare_word.contains("://") || bare_word.starts_with("urn:pulumi:");
        let may_be_credential =
            self.detector.may_be_credential(bare_word, close, is_last) && !is_location;
        let kept = if is_value || may_be_credential {
            MASK.into()
        } else {
            redact_word(bare_word, is_path)
        };
        format!("{open}{kept}{close}")
    }
}

fn looks_like_path_start(word: &str) -> bool {
    static PATH_START: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^(?:(?:~|\.\.?)?/[^/]|[A-Za-z]:[\\/]|\.{0,2}\\)"));
    PATH_START.is_match(word)
}

fn redact_word(word: &str, is_path: bool) -> String {
    static URL_SCHEME_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"[a-z][a-z0-9+.-]*://"));
    static VERSION_OR_BOOLEAN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"^[=~^]?v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$|^(?:[01]|true|false)$")
    });
    static NAME_CHARACTERS_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        // The second alternative matches `@scope/name@1.2.3` and Go module paths.
        compile_regex(
            r#"^(?:[\w.,/\\*+$%~<>()\[\]|'"`-]*|@?[\w./-]+(?:@v?\d[\w./+-]*)?)(?::\d{1,5})?$"#,
        )
    });
    static TYPE_TOKEN_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(r"^(?:[a-z][a-z0-9-]*:[\w./-]*:[A-Z]\w*|pulumi:providers:[\w-]+)$")
    });
    static STATUS_CODE_ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r#"(?i)^(?:http_?)?(?:status_?(?:code)?|(?:error_?|exit_?)?code)="?(?:\d{1,3}|[a-z._]+)$"#,
        )
    });
    if let Some(scheme) = URL_SCHEME_PATTERN.find(word) {
        let (before, url) = word.split_at(scheme.start());
        return redact_word(before, false) + &address::redact_url(url);
    }
    if VERSION_OR_BOOLEAN.is_match(word) || TYPE_TOKEN_PATTERN.is_match(word) {
        return word.into();
    }
    if let Some((key, value)) = word.split_once('=') {
        let is_kept = value.is_empty()
            || VERSION_OR_BOOLEAN.is_match(value)
            || STATUS_CODE_ASSIGNMENT.is_match(word) && looks_like_human_chosen_name(value);
        // Also redact the text before `=`. It looks like a key, but could be a Base64 secret that
        // ends in `=` padding.
        return format!("{}={}", redact_word(key, is_path), if is_kept { value } else { MASK });
    }
    let word = address::mask_urls_in_provider_names(word);
    let is_urn = word.starts_with("urn:pulumi:") || word.starts_with("providers:");
    let is_name = || {
        word.split("::").all(|part| NAME_CHARACTERS_PATTERN.is_match(part))
            && looks_like_human_chosen_name(&word)
    };
    if is_urn || is_path || is_name() { word.into() } else { MASK.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_text_are_masked() {
        for line in [
            "Get \"https://me:s3cret@example.com/a\": EOF",
            "GITHUB_TOKEN=s3cret pulumi up",
            r#"{"clientSecret": "a s3cret"}"#,
            r#"password = "a s3cret""#,
            "password = s3cret",
            "Authorization: Bearer s3cret",
            "Authorization: token s3cret",
            "login --password s3cret",
            "using ghp_s3cret0123456789abcdef",
            "providers:acme::default_1_0_0_https_/me_s3cret_example.com/dl::id",
            "failed: aws:secretKey: s3cret",
            "ANYTHING=s3cret /password=s3cret sig=s3cret",
            "as root:s3cretpass",
            "root:s3cret@tcp(db:3306)/app",
            "-----BEGIN PRIVATE KEY----- s3cret",
            "https://hooks.example.com/services/T01/B01/s3cretXq81LmZp",
            r#"cty.StringVal("a s3cret")"#,
            "got {V:s3cret}",
            "new_vendor_s3cretQ81LmZp",
            "invalid access token s3cret",
            "invalid API key two s3cret words",
            "the dbPassword is s3cret",
            "password must have 12 characters, got s3cret",
            "got: s3cret, which is no valid token",
            "Incorrect API key provided: s3cret",
            "invalid client secret provided s3cret",
            "wrong password for admin: s3cret",
            "password does not meet policy (value: s3cret)",
            "password too short, but was s3cret",
            "s3cret is not a valid token",
            "expected DB_PASS to match, got s3cret",
            "login failed: mysql -u root -ps3cret",
            "ALTER USER app IDENTIFIED BY s3cret failed",
            "code=4/s3cret0AbCd",
        ] {
            assert!(!redact_text(line).contains("s3cret"), "{line}");
        }
    }

    #[test]
    fn urns_paths_and_ordinary_text_are_kept() {
        for line in [
            "resource urn:pulumi:a::b::random:index/randomPassword:RandomPassword::db failed",
            "plugin acme is expected to have version >=2.4.0, but has 2.1.0-dev.a1b2c3d4e;",
            r"could not read plugin [C:\Program Files (x86)\a1b2c3d4e5\pulumi-resource-acme.exe]",
            "fork/exec /nix/store/0c9x7wq1zk-acme/bin/pulumi-resource-acme: exec format error",
            "random:index:RandomPassword (db): error: rpc error: code = Unavailable",
            "the token has expired, and the password is invalid",
            "cannot read credentials /home/me/.acme/login: got 403",
            "expected a list, got words",
            "Missing required configuration variable 'shop:region'",
            "api error ExpiredToken: The provided token has expired.",
            r#"Status=404 Code="ResourceNotFound" (code=NOT_FOUND)"#,
            "@pulumi/acme@2.4.0 needs PULUMI_ACCESS_TOKEN to be set",
        ] {
            assert_eq!(&*redact_text(line), line);
        }
    }
}
