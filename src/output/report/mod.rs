//! The report that every command returns. These types define the public JSON format. A report is
//! built once from an analysis, and only renderers read it.

mod change;
mod edit;
mod finding;
mod from_analysis;
mod from_finding;
mod from_kustomization;
mod from_repair;
mod issue_search;
mod plugin;
mod problem;
mod reference;
mod rehearsal;
mod root;
mod structure;
mod understood;
mod update;

pub use change::Change;
pub use edit::Edit;
pub use finding::{AliasPair, Finding, Fix, Location};
pub use from_analysis::StackscanRunDetails;
pub use from_repair::RepairPlan;
pub use plugin::{CachedPlugin, Candidate, Download, Plugin, Resolution};
pub use problem::ErrorOrWarningSummary;
pub use reference::Reference;
pub use rehearsal::Rehearsal;
pub use root::{
    InputError, JudgedBy, Provider, ReasonNotToImportState, RepairResult, Report, ReportKind, Stack,
};
pub use structure::{BrokenReference, ReferenceKind, ResourceUrn, StackProvider};
pub use understood::{NamedPlugin, Understood};
pub use update::{StackHistory, Update, list_updates_and_histories};

/// Adds the derives and attributes that every public report struct needs.
macro_rules! report_part {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $item
    )*};
}
use report_part;
