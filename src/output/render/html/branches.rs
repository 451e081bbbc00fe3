//! Sorts a stack's resources under their providers, and marks those that a finding names.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::parts::Level;
use crate::core::Severity;
use crate::diagnose::code::Code;
use crate::output::report::{BrokenReference, PinnedProvider, Relation, Report, Resource, Stack};

/// What the errors and warnings name, by stack and by URN.
pub struct Marks<'a> {
    worst: HashMap<&'a str, Level>,
    /// The stacks of each finding.
    stacks: Vec<HashSet<&'a str>>,
    by_urn: HashMap<&'a str, Vec<Mark>>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    /// A position in the report.
    pub finding: usize,
    pub code: Code,
    pub level: Level,
}

/// A provider, and what hangs on it.
pub struct Branch<'a> {
    pub holder: Holder<'a>,
    pub count: usize,
    pub marked: Vec<Marked<'a>>,
    /// The others, by type.
    pub sound: Vec<(&'a str, Vec<&'a Resource>)>,
}

pub enum Holder<'a> {
    Provider(&'a PinnedProvider),
    Absent(&'a Resource),
    Nobody,
}

pub struct Marked<'a> {
    pub resource: &'a Resource,
    pub mark: Mark,
    pub broken: Vec<&'a BrokenReference>,
}

impl<'a> Marks<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut marks = Self { worst: HashMap::new(), stacks: Vec::new(), by_urn: HashMap::new() };
        for (position, finding) in report.findings.iter().enumerate() {
            marks.stacks.push(finding.stacks.iter().map(String::as_str).collect());
            if finding.severity == Severity::Note {
                continue;
            }
            let mark =
                Mark { finding: position, code: finding.code, level: finding.severity.into() };
            for stack in &finding.stacks {
                let worst = marks.worst.entry(stack).or_default();
                *worst = mark.level.max(*worst);
            }
            finding
                .resources
                .iter()
                .for_each(|urn| marks.by_urn.entry(urn).or_default().push(mark));
        }
        marks
    }

    pub fn level_of(&self, stack: &Stack) -> Level {
        self.worst.get(&*stack.name).copied().unwrap_or_default()
    }

    /// The worst finding that names it. Two copies of a stack share their URNs.
    pub fn on(&self, resource: &Resource, stack: &Stack) -> Option<Mark> {
        let is_here = |mark: &&Mark| self.stacks[mark.finding].contains(&*stack.name);
        let marks = self.by_urn.get(&*resource.urn)?.iter().filter(is_here);
        marks.rev().max_by_key(|mark| mark.level).copied()
    }
}

/// Absent providers come first, and what has no provider last. Whether a broken reference
/// matters depends on the CLI release, so only one that a finding names is shown.
pub fn of<'a>(stack: &'a Stack, marks: &Marks) -> Vec<Branch<'a>> {
    let structure = &stack.structure;
    let mut broken = HashMap::<_, Vec<_>>::new();
    structure.broken.iter().for_each(|it| broken.entry(&it.from.urn).or_default().push(it));
    let marked = |resource: &'a Resource| {
        let broken = broken.get(&resource.urn).cloned().unwrap_or_default();
        marks.on(resource, stack).map(|mark| Marked { resource, mark, broken })
    };
    let (mut absent, mut orphans) = (BTreeMap::new(), HashSet::new());
    let lacks_provider =
        |it: &&BrokenReference| it.relation == Relation::Provider && !it.comes_later;
    for reference in structure.broken.iter().filter(lacks_provider) {
        let Some(orphan) = marked(&reference.from) else { continue };
        let branch = Branch::of(Holder::Absent(&reference.to), 0);
        let branch = absent.entry(&reference.to).or_insert(branch);
        branch.marked.push(orphan);
        branch.count += 1;
        orphans.insert(&reference.from.urn);
    }
    let providers = structure.providers.iter();
    let mut present: Vec<_> =
        providers.map(|it| Branch::of(Holder::Provider(it), it.resources)).collect();
    let mut rest = Branch::of(Holder::Nobody, 0);
    for group in structure.groups.iter().flatten() {
        let branch = group.provider.map_or(&mut rest, |position| &mut present[position]);
        let mut sound = Vec::new();
        for resource in &group.resources {
            match marked(resource) {
                Some(_) if group.provider.is_none() && orphans.contains(&resource.urn) => {}
                Some(marked) => branch.marked.push(marked),
                None => sound.push(resource),
            }
        }
        branch.sound.extend((!sound.is_empty()).then_some((&*group.type_name, sound)));
    }
    rest.count = rest.marked.len() + rest.sound.iter().map(|(_, all)| all.len()).sum::<usize>();
    absent.into_values().chain(present).chain((rest.count > 0).then_some(rest)).collect()
}

impl<'a> Branch<'a> {
    fn of(holder: Holder<'a>, count: usize) -> Self {
        Self { holder, count, marked: Vec::new(), sound: Vec::new() }
    }
}
