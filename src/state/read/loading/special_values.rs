//! Validates special values, such as secrets and assets, which Pulumi marks with a signature key.
//! The JSON is read in one pass, without recursion.
//!
//! Source: `DeserializePropertyValue` in
//! <https://github.com/pulumi/pulumi/blob/v3.259.0/pkg/resource/stack/deployment.go>

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::string_formats;
use crate::core::json;
use crate::core::json::tokens::{self, JsonTokens};
use crate::state::facts::graph::ResourceFlags;
use crate::state::facts::{FieldFormat, LoadErrorKind, PulumiSpecialValueKind, signature};

/// The JSON key that marks a special value such as a secret. Like all keys in this module, it
/// includes its quotes.
pub const QUOTED_SIGNATURE_KEY: &[u8] =
    &signature_as_json_string::<34>(signature::SPECIAL_VALUE_KEY);
const QUOTED_SECRET_SIGNATURE: &[u8] = &signature_as_json_string::<34>(signature::SECRET_SIGNATURE);
pub const QUOTED_BYTE_STRING_SIGNATURE: &[u8] =
    &signature_as_json_string::<34>(signature::BYTE_STRING_SIGNATURE);
pub const QUOTED_FLOAT_SIGNATURE: &[u8] =
    &signature_as_json_string::<38>(signature::FLOAT_SIGNATURE);
const VALUE_KINDS_BY_SIGNATURE: [(&str, PulumiSpecialValueKind); 6] = [
    (signature::SECRET_SIGNATURE, PulumiSpecialValueKind::Secret),
    (signature::ASSET_SIGNATURE, PulumiSpecialValueKind::Asset),
    (signature::ARCHIVE_SIGNATURE, PulumiSpecialValueKind::Archive),
    (signature::RESOURCE_REFERENCE_SIGNATURE, PulumiSpecialValueKind::Reference),
    (signature::BYTE_STRING_SIGNATURE, PulumiSpecialValueKind::Bytes),
    (signature::FLOAT_SIGNATURE, PulumiSpecialValueKind::Float),
];
/// The maximum number of nested secrets whose plaintext is validated. A secret's plaintext is JSON
/// that can contain further secrets. The depth is limited because that JSON is parsed again at each
/// level.
const MAX_SECRET_DEPTH: usize = 4;

/// Wraps `signature` in double quotes at compile time. `LENGTH` must be the length of the signature
/// plus two.
const fn signature_as_json_string<const LENGTH: usize>(signature: &str) -> [u8; LENGTH] {
    let mut token = [b'"'; LENGTH];
    token.split_at_mut(LENGTH - 1).0.split_at_mut(1).1.copy_from_slice(signature.as_bytes());
    token
}

static SIGNATURE_KEY_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(QUOTED_SIGNATURE_KEY));

/// Counts the encrypted secrets in a property map. Returns `None` if any other value in the map has
/// Pulumi's signature key, such as an asset or a secret that is not formatted exactly as Pulumi
/// writes it. This fast path handles the common case without calling
/// [`validate_pulumi_special_values`].
pub fn count_encrypted_secrets(properties: &[u8]) -> Option<usize> {
    SIGNATURE_KEY_FINDER.find_iter(properties).try_fold(0, |count, at| {
        let mut rest = JsonTokens::new(&properties[at + QUOTED_SIGNATURE_KEY.len()..]);
        let is_encrypted = matches!(properties[..at].trim_ascii_end(), [_, .., b'{'])
            && rest.next() == Some(QUOTED_SECRET_SIGNATURE)
            && rest.next().is_some_and(|key| key == b"\"ciphertext\"")
            && matches!(rest.next(), Some([b'"', _, _, ..]))
            && matches!(rest.next(), Some(b"}"));
        is_encrypted.then_some(count + 1)
    })
}

/// A callback that is called for each secret, with the secret's kind (`HAS_ENCRYPTED_SECRET` or
/// `HAS_DECRYPTED_SECRET`) and the objects and lists that enclose the secret.
type OnSecretFoundCallback<'f> = &'f mut dyn FnMut(ResourceFlags, &[UnclosedJsonContainer]);

/// Returns the reasons why Pulumi would reject the property values in `json`, such as a malformed
/// secret or asset. Pulumi recognizes those values by a reserved key in their JSON object
/// ([`QUOTED_SIGNATURE_KEY`]). If `root_is_property_map` is set, that key is ignored in the
/// outermost object.
pub fn validate_pulumi_special_values(
    json: &[u8],
    root_is_property_map: bool,
    on_secret: OnSecretFoundCallback,
) -> BTreeSet<LoadErrorKind> {
    let mut errors = BTreeSet::new();
    validate_nested_values(json, root_is_property_map, MAX_SECRET_DEPTH, &mut errors, on_secret);
    errors
}

