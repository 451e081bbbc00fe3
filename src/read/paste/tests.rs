use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::facts::Sign;
use crate::knowledge::signatures::{SIGNATURES, parse_pattern};

const WARNING: &str =
    "warning: resource plugin acme is expected to have version >=2.4.0, but has 2.1.0; the wrong";

/// Building a matcher takes longer than using one.
fn symptoms(text: &str) -> Vec<Symptom> {
    static MATCHER: std::sync::LazyLock<Matcher> = std::sync::LazyLock::new(|| Matcher::new(&[]));
    let found = MATCHER.search(&clean::clean(text.as_bytes(), 1), true, |_| false);
    found.into_iter().map(|(_, symptom)| symptom).collect()
}

fn fired(text: &str) -> BTreeSet<String> {
    symptoms(text).into_iter().map(|symptom| symptom.signature).collect()
}

#[test]
fn every_signature_is_valid_unique_and_linked() {
    for signature in SIGNATURES.iter() {
        for source in [&signature.pattern].into_iter().chain(&signature.each) {
            assert!(
                pattern::compile(&parse_pattern(source).unwrap()).is_some(),
                "{}",
                signature.id
            );
        }
        assert!(signature.source.starts_with("https://"), "{}", signature.id);
        assert_eq!(SIGNATURES.iter().filter(|other| other.id == signature.id).count(), 1);
        assert_eq!(
            signature.shows == Sign::Verdict,
            !signature.verdicts.is_empty(),
            "{}",
            signature.id
        );
    }
}

#[test]
fn every_signature_fires_on_its_own_hit_and_on_no_other() {
    let mut wrong = Vec::new();
    for signature in SIGNATURES.iter() {
        let expected: BTreeSet<_> =
            signature.example.also.iter().chain([&signature.id]).cloned().collect();
        let found = fired(&signature.example.hit);
        if found != expected || fired(&signature.example.miss).contains(&signature.id) {
            wrong.push((&signature.id, found));
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn no_signature_fires_on_a_healthy_run() {
    assert_eq!(fired(include_str!("../../../testdata/logs/healthy.log")), BTreeSet::new());
}

#[test]
fn every_hit_gives_the_same_fields_at_any_width() {
    let facts = |text: &str| -> Vec<_> {
        let without_line = |mut symptom: Symptom| {
            (symptom.fields.remove("line"), symptom.signature, symptom.fields)
        };
        symptoms(text).into_iter().map(without_line).map(|(_, id, fields)| (id, fields)).collect()
    };
    let mut wrong = Vec::new();
    for signature in SIGNATURES.iter() {
        let hit = &signature.example.hit;
        for width in 8..hit.len() {
            let pieces = hit.lines().flat_map(|line| line.as_bytes().chunks(width));
            let wrapped = pieces.map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n");
            if facts(&wrapped) != facts(hit) {
                wrong.push((wrapped.clone(), facts(&wrapped)));
                break;
            }
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn json_escapes_are_undone_and_windows_paths_are_not() {
    let json =
        r#"{"error":"a\nplugin acme is expected to have version \u003e=2.4.0,\tbut has ;\n"}"#;
    assert_eq!(symptoms(json)[0].wanted(), "2.4.0".parse().ok());
    for path in [r"C:\new\tools", r"C:\\new\\tools"] {
        let found = symptoms(&format!(r"could not read plugin [{path}\\pulumi-resource-acme.exe]"));
        assert_eq!(found[0].field("path"), Some(r"C:\new\tools\pulumi-resource-acme.exe"));
    }
}

#[test]
fn a_message_is_found_once_with_its_line_wherever_a_chunk_ends() {
    for lines in [CHUNK / 10 - 5, CHUNK / 10 - 500, CHUNK * (BATCH + 1) / 10] {
        let paste =
            from_text(&format!("{}{WARNING}\n{}", "123456789\n".repeat(lines), "x\n".repeat(9000)));
        assert_eq!(paste.symptoms.len(), 1);
        assert!(paste.symptoms[0].quote.starts_with(&format!("line {}: ", lines + 1)));
    }
}

#[test]
fn a_wrapped_credential_is_still_masked() {
    let log = "403 HTTP error fetching plugin from https://me:s3c\nret@example.com/pulumi-resource-a-v1.0.0-linux-amd64.tar.gz";
    assert!(!format!("{:?}", symptoms(log)).contains("s3c"));
}

proptest! {
    #![proptest_config(crate::base::seeded(256))]

    #[test]
    fn noise_around_a_message_neither_hides_it_nor_panics(
        noise in "([\\x00-\\x7fé\u{a0}]|\\\\u00|\u{1b}\\[|\n|panic: fatal|KIND NAME VERSION){0,40}",
    ) {
        let found = fired(&format!("{noise}\n.\n\n{WARNING}\n{noise}"));
        prop_assert!(found.contains("expected-version"));
    }
}
