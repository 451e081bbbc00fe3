//! The Pulumi commands that a text names or shows the header of.

use super::words::{Found, Word};
use crate::logs::facts::{Command, Event};

const PLAIN: &str = "up preview refresh destroy import install convert cancel new login watch logs";
const WITH_VERB: &str = "stack state plugin package config policy env";
const VERBS: &str = "import export init rm remove select rename output change-secrets-provider delete move \
    repair upgrade edit unprotect protect install run add gen-sdk get-schema publish set get ls refresh new";
/// Pulumi's own hints put these before a command.
const HINTS: &str = "using command try please to";

pub fn read(words: &[Word]) -> Vec<Found> {
    let command = |at: usize| {
        let (word, next) = (&words[at], words.get(at + 1)?);
        let is_hint = at > 0 && word.after == b'`' && words[at - 1].is_any(HINTS);
        let verb = words.get(at + 2).filter(|verb| verb.is_any(VERBS));
        let (command, is_header) = match (word.text, &*next.lower) {
            ("Previewing", "update") => ("preview".into(), true),
            ("Previewing", "refresh" | "destroy" | "import") => (next.lower.clone(), true),
            ("Updating", _) if next.after == b'(' => ("up".into(), true),
            ("Refreshing" | "Destroying" | "Importing", _) if next.after == b'(' => {
                (word.lower.trim_end_matches("ing").into(), true)
            }
            _ if !word.is_any("pulumi pulumi.exe >pulumi $pulumi")
                || is_hint
                || next.text != next.lower =>
            {
                return None;
            }
            _ if next.is_any(PLAIN) => (next.lower.clone(), false),
            (_, "update") if word.text == "pulumi" => ("up".into(), false),
            _ if next.is_any(WITH_VERB) => (format!("{} {}", next.lower, verb?.lower), false),
            _ => return None,
        };
        (command != "plugin ls").then(|| word.shows(Event::Command(Command { command, is_header })))
    };
    (0..words.len()).filter_map(command).collect()
}
