//! A stored resource, and the requests in which the engine would send it to a plugin.

use bytes::Bytes;
use prost::Message;
use serde_json::Value;

use super::path::{self, Path};
use super::raw_state;
use super::stand_ins::{Recipient, StandIn, Walk};
use crate::core::urn::Urn;
use crate::plugins::read::wire::{self, Object, to_struct};
use crate::state::facts::signature::{ARCHIVE, ASSET, SIGNATURE};
use crate::state::read::StoredEntry;
use crate::upgrade::facts::Uncertainty;

/// With one seed, a provider that makes up a name makes the same each time.
const SEED: [u8; 32] = [7; 32];
/// The Terraform bridge lists here, at every depth, the inputs that it filled in.
const DEFAULTS: &str = "__defaults";

/// As the state has it.
pub struct Stored {
    pub urn: String,
    pub type_token: String,
    pub id: String,
    pub values: Value,
    pub is_tainted: bool,
    /// The resources whose replacement would change it too.
    pub follows: Vec<String>,
}

impl Stored {
    pub fn of(entry: &StoredEntry) -> Option<Self> {
        Some(Self {
            urn: entry.urn.into(),
            type_token: entry.type_token.into(),
            id: entry.id.into(),
            values: entry.values()?,
            is_tainted: entry.is_tainted(),
            follows: entry.follows(),
        })
    }

    pub fn ignored(&self) -> Vec<&str> {
        self.paths("ignoreChanges")
    }

    pub fn paths(&self, option: &str) -> Vec<&str> {
        self.values[option].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }
}

/// As one plugin is sent it.
pub struct Sent<'a> {
    pub stored: &'a Stored,
    /// The type's present name, where the plugin has an alias for the stored one.
    pub token: String,
    /// What the last `Check` returned.
    pub inputs: Object,
    /// What an unchanged program would send.
    pub written: Object,
    pub outputs: Object,
    /// The values that the plugin does not get as they are.
    pub hidden: Vec<(Path, Uncertainty)>,
}

impl<'a> Sent<'a> {
    pub fn new(stored: &'a Stored, recipient: Recipient, stand_in: StandIn) -> Self {
        let known = recipient.schema.and_then(|schema| schema.resource(&stored.type_token));
        let (of_inputs, of_outputs) = known.map(|(_, it)| (&it.inputs, &it.outputs)).unzip();
        let stored_inputs = &stored.values["inputs"];
        let stored_outputs = &raw_state::with_unset_attributes(&stored.values["outputs"]);
        let mut walk = Walk::new(recipient, stand_in);
        let inputs = walk.side(stored_inputs, stored_outputs, [of_inputs, of_outputs]);
        let outputs = walk.side(stored_outputs, stored_inputs, [of_outputs, of_inputs]);
        let ignored: Vec<_> = stored.ignored().into_iter().map(path::parse).collect();
        let mut written = inputs.clone();
        remove_defaults(&mut written, &mut Path::new(), &ignored);
        let token = known.map_or(&*stored.type_token, |(token, _)| token).into();
        Self { stored, token, inputs, written, outputs, hidden: walk.hidden }
    }

    pub fn has_stand_in_for(&self, what: Uncertainty) -> bool {
        self.hidden.iter().any(|(_, own)| *own == what)
    }

    pub fn check_request(&self) -> Bytes {
        let (urn, name) = self.urn_and_name();
        let (olds, news, type_token) =
            (to_struct(&self.inputs), to_struct(&self.written), self.token.clone());
        wire::CheckRequest { urn, olds, news, random_seed: SEED.into(), name, type_token }
            .encode_to_vec()
            .into()
    }

    pub fn diff_request(&self, news: &Object) -> Bytes {
        let (urn, name) = self.urn_and_name();
        let by_hash = |object: &Object| to_struct(&rewritten(object, &keep_hash_of_asset));
        let request = wire::DiffRequest {
            id: self.stored.id.clone(),
            urn,
            olds: by_hash(&self.outputs),
            news: by_hash(news),
            ignore_changes: self.stored.ignored().into_iter().map(Into::into).collect(),
            old_inputs: by_hash(&self.inputs),
            name,
            type_token: self.token.clone(),
        };
        request.encode_to_vec().into()
    }

    fn urn_and_name(&self) -> (String, String) {
        let Stored { urn, type_token, .. } = self.stored;
        let Some(parsed) = Urn::parse(urn) else { return (urn.clone(), String::new()) };
        let ancestors = parsed.qualified_type.strip_suffix(&**type_token).unwrap_or_default();
        let qualified_type = &format!("{ancestors}{}", self.token);
        (Urn { qualified_type, ..parsed }.to_string(), parsed.name.into())
    }
}

fn keep_hash_of_asset(object: &mut Object) {
    if object.get(SIGNATURE).is_some_and(|it| it == ASSET || it == ARCHIVE) {
        object.retain(|key, _| key == SIGNATURE || key == "hash");
    }
}

/// A copy with `change` applied to every object in it.
pub fn rewritten(object: &Object, change: &dyn Fn(&mut Object)) -> Object {
    fn visit(value: &mut Value, change: &dyn Fn(&mut Object)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
            Value::Object(object) => {
                change(object);
                object.values_mut().for_each(|member| visit(member, change));
            }
            _ => {}
        }
    }
    let mut copy = object.clone();
    change(&mut copy);
    copy.values_mut().for_each(|member| visit(member, change));
    copy
}

