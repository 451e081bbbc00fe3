//! Collects the conclusions about a stack. A resource that its own provider would leave alone still
//! changes if it depends on one that is replaced, and that may belong to another provider.

use std::collections::HashMap;

use super::dependents::{self, Fingerprint};
use super::resource::Stored;
use crate::core::urn::safe_urn;
use crate::state::facts::SchemaMismatch;
use crate::upgrade::facts::{Conclusion, Control, Reaction, Rehearsal, Remark, Said, Uncertainty};

/// What was learnt of one provider of one stack.
#[derive(Default)]
pub struct Outcome {
    pub rehearsal: Rehearsal,
    pub mismatches: Vec<SchemaMismatch>,
    /// By URN, with what puts the replacement in doubt.
    replaced: Vec<(String, Option<Uncertainty>)>,
    /// The resources that are unchanged unless one of those that they follow is replaced.
    waiting: Vec<(String, Vec<String>)>,
    /// The resources that are only changed, unless another takes one of these outputs as an input.
    updated: Vec<(String, Vec<Fingerprint>, Vec<Remark>)>,
}

impl Outcome {
    pub fn add(&mut self, Stored { urn, follows, values, .. }: Stored, conclusion: Conclusion) {
        let replaces =
            |it: &Remark| matches!(it.said.kind, Reaction::Replaces | Reaction::IsTainted);
        match &conclusion {
            Conclusion::Unchanged if !follows.is_empty() => {
                return self.waiting.push((urn, follows));
            }
            Conclusion::Changed(remarks) if remarks.is_empty() || remarks.iter().any(replaces) => {
                self.replaced.push((urn.clone(), None));
            }
            Conclusion::Changed(remarks) => {
                let outputs = dependents::updated_outputs(&values["outputs"], remarks);
                if !outputs.is_empty() {
                    return self.updated.push((urn, outputs, remarks.clone()));
                }
            }
            Conclusion::Inconclusive(why, remarks) if remarks.iter().any(replaces) => {
                self.replaced.push((urn.clone(), Some(*why)));
            }
            _ => {}
        }
        self.rehearsal.record(safe_urn(&urn), conclusion);
    }

    pub fn updated_outputs(&self) -> impl Iterator<Item = (&String, &Vec<Fingerprint>)> {
        self.updated.iter().map(|(urn, outputs, _)| (urn, outputs))
    }

    pub fn record_updates(&mut self, has_dependents: impl Fn(&str) -> bool) {
        for (urn, _, remarks) in self.updated.drain(..) {
            let conclusion = if has_dependents(&urn) {
                Conclusion::Inconclusive(Uncertainty::Dependents, remarks)
            } else {
                Conclusion::Changed(remarks)
            };
            self.rehearsal.record(safe_urn(&urn), conclusion);
        }
    }
}

/// Records the resources that are still waiting, in all the outcomes of one stack.
pub fn follow_replacements(outcomes: &mut [Outcome]) {
    let mut followers = HashMap::<&str, Vec<&str>>::new();
    for (urn, follows) in outcomes.iter().flat_map(|it| &it.waiting) {
        follows.iter().for_each(|followed| followers.entry(followed).or_default().push(urn));
    }
    let replaced = outcomes.iter().flat_map(|it| &it.replaced);
    let mut open: Vec<_> = replaced.map(|(urn, doubt)| (&**urn, *doubt)).collect();
    // The sure replacements are followed first.
    open.sort_by_key(|(_, doubt)| doubt.is_none());
    let mut affected = HashMap::<String, _>::new();
    while let Some((urn, doubt)) = open.pop() {
        for follower in followers.remove(urn).unwrap_or_default() {
            affected.entry(follower.into()).or_insert(doubt);
            open.push((follower, doubt));
        }
    }
    for Outcome { rehearsal, waiting, .. } in outcomes {
        for (urn, _) in waiting.drain(..) {
            let conclusion = match affected.get(&urn) {
                None => Conclusion::Unchanged,
                Some(Some(why)) => Conclusion::Inconclusive(*why, Vec::new()),
                Some(None) => Conclusion::Changed(vec![Remark {
                    urn: safe_urn(&urn),
                    said: Said::new(Reaction::FollowsReplaced),
                    control: Control::NoMove,
                    uncertainty: None,
                    ignores_changes: false,
                }]),
            };
            rehearsal.record(safe_urn(&urn), conclusion);
        }
    }
}
