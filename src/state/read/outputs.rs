//! Reads a stack's outputs and its stack references. Values are reduced to hashes.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::core::ReferenceStatus;
use crate::core::json::tokens::{JsonTokens, strip_string_quotes};
use crate::core::json::{self, ObjectMembers};
use crate::core::urn::redact_urn;
use crate::state::facts::signature::SPECIAL_VALUE_KEY;
use crate::state::facts::{QualifiedStackName, StackOutputs, StackReference};

pub const STACK_REFERENCE_TYPE: &str = "pulumi:pulumi:StackReference";

/// Reads the outputs from the JSON of a stack's root resource.
pub fn read_stack_outputs(root_resource: &str) -> Option<StackOutputs> {
    // Outputs can be a large part of a state, so the JSON is read in a single pass.
    let mut tokens = JsonTokens::new(root_resource.as_bytes());
    let mut outputs = Some(StackOutputs::default());
    tokens.next()?;
    while let Some((key, first_token)) = tokens.next_member() {
        let is_outputs =
            json::decode_string_token(key).is_some_and(|key| key.eq_ignore_ascii_case("outputs"));
        if is_outputs && first_token != b"null" {
            outputs = hash_outputs(first_token, &mut tokens);
        } else {
            tokens.consume_value(first_token);
        }
    }
    outputs
}

/// Reads a `StackReference` resource. Returns `None` if the name of the stack is a secret.
pub fn read_stack_reference(urn: &str, resource: &str) -> Option<StackReference> {
    let resource = ObjectMembers::parse(resource);
    let outputs = resource.object_field("outputs");
    let name = match resource.object_field("inputs") {
        inputs if inputs.get_case_sensitive("name").is_some() => inputs.text_field("name"),
        _ => outputs.text_field("name").or_else(|| resource.text_field("id")),
    }?;
    let mut tokens =
        JsonTokens::new(outputs.get_ignoring_case("outputs").unwrap_or("{}").as_bytes());
    let mut cached_referenced_stack_outputs = hash_outputs(tokens.next()?, &mut tokens);
    // Do not compare secret outputs, because Pulumi may store a placeholder for a secret that it
    // could not decrypt.
    let secret_names = outputs.get_case_sensitive("secretOutputNames").unwrap_or_default();
    for name in json::list_items(secret_names).filter_map(json::decode_string) {
        if let Some(hash) =
            cached_referenced_stack_outputs.as_mut().and_then(|it| it.0.get_mut(&*name))
        {
            *hash = None;
        }
    }
    Some(StackReference {
        urn: redact_urn(urn),
        referenced_stack: QualifiedStackName::parse(&name),
        status: ReferenceStatus::NotRead,
        affected_outputs: Vec::new(),
        cached_referenced_stack_outputs,
        referenced_stack_input_name: None,
    })
}

/// Reads a JSON object of stack outputs from `tokens`, and hashes each output's value.
/// `first_token` is the object's first token, which has already been read. Returns `None` if the
/// whole object is one secret.
fn hash_outputs(first_token: &[u8], tokens: &mut JsonTokens) -> Option<StackOutputs> {
    let mut outputs = StackOutputs::default();
    if first_token != b"{" {
        tokens.consume_value(first_token);
        return Some(outputs);
    }
    while let Some((name, first_token)) = tokens.next_member() {
        if first_token != b"null" {
            let hash = hash_value(first_token, tokens);
            outputs.0.extend(json::decode_string_token(name).map(|name| (name.into(), hash)));
        }
    }
    (!outputs.0.contains_key(SPECIAL_VALUE_KEY)).then_some(outputs)
}