/// Under `ignoreChanges` the engine puts the stored value back, so a default stays there.
fn remove_defaults(object: &mut Object, path: &mut Path, ignored: &[Path]) {
    let is_ignored = |path: &Path| ignored.iter().any(|outer| path::is_within(path, outer));
    let defaults = object.remove(DEFAULTS).unwrap_or_default();
    let is_default =
        |key: &str| defaults.as_array().is_some_and(|all| all.iter().any(|it| it == key));
    // On the wire, a secret's value lies one level down.
    let is_wrapper = object.contains_key(SIGNATURE);
    object.retain(|key, value| {
        path.extend((!is_wrapper).then(|| key.clone()));
        let stays = is_ignored(path) || !is_default(key);
        if !is_ignored(path) {
            remove_defaults_within(value, path, ignored);
        }
        path.truncate(path.len() - usize::from(!is_wrapper));
        stays
    });
}

fn remove_defaults_within(value: &mut Value, path: &mut Path, ignored: &[Path]) {
    match value {
        Value::Object(object) => remove_defaults(object, path, ignored),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                path.push(index.to_string());
                remove_defaults_within(item, path, ignored);
                path.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnose::checks::scenario::{encrypted, secret, urn};
    use crate::state::facts::signature::SECRET;
    use crate::upgrade::read::schema::Schema;

    fn stored(values: Value) -> Stored {
        let (type_token, id) = ("acme:index:Queue".into(), "a".into());
        Stored { urn: urn("a"), type_token, id, values, is_tainted: false, follows: Vec::new() }
    }

    fn schema(resources: &Value) -> Schema {
        Schema::parse(json!({"resources": resources}).to_string().as_bytes(), "acme").unwrap()
    }

    #[test]
    fn a_secret_gets_a_stand_in_of_its_type_or_its_twin_in_clear() {
        let schema = schema(&json!({"acme:index:Queue": {
            "inputProperties": {"port": {"type": "integer"}}, "properties": {"keys": {"type": "array"}},
        }}));
        let stored = stored(json!({
            "inputs": {"port": secret("plaintext", "5432"), "user": "ops", "deep": [{"pw": encrypted()}]},
            "outputs": {"port": encrypted(), "user": encrypted(), "deep": encrypted(), "keys": encrypted()},
        }));
        let recipient = Recipient { schema: Some(&schema), ..Recipient::default() };
        let sent = Sent::new(&stored, recipient, StandIn::USUAL);
        let mut both = json!({"port": 1, "user": "ops", "deep": [{"pw": "stand-in"}]});
        assert_eq!(Value::from(sent.inputs), both);
        both["keys"] = json!([]);
        assert_eq!(Value::from(sent.outputs), both);
        assert!(sent.hidden.contains(&(path::parse("deep[0].pw"), Uncertainty::Secret)));
    }

    #[test]
    fn a_decrypted_secret_is_sent_only_when_asked_and_marked_if_the_plugin_takes_that() {
        let stored = stored(json!({"inputs": {"pin": secret("plaintext", "1234")}}));
        let sent = |gets_secrets, accepts_secrets| {
            let recipient = Recipient { gets_secrets, accepts_secrets, ..Recipient::default() };
            let sent = Sent::new(&stored, recipient, StandIn::USUAL);
            (sent.inputs["pin"].clone(), sent.hidden.len())
        };
        assert_eq!(sent(false, false), (json!(1), 1));
        assert_eq!(sent(true, false), (json!(1234), 0));
        assert_eq!(sent(true, true), (json!({SIGNATURE: SECRET, "value": 1234}), 0));
    }

    #[test]
    fn the_program_sends_no_defaults_except_under_ignore_changes() {
        let rule = json!({"__defaults": ["port", "mode"], "port": 80, "mode": "a", "name": "web"});
        let stored = stored(json!({
            "inputs": {"__defaults": ["tier", "size"], "tier": "basic", "size": 1, "rules": [rule]},
            "ignoreChanges": ["size", "rules[*].mode"],
        }));
        let sent = Sent::new(&stored, Recipient::default(), StandIn::USUAL);
        assert_eq!(
            Value::from(sent.written),
            json!({"size": 1, "rules": [{"mode": "a", "name": "web"}]})
        );
    }

    #[test]
    fn no_path_or_address_of_a_file_is_sent() {
        let code = json!({SIGNATURE: ARCHIVE, "hash": "1", "assets": {"a": {SIGNATURE: ASSET, "path": "/etc/key"}}});
        let page = json!({SIGNATURE: ASSET, "uri": "file:///etc/key"});
        let stored = stored(
            json!({"inputs": {"code": code, "page": secret("plaintext", &page.to_string())}}),
        );
        let recipient = Recipient { gets_secrets: true, ..Recipient::default() };
        let sent = Sent::new(&stored, recipient, StandIn::USUAL);
        assert!(!Value::from(sent.inputs).to_string().contains("/etc"));
        assert_eq!(sent.hidden.len(), 2);
    }

    #[test]
    fn a_renamed_type_is_sent_under_its_new_name() {
        let schema = schema(&json!({"acme:mq:Queue": {"aliases": [{"type": "acme:index:Queue"}]}}));
        let recipient = Recipient { schema: Some(&schema), ..Recipient::default() };
        let (urn, _) = Sent::new(&stored(json!({})), recipient, StandIn::USUAL).urn_and_name();
        assert_eq!(urn, "urn:pulumi:dev::shop::acme:mq:Queue::a");
    }
}
