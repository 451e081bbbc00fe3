//! The keys and signatures that mark special values in a state, such as secrets and assets.

use serde_json::{Map, Value};

/// The JSON key under which a provider that is based on Terraform lists the inputs that it set to
/// their defaults. Nested objects can have this key too.
pub const DEFAULTS_KEY: &str = "__defaults";

/// The JSON key that marks an object as a special value, such as a secret or an asset. The value of
/// this key is one of the `*_SIGNATURE` constants.
pub const SPECIAL_VALUE_KEY: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET_SIGNATURE: &str = "1b47061264138c4ac30d75fd1eb44270";
pub const ASSET_SIGNATURE: &str = "c44067f5952c0a294b673a41bacd8c17";
pub const ARCHIVE_SIGNATURE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
pub const RESOURCE_REFERENCE_SIGNATURE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
pub const BYTE_STRING_SIGNATURE: &str = "803fd3297a5875dc03ca845dda5d2a98";
pub const FLOAT_SIGNATURE: &str = "8ad145fe-0d11-4827-bfd7-1abcbf086f5c";

/// The keys of `inputs` that the provider set to their defaults because the program left them out.
pub fn keys_set_by_provider_defaults(inputs: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let keys = inputs.get(DEFAULTS_KEY).and_then(Value::as_array).into_iter().flatten();
    keys.filter_map(Value::as_str)
}
