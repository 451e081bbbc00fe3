//! Parses the values of `repair`'s flags.

use super::edit::RepairError;
use crate::core::{Version, redact};
use crate::state::facts::RepairFlag;

/// The schemes that Pulumi downloads from.
const DOWNLOAD_URL_SCHEMES: [&str; 5] = ["https://", "http://", "github://", "gitlab://", "git://"];

/// Parses the value of `--repin`: `NAME[@FROM]=VERSION`.
pub fn parse_repin_flag(text: &str) -> Result<RepairFlag, RepairError> {
    let invalid = |why: &str| RepairError(format!("--repin {text}: {why}"));
    let (package_and_version, to) =
        keep_if_both_non_empty(text.split_once('=')).ok_or_else(|| {
            invalid("expected `NAME=VERSION` or `NAME@FROM=VERSION`, such as `aws=6.66.0`")
        })?;
    let (package, from) = package_and_version
        .split_once('@')
        .map_or((package_and_version, None), |(n, v)| (n, Some(v)));
    let version = |text: &str| {
        // Require a full version. `6` and `6.66` would be read as 6.0.0 and 6.66.0, which is rarely
        // what the user means.
        Version::parse_strict(text.strip_prefix('v').unwrap_or(text))
            .ok_or_else(|| invalid(&format!("`{text}` is not a full version such as 6.66.0")))
    };
    Ok(RepairFlag::Repin {
        package: package.into(),
        from: from.map(version).transpose()?,
        to: version(to)?.to_string(),
    })
}

/// Parses the value of `--download-url`: `NAME=URL`.
pub fn parse_download_url_flag(text: &str) -> Result<RepairFlag, RepairError> {
    let has_host = |url: &str| {
        let rest = DOWNLOAD_URL_SCHEMES.iter().find_map(|scheme| url.strip_prefix(scheme));
        rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace))
    };
    let (package, url) = keep_if_both_non_empty(text.split_once('='))
        .filter(|(_, url)| has_host(url))
        .ok_or_else(|| {
            RepairError(format!(
                "--download-url {}: expected `NAME=URL`, with a URL that starts with one of {}",
                redact::redact_text(text),
                DOWNLOAD_URL_SCHEMES.join(", ")
            ))
        })?;
    Ok(RepairFlag::DownloadUrl { package: package.into(), url: url.into() })
}

/// Parses the value of `--repoint`: `FROM=TO`. A URN may itself contain `=`.
pub fn parse_repoint_flag(text: &str) -> Result<RepairFlag, RepairError> {
    let split = text.find("=urn:pulumi:").or(text.rfind('='));
    let (from, to) = keep_if_both_non_empty(split.map(|at| (&text[..at], &text[at + 1..])))
        .ok_or_else(|| {
            RepairError(
                "--repoint: expected `FROM=TO`, where each is a provider's name or URN".into(),
            )
        })?;
    Ok(RepairFlag::Repoint { from: from.into(), to: to.into() })
}

/// Parses the value of `--drop-config`: `PROVIDER:KEY`. Splits at the last colon, because a URN
/// contains colons and a key does not.
pub fn parse_drop_config_flag(text: &str) -> Result<RepairFlag, RepairError> {
    let (provider, key) = keep_if_both_non_empty(text.rsplit_once(':')).ok_or_else(|| {
        RepairError("--drop-config: expected `PROVIDER:KEY`, such as `aws:token`".into())
    })?;
    Ok(RepairFlag::DropConfig { provider: provider.into(), key: key.into() })
}

fn keep_if_both_non_empty<'a>(halves: Option<(&'a str, &'a str)>) -> Option<(&'a str, &'a str)> {
    halves.filter(|(first, second)| !first.is_empty() && !second.is_empty())
}
