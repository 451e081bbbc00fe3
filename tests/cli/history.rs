//! `stackscan history`.

use serde_json::{Value, json};

use crate::support::{Sandbox, State, items};

const RECORDED_BACKEND: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/backend");
const HISTORY_DIRECTORY: &str = "../state/.pulumi/history/shop/dev";

fn healthy_state() -> State {
    State::using_package("dev", "acme", "2.4.0")
}

/// A state that Pulumi cannot load, with two more resources than `healthy_state`.
fn broken_state() -> State {
    let missing = json!({"dependencies": ["urn:pulumi:dev::shop::acme:index:Db::gone"]});
    healthy_state().named_queue("cache", &json!({})).named_queue("queue", &missing)
}

fn sandbox_with_history(states: &[State]) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..)
        .zip(states)
        .for_each(|(minute, it)| _ = sandbox.record_update("shop/dev", minute, "succeeded", it));
    sandbox
}

fn field_of_updates(report: &Value, field: &str) -> Value {
    items(&report["updates"]).iter().map(|update| update[field].clone()).collect()
}

fn first_findings_evidence(report: &Value) -> String {
    report["findings"][0]["evidence"].to_string()
}

#[test]
fn a_history_written_by_pulumi_is_listed_with_what_each_update_changed() {
    let sandbox = Sandbox::new();
    sandbox.copy_directory("../state", RECORDED_BACKEND);
    let run = |flags: &str| sandbox.run(&format!("history ../state {flags}"));
    let shown = run("--only-stack platform/prod --ignore stack-reference-broken").stdout;
    insta::assert_snapshot!(shown);
    for format in ["text -v", "json", "markdown", "html", "sarif"] {
        let output = run(&format!("--format {format}")).stdout;
        assert!(output.contains("platform/prod"), "{format}");
        assert!(!output.contains("canary") && !output.contains("@example.com"), "{format}");
    }
}

#[test]
fn a_problem_is_traced_to_its_latest_start_and_the_last_loadable_state_is_offered() {
    let sandbox = sandbox_with_history(&[
        healthy_state(),
        broken_state(),
        healthy_state(),
        broken_state(),
        broken_state(),
    ]);
    let report = sandbox.report("history ../state --platform linux-amd64");
    assert_eq!(field_of_updates(&report, "loadable"), json!([true, false, true, false, false]));
    let new = ["state-integrity"];
    assert_eq!(field_of_updates(&report, "new_findings"), json!([[], new, [], new, []]));
    assert!(first_findings_evidence(&report).contains("first appears in the state left by the update of 2025-03-05T09:03:00Z (commit 0000003 by ci)"));
    assert!(!report.to_string().contains("canary"));
    #[cfg(unix)]
    insta::assert_snapshot!(sandbox.run("history ../state").stdout);
}

#[test]
fn no_rollback_is_offered_for_a_state_that_pulumi_can_load() {
    let report = sandbox_with_history(&[
        healthy_state(),
        healthy_state().with_pending_operation("creating"),
    ])
    .report("history ../state");
    assert_eq!(report["findings"][0]["code"], "pending-operations");
    assert!(!report["findings"].to_string().contains("roll shop/dev back"));
}

#[test]
fn a_change_that_left_no_history_is_not_blamed_on_an_update() {
    let sandbox = sandbox_with_history(&[healthy_state()]);
    let later =
        || sandbox.report("history ../state")["histories"][0]["changes_since_last_update"].clone();
    assert_eq!(later(), Value::Null);
    sandbox.stack_in_backend("shop/dev", &broken_state());
    assert_eq!(items(&later()).iter().filter(|change| change["kind"] == "resource").count(), 2);
    let run = sandbox.run("history ../state");
    assert!(
        run.status == 1 && run.stdout.contains("Later: the state has changed"),
        "{}",
        run.stdout
    );
    assert!(
        first_findings_evidence(&sandbox.report("history ../state"))
            .contains("appeared after the last state in the history")
    );
}

