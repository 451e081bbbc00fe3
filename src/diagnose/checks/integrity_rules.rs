//! Applies the rules of Pulumi's `Snapshot.VerifyIntegrity` to a resource graph. Unlike Pulumi, it
//! collects every fault instead of stopping at the first.
//!
//! The rules run while each state is read, so the graph does not have to stay in memory. The checks
//! in `state/` decide which faults matter to a given CLI version.

use std::collections::{HashMap, HashSet};

use crate::core::urn::{self, PROVIDER_TYPE_PREFIX, ROOT_STACK_TYPE, Urn, redact_urn};
use crate::state::facts::graph::{
    DependencyFieldFlags, InternedName, ProviderCloudLocations, ResourceFlags, ResourceGraph,
    ResourceNode, is_same_cloud_object,
};
use crate::state::facts::{IntegrityError, IntegrityErrorDetail, IntegrityErrorKind};

pub fn find_integrity_errors(graph: &ResourceGraph) -> Vec<IntegrityError> {
    let mut checker = IntegrityChecker {
        graph,
        status_by_urn: vec![EarlierEntriesWithUrn::NotSeen; graph.urns.count()],
        seen_providers: vec![false; graph.provider_references.count()],
        violations: Vec::new(),
    };
    for node in graph.nodes() {
        checker.check_required_fields(node);
        checker.check_provider_reference(node);
        checker.check_entry_order(node);
        checker.check_provider_entry(node);
    }
    if checker.violations.is_empty() {
        return Vec::new();
    }
    // Pulumi accepts a cycle, or a URN that does not match the resource's parent. These two
    // problems only change how other faults must be fixed, so they are recorded only if the state
    // has other faults.
    if let Some(node) = graph.nodes().iter().find(|node| !urn_matches_parent(graph, node)) {
        checker.add_violation(IntegrityErrorKind::UrnOfAnotherParent, node, None);
    }
    if let Some(node) = first_resource_blocked_by_cycle(graph) {
        checker.add_violation(IntegrityErrorKind::Cycle, node, None);
    }
    let live_provider_ids = live_provider_ids_by_urn(graph);
    let providers_without_substitute =
        find_missing_providers_without_safe_substitute(graph, &checker.violations);
    checker
        .violations
        .iter()
        .map(|violation| {
            checker.to_integrity_error(violation, &live_provider_ids, &providers_without_substitute)
        })
        .collect()
}

/// Finds the providers that are missing from the state and have no safe substitute.
///
/// `stackscan repair` moves the resources of a missing provider to a substitute: the provider with
/// the same URN that is not marked `delete`, or else the package's default provider. The substitute
/// is unsafe if it is for a different region or account than the resources.
fn find_missing_providers_without_safe_substitute(
    graph: &ResourceGraph,
    violations: &[IntegrityViolation],
) -> HashSet<InternedName> {
    let mut scopes = HashMap::new();
    let mut references_by_urn = HashMap::new();
    let mut default_references_by_package = HashMap::new();
    for (provider, reference) in nodes_not_pending_delete(graph)
        .filter_map(|node| Some((node, node.reference_to_this_provider?)))
    {
        let urn = &graph.urns[provider.urn];
        scopes.insert(
            reference,
            ProviderCloudLocations::from_configured_location(provider.cloud_location),
        );
        references_by_urn.insert(urn, reference);
        if let Some(urn) = Urn::parse(urn).filter(Urn::is_default_provider) {
            default_references_by_package.insert(urn.provider_package(), reference);
        }
    }
    for node in graph.nodes() {
        if let Some(scope) = node.provider.and_then(|reference| scopes.get_mut(&reference)) {
            scope.add_resource(node.cloud_location);
        }
    }
    let reference_without_safe_substitute = |violation: &IntegrityViolation| {
        if violation.kind != IntegrityErrorKind::UnknownProvider {
            return None;
        }
        let reference = violation.referenced_urn_or_provider?;
        let (urn, _) = graph.provider_references[reference].rsplit_once("::")?;
        let default = || default_references_by_package.get(&Urn::parse(urn)?.provider_package());
        let substitute = references_by_urn.get(urn).or_else(default)?;
        scopes[substitute].excludes_location(violation.node.cloud_location).then_some(reference)
    };
    violations.iter().filter_map(reference_without_safe_substitute).collect()
}

/// Iterates over the resources that are not marked `delete`.
fn nodes_not_pending_delete(graph: &ResourceGraph) -> impl Iterator<Item = &ResourceNode> {
    graph.nodes().iter().filter(|node| !node.flags.contains(ResourceFlags::PENDING_DELETE))
}

