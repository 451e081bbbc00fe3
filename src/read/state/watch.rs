//! Decides which resources are worth a second, full parse, and records what it shows.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem::{Finder, find};
use serde_json::Value;

use super::entry::{Entry, Members};
use super::provider::safe_urn;
use super::window::lossy;
use super::{predicate, schema_fit};
use crate::facts::urn::{self, PROVIDER_PREFIX, Urn};
use crate::facts::{Answer, Certainty, Misfit, Provider, Stack};
use crate::knowledge::Question;
use crate::knowledge::known_bad::{CLI_PACKAGE, Release};
use crate::knowledge::majors::MAJORS;
use crate::read::schema::Schema;

/// Typed values that no feature announces, by the name that the CLI rules use.
const SPECIAL_VALUES: [(&str, &str); 2] = [
    ("NaN or infinity", "\"8ad145fe-0d11-4827-bfd7-1abcbf086f5c\""),
    ("a byte string", "\"803fd3297a5875dc03ca845dda5d2a98\""),
];
static TYPED_VALUE: LazyLock<Finder> = LazyLock::new(|| Finder::new(predicate::SIGNATURE));

/// What to find out about resources. It is built before any state is read.
#[derive(Default)]
pub struct Watch<'k> {
    questions: Vec<Asked<'k>>,
    /// When present, a question is put only where one of these releases is in use.
    suspects: Option<Vec<&'k Release>>,
    /// By package.
    pub schemas: BTreeMap<String, SchemaPair>,
    /// Also look for what matters to older CLIs only.
    pub for_older_clis: bool,
}

pub struct SchemaPair {
    pub target: Schema,
    pub current: Option<Schema>,
}

struct Asked<'k> {
    id: &'k str,
    package: &'k str,
    question: &'k Question,
}

impl<'k> Watch<'k> {
    /// For judging the pinned versions. Most stacks then need no second parse at all.
    pub fn for_pins(releases: &'k [Release]) -> Self {
        let can_strike = |release: &&Release| !release.crossing && !release.log_only;
        Self { suspects: Some(releases.iter().filter(can_strike).collect()), ..Self::of(releases) }
    }

    /// For judging any version, now or from a snapshot.
    pub fn for_any_target(releases: &'k [Release]) -> Self {
        let mut watch = Self { for_older_clis: true, ..Self::of(releases) };
        for major in MAJORS.iter() {
            watch.questions.extend(major.changes.iter().map(|change| Asked {
                id: &change.id,
                package: &major.package,
                question: &change.state,
            }));
        }
        watch
    }

    fn of(releases: &'k [Release]) -> Self {
        let ask = |release: &'k Release| {
            Some(Asked {
                id: &release.id,
                package: &release.package,
                question: release.state.as_ref()?,
            })
        };
        Self { questions: releases.iter().filter_map(ask).collect(), ..Self::default() }
    }

    pub fn question_ids(&self) -> BTreeSet<String> {
        self.questions.iter().map(|asked| asked.id.to_owned()).collect()
    }

    /// Once one release of a package applies, all its questions are needed to find a safe one.
    fn is_suspect(&self, provider: &Provider) -> bool {
        let applies = |release: &&Release| {
            release.package == provider.package
                && provider.package_version.as_ref().is_some_and(|it| release.affects(it))
        };
        self.suspects.iter().flatten().any(applies)
    }
}

/// The watch over one deployment.
pub struct Watcher<'w> {
    watch: &'w Watch<'w>,
    /// The questions for each type met since the last provider.
    by_type: HashMap<Box<str>, Vec<&'w Asked<'w>>>,
    /// The questions that are not ruled out by the providers so far.
    open: Vec<&'w Asked<'w>>,
    /// By provider index, the questions whose answer holds for the provider's resources.
    inherited: Vec<(usize, &'w str, Certainty)>,
}

impl<'w> Watcher<'w> {
    pub fn new(watch: &'w Watch) -> Self {
        let open = match watch.suspects {
            None => watch.questions.iter().collect(),
            Some(_) => watch
                .questions
                .iter()
                .filter(|asked| watch.for_older_clis && asked.package == CLI_PACKAGE)
                .collect(),
        };
        Self { watch, by_type: HashMap::default(), open, inherited: Vec::new() }
    }

    /// `provider` is the entry's provider, or the entry itself if it is one.
    pub fn observe(
        &mut self,
        entry: &Entry,
        json: &[u8],
        provider: Option<usize>,
        stack: &mut Stack,
    ) {
        if self.watch.for_older_clis && TYPED_VALUE.find(json).is_some() {
            for (name, _) in
                SPECIAL_VALUES.iter().filter(|(_, value)| find(json, value.as_bytes()).is_some())
            {
                *stack.fields.entry((*name).into()).or_default() += 1;
            }
        }
        let is_provider = entry.type_token.starts_with(PROVIDER_PREFIX);
        if let Some(new) =
            stack.providers.last().filter(|new| is_provider && self.watch.is_suspect(new))
        {
            self.open.retain(|asked| asked.package != new.package);
            self.open
                .extend(self.watch.questions.iter().filter(|asked| asked.package == new.package));
            self.by_type.clear();
        }
        // The old provider removes a replaced copy, so no target ever sees it.
        if entry.delete {
            return;
        }
        let values = LazyCell::new(|| values(json));
        if !entry.external && !self.open.is_empty() {
            self.ask(entry, || values.as_ref(), provider, stack);
        }
        let package = match provider {
            Some(index) => &stack.providers[index].package,
            None => urn::package_of(&entry.type_token),
        };
        if let Some(schemas) = self.watch.schemas.get(package).filter(|_| entry.custom) {
            let kinds = schema_fit::misfits(entry, values.as_ref(), schemas);
            let package = package.to_owned();
            stack.misfits.extend(kinds.into_iter().map(|kind| Misfit {
                package: package.clone(),
                urn: safe_urn(&entry.urn),
                type_token: entry.type_token.to_string(),
                kind,
            }));
        }
        if LazyCell::get(&values).is_some_and(Option::is_none) {
            let urn = safe_urn(&entry.urn);
            stack.gaps.insert(format!("The values of {urn} are nested too deeply to be checked."));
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
        for &(_, id, certainty) in self.inherited.iter().filter(|(of, ..)| Some(*of) == provider) {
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
            match provider.filter(|_| question.names_users) {
                Some(index) => self.inherited.push((index, id, certainty)),
                None => record(id, &entry.urn, certainty),
            }
        }
    }
}

/// The parts of one resource that questions are about. They never leave this reader.
fn values(json: &[u8]) -> Option<Value> {
    let json = lossy(json);
    let resource = Members::of(&json);
    let parts = ["inputs", "outputs", "ignoreChanges"].into_iter().filter_map(|key| {
        Some(serde_json::from_str(resource.field(key)?).map(|value| (key.to_owned(), value)))
    });
    parts.collect::<Result<_, _>>().ok().map(Value::Object)
}
