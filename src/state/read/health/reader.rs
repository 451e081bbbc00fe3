//! Collects the data for the health checks from the entries of one deployment as they are read.

use super::dynamic::DynamicProviderCodeReader;
use super::size::PropertySizeSampler;
use super::{foreign, keys, manager, objects, settings};
use crate::core::json::ObjectMembers;
use crate::state::facts::graph::{IdHash, ResourceFlags, ResourceGraph};
use crate::state::facts::{MAX_LISTED_ITEMS, StackState, StateHealth};
use crate::state::read::entry::ResourceEntry;
use crate::state::read::loading::special_values;
use crate::state::read::window::decode_utf8_lossy;

const FLAGS_FOR_HEALTH_CHECKS: ResourceFlags = (ResourceFlags::PENDING_DELETE
    .union(ResourceFlags::PENDING_REPLACEMENT))
.union(ResourceFlags::INIT_FAILED)
.union(ResourceFlags::HAS_DECRYPTED_SECRET);
/// The nesting depth at which the property path of a secret is cut off in the report.
const MAX_SECRET_PATH_DEPTH: usize = 16;

#[derive(Default)]
pub struct StateHealthCollector {
    state_health: StateHealth,
    dynamic_provider_code_reader: DynamicProviderCodeReader,
    property_size_sampler: PropertySizeSampler,
}

impl StateHealthCollector {
    /// Discards everything collected so far, except the data about secrets. This is needed when the
    /// JSON has a second `resources` key, because Pulumi uses only the second list. The data about
    /// secrets is kept because some of it comes from outside `resources`.
    pub fn reset_keeping_secrets_summary(self) -> Self {
        let health = StateHealth { secrets: self.state_health.secrets, ..StateHealth::default() };
        Self { state_health: health, ..Self::default() }
    }

    #[inline]
    pub fn read_resource(&mut self, entry: &ResourceEntry, json: &[u8]) {
        self.state_health.secrets.has_ciphertext |=
            entry.flags.contains(ResourceFlags::HAS_ENCRYPTED_SECRET);
        if entry.flags.intersects(FLAGS_FOR_HEALTH_CHECKS) {
            self.record_problems_from_resource_flags(entry, json);
        }
        self.dynamic_provider_code_reader.read_resource(entry, json);
        self.property_size_sampler.record_entry_size(entry, json);
    }

    #[cold]
    fn record_problems_from_resource_flags(&mut self, entry: &ResourceEntry, json: &[u8]) {
        let StateHealth { pending_deletes, init_failed, .. } = &mut self.state_health;
        if entry.flags.contains(ResourceFlags::PENDING_DELETE) {
            pending_deletes.old_copies.add(&entry.urn);
        } else if entry.flags.contains(ResourceFlags::PENDING_REPLACEMENT) {
            pending_deletes.pending_replacements.add(&entry.urn);
        } else if entry.flags.contains(ResourceFlags::INIT_FAILED) {
            init_failed.add(&entry.urn);
        }
        if entry.flags.contains(ResourceFlags::HAS_DECRYPTED_SECRET) {
            self.record_decrypted_secrets(&entry.urn, &decode_utf8_lossy(json));
        }
    }

    fn record_decrypted_secrets(&mut self, urn: &str, json: &str) {
        let secrets = &mut self.state_health.secrets;
        secrets.entries_with_plaintext_secrets.add(urn);
        if secrets.entries_with_plaintext_secrets.count > MAX_LISTED_ITEMS {
            return;
        }
        special_values::validate_pulumi_special_values(
            json.as_bytes(),
            true,
            &mut |kind, containers| {
                if kind == ResourceFlags::HAS_DECRYPTED_SECRET
                    && secrets.decrypted_keys.len() < MAX_LISTED_ITEMS
                {
                    // Leave `inputs` or `outputs` out of the path, because the same secret is
                    // usually in both.
                    let path = containers
                        .iter()
                        .take(MAX_SECRET_PATH_DEPTH)
                        .filter_map(|container| container.key())
                        .skip(1);
                    secrets.decrypted_keys.insert(keys::format_redacted_property_path(path));
                }
            },
        );
    }

    /// Reads a provider's settings. Call this just after adding the provider to `stack.providers`.
    pub fn read_provider(&mut self, json: &[u8], inputs: &ObjectMembers, stack: &mut StackState) {
        let Some(provider) = stack.providers.last() else { return };
        let index = stack.providers.len() - 1;
        if !settings::collect_provider_settings(
            index,
            &provider.package,
            json,
            inputs,
            &mut self.state_health.settings,
        ) {
            stack.add_resource_with_unchecked_values(&provider.urn.clone());
        }
    }

    pub fn read_pending_operation(&mut self, json: &str) {
        let resource = ObjectMembers::parse(json).get_ignoring_case("resource").unwrap_or("{}");
        let entry = ResourceEntry::parse(resource);
        self.state_health.secrets.has_ciphertext |=
            entry.flags.contains(ResourceFlags::HAS_ENCRYPTED_SECRET);
        if entry.flags.contains(ResourceFlags::HAS_DECRYPTED_SECRET) {
            self.record_decrypted_secrets(&entry.urn, resource);
        }
    }

    pub fn read_secrets_providers(&mut self, json: &str) {
        self.state_health.secrets.manager = manager::read_secrets_manager(json);
        let hash_of_field = |provider_type, field| {
            manager::read_state_field(json, provider_type, field).as_deref().map(IdHash::new)
        };
        self.state_health.secrets.salt_hash = hash_of_field("passphrase", "salt");
        self.state_health.secrets.key_url_hash = hash_of_field("cloud", "url");
    }

    pub fn finish(
        mut self,
        graph: &ResourceGraph,
        stack: &StackState,
        state_bytes: u64,
    ) -> StateHealth {
        objects::find_shared_cloud_objects(graph, &mut self.state_health);
        let (dynamic, unread_code) = self.dynamic_provider_code_reader.finish();
        StateHealth {
            resources_foreign_to_stack: foreign::find_resources_foreign_to_stack(graph, stack),
            state_size: self.property_size_sampler.finish(graph, state_bytes),
            dynamic_resources_by_modules: dynamic,
            unreadable_dynamic_resource_count: unread_code,
            ..self.state_health
        }
    }
}
