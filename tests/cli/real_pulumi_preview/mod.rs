//! Random providers and programs, each put to a real `pulumi preview` and to `upgrade --rehearse`.
//! It runs as the tests in `real_pulumi.rs` do. Set `PROPTEST_CASES` to try more.

mod program;
mod provider;
#[allow(dead_code, reason = "a provider needs only some of the messages")]
#[path = "../../../src/plugins/read/wire.rs"]
mod wire;

use std::collections::BTreeSet;

use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, contextualize_config};
use serde_json::Value;

use self::program::{Resource, TYPE};
use self::provider::Release;
use crate::grpc;
use crate::real_pulumi::Machine;
use crate::support::{cache_path, items, text};

const PINNED: &str = "1.4.0";
const TARGET: &str = "1.5.0";

fn script(port: u16) -> String {
    format!("#!/bin/sh\necho {port}\nexec sleep 600\n")
}

impl Machine {
    fn install(&self, version: &'static str, release: Release) {
        let port = grpc::serve(move |method, request| release.answer(version, method, request));
        self.0.program(&cache_path("acme", version), script(port));
    }

    fn use_sdk(&self, version: &'static str, program: &[Resource]) {
        let program = program.to_vec();
        let port =
            grpc::serve(move |method, request| program::answer(&program, version, method, request));
        self.0.program("../bin/pulumi-language-listed", script(port));
    }

    /// The resources that a preview replaces, unless it fails.
    fn preview(&self, version: &'static str, program: &[Resource]) -> Option<BTreeSet<String>> {
        self.use_sdk(version, program);
        let (has_succeeded, output) = self.shell("pulumi preview --json 2>/dev/null");
        let digest: Value = serde_json::from_str(&output).expect(&output);
        let steps = digest["steps"].as_array().into_iter().flatten();
        let replaced = steps.filter(|step| step["op"] == "replace").map(|step| text(&step["urn"]));
        has_succeeded.then(|| replaced.filter(|urn| urn.contains(TYPE)).map(Into::into).collect())
    }
}

proptest! {
    #![proptest_config(contextualize_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 20,
        failure_persistence: None,
        ..ProptestConfig::default()
    }))]

    #[test]
    #[ignore = "needs a Pulumi CLI"]
    fn a_rehearsed_verdict_agrees_with_the_preview(
        program in program::program(),
        release in provider::release(),
        of_target in option::weighted(0.85, provider::quirk()),
        pinned_has_it_too in prop::bool::weighted(0.15),
        is_tainted in prop::bool::weighted(0.1),
    ) {
        let machine = Machine::new();
        machine.0.file("Pulumi.yaml", "name: shop\nruntime: listed\n");
        machine.install(PINNED, release.clone());
        machine.use_sdk(PINNED, &program);
        machine.succeeds("pulumi config set acme:region north && pulumi up --skip-preview");
        if is_tainted {
            machine.succeeds(&format!("pulumi state taint urn:pulumi:dev::shop::{TYPE}::thing0"));
        }
        machine.install(PINNED, release.with(of_target.filter(|_| pinned_has_it_too)));
        machine.install(TARGET, release.with(of_target));
        let [before, after] = [PINNED, TARGET].map(|version| machine.preview(version, &program));
        machine.succeeds(
            "pulumi stack export --file plain.json
             pulumi stack export --show-secrets --file decrypted.json",
        );

        // A failure that only refuses an input may be `needs-edits`, as a program can send another.
        let agreeing: &[&str] = match (&before, &after) {
            (None, None) => &["blocked", "needs-edits", "unchecked"],
            (Some(_), None) => &["blocked", "needs-edits"],
            (_, Some(after)) if after.is_empty() => &["safe"],
            (Some(before), Some(after)) if after.is_subset(before) => &["safe", "needs-edits", "blocked"],
            (_, Some(_)) => &["blocked"],
        };
        let has_secrets = machine.succeeds("cat plain.json").contains("ciphertext");
        for (input, may_not_know) in [("plain.json", has_secrets), ("decrypted.json --with-secrets", false)] {
            let report = machine.0.report(&format!("upgrade {input} --to acme@{TARGET} --rehearse"));
            let verdict = text(&items(&report["stacks"])[0]["verdict"]);
            prop_assert!(
                agreeing.contains(&verdict) || may_not_know && verdict == "unchecked",
                "{verdict} for {input}, but the previews replace {before:?} and {after:?}: {:#}",
                report["findings"]
            );
            prop_assert!(!report.to_string().contains("-of-thing-"), "shows a value: {report:#}");
        }
    }
}
