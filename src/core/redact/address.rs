//! Removes credentials from URLs, and from default provider names that contain a URL.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer};

use super::MASK;
use super::credential_names::may_precede_secret;
use super::redacted::RedactedText;
use super::shape::looks_like_human_chosen_name;
use crate::core::text::compile_regex;

/// URL schemes whose path is never masked, because the path only identifies a repository and is
/// needed to find the plugin in the cache.
const REPOSITORY_SCHEMES: [&str; 3] = ["git://", "github://", "gitlab://"];

/// Removes the user, password, query and fragment from a URL, and masks path segments that look
/// like access tokens.
pub fn redact_url(url: &str) -> RedactedText {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let rest = &rest[offset_after_url_credentials(rest)..];
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    RedactedText(match rest.split_once('/') {
        Some((host, path)) if !REPOSITORY_SCHEMES.contains(&scheme) => {
            format!("{scheme}{host}/{}", mask_secret_path_segments(path))
        }
        _ => format!("{scheme}{rest}"),
    })
}

/// Deserializes a URL from a stackscan snapshot and redacts it again, because the file may have
/// been edited.
pub fn deserialize_and_redact_url<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<RedactedText>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.as_deref().map(redact_url))
}

/// Returns the offset at which a URL's `user:password@` part ends. That part does not always end
/// before the first `/`, `?` or `#`, because a password may contain those characters unescaped.
fn offset_after_url_credentials(rest: &str) -> usize {
    static VERSION_SUFFIX_PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_regex(r"^@v?\d+\.\d+\.\d+(?:$|[/+-])"));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    let host = &authority[host_start..];
    // If `host` contains a dot, assume that it really is the host name. The exception is when it
    // also contains a `:` and no `@` comes before it. For example, `j.doe:1234` looks like a host
    // and port, but could be a user name and the start of a password.
    if host.contains('.') && (host_start > 0 || !host.contains(':')) {
        return host_start;
    }
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let is_in_path = |at: usize| {
        let is_npm_scope = has_port && rest[..at].ends_with('/');
        at > authority.len() && (is_npm_scope || VERSION_SUFFIX_PATTERN.is_match(&rest[at..]))
    };
    let mut at_signs = rest.rmatch_indices('@').map(|(at, _)| at);
    at_signs.find(|&at| !is_in_path(at)).map_or(0, |at| at + 1)
}

fn mask_secret_path_segments(path: &str) -> String {
    let mut previous_segment = "";
    let segments = path.split('/').map(|segment| {
        let follows_secret_key =
            may_precede_secret(std::mem::replace(&mut previous_segment, segment));
        // Decode escaped braces, so that an unexpanded `${VERSION}` placeholder in a download URL
        // is not mistaken for a secret.
        let words = segment.replace("%7B", "{").replace("%7D", "}");
        let is_harmless = !follows_secret_key
            && looks_like_human_chosen_name(&words)
            && !segment.contains(['=', ':']);
        if is_harmless || segment.is_empty() { segment } else { MASK }
    });
    segments.collect::<Vec<_>>().join("/")
}

/// Masks the download URL at the end of each default provider name, unless the URL clearly has no
/// credentials. In these names, Pulumi replaces the URL's punctuation with `_`, so credentials look
/// the same as the URL's path.
pub fn mask_urls_in_provider_names(text: &str) -> Cow<'_, str> {
    static PROVIDER_NAME_WITH_URL: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"\b(default_[\w.-]*?_/|default(?:_[0-9]+){3}_)([\w.-]*/[\w./-]*|[\w.-]*\.[\w.-]*|[\w-]+)",
        )
    });
    // Most default provider names end with the version and contain no URL. Return early for those
    // to avoid compiling the regex.
    let has_text_after_version = |(at, start): (usize, &str)| {
        let mut parts = text[at + start.len()..].splitn(4, '_');
        parts.by_ref().take(3).any(|part| !part.bytes().all(|it| it.is_ascii_digit()))
            || parts.next().is_some()
    };
    if !text.match_indices("default_").any(has_text_after_version) {
        return text.into();
    }
    PROVIDER_NAME_WITH_URL.replace_all(text, |found: &Captures| {
        let (start, address) = (&found[1], &found[2]);
        let is_prerelease = !start.ends_with('/') && !address.contains(['/', '.']);
        let (host, path) = address.split_once('/').unwrap_or((address, ""));
        let has_no_credentials =
            host.contains('.') && !address.contains('_') && mask_secret_path_segments(path) == path;
        format!("{start}{}", if is_prerelease || has_no_credentials { address } else { MASK })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_password_query_and_tokens_are_removed_from_a_url() {
        for (given, clean) in [
            ("https://me:s3cret@example.com/dl?sig=s3cret#x", "https://example.com/dl"),
            ("https://me:s3/c?r@et@example.com/dl", "https://example.com/dl"),
            ("https://me:1234/s3cret@example.com/dl", "https://example.com/dl"),
            ("https://j.doe:1234/s3cret@example.com/dl", "https://example.com/dl"),
            ("https://s3/cret@example.com/dl", "https://example.com/dl"),
            ("https://s3cret@example.com:8443/a@b", "https://example.com:8443/a@b"),
            ("https://example.com/?user=a@s3cret", "https://example.com/"),
            ("https://example.com/Zx81kQp0aB3d/acme/", "https://example.com/***/acme/"),
            ("https://example.com/token/s3cret/dl", "https://example.com/token/***/dl"),
        ] {
            assert_eq!(&*redact_url(given), clean);
        }
    }

    #[test]
    fn a_url_with_no_credential_is_kept() {
        for given in [
            "github://api.github.com/acme",
            "git://example.com/team42infra/acme",
            "https://example.com:8443/@acme/plugin@1.2.3/v${VERSION}",
            "https://example.com/api/v4/projects/12345678/packages",
        ] {
            assert_eq!(&*redact_url(given), given);
        }
    }

    #[test]
    fn a_url_in_a_default_provider_name_is_kept_only_without_credentials() {
        for (given, clean) in [
            ("default_1_0_0_git_/ci_s3cret_example.com/a::id", "default_1_0_0_git_/***::id"),
            ("default_gitlab_/s3cret_example.com/12", "default_gitlab_/***"),
            ("default_1_0_0_https_/example.com/dl_sig_s3cret", "default_1_0_0_https_/***"),
            ("default_1_0_0_ci_s3cret_example.com/dl", "default_1_0_0_***"),
        ] {
            assert_eq!(mask_urls_in_provider_names(given), clean);
        }
        for name in ["default_1_0_0_github_/api.github.com/acme", "default_1_0_0_alpha_1"] {
            assert_eq!(mask_urls_in_provider_names(name), name);
        }
    }
}