#[test]
fn an_update_is_not_blamed_if_the_state_before_it_is_unknown() {
    let sandbox =
        sandbox_with_history(&[healthy_state(), broken_state(), broken_state(), broken_state()]);
    let limited = sandbox.report("history ../state --limit 2");
    assert_eq!(field_of_updates(&limited, "new_findings"), json!([[], []]));
    assert_eq!(limited["histories"][0]["older_updates"], 2);
    assert!(
        first_findings_evidence(&limited).contains("older than the updates that stackscan read")
    );
    sandbox.file(
        &format!("{HISTORY_DIRECTORY}/dev-1741165260000000000.checkpoint.json"),
        r#"{"version": 3,"#,
    );
    let report = sandbox.report("history ../state");
    assert_eq!(field_of_updates(&report, "resources")[1], Value::Null);
    assert!(
        first_findings_evidence(&report).contains("The state before that update is not available")
    );
}

#[test]
fn an_update_with_only_one_of_its_two_files_is_still_listed() {
    let sandbox = sandbox_with_history(&[healthy_state(), healthy_state()]);
    for file in ["dev-1741165200000000000.history.json", "dev-1741165260000000000.checkpoint.json"]
    {
        std::fs::remove_file(sandbox.path(&format!("{HISTORY_DIRECTORY}/{file}"))).unwrap();
    }
    let report = sandbox.report("history ../state");
    assert_eq!(
        field_of_updates(&report, "time"),
        json!(["2025-03-05T09:00:00Z", "2025-03-05T09:01:00Z"])
    );
    assert_eq!(field_of_updates(&report, "result"), json!([null, "succeeded"]));
    assert_eq!(field_of_updates(&report, "loadable"), json!([true, null]));
}

#[test]
fn text_shows_the_newest_updates_and_json_has_them_all() {
    let sandbox = sandbox_with_history(&vec![healthy_state(); 103]);
    let shown = |flags: &str| sandbox.run(&format!("history ../state {flags}")).stdout;
    assert!(
        shown("").contains(
            "Pass a higher `--limit` to include 3 older updates. Use `-v` to also show 80"
        )
    );
    let counts = ["", "-v", "--limit 30"].map(|flags| shown(flags).matches(" UTC: ").count());
    assert_eq!(counts, [20, 100, 30]);
    assert_eq!(items(&sandbox.report("history ../state")["updates"]).len(), 103);
}

#[test]
fn the_history_of_a_stack_whose_checkpoint_is_lost_is_still_read() {
    let sandbox = sandbox_with_history(&[healthy_state(), healthy_state()]);
    sandbox.record_update("blog/dev", 5, "succeeded", &healthy_state());
    std::fs::remove_file(sandbox.path("../state/.pulumi/stacks/shop/dev.json")).unwrap();
    let report = sandbox.report("history ../state --only-stack shop/dev");
    assert_eq!(field_of_updates(&report, "stack"), json!(["shop/dev", "shop/dev"]));
    assert_eq!(report["findings"][0]["code"], "checkpoint-lost");
    assert_eq!(sandbox.run("history ../state --only-stack blog/dev").status, 0);
}

#[test]
fn an_input_with_no_history_gives_status_3_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox
        .stack_in_backend("shop/dev", &healthy_state())
        .json("out.json", &healthy_state().export());
    for (arguments, reason) in [
        ("../state", "no update is recorded"),
        ("../state --only-stack shop/prod", "no stack named shop/prod"),
        ("out.json", "only a backend keeps a history"),
        ("", "only a backend keeps a history"),
    ] {
        let run = sandbox.run(&format!("history {arguments} --json"));
        assert!(run.status == 3 && run.stdout.contains(reason), "{arguments}: {}", run.stdout);
    }
}

#[test]
fn an_archive_of_a_backend_has_the_same_updates() {
    let sandbox = sandbox_with_history(&[healthy_state(), broken_state()]);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("state", sandbox.path("../state")).unwrap();
    sandbox.file("state.tar", archive.into_inner().unwrap());
    let [packed, plain] =
        ["state.tar", "../state"].map(|it| sandbox.report(&format!("history {it}")));
    assert_eq!(field_of_updates(&packed, "changes"), field_of_updates(&plain, "changes"));
    assert!(packed["findings"][0]["fix"].to_string().contains("Extract the backend"));
}

