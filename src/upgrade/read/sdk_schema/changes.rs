//! Compares two releases of a Node SDK, to write a built-in record of what a major release changes.

use std::collections::BTreeMap;

use super::node::GRAMMAR;
use super::reader::Reader;
use crate::core::sys::Host;
use crate::core::urn::PROVIDER_PREFIX;
use crate::core::{MachinePath, Version};
use crate::state::facts::{InputProblem, ValueShape};
use crate::state::knowledge::health::SETTINGS;
use crate::upgrade::knowledge::majors;
use crate::upgrade::knowledge::sdk_changes::{Alteration, Row};
use crate::upgrade::read::schema::{Expected, Property, Schema};

/// Some types nest in themselves, and each level would repeat their changes many times over.
const MAX_DEPTH: usize = 5;

/// The rows for the types of `package` between two unpacked SDKs. What a hand-written record of the
/// new release covers is left out.
pub fn between_releases(
    host: &Host,
    package: &str,
    roots: [MachinePath; 2],
    to: &Version,
) -> Vec<Row> {
    let [mut old, mut new] = roots.map(|root| Reader::new(host, &GRAMMAR, root, false));
    let by_hand =
        majors::of(package).iter().filter(|it| it.to == to.major()).flat_map(|it| &it.changes);
    let by_hand: Vec<_> = by_hand.collect();
    let mut rows = Vec::new();
    for token in old.all_tokens().into_iter().chain([format!("{PROVIDER_PREFIX}{package}")]) {
        let is_by_hand =
            |path: Option<&str>| by_hand.iter().any(|change| change.covers(&token, path));
        if is_by_hand(None) || !old.load(&token) || !new.load(&token) {
            continue;
        }
        let mut found = alterations(&token, &old.schema, &new.schema);
        found.retain(|it| !matches!(it, Alteration::Input { path, .. } if is_by_hand(Some(path))));
        rows.extend(found.into_iter().map(|alteration| Row { token: token.clone(), alteration }));
    }
    rows
}

fn alterations(token: &str, old: &Schema, new: &Schema) -> Vec<Alteration> {
    let Some((_, before)) = old.resource(token) else { return Vec::new() };
    let Some((present, after)) = new.resource(token) else { return vec![Alteration::Removed] };
    let is_provider = token.starts_with(PROVIDER_PREFIX);
    let mut walk = Walk { old, new, is_provider, found: Vec::new() };
    walk.found.extend((present != token).then(|| Alteration::Renamed { to: present.into() }));
    walk.object(&before.inputs, &after.inputs, "", 1);
    for name in after.required.iter().filter(|it| !is_provider && !before.required.contains(it)) {
        walk.found.push(Alteration::Input { path: name.clone(), problem: InputProblem::Required });
    }
    walk.found
}

struct Walk<'s> {
    old: &'s Schema,
    new: &'s Schema,
    /// A provider stores its settings as text, so only their names can be compared.
    is_provider: bool,
    found: Vec<Alteration>,
}

type Properties = BTreeMap<String, Property>;

impl Walk<'_> {
    fn object(&mut self, before: &Properties, after: &Properties, above: &str, depth: usize) {
        for (name, property) in before.iter().filter(|(name, _)| !SETTINGS.added_inputs.has(name)) {
            let path = format!("{above}{name}");
            match after.get(name) {
                None => self.found.push(Alteration::Input { path, problem: InputProblem::Removed }),
                Some(_) if self.is_provider => {}
                Some(now) => self.value(property, now, path, depth),
            }
        }
    }

    fn value(&mut self, before: &Property, after: &Property, path: String, depth: usize) {
        match (self.old.expected(before), self.new.expected(after)) {
            (Expected::List(Some(before)), Expected::List(Some(after)))
                if !path.ends_with("[]") =>
            {
                self.value(before, after, format!("{path}[]"), depth);
            }
            (Expected::Object(before), Expected::Object(after)) if depth < MAX_DEPTH => {
                self.object(before, after, &format!("{path}."), depth + 1);
            }
            (before, after) => {
                if let Some((stored, expected)) = shape(&before).zip(shape(&after))
                    && stored != expected
                    && !path.ends_with("[]")
                {
                    let problem = InputProblem::Shape { stored, expected };
                    self.found.push(Alteration::Input { path, problem });
                }
            }
        }
    }
}

fn shape(expected: &Expected) -> Option<ValueShape> {
    match expected {
        Expected::Scalar => Some(ValueShape::Scalar),
        Expected::List(_) => Some(ValueShape::List),
        Expected::Map(_) | Expected::Object(_) => Some(ValueShape::Object),
        Expected::Anything | Expected::Asset | Expected::OneOf(_) => None,
    }
}
