//! Compares a stored resource with a provider's schema. Results contain property names, never
//! values.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::predicate::{IgnoreChangesPaths, is_empty_or_unknown, unwrap_secret};
use crate::core::urn::{self, PROVIDER_TYPE_PREFIX};
use crate::state::facts::signature::{
    ARCHIVE_SIGNATURE, ASSET_SIGNATURE, SPECIAL_VALUE_KEY, keys_set_by_provider_defaults,
};
use crate::state::facts::{InputMismatchKind, SchemaMismatchKind, StoredProvider, ValueShape};
use crate::state::knowledge::health::PROVIDER_SETTING_RULES;
use crate::upgrade::read::schema::{ExpectedType, Property, Schema};

type InputProblems = Vec<(String, InputMismatchKind)>;

const MAX_VISITED_VALUES: usize = 1_000_000;

/// Counts the values visited for one resource, to limit the work. A limit is needed because nested
/// union types make the number of visits grow exponentially.
#[derive(Default)]
pub struct SchemaCheckWorkBudget(Cell<usize>);

impl SchemaCheckWorkBudget {
    pub fn is_exhausted(&self) -> bool {
        self.0.get() > MAX_VISITED_VALUES
    }

    fn increment_visit_count(&self) {
        self.0.set(self.0.get() + 1);
    }
}

/// Compares a stored resource with the target version's schema. `values` is a JSON object with the
/// resource's `inputs` and `outputs`. If it is `None`, only the resource's type is checked.
///
/// If the comparison visits more than `MAX_VISITED_VALUES` values, mismatches in the inputs are
/// left out, and the result only says whether the type was removed, renamed or deprecated.
pub fn find_mismatches(
    token: &str,
    values: Option<&Value>,
    target: &Schema,
    current: Option<&Schema>,
    budget: &SchemaCheckWorkBudget,
) -> Vec<SchemaMismatchKind> {
    let mut mismatches = Vec::new();
    match target.find_resource(token) {
        // Kubernetes custom resources are not in any schema, so a Kubernetes type counts as
        // removed only if the old schema had it.
        None => {
            let existed = current.map(|schema| schema.find_resource(token).is_some());
            let schemas_list_all_types =
                !matches!(urn::package_of_type(token), "kubernetes" | "pulumi");
            return Vec::from_iter(
                existed
                    .unwrap_or(schemas_list_all_types)
                    .then_some(SchemaMismatchKind::TypeRemoved),
            );
        }
        Some((name, _)) if name != token => {
            mismatches.push(SchemaMismatchKind::TypeRenamed { to: name.into() })
        }
        Some((_, resource)) if resource.is_deprecated => {
            mismatches.push(SchemaMismatchKind::TypeDeprecated)
        }
        Some(_) => {}
    }
    let Some(values) = values else { return mismatches };
    let current_problems =
        current.map(|schema| check_inputs_against_schema(schema, token, values, budget));
    let already_invalid: BTreeSet<_> =
        current_problems.into_iter().flatten().map(|(property, _)| property).collect();
    let target_problems = check_inputs_against_schema(target, token, values, budget);
    if budget.is_exhausted() {
        return mismatches;
    }
    let ignored = IgnoreChangesPaths::new(values);
    for (property, problem) in target_problems {
        // Skip a property that the current version's schema also rejects. The current SDK would not
        // have let the user set that property, so the provider must have written it.
        if !already_invalid.contains(&property) {
            let top_level_input = property.split('.').next().unwrap_or_default();
            mismatches.push(SchemaMismatchKind::InputMismatch {
                is_in_ignore_changes: ignored.is_ignored(top_level_input),
                property,
                problem,
            });
        }
    }
    mismatches
}

fn check_inputs_against_schema(
    schema: &Schema,
    token: &str,
    values: &Value,
    budget: &SchemaCheckWorkBudget,
) -> InputProblems {
    let Some((_, resource)) = schema.find_resource(token) else { return Vec::new() };
    let inputs = values.get("inputs").unwrap_or(&Value::Null);
    let mut walker = SchemaWalker { schema, budget, problems: Vec::new() };
    if token.starts_with(PROVIDER_TYPE_PREFIX) {
        // For a provider, check only for unknown keys, excluding the keys that the engine adds.
        // Value types are not checked, because providers often store their inputs as strings.
        let is_unknown_key = |key: &&str| {
            !StoredProvider::is_input_added_by_engine(key) && !resource.inputs.contains_key(*key)
        };
        let keys = members_set_by_user(inputs).map(|(key, _)| key).filter(is_unknown_key);
        return keys.map(|key| (key.to_owned(), InputMismatchKind::Removed)).collect();
    }
    walker.check_object(inputs, &resource.inputs, &resource.required_inputs, "");
    walker.problems.sort_by(|a, b| a.0.cmp(&b.0));
    walker.problems.dedup();
    walker.problems
}

