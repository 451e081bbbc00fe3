//! Puts the resources of providers with one configuration to the target, in batches, and what the
//! target objects to, to the pinned release.

use std::collections::BTreeMap;

use super::conclusion::{Evidence, Observation, Trial};
use super::outcome::Outcome;
use super::questions::{self, Answer};
use super::resource::Stored;
use super::session::{Launcher, Session};
use super::stand_ins::StandIn;
use crate::core::urn::safe_urn;
use crate::state::facts::{InputProblem, MismatchKind, SchemaMismatch};
use crate::state::read::{StoredEntry, schema_fit};
use crate::upgrade::facts::{
    Conclusion, Control, ControlPlugin, Hindrance, Reaction, Remark, Said, Uncertainty,
};
use crate::upgrade::read::schema::Schema;

const BATCH: usize = 64;
const BATCH_BYTES: usize = 4 << 20;

pub struct Group<'a> {
    launcher: Launcher<'a>,
    target: Result<Session<'a>, Hindrance>,
    /// What it said of the configuration, which bears on every resource.
    of_provider: Vec<Remark>,
    /// Started only once it is needed.
    control: Option<Result<Session<'a>, Hindrance>>,
    batch: Vec<(usize, Stored)>,
    batch_bytes: usize,
    outcomes: BTreeMap<usize, Outcome>,
}

impl<'a> Group<'a> {
    /// `members` has each part, with its provider's URN.
    pub fn new(launcher: Launcher<'a>, members: Vec<(usize, &str)>) -> Self {
        let pair = launcher.pair;
        let target = (pair.target.as_ref().map_err(Clone::clone))
            .and_then(|path| Session::open(launcher, path, pair.version.as_ref()));
        let (of_provider, batch, outcomes) = Default::default();
        let mut group =
            Self { launcher, target, of_provider, control: None, batch, batch_bytes: 0, outcomes };
        group.of_provider = group.remarks_on_configuration();
        for (part, urn) in members {
            let remarks =
                group.of_provider.iter().map(|it| Remark { urn: urn.into(), ..it.clone() });
            group.outcomes.entry(part).or_default().rehearsal.remarks.extend(remarks);
        }
        group
    }

    fn remarks_on_configuration(&mut self) -> Vec<Remark> {
        let observations = match &self.target {
            Ok(target) => target.of_configuration().to_vec(),
            Err(Hindrance::WillNotConfigure { quote, may_lack_access: false }) => {
                let said =
                    Said { quote: Some(quote.clone()), ..Said::new(Reaction::FailsConfiguration) };
                vec![said.into()]
            }
            Err(_) => Vec::new(),
        };
        if observations.is_empty() {
            return Vec::new();
        }
        let trial = |observations| Trial { observations, ..Trial::default() };
        let control = self.control().map(|it| trial(it.of_configuration().to_vec()));
        // A failure is laid to the release only if another release takes the same configuration.
        let is_comparable = control.is_some() && self.launcher.settings.withheld.is_empty();
        let doubted = |Observation { said, rests_on }| {
            let is_unproven = said.kind == Reaction::FailsConfiguration && !is_comparable;
            Observation { said, rests_on: rests_on.or(is_unproven.then_some(Uncertainty::Setting)) }
        };
        let evidence = Evidence {
            urn: "",
            ignores_changes: false,
            target: trial(observations.into_iter().map(doubted).collect()),
            second: None,
            control_plugin: &self.launcher.pair.control,
            control,
        };
        let mut remarks = evidence.remarks();
        // A plugin that is not configured at all is reported with the resources that were not asked.
        remarks.retain(|it| self.target.is_ok() || it.uncertainty.is_none());
        remarks
    }

    pub fn add(&mut self, part: usize, entry: &StoredEntry) {
        let stored = self.target.as_ref().map_err(Clone::clone);
        match stored.and_then(|_| Stored::of(entry).ok_or(Hindrance::TooLarge)) {
            Ok(stored) => self.batch.push((part, stored)),
            Err(hindrance) => {
                self.outcome(part).rehearsal.leave_out(safe_urn(entry.urn), &hindrance)
            }
        }
        self.batch_bytes += entry.bytes();
        if self.batch.len() >= BATCH || self.batch_bytes >= BATCH_BYTES {
            self.ask();
        }
    }

    pub fn finish(mut self) -> BTreeMap<usize, Outcome> {
        self.ask();
        self.outcomes
    }

    fn outcome(&mut self, part: usize) -> &mut Outcome {
        self.outcomes.entry(part).or_default()
    }

