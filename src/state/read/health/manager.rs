//! Reads `secrets_providers` as the CLI does when it builds the secrets manager.
//!
//! Source: <https://github.com/pulumi/pulumi/blob/v3.259.0/pkg/backend/secrets/providers.go>

use crate::core::json::{self, ObjectMembers};
use crate::state::facts::SecretsManager;

pub fn read_secrets_manager(json: &str) -> SecretsManager {
    if !json.starts_with(['{', 'n']) {
        return SecretsManager::ConfigHasWrongJsonType;
    }
    let secrets_providers = ObjectMembers::parse(json);
    let Some(kind) = secrets_providers.get_ignoring_case("type") else {
        return SecretsManager::Absent;
    };
    let (manager, required_fields): (_, &[&str]) = match json::decode_string(kind).as_deref() {
        None => return SecretsManager::ConfigHasWrongJsonType,
        Some("") => return SecretsManager::Absent,
        Some("b64") => return SecretsManager::UnencryptedForTests,
        Some("passphrase") => (SecretsManager::UserSuppliedKey, &["salt"]),
        Some("cloud") => (SecretsManager::UserSuppliedKey, &["url", "encryptedkey"]),
        Some("service") => (SecretsManager::Service, &["stack"]),
        Some(_) => return SecretsManager::Unknown,
    };
    let state = secrets_providers.object_field("state");
    let is_valid = |field: &str| {
        state.text_field(field).is_some_and(|text| match field {
            "salt" => text.strip_prefix("v1:").is_some_and(|rest| rest.contains(':')),
            _ => !text.is_empty(),
        })
    };
    let missing = required_fields.iter().find(|field| !is_valid(field));
    missing.map_or(manager, |field| SecretsManager::ConfigLacksRequiredField((*field).into()))
}

/// Returns a field of `secrets_providers.state`, if the secrets provider has the given type.
pub fn read_state_field(json: &str, provider_type: &str, field: &str) -> Option<String> {
    let secrets_providers = ObjectMembers::parse(json);
    secrets_providers.text_field("type").filter(|kind| kind == provider_type)?;
    secrets_providers.object_field("state").text_field(field)
}
