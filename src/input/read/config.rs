//! Reads `stackscan.toml`, and the user's files that list provider versions with known bugs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use crate::core::knowledge::catalogue;
use crate::core::sys::toml::parse_toml;
use crate::core::sys::{self, System};
use crate::core::{InputFailure, Severity};
use crate::diagnose::code::Code;
use crate::preview::knowledge::DeletionImpactPatterns;
use crate::state::facts::{PackageVersionRange, VersionRequirement};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

pub const CONFIG_FILE_NAME: &str = "stackscan.toml";

/// The contents of `stackscan.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub fail_on: Option<FailOnThreshold>,
    /// The paths of files that list provider versions with known bugs.
    pub known_bad: Vec<PathBuf>,
    pub ignore: Vec<IgnoreEntry>,
    pub preview: DeletionImpactPatterns,
    /// The `[[require]]` entries as written. `read_config_file` converts them to `requirements`.
    require: Vec<VersionRequirementEntry>,
    #[serde(skip)]
    pub requirements: Vec<VersionRequirement>,
}

/// The lowest severity of finding that makes stackscan exit with a failure status.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOnThreshold {
    Error,
    Warning,
    Note,
    Never,
}

impl FailOnThreshold {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Note => Some(Severity::Note),
            Self::Never => None,
        }
    }
}

/// An `[[ignore]]` entry in `stackscan.toml`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreEntry {
    /// The finding code to ignore, or `None` if that code no longer exists.
    #[serde(deserialize_with = "deserialize_code_unless_obsolete")]
    pub code: Option<Code>,
    pub plugin: Option<String>,
    pub stack: Option<String>,
    pub resource: Option<String>,
    pub reason: String,
}

/// Finding codes that earlier versions of stackscan reported. A configuration file that ignores one
/// of them must still load.
const OBSOLETE_FINDING_CODES: [&str; 1] = ["suspected-regression"];

fn deserialize_code_unless_obsolete<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Code>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let code = (!OBSOLETE_FINDING_CODES.contains(&&*name)).then(|| name.parse());
    code.transpose().map_err(serde::de::Error::custom)
}

/// A `[[require]]` entry in `stackscan.toml`: the versions of a package that stacks may use.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct VersionRequirementEntry {
    package: String,
    versions: String,
    reason: String,
}

/// Finds the nearest `stackscan.toml` in the working directory or its parents.
pub fn find_config_file(system: &dyn System) -> Option<PathBuf> {
    let here = system.working_directory().ok()?;
    here.ancestors()
        .map(|directory| directory.join(CONFIG_FILE_NAME))
        .find(|file| system.is_file(file))
}

pub fn read_config_file(system: &dyn System, path: &Path) -> Result<Config, InputFailure> {
    let mut config: Config = read_toml(system, path)?;
    let mut without_reason = config.ignore.iter().filter(|entry| entry.reason.trim().is_empty());
    if let Some(code) = without_reason.find_map(|entry| entry.code) {
        return Err(InputFailure::new(
            path.display(),
            format!("the `[[ignore]]` entry for {code} needs a `reason`"),
        ));
    }
    for VersionRequirementEntry { package, versions, reason } in std::mem::take(&mut config.require)
    {
        // Detect a package name in the wrong letter case. It would match no provider, and its
        // required version range would silently go unchecked.
        let miscased = catalogue::canonical_package_name(&package)
            .filter(|name| *name != package && name.eq_ignore_ascii_case(&package))
            .map(|name| Err(format!("the package `{package}` must be spelled `{name}`")));
        let allowed = miscased
            .unwrap_or_else(|| PackageVersionRange::new(&package, Some(&versions)))
            .map_err(|why| InputFailure::new(path.display(), format!("in `[[require]]`, {why}")))?;
        config.requirements.push(VersionRequirement { allowed, reason });
    }
    for file in &mut config.known_bad {
        *file = path.with_file_name(&*file);
    }
    Ok(config)
}

pub fn load_known_bugs_file(
    system: &dyn System,
    path: &Path,
    bugs: &mut KnownBugs,
) -> Result<(), InputFailure> {
    bugs.add_user_supplied_bugs(read_toml(system, path)?)
        .map_err(|why| InputFailure::new(path.display(), why))
}

fn read_toml<T: serde::de::DeserializeOwned>(
    system: &dyn System,
    path: &Path,
) -> Result<T, InputFailure> {
    let text = system.read_text(path).map_err(|error| sys::describe_io_error(&error));
    text.and_then(|text| parse_toml(&text)).map_err(|why| InputFailure::new(path.display(), why))
}
