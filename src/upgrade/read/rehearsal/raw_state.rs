//! The Terraform bridge stores among the outputs how to rebuild the provider's own state from them,
//! and makes each part of that which holds a value secret (`pkg/tfbridge/rawstate.go`). It writes such
//! a part for every attribute that is unset, so most bridged resources seem to have secrets.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::state::facts::signature::SIGNATURE;
use crate::state::read::reveal;

pub const DELTA: &str = "__pulumi_raw_state_delta";

/// The outputs, with the secret parts that can only say "unset" in the clear.
pub fn with_unset_attributes(outputs: &Value) -> Cow<'_, Value> {
    if outputs.get(DELTA).is_none() {
        return Cow::Borrowed(outputs);
    }
    let mut copy = outputs.clone();
    reveal_unset(&mut copy[DELTA], outputs);
    Cow::Owned(copy)
}

fn reveal_unset(delta: &mut Value, output: &Value) {
    if delta.get(SIGNATURE).is_some() {
        let says_more = reveal(delta).is_some_and(|it| !it["replace"]["raw"].is_null());
        if output.is_null() && !says_more {
            *delta = json!({"replace": {"raw": null}});
        }
        return;
    }
    // What a secret lacks cannot be seen.
    if output.get(SIGNATURE).is_some() {
        return;
    }
    if let Some(only_item) = delta.pointer_mut("/plu/i") {
        reveal_unset(only_item, output);
    }
    for place in ["/obj/ps", "/map/el", "/arr/el"] {
        for (key, part) in
            delta.pointer_mut(place).and_then(Value::as_object_mut).into_iter().flatten()
        {
            let item = key.parse().ok().and_then(|index: usize| output.get(index));
            reveal_unset(part, item.unwrap_or(&output[key]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::encrypted;

    #[test]
    fn only_the_part_for_an_output_that_is_visibly_unset_is_revealed() {
        let outputs = |unset: Value| {
            let rule = json!({"obj": {"ps": {"port": encrypted(), "mode": unset}}});
            let parts = json!({
                "prefix": unset,
                "rules": {"arr": {"el": {"0": rule}}},
                "limit": {"plu": {"i": rule}},
                "login": {"obj": {"ps": {"user": encrypted()}}},
            });
            json!({
                "rules": [{"port": 80}], "limit": {"port": 1}, "login": encrypted(),
                DELTA: {"obj": {"ps": parts}},
            })
        };
        let unset = json!({"replace": {"raw": null}});
        assert_eq!(*with_unset_attributes(&outputs(encrypted())), outputs(unset));
    }
}