/// Whether the ancestor types in a resource's URN match the type in its parent's URN.
fn urn_matches_parent(graph: &ResourceGraph, node: &ResourceNode) -> bool {
    let parse = |urn: InternedName| Urn::parse(&graph.urns[urn]);
    let Some((own, parent)) = parse(node.urn).zip(node.parent.and_then(parse)) else { return true };
    let ancestors = own.qualified_type.rsplit_once('$').map(|(ancestors, _)| ancestors);
    ancestors == Some(parent.qualified_type).filter(|it| *it != ROOT_STACK_TYPE)
}

/// Finds the first resource that is part of a dependency cycle, or depends on a resource in one.
/// Resources marked `delete` are ignored.
fn first_resource_blocked_by_cycle(graph: &ResourceGraph) -> Option<&ResourceNode> {
    let mut unsorted_dependencies = vec![0_usize; graph.urns.count()];
    let mut dependents = vec![Vec::new(); graph.urns.count()];
    let providers: HashMap<_, _> = nodes_not_pending_delete(graph)
        .filter_map(|it| Some((it.reference_to_this_provider?, it.urn)))
        .collect();
    for node in nodes_not_pending_delete(graph) {
        let provider = node.provider.and_then(|reference| providers.get(&reference).copied());
        for target in
            graph.edges_of(node).iter().map(|edge| edge.target).chain(node.parent).chain(provider)
        {
            unsorted_dependencies[node.urn.index()] += 1;
            dependents[target.index()].push(node.urn.index());
        }
    }
    let mut ready: Vec<_> =
        (0..unsorted_dependencies.len()).filter(|urn| unsorted_dependencies[*urn] == 0).collect();
    while let Some(urn) = ready.pop() {
        for &dependent in &dependents[urn] {
            unsorted_dependencies[dependent] -= 1;
            ready.extend((unsorted_dependencies[dependent] == 0).then_some(dependent));
        }
    }
    nodes_not_pending_delete(graph).find(|node| unsorted_dependencies[node.urn.index()] > 0)
}

/// Maps the URN of each provider that is not marked `delete` to its ID.
fn live_provider_ids_by_urn(graph: &ResourceGraph) -> HashMap<&str, &str> {
    nodes_not_pending_delete(graph)
        .filter_map(|node| {
            graph.provider_references[node.reference_to_this_provider?].rsplit_once("::")
        })
        .collect()
}

/// Whether a URN appeared earlier in the state and, if so, whether every earlier entry with that
/// URN is marked `delete`.
#[derive(Clone, Copy)]
enum EarlierEntriesWithUrn<'a> {
    NotSeen,
    AllPendingDelete,
    NotPendingDelete(&'a ResourceNode),
}

/// Checks a state's resource entries against the integrity rules, in one pass and in file order.
struct IntegrityChecker<'a> {
    graph: &'a ResourceGraph,
    /// Whether each URN has appeared in the state so far, indexed by interned URN.
    status_by_urn: Vec<EarlierEntriesWithUrn<'a>>,
    /// Whether each provider has been seen so far, indexed by provider reference.
    seen_providers: Vec<bool>,
    violations: Vec<IntegrityViolation<'a>>,
}

struct IntegrityViolation<'a> {
    kind: IntegrityErrorKind,
    node: &'a ResourceNode,
    /// What the resource refers to: a provider reference for
    /// [`IntegrityErrorKind::UnknownProvider`], and otherwise a URN.
    referenced_urn_or_provider: Option<InternedName>,
    detail: IntegrityErrorDetail,
}

impl<'a> IntegrityChecker<'a> {
    fn add_violation(
        &mut self,
        kind: IntegrityErrorKind,
        node: &'a ResourceNode,
        target: Option<InternedName>,
    ) {
        self.add_violation_with_detail(kind, node, target, IntegrityErrorDetail::Plain);
    }

    fn add_violation_with_detail(
        &mut self,
        kind: IntegrityErrorKind,
        node: &'a ResourceNode,
        target: Option<InternedName>,
        detail: IntegrityErrorDetail,
    ) {
        self.violations.push(IntegrityViolation {
            kind,
            node,
            referenced_urn_or_provider: target,
            detail,
        });
    }

    fn is_provider(&self, node: &ResourceNode) -> bool {
        self.graph.type_tokens[node.type_token].starts_with(PROVIDER_TYPE_PREFIX)
    }

