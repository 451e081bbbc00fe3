//! Uses the preceding words in a line to detect credentials that would otherwise pass for ordinary
//! words. For example, X is a credential in `invalid token X`. It is also a credential in `got X`,
//! if the line mentions a credential.

use std::sync::LazyLock;

use regex::Regex;

use super::MASK;
use super::credential_names::{is_credential_name, mentions_credential};
use crate::core::text::compile_regex;

/// Words that can come between a credential's name and its value, as in `the password is X`.
const WORDS_BETWEEN_NAME_AND_VALUE: &str = "is was value be of provided supplied given";

/// Ordinary words that can follow a credential's name in a sentence, as in `token expired`. Any
/// other word in that position is treated as a secret and masked, so an incomplete list cannot
/// cause a leak.
const SAFE_WORDS_AFTER_CREDENTIAL_NAME: &str = "a an the and or but for from in into on at to with without by as \
    that which this it its if when because you your not no has have had are were does did do can \
    cannot could may might must should will would needs need requires require required expired \
    expires expiry expiration invalid valid incorrect wrong missing empty unset set found provided \
    supplied given specified configured included used malformed revoked rejected denied failed \
    fails failure error errors mismatch too already still also only either unknown unavailable \
    unauthorized lacks exists contains authentication authorization auth login provider providers \
    manager helper chain source file files path name id type format length field header parameter \
    argument flag variable environment configuration config policy request response endpoint url \
    refresh exchange validation verification retrieval rotation version scope scopes key keys \
    token password secret credentials nil null none undefined string number bool boolean object \
    map list array status unexpected using via";

/// Masks credentials in known phrases where the value comes before its name or has no name, for
/// example `X is not a valid token` and `mysql -pX`.
pub fn mask_credentials_in_known_phrases(line: &str) -> String {
    static CREDENTIAL_PHRASES: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)[^\s:]+( is (?:not a valid|an invalid) (?:\w+ )?(?:password|secret|token|api key))",
            r"|(identified by |\bmysql\w* .*? -p)\S+",
        ))
    });
    CREDENTIAL_PHRASES.replace_all(line, format!("${{2}}{MASK}${{1}}")).into()
}

/// Tracks the words of a line to decide whether the next word may be a credential.
pub struct CredentialDetector {
    line_mentions_credential: bool,
    next_word_may_be_credential: bool,
    /// Whether the previous word ended in a colon, or was a word that can link a name to its value,
    /// such as `was` in `the password was X`.
    follows_name_value_separator: bool,
}

impl CredentialDetector {
    pub fn new(line: &str) -> Self {
        let line_mentions_credential = mentions_credential(line);
        Self {
            line_mentions_credential,
            next_word_may_be_credential: false,
            follows_name_value_separator: false,
        }
    }

    /// Whether the word may be part of a credential. `is_last` is true for the last word of the
    /// line.
    pub fn may_be_credential(
        &mut self,
        word: &str,
        trailing_punctuation: &str,
        is_last: bool,
    ) -> bool {
        let word_is_in = |list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
        let is_http_status = word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_linking_word =
            self.next_word_may_be_credential && word_is_in(WORDS_BETWEEN_NAME_AND_VALUE);
        // Detect a credential at the end of a line such as `wrong password for admin: X`.
        let is_labelled =
            self.line_mentions_credential && self.follows_name_value_separator && is_last;
        self.follows_name_value_separator =
            trailing_punctuation.ends_with(':') || word_is_in(WORDS_BETWEEN_NAME_AND_VALUE);
        let is_value = (self.next_word_may_be_credential || is_labelled)
            && !is_linking_word
            && !word_is_in(SAFE_WORDS_AFTER_CREDENTIAL_NAME)
            && !is_http_status;
        let is_name =
            is_credential_name(word) || self.line_mentions_credential && word_is_in("key");
        let introduces_received_value = self.line_mentions_credential && word_is_in("got received");
        let ends_clause = trailing_punctuation.contains([',', ';', '.', ')', '!', '?']);
        self.next_word_may_be_credential = !ends_clause
            && (is_name
                || introduces_received_value
                || is_linking_word
                || is_value && trailing_punctuation.is_empty());
        is_value
    }
}
