//! `stackscan explain`. Each log in `testdata/logs` is named for the code that it should get first.

use std::io::Cursor;

use serde_json::json;
use stackscan::{Input, Options};

use crate::support::{Sandbox, State, problem_codes, text};

const VERSION_WARNING: &str = "warning: resource plugin acme is expected to have version >=2.4.0, but has 2.1.0; the wrong version\n";

const CI_LINE_PREFIXES: [&str; 7] = [
    "deploy-1  | ",
    "[Container] 2026/03/05 09:30:00.123456 ",
    "[pod/deploy-7d9f/main] ",
    "2026-03-05T09:30:00.123456789Z stderr F ",
    "@shop/infra:deploy: ",
    "Mar  5 09:30:00 build-3 deploy[412]: ",
    "[ci] infra:up: ",
];

fn logs_with_expected_codes() -> Vec<(String, String)> {
    let paths = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/logs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let code = |path: &std::path::Path| {
        path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap().to_owned()
    };
    paths.map(|path| (code(&path), std::fs::read_to_string(path).unwrap())).collect()
}

fn summarize_findings(log: String) -> Vec<String> {
    let mut options = Options::default();
    options.no_config = true;
    let report =
        stackscan::explain(vec![Input::reader("log", Cursor::new(log))], Vec::new(), &options)
            .unwrap();
    assert!(report.findings.iter().all(|finding| !finding.fix.is_empty()));
    let is_unexplained = report.findings.iter().all(|it| it.code == stackscan::Code::NotPulumi);
    assert_eq!(is_unexplained, report.exit_status() == 3);
    let line = |f: &stackscan::Finding| {
        format!(
            "{} {} {} {:?} {:?} {:?}",
            f.code, f.severity, f.confidence, f.plugin, f.wanted, f.found
        )
    };
    report.findings.iter().map(line).collect()
}

fn hard_wrap(log: &str, width: usize) -> String {
    let pieces = |line: &str| -> Vec<String> {
        line.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect()
    };
    log.lines().map(|line| pieces(line).join("\n") + "\n").collect()
}

#[test]
fn each_log_gets_its_cause_first() {
    let mut logs = logs_with_expected_codes();
    logs.sort();
    let mut all = String::new();
    for (code, log) in logs {
        let found = summarize_findings(log);
        assert_eq!(found.first().map_or("healthy", |first| first.split(' ').next().unwrap()), code);
        all += &format!(
            "{code}\n{}",
            found.iter().map(|line| format!("  {line}\n")).collect::<String>()
        );
    }
    insta::assert_snapshot!(all);
}

#[test]
fn damage_from_pasting_does_not_change_a_diagnosis() {
    let each_line = |log: &str, before: &str, after: &str| {
        log.lines().map(|line| format!("{before}{line}{after}\n")).collect::<String>()
    };
    for (index, (code, log)) in logs_with_expected_codes().into_iter().enumerate() {
        let expected = summarize_findings(log.clone());
        let coloured = each_line(&log, "\u{1b}[38;5;3m", "\u{1b}[0m");
        let mut damaged = vec![
            hard_wrap(&log, 20 + index),
            hard_wrap(&coloured, 61 + index),
            each_line(&hard_wrap(&log, 97), "2026-03-05T09:30:00.1234567Z ", "\r"),
            textwrap::fill(&log, textwrap::Options::new(45).break_words(false)),
            each_line(&log, "> ", ""),
            log.replace('\'', "\u{2019}"),
            log.replace('&', "&amp;").replace('\'', "&#x27;").replace('>', "&gt;"),
            log.lines().map(|line| format!("{}\n", json!({"log": line, "n": 1}))).collect(),
        ];
        damaged.extend(CI_LINE_PREFIXES.map(|prefix| each_line(&format!("\n{log}\n"), prefix, "")));
        if !log.starts_with('{') {
            damaged.push(hard_wrap(&json!({"level": "error", "error": coloured}).to_string(), 120));
        }
        for variant in damaged {
            assert_eq!(summarize_findings(variant.clone()), expected, "{code}:\n{variant}");
        }
    }
}

#[test]
fn an_ambiguous_log_lists_each_possible_cause_and_asks_for_more() {
    insta::assert_snapshot!(
        Sandbox::new()
            .file("up.log", VERSION_WARNING)
            .run("explain up.log --platform linux-amd64")
            .stdout
    );
}

#[test]
fn the_project_identifies_the_cause_of_an_ambiguous_log() {
    let sandbox = Sandbox::new();
    sandbox.file("up.log", VERSION_WARNING).file(
        "Pulumi.yaml",
        "name: shop\nruntime: go\nplugins: {providers: [{name: acme, path: .}]}\n",
    );
    assert_eq!(sandbox.problem_codes("explain up.log").len(), 2);
    let report = sandbox.report("explain up.log --project .");
    assert_eq!(problem_codes(&report), ["error plugin-shadowed"]);
    assert_eq!(
        (&report["findings"][0]["confidence"], &report["findings"][0]["ask"]),
        (&json!("certain"), &json!(null))
    );
}

