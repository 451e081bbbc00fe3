//! `--stack` and `--all-stacks`, against a stand-in `pulumi`.

use serde_json::Value;

use crate::support::{NO_MACHINE, Sandbox, State, items, text};

const CLI: &str = r#"#!/bin/sh
echo "$*" >> calls
case "$2 $4" in
  "ls --json") echo '[{"name": "dev"}, {"name": "org/net/new"}, {"name": "locked"}]' ;;
  "export dev") /bin/cat dev.json ;;
  "export org/net/new") echo '{"version": 3, "deployment": null}' ;;
  "export locked") read -r answer; echo "error: no access to postgres://me:s3cret@db/state" >&2; exit 255 ;;
  *) /bin/sleep 60 ;;
esac
"#;

fn run(flags: &str) -> (Value, String) {
    let sandbox = Sandbox::new();
    sandbox
        .program("../bin/pulumi", CLI)
        .json("dev.json", &State::using("dev", "acme", "2.4.0").export());
    (
        sandbox.report(&format!("{flags} {NO_MACHINE}")),
        std::fs::read_to_string(sandbox.path("calls")).unwrap(),
    )
}

#[test]
fn all_stacks_are_exported_without_secrets_and_a_failure_is_passed_on() {
    let (report, calls) = run("--all-stacks");
    let names: Vec<_> = items(&report["stacks"]).iter().map(|stack| text(&stack["name"])).collect();
    assert_eq!(names, ["shop/dev", "org/net/new"]);
    assert_eq!(report["errors"][0]["source"], "--stack locked");
    assert!(
        text(&report["errors"][0]["message"]).ends_with("error: no access to postgres://db/state")
    );
    assert!(
        calls.lines().count() == 4 && calls.lines().all(|call| call.ends_with("--non-interactive"))
    );
    assert!(!calls.contains("show-secrets"));
}

#[test]
fn a_cli_that_hangs_is_given_up_on() {
    let (report, _) = run("--stack slow --stack dev --timeout 2");
    assert_eq!(items(&report["stacks"]).len(), 1);
    assert!(text(&report["errors"][0]["message"]).contains("did not finish in 2 s"));
}

#[test]
fn a_missing_cli_is_named() {
    assert_eq!(
        Sandbox::new().report("--stack dev")["errors"][0]["message"],
        "there is no `pulumi` on PATH to ask"
    );
}
