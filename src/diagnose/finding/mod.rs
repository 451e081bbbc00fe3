//! The typed results of checks. The `report` module converts them to the public report types.

mod builder;
mod parts;

pub use builder::Finding;
pub use parts::{
    DeduplicationRole, Evidence, ExpectedPulumiMessage, MissingAlias, PluginReportedVersion,
    PluginSearchRow,
};
