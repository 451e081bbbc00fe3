//! Merges findings by cause, ranks them, and draws each stack's verdict.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::{Finding, Report, Verdict};
use crate::base::{Confidence, Severity};

impl Report {
    /// Findings that rank the same keep the order in which the checks gave them.
    pub(crate) fn merge_and_rank(&mut self) {
        let mut positions: HashMap<_, usize> = HashMap::new();
        let mut merged: Vec<Finding> = Vec::new();
        for finding in std::mem::take(&mut self.findings) {
            match positions.entry((
                finding.code,
                finding.severity,
                finding.plugin.clone(),
                finding.cause.clone(),
            )) {
                Entry::Occupied(position) => merged[*position.get()].absorb(finding),
                Entry::Vacant(position) => {
                    position.insert(merged.len());
                    merged.push(finding);
                }
            }
        }
        merged.sort_by_key(|finding| {
            Reverse((finding.observed, finding.severity, finding.confidence))
        });
        self.findings = merged;
        self.drop_repeats();
    }

    pub(crate) fn drop_repeats(&mut self) {
        let lists = self
            .findings
            .iter_mut()
            .flat_map(|f| [&mut f.stacks, &mut f.resources, &mut f.paths, &mut f.evidence]);
        for list in lists.chain([&mut self.not_checked]) {
            let mut seen = HashSet::new();
            list.retain(|item| seen.insert(item.clone()));
        }
        self.errors.dedup();
    }

    /// A finding that names no stack concerns them all. No stack is called safe for a target
    /// that could not be checked.
    pub(crate) fn give_verdicts(&mut self, is_target_checked: bool) {
        let serious = self.findings.iter().filter(|finding| finding.severity > Severity::Note);
        let serious: Vec<_> =
            serious.map(|f| (f, f.stacks.iter().collect::<HashSet<_>>())).collect();
        for stack in &mut self.stacks {
            let concerns =
                |(_, names): &&(_, HashSet<_>)| names.is_empty() || names.contains(&stack.name);
            let mut findings: Vec<_> =
                serious.iter().filter(concerns).map(|(finding, _)| *finding).collect();
            stack.verdict = match findings.iter().map(|finding| finding.severity).max() {
                Some(Severity::Error) => Some(Verdict::Blocked),
                Some(_) => Some(Verdict::NeedsEdits),
                None => is_target_checked.then_some(Verdict::Safe),
            };
            findings.sort_by_key(|finding| stage(finding));
            let mut seen = HashSet::new();
            let steps =
                findings.iter().filter_map(|finding| Some(finding.fix.first()?.text.clone()));
            let closing = findings.iter().flat_map(|finding| finding.closing_steps.clone());
            stack.steps = steps.chain(closing).filter(|step| seen.insert(step.clone())).collect();
        }
    }
}

/// The order in which to mend things: the CLI, the state, the choice of release, the machine,
/// and last the program.
fn stage(finding: &Finding) -> u8 {
    use crate::base::Code::*;
    match finding.code {
        CliTooOld | BackendLayoutRefused => 0,
        DanglingProvider | StateIntegrity | PendingOperations => 1,
        KnownBadRelease | ProviderCrash | StateMigrationFailed | VersionNotPublished
        | NoBuildForPlatform | ProviderDowngrade => 2,
        MajorUpgrade => 4,
        ResourceTypeRemoved | ResourceTypeRenamed | InputIncompatible => 5,
        _ => 3,
    }
}

impl Finding {
    fn absorb(&mut self, other: Self) {
        if other.confidence == Confidence::Certain {
            self.ask = None;
        }
        if let Some(wanted) =
            other.wanted.filter(|wanted| self.wanted.as_ref().is_some_and(|own| own != wanted))
        {
            self.evidence.push(format!("The same holds where {wanted} is wanted."));
        }
        self.confidence = self.confidence.max(other.confidence);
        self.observed |= other.observed;
        self.found = self.found.take().or(other.found);
        self.reference = self.reference.take().or(other.reference);
        self.stacks.extend(other.stacks);
        self.resources.extend(other.resources);
        self.paths.extend(other.paths);
        self.evidence.extend(other.evidence);
        if self.fix.is_empty() {
            self.fix = other.fix;
        }
    }
}
