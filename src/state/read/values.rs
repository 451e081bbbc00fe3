//! Parses a resource a second time where a question or a schema needs its values, records what
//! they show, and drops them.

use std::cell::LazyCell;
use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem::{Finder, find};
use serde_json::Value;

use super::entry::Entry;
use super::plan::{Asked, ReadPlan};
use super::stored_values::values;
use super::{predicate, schema_fit};
use crate::core::urn::{self, Urn, safe_urn};
use crate::state::facts::graph::Flags;
use crate::state::facts::signature::SIGNATURE;
use crate::state::facts::{Answer, Certainty, Provider, SchemaMismatch, Stack, StackGap};
use crate::upgrade::knowledge::sdk_changes;

/// Typed values that no feature announces, by the name that the CLI rules use.
const SPECIAL_VALUES: [(&str, &str); 2] = [
    ("NaN or infinity", "\"8ad145fe-0d11-4827-bfd7-1abcbf086f5c\""),
    ("a byte string", "\"803fd3297a5875dc03ca845dda5d2a98\""),
];
static TYPED_VALUE: LazyLock<Finder> = LazyLock::new(|| Finder::new(SIGNATURE));

/// Puts a plan's questions to the resources of one deployment.
pub struct ValueReader<'p> {
    plan: &'p ReadPlan<'p>,
    /// The questions that the plan and the providers so far have raised.
    open: Vec<Asked<'p>>,
    /// Those of them that cover each type.
    by_type: HashMap<Box<str>, Vec<Asked<'p>>>,
    /// By provider index, the questions whose answer holds for the provider's resources.
    inherited: HashMap<usize, Vec<(&'p str, Certainty)>>,
}

impl<'p> ValueReader<'p> {
    pub fn new(plan: &'p ReadPlan) -> Self {
        let open = plan.first_questions();
        Self { plan, open, by_type: HashMap::default(), inherited: HashMap::default() }
    }

    pub fn meet(&mut self, provider: &Provider) {
        if self.open.iter().any(|asked| asked.package == provider.package) {
            return;
        }
        let raised = self.plan.questions_for(provider);
        if !raised.is_empty() {
            self.open.extend(raised);
            self.by_type.clear();
        }
    }

    /// `provider` is the entry's provider, or the entry itself if it is one.
    pub fn read(&mut self, entry: &Entry, json: &[u8], provider: Option<usize>, stack: &mut Stack) {
        if self.plan.for_older_clis && TYPED_VALUE.find(json).is_some() {
            for (name, _) in
                SPECIAL_VALUES.iter().filter(|(_, value)| find(json, value.as_bytes()).is_some())
            {
                *stack.fields.entry((*name).into()).or_default() += 1;
            }
        }
        // The old provider removes a replaced copy, so no target ever sees it.
        if entry.flags.contains(Flags::DELETE) {
            return;
        }
        let values = LazyCell::new(|| values(json));
        if !entry.flags.contains(Flags::EXTERNAL) && !self.open.is_empty() {
            self.ask(entry, || values.as_ref(), provider, stack);
        }
        if self.plan.asks_all {
            ask_about_major_releases(entry, || values.as_ref(), provider, stack);
        }
        let package = match provider {
            Some(index) => &stack.providers[index].package,
            None => urn::package_of(&entry.type_token),
        };
        if let Some(schemas) = self.plan.schemas.get(package)
            && entry.flags.contains(Flags::CUSTOM)
        {
            let steps = schema_fit::Steps::default();
            let managed = values.as_ref().filter(|_| !entry.flags.contains(Flags::EXTERNAL));
            let resource = schema_fit::Resource { token: &entry.type_token, values: managed };
            let kinds = resource.mismatches(&schemas.target, schemas.current.as_ref(), &steps);
            if steps.ran_out() {
                stack.gaps.insert(StackGap::DeepValues { urn: safe_urn(&entry.urn) });
            }
            let package = package.to_owned();
            stack.schema_mismatches.extend(kinds.into_iter().map(|kind| SchemaMismatch {
                package: package.clone(),
                urn: safe_urn(&entry.urn),
                type_token: entry.type_token.to_string(),
                kind,
            }));
        }
        if LazyCell::get(&values).is_some_and(Option::is_none) {
            stack.gaps.insert(StackGap::DeepValues { urn: safe_urn(&entry.urn) });
        }
    }

    fn ask<'v>(
        &mut self,
        entry: &Entry,
        values: impl Fn() -> Option<&'v Value>,
        provider: Option<usize>,
        stack: &mut Stack,
    ) {
        let mut record = |id: &str, urn: &str, certainty| {
            let answer = Answer { urn: safe_urn(urn), provider, certainty };
            stack.answers.entry(id.into()).or_default().push(answer);
        };
        for &(id, certainty) in
            provider.and_then(|it| self.inherited.get(&it)).into_iter().flatten()
        {
            record(id, &entry.urn, certainty);
        }
        if !self.by_type.contains_key(&*entry.type_token) {
            let covering =
                self.open.iter().filter(|asked| asked.question.covers(&entry.type_token));
            self.by_type.insert(entry.type_token.as_ref().into(), covering.copied().collect());
        }
        for Asked { id, question, .. } in &self.by_type[&*entry.type_token] {
            let parent_type = || Urn::parse(&entry.parent).map(|parent| parent.own_type());
            if question.parent_type.as_deref().is_some_and(|wanted| parent_type() != Some(wanted)) {
                continue;
            }
            let certainty = if question.needs_values() {
                values().and_then(|values| predicate::answer(question, values))
            } else {
                Some(Certainty::Yes)
            };
            let Some(certainty) = certainty else { continue };
            if question.names_parent {
                record(id, &entry.parent, certainty);
            }
            match provider {
                Some(index) if question.names_users => {
                    self.inherited.entry(index).or_default().push((id, certainty))
                }
                _ => record(id, &entry.urn, certainty),
            }
        }
    }
}

/// Only the releases after the pinned one are asked about. A resource that is only read has no inputs
/// of the program's.
fn ask_about_major_releases<'v>(
    entry: &Entry,
    values: impl Fn() -> Option<&'v Value>,
    provider: Option<usize>,
    stack: &mut Stack,
) {
    let package = urn::package_of(&entry.type_token);
    let pinned = provider.and_then(|index| stack.providers[index].version_or_hint());
    let later = sdk_changes::of(package).filter(|it| it.is_crossed(pinned.as_ref(), &it.to));
    for change in later.flat_map(|record| record.changes_of(&entry.type_token)) {
        let has_inputs = entry.flags & (Flags::CUSTOM | Flags::EXTERNAL) == Flags::CUSTOM;
        let certainty = if change.question.needs_values() {
            has_inputs.then(|| predicate::answer(&change.question, values()?)).flatten()
        } else {
            Some(Certainty::Yes)
        };
        if let Some(certainty) = certainty {
            let answer = Answer { urn: safe_urn(&entry.urn), provider, certainty };
            stack.answers.entry(change.id.clone()).or_default().push(answer);
        }
    }
}
