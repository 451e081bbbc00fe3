//! Property tests that rename and move the resources of random programs, and compare the renames
//! that `RenameMatcher` finds with the real ones.

use std::collections::{HashMap, HashSet};

use proptest::prelude::*;

use super::*;

/// A resource in a randomly generated program. Its index in the list identifies it before and after
/// a rename.
#[derive(Debug, Clone)]
struct RandomResource {
    /// Selects the resource's type. There are only a few types and inputs, so that many resources
    /// look alike.
    type_number: u8,
    input_value: u8,
    /// The index of the parent component, before and after the program is edited.
    parents: [Option<usize>; 2],
    is_renamed: bool,
    name_starts_with_parent_name: bool,
    /// Selects an earlier resource whose id this resource uses as an input.
    dependency: Option<prop::sample::Index>,
}

fn random_resource() -> impl Strategy<Value = RandomResource> {
    let parent = || prop::option::of(0..3_usize);
    (
        0..2_u8,
        0..4_u8,
        parent(),
        prop::option::weighted(0.3, parent()),
        any::<[bool; 2]>(),
        prop::option::weighted(0.4, any::<prop::sample::Index>()),
    )
        .prop_map(
            |(
                type_number,
                input_value,
                parent,
                moved_to,
                [is_renamed, name_starts_with_parent_name],
                dependency,
            )| RandomResource {
                type_number,
                input_value,
                parents: [parent, moved_to.unwrap_or(parent)],
                is_renamed,
                name_starts_with_parent_name,
                dependency,
            },
        )
}

/// Builds a program's components, followed by its resources. `side` is 0 for the original program,
/// and 1 for the edited program.
fn build_program(
    resources: &[RandomResource],
    renamed_components: [bool; 3],
    side: usize,
) -> Vec<PlannedResource> {
    let name = |stem: String, is_renamed| {
        if is_renamed && side == 1 { format!("new-{stem}") } else { stem }
    };
    let urn = |qualified_type: String, name: String| {
        format!("urn:pulumi:dev::shop::{qualified_type}::{name}")
    };
    let component = |number: usize| PlannedResource {
        urn: urn(
            format!("c:c:C{}", number % 2),
            name(format!("c{number}"), renamed_components[number]),
        ),
        ..PlannedResource::default()
    };
    let mut all: Vec<_> = (0..3).map(component).collect();
    for (number, resource) in resources.iter().enumerate() {
        let parent = resource.parents[side].map(|it| all[it].parsed_urn());
        let prefix = parent
            .as_ref()
            .filter(|_| resource.name_starts_with_parent_name)
            .map_or("", |it| it.name);
        let parent_type =
            parent.as_ref().map(|it| format!("{}$", it.qualified_type)).unwrap_or_default();
        let mut inputs = vec![HashedInput {
            name: "a".into(),
            hash: resource.input_value.into(),
            hash_without_resource_name: resource.input_value.into(),
            ..HashedInput::default()
        }];
        if let Some(source) =
            resource.dependency.filter(|_| number > 0).map(|it| 3 + it.index(number))
        {
            let hash = 100 + source as u64;
            inputs.push(HashedInput {
                name: "b".into(),
                hash,
                hash_without_resource_name: hash,
                dependencies: vec![all[source].urn.clone()],
                ..HashedInput::default()
            });
        }
        all.push(PlannedResource {
            urn: urn(
                format!("{parent_type}a:b:T{}", resource.type_number),
                format!("{prefix}-{}", name(format!("r{number}"), resource.is_renamed)),
            ),
            is_custom: true,
            parent: parent.map(|it| it.to_string()),
            inputs,
            ..PlannedResource::default()
        });
    }
    all
}

/// Builds the preview that Pulumi would show for an edited program. An input that uses the id of a
/// resource still to be created is marked as unknown.
fn build_preview(before: &[PlannedResource], after: &[PlannedResource]) -> Preview {
    let changed = || before.iter().zip(after).filter(|(old, new)| old.urn != new.urn);
    let created: HashSet<_> = changed().map(|(_, new)| &new.urn).collect();
    let mut creates: Vec<_> = changed().map(|(_, new)| new.clone()).collect();
    for input in creates.iter_mut().flat_map(|it| &mut it.inputs) {
        if input.dependencies.iter().any(|urn| created.contains(urn)) {
            *input = HashedInput {
                kind: InputValueKind::Unknown,
                hash: 0,
                hash_without_resource_name: 0,
                ..input.clone()
            };
        }
    }
    Preview {
        creates,
        deletes: changed().map(|(old, _)| old.clone()).collect(),
        ..Preview::default()
    }
}

proptest! {
    #![proptest_config(crate::core::proptest_config(3000))]
    #[test]
    fn no_wrong_alias_is_offered(resources in prop::collection::vec(random_resource(), 1..14), components: [bool; 3]) {
        let [before, after] = [0, 1].map(|side| build_program(&resources, components, side));
        let truth: HashMap<_, _> = after.iter().zip(&before).map(|(new, old)| (&new.urn, &old.urn)).collect();
        let preview = build_preview(&before, &after);
        let pairing = RenameMatcher::new(&preview);
        let mut claimed = HashSet::new();
        for new in preview.creates.iter().filter(|it| it.is_custom) {
            let paired = pairing.find_resource_before_rename(&new.urn).map(|old| old.urn.clone());
            let inherited = pairing.inherited_alias(new).filter(|urn| before.iter().any(|it| it.urn == *urn));
            for alias in paired.iter().chain(&inherited) {
                prop_assert_eq!(alias, truth[&new.urn]);
            }
            prop_assert!(paired.is_none_or(|urn| claimed.insert(urn)));
        }
    }

    #[test]
    fn every_rename_is_found_if_the_inputs_differ(mut resources in prop::collection::vec(random_resource(), 1..14), components: [bool; 3]) {
        resources.iter_mut().zip(0..).for_each(|(resource, number)| resource.input_value = number);
        let [before, after] = [0, 1].map(|side| build_program(&resources, components, side));
        let preview = build_preview(&before, &after);
        prop_assert_eq!(RenameMatcher::new(&preview).deletes_that_are_not_renames().filter(|(old, _)| old.is_custom).count(), 0);
    }
}