/// The object's members that the user set, excluding internal keys, empty values and provider
/// defaults.
fn members_set_by_user(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members =
        object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let defaulted_keys: BTreeSet<_> =
        object.as_object().into_iter().flat_map(keys_set_by_provider_defaults).collect();
    members.filter(move |(key, value)| {
        let blank = unwrap_secret(value).is_some_and(|value| is_empty_or_unknown(&value));
        !key.starts_with("__") && !blank && !defaulted_keys.contains(key)
    })
}

struct SchemaWalker<'s> {
    schema: &'s Schema,
    budget: &'s SchemaCheckWorkBudget,
    problems: InputProblems,
}

impl SchemaWalker<'_> {
    fn check_object(
        &mut self,
        object: &Value,
        properties: &BTreeMap<String, Property>,
        required: &[String],
        path: &str,
    ) {
        let child_path =
            |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        for (key, value) in members_set_by_user(object) {
            match properties.get(key) {
                None if PROVIDER_SETTING_RULES.inputs_added_by_providers.contains(key) => {}
                None => self.problems.push((child_path(key), InputMismatchKind::Removed)),
                Some(property) => {
                    if property.deprecated {
                        self.problems.push((child_path(key), InputMismatchKind::Deprecated));
                    }
                    self.check_value(value, property, &child_path(key));
                }
            }
        }
        for key in required.iter().filter(|key| object.get(key).is_none()) {
            if properties.get(key).is_some_and(|property| !property.has_default()) {
                self.problems.push((child_path(key), InputMismatchKind::RequiredButMissing));
            }
        }
    }

    fn check_value(&mut self, value: &Value, property: &Property, path: &str) {
        self.budget.increment_visit_count();
        if self.budget.is_exhausted() {
            return;
        }
        let Some(value) = unwrap_secret(value).filter(|value| !is_empty_or_unknown(value)) else {
            return;
        };
        let stored = match (&*value, value.get(SPECIAL_VALUE_KEY).and_then(Value::as_str)) {
            (_, Some(ASSET_SIGNATURE | ARCHIVE_SIGNATURE)) => ValueShape::Asset,
            // Skip other special values: resource references, and numbers or strings that JSON
            // cannot represent.
            (_, Some(_)) => return,
            (Value::Array(_), _) => ValueShape::List,
            (Value::Object(_), _) => ValueShape::Object,
            _ => ValueShape::Scalar,
        };
        let expected = match self.schema.expected_type(property) {
            ExpectedType::Anything => return,
            ExpectedType::OneOf(branches) => return self.check_union(&value, branches, path),
            ExpectedType::Scalar => ValueShape::Scalar,
            ExpectedType::Asset => ValueShape::Asset,
            ExpectedType::List(items) => {
                for (item, property) in
                    value.as_array().into_iter().flatten().zip(items.iter().cycle())
                {
                    self.check_value(item, property, path);
                }
                ValueShape::List
            }
            // The keys of a map are the user's data, so they are replaced with `*` in the property
            // path that is reported.
            ExpectedType::Map(values) => {
                if let (ValueShape::Object, Some(property)) = (stored, values) {
                    for (_, member) in members_set_by_user(&value) {
                        self.check_value(member, property, &format!("{path}.*"));
                    }
                }
                ValueShape::Object
            }
            ExpectedType::Object(properties) => {
                // Ignore the schema's `required` list for nested types, because that list includes
                // output properties that the inputs do not have to set.
                if stored == ValueShape::Object {
                    self.check_object(&value, properties, &[], path);
                }
                ValueShape::Object
            }
        };
        if stored != expected {
            self.problems.push((
                path.into(),
                InputMismatchKind::WrongValueShape { actual: stored, expected },
            ));
        }
    }

    /// Reports the problems of the union branch that matches best.
    fn check_union(&mut self, value: &Value, branches: &[Property], path: &str) {
        let check_branch = |branch| {
            let mut walker =
                SchemaWalker { schema: self.schema, budget: self.budget, problems: Vec::new() };
            walker.check_value(value, branch, path);
            walker.problems
        };
        let error_count = |problems: &InputProblems| {
            problems.iter().filter(|(_, problem)| *problem != InputMismatchKind::Deprecated).count()
        };
        let best = branches.iter().map(check_branch).min_by_key(error_count);
        self.problems.extend(best.unwrap_or_default());
    }
}