/// Consumes the JSON value that starts with `token`, and returns its hash. Each scalar is hashed
/// together with its path and the results are added up. Key order, escapes and number formats do
/// not affect the hash.
///
/// Returns `None` if the value contains a secret, an asset or a resource reference, because two
/// stacks can store equal values of those kinds as different JSON.
fn hash_value<'a: 'b, 'b>(mut token: &'b [u8], tokens: &mut JsonTokens<'a>) -> Option<u64> {
    /// An object or a list whose closing bracket has not been reached.
    struct OpenContainer {
        path_hash: u64,
        /// The index of the next item in a list. `None` if the container is an object.
        next_index: Option<usize>,
    }
    let hasher = FixedState::default();
    let mut open = Vec::<OpenContainer>::new();
    let mut is_comparable = true;
    let mut sum = 0_u64;
    loop {
        if matches!(token, b"}" | b"]") {
            open.pop();
        } else {
            let path_hash = match open.last_mut() {
                None => 0,
                Some(OpenContainer { path_hash, next_index: Some(index) }) => {
                    *index += 1;
                    hasher.hash_one((*path_hash, *index))
                }
                Some(OpenContainer { path_hash, next_index: None }) => {
                    let key = string_content(token, tokens);
                    is_comparable &= *key != *SPECIAL_VALUE_KEY.as_bytes();
                    token = tokens.next()?;
                    hasher.hash_one((*path_hash, key))
                }
            };
            let hash = match token {
                b"{" | b"[" => {
                    let next_index = (token == b"[").then_some(0);
                    open.push(OpenContainer { path_hash, next_index });
                    hasher.hash_one((path_hash, token))
                }
                b"null" => 0,
                b"true" | b"false" => hasher.hash_one((path_hash, token)),
                [b'"', ..] => hasher.hash_one((path_hash, b'"', string_content(token, tokens))),
                _ => {
                    let number = str::from_utf8(token).ok().and_then(|it| it.parse::<f64>().ok());
                    hasher.hash_one((path_hash, number.map(f64::to_bits)))
                }
            };
            sum = sum.wrapping_add(hash);
        }
        if open.is_empty() {
            return is_comparable.then_some(sum);
        }
        token = tokens.next()?;
    }
}

/// Returns the contents of a JSON string, without quotes and with escapes decoded. `token` must be
/// the last token that `tokens` returned.
#[inline]
fn string_content<'a>(token: &'a [u8], tokens: &JsonTokens) -> Cow<'a, [u8]> {
    if tokens.last_token_has_escape {
        json::decode_string_token(token).unwrap_or_default().into_owned().into_bytes().into()
    } else {
        strip_string_quotes(token).unwrap_or_default().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash_value(json: &str) -> Option<u64> {
        let root = format!(r#"{{"outputs": {{"value": {json}, "after": 1}}, "inputs": {{}}}}"#);
        let outputs = read_stack_outputs(&root).unwrap().0;
        assert_eq!(Vec::from_iter(outputs.keys()), ["after", "value"]);
        outputs["value"]
    }

    #[test]
    fn the_hash_ignores_key_order_escapes_and_number_format() {
        let hash = hash_value(r#"{"a": "<b>", "n": [1, 2.50]}"#);
        assert!(hash.is_some());
        assert_eq!(hash, hash_value(r#"{"n":[1.0,25e-1],"a":"\u003cb\u003e","unset":null}"#));
    }

    #[test]
    fn different_values_have_different_hashes() {
        let values = r#"1 "1" true "true" [] {} [1,2] [2,1] [[1],2] [1,[2]] [null,1] [1]
            {"a":1,"b":2} {"a":2,"b":1} {"a":{"b":1}} {"b":{"a":1}} {"a":[]}"#;
        let values: Vec<_> = values.split_whitespace().collect();
        let hashes: std::collections::HashSet<_> = values.iter().map(|it| hash_value(it)).collect();
        assert_eq!(hashes.len(), values.len());
    }

    #[test]
    fn a_value_with_a_secret_inside_is_not_compared() {
        assert_eq!(hash_value(&format!(r#"[{{"db": {{"{SPECIAL_VALUE_KEY}": "x"}}}}]"#)), None);
    }

    #[test]
    fn a_secret_stack_name_is_not_taken_from_the_id() {
        let json =
            format!(r#"{{"id": "a/b/c", "inputs": {{"name": {{"{SPECIAL_VALUE_KEY}": ""}}}}}}"#);
        assert_eq!(read_stack_reference("", &json), None);
    }
}
