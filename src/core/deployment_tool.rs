//! The tool that a team uses to run Pulumi: the `pulumi` CLI, or SST.

use serde::{Deserialize, Serialize};

/// The tool that runs Pulumi's engine: the `pulumi` CLI, or SST. The tool determines where the CLI,
/// the plugins and the state are stored, and which commands a fix suggests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeploymentTool {
    /// The `pulumi` CLI itself.
    #[default]
    Pulumi,
    /// SST, a framework built on Pulumi. Its users cannot run `pulumi` commands on their stacks.
    Sst,
}

impl DeploymentTool {
    /// Returns `Sst` if every item is `Sst`, and otherwise `Pulumi`. Returns `None` if there are no
    /// items.
    pub fn common_tool_or_pulumi(items: impl IntoIterator<Item = Self>) -> Option<Self> {
        items.into_iter().reduce(|one, other| if one == other { one } else { Self::Pulumi })
    }

    pub fn is_pulumi(&self) -> bool {
        *self == Self::Pulumi
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pulumi => "Pulumi",
            Self::Sst => "SST",
        }
    }
}
