//! Groups a stack's resources by provider, and marks the resources that have a problem.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::core::Severity;
use crate::diagnose::code::Code;
use crate::output::render::blocks::Emphasis;
use crate::output::report::{
    BrokenReference, ReferenceKind, Report, ResourceUrn, Stack, StackProvider,
};

/// An index of the errors and warnings, by stack and by URN.
pub struct ProblemsByStackAndUrn<'a> {
    worst_severity_by_stack: HashMap<&'a str, Emphasis>,
    /// For each finding, the names of the stacks that it affects.
    stacks_by_finding: Vec<HashSet<&'a str>>,
    problems_by_urn: HashMap<&'a str, Vec<ProblemMarker>>,
}

/// An error or a warning that is shown as a badge next to a resource.
#[derive(Clone, Copy)]
pub struct ProblemMarker {
    /// The finding's index in the report. `None` if `diff` omitted the finding because both
    /// compared inputs have the same problem.
    pub finding_index: Option<usize>,
    /// An index into `ProblemsByStackAndUrn::stacks_by_finding`. The entry at this index is the set
    /// of stacks that this problem affects.
    affected_stack_set_index: usize,
    pub finding_code: Code,
    pub emphasis: Emphasis,
}

/// A provider and the resources that use it.
pub struct ProviderWithResources<'a> {
    pub provider: ProviderPresence<'a>,
    pub resource_count: usize,
    pub problem_resources: Vec<ResourceWithProblems<'a>>,
    /// The resources with no problem, by type.
    pub healthy_resources_by_type: Vec<(&'a str, Vec<&'a ResourceUrn>)>,
}

pub enum ProviderPresence<'a> {
    Present(&'a StackProvider),
    MissingProvider(&'a ResourceUrn),
    NoProvider,
    /// The provider is unknown because the input is a file written by `stackscan snapshot`, which
    /// does not record each resource's provider.
    Unknown,
}

pub struct ResourceWithProblems<'a> {
    pub resource: &'a ResourceUrn,
    pub worst_problem: ProblemMarker,
    pub broken_references: Vec<&'a BrokenReference>,
}

impl<'a> ProblemsByStackAndUrn<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut problems = Self {
            worst_severity_by_stack: HashMap::new(),
            stacks_by_finding: Vec::new(),
            problems_by_urn: HashMap::new(),
        };
        let findings = report.findings.iter().enumerate();
        for (position, finding) in findings.filter(|(_, it)| it.severity > Severity::Note) {
            problems.add_problem(
                Some(position),
                finding.code,
                finding.severity,
                &finding.stacks,
                &finding.resources,
            );
        }
        for problem in &report.all_problems {
            problems.add_problem(
                None,
                problem.code,
                problem.severity,
                &problem.stack_names,
                &problem.resource_urns,
            );
        }
        problems
    }

    fn add_problem(
        &mut self,
        finding_index: Option<usize>,
        code: Code,
        severity: Severity,
        stacks: &'a [String],
        urns: &'a [String],
    ) {
        let mark = ProblemMarker {
            finding_index,
            affected_stack_set_index: self.stacks_by_finding.len(),
            finding_code: code,
            emphasis: severity.into(),
        };
        self.stacks_by_finding.push(stacks.iter().map(String::as_str).collect());
        for stack in stacks {
            let worst = self.worst_severity_by_stack.entry(stack).or_default();
            *worst = mark.emphasis.max(*worst);
        }
        urns.iter().for_each(|urn| self.problems_by_urn.entry(urn).or_default().push(mark));
    }

    pub fn strongest_emphasis_in_stack(&self, stack: &Stack) -> Emphasis {
        self.worst_severity_by_stack.get(&*stack.name).copied().unwrap_or_default()
    }

    /// Returns the most severe problem with a resource. `stack` is needed as well as the URN,
    /// because two exports of the same stack have the same URNs.
    pub fn worst_problem_for_resource(
        &self,
        resource: &ResourceUrn,
        stack: &Stack,
    ) -> Option<ProblemMarker> {
        let is_here = |mark: &&ProblemMarker| {
            self.stacks_by_finding[mark.affected_stack_set_index].contains(&*stack.name)
        };
        let problems = self.problems_by_urn.get(&*resource.urn)?.iter().filter(is_here);
        problems.rev().max_by_key(|mark| mark.emphasis).copied()
    }
}