    fn check_required_fields(&mut self, node: &'a ResourceNode) {
        let is_custom = node.flags.contains(ResourceFlags::CUSTOM);
        if self.graph.urns[node.urn].is_empty()
            || self.graph.type_tokens[node.type_token].is_empty()
        {
            self.add_violation(IntegrityErrorKind::NoUrnOrType, node, None);
        } else if !is_custom && node.id_hash.is_some() {
            self.add_violation(IntegrityErrorKind::IdOnComponent, node, None);
        } else if is_custom
            && node.id_hash.is_none()
            && !node.flags.contains(ResourceFlags::PENDING_REPLACEMENT)
            && !self.is_provider(node)
        {
            self.add_violation(IntegrityErrorKind::CustomWithoutId, node, None);
        }
    }

    fn check_provider_reference(&mut self, node: &'a ResourceNode) {
        let Some(reference) = node.provider.filter(|it| !self.seen_providers[it.index()]) else {
            return;
        };
        if urn::parse_provider_reference(&self.graph.provider_references[reference]).is_none() {
            self.add_violation(IntegrityErrorKind::BadProviderReference, node, None);
        } else if node.flags.contains(ResourceFlags::PENDING_REPLACEMENT) {
            let detail = IntegrityErrorDetail::PendingReplacement;
            self.add_violation_with_detail(
                IntegrityErrorKind::UnknownProvider,
                node,
                Some(reference),
                detail,
            );
        } else {
            self.add_violation(IntegrityErrorKind::UnknownProvider, node, Some(reference));
        }
    }

    /// Checks that a resource comes after its parent and dependencies, and that no earlier resource
    /// has a conflicting URN.
    fn check_entry_order(&mut self, node: &'a ResourceNode) {
        if let Some(parent) = node.parent.filter(|parent| !self.has_seen_urn(*parent)) {
            self.add_violation(IntegrityErrorKind::UnknownParent, node, Some(parent));
        }
        for edge in self.graph.edges_of(node) {
            if Some(edge.target) != node.parent && !self.has_seen_urn(edge.target) {
                for detail in error_details_for_missing_dependency(edge.declared_in_fields) {
                    self.add_violation_with_detail(
                        IntegrityErrorKind::UnknownDependency,
                        node,
                        Some(edge.target),
                        detail,
                    );
                }
            }
        }
        let urn_status = &mut self.status_by_urn[node.urn.index()];
        if node.flags.contains(ResourceFlags::PENDING_DELETE) {
            if matches!(urn_status, EarlierEntriesWithUrn::NotSeen) {
                *urn_status = EarlierEntriesWithUrn::AllPendingDelete;
            }
            return;
        }
        match std::mem::replace(urn_status, EarlierEntriesWithUrn::NotPendingDelete(node)) {
            EarlierEntriesWithUrn::NotPendingDelete(duplicate) => {
                let location = |node: &ResourceNode| {
                    (node.cloud_location, self.graph.provider_identity_of(node))
                };
                let is_same_object = duplicate.id_hash == node.id_hash
                    && (node.id_hash.is_none()
                        || is_same_cloud_object(location(duplicate), location(node)));
                let detail = if is_same_object {
                    IntegrityErrorDetail::Plain
                } else {
                    IntegrityErrorDetail::MayBeDifferentCloudObjects
                };
                self.add_violation_with_detail(
                    IntegrityErrorKind::DuplicateUrn,
                    node,
                    None,
                    detail,
                );
            }
            EarlierEntriesWithUrn::AllPendingDelete => {
                self.add_violation(IntegrityErrorKind::LiveAfterDeleted, node, None)
            }
            EarlierEntriesWithUrn::NotSeen => {}
        }
    }

    /// If the resource is a provider, checks its URN and inputs, and records that it has been seen.
    fn check_provider_entry(&mut self, node: &'a ResourceNode) {
        if let Some(reference) = node.reference_to_this_provider {
            self.seen_providers[reference.index()] = true;
        } else if self.is_provider(node) {
            self.add_violation(IntegrityErrorKind::BadProviderUrn, node, None);
        }
        if node.flags.contains(ResourceFlags::MALFORMED_INPUTS) {
            self.add_violation(IntegrityErrorKind::BadProviderInputs, node, None);
        }
    }

    fn has_seen_urn(&self, urn: InternedName) -> bool {
        !matches!(self.status_by_urn[urn.index()], EarlierEntriesWithUrn::NotSeen)
    }

