//! Compares two versions of a Node SDK to generate the built-in list of a major version's breaking
//! changes.

use std::collections::BTreeMap;

use super::node::SDK_LAYOUT;
use super::reader::SdkReader;
use crate::core::sys::HostSystem;
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::core::{MachinePath, Version};
use crate::state::facts::{InputMismatchKind, ValueShape};
use crate::state::knowledge::health::PROVIDER_SETTING_RULES;
use crate::upgrade::knowledge::majors;
use crate::upgrade::knowledge::sdk_changes::{SchemaChange, SdkChangeRow};
use crate::upgrade::read::schema::{ExpectedType, Property, Schema};

/// The maximum nesting depth to compare. Some types are recursive, so without a limit the same
/// change would be listed again at every depth.
const MAX_NESTING_DEPTH: usize = 5;

/// Returns the changes to the resource types of `package` between two unpacked SDKs. A change is
/// omitted if the hand-written notes on breaking changes in `knowledge::majors` already describe
/// it.
pub fn find_changes_between_sdk_versions(
    host: &HostSystem,
    package: &str,
    roots: [MachinePath; 2],
    to: &Version,
) -> Vec<SdkChangeRow> {
    let [mut old, mut new] = roots.map(|root| SdkReader::new(host, &SDK_LAYOUT, root, false));
    let handwritten = majors::major_versions_of_package(package)
        .iter()
        .filter(|it| it.major_number == to.major())
        .flat_map(|it| &it.changes);
    let handwritten: Vec<_> = handwritten.collect();
    let mut rows = Vec::new();
    for token in
        old.all_type_tokens().into_iter().chain([format!("{PROVIDER_TYPE_PREFIX}{package}")])
    {
        let is_handwritten = |path: Option<&str>| {
            handwritten.iter().any(|change| change.is_about_type_or_input(&token, path))
        };
        if is_handwritten(None)
            || !old.load_resource_type(&token)
            || !new.load_resource_type(&token)
        {
            continue;
        }
        let mut changes = find_schema_changes_for_type(&token, &old.schema, &new.schema);
        changes.retain(
            |it| !matches!(it, SchemaChange::Input { path, .. } if is_handwritten(Some(path))),
        );
        rows.extend(
            changes.into_iter().map(|change| SdkChangeRow { type_token: token.clone(), change }),
        );
    }
    rows
}

fn find_schema_changes_for_type(token: &str, old: &Schema, new: &Schema) -> Vec<SchemaChange> {
    let Some((_, before)) = old.find_resource(token) else { return Vec::new() };
    let Some((current_token, after)) = new.find_resource(token) else {
        return vec![SchemaChange::Removed];
    };
    let is_for_provider_resource = token.starts_with(PROVIDER_TYPE_PREFIX);
    let mut diff = SchemaDiff { old, new, is_for_provider_resource, changes: Vec::new() };
    diff.changes.extend(
        (current_token != token).then(|| SchemaChange::Renamed { to: current_token.into() }),
    );
    diff.compare_objects(&before.inputs, &after.inputs, "", 1);
    for name in after
        .required_inputs
        .iter()
        .filter(|it| !is_for_provider_resource && !before.required_inputs.contains(it))
    {
        diff.changes.push(SchemaChange::Input {
            path: name.clone(),
            problem: InputMismatchKind::RequiredButMissing,
        });
    }
    diff.changes
}

struct SchemaDiff<'s> {
    old: &'s Schema,
    new: &'s Schema,
    /// Whether the resource type is a provider. A provider stores all its settings as strings, so
    /// only the settings' names are compared, and not their types.
    is_for_provider_resource: bool,
    changes: Vec<SchemaChange>,
}

type PropertiesByName = BTreeMap<String, Property>;

impl SchemaDiff<'_> {
    fn compare_objects(
        &mut self,
        before: &PropertiesByName,
        after: &PropertiesByName,
        prefix: &str,
        depth: usize,
    ) {
        for (name, property) in before
            .iter()
            .filter(|(name, _)| !PROVIDER_SETTING_RULES.inputs_added_by_providers.contains(name))
        {
            let path = format!("{prefix}{name}");
            match after.get(name) {
                None => self
                    .changes
                    .push(SchemaChange::Input { path, problem: InputMismatchKind::Removed }),
                Some(_) if self.is_for_provider_resource => {}
                Some(now) => self.compare_values(property, now, path, depth),
            }
        }
    }

    fn compare_values(&mut self, before: &Property, after: &Property, path: String, depth: usize) {
        match (self.old.expected_type(before), self.new.expected_type(after)) {
            (ExpectedType::List(Some(before)), ExpectedType::List(Some(after)))
                if !path.ends_with("[]") =>
            {
                self.compare_values(before, after, format!("{path}[]"), depth);
            }
            (ExpectedType::Object(before), ExpectedType::Object(after))
                if depth < MAX_NESTING_DEPTH =>
            {
                self.compare_objects(before, after, &format!("{path}."), depth + 1);
            }
            (before, after) => {
                if let Some((stored, expected)) =
                    value_shape_of_type(&before).zip(value_shape_of_type(&after))
                    && stored != expected
                    && !path.ends_with("[]")
                {
                    let problem = InputMismatchKind::WrongValueShape { actual: stored, expected };
                    self.changes.push(SchemaChange::Input { path, problem });
                }
            }
        }
    }
}

fn value_shape_of_type(expected: &ExpectedType) -> Option<ValueShape> {
    match expected {
        ExpectedType::Scalar => Some(ValueShape::Scalar),
        ExpectedType::List(_) => Some(ValueShape::List),
        ExpectedType::Map(_) | ExpectedType::Object(_) => Some(ValueShape::Object),
        ExpectedType::Anything | ExpectedType::Asset | ExpectedType::OneOf(_) => None,
    }
}
