//! `stackscan preview`, on output that was recorded from Pulumi 3.259.0.

use serde_json::json;

use crate::support::{Sandbox, items, problem_codes, text};

const PREVIEW_JSON: &str = include_str!("../../testdata/previews/refactor.json");
const PREVIEW_EVENT_LOG: &str = include_str!("../../testdata/previews/refactor.events.jsonl");

fn sandbox_with_previews() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.file("preview.json", PREVIEW_JSON).file("events.jsonl", PREVIEW_EVENT_LOG);
    sandbox
}

#[test]
fn an_event_log_gives_the_same_findings_as_the_json() {
    let summary = |file| {
        let report = sandbox_with_previews().report(&format!("preview {file}"));
        let fields = |it: &serde_json::Value| {
            json!([it["message"], it["aliases"], it["origin"], it["caused_by"]]).to_string()
        };
        let mut findings: Vec<_> = items(&report["findings"]).iter().map(fields).collect();
        findings.sort();
        (report["preview"].clone(), findings)
    };
    assert!(summary("preview.json").1.len() > 3);
    assert_eq!(summary("preview.json"), summary("events.jsonl"));
}

#[test]
fn no_truncated_preview_passes() {
    let sandbox = Sandbox::new();
    for whole in [PREVIEW_JSON, PREVIEW_EVENT_LOG] {
        let summary = whole.find("changeSummary").or(whole.find("summaryEvent")).unwrap();
        for end in (0..summary).step_by(summary / 7).chain([summary + 20]) {
            let run =
                sandbox.file("cut", &whole[..end]).run("preview cut --allow * --fail-on never");
            assert_eq!(run.status, 3, "cut at {end}");
        }
    }
    assert_eq!(sandbox.file("two", PREVIEW_JSON.repeat(2)).run("preview two").status, 3);
}

#[test]
fn a_preview_that_ends_inside_its_first_step_is_called_truncated() {
    let first_urn = PREVIEW_JSON.find("urn:pulumi:").unwrap();
    let report = Sandbox::new().file("cut", &PREVIEW_JSON[..first_urn]).report("preview cut");
    assert!(report.to_string().contains("the preview is truncated"), "{report}");
}

#[test]
fn an_allowed_resource_and_a_configured_type_change_the_result() {
    let sandbox = sandbox_with_previews();
    let has_finding = |flags: &str| {
        sandbox.report(&format!("preview preview.json {flags}"))["findings"]
            .to_string()
            .contains("::retired")
    };
    assert_eq!(
        ["", "--allow retire", "--allow ret*ed", "--allow random:index:RandomBytes"]
            .map(has_finding),
        [true, true, false, false]
    );
    let deletes = || {
        Vec::from_iter(
            problem_codes(&sandbox.report("preview preview.json"))
                .into_iter()
                .filter(|it| it.ends_with("deleted")),
        )
    };
    assert_eq!(deletes(), ["error resource-will-be-deleted"]);
    sandbox.file("stackscan.toml", "[preview]\nroutine = ['random:*:RandomBytes']");
    assert_eq!(deletes(), [""; 0]);
}

#[test]
fn an_ignore_applies_to_its_own_stack_and_is_reported_when_stale() {
    let sandbox = sandbox_with_previews();
    let ignore = |stack: &str, resource: &str| {
        let entry = format!(
            "[[ignore]]\ncode = 'resource-will-be-deleted'\nstack = '{stack}'\nresource = '{resource}'\nreason = 'a'"
        );
        let report = sandbox.file("stackscan.toml", entry).report("preview preview.json");
        (report["ignored"].as_u64().unwrap(), items(&report["stale_ignores"]).len())
    };
    assert_eq!(
        [ignore("shop/dev", "retired"), ignore("shop/prod", "retired"), ignore("shop/dev", "gone")],
        [(1, 0), (0, 0), (0, 1)]
    );
}

#[test]
fn the_alias_is_in_the_projects_language() {
    let report = sandbox_with_previews()
        .file("Pulumi.yaml", "name: shop\nruntime: python\n")
        .report("preview preview.json");
    assert!(
        text(&report["findings"][0]["fix"][0]["snippet"]).starts_with("aliases=[pulumi.Alias(")
    );
}

#[test]
fn allowing_a_renamed_parent_covers_its_children_only_if_the_parent_is_a_component() {
    let status = |is_custom: bool, flags: &str| {
        let urn = |types: &str, name: &str| format!("urn:pulumi:dev::shop::{types}::{name}");
        let steps = [("create", "newState", "new"), ("delete", "oldState", "old")].map(
            |(op, side, name)| {
                let parent = urn("a:b:Setup", name);
                let key = urn("a:b:Setup$tls:index/privateKey:PrivateKey", &format!("{name}-key"));
                [
                    json!({"op": op, "urn": parent, side: {"custom": is_custom}}),
                    json!({"op": op, "urn": key, side: {"custom": true, "parent": parent}}),
                ]
            },
        );
        let preview = json!({"steps": steps.concat(), "changeSummary": {}});
        Sandbox::new().json("p.json", &preview).run(&format!("preview p.json {flags}")).status
    };
    assert_eq!(status(false, "--allow old"), 0);
    assert_eq!(status(true, "--allow old"), 1);
    assert_eq!(status(true, "--allow old --allow old-key"), 0);
}
