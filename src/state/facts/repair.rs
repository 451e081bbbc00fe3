//! The command-line flags that request edits from `stackscan repair`.

use std::fmt;

use crate::core::{Version, redact};

/// An edit that the user must request with a flag. Providers are identified by name or URN.
#[derive(Debug, Clone, PartialEq)]
pub enum RepairFlag {
    /// Changes a provider's pinned version. `to` is a string, not a `Version`, because a suggested
    /// command may have a placeholder there for the user to fill in.
    Repin {
        package: String,
        from: Option<Version>,
        to: String,
    },
    DownloadUrl {
        package: String,
        url: String,
    },
    Repoint {
        from: String,
        to: String,
    },
    /// Removes a configuration key. `provider` is a provider's name or URN, or a package name.
    DropConfig {
        provider: String,
        key: String,
    },
    RestoreFrom(String),
    /// Restores the resource that has this name or URN.
    Restore(String),
    ClearPendingCreates,
}

impl RepairFlag {
    /// A `--restore-from` flag with a placeholder file name for the user to fill in.
    pub fn restore_from_placeholder_file() -> Self {
        Self::RestoreFrom("OLDER".into())
    }

    /// The flag and its value, as typed on the command line.
    pub fn flag_and_value(&self) -> (&'static str, Option<String>) {
        let (flag, value) = match self {
            Self::ClearPendingCreates => return ("--clear-pending-creates", None),
            Self::Repin { package, from: Some(from), to } => {
                ("--repin", format!("{package}@{from}={to}"))
            }
            Self::Repin { package, from: None, to } => ("--repin", format!("{package}={to}")),
            Self::DownloadUrl { package, url } => ("--download-url", format!("{package}={url}")),
            Self::Repoint { from, to } => ("--repoint", format!("{from}={to}")),
            Self::DropConfig { provider, key } => ("--drop-config", format!("{provider}:{key}")),
            Self::RestoreFrom(file) => ("--restore-from", file.clone()),
            Self::Restore(resource) => ("--restore", resource.clone()),
        };
        (flag, Some(value))
    }

    /// A copy of the flag with any credentials removed from URLs and provider names.
    pub fn with_credentials_masked(&self) -> Self {
        let name = |text: &str| redact::mask_urls_in_provider_names(text).into_owned();
        match self {
            Self::DownloadUrl { package, url } => Self::DownloadUrl {
                package: package.clone(),
                url: redact::redact_url(url).to_string(),
            },
            Self::Repoint { from, to } => Self::Repoint { from: name(from), to: name(to) },
            Self::DropConfig { provider, key } => {
                Self::DropConfig { provider: name(provider), key: key.clone() }
            }
            Self::Restore(resource) => Self::Restore(name(resource)),
            Self::Repin { .. } | Self::RestoreFrom(_) | Self::ClearPendingCreates => self.clone(),
        }
    }
}

impl fmt::Display for RepairFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (flag, value) = self.with_credentials_masked().flag_and_value();
        f.write_str(flag)?;
        value.iter().try_for_each(|value| write!(f, " {value}"))
    }
}
