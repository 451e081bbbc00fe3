//! The items in the report's "Not checked" section.

/// One line in the report's "Not checked" section. To tell these lines apart in code, match on
/// `topic`, because the wording of `text` may change.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NotCheckedItem {
    pub topic: NotCheckedTopic,
    /// What was not checked, and how the user can supply the missing input.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NotCheckedTopic {
    /// A file that may contain a stack was not read.
    Inputs,
    /// The installed plugins or the CLI version could not be checked.
    InstalledPluginsOrCli,
    /// Stacks were read, but no Pulumi project was read to compare them with.
    NoProject,
    /// The project was read, but part of it could not be checked.
    Project,
    /// A check could not be done for particular stacks.
    Stacks,
    /// Part of an upgrade could not be checked.
    Upgrade,
    /// Part of a log could not be checked.
    Log,
    /// A limitation that applies to nearly every run, and is listed only with `--verbose`.
    RoutineLimitation,
}

impl NotCheckedTopic {
    pub fn with_message(self, text: impl Into<String>) -> NotCheckedItem {
        NotCheckedItem { topic: self, text: text.into() }
    }
}
