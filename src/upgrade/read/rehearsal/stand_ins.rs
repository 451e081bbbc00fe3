//! Puts stand-ins in the place of a resource's secrets and files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::path::Path;
use super::raw_state::DELTA;
use super::settings::STAND_IN;
use crate::plugins::read::wire::Object;
use crate::state::facts::signature::{ARCHIVE, ASSET, REFERENCE, SECRET, SIGNATURE};
use crate::state::read::reveal;
use crate::upgrade::facts::Uncertainty;
use crate::upgrade::read::schema::{Expected, Property, Schema};

/// The text that stands for a secret.
#[derive(Clone, Copy, PartialEq)]
pub struct StandIn(&'static str);

impl StandIn {
    pub const USUAL: Self = Self(STAND_IN);
    /// A secret output is often empty.
    pub const EMPTY: Self = Self("");
    /// For a provider that validates its secrets: a strong password; hex and base64; JSON; and PEM.
    pub const OTHER_FORMS: [Self; 4] = [
        Self("Stand-in_0f-24-letters!x"),
        Self("12341234123412341234123412341234"),
        Self("{}"),
        Self("-----BEGIN STAND-IN-----\nc3RhbmQtaW4=\n-----END STAND-IN-----\n"),
    ];
}

/// What decides the form in which a plugin gets values.
#[derive(Clone, Copy, Default)]
pub struct Recipient<'s> {
    pub schema: Option<&'s Schema>,
    pub accepts_secrets: bool,
    pub accepts_references: bool,
    /// The user has allowed it to see decrypted secrets.
    pub gets_secrets: bool,
}

pub struct Walk<'s> {
    recipient: Recipient<'s>,
    stand_in: StandIn,
    path: Path,
    /// Where the stand-ins are.
    pub hidden: Vec<(Path, Uncertainty)>,
}

impl<'s> Walk<'s> {
    pub fn new(recipient: Recipient<'s>, stand_in: StandIn) -> Self {
        Self { recipient, stand_in, path: Path::new(), hidden: Vec::new() }
    }

    /// The inputs or the outputs. A property's type is taken from the first list that has it.
    pub fn side(
        &mut self,
        own: &Value,
        other: &Value,
        properties: [Option<&'s BTreeMap<String, Property>>; 2],
    ) -> Object {
        let member = |(key, value): (&String, _)| {
            let property = properties.iter().flatten().find_map(|it| it.get(key));
            (key.clone(), self.below(key.clone(), value, other.get(key), property))
        };
        own.as_object().into_iter().flatten().map(member).collect()
    }

    /// `twin` is the value at the same place on the other side, among the inputs or the outputs.
    fn below(
        &mut self,
        step: String,
        value: &Value,
        twin: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        self.path.push(step);
        let sent = self.value(value, twin, property);
        self.path.pop();
        sent
    }

    fn value(
        &mut self,
        value: &Value,
        twin: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        let expected = self.expected(property);
        match (value, value.get(SIGNATURE).and_then(Value::as_str)) {
            (_, Some(ASSET)) if value.get("text").is_some() => value.clone(),
            (_, Some(kind @ (ASSET | ARCHIVE))) => {
                self.hidden.push((self.path.clone(), Uncertainty::File));
                stand_in_file(kind, &value["hash"])
            }
            (_, Some(REFERENCE)) if !self.recipient.accepts_references => {
                value.get("id").unwrap_or(&value["urn"]).clone()
            }
            (_, Some(SECRET)) if self.recipient.accepts_secrets => {
                json!({SIGNATURE: SECRET, "value": self.secret(value, twin, property)})
            }
            (_, Some(REFERENCE)) => value.clone(),
            // A number or a string that JSON cannot hold gets a stand-in too.
            (_, Some(_)) => self.secret(value, twin, property),
            (Value::Array(items), _) => {
                let of_item = if let Some(Expected::List(it)) = expected { it } else { None };
                let item = |(index, item): (usize, _)| {
                    self.below(index.to_string(), item, twin.and_then(|it| it.get(index)), of_item)
                };
                items.iter().enumerate().map(item).collect()
            }
            (Value::Object(members), _) => {
                let member = |(key, member): (&String, _)| {
                    let property = match expected {
                        Some(Expected::Object(properties)) => properties.get(key),
                        Some(Expected::Map(values)) => values,
                        _ => None,
                    };
                    let twin = twin.and_then(|it| it.get(key));
                    (key.clone(), self.below(key.clone(), member, twin, property))
                };
                Value::Object(members.iter().map(member).collect())
            }
            _ => value.clone(),
        }
    }

    fn secret(
        &mut self,
        secret: &Value,
        twin: Option<&Value>,
        property: Option<&'s Property>,
    ) -> Value {
        let decrypted = reveal(secret).filter(|_| secret[SIGNATURE] == SECRET);
        if let Some(value) = decrypted.as_ref().filter(|_| self.recipient.gets_secrets) {
            return self.value(value, None, property);
        }
        self.hidden.push((self.path.clone(), Uncertainty::Secret));
        match (twin.filter(|twin| twin.get(SIGNATURE).is_none()), decrypted) {
            (Some(in_clear), _) => self.value(in_clear, None, property),
            // An empty part tells the bridge to take the output as it is.
            _ if self.path.first().is_some_and(|it| it == DELTA) => json!({}),
            (None, Some(decrypted)) => self.of_same_type(&decrypted),
            (None, None) => self.of_expected_type(property),
        }
    }

    fn expected(&self, property: Option<&'s Property>) -> Option<Expected<'s>> {
        self.recipient.schema.zip(property).map(|(schema, it)| schema.expected(it))
    }

    fn of_same_type(&self, value: &Value) -> Value {
        match (value, value.get(SIGNATURE).and_then(Value::as_str)) {
            (_, Some(kind @ (ASSET | ARCHIVE))) => stand_in_file(kind, &Value::Null),
            (Value::Array(_), _) => json!([]),
            (Value::Object(_), None) => json!({}),
            (Value::Bool(_), _) => false.into(),
            (Value::Number(_), _) => 1.into(),
            _ => self.stand_in.0.into(),
        }
    }

    /// Text also stands for an asset, as providers often store one as its text.
    fn of_expected_type(&self, property: Option<&'s Property>) -> Value {
        match (self.expected(property), property.and_then(Property::type_name)) {
            (Some(Expected::List(_)), _) => json!([]),
            (Some(Expected::Map(_) | Expected::Object(_)), _) => json!({}),
            (_, Some("boolean")) => false.into(),
            (_, Some("integer" | "number")) => 1.into(),
            _ => self.stand_in.0.into(),
        }
    }
}

fn stand_in_file(kind: &str, hash: &Value) -> Value {
    let hash = hash.as_str().unwrap_or_default();
    let asset = json!({SIGNATURE: ASSET, "hash": hash, "text": STAND_IN});
    if kind == ASSET {
        asset
    } else {
        json!({SIGNATURE: ARCHIVE, "hash": hash, "assets": {STAND_IN: asset}})
    }
}