/// Groups a stack's resources by provider. Groups whose provider is missing come first, and
/// resources with no provider come last. A broken reference is shown only if a finding reports it,
/// because some Pulumi versions accept such references.
pub fn group_resources_by_provider<'a>(
    stack: &'a Stack,
    problems: &ProblemsByStackAndUrn,
) -> Vec<ProviderWithResources<'a>> {
    let structure = &stack.structure;
    let mut broken = HashMap::<_, Vec<_>>::new();
    structure
        .broken_references
        .iter()
        .for_each(|it| broken.entry(&it.from.urn).or_default().push(it));
    let marked = |resource: &'a ResourceUrn| {
        let broken = broken.get(&resource.urn).cloned().unwrap_or_default();
        problems.worst_problem_for_resource(resource, stack).map(|mark| ResourceWithProblems {
            resource,
            worst_problem: mark,
            broken_references: broken,
        })
    };
    let mut absent = BTreeMap::new();
    let mut orphans = HashSet::new();
    let lacks_provider = |it: &&BrokenReference| {
        it.reference_kind == ReferenceKind::Provider && !it.is_target_later_in_state
    };
    for reference in structure.broken_references.iter().filter(lacks_provider) {
        let Some(orphan) = marked(&reference.from) else { continue };
        let provider_group =
            ProviderWithResources::new(ProviderPresence::MissingProvider(&reference.target_urn), 0);
        let provider_group = absent.entry(&reference.target_urn).or_insert(provider_group);
        provider_group.problem_resources.push(orphan);
        provider_group.resource_count += 1;
        orphans.insert(&reference.from.urn);
    }
    let providers = structure.providers.iter();
    let mut present: Vec<_> = providers
        .map(|it| ProviderWithResources::new(ProviderPresence::Present(it), it.resource_count))
        .collect();
    let mut rest = ProviderWithResources::new(ProviderPresence::NoProvider, 0);
    for group in structure.resources_by_type_and_provider.iter().flatten() {
        let provider_group =
            group.provider_index.map_or(&mut rest, |position| &mut present[position]);
        let mut healthy = Vec::new();
        for resource in &group.resources {
            match marked(resource) {
                Some(_) if group.provider_index.is_none() && orphans.contains(&resource.urn) => {}
                Some(marked) => provider_group.problem_resources.push(marked),
                None => healthy.push(resource),
            }
        }
        provider_group
            .healthy_resources_by_type
            .extend((!healthy.is_empty()).then_some((&*group.type_name, healthy)));
    }
    if structure.resources_by_type_and_provider.is_none() {
        rest.provider = ProviderPresence::Unknown;
        let resources: BTreeSet<_> =
            structure.broken_references.iter().map(|reference| &reference.from).collect();
        rest.problem_resources.extend(
            resources.into_iter().filter(|it| !orphans.contains(&it.urn)).filter_map(marked),
        );
    }
    rest.resource_count = rest.problem_resources.len()
        + rest.healthy_resources_by_type.iter().map(|(_, all)| all.len()).sum::<usize>();
    absent.into_values().chain(present).chain((rest.resource_count > 0).then_some(rest)).collect()
}

impl<'a> ProviderWithResources<'a> {
    fn new(provider: ProviderPresence<'a>, resource_count: usize) -> Self {
        Self {
            provider,
            resource_count,
            problem_resources: Vec::new(),
            healthy_resources_by_type: Vec::new(),
        }
    }
}
