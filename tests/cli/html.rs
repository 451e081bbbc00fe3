//! Tests the content of the HTML report. `web/tests` tests its behaviour in a browser.

use regex::Regex;
use serde_json::json;

use crate::formats::{EXAMPLE_ARGUMENTS, example_sandbox};
use crate::support::{NO_MACHINE, Sandbox, State, items, text};

/// The report's own markup, without the style and the script.
fn report_html(sandbox: &Sandbox, arguments: &str) -> String {
    let page = sandbox.run(&format!("{arguments} --format html")).stdout;
    page.split_once("<main>").unwrap().1.into()
}

fn visible_text(markup: &str) -> String {
    let spaced = Regex::new("<[^>]*>").unwrap().replace_all(markup, " ");
    let text = html_escape::decode_html_entities(&spaced);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in order in {text}")).1;
    }
}

fn sandbox_with_export(state: &State) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.json("out.json", &state.export());
    sandbox
}

/// A state in which `r2`'s provider and `r4`'s parent are missing. `r3` is healthy.
fn broken_state() -> State {
    let parent = json!({"parent": "urn:pulumi:dev::shop::my:index:Group::gone"});
    let mut state = State::using_package("dev", "acme", "1.0.0").provider("acme", "2.0.0");
    state.resources.remove(1);
    state.resource("acme:index:Queue", &json!({})).resource("acme:index:Topic", &parent)
}

#[test]
fn the_verdict_and_the_fix_come_before_the_search() {
    let page = visible_text(&report_html(&example_sandbox(), EXAMPLE_ARGUMENTS));
    assert_in_order(
        &page,
        &[
            "1 error and 1 warning",
            "Pulumi will run aws 5.9.2",
            "Move-Item -LiteralPath",
            r"PATH C:\ProgramData\chocolatey\bin\pulumi-resource-aws.exe Pulumi stops searching here",
            "never reached",
            "Not checked",
        ],
    );
}

#[test]
fn html_output_has_the_same_exit_status_and_advice_for_every_command() {
    let sandbox = example_sandbox();
    sandbox.json("broken.json", &broken_state().export());
    sandbox.file("up.log", include_str!("../../testdata/logs/version-not-published.unlisted.log"));
    sandbox.file("k/kustomization.yaml", "generators: [g.yaml]");
    sandbox.file("k/g.yaml", "{apiVersion: a/v1, kind: G, metadata: {name: g}}");
    for command in [
        "scan out.json gone.json --machine machine.json",
        "which aws@5.27.0 --machine machine.json",
        "plugins out.json --machine machine.json",
        "upgrade out.json --to aws@7.0.0 --machine none",
        "repair out.json --repin aws=6.0.0 --machine none",
        "repair broken.json --machine none",
        "diff out.json broken.json",
        "explain up.log",
        "kustomize k",
    ] {
        let (report, page) =
            (sandbox.report(command), visible_text(&report_html(&sandbox, command)));
        let fixes = items(&report["findings"]).iter().flat_map(|it| items(&it["fix"]));
        let commands = fixes.chain(items(&report["next_steps"])).map(|it| &it["command"]);
        let expected: Vec<_> = commands
            .chain(items(&report["findings"]).iter().map(|it| &it["code"]))
            .chain(items(&report["errors"]).iter().map(|it| &it["source"]))
            .chain(items(&report["cache"]).iter().map(|it| &it["remove"]))
            .filter(|it| it.is_string())
            .collect();
        assert!(!expected.is_empty(), "{command}");
        for wanted in expected {
            let wanted = text(wanted).replace(sandbox.root.to_str().unwrap(), "[root]");
            assert!(page.contains(&wanted), "{command}: {wanted}");
        }
        let status = |format| sandbox.run(&format!("{command} --format {format}")).status;
        assert_eq!(status("html"), status("text"), "{command}");
    }
}

#[test]
fn resources_are_listed_under_their_provider_and_broken_references_are_marked() {
    let page = visible_text(&report_html(
        &sandbox_with_export(&broken_state()),
        &format!("out.json {NO_MACHINE}"),
    ));
    assert_in_order(
        &page,
        &[
            "Providers and resources",
            "default_1_0_0 not in the state 1 resource 1 with a problem r2",
            "acme 2.0.0 default_2_0_0 2 resources 1 with a problem r4",
            "Its parent gone is not in the state.",
            "acme:index:Queue 1 r3",
            "No provider 1 resource pulumi:pulumi:Stack 1 root",
        ],
    );
}

