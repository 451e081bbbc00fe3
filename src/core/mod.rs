//! Types and rules shared by all other modules. Only `sys` does I/O.

pub mod bucket;
mod change_kind;
mod deployment_tool;
mod failure;
mod input_paths;
pub mod json;
pub mod knowledge;
mod known;
mod not_checked;
mod origin;
mod outcome;
mod path;
mod platform;
mod range;
pub mod redact;
mod reference_status;
pub mod search;
mod severity;
mod shell;
mod source;
pub mod sys;
pub mod text;
pub mod time;
pub mod urn;
mod verdict;
mod version;

pub use change_kind::ChangeKind;
pub use deployment_tool::DeploymentTool;
pub use failure::InputFailure;
pub use input_paths::InputPaths;
pub use known::MaybeKnown;
pub use not_checked::{NotCheckedItem, NotCheckedTopic};
pub use origin::{ErrorOrigin, MachineInfoOrigin};
pub use outcome::{PluginNotFoundReason, PluginSearchOutcome, PluginSkipReason};
pub use path::MachinePath;
pub use platform::Platform;
pub use range::VersionRange;
pub use reference_status::ReferenceStatus;
pub use severity::{Confidence, Severity};
pub use shell::Shell;
pub use source::Source;
pub use verdict::Verdict;
pub use version::Version;

/// The error for text that cannot be parsed, for example as a version, platform or finding code.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub(crate) String);

/// Removes duplicates, keeping the first occurrence of each item and the original order.
pub fn remove_duplicates<T: Clone + Eq + std::hash::Hash>(items: &mut Vec<T>) {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
}

/// Implements serde for a type through its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// A property test configuration with a fixed seed, which makes failures reproducible on every
/// machine.
#[cfg(test)]
pub fn proptest_config(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x57ac_5ca9),
        failure_persistence: None,
        ..Default::default()
    }
}
