//! The messages that checks weigh, and the event that each stands for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::core::knowledge::embedded::{self, Files};
use crate::diagnose::code::Code;
use crate::logs::facts::Event;

const FILES: Files = include!(concat!(env!("OUT_DIR"), "/signatures.rs"));

pub static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        signature: Vec<Signature>,
    }
    let signatures = FILES.iter().flat_map(|(_, text)| embedded::parse::<File>(text).signature);
    signatures.inspect(|it| it.validate().expect("the embedded knowledge is tested")).collect()
});

/// The text of each named capture of one match.
pub type Captures = BTreeMap<String, String>;

/// A message, and the event that it stands for. `docs/extending.md` describes each field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub id: String,
    shows: String,
    pub pattern: String,
    pub each: Option<String>,
    #[serde(default)]
    set: Map<String, Value>,
    #[serde(default)]
    pub quote_line: bool,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests read it"))]
    pub source: String,
    pub example: Example,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "most of an example is for the tests"))]
pub struct Example {
    pub hit: String,
    pub miss: String,
    /// What the first match in `hit` captures.
    #[serde(default)]
    pub fields: Captures,
    /// Other signatures that rightly match a part of `hit`.
    #[serde(default)]
    pub also: Vec<String>,
    /// Lines that come before `hit`, where it is no failure by itself.
    #[serde(default)]
    pub after: String,
    /// The first finding for those lines and `hit`. `None` where there must be none.
    pub code: Option<Code>,
}

impl Signature {
    /// The event for one match. It fails where a field is missing, unknown or of another type.
    pub fn event(&self, captures: &Captures) -> Result<Event, serde_json::Error> {
        let captured = captures.iter().map(|(name, text)| (name.clone(), Value::from(&**text)));
        let fields: Map<_, _> = captured.chain(self.set.clone()).collect();
        Event::deserialize(Value::from_iter([(&*self.shows, fields)]))
    }

    pub fn is_row_of_listing(&self) -> bool {
        self.shows == "cached"
    }

    fn validate(&self) -> Result<(), String> {
        self.event(&self.example.fields).map(drop).map_err(|why| format!("{}: {why}", self.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_is_unique_and_linked() {
        let count = |id: &String| SIGNATURES.iter().filter(|other| other.id == *id).count();
        for signature in SIGNATURES.iter() {
            assert!(signature.source.starts_with("https://"), "{}", signature.id);
            assert_eq!(count(&signature.id), 1, "{}", signature.id);
        }
    }

    #[test]
    fn a_field_that_the_event_lacks_or_needs_is_refused_on_load() {
        let load = |fields: &str| {
            let text = format!(
                "id = 'a'\nshows = 'state-behind'\npattern = ''\nsource = ''\n\
                 example = {{ hit = '', miss = '', fields = {{ plugin = 'a', {fields} }} }}"
            );
            toml::from_str::<Signature>(&text).unwrap().validate()
        };
        assert_eq!(load("wanted = '2.0.0', found = '1.0.0'"), Ok(()));
        assert!(load("wanted = '2.0.0'").unwrap_err().contains("missing field `found`"));
        assert!(load("wnated = '2.0.0', found = '1.0.0'").unwrap_err().contains("`wnated`"));
        assert!(load("wanted = 'x', found = '1.0.0'").unwrap_err().contains("not a version"));
    }
}
