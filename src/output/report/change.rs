//! The report types for the differences between two states.

use crate::core::ChangeKind;
use crate::diagnose::analysis::changes::DiffEntry;

super::report_part! {
    /// One difference between the two inputs of a `diff`, or between the states before and after an
    /// update.
    pub struct Change {
        /// The kind of thing that changed, such as a provider, a resource or the CLI version.
        pub kind: ChangeKind,
        /// The stack that the change belongs to, if any.
        pub stack: Option<String>,
        /// What changed: a stack, package, URN, output, plugin, finding code or `pulumi`.
        pub subject: String,
        /// The value before the change. Null if the item was added.
        pub before: Option<String>,
        /// The value after the change. Null if the item was removed.
        pub after: Option<String>,
        /// Whether this change explains an error or a warning that appears on only one side of the
        /// comparison, either before or after.
        #[serde(skip)]
        pub(crate) explains_failure: bool,
    }
}

impl Change {
    pub(crate) fn from_difference(difference: DiffEntry) -> Self {
        let DiffEntry {
            kind,
            stack,
            changed_item_name: subject,
            value_before: before,
            value_after: after,
            explains_failure,
        } = difference;
        Self { kind, stack, subject, before, after, explains_failure }
    }
}
