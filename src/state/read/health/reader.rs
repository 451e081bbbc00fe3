//! Collects the data for the health checks from the entries of one deployment as they are read.

use super::dynamic::DynamicProviderCodeReader;
use super::size::SizeSampler;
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
pub struct HealthCheckDataCollector {
    health: StateHealth,
    dynamic_code: DynamicProviderCodeReader,
    size_sampler: SizeSampler,
}

impl HealthCheckDataCollector {
    /// Discards everything collected so far, except the data about secrets. This is needed when the
    /// JSON has a second `resources` key, because Pulumi uses only the second list. The data about
    /// secrets is kept because some of it comes from outside `resources`.
    pub fn reset_all_but_secrets_data(self) -> Self {
        let health = StateHealth { secrets: self.health.secrets, ..StateHealth::default() };
        Self { health, ..Self::default() }
    }

    #[inline]
    pub fn read_resource(&mut self, entry: &ResourceEntry, json: &[u8]) {
        self.health.secrets.has_ciphertext |=
            entry.flags.contains(ResourceFlags::HAS_ENCRYPTED_SECRET);
        if entry.flags.intersects(FLAGS_FOR_HEALTH_CHECKS) {
            self.record_problems_from_flags(entry, json);
        }
        self.dynamic_code.read_resource(entry, json);
        self.size_sampler.record_entry_size(entry, json);
    }

    #[cold]
    fn record_problems_from_flags(&mut self, entry: &ResourceEntry, json: &[u8]) {
        let StateHealth { pending_deletes, init_failed, .. } = &mut self.health;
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
        let secrets = &mut self.health.secrets;
        secrets.entries_with_plaintext_secrets.add(urn);
        if secrets.entries_with_plaintext_secrets.count > MAX_LISTED_ITEMS {
            return;
        }
        special_values::validate_special_values(json.as_bytes(), true, &mut |kind, containers| {
            if kind == ResourceFlags::HAS_DECRYPTED_SECRET
                && secrets.decrypted_keys.len() < MAX_LISTED_ITEMS
            {
                // Leave `inputs` or `outputs` out of the path, because the same secret is usually
                // in both.
                let path = containers
                    .iter()
                    .take(MAX_SECRET_PATH_DEPTH)
                    .filter_map(|container| container.key())
                    .skip(1);
                secrets.decrypted_keys.insert(keys::format_redacted_property_path(path));
            }
        });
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
            &mut self.health.settings,
        ) {
            stack.add_resource_with_unchecked_values(&provider.urn.clone());
        }
    }

    pub fn read_pending_operation(&mut self, json: &str) {
        let resource = ObjectMembers::parse(json).get_ignoring_case("resource").unwrap_or("{}");
        let entry = ResourceEntry::parse(resource);
        self.health.secrets.has_ciphertext |=
            entry.flags.contains(ResourceFlags::HAS_ENCRYPTED_SECRET);
        if entry.flags.contains(ResourceFlags::HAS_DECRYPTED_SECRET) {
            self.record_decrypted_secrets(&entry.urn, resource);
        }
    }

    pub fn read_secrets_providers(&mut self, json: &str) {
        self.health.secrets.manager = manager::read_secrets_manager(json);
        let hash_of_field = |provider_type, field| {
            manager::read_state_field(json, provider_type, field).as_deref().map(IdHash::new)
        };
        self.health.secrets.salt_hash = hash_of_field("passphrase", "salt");
        self.health.secrets.key_url_hash = hash_of_field("cloud", "url");
    }

    pub fn finish(
        mut self,
        graph: &ResourceGraph,
        stack: &StackState,
        state_bytes: u64,
    ) -> StateHealth {
        objects::find_shared_cloud_objects(graph, &mut self.health);
        let (dynamic, unread_code) = self.dynamic_code.finish();
        StateHealth {
            foreign_resources: foreign::find_foreign_resources(graph, stack),
            state_size: self.size_sampler.finish(graph, state_bytes),
            dynamic_resource_groups: dynamic,
            unreadable_dynamic_resource_count: unread_code,
            ..self.health
        }
    }
}
