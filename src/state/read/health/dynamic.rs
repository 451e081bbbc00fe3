//! Finds the modules that each dynamic resource's serialized provider code (`__provider`) requires.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::json::{self, ObjectMembers};
use crate::state::facts::graph::ResourceFlags;
use crate::state::facts::{DynamicResourceGroup, UrnList};
use crate::state::knowledge::health::is_built_into_node;
use crate::state::read::entry::ResourceEntry;
use crate::state::read::window::decode_utf8_lossy;

const REQUIRE_CALL_START: &[u8] = b"require(";
const MAX_MODULE_PATH_LENGTH: usize = 1024;

#[derive(Default)]
pub struct DynamicProviderCodeReader {
    urns_by_required_modules: BTreeMap<BTreeSet<String>, UrnList>,
    unreadable_provider_code_count: usize,
}

impl DynamicProviderCodeReader {
    #[inline]
    pub fn read_resource(&mut self, entry: &ResourceEntry, json: &[u8]) {
        if let Some(type_suffix) = entry.type_token.strip_prefix("pulumi-")
            && !entry.flags.contains(ResourceFlags::EXTERNAL)
        {
            if type_suffix.starts_with("nodejs:dynamic") {
                self.read_nodejs_code(entry, &decode_utf8_lossy(json));
            } else if type_suffix.starts_with("python:dynamic") {
                self.unreadable_provider_code_count += 1;
            }
        }
    }

    #[cold]
    fn read_nodejs_code(&mut self, entry: &ResourceEntry, json: &str) {
        let resource = ObjectMembers::parse(json);
        // Prefer the code in the outputs, because Pulumi runs that copy for a refresh or a delete.
        let stored_code = ["outputs", "inputs"].into_iter().find_map(|field| {
            ObjectMembers::parse(resource.get_ignoring_case(field)?)
                .get_case_sensitive("__provider")
        });
        let Some(stored_code) = stored_code else { return };
        let decrypted = || {
            let plaintext = json::decode_string(
                ObjectMembers::parse(stored_code).get_case_sensitive("plaintext")?,
            )?;
            Some(serde_json::from_str::<json::LossyString>(&plaintext).ok()?.0.into())
        };
        let Some(code) = json::decode_string(stored_code).or_else(decrypted) else {
            return self.unreadable_provider_code_count += 1;
        };
        let mut modules = BTreeSet::new();
        for line in code.lines().filter(|line| line.contains("require(")) {
            let non_builtin =
                required_modules(line).into_iter().filter(|it| !is_built_into_node(it));
            modules.extend(non_builtin.map(str::to_owned));
        }
        if !modules.is_empty() {
            self.urns_by_required_modules.entry(modules).or_default().add(&entry.urn);
        }
    }

    /// Returns the dynamic resources, grouped by the modules that their provider code passes to
    /// `require`. Also returns the number of resources whose code could not be read.
    pub fn finish(self) -> (Vec<DynamicResourceGroup>, usize) {
        let to_group = |(required_modules, resources)| DynamicResourceGroup {
            resources,
            required_modules,
            missing_modules: None,
        };
        (
            self.urns_by_required_modules.into_iter().map(to_group).collect(),
            self.unreadable_provider_code_count,
        )
    }
}

/// Finds the modules that a line of JavaScript passes to `require`. Calls inside strings and
/// comments are ignored, including those in values that the serialized closure captured.
fn required_modules(line: &str) -> Vec<&str> {
    let line = line.trim_start();
    let bytes = line.as_bytes();
    let mut modules = Vec::new();
    // Skip lines of block comments. Also skip `try` lines, because a module that is required inside
    // `try` may be optional.
    if line.starts_with('*') || line.starts_with("try ") {
        return modules;
    }
    let mut at = 0;
    let mut quote = None;
    while let Some(&byte) = bytes.get(at) {
        match (quote, byte) {
            (Some(_), b'\\') => at += 1,
            (Some(open), _) => quote = Some(open).filter(|open| *open != byte),
            (None, b'/') if matches!(bytes.get(at + 1), Some(b'/' | b'*')) => break,
            (None, b'"' | b'\'' | b'`') => {
                quote = Some(byte);
                let is_identifier_byte =
                    |it: &u8| it.is_ascii_alphanumeric() || b"_$.".contains(it);
                let before = bytes[..at].strip_suffix(REQUIRE_CALL_START);
                if before.is_some_and(|before| !before.last().is_some_and(is_identifier_byte)) {
                    modules.extend(parse_require_argument(&line[at + 1..], byte));
                }
            }
            (None, _) => {}
        }
        at += 1;
    }
    modules
}

/// Extracts the module name or local path from a `require` call. `after_quote` is the text after
/// the opening quote. Returns `None` unless the string is the only argument of the call.
fn parse_require_argument(after_quote: &str, quote: u8) -> Option<&str> {
    let (module, after_string) = after_quote.split_once(char::from(quote))?;
    let has_only_path_characters =
        module.chars().all(|c| c.is_alphanumeric() || "@/._-+~:=() ".contains(c));
    let is_plausible_path =
        (1..MAX_MODULE_PATH_LENGTH).contains(&module.len()) && !module.starts_with("//");
    (after_string.starts_with(')') && has_only_path_characters && is_plausible_path)
        .then_some(module)
}

#[cfg(test)]
mod tests {
    use super::required_modules;

    #[test]
    fn only_require_calls_with_a_string_literal_are_found() {
        assert_eq!(
            required_modules(r#"var a = {b: require("b/c.js"), d: require('d')};"#),
            ["b/c.js", "d"]
        );
        for line in [
            r#"var captured = "é \" require('x')";"#,
            r#"// require("x")"#,
            r#" * require("x")"#,
            r#"require("x/" + name); own.require("x"); require(`${x}`)"#,
            r#"require("//host/share")"#,
        ] {
            assert!(required_modules(line).is_empty(), "{line}");
        }
    }
}
