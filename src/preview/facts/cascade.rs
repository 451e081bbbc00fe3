//! Works out why each property that forces a replacement has changed: either the program sets a new
//! value, or the value comes from another resource.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{InputValueKind, PlannedResource, Preview, Replacement};
use crate::core::redact::redact_property_name;

/// The resources that the update deletes and creates again, because they are replaced or were
/// renamed without an alias.
#[derive(Default)]
pub struct RecreatedResources<'a> {
    /// The old state of each recreated resource, keyed by the resource's URN after the update.
    by_new_urn: HashMap<&'a str, &'a PlannedResource>,
    /// Maps the hash of an output value to the old resource that has that output, or to `None` if
    /// several resources have the same value.
    by_output_hash: HashMap<u64, Option<&'a PlannedResource>>,
}

impl<'a> RecreatedResources<'a> {
    pub fn add_resource(&mut self, old: &'a PlannedResource, new: &'a PlannedResource) {
        self.by_new_urn.insert(&new.urn, old);
        // Skip outputs that only repeat an input, because they do not identify this resource. For
        // example, a subnet's `vpcId` identifies the VPC.
        for hash in
            old.output_hashes.iter().filter(|hash| old.inputs.iter().all(|it| it.hash != **hash))
        {
            let owner = self.by_output_hash.entry(*hash).or_insert(Some(old));
            *owner = owner.filter(|owner| owner.urn == old.urn);
        }
    }

    /// Finds the recreated resource, if any, that supplies the new value of the replaced resource's
    /// property `name`. For example, a replaced subnet may get its new `vpcId` from a VPC that the
    /// same update deletes and creates again.
    fn find_resource_supplying_property(
        &self,
        Replacement { old, new, .. }: &Replacement,
        name: &str,
    ) -> Option<&'a PlannedResource> {
        if name == "provider" {
            return self.by_new_urn.get(new.provider_urn.as_deref()?).copied();
        }
        if name == "replaceWith" {
            return new
                .replace_with_urns
                .iter()
                .find_map(|urn| self.by_new_urn.get(&**urn).copied());
        }
        let (before, after) = (old.input(name), new.input(name)?);
        let recreated_dependency =
            after.dependencies.iter().find_map(|urn| self.by_new_urn.get(&**urn).copied());
        let has_changed =
            before.is_none_or(|it| it.hash != after.hash) || after.kind == InputValueKind::Secret;
        let source = match recreated_dependency {
            Some(source) => has_changed.then_some(source),
            // An event log does not record dependencies, so compare values instead. Look for a
            // recreated resource with an output that equals the property's old value. For a list or
            // a map, also try each string that was in the old value but is not in the new one.
            None if after.kind == InputValueKind::Unknown => {
                let before = before?;
                let kept: HashSet<_> = after.nested_string_hashes.iter().collect();
                let removed = before.nested_string_hashes.iter().filter(|it| !kept.contains(it));
                [&before.hash]
                    .into_iter()
                    .chain(removed)
                    .find_map(|it| *self.by_output_hash.get(it)?)
            }
            None => None,
        };
        source.filter(|source| source.urn != old.urn)
    }
}

/// The properties that force a replacement, grouped by why their values change.
#[derive(Default)]
pub struct ChangedProperties<'a> {
    pub set_by_program: Vec<&'a str>,
    /// The first property whose value comes from a recreated resource, and that resource.
    pub property_from_recreated_resource: Option<(&'a str, &'a PlannedResource)>,
    /// The properties whose new values are not known until the update runs, because they come from
    /// a resource that the update changes but does not recreate.
    pub properties_with_unknown_values: Vec<&'a str>,
}

impl<'a> ChangedProperties<'a> {
    pub fn new(
        preview: &Preview,
        replacement: &'a Replacement,
        recreated: &RecreatedResources<'a>,
    ) -> Self {
        let Replacement { old, new, properties_forcing_replacement: forcing, .. } = replacement;
        let mut changed = Self::default();
        // When Pulumi deletes a resource before replacing it, it also replaces the resources that
        // depend on it. The preview does not say which property forces those replacements, so check
        // the possible causes: the inputs whose values are unknown, and the `provider` and
        // `replaceWith` options.
        let is_unnamed = forcing.is_empty() && replacement.deletes_before_creating;
        let unknown =
            new.inputs.iter().filter(|it| is_unnamed && it.kind == InputValueKind::Unknown);
        let other_resources_change = preview.counts.update > 0 || recreated.by_new_urn.len() > 1;
        let options = ["provider", "replaceWith"].into_iter().filter(|_| is_unnamed);
        let unknown = unknown.map(|input| redact_property_name(input.name.as_bytes()));
        for name in forcing.iter().map(String::as_str).chain(unknown).chain(options) {
            let (before, after) = (old.input(name), new.input(name));
            let has_same_source = before.zip(after).is_some_and(|(before, after)| {
                after.kind == InputValueKind::Unknown
                    && BTreeSet::from_iter(&before.dependencies)
                        == BTreeSet::from_iter(&after.dependencies)
            });
            if let Some(source) = recreated.find_resource_supplying_property(replacement, name) {
                changed.property_from_recreated_resource.get_or_insert((name, source));
            } else if has_same_source && other_resources_change {
                changed.properties_with_unknown_values.push(name);
            } else if !is_unnamed && before.map(|it| it.hash) != after.map(|it| it.hash) {
                changed.set_by_program.push(name);
            }
        }
        changed
    }
}
