//! Finds renamed resources in a preview, where each appears as one delete and one create.
//!
//! A wrong match would point the program at another resource's data, so a delete and a create are
//! paired only if neither has another possible match.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, HashMapExt, HashSet};

use super::alias::inherited_alias_urn;
use super::{HashedInput, InputValueKind, PlannedResource, Preview};
use crate::core::urn::Urn;

/// The maximum number of passes that match deleted resources with created resources. Each pass uses
/// the renames found so far to tell apart resources that have identical inputs.
const MAX_RENAME_MATCHING_PASSES: usize = 8;
/// A deleted resource may have the same inputs as several created resources, so that it is unclear
/// which one it was renamed to. This is the maximum number of those created resources that are
/// recorded as possibilities.
const MAX_RENAME_CANDIDATES: usize = 6;

/// Matches each deleted resource with the created resource that is its renamed version. Each
/// `usize` is an index into [`Preview::creates`] or [`Preview::deletes`].
pub struct RenameMatcher<'a> {
    preview: &'a Preview,
    created_resource_index_by_urn: HashMap<&'a str, usize>,
    deleted_resource_index_by_urn: HashMap<&'a str, usize>,
    deleted_index_by_created_index: Vec<Option<usize>>,
    created_index_by_deleted_index: Vec<Option<usize>>,
    /// For each deleted resource, up to `MAX_RENAME_CANDIDATES` created resources that have the
    /// same inputs.
    candidates_by_deleted_index: Vec<Vec<usize>>,
}

/// A renamed or moved resource, followed by the children that move with it. Each item has the
/// resource before and after the rename.
pub type RenamesOfResourceAndChildren<'a> = Vec<(&'a PlannedResource, &'a PlannedResource)>;