#[test]
fn a_resource_is_marked_only_if_its_own_stack_has_a_reported_finding() {
    let sandbox = sandbox_with_export(&broken_state());
    let ignoring =
        format!("out.json {NO_MACHINE} --ignore dangling-provider --ignore state-integrity");
    let page = visible_text(&report_html(&sandbox, &ignoring));
    assert!(page.contains("2 findings ignored") && !page.contains("with a problem"), "{page}");

    sandbox.json("healthy.json", &State::using_package("dev", "acme", "1.0.0").export());
    let page = visible_text(&report_html(&sandbox, &format!("out.json healthy.json {NO_MACHINE}")));
    let (_, healthy) = page.split_once("From out.json.").unwrap();
    assert!(healthy.contains("Queue 1 r2") && !healthy.contains("with a problem"), "{healthy}");
}

#[test]
fn a_snapshot_still_shows_an_absent_provider() {
    let sandbox = sandbox_with_export(&broken_state());
    sandbox.run(&format!("snapshot out.json {NO_MACHINE} -o support.json"));
    let page = visible_text(&report_html(&sandbox, "support.json"));
    assert_in_order(&page, &["default_1_0_0 not in the state", "r2", "does not list them"]);
}

#[test]
fn a_fleet_is_laid_out_by_package_and_version() {
    let sandbox = Sandbox::new();
    for (stack, version) in [("a", "1.10.0"), ("b", "1.9.0"), ("c", "1.10.0"), ("d", "")] {
        sandbox
            .json(&format!("{stack}.json"), &State::using_package(stack, "acme", version).export());
    }
    let page = visible_text(&report_html(&sandbox, &format!(". {NO_MACHINE}")));
    let row = "acme unpinned 1 stack shop/d 1.9.0 1 stack shop/b 1.10.0 2 stacks shop/a shop/c";
    assert_in_order(&page, &["Packages and versions", row]);
}

#[test]
fn a_large_state_shows_its_biggest_types_and_no_values() {
    let heavy = json!({"outputs": {"body": "hunter2 ".repeat(2_100_000)}});
    let state = State::using_package("dev", "acme", "1.0.0").resource("acme:index:Blob", &heavy);
    let page =
        visible_text(&report_html(&sandbox_with_export(&state), &format!("out.json {NO_MACHINE}")));
    assert_in_order(
        &page,
        &["What takes up the most space", "acme:index:Blob 16.8 MB 1 resource, mostly in body"],
    );
    assert!(!page.contains("hunter2") && !page.contains("id-3"));
}

#[test]
fn a_diff_shows_before_and_after_side_by_side() {
    let sandbox = sandbox_with_export(&State::using_package("dev", "acme", "1.0.0"));
    sandbox.json("new.json", &State::using_package("dev", "acme", "1.1.0").export());
    let page = visible_text(&report_html(&sandbox, "diff out.json new.json"));
    assert_in_order(&page, &["Before out.json After new.json", "in shop/dev 1.0.0 1.1.0"]);

    let page =
        visible_text(&report_html(&sandbox_with_export(&broken_state()), "diff out.json out.json"));
    assert_in_order(&page, &["No new problems", "The two inputs have 2 problems in common"]);
}

#[test]
fn names_are_escaped_into_one_line_of_ascii_text() {
    let name = "</pre><b x=\"1\">é\n::error::##[x]`";
    let state = State::using_package(name, name, "1.0.0").resource(name, &json!({"parent": name}));
    let page = report_html(&sandbox_with_export(&state), &format!("out.json {NO_MACHINE}"));
    let (markup, _) = page.split_once("</main>").unwrap();
    assert!(markup.is_ascii() && !markup.contains('\n'));
    assert!(!markup.contains("<b x") && !markup.contains("##["));
    assert!(visible_text(markup).contains(r#"</pre><b x="1">é\n::error::##[x]`"#));
}

#[test]
fn an_unread_input_is_never_called_healthy() {
    let sandbox = sandbox_with_export(&State::using_package("dev", "acme", "1.0.0"));
    let title =
        |arguments| visible_text(report_html(&sandbox, arguments).split("</h1>").next().unwrap());
    assert_eq!(title("out.json --machine none"), "No problems found in the state");
    assert_eq!(
        title("which acme --machine none"),
        "It is not known which copy of the plugin Pulumi will run"
    );
    assert_eq!(
        title("out.json --only acme@9 --machine none"),
        "No problems found, but very little was checked"
    );
    assert_eq!(title("out.json gone.json --machine none"), "Incomplete");
    assert_eq!(
        title("upgrade out.json gone.json --to acme@1.0.0 --machine none"),
        "acme 1.0.0 (no change): unchecked"
    );
    assert_eq!(
        title("upgrade out.json --to acme@1.1.0 --machine none"),
        "acme 1.0.0 → 1.1.0: unchecked"
    );
}
