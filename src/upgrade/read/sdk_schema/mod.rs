//! Reads resource types, aliases and inputs from an installed SDK, and compares stored resources
//! with them. Only the files for types that appear in the states are read.

mod changes;
mod go;
mod layout;
mod node;
mod python;
mod reader;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use changes::find_changes_between_sdk_versions;
use layout::SdkLayout;
use reader::SdkReader;

use crate::core::Version;
use crate::core::sys::HostSystem;
use crate::core::urn::redact_urn;
use crate::input::read::RereadableInput;
use crate::project::facts::{Project, Sdk};
use crate::state::facts::{
    InputMismatchKind, SchemaMismatch, SchemaMismatchKind, StackId, StackState,
};
use crate::state::read::{StoredResourceEntry, schema_check};

/// An upgrade of one package in one stack. The version to upgrade to is the version of `sdk`, which
/// is one of the SDKs that `project` uses.
pub struct SdkUpgrade<'a> {
    pub stack: StackId,
    pub project: &'a Project,
    pub sdk: &'a Sdk,
}

/// The result of comparing the types and inputs of one stack's resources with the types and inputs
/// that one SDK declares.
#[derive(Default)]
struct StackToSdkComparison {
    mismatches: Vec<SchemaMismatch>,
    compared_resource_count: usize,
    has_unchecked_resources: bool,
}

fn layout_for_runtime(runtime: &str) -> Option<&'static SdkLayout> {
    match runtime {
        "nodejs" | "bun" => Some(&node::SDK_LAYOUT),
        "python" => Some(&python::SDK_LAYOUT),
        "go" => Some(&go::SDK_LAYOUT),
        _ => None,
    }
}

/// Compares each stack's resources with the schemas in the project's SDKs, and records the
/// mismatches on the stack. If all of a package's resources could be compared, the package is also
/// added to the stack's `packages_compared_with_target_sdk`.
pub fn compare_stacks_with_sdks(
    host: &HostSystem,
    sources: &[RereadableInput],
    upgrades: &[SdkUpgrade],
    stacks: &mut [StackState],
) {
    let by_package: HashMap<_, _> =
        upgrades.iter().map(|it| ((it.stack, &*it.sdk.package), it)).collect();
    let mut readers = BTreeMap::new();
    let mut comparisons = BTreeMap::<_, StackToSdkComparison>::new();
    let upgraded_stacks: HashSet<_> = upgrades.iter().map(|it| Some(it.stack)).collect();
    for source in sources
        .iter()
        .filter(|source| source.stack_ids.iter().any(|it| upgraded_stacks.contains(it)))
    {
        let read = source.for_each_resource_entry(&*host.system, |id, entry| {
            if !entry.is_diffed_on_update && !entry.is_provider {
                return;
            }
            let provider = entry.provider_index.and_then(|index| stacks[id.0].providers.get(index));
            let Some(provider) = provider else {
                return;
            };
            let Some(upgrade) = by_package.get(&(id, &*provider.package)) else { return };
            let current_version = provider.package_version.as_ref();
            if current_version
                .is_some_and(|it| upgrade.project.has_sdk_at_version(&provider.package, it))
            {
                return;
            }
            let layout = upgrade.project.runtime.as_deref().and_then(layout_for_runtime);
            let Some((files, layout)) = upgrade.sdk.installed_files.as_ref().zip(layout) else {
                return;
            };
            let new_reader = || {
                SdkReader::new(
                    host,
                    layout,
                    files.root_directory.clone(),
                    files.has_missing_modules,
                )
            };
            let reader = readers.entry(&files.root_directory).or_insert_with(new_reader);
            comparisons.entry((id, &upgrade.sdk.package)).or_default().compare_resource_with_sdk(
                reader,
                &entry,
                current_version,
                upgrade.sdk,
            );
        });
        if read.is_err() {
            comparisons.retain(|(id, _), _| !source.stack_ids.contains(&Some(*id)));
        }
    }
    for (
        (id, package),
        StackToSdkComparison { mut mismatches, compared_resource_count, has_unchecked_resources },
    ) in comparisons
    {
        stacks[id.0].schema_mismatches.append(&mut mismatches);
        stacks[id.0].packages_compared_with_target_sdk.extend(
            (compared_resource_count > 0 && !has_unchecked_resources).then(|| package.clone()),
        );
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    for layout in [&*node::SDK_LAYOUT, &python::SDK_LAYOUT, &go::SDK_LAYOUT] {
        (layout.find_type_bodies)(text)
            .into_values()
            .for_each(|block| drop((layout.parse_properties)(&text[block])));
    }
}

impl StackToSdkComparison {
    fn compare_resource_with_sdk(
        &mut self,
        reader: &mut SdkReader,
        entry: &StoredResourceEntry,
        current_version: Option<&Version>,
        sdk: &Sdk,
    ) {
        // The kubernetes provider accepts any manifest, and most manifests come from charts and
        // YAML files instead of the SDK. So compare only the provider resource itself.
        if sdk.package == "kubernetes" && !entry.is_provider {
            return;
        }
        let values = entry.parse_values();
        let budget = schema_check::SchemaCheckWorkBudget::default();
        if !reader.load_resource_type(entry.type_token) || values.is_none() {
            self.has_unchecked_resources = true;
            return;
        }
        let is_major = current_version
            .is_none_or(|current_version| current_version.major() != sdk.package_version.major());
        // Within one major version, a missing required input or a different type usually means only
        // that the provider changed how it stores the value. Report those mismatches only for a
        // major upgrade.
        let should_report = |kind: &SchemaMismatchKind| {
            use InputMismatchKind::{RequiredButMissing, WrongValueShape};
            is_major
                || !matches!(
                    kind,
                    SchemaMismatchKind::InputMismatch {
                        problem: RequiredButMissing | WrongValueShape { .. },
                        ..
                    }
                )
        };
        let type_token = entry.type_token;
        let mut kinds = schema_check::find_mismatches(
            type_token,
            values.as_ref(),
            &reader.schema,
            None,
            &budget,
        );
        kinds.retain(should_report);
        self.mismatches.extend(kinds.into_iter().map(|kind| SchemaMismatch {
            package: sdk.package.clone(),
            urn: redact_urn(entry.urn),
            type_token: type_token.into(),
            kind,
        }));
        self.compared_resource_count += 1;
        self.has_unchecked_resources |= budget.is_exhausted();
    }
}
