//! Formats property paths for reports, hiding any keys that may be user data.

use crate::core::redact;
use crate::state::knowledge::health::PROVIDER_SETTING_RULES;

/// Formats a property path, such as `users.*.password`. A nested key may be a map key, which is
/// user data, so it is shown as `*` unless it is a common name for a credential.
pub fn format_redacted_property_path<'a>(mut keys: impl Iterator<Item = &'a [u8]>) -> String {
    let mut path = vec![keys.next().map_or("*", redact::redact_property_name)];
    let credential_name =
        |key| str::from_utf8(key).ok().filter(|key| PROVIDER_SETTING_RULES.is_credential_name(key));
    path.extend(keys.map(|key| credential_name(key).unwrap_or("*")));
    path.dedup_by(|a, b| *a == "*" && *b == "*");
    if path.len() > 1 {
        path.pop_if(|last| *last == "*");
    }
    path.join(".")
}