/// Created and deleted resources that have the same type, provider and inputs, apart from inputs
/// whose values are not known yet.
#[derive(Default)]
struct EqualInputsGroup {
    creates: Vec<usize>,
    deletes: Vec<usize>,
}

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl<'a> RenameMatcher<'a> {
    pub fn new(preview: &'a Preview) -> Self {
        let index = |all: &'a [PlannedResource]| all.iter().map(|it| &*it.urn).zip(0..).collect();
        let mut pairing = Self {
            preview,
            created_resource_index_by_urn: index(&preview.creates),
            deleted_resource_index_by_urn: index(&preview.deletes),
            deleted_index_by_created_index: vec![None; preview.creates.len()],
            created_index_by_deleted_index: vec![None; preview.deletes.len()],
            candidates_by_deleted_index: vec![Vec::new(); preview.deletes.len()],
        };
        for _ in 0..MAX_RENAME_MATCHING_PASSES {
            let exact = pairing.match_renames_by_equal_inputs(|input| input.hash);
            let tagged =
                pairing.match_renames_by_equal_inputs(|input| input.hash_without_resource_name);
            if exact + tagged + pairing.match_renamed_components() == 0 {
                break;
            }
        }
        pairing.discard_uncertain_renames();
        pairing.match_renamed_components();
        pairing.match_renames_by_inherited_alias();
        pairing
    }

    /// Finds the deleted resource that was renamed to `new_urn`.
    pub fn find_resource_before_rename(&self, new_urn: &str) -> Option<&'a PlannedResource> {
        Some(
            &self.preview.deletes[self.deleted_index_by_created_index
                [*self.created_resource_index_by_urn.get(new_urn)?]?],
        )
    }

    /// Returns the deleted resources that were not matched with a created resource. Each comes with
    /// the created resources that might be its renamed version.
    pub fn deletes_that_are_not_renames(
        &self,
    ) -> impl Iterator<Item = (&'a PlannedResource, Vec<&'a PlannedResource>)> {
        let unpaired = (0..self.preview.deletes.len())
            .filter(|it| self.created_index_by_deleted_index[*it].is_none());
        unpaired.map(|delete| {
            let free = self.candidates_by_deleted_index[delete]
                .iter()
                .filter(|it| self.deleted_index_by_created_index[**it].is_none());
            (&self.preview.deletes[delete], free.map(|it| &self.preview.creates[*it]).collect())
        })
    }

    pub fn creates_that_are_not_renames(&self) -> impl Iterator<Item = &'a PlannedResource> {
        let creates = self.preview.creates.iter().zip(&self.deleted_index_by_created_index);
        creates.filter(|(_, delete)| delete.is_none()).map(|(create, _)| create)
    }

    pub fn renamed_resources_with_children(&self) -> Vec<RenamesOfResourceAndChildren<'a>> {
        let mut groups = Vec::<RenamesOfResourceAndChildren>::new();
        let mut group_by_urn = HashMap::new();
        for new in &self.preview.creates {
            let Some(old) = self.find_resource_before_rename(&new.urn) else { continue };
            let parent_group = new.parent.as_deref().and_then(|it| group_by_urn.get(it).copied());
            let group = parent_group.unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[group].push((old, new));
            group_by_urn.insert(&*new.urn, group);
        }
        groups
    }

    /// The alias that a created resource gets from its parent's alias.
    pub fn inherited_alias(&self, new: &PlannedResource) -> Option<String> {
        let parent = new.parent.as_deref()?;
        Some(inherited_alias_urn(
            &new.parsed_urn(),
            Urn::parse(parent)?.name,
            &self.find_resource_before_rename(parent)?.parsed_urn(),
        ))
    }

    fn record_rename(&mut self, create: usize, delete: usize) {
        self.deleted_index_by_created_index[create] = Some(delete);
        self.created_index_by_deleted_index[delete] = Some(create);
    }

    fn discard_rename(&mut self, create: usize) {
        if let Some(delete) = self.deleted_index_by_created_index[create].take() {
            self.created_index_by_deleted_index[delete] = None;
        }
    }

    fn urn_before_rename<'b>(&'b self, new_urn: &'b str) -> &'b str {
        self.find_resource_before_rename(new_urn).map_or(new_urn, |old| &old.urn)
    }

    /// The provider URN to compare when pairing resources. It is `None` for any default provider,
    /// because a version change renames a default provider without changing the resource.
    fn explicit_provider_urn<'b>(&'b self, resource: &'b PlannedResource) -> Option<&'b str> {
        let provider = resource.provider_urn.as_deref()?;
        let is_default = Urn::parse(provider).is_some_and(|urn| urn.is_default_provider());
        (!is_default).then(|| self.urn_before_rename(provider))
    }

    /// Groups the unmatched created and deleted resources by type, provider and inputs. An input
    /// whose value is not known yet matches any value, so a deleted resource can be in several
    /// groups.
    fn group_resources_with_equal_inputs(
        &self,
        hash_of: fn(&HashedInput) -> u64,
    ) -> Vec<EqualInputsGroup> {
        let key = |resource: &PlannedResource, unknown: &[&str]| {
            let known = |it: &HashedInput| (!unknown.contains(&&*it.name)).then(|| hash_of(it));
            let inputs: Vec<_> = resource.inputs.iter().map(|it| (&it.name, known(it))).collect();
            hash((resource.type_token(), self.explicit_provider_urn(resource), inputs))
        };
        let mut groups = std::collections::BTreeMap::<u64, EqualInputsGroup>::new();
        let mut unknown_by_type = HashMap::<&str, BTreeSet<Vec<&str>>>::new();
        for (position, create) in self.preview.creates.iter().enumerate() {
            if create.is_custom && self.deleted_index_by_created_index[position].is_none() {
                let unknown: Vec<_> = unknown_inputs(create).map(|input| &*input.name).collect();
                groups.entry(key(create, &unknown)).or_default().creates.push(position);
                unknown_by_type.entry(create.type_token()).or_default().insert(unknown);
            }
        }
        for (position, delete) in self.preview.deletes.iter().enumerate() {
            if delete.is_custom && self.created_index_by_deleted_index[position].is_none() {
                for unknown in unknown_by_type.get(delete.type_token()).into_iter().flatten() {
                    groups.entry(key(delete, unknown)).and_modify(|it| it.deletes.push(position));
                }
            }
        }
        groups.into_values().filter(|group| !group.deletes.is_empty()).collect()
    }

    /// Records a rename for each deleted resource whose inputs match exactly one created resource.
    /// Returns the number of renames found.
    fn match_renames_by_equal_inputs(&mut self, hash_of: fn(&HashedInput) -> u64) -> usize {
        let groups = self.group_resources_with_equal_inputs(hash_of);
        let mut proposals = HashMap::<usize, Vec<Option<usize>>>::new();
        for group in &groups {
            for delete in &group.deletes {
                if self.candidates_by_deleted_index[*delete].is_empty() {
                    self.candidates_by_deleted_index[*delete]
                        .extend(group.creates.iter().take(MAX_RENAME_CANDIDATES));
                }
            }
            let pairs: HashMap<_, _> = self.find_unambiguous_pairs(group).into_iter().collect();
            for delete in &group.deletes {
                // Add `None` to the proposals if this group has no unambiguous match for the
                // deleted resource. That keeps the resource unpaired, even if another group has a
                // match for it.
                proposals.entry(*delete).or_default().push(pairs.get(delete).copied());
            }
        }
        let mut count = 0;
        for (delete, creates) in proposals {
            if let [Some(create)] = creates[..] {
                self.record_rename(create, delete);
                count += 1;
            }
        }
        count
    }

    /// Finds the unambiguous `(delete, create)` pairs in a group of resources with equal inputs.
    /// Resources are matched by their dependencies first, then by the alias inherited from a
    /// parent, and then by name.
    fn find_unambiguous_pairs(
        &self,
        EqualInputsGroup { creates, deletes }: &EqualInputsGroup,
    ) -> Vec<(usize, usize)> {
        if let ([create], [delete]) = (&creates[..], &deletes[..]) {
            return vec![(*delete, *create)];
        }
        let Preview { creates: new, deletes: old, .. } = self.preview;
        let unknown: Vec<_> = unknown_inputs(&new[creates[0]]).map(|input| &*input.name).collect();
        let sources = |resource: &PlannedResource| {
            let inputs = unknown.iter().filter_map(|name| resource.input(name));
            let urns: Vec<BTreeSet<_>> = inputs
                .map(|it| it.dependencies.iter().map(|urn| self.urn_before_rename(urn)).collect())
                .collect();
            urns.iter().any(|it| !it.is_empty()).then(|| hash(urns))
        };
        type MatchKeyFn<'k> = &'k dyn Fn(&PlannedResource) -> Option<u64>;
        let name: MatchKeyFn = &|it| Some(hash(it.name()));
        let keys: [(MatchKeyFn, MatchKeyFn); 3] = [
            (&sources, &sources),
            (&|it| self.inherited_alias(it).map(|urn| hash(&*urn)), &|it| Some(hash(&*it.urn))),
            (name, name),
        ];
        for (key_of_create, key_of_delete) in keys {
            let mut by_key = HashMap::<u64, EqualInputsGroup>::new();
            for create in creates {
                key_of_create(&new[*create])
                    .inspect(|key| by_key.entry(*key).or_default().creates.push(*create));
            }
            for delete in deletes {
                key_of_delete(&old[*delete])
                    .inspect(|key| by_key.entry(*key).or_default().deletes.push(*delete));
            }
            let unique =
                by_key.values().filter(|it| it.creates.len() == 1 && it.deletes.len() == 1);
            let pairs: Vec<_> = unique.map(|it| (it.deletes[0], it.creates[0])).collect();
            if !pairs.is_empty() {
                return pairs;
            }
        }
        Vec::new()
    }

    /// Finds renamed components, and returns the number of new matches. A deleted component matches
    /// a created one if they have the same name or type, and their children agree: every child of
    /// the deleted component that is known to be renamed must have the created component as its new
    /// parent.
    fn match_renamed_components(&mut self) -> usize {
        let mut old_parents = HashMap::<&str, HashSet<Option<&str>>>::new();
        let mut new_parents = HashMap::<&str, HashSet<Option<&str>>>::new();
        let mut count = 0;
        // Iterate in reverse, to visit children before their parents.
        for (position, new) in self.preview.creates.iter().enumerate().rev() {
            if !new.is_custom {
                let only = old_parents.get(&*new.urn).filter(|parents| parents.len() == 1);
                let old_urn = only.and_then(|parents| *parents.iter().next()?);
                let delete = old_urn
                    .and_then(|urn| self.deleted_resource_index_by_urn.get(urn).copied())
                    .filter(|it| {
                        let old = &self.preview.deletes[*it];
                        let is_related =
                            old.name() == new.name() || old.type_token() == new.type_token();
                        let is_free = self.created_index_by_deleted_index[*it]
                            .is_none_or(|other| other == position);
                        !old.is_custom && is_related && is_free && new_parents[&*old.urn].len() == 1
                    });
                count += usize::from(
                    delete.is_some() && self.deleted_index_by_created_index[position].is_none(),
                );
                self.discard_rename(position);
                delete.inspect(|delete| self.record_rename(position, *delete));
            }
            if let Some(old) = self.find_resource_before_rename(&new.urn) {
                let (old_parent, new_parent) = (old.parent.as_deref(), new.parent.as_deref());
                new_parent
                    .inspect(|urn| _ = old_parents.entry(urn).or_default().insert(old_parent));
                old_parent
                    .inspect(|urn| _ = new_parents.entry(urn).or_default().insert(new_parent));
            }
        }
        count
    }

    /// Stops treating a delete and a create as a rename if the resource's inputs may change.
    ///
    /// An input whose value is not known yet could differ from its old value. It is assumed to be
    /// unchanged only if it depends on the same resources as before. A dependency that was renamed
    /// counts as the same resource.
    fn discard_uncertain_renames(&mut self) {
        let replaced: HashSet<_> =
            self.preview.replacements.iter().map(|it| &*it.new.urn).collect();
        let mut renamed_outputs = HashSet::default();
        for (position, new) in self.preview.creates.iter().enumerate() {
            let Some(old) = self.find_resource_before_rename(&new.urn) else { continue };
            let is_explained = |input: &HashedInput| {
                let Some(before) = old.input(&input.name) else { return false };
                if input.dependencies.is_empty() {
                    return renamed_outputs.contains(&before.hash);
                }
                let sources: BTreeSet<_> =
                    input.dependencies.iter().map(|urn| self.urn_before_rename(urn)).collect();
                sources == before.dependencies.iter().map(String::as_str).collect()
                    && !sources.iter().any(|urn| replaced.contains(urn))
            };
            if unknown_inputs(new).all(is_explained) {
                renamed_outputs.extend(old.output_hashes.iter().copied());
            } else {
                self.discard_rename(position);
            }
        }
    }

    /// Finds the renames of children whose parent was renamed. A child inherits an alias from its
    /// parent, so an unmatched created child is paired with the deleted resource that has the
    /// alias's URN.
    ///
    /// If that pairing conflicts with a rename that was already found, the parent's rename is
    /// discarded.
    fn match_renames_by_inherited_alias(&mut self) {
        loop {
            let mut inherited = Vec::new();
            let mut contradicted = Vec::new();
            for (create, new) in self.preview.creates.iter().enumerate() {
                let alias = self.inherited_alias(new);
                let Some(delete) =
                    alias.and_then(|urn| self.deleted_resource_index_by_urn.get(&*urn).copied())
                else {
                    continue;
                };
                match (
                    self.deleted_index_by_created_index[create],
                    self.created_index_by_deleted_index[delete],
                ) {
                    (None, None) => {
                        self.record_rename(create, delete);
                        inherited.push(create);
                    }
                    (Some(own), _) if own == delete => {}
                    _ => contradicted.extend(
                        new.parent.as_deref().map(|it| self.created_resource_index_by_urn[it]),
                    ),
                }
            }
            if contradicted.is_empty() {
                return;
            }
            // Each parent in `contradicted` gives a child an alias that conflicts with another
            // rename, so discard that parent's rename. If the parent was itself matched only
            // through an inherited alias, the mistake is further up. In that case, discard the
            // rename of the nearest ancestor that was not matched that way.
            let inherited: HashSet<_> = inherited.into_iter().collect();
            for mut create in contradicted {
                while let (true, Some(parent)) =
                    (inherited.contains(&create), &self.preview.creates[create].parent)
                {
                    create = self.created_resource_index_by_urn[&**parent];
                }
                self.discard_rename(create);
            }
            inherited.into_iter().for_each(|create| self.discard_rename(create));
        }
    }
}

fn unknown_inputs(resource: &PlannedResource) -> impl Iterator<Item = &HashedInput> {
    resource.inputs.iter().filter(|input| input.kind == InputValueKind::Unknown)
}
