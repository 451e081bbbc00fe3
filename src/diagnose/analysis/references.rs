//! Finds the stack that each stack reference points to, and checks whether that stack's outputs
//! changed since the reference read them.

use std::collections::HashMap;

use crate::core::ReferenceStatus;
use crate::state::facts::{QualifiedStackName, StackReference, StackState};

/// Sets the status of every stack reference in `stacks`. A reference may also point to one of the
/// `extra_stacks`, which were read only for their outputs.
///
/// Call this function before stacks are filtered or grouped by project, because a reference can
/// point to any stack.
pub fn resolve_stack_references(stacks: &mut [StackState], extra_stacks: &[StackState]) {
    if stacks.iter().all(|stack| stack.stack_references.is_empty()) {
        return;
    }
    let index = StacksByName::new(stacks.iter().chain(extra_stacks));
    let resolved: Vec<Vec<_>> = (stacks.iter())
        .map(|stack| stack.stack_references.iter().map(|it| index.resolve(stack, it)).collect())
        .collect();
    stacks
        .iter_mut()
        .zip(resolved)
        .for_each(|(stack, references)| stack.stack_references = references);
}

/// An index of stacks by project name and stack name. A legacy backend has no projects, so its
/// stacks are also indexed with no project name.
struct StacksByName<'a>(HashMap<(Option<String>, String), Vec<&'a StackState>>);

impl<'a> StacksByName<'a> {
    fn new(stacks: impl Iterator<Item = &'a StackState>) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for state in stacks {
            let Some(QualifiedStackName { project, stack, .. }) = state.qualified_name() else {
                continue;
            };
            if project.is_some() && has_legacy_layout(state) {
                index.entry((None, stack.clone())).or_default().push(state);
            }
            index.entry((project, stack)).or_default().push(state);
        }
        Self(index)
    }

    fn resolve(&self, referring_stack: &StackState, reference: &StackReference) -> StackReference {
        let mut reference = reference.clone();
        // A stack loaded from a stackscan snapshot file has no stack outputs to compare. Keep the
        // `reference.status` that was computed when the file was saved.
        if referring_stack.is_from_stackscan_snapshot {
            return reference;
        }
        let name = &mut reference.referenced_stack;
        if name.project.is_none() && !has_legacy_layout(referring_stack) {
            name.project = referring_stack.qualified_name().and_then(|own| own.project);
        }
        let Some(referenced) = self.find_referenced_stack(referring_stack, name) else {
            if is_missing_from_backend(referring_stack, name) {
                reference.status = ReferenceStatus::Missing;
            }
            return reference;
        };
        name.project = name.project.take().or_else(|| referenced.project.clone());
        reference.referenced_stack_input_name = Some(referenced.source.clone());
        if let Some((copied, current)) =
            reference.cached_referenced_stack_outputs.as_ref().zip(referenced.outputs.as_ref())
        {
            let removed: Vec<_> = copied.output_names_not_in(current).cloned().collect();
            let changed: Vec<_> = copied.names_of_changed_outputs(current).cloned().collect();
            (reference.status, reference.affected_outputs) = match (&*removed, &*changed) {
                ([], []) => (ReferenceStatus::Ok, Vec::new()),
                ([], _) => (ReferenceStatus::Stale, changed),
                _ => (ReferenceStatus::OutputsRemoved, removed),
            };
        }
        reference
    }

    /// Finds the stack that a stack reference names. Returns `None` if no stack matches, or if
    /// several match and the right one is not known.
    fn find_referenced_stack(
        &self,
        referring_stack: &StackState,
        name: &QualifiedStackName,
    ) -> Option<&'a StackState> {
        let mut candidates = self.0.get(&(name.project.clone(), name.stack.clone()))?.clone();
        candidates
            .retain(|it| may_be_in_organization(it, name.organization.as_deref(), referring_stack));
        let is_in_same_backend =
            |stack: &&StackState| match (&referring_stack.backend, &stack.backend) {
                (Some(own), Some(other)) => own.state_directory == other.state_directory,
                _ => referring_stack.is_exported_by_cli && stack.is_exported_by_cli,
            };
        // A reference can only point to a stack in the same backend, so prefer candidates from that
        // backend. If stackscan did not read the whole backend, the user may have supplied the
        // referenced stack as a `pulumi stack export` file, so fall back to candidates with no
        // backend.
        if referring_stack.all_stacks_in_backend.is_some()
            || candidates.iter().any(is_in_same_backend)
        {
            candidates.retain(is_in_same_backend);
        } else if referring_stack.backend.is_some() {
            candidates.retain(|stack| stack.backend.is_none());
        }
        if let [only] = candidates[..] { Some(only) } else { None }
    }
}

fn has_legacy_layout(stack: &StackState) -> bool {
    stack.backend.as_ref().is_some_and(|backend| backend.uses_legacy_layout)
}

fn organization_of(stack: &StackState) -> Option<String> {
    if has_legacy_layout(stack) {
        return Some(QualifiedStackName::SELF_MANAGED_ORGANIZATION.into());
    }
    stack.qualified_name()?.organization
}

/// Whether `candidate` may be in the organization that a stack reference points to.
///
/// If the reference or the candidate names no organization, the organization of `referring_stack`
/// (the stack that holds the reference) is assumed in its place.
fn may_be_in_organization(
    candidate: &StackState,
    organization_in_reference: Option<&str>,
    referring_stack: &StackState,
) -> bool {
    let own = organization_of(referring_stack);
    let actual = organization_of(candidate).or(own.clone());
    let both = organization_in_reference.or(own.as_deref()).zip(actual.as_deref());
    both.is_none_or(|(wanted, actual)| wanted.eq_ignore_ascii_case(actual))
}

fn is_missing_from_backend(referring_stack: &StackState, name: &QualifiedStackName) -> bool {
    let is_own_organization = (name.organization.as_deref())
        .is_none_or(|it| it == QualifiedStackName::SELF_MANAGED_ORGANIZATION);
    let listed = referring_stack.all_stacks_in_backend.as_ref().filter(|_| is_own_organization);
    listed.is_some_and(|all| !all.contains(&name.to_string()) && !all.contains(&name.stack))
}