    /// Converts a violation to an [`IntegrityError`]. Call this method only after every resource
    /// has been checked, because the error says whether the referenced resource appears later in
    /// the file.
    fn to_integrity_error(
        &self,
        violation: &IntegrityViolation,
        live_provider_ids: &HashMap<&str, &str>,
        providers_without_substitute: &HashSet<InternedName>,
    ) -> IntegrityError {
        let &IntegrityViolation { kind, node, referenced_urn_or_provider: target, detail } =
            violation;
        let provider = if kind == IntegrityErrorKind::UnknownProvider { target } else { None };
        let (provider_urn, provider_id) =
            provider.and_then(|it| self.graph.provider_references[it].rsplit_once("::")).unzip();
        let (target, target_comes_later) = match (provider, target) {
            (Some(reference), _) => (provider_urn, self.seen_providers[reference.index()]),
            (None, Some(urn)) => (Some(&self.graph.urns[urn]), self.has_seen_urn(urn)),
            (None, None) => (None, false),
        };
        IntegrityError {
            kind,
            urn: Some(redact_urn(&self.graph.urns[node.urn])).filter(|urn| !urn.is_empty()),
            target: target.map(redact_urn),
            target_comes_later,
            detail,
            live_provider_id: target
                .and_then(|urn| live_provider_ids.get(urn))
                .map(|id| (*id).into()),
            missing_provider_id: provider_id.map(Into::into),
            lacks_safe_substitute_provider: provider
                .is_some_and(|it| providers_without_substitute.contains(&it)),
        }
    }
}

/// Chooses what to report when several fields of a resource refer to the same missing dependency.
/// `dependencies` takes priority over `propertyDependencies` and `deletedWith`, because more CLI
/// versions validate it. `replaceWith` is reported separately, because it needs a different fix.
fn error_details_for_missing_dependency(
    fields: DependencyFieldFlags,
) -> impl Iterator<Item = IntegrityErrorDetail> {
    let main_detail = if fields.contains(DependencyFieldFlags::DEPENDENCIES) {
        Some(IntegrityErrorDetail::Plain)
    } else {
        (fields != DependencyFieldFlags::REPLACE_WITH)
            .then_some(IntegrityErrorDetail::PropertyDependencyOrDeletedWith)
    };
    let replace_with = fields
        .contains(DependencyFieldFlags::REPLACE_WITH)
        .then_some(IntegrityErrorDetail::ReplaceWith);
    main_detail.into_iter().chain(replace_with)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::diagnose::checks::scenario::{State, urn};
    use crate::state::facts::IntegrityErrorKind;
    use crate::state::facts::IntegrityErrorKind::*;

    /// Builds a state with one queue resource for each name and set of fields. Returns the kind of
    /// each fault, and whether the referenced resource comes later in the file.
    fn fault_kinds(queues: &[(&str, Value)]) -> Vec<(IntegrityErrorKind, bool)> {
        let state = State::empty().provider("acme", "1.0.0");
        let state =
            queues.iter().fold(state, |state, (name, fields)| state.named_queue(name, fields));
        state
            .read()
            .integrity_errors
            .iter()
            .map(|fault| (fault.kind, fault.target_comes_later))
            .collect()
    }

    #[test]
    fn references_must_point_backwards() {
        let b = ("b", json!({}));
        let needs_b = ("a", json!({"propertyDependencies": {"x": [urn("b")], "y": null}}));
        assert_eq!(fault_kinds(&[b.clone(), needs_b.clone()]), []);
        assert_eq!(fault_kinds(&[needs_b, b]), [(UnknownDependency, true)]);
        assert_eq!(
            fault_kinds(&[("a", json!({"deletedWith": urn("b")}))]),
            [(UnknownDependency, false)]
        );
        assert_eq!(fault_kinds(&[("a", json!({"parent": urn("b")}))])[0], (UnknownParent, false));
    }

    #[test]
    fn only_one_entry_per_urn_may_be_live() {
        let (live, old) = (("a", json!({})), ("a", json!({"delete": true})));
        assert_eq!(fault_kinds(&[live.clone(), old.clone(), old.clone()]), []);
        assert_eq!(fault_kinds(&[old.clone(), live.clone()]), [(LiveAfterDeleted, false)]);
        assert_eq!(fault_kinds(&[live.clone(), old, live]), [(DuplicateUrn, false)]);
    }

    #[test]
    fn each_malformed_field_is_a_fault() {
        for (fields, kind) in [
            (json!({"type": ""}), NoUrnOrType),
            (json!({"custom": false}), IdOnComponent),
            (json!({"id": ""}), CustomWithoutId),
            (json!({"provider": "acme"}), BadProviderReference),
            (json!({"type": "pulumi:providers:acme"}), BadProviderUrn),
        ] {
            assert_eq!(fault_kinds(&[("a", fields)]), [(kind, false)]);
        }
    }
}
