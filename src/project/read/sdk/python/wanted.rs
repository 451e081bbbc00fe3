//! What a lock or requirements file says of a package.

use crate::core::{MachinePath, Version};

pub struct Wanted {
    /// Normalized.
    pub name: String,
    pub version: Option<Version>,
    /// For a package of the repository itself, such as a generated SDK.
    pub directory: Option<MachinePath>,
    /// Nothing rules out that it depends on the core SDK, as every provider's SDK does.
    pub may_use_core: bool,
    /// Every install has it, whatever the platform and the groups chosen.
    pub is_required: bool,
}