#[test]
fn a_stack_in_a_self_managed_backend_is_read_without_pulumi() {
    let mut sandbox = sandbox_with_history(&[healthy_state()]);
    sandbox
        .set_env("PULUMI_BACKEND_URL", "file://../state")
        .file("Pulumi.yaml", "name: shop\nruntime: yaml\n");
    sandbox.record_update("blog/dev", 5, "succeeded", &healthy_state());
    let stacks = |arguments: &str| {
        field_of_updates(&sandbox.report(&format!("history {arguments}")), "stack")
    };
    assert_eq!([stacks(""), stacks("--stack dev")], [json!(["shop/dev"]), json!(["shop/dev"])]);
    assert_eq!(stacks("--stack organization/blog/dev"), json!(["blog/dev"]));
    assert_eq!(stacks("--all-stacks"), json!(["shop/dev", "blog/dev"]));
}

#[test]
#[cfg(unix)]
fn a_stack_in_pulumi_cloud_is_read_and_rolled_back_through_pulumi() {
    const PULUMI_SCRIPT: &str = r#"#!/bin/sh
case "$2 $5 $6" in
  "history --json --page-size") /bin/cat updates.json ;;
  "export --version 7") /bin/cat healthy.json ;;
  "export "*) /bin/cat broken.json ;;
esac
"#;
    let update = |version, result| {
        json!({"version": version, "kind": "update", "result": result, "message": "canary",
            "startTime": format!("2025-03-0{version}T09:30:00.000Z"), "config": {"a:b": {"value": "canary"}}})
    };
    let sandbox = Sandbox::new();
    (sandbox.executable("../bin/pulumi", PULUMI_SCRIPT))
        .json("updates.json", &json!([update(8, "failed"), update(7, "succeeded")]))
        .json("healthy.json", &healthy_state().export())
        .json("broken.json", &broken_state().export());
    let report = sandbox.report("history --stack acme/shop/dev");
    assert_eq!(field_of_updates(&report, "version"), json!([7, 8]));
    assert_eq!(field_of_updates(&report, "new_findings"), json!([[], ["state-integrity"]]));
    assert_eq!(report["histories"][0]["older_updates"], 6);
    assert!(!report.to_string().contains("canary"));
    let rollback = items(&report["findings"][0]["fix"])
        .iter()
        .skip_while(|it| !crate::support::text(&it["text"]).starts_with("Or roll"));
    let commands: Vec<_> = rollback.filter_map(|step| step["command"].as_str()).collect();
    assert!(commands[0].contains("backup"), "{commands:?}");
    assert_eq!(
        commands[1..],
        [
            "pulumi stack export --stack acme/shop/dev --file shop.dev.edited.json --version 7",
            "pulumi stack import --stack acme/shop/dev --file shop.dev.edited.json",
            "pulumi preview --stack acme/shop/dev",
        ]
    );
}

#[test]
fn no_rollback_is_offered_to_a_state_from_before_a_rename() {
    let old = State::using_package("staging", "acme", "2.4.0");
    let report = sandbox_with_history(&[old, broken_state()]).report("history ../state");
    assert!(first_findings_evidence(&report).contains("has the URNs of shop/staging"));
    assert!(!report["findings"][0]["fix"].to_string().contains("over the checkpoint"));
}

#[test]
fn a_rollback_warns_if_the_passphrase_or_key_has_changed() {
    let passphrase = |salt: &str| json!({"type": "passphrase", "state": {"salt": salt}});
    let key = |url: &str| json!({"type": "cloud", "state": {"url": url, "encryptedkey": "AAAA"}});
    let warns = |old: &Value, current: &Value| {
        let states =
            [healthy_state().secrets_providers(old), broken_state().secrets_providers(current)];
        let report = sandbox_with_history(&states).report("history ../state");
        report.to_string().contains("you need the old passphrase")
    };
    for (old, new) in [
        (passphrase("v1:AAAA:v1:BBBB:CCCC"), passphrase("v1:DDDD:v1:EEEE:FFFF")),
        (passphrase("v1:AAAA:v1:BBBB:CCCC"), key("awskms://alias/new")),
        (key("awskms://alias/old"), key("awskms://alias/new")),
    ] {
        assert!(warns(&old, &new) && !warns(&old, &old), "{old} to {new}");
    }
}
