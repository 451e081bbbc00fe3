//! Makes one finding of all that share a cause, and ranks them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::advice::{Command, Purpose};
use crate::base::{Confidence, drop_repeats};
use crate::finding::{Evidence, Finding};

/// What a log shows comes first, then the more severe, then the surer. Findings that rank the same
/// keep the order in which the checks gave them.
pub fn by_cause(findings: Vec<Finding>) -> Vec<Finding> {
    let mut positions: HashMap<_, usize> = HashMap::new();
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        if let Some(cause) = finding.cause {
            match positions.entry((finding.code, finding.severity, finding.plugin.clone(), cause)) {
                Entry::Occupied(position) => {
                    absorb(&mut merged[*position.get()], finding);
                    continue;
                }
                Entry::Vacant(position) => drop(position.insert(merged.len())),
            }
        }
        merged.push(finding);
    }
    for finding in &mut merged {
        drop_repeats(&mut finding.stacks);
    }
    merged.sort_by_cached_key(|it| Reverse((it.is_seen(), it.severity, it.confidence)));
    merged
}

/// The first finding of a cause speaks for the later ones.
fn absorb(first: &mut Finding, later: Finding) {
    if later.confidence == Confidence::Certain {
        first.ask = None;
    }
    if let Some((own, wanted)) = first.wanted.as_ref().zip(later.wanted)
        && *own != wanted
    {
        first
            .evidence
            .push(Evidence::Sentence(format!("The same holds where {wanted} is wanted.")));
    }
    first.confidence = first.confidence.max(later.confidence);
    first.found = first.found.take().or(later.found);
    first.reference = first.reference.take().or(later.reference);
    first.stacks.extend(later.stacks);
    first.resources.extend(later.resources);
    first.paths.extend(later.paths);
    first.evidence.extend(later.evidence);
    if first.fix.is_empty() {
        first.fix = later.fix;
    } else {
        // Each version that is wanted must be installed before the copy that serves them all goes.
        let installs = later.fix.into_iter().filter(|step| {
            step.purpose == Purpose::Prepare
                && matches!(step.command, Some(Command::InstallPlugin(_)))
        });
        first.fix.splice(0..0, installs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Code, Severity};

    #[test]
    fn the_cause_decides_and_the_wording_does_not() {
        let finding = |message| Finding::new(Code::PluginBroken, Severity::Error, message);
        assert_eq!(by_cause(vec![finding("a").cause(1), finding("b").cause(1)]).len(), 1);
        assert_eq!(by_cause(vec![finding("a").cause(1), finding("a").cause(2)]).len(), 2);
        assert_eq!(by_cause(vec![finding("a"), finding("a")]).len(), 2);
    }
}
