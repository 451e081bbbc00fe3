//! Runs each of stackscan's parsers on arbitrary bytes. `cargo test` runs them on damaged sample
//! files, and the `fuzz/` crate runs them on generated input.

use std::io::{self, Read};

use crate::core::sys::decode::decompress_and_decode;
use crate::core::urn::Urn;
use crate::core::{MachinePath, Version, VersionRange, redact};
use crate::diagnose::checks::integrity_rules;
use crate::input::read::snapshot::Snapshot;
use crate::plugins::facts::CacheEntryName;
use crate::upgrade::knowledge::known_bugs::KnownBugs;
use crate::upgrade::read::sdk_schema;
use crate::{logs, plugins, project, state};

/// Each parser receives the same input twice: as bytes, and decoded as text.
const PARSERS: [fn(&[u8], &str); 9] = [
    |bytes, _| fuzz_state(bytes),
    |bytes, _| logs::read::fuzz(bytes),
    |bytes, _| plugins::read::fuzz(bytes),
    |_, text| project::read::fuzz(text),
    |_, text| crate::kustomize::fuzz(text),
    |_, text| fuzz_snapshot(text),
    |bytes, _| fuzz_decompression(bytes),
    |_, text| fuzz_names_and_redaction(text),
    |_, text| sdk_schema::fuzz(text),
];

fn fuzz_state(bytes: &[u8]) {
    let known_bugs = KnownBugs::default();
    let read_plan = state::read::StateReadPlan::for_checking_any_upgrade(
        &known_bugs,
        integrity_rules::find_integrity_errors,
    );
    state::read::fuzz(bytes, &read_plan);
}

fn fuzz_snapshot(text: &str) {
    if let Some(Ok(snapshot)) = Snapshot::from_text(text) {
        let _ = snapshot.with_names_masked(&[]);
    }
}

fn fuzz_decompression(bytes: &[u8]) {
    if let Ok(stream) = decompress_and_decode(bytes) {
        let _ = io::copy(&mut stream.take(1 << 20), &mut io::sink());
    }
}

fn fuzz_names_and_redaction(text: &str) {
    let _ = Version::parse_tolerant(text);
    let _ = VersionRange::parse(text);
    let _ = CacheEntryName::from_path_inside_entry(text);
    let _ = Urn::parse(text).map(|urn| urn.version_from_provider_name());
    let _ = redact::redact_text(text);
    let _ = redact::redact_url(text);
    assert!(MachinePath::parse(text).ancestors().count() <= text.len() + 2);
}

/// Runs one parser on the input. The first byte selects the parser, which receives the other bytes.
pub fn parse(input: &[u8]) {
    if let Some((parser_index, bytes)) = input.split_first() {
        PARSERS[usize::from(*parser_index) % PARSERS.len()](bytes, &String::from_utf8_lossy(bytes));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    /// Valid sample inputs. Each sample starts with the byte that selects its parser.
    fn samples() -> Vec<Vec<u8>> {
        let elf = [&b"\x7fELF\x02\x01\x01"[..], &[0; 25], &[64], &[0; 21], &[56, 0, 1], &[0; 64]]
            .concat();
        let samples: [(u8, &[u8]); 14] = [
            (0, include_bytes!("../testdata/example/out.json")),
            (1, include_bytes!("../testdata/logs/cli-too-old.operator.log")),
            (2, &elf),
            (3, include_bytes!("../testdata/locks/nodejs.v9.pnpm-lock.yaml")),
            (3, include_bytes!("../testdata/locks/nodejs.v1.yarn.lock")),
            (3, include_bytes!("../testdata/locks/nodejs.text.bun.lock")),
            (3, include_bytes!("../testdata/locks/go.v1.go.mod")),
            (4, b"metadata: &a\n  annotations:\n    config.k8s.io/function: |\n      exec: {path: a}\nb: *a"),
            (5, include_bytes!("../testdata/snapshots/format-1.json")),
            (6, b"\x28\xb5\x2f\xfd\x20\x02\x11\x00\x00{}"),
            (7, b"urn:pulumi:a::b::c$d::default_1_2_3 https://a:b@c/resource-ab-v1.2"),
            (8, b"namespace a {\n interface B {\n  c?: pulumi.Input<{[k: string]: (inputs.D | E)[]}>;\n }\n}"),
            (8, b"@pulumi.input_type\nclass A:\n@pulumi.getter(name=\"b\")\n    def b(self) -> Optional[Union['C', str]]:"),
            (8, b"type a struct {\n\tB map[string][]*C `pulumi:\"b\"`\n}"),
        ];
        samples.iter().map(|(parser_index, bytes)| [&[*parser_index], *bytes].concat()).collect()
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(2000))]

        #[test]
        fn no_parser_panics_on_a_damaged_sample(mut bytes in select(samples()), edits: Vec<(Index, u8)>, edit_count in 0..6_usize) {
            for (index, byte) in edits.into_iter().take(edit_count) {
                let at = 1 + index.index(bytes.len() - 1);
                bytes[at] = byte;
            }
            super::parse(&bytes);
        }
    }
}