/// What the validator remembers about a JSON value that it has finished reading.
#[derive(Clone, Copy)]
enum ParsedJsonValueKind<'a> {
    Scalar(&'a [u8]),
    List,
    Object {
        kind: Option<PulumiSpecialValueKind>,
        contains_only_assets: bool,
        is_valid_as_resource_reference_id: bool,
    },
}

/// A JSON list or object whose closing bracket has not been reached.
pub struct UnclosedJsonContainer<'a> {
    /// The key whose value is being read. Always `None` in a list.
    key: Option<&'a [u8]>,
    is_object: bool,
    /// The index of this container's first member in the `members` stack that all containers share.
    first_member_index: usize,
    contains_only_assets: bool,
}

impl<'a> UnclosedJsonContainer<'a> {
    pub fn key(&self) -> Option<&'a [u8]> {
        tokens::strip_string_quotes(self.key?)
    }
}

fn validate_nested_values(
    json: &[u8],
    root_is_property_map: bool,
    remaining_secret_depth: usize,
    errors: &mut BTreeSet<LoadErrorKind>,
    on_secret: OnSecretFoundCallback,
) {
    let mut open_containers = Vec::<UnclosedJsonContainer>::new();
    let mut members = Vec::new();
    for token in JsonTokens::new(json) {
        if let Some(UnclosedJsonContainer { key: key @ None, is_object: true, .. }) =
            open_containers.last_mut()
            && token != b"}"
        {
            *key = Some(token);
            continue;
        }
        let summary = match token {
            b"{" | b"[" => {
                let is_object = token == b"{";
                let first_member_index = members.len();
                open_containers.push(UnclosedJsonContainer {
                    key: None,
                    is_object,
                    first_member_index,
                    contains_only_assets: true,
                });
                continue;
            }
            b"]" => {
                open_containers.pop();
                ParsedJsonValueKind::List
            }
            b"}" => {
                let Some(UnclosedJsonContainer {
                    first_member_index, contains_only_assets, ..
                }) = open_containers.pop()
                else {
                    return;
                };
                let object = ParsedJsonObjectMembers(&members[first_member_index..]);
                let is_property_map = root_is_property_map && open_containers.is_empty();
                let kind = if is_property_map { None } else { object.kind_from_signature() };
                if let Some(kind) = kind
                    && !object.is_valid_for_kind(kind, remaining_secret_depth, errors)
                {
                    errors.insert(LoadErrorKind::Malformed(kind));
                }
                if kind == Some(PulumiSpecialValueKind::Secret) {
                    match ["ciphertext", "plaintext"]
                        .map(|it| object.get_decoded_string(it).is_some_and(|it| !it.is_empty()))
                    {
                        [true, false] => {
                            on_secret(ResourceFlags::HAS_ENCRYPTED_SECRET, &open_containers)
                        }
                        [false, true] => {
                            on_secret(ResourceFlags::HAS_DECRYPTED_SECRET, &open_containers)
                        }
                        _ => {}
                    }
                }
                let is_valid_as_resource_reference_id = object.is_valid_as_resource_reference_id();
                members.truncate(first_member_index);
                ParsedJsonValueKind::Object {
                    kind,
                    contains_only_assets,
                    is_valid_as_resource_reference_id,
                }
            }
            _ => {
                // Report an oversized number in a secret's plaintext as a malformed secret, not as
                // a decoding error, because Pulumi parses the plaintext after it has decoded the
                // state.
                if string_formats::overflows_f64(token) {
                    errors.insert(match remaining_secret_depth {
                        MAX_SECRET_DEPTH => LoadErrorKind::Undecodable(FieldFormat::NumbersInRange),
                        _ => LoadErrorKind::Malformed(PulumiSpecialValueKind::Secret),
                    });
                }
                ParsedJsonValueKind::Scalar(token)
            }
        };
        if let Some(parent) = open_containers.last_mut()
            && let Some(key) = parent.key.take()
        {
            use PulumiSpecialValueKind::{Archive, Asset};
            parent.contains_only_assets &=
                matches!(summary, ParsedJsonValueKind::Object { kind: Some(Asset | Archive), .. });
            members.push((key, summary));
        }
    }
}

