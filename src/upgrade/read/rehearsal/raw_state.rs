//! Handles `__pulumi_raw_state_delta`, an output in which the Terraform bridge describes how to
//! rebuild the Terraform state from the other outputs (`pkg/tfbridge/rawstate.go`).
//!
//! The bridge stores every value in that output as a secret, including the `null` of each unset
//! attribute. As a result, most resources of bridged providers appear to have secrets.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::state::facts::signature::SPECIAL_VALUE_KEY;
use crate::state::read::unwrap_secret;

pub const RAW_STATE_DELTA_KEY: &str = "__pulumi_raw_state_delta";

/// Returns `outputs` with the secrets of unset Terraform attributes replaced by their plain value.
///
/// The Terraform bridge rebuilds the Terraform state from the `__pulumi_raw_state_delta` output,
/// and stores a secret there for each unset attribute. Such a secret always holds `null`, so it
/// does not need to be decrypted.
pub fn unwrap_secrets_of_unset_attributes(outputs: &Value) -> Cow<'_, Value> {
    if outputs.get(RAW_STATE_DELTA_KEY).is_none() {
        return Cow::Borrowed(outputs);
    }
    let mut copy = outputs.clone();
    unwrap_null_secrets_recursively(&mut copy[RAW_STATE_DELTA_KEY], outputs);
    Cow::Owned(copy)
}

fn unwrap_null_secrets_recursively(delta: &mut Value, output: &Value) {
    if delta.get(SPECIAL_VALUE_KEY).is_some() {
        let has_value = unwrap_secret(delta).is_some_and(|it| !it["replace"]["raw"].is_null());
        if output.is_null() && !has_value {
            *delta = json!({"replace": {"raw": null}});
        }
        return;
    }
    // `delta` is the part of `__pulumi_raw_state_delta` that describes `output`. A secret in
    // `delta` is known to be `null` only if `output` has no value at the same path. That cannot be
    // checked if `output` is itself a secret, so leave `delta` unchanged.
    if output.get(SPECIAL_VALUE_KEY).is_some() {
        return;
    }
    if let Some(only_item) = delta.pointer_mut("/plu/i") {
        unwrap_null_secrets_recursively(only_item, output);
    }
    for pointer in ["/obj/ps", "/map/el", "/arr/el"] {
        for (key, nested_delta) in
            delta.pointer_mut(pointer).and_then(Value::as_object_mut).into_iter().flatten()
        {
            let item = key.parse().ok().and_then(|index: usize| output.get(index));
            unwrap_null_secrets_recursively(nested_delta, item.unwrap_or(&output[key]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::encrypted_secret;

    #[test]
    fn only_secrets_that_mark_an_unset_output_become_plain_text() {
        let outputs = |unset: Value| {
            let rule = json!({"obj": {"ps": {"port": encrypted_secret(), "mode": unset}}});
            let parts = json!({
                "prefix": unset,
                "rules": {"arr": {"el": {"0": rule}}},
                "limit": {"plu": {"i": rule}},
                "login": {"obj": {"ps": {"user": encrypted_secret()}}},
            });
            json!({
                "rules": [{"port": 80}], "limit": {"port": 1}, "login": encrypted_secret(),
                RAW_STATE_DELTA_KEY: {"obj": {"ps": parts}},
            })
        };
        let unset = json!({"replace": {"raw": null}});
        assert_eq!(
            *unwrap_secrets_of_unset_attributes(&outputs(encrypted_secret())),
            outputs(unset)
        );
    }
}
