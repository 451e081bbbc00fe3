//! Builds a link that searches GitHub issues for an error message.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::core::ErrorOrigin;
use crate::core::knowledge::catalogue;
use crate::logs::facts::FatalError;

const MAX_WORDS_IN_ISSUE_SEARCH: usize = 10;

/// Returns the URL of a GitHub issue search, or `None` if the error has no words to search for.
pub fn issue_search_url(error: &FatalError) -> Option<String> {
    let words = longest_searchable_phrase(&error.message)
        .or_else(|| longest_searchable_phrase(&error.to_log_quote().text))?;
    let of_provider = error
        .provider
        .as_deref()
        .filter(|_| matches!(error.error_origin, Some(ErrorOrigin::Provider | ErrorOrigin::Cloud)));
    let repository = of_provider
        .and_then(catalogue::find_published_package)
        .and_then(|it| it.repository.strip_prefix("https://github.com/"));
    let scope = repository.map_or("org:pulumi".into(), |it| format!("repo:{it}"));
    let query = format!("{scope} \"{words}\"");
    Some(format!(
        "https://github.com/search?type=issues&q={}",
        utf8_percent_encode(&query, NON_ALPHANUMERIC)
    ))
}

/// Returns the longest sequence of ordinary words in an error message. Names, paths, numbers and
/// quoted text are skipped, because they differ between users and should not be sent to GitHub.
fn longest_searchable_phrase(message: &str) -> Option<String> {
    let is_word = |word: &&str| {
        let bare = word.trim_end_matches([':', ',', '.', ';', '!']).replace("n't", "nt");
        !bare.is_empty() && bare.chars().all(|c| c.is_ascii_alphabetic())
    };
    let words: Vec<_> = message.split(' ').collect();
    let runs = words.split(|word| !is_word(word));
    let longest = runs.rev().max_by_key(|run| run.iter().map(|it| it.len()).sum::<usize>())?;
    let kept = longest[longest.len().saturating_sub(MAX_WORDS_IN_ISSUE_SEARCH)..].join(" ");
    (!kept.is_empty()).then(|| kept.trim_end_matches([':', ',', '.', ';', '!']).into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_words_of_the_message_are_searched_for() {
        for (message, words) in [
            ("unknown stack \"acme/shop/prod\"", "unknown stack"),
            ("open /home/me/a.json: permission denied", "permission denied"),
            (
                "api error BucketAlreadyExists: The name is taken.",
                "api error BucketAlreadyExists: The name is taken",
            ),
        ] {
            assert_eq!(super::longest_searchable_phrase(message).as_deref(), Some(words));
        }
        assert_eq!(super::longest_searchable_phrase("***"), None);
    }
}
