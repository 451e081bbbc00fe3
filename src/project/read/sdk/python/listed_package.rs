//! A package listed in a Python lock file or requirements file.

use crate::core::{MachinePath, Version};

pub struct PackageInDependencyFile {
    /// The normalized package name.
    pub name: String,
    pub version: Option<Version>,
    /// The directory of a local package, such as a generated SDK.
    pub local_source_directory: Option<MachinePath>,
    /// Whether the package depends on the core Pulumi SDK, as every provider SDK does. Also true if
    /// the package comes from a requirements file, which does not show a package's dependencies.
    pub may_depend_on_core_sdk: bool,
    /// Whether the package is always installed, regardless of the platform and the selected
    /// dependency groups.
    pub is_unconditional_dependency: bool,
}
