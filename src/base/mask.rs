//! Removes credentials from URLs and from quoted text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The URL without its user, password, query and fragment.
pub fn url(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    // A password may hold an unescaped `/`, `?` or `#`, so a `:` makes the last `@` count.
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let scope = if authority.contains(':') && !has_port { rest } else { authority };
    let rest = &rest[scope.rfind('@').map_or(0, |at| at + 1)..];
    format!("{scheme}{}", rest.split(['?', '#']).next().unwrap_or_default())
}

/// The text with anything that looks like a credential replaced by `***`.
pub fn text(text: &str) -> String {
    static URL: LazyLock<Regex> = LazyLock::new(|| regex(r#"[a-z][a-z0-9+.-]*://[^\s"`<>]+"#));
    static SECRETS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"(?i)\b(bearer |basic |authorization: ?token )[a-z0-9._~+/=-]{8,}",
            r#"(?i)((?:^|[^a-z/:])[a-z]*?(?:password|passwd|pwd|passphrase|secret|token|credentials?|signature|(?:api|access|account|private|secret)[_-]?key)[a-z0-9_]*["']? ?[:=] ?)(?:"[^"]*"|'[^']*'|[^\s:,;&][^\s,;&]*)"#,
            r"(?i)(--(?:password|passphrase|secret|token)[a-z-]* )\S+",
            r"()\b(?:pul-[0-9a-f]{20,}|gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w.-]+)",
            // A default provider's name holds its download URL, with the punctuation replaced.
            r"(default(?:_[0-9A-Za-z_-]*?)?_https?_/)[^\s:')]+",
        ]
        .map(regex)
    });
    let masked = URL.replace_all(text, |found: &Captures| url(&found[0])).into_owned();
    SECRETS.iter().fold(masked, |text, secret| secret.replace_all(&text, "${1}***").into_owned())
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the masking patterns are tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_user_password_and_query() {
        for (given, clean) in [
            ("https://me:s3cret@example.com/dl?sig=s3cret#x", "https://example.com/dl"),
            ("https://me:s3/c?r@et@example.com/dl", "https://example.com/dl"),
            ("https://s3cret@example.com:8443/a@b", "https://example.com:8443/a@b"),
            ("https://example.com/?user=a@s3cret", "https://example.com/"),
            ("github://api.github.com/acme", "github://api.github.com/acme"),
        ] {
            assert_eq!(url(given), clean);
        }
    }

    #[test]
    fn credentials_in_text_are_masked() {
        for line in [
            "Get \"https://me:s3cret@example.com/a\": EOF",
            "GITHUB_TOKEN=s3cret pulumi up",
            r#"{"clientSecret": "a s3cret"}"#,
            "Authorization: Bearer abcs3cretdef",
            "login --password s3cret",
            "using ghp_s3cret0123456789abcdef",
            "providers:acme::default_1_0_0_https_/me_s3cret_example.com/dl::id",
        ] {
            assert!(!text(line).contains("s3cret"), "{line}");
        }
    }

    #[test]
    fn urns_and_ordinary_text_are_kept() {
        let line =
            "resource urn:pulumi:a::b::random:index/randomPassword:RandomPassword::db failed";
        assert_eq!(text(line), line);
    }
}