#[test]
fn the_state_identifies_the_cause_of_an_ambiguous_log() {
    let sandbox = Sandbox::new();
    sandbox.file("up.log", include_str!("../../testdata/logs/provider-crash.known.log"));
    let environment = json!({"inputs": {"project": "a"}, "ignoreChanges": ["yaml"]});
    sandbox.json(
        "out.json",
        &State::using_package("dev", "pulumiservice", "0.26.1")
            .resource("pulumiservice:index:Environment", &environment)
            .export(),
    );
    assert!(sandbox.report("explain up.log")["findings"][0]["ask"].is_string());
    let report = sandbox.report("explain up.log --state out.json");
    let finding = &report["findings"][0];
    assert_eq!(problem_codes(&report), ["error provider-crash"]);
    assert_eq!(
        (text(&finding["found"]), text(&finding["confidence"]), &finding["ask"]),
        ("0.26.1", "certain", &json!(null))
    );
    assert!(text(&finding["resources"][0]).ends_with("Environment::r3"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_machine_identifies_the_cause_even_when_the_binary_has_no_version() {
    let sandbox = Sandbox::new();
    sandbox.file("up.log", VERSION_WARNING).cached_plugin("acme", "2.4.0", "");
    assert_eq!(
        sandbox.problem_codes("explain up.log --machine local"),
        ["error plugin-misreports-version"]
    );
}

#[test]
fn binary_input_is_not_recognised() {
    let noise: Vec<u8> =
        (0..300_000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let run = Sandbox::new().file("core", noise).run("explain core");
    assert!(run.status == 3 && run.stdout.contains("pulumi about"));
}

#[test]
fn explain_gives_the_same_findings_for_a_snapshot_as_a_scan_does() {
    let sandbox = crate::formats::example_sandbox();
    let snapshot =
        sandbox.run(&format!("snapshot {} -o -", crate::formats::EXAMPLE_ARGUMENTS)).stdout;
    sandbox.file("support.json", &snapshot);
    sandbox.file("ticket.md", format!("Here it is:\n```\n{snapshot}```\nThanks\n"));
    for file in ["support.json", "ticket.md"] {
        assert_eq!(
            sandbox.problem_codes(&format!("explain {file}")),
            sandbox.problem_codes("support.json")
        );
        assert_eq!(sandbox.run(&format!("explain {file}")).status, 1);
    }
}

#[test]
fn a_pattern_that_is_too_large_to_run_is_reported_with_its_id() {
    let entry = "[[release]]\nid = 'acme-huge'\npackage = 'acme'\nfrom = '2.0.0'\nthrough = '2.3.0'\n\
                 effect = 'fails'\nsource = ''\nlog = ['((a{1,900}){1,900}){1,900}']\n";
    let sandbox = Sandbox::new();
    let run = sandbox
        .file("up.log", VERSION_WARNING)
        .file("bad.toml", entry)
        .run("explain up.log --known-bad bad.toml");
    assert!(run.status == 3 && run.stdout.contains("acme-huge"), "{}", run.stdout);
}

#[test]
fn with_no_known_cause_the_report_shows_what_it_parsed_and_asks_only_for_what_is_missing() {
    let log = "We use Pulumi CLI 3.150.0 with @pulumi/aws@6.60.0 on linux-amd64.\n$ pulumi up\n\
        Diagnostics:\n  aws:sqs:Queue (orders):\n    error: reading the queue: could not parse it: it is odd\n";
    let sandbox = Sandbox::new();
    sandbox.file("up.log", log);
    let read = &sandbox.report("explain up.log")["understood"];
    let fields = ["command", "cli_version", "resource", "error"].map(|it| text(&read[it]));
    assert_eq!(fields, ["up", "3.150.0", "aws:sqs:Queue", "it is odd"]);
    assert_eq!(read["plugins"], json!([{"name": "aws", "version": "6.60.0"}]));
    assert_eq!(read["wrapped_in"], json!(["reading the queue", "could not parse it"]));
    let asks_for_versions = |sandbox: &Sandbox| {
        let run = sandbox.run("explain up.log --json");
        assert_eq!(run.status, 3);
        run.stdout.contains("pulumi about")
    };
    assert!(!asks_for_versions(&sandbox));
    assert!(asks_for_versions(sandbox.file("up.log", "$ pulumi up\nerror: it is odd\n")));
}

#[test]
fn markdown_is_a_reply_to_the_reporter() {
    let arguments = "explain up.log --platform linux-amd64 --format markdown";
    insta::assert_snapshot!(Sandbox::new().file("up.log", VERSION_WARNING).run(arguments).stdout);
}

#[test]
fn a_state_within_a_text_is_never_quoted_as_a_log() {
    let outputs = json!({"outputs": {"log": "x\nerror: cannot reach hunter.internal"}});
    let mut state = State::using_package("dev", "acme", "1.0.0").resource("acme:a:B", &outputs);
    state.resources.remove(1);
    let (export, prose) = (format!("{:#}", state.export()), "It fails.\n".repeat(6));
    let sandbox = Sandbox::new();
    let explain = |text: String| {
        let report = sandbox.file("text", text).report("explain text");
        assert!(!report.to_string().contains("hunter"), "{report}");
        (problem_codes(&report), report["not_checked"].to_string())
    };
    let (found, _) = explain(format!("$ pulumi stack export\n{export}\n$"));
    assert_eq!(found, ["error dangling-provider"]);
    // A state quoted inside a longer text may be shortened, so its problems are not reported.
    let cut = &export[..export.len() - 60];
    for quoted in [&*export, cut, &format!("{cut}\n...\n"), &export.repeat(2)] {
        let (found, gaps) = explain(format!("{prose}{quoted}"));
        assert!(found.is_empty() && gaps.contains("The state quoted in text"), "{gaps}");
    }
    let (found, _) = explain(format!("{prose}```\n{cut}\n```\n{VERSION_WARNING}"));
    assert!(!found.is_empty() && found == explain(VERSION_WARNING.into()).0);
}

#[test]
fn resource_values_inside_a_log_are_not_read_as_log_lines() {
    let long_output = vec!["a line of an earlier run"; 20_000];
    let outputs = json!({"a": long_output, "b": "error: cannot reach hunter.internal"});
    let state = State::using_package("dev", "acme", "1.0.0")
        .resource("acme:a:B", &json!({"outputs": outputs}));
    let export = format!("{:#}\n", state.export());
    let stamped = |text: &str| -> String {
        text.lines().map(|line| format!("2026-01-01T10:00:00Z {line}\n")).collect()
    };
    let sandbox = Sandbox::new();
    let expected = problem_codes(&sandbox.file("text", VERSION_WARNING).report("explain text"));
    assert!(!expected.is_empty());
    for text in [
        format!("{}{export}{VERSION_WARNING}", "compiling\n".repeat(10_000)),
        stamped(&format!("{export}{VERSION_WARNING}")),
        format!("{:#}\n{VERSION_WARNING}", state.resources.last().unwrap()),
    ] {
        let report = sandbox.file("text", text).report("explain text");
        assert!(!report.to_string().contains("hunter"), "{report}");
        assert_eq!(problem_codes(&report), expected);
        assert!(report["not_checked"].to_string().contains("The state quoted in text"));
    }
}

#[test]
fn a_quoted_error_keeps_names_and_codes_and_loses_credentials() {
    let quoted = |error: &str| {
        let report = Sandbox::new().file("up.log", format!("{error}\n")).report("explain up.log");
        report["understood"].to_string()
    };
    let key_error = |file: &str, code: &str, key: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"{file}\", line 4, in <module>\n    \
             {code}\nKeyError: '{key}'"
        )
    };
    for (error, kept) in [
        ("error: unknown stack \"acme/shop/prod\"", "acme/shop/prod"),
        ("error: the stack has no output 'vpcId'", "vpcId"),
        (
            "error: the call was refused with Status=403 (code=Forbidden)",
            "Status=403 (code=Forbidden)",
        ),
        (&key_error("/shop/__main__.py", "network[\"subnet_ids\"]", "subnet_ids"), "subnet_ids"),
        (&key_error("/venv/site-packages/pulumi/runtime/stack.py", "await task", "vpc"), "vpc"),
        ("error: the access token has expired", "token has expired"),
    ] {
        assert!(quoted(error).contains(kept), "{}", quoted(error));
    }
    for error in [
        "error: invalid access token OrangeKettleMorning",
        "error: the password is too weak: got orange-kettle-morning",
        "error: the property \"size\" cannot be \"orange\"",
        &key_error("/shop/__main__.py", "users[password]", "orange"),
        &key_error("/venv/site-packages/pulumi/output.py", "lambda v: v[key]", "orange"),
        "KeyError: 'orange'",
    ] {
        assert!(!quoted(error).to_lowercase().contains("orange"), "{}", quoted(error));
    }
}

#[test]
fn the_error_in_an_engine_event_log_is_found_with_its_resource() {
    let event = |diagnostic| serde_json::json!({"sequence": 1, "diagnosticEvent": diagnostic});
    let urn = "urn:pulumi:dev::shop::command:local:Command::migrate";
    let message = "exit status 255: running \"ssh-keygen\":\nincorrect passphrase supplied\n";
    let log = [
        event(serde_json::json!({"urn": urn, "prefix": "error: ", "message": message})),
        event(serde_json::json!({"prefix": "error: ", "message": "update failed\n"})),
    ];
    let sandbox = Sandbox::new();
    let report = sandbox.file("log", format!("{}\n{}\n", log[0], log[1])).report("explain log");
    assert!(report["understood"]["error"].to_string().contains("exit status 255"));
    // The passphrase is the command's, and not the stack's.
    assert_eq!(report["findings"][0]["code"], "not-pulumi");
    assert!(report["findings"][0]["message"].to_string().contains("`command` resources"));
}

#[test]
fn the_resources_in_an_engine_event_log_are_not_called_a_quoted_state() {
    let new = serde_json::json!({"custom": true, "inputs": {"size": 1}});
    let step = serde_json::json!({"resourcePreEvent": {"metadata": {"new": new}}});
    let error = serde_json::json!({"diagnosticEvent": {"prefix": "error: ", "message": "odd"}});
    let report = Sandbox::new().file("log", format!("{step}\n{error}\n")).report("explain log");
    assert_eq!(report["understood"]["error"], "odd");
    assert!(!report["not_checked"].to_string().contains("state quoted"), "{report}");
}

#[test]
fn an_engine_error_with_no_resource_is_not_blamed_on_the_previous_resource() {
    let log = concat!(
        r#"{"diagnosticEvent":{"urn":"urn:pulumi:a::b::aws:s3:Bucket::c","prefix":"warning: ","message":"old"}}"#,
        "\n",
        r#"{"diagnosticEvent":{"prefix":"error: ","message":"Program exited with non-zero exit code: 1"}}"#,
    );
    let report = Sandbox::new().file("log", log).report("explain log");
    assert_eq!(report["understood"]["origin"], "program");
}

#[test]
fn a_rejected_configuration_value_is_never_shown() {
    let log = "error: Configuration 'shop:db' value 'it's orange' is not a valid 'int'";
    let shown = Sandbox::new().file("log", log).run("explain log -v").stdout;
    assert!(shown.contains("`--secret`") && !shown.contains("orange"), "{shown}");
}

#[test]
fn a_value_inside_a_recognized_message_is_in_no_field_of_the_report() {
    for error in [
        "Configuration 'shop:db' value '['an orange', 'orange']' is not a valid number",
        "googleapi: Error 409: The resource 'networks/orange' already exists",
        "Error serializing 'e => login(e, \"orange\")': index.js(5,43) which could not be serialized because",
        "could not validate provider configuration: * expected mode to be one of [a b], got an orange * Invalid or unknown key",
        "unknown flag: --Xorange",
        "unknown shorthand flag: 'o' in -orange",
    ] {
        let log = format!("$ pulumi up\nerror: {error}\n");
        let report = Sandbox::new().file("log", log).report("explain log").to_string();
        assert!(report.contains("***") && !report.contains("orange"), "{report}");
    }
}

#[test]
fn advice_that_could_destroy_a_resource_says_when_not_to_follow_it() {
    for (log, caution) in [
        (
            "aws:iam:Role (logins):\n  error: creating IAM Role: EntityAlreadyExists",
            "do not import the object",
        ),
        (
            "error: could not read plugin [/shop/provider/bin/pulumi-resource-acme] stdout: EOF",
            "only for a file on PATH",
        ),
        (
            "$ pulumi up --expect-no-changes\nerror: no changes were expected but changes occurred",
            "already deployed",
        ),
        ("error: provided project name \"shop\" doesn't match Pulumi.yaml", "the project prefix"),
        (
            "error: Resource 'urn:a' will be destroyed but was not specified in --target list",
            "run `pulumi preview` with the same targets",
        ),
        ("error: failed to decrypt: incorrect passphrase", "current passphrase"),
        ("$ pulumi destroy\nerror: context \"prod\" does not exist", "the same account, region"),
        (
            "error: urn:a can't be safely deleted because the following resources depend on it:",
            "needs an alias to its old parent",
        ),
    ] {
        let report = Sandbox::new().file("log", log).report("explain log");
        let fix = report["findings"][0]["fix"].to_string();
        assert!(fix.contains(caution), "{fix}");
    }
}

#[test]
fn a_released_lock_passes_only_if_the_later_update_succeeded() {
    let status = |diagnostics: &str| {
        let log = format!(
            "error: the stack is currently locked by 1 lock(s).\n  \
             file:///state/.pulumi/locks/organization/shop/dev/1a.json: created by ci@runner\n\
             Updating (dev):\n{diagnostics}\nDuration: 2s\n"
        );
        let run = Sandbox::new().file("log", log).run("explain log");
        assert!(!run.stdout.contains("pulumi cancel"), "{}", run.stdout);
        run.status
    };
    assert_eq!([status(""), status("error: update failed\n")], [0, 3]);
}
