//! Replaces user, project, stack and resource names in a stackscan snapshot. The same name always
//! gets the same replacement, so masking does not change the findings.

use std::collections::BTreeMap;

use super::path_mask::PathNameMasker;
use super::{SerializedSnapshotFields, Snapshot};
use crate::core::urn::{ROOT_STACK_TYPE, Urn};
use crate::input::facts::{LostCheckpoint, StackBackendInfo, StackLock};
use crate::state::facts::{
    MissingModule, QualifiedStackName, StackReference, StackState, StateHealth, UncheckedStatePart,
};

/// Assigns aliases such as `stack-1`. For each kind of name, maps each real name to its number.
#[derive(Default)]
struct NameMasker(BTreeMap<&'static str, BTreeMap<String, usize>>);

impl NameMasker {
    fn alias_for(&mut self, kind: &'static str, name: &str) -> String {
        let taken = self.0.entry(kind).or_default();
        let next = taken.len() + 1;
        format!("{kind}-{}", taken.entry(name.into()).or_insert(next))
    }

    fn mask_urn(&mut self, text: &mut String) {
        let Some(urn) = Urn::parse(text) else {
            if !text.is_empty() {
                *text = self.alias_for("resource", text);
            }
            return;
        };
        let is_default = urn.provider_package().is_some() && urn.name.starts_with("default");
        let name = if !is_default {
            self.alias_for("resource", urn.name)
        } else if let Some(version) = urn.version_from_provider_name() {
            format!("default_{}", version.to_string().replace('.', "_"))
        } else if urn.name == "default" {
            "default".into()
        } else {
            self.alias_for("default", urn.name)
        };
        let stack = self.alias_for("stack", urn.stack);
        let project = self.alias_for("project", urn.project);
        *text = Urn { stack: &stack, project: &project, name: &name, ..urn }.to_string();
    }

    /// Masks the names in a stack. `StackState` is destructured without `..`, so a new field fails
    /// to compile until someone decides whether to mask it.
    fn mask_stack(&mut self, stack: &mut StackState) {
        let StackState {
            deployment_tool: _,
            source,
            project,
            name,
            full_name,
            providers,
            pending_operations,
            integrity_errors,
            load_errors,
            affected_resources_by_query_id,
            backend,
            missing_resources_found_in_history: in_history,
            health,
            unchecked_state_parts: gaps,
            stack_references,
            // These fields contain no user-chosen names.
            is_exported_by_cli: _,
            is_in_archive: _,
            written_by: _,
            format_version: _,
            features: _,
            version_dependent_field_counts: _,
            resource_count: _,
            implied_providers: _,
            component_counts_by_type: _,
            uses_key_vault: _,
            // These fields are never saved in a snapshot.
            is_export: _,
            written_at: _,
            all_stacks_in_backend: _,
            cloud_organization: _,
            outputs: _,
            is_from_stackscan_snapshot: _,
            packages_compared_with_target_sdk: _,
            schema_mismatches: _,
            provider_upgrade_rehearsals: _,
            current_urns_and_id_hashes: _,
            resources_by_type_and_provider: _,
        } = stack;
        *source = self.alias_for("source", source);
        *name = name.as_ref().map(|name| self.alias_for("stack", name));
        *project = project.as_ref().map(|name| self.alias_for("project", name));
        *full_name = None;
        in_history.clear();
        backend.iter_mut().for_each(|backend| self.mask_backend(backend));
        let masked_gap = |gap: &UncheckedStatePart| match gap {
            UncheckedStatePart::SnippetPlugins | UncheckedStatePart::SecretStackReference => {
                gap.clone()
            }
            // These "not checked" messages may contain a resource name, so replace them with a
            // generic message. The same applies to messages loaded from an earlier snapshot.
            UncheckedStatePart::ValuesTooLargeOrDeep { .. }
            | UncheckedStatePart::ValuesOfUnnamedResources
            | UncheckedStatePart::Stored(_) => UncheckedStatePart::ValuesOfUnnamedResources,
        };
        *gaps = gaps.iter().map(masked_gap).collect();
        let urns = (providers.iter_mut().map(|provider| &mut provider.urn))
            .chain(pending_operations.iter_mut().map(|pending| &mut pending.urn))
            .chain(integrity_errors.iter_mut().flat_map(|f| f.urn.iter_mut().chain(&mut f.target)))
            .chain(load_errors.iter_mut().flat_map(|it| &mut it.urn))
            .chain(
                affected_resources_by_query_id.values_mut().flatten().map(|answer| &mut answer.urn),
            );
        urns.for_each(|urn| self.mask_urn(urn));
        health.iter_mut().for_each(|health| self.mask_names_in_state_health(health));
        stack_references.iter_mut().for_each(|reference| self.mask_stack_reference(reference));
    }

    fn mask_stack_reference(&mut self, reference: &mut StackReference) {
        let StackReference {
            urn,
            referenced_stack: QualifiedStackName { organization, project, stack },
            affected_outputs,
            status: _,
            cached_referenced_stack_outputs: _,
            referenced_stack_input_name: _,
        } = reference;
        self.mask_urn(urn);
        *organization = None;
        *project = project.as_ref().map(|name| self.alias_for("project", name));
        *stack = self.alias_for("stack", stack);
        affected_outputs.iter_mut().for_each(|name| *name = self.alias_for("key", name));
    }

    fn mask_backend(&mut self, backend: &mut StackBackendInfo) {
        let StackBackendInfo {
            newest_lock,
            state_directory,
            stack_checkpoint_path,
            uses_legacy_layout: _,
            lock_count: _,
            has_unknown_meta_yaml_version: _,
            is_cli_using_other_backend: _,
        } = backend;
        *state_directory = None;
        *stack_checkpoint_path = None;
        if let Some(StackLock { user, host, taken_at: _, age_in_seconds: _ }) = newest_lock {
            *user = user.as_ref().map(|name| self.alias_for("user", name));
            *host = host.as_ref().map(|name| self.alias_for("host", name));
        }
    }

    /// Masks the names that the user chose in a stack's `StateHealth`, the data about its secrets,
    /// size and dynamic resources. These names are URNs, map keys, stack output names and private
    /// package names.
    fn mask_names_in_state_health(&mut self, health: &mut StateHealth) {
        health.urns_mut().for_each(|urn| self.mask_urn(urn));
        let keys = &mut health.secrets.decrypted_keys;
        *keys = keys.iter().map(|key| self.alias_for("key", key)).collect();
        let types = health.state_size.iter_mut().flat_map(|size| &mut size.largest_types);
        let outputs = types.filter(|it| it.type_token == ROOT_STACK_TYPE);
        outputs
            .flat_map(|it| &mut it.largest_properties)
            .for_each(|key| *key = self.alias_for("key", key));
        for absent in health
            .dynamic_resources_by_modules
            .iter_mut()
            .flat_map(|code| &mut code.missing_modules)
        {
            let mask = |module: &MissingModule| match module {
                MissingModule::InNpmPackage(name) => {
                    MissingModule::InNpmPackage(self.alias_for("package", name))
                }
                MissingModule::File => MissingModule::File,
            };
            *absent = absent.iter().map(mask).collect();
        }
    }
}

impl Snapshot {
    /// Masks the user, project, stack and resource names in the snapshot. `users` contains the
    /// login name and the home directory name of the current account. The name of any directory
    /// directly under `/home` or `Users` also counts as a user name.
    pub(crate) fn with_names_masked(mut self, users: &[String]) -> Self {
        let mut aliases = NameMasker::default();
        self.stacks.iter_mut().for_each(|stack| aliases.mask_stack(stack));
        if let Some(project) = &mut self.project {
            project.name = aliases.alias_for("project", &project.name);
            project
                .stack_names
                .iter_mut()
                .for_each(|name| *name = aliases.alias_for("stack", name));
        }
        for lost in &mut self.lost {
            *lost = LostCheckpoint {
                deployment_tool: lost.deployment_tool,
                stack: aliases.alias_for("lost-stack", &lost.stack),
                damage: lost.damage,
                state_directory: None,
                file: None,
                newest_intact_copy: None,
                rolled_back_copy: None,
            };
        }
        // Replace the messages about skipped files, because the files are often named after stacks.
        if !self.not_checked_messages.is_empty() {
            self.not_checked_messages = vec![
                "Some of the inputs passed to stackscan could not be read, or were skipped.".into(),
            ];
        }
        let mut directories: BTreeMap<String, String> =
            users.iter().map(|user| (user.clone(), "user".into())).collect();
        for kind in ["project", "stack"] {
            let names = aliases.0.get(kind).into_iter().flatten();
            directories
                .extend(names.map(|(name, number)| (name.clone(), format!("{kind}-{number}"))));
        }
        // Exclude the stacks from path masking, because their download URLs and type tokens are not
        // local paths.
        let stacks = std::mem::take(&mut self.stacks);
        let json = SerializedSnapshotFields::serialize(&self, serde_json::value::Serializer);
        let projects = aliases.0.get("project").into_iter().flat_map(BTreeMap::keys);
        let paths = PathNameMasker::new(directories, projects);
        let masked = json
            .and_then(|json| SerializedSnapshotFields::deserialize(paths.mask_json_value(json)));
        Self { stacks, ..masked.expect("masking changes text only") }
    }
}