struct ParsedJsonObjectMembers<'m, 'a>(&'m [(&'a [u8], ParsedJsonValueKind<'a>)]);

impl<'a> ParsedJsonObjectMembers<'_, 'a> {
    fn get(&self, name: &str) -> Option<ParsedJsonValueKind<'a>> {
        let member = self
            .0
            .iter()
            .rfind(|(key, _)| tokens::strip_string_quotes(key) == Some(name.as_bytes()));
        member.map(|(_, summary)| *summary)
    }

    /// The raw JSON of the named member, including its quotes. `None` unless it is a string.
    fn raw_string_member(&self, name: &str) -> Option<&'a [u8]> {
        match self.get(name)? {
            ParsedJsonValueKind::Scalar(token @ [b'"', ..]) => Some(token),
            _ => None,
        }
    }

    fn get_decoded_string(&self, name: &str) -> Option<Cow<'a, str>> {
        json::decode_string_token(self.raw_string_member(name)?)
    }

    fn is_member_string_or_absent(&self, name: &str) -> bool {
        self.get(name).is_none() || self.raw_string_member(name).is_some()
    }

    fn kind_from_signature(&self) -> Option<PulumiSpecialValueKind> {
        let (_, summary) = self.0.iter().rfind(|(key, _)| *key == QUOTED_SIGNATURE_KEY)?;
        let signature_text = if let ParsedJsonValueKind::Scalar(token) = summary {
            tokens::strip_string_quotes(token)
        } else {
            None
        };
        let known =
            VALUE_KINDS_BY_SIGNATURE.iter().find(|(it, _)| signature_text == Some(it.as_bytes()));
        Some(known.map_or(PulumiSpecialValueKind::Unknown, |(_, kind)| *kind))
    }

    /// Whether this object is valid as the `id` of a resource reference. Early Pulumi versions
    /// wrapped that id in an object, as `{"V": id}`.
    fn is_valid_as_resource_reference_id(&self) -> bool {
        matches!(
            self.get("V"),
            None | Some(
                ParsedJsonValueKind::Scalar([b'"' | b'n', ..]) | ParsedJsonValueKind::Object { .. }
            )
        )
    }

    fn is_valid_for_kind(
        &self,
        kind: PulumiSpecialValueKind,
        remaining_secret_depth: usize,
        errors: &mut BTreeSet<LoadErrorKind>,
    ) -> bool {
        match kind {
            PulumiSpecialValueKind::Secret => {
                match (self.raw_string_member("ciphertext"), self.get_decoded_string("plaintext")) {
                    (Some(ciphertext), None) => ciphertext != b"\"\"",
                    (None, Some(plaintext)) => {
                        let is_json = json::validate_json(&plaintext).is_ok();
                        if is_json && remaining_secret_depth > 0 {
                            validate_nested_values(
                                plaintext.as_bytes(),
                                false,
                                remaining_secret_depth - 1,
                                errors,
                                &mut |_, _| {},
                            );
                        }
                        is_json
                    }
                    _ => false,
                }
            }
            PulumiSpecialValueKind::Asset => ["hash", "text", "path", "uri"]
                .iter()
                .all(|name| self.is_member_string_or_absent(name)),
            PulumiSpecialValueKind::Archive => {
                self.is_member_string_or_absent("hash") && self.has_valid_archive_contents()
            }
            PulumiSpecialValueKind::Reference => {
                self.raw_string_member("urn").is_some()
                    && self.is_member_string_or_absent("packageVersion")
                    && (self.is_member_string_or_absent("id")
                        || matches!(
                            self.get("id"),
                            Some(ParsedJsonValueKind::Object {
                                kind: None,
                                is_valid_as_resource_reference_id: true,
                                ..
                            })
                        ))
            }
            PulumiSpecialValueKind::Bytes => self
                .get_decoded_string("value")
                .is_some_and(|text| string_formats::is_base64(text.as_bytes())),
            PulumiSpecialValueKind::Float => self.get_decoded_string("value").is_some_and(|text| {
                let digits = text.trim_start_matches('0').len();
                !text.is_empty() && digits <= 16 && string_formats::is_hex(text.as_bytes())
            }),
            PulumiSpecialValueKind::Unknown => false,
        }
    }

    /// Validates an archive's contents: the first of `path`, `uri` and `assets` that is not empty.
    fn has_valid_archive_contents(&self) -> bool {
        for name in ["path", "uri"] {
            if self.get(name).is_some() && self.raw_string_member(name) != Some(b"\"\"") {
                return self.raw_string_member(name).is_some();
            }
        }
        matches!(
            self.get("assets"),
            None | Some(ParsedJsonValueKind::Object { contains_only_assets: true, .. })
        )
    }
}