    fn control(&mut self) -> Option<&mut Session<'a>> {
        let (launcher, pair) = (self.launcher, self.launcher.pair);
        let ControlPlugin::At(path) = &pair.control else { return None };
        let open = || Session::open(launcher, path, pair.pinned.as_ref());
        self.control.get_or_insert_with(open).as_mut().ok()
    }

    fn ask(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let Ok(target) = &mut self.target else { return };
        let resources: Vec<_> = batch.iter().map(|(_, stored)| stored).collect();
        let answers = questions::ask(target, &resources, StandIn::USUAL);
        let needs_control = |answer: &Answer| answer.as_ref().is_ok_and(Trial::needs_control);
        let flagged = resources.iter().zip(&answers).filter(|(_, answer)| needs_control(answer));
        let flagged: Vec<_> = flagged.map(|(stored, _)| *stored).collect();
        let control = if flagged.is_empty() { None } else { self.control() };
        let of_control = control.map(|it| questions::ask(it, &flagged, StandIn::USUAL));
        let mut of_control = of_control.into_iter().flatten();
        for ((part, stored), answer) in batch.into_iter().zip(answers) {
            let control = needs_control(&answer).then(|| of_control.next()?.ok()).flatten();
            let urn = safe_urn(&stored.urn);
            let trial = match answer {
                Ok(trial) => trial,
                Err(hindrance) => {
                    self.outcome(part).rehearsal.leave_out(urn, &hindrance);
                    continue;
                }
            };
            let mismatches = self.mismatches(&stored, &trial.observations);
            let conclusion = self.gather(&urn, &stored, trial, control).conclude();
            let conclusion = self.with_provider(conclusion);
            let outcome = self.outcome(part);
            outcome.mismatches.extend(mismatches);
            outcome.add(stored, conclusion);
        }
    }

    /// Asks again with other stand-ins, where that can settle something.
    fn gather<'e>(
        &mut self,
        urn: &'e str,
        stored: &Stored,
        mut target: Trial,
        mut control: Option<Trial>,
    ) -> Evidence<'e>
    where
        'a: 'e,
    {
        if control.as_ref().is_some_and(|control| target.has_wrong_stand_in(control)) {
            let mut retries = StandIn::OTHER_FORMS.into_iter().filter_map(|form| {
                let of_control = questions::ask_one(self.control()?, stored, form).ok()?;
                Some((self.ask_target(stored, form)?, of_control))
            });
            if let Some(better) =
                retries.find(|(target, control)| !target.has_wrong_stand_in(control))
            {
                (target, control) = (better.0, Some(better.1));
            }
        }
        let second =
            target.needs_second_stand_in().then(|| self.ask_target(stored, StandIn::EMPTY));
        Evidence {
            urn,
            ignores_changes: !stored.ignored().is_empty(),
            target,
            second: second.flatten(),
            control_plugin: &self.launcher.pair.control,
            control,
        }
    }

    fn ask_target(&mut self, stored: &Stored, stand_in: StandIn) -> Option<Trial> {
        questions::ask_one(self.target.as_mut().ok()?, stored, stand_in).ok()
    }

    /// A resource is replaced with its provider, and is in doubt if the provider's configuration is.
    fn with_provider(&self, conclusion: Conclusion) -> Conclusion {
        let is_replaced = self.of_provider.iter().any(|it| it.said.kind == Reaction::Replaces);
        let is_of_move =
            |it: &Remark| it.said.kind != Reaction::Updates && it.control != Control::Agrees;
        match (conclusion, self.of_provider.iter().find_map(|it| it.uncertainty)) {
            (Conclusion::Unchanged, Some(why)) => Conclusion::Inconclusive(why, Vec::new()),
            (Conclusion::Changed(remarks), Some(why)) if !remarks.iter().any(is_of_move) => {
                Conclusion::Inconclusive(why, remarks)
            }
            (Conclusion::Unchanged, None) if is_replaced => Conclusion::Changed(Vec::new()),
            (conclusion, _) => conclusion,
        }
    }

    /// What the plugins' schemas add to the target's answer. Many providers pass over an input that
    /// they no longer know, though the program must then lose it.
    fn mismatches(&mut self, stored: &Stored, observed: &[Observation]) -> Vec<SchemaMismatch> {
        let pair = self.launcher.pair;
        let schema = self.target.as_ref().ok().and_then(|it| it.schema.clone());
        let Some(target) = schema.filter(|_| pair.fits_schema) else { return Vec::new() };
        let is_news = |kind: &MismatchKind| match kind {
            MismatchKind::TypeRemoved
            | MismatchKind::Input { problem: InputProblem::Required, .. } => false,
            MismatchKind::Input { property, .. } => {
                !observed.iter().any(|Observation { said, .. }| {
                    said.kind == Reaction::Refuses
                        && said.property.as_deref() == property.split('.').next()
                })
            }
            _ => true,
        };
        let against = |current: Option<&Schema>| {
            let resource =
                schema_fit::Resource { token: &stored.type_token, values: Some(&stored.values) };
            let mut kinds = resource.mismatches(&target, current, &schema_fit::Steps::default());
            kinds.retain(is_news);
            kinds
        };
        if against(None).is_empty() {
            return Vec::new();
        }
        let current = self.control().and_then(|it| it.schema.clone());
        let mismatch = |kind| SchemaMismatch {
            package: pair.package.clone(),
            urn: safe_urn(&stored.urn),
            type_token: stored.type_token.clone(),
            kind,
        };
        against(current.as_deref()).into_iter().map(mismatch).collect()
    }
}
