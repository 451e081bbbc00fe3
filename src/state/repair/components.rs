//! Recreates a missing component from its URN.

use foldhash::{HashMap, HashSet};

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit};
use super::resource::ResourceUnderRepair;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::urn::{ROOT_STACK_TYPE, Urn};

/// Recreates missing parent components. This is safe because a component has no cloud object of its
/// own.
pub fn restore_missing_parents(draft: &mut StateUnderRepair) {
    let resources = &draft.resources;
    let mut urns = draft.urns();
    let parents = resources.iter().filter_map(|it| it.parent.as_deref());
    let missing_parents: Vec<_> = parents.filter(|parent| urns.insert(parent)).collect();
    if missing_parents.is_empty() {
        return;
    }
    let packages: HashSet<_> = draft.packages_with_custom_resources();
    let existing_root = resources.iter().find(|it| it.is_root_stack()).map(|it| &*it.urn);
    let is_root = |urn: &Urn| urn.qualified_type == ROOT_STACK_TYPE;
    let root = existing_root.or(missing_parents
        .iter()
        .copied()
        .find(|it| Urn::parse(it).is_some_and(|it| is_root(&it))));
    let mut urns_by_type = HashMap::<_, Vec<&str>>::default();
    for urn in
        resources.iter().filter(|it| it.is_live()).map(|it| &*it.urn).chain(missing_parents.clone())
    {
        urns_by_type.entry(Urn::parse(urn).map(|it| it.qualified_type)).or_default().push(urn);
    }
    let restore = |urn_text: &str| {
        let urn = Urn::parse(urn_text)?;
        let parent = if is_root(&urn) {
            (root == Some(urn_text)).then_some(None)?
        } else if KNOWN_PLUGINS.may_be_custom_resource(urn.type_without_parents(), |package| {
            packages.contains(package)
        }) {
            return None;
        } else {
            let ancestors = urn.qualified_type.rsplit_once('$').map(|(ancestors, _)| ancestors);
            match urns_by_type.get(&ancestors).filter(|_| ancestors.is_some()).map(Vec::as_slice) {
                Some([only]) => Some(*only),
                _ => root,
            }
        };
        Some(ResourceUnderRepair::new_component(urn_text, urn.type_without_parents(), parent))
    };
    let restored: Vec<_> = missing_parents.into_iter().filter_map(restore).collect();
    for component in restored {
        let text = format!(
            "Restore the component {} so that its children keep their URNs.",
            DisplayName(&component.urn)
        );
        let edit = RepairEdit::new(EditKind::Restore, text).with_resources([&component.urn]);
        draft.edits.push(edit.with_risk_warnings([
            "Only the component's URN is known. The next update restores its outputs and options.",
        ]));
        draft.resources.push(component);
    }
}
