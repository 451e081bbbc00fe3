//! The changes that a preview plans. Property values are kept only as hashes, so they can be
//! compared but not shown.

mod alias;
mod cascade;
mod pairing;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use alias::{Alias, Language};
pub use cascade::{ChangedProperties, RecreatedResources};
pub use pairing::{RenameMatcher, RenamesOfResourceAndChildren};
use serde::Serialize;

use crate::core::Version;
use crate::core::urn::{ROOT_STACK_TYPE, Urn};

#[derive(Debug, Default)]
pub struct Preview {
    /// The project and the stack that the preview is for.
    pub project_and_stack: Option<(String, String)>,
    /// The resources to create, in the order of the preview. Each resource comes after its parent
    /// and its dependencies.
    pub creates: Vec<PlannedResource>,
    pub deletes: Vec<PlannedResource>,
    pub replacements: Vec<Replacement>,
    /// The cloud objects that the update destroys without a `delete` or `replace` step. Pulumi does
    /// not count these in its summary.
    pub indirect_deletes: Vec<(PlannedResource, IndirectDeleteCause)>,
    /// Whether the preview has `delete-replaced` steps, which `pulumi preview --json` leaves out by
    /// default.
    pub shows_replacement_steps: bool,
    pub counts: PreviewCounts,
    /// The old and new version of each explicit provider whose version changes, keyed by URN.
    pub provider_upgrades: HashMap<String, (Version, Version)>,
    /// The names of the stack outputs that the update removes. `None` if the preview does not show
    /// what the outputs will be after the update.
    pub removed_outputs: Option<Vec<String>>,
    /// Whether the preview succeeded and was read to its end.
    pub is_complete: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum IndirectDeleteCause {
    /// The resource is deleted because one of its dependencies is deleted before being replaced.
    /// The preview has no step that recreates the dependent resource.
    DependsOnReplaced,
    /// An earlier update replaced it, but failed before deleting it.
    LeftByFailedUpdate,
    /// The resource is destroyed because its `deletedWith` option names a resource that is
    /// replaced.
    DeletedWith,
}

/// A cause of a replacement other than a changed input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ExplicitReplacementCause {
    Taint,
    ReplacementTrigger,
    /// The `import` option names a different cloud object.
    Import,
    /// The program stops managing the resource's cloud object, and uses `get` to read a different
    /// cloud object in its place.
    SwitchedToExternalResource,
}

/// How many resources a preview changes, as in Pulumi's own summary.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct PreviewCounts {
    /// The number of resources to create.
    pub create: usize,
    /// The number of resources to update in place.
    pub update: usize,
    /// The number of resources to replace.
    pub replace: usize,
    /// The number of resources to delete.
    pub delete: usize,
}

/// What causes a replacement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReplacementOrigin {
    /// The resource is replaced because the program or its configuration changed.
    Program,
    /// The resource is replaced because its provider's version changed.
    Provider,
    /// The resource is replaced because a resource that it depends on is replaced.
    Dependency,
}

/// A resource as it is before or after one step of the preview.
#[derive(Debug, Clone, Default)]
pub struct PlannedResource {
    /// The resource's URN, which has been checked to be valid.
    pub urn: String,
    pub is_custom: bool,
    /// The parent's URN. `None` for a resource at the top level of the stack.
    pub parent: Option<String>,
    /// The URN of the resource's provider.
    pub provider_urn: Option<String>,
    pub is_protected: bool,
    /// Whether the cloud object is kept when Pulumi deletes the resource, as the `retainOnDelete`
    /// option requests. This is false if the same update destroys the resource named in
    /// `deletedWith`, because the cloud then deletes both objects.
    pub is_retained_on_delete: bool,
    /// The URN in the resource's `deletedWith` option, if the update destroys that resource.
    pub deleted_with: Option<String>,
    /// The URNs in the resource's `replaceWith` option.
    pub replace_with_urns: Vec<String>,
    /// Whether the same update imports this resource's cloud object as another resource.
    pub is_imported_as_another_resource: bool,
    /// The inputs that the program sets, sorted by name. Defaults that the provider filled in are
    /// left out.
    pub inputs: Vec<HashedInput>,
    /// The hashes of the id and the string outputs, which other resources may use as inputs.
    pub output_hashes: Vec<u64>,
    /// The file and line of the program that declares the resource.
    pub declared_at: Option<(String, usize)>,
}

#[derive(Debug, Clone, Default)]
pub struct HashedInput {
    pub name: String,
    pub hash: u64,
    /// A hash that ignores the resource's own name inside tags, labels and descriptions, so that it
    /// is the same before and after a rename.
    pub hash_without_resource_name: u64,
    /// The hashes of the strings inside a list or map. Any of those strings may be the output of
    /// another resource.
    pub nested_string_hashes: Vec<u64>,
    pub kind: InputValueKind,
    /// The URNs of the resources that this input's value comes from. Empty if the preview was read
    /// from an engine event log, which does not list them.
    pub dependencies: Vec<String>,
}

/// The kind of value in an input. If an input contains values of several kinds, the variant that is
/// declared last is used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputValueKind {
    #[default]
    OrdinaryValue,
    /// A name that Pulumi generated, which is the resource's name plus a random suffix.
    AutoName,
    /// A secret. Previews hide the values of secrets, so all secrets have the same hash.
    Secret,
    /// The value is not known until the update runs.
    Unknown,
}

#[derive(Debug)]
pub struct Replacement {
    pub old: PlannedResource,
    pub new: PlannedResource,
    /// The top-level properties that force the replacement.
    pub properties_forcing_replacement: Vec<String>,
    pub deletes_before_creating: bool,
    pub explicit_cause: Option<ExplicitReplacementCause>,
}

impl PlannedResource {
    pub fn parsed_urn(&self) -> Urn<'_> {
        Urn::parse(&self.urn).unwrap_or(Urn {
            stack: "",
            project: "",
            qualified_type: "",
            name: &self.urn,
        })
    }

    pub fn name(&self) -> &str {
        self.parsed_urn().name
    }

    pub fn type_token(&self) -> &str {
        self.parsed_urn().type_without_parents()
    }

    pub fn is_provider(&self) -> bool {
        self.parsed_urn().provider_package().is_some()
    }

    /// Whether the resource manages a cloud object. Components and providers do not.
    pub fn manages_cloud_object(&self) -> bool {
        self.is_custom && !self.is_provider() && self.type_token() != ROOT_STACK_TYPE
    }

    pub fn input(&self, name: &str) -> Option<&HashedInput> {
        let position = self.inputs.binary_search_by(|input| input.name.as_str().cmp(name)).ok()?;
        Some(&self.inputs[position])
    }
}
