//! SST's projects, state and logs.

use serde_json::{Value, json};

use crate::support::{
    NO_MACHINE, Sandbox, State, go_binary, items, pasted_commands, problem_codes,
};

const SST_HOME: &str = "../home/.config/sst";
const STATE_DIRECTORY: &str = "../home/.config/sst/state";
const CHECKPOINT: &str = "../home/.config/sst/state/app/shop/dev.json";
/// Two update IDs. The newer one sorts first.
const UPDATE_IDS: [&str; 2] = ["fe5d3935cca52281e211970b", "fe5d393543e0b4a72340d5c4"];

fn healthy_state() -> State {
    State::using_package("dev", "random", "4.16.6")
}

fn state_without_provider() -> State {
    let mut state = healthy_state();
    state.resources.retain(|it| it["type"] != "pulumi:providers:random");
    state
}

fn checkpoint(state: &State) -> Value {
    let mut checkpoint = state.checkpoint();
    checkpoint["checkpoint"]["stack"] = "organization/shop/dev".into();
    checkpoint
}

/// What `sst state export` prints.
fn export(state: &State) -> Value {
    checkpoint(state)["checkpoint"].take()
}

/// An app with one deployed stage, on a machine that also has Pulumi and an old plugin on PATH.
fn sst_app(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = r#"export default $config({ app: () => ({ name: "shop", home: "local", providers: { random: "4.16.6" } }) });"#;
    let lock = json!([{"name": "random", "package": "@pulumi/random", "version": "4.16.6"}]);
    let sdk = json!({"name": "@pulumi/random", "version": "4.16.6", "pulumi": {"resource": true}});
    let record =
        json!({"command": "deploy", "errors": null, "timeCompleted": "2026-12-30T11:51:16Z"});
    (sandbox.file("sst.config.ts", config).file(".sst/platform/version", release))
        .json(".sst/provider-lock.json", &lock)
        .json(".sst/platform/node_modules/@pulumi/random/package.json", &sdk)
        .json(
            ".sst/platform/node_modules/@pulumi/pulumi/package.json",
            &json!({"version": "3.215.0"}),
        )
        .json(CHECKPOINT, &checkpoint(&healthy_state()))
        .json(
            &format!("{STATE_DIRECTORY}/snapshot/shop/dev/{}.json", UPDATE_IDS[0]),
            &checkpoint(&healthy_state()),
        )
        .json(&format!("{STATE_DIRECTORY}/update/shop/dev/{}.json", UPDATE_IDS[0]), &record)
        .file(&format!("{STATE_DIRECTORY}/passphrase/shop/dev.json"), "canary")
        .file(&format!("{STATE_DIRECTORY}/secret/shop/dev.json"), "canary")
        .fake_pulumi("3.259.0")
        .executable("../bin/node", "#!/bin/sh\n")
        .executable("../bin/pulumi-resource-random", go_binary("4.8.2"))
        .executable(&format!("{SST_HOME}/bin/pulumi"), "#!/bin/sh\necho v3.215.0\n")
        .executable(&format!("{SST_HOME}/bin/pulumi-language-nodejs"), "#!/bin/sh\n")
        .executable(
            &format!("{SST_HOME}/plugins/resource-random-v4.16.6/pulumi-resource-random"),
            go_binary("4.16.6"),
        );
    sandbox
}

fn commands_without_backups(report: &Value) -> Vec<&str> {
    pasted_commands(report).into_iter().filter(|it| !it.contains(".backup-")).collect()
}

#[test]
fn the_sst_version_decides_the_pulumi_version_and_whether_plugins_on_path_are_used() {
    for (release, cli, source) in [
        ("4.17.0", "3.215.0", "cache"),
        ("3.18.12", "3.210.0", "cache"),
        ("3.18.11", "3.210.0", "path"),
    ] {
        let report = sst_app(release).report("");
        let random = items(&report["plugins"]).iter().find(|it| it["name"] == "random").unwrap();
        assert_eq!(
            [&report["judged_by"]["cli_version"], &random["resolution"]["source"]],
            [cli, source],
            "{release}"
        );
        assert_eq!(report["stacks"][0]["name"], "shop/dev");
    }
}

#[test]
fn a_snapshot_keeps_ssts_view_of_the_machine_and_its_commands() {
    let sandbox = sst_app("4.17.0");
    sandbox.json(CHECKPOINT, &checkpoint(&healthy_state().with_pending_operation("updating")));
    sandbox.run(&format!("snapshot {STATE_DIRECTORY} -o support.json"));
    let report = sandbox.report("support.json");
    assert_eq!(problem_codes(&report), ["warning pending-operations"]);
    assert_eq!(
        commands_without_backups(&report),
        ["sst refresh --stage dev", "sst diff --stage dev"]
    );
}

#[test]
fn sst_stages_are_not_checked_against_pulumis_plugin_cache_in_a_mixed_run() {
    let sandbox = sst_app("4.17.0");
    sandbox.json(
        "out.json",
        &State::using_package("prod", "acme", "2.4.0").in_project("other").export(),
    );
    let report = sandbox.report(&format!("out.json {STATE_DIRECTORY}"));
    assert_eq!(problem_codes(&report), [""; 0]);
    assert!(
        report["not_checked"].to_string().contains("The plugins that SST runs were not checked")
    );
}

#[test]
fn an_upgrade_uses_the_installed_providers_and_notices_a_pin_that_is_not_installed() {
    let sandbox = sst_app("4.17.0");
    sandbox.json(CHECKPOINT, &checkpoint(&State::using_package("dev", "random", "4.16.0")));
    assert!(sandbox.run("upgrade --machine none").stdout.contains("4.16.6"));
    let config = std::fs::read_to_string(sandbox.path("sst.config.ts")).unwrap();
    sandbox
        .file("sst.config.ts", config.replace("4.16.6", "4.18.4"))
        .json("node_modules/sst/package.json", &json!({"version": "4.17.0"}));
    let report = sandbox.report("upgrade --machine none");
    assert_ne!(report["stacks"][0]["verdict"], "safe");
    assert!(pasted_commands(&report).contains(&"npx sst install"), "{report:#}");
}

#[test]
fn an_sst_2_app_is_not_a_project() {
    let sandbox = sst_app("4.17.0");
    sandbox.file("sst.config.ts", "export default { stacks(app) {} } satisfies SSTConfig;");
    assert_eq!(sandbox.report("")["judged_by"]["cli_version"], "3.259.0");
}

#[test]
fn secrets_and_passphrases_are_never_opened() {
    let sandbox = sst_app("4.17.0");
    let passphrase = format!("{STATE_DIRECTORY}/passphrase/shop/dev.json");
    for input in [SST_HOME, STATE_DIRECTORY, &format!("{STATE_DIRECTORY}/secret"), &passphrase] {
        for command in ["scan", "history", "explain"] {
            let log = sandbox.run(&format!("{command} {input} --debug")).stderr;
            let is_secret = |line: &str| {
                line.contains("opening")
                    && (line.contains("/secret/") || line.contains("/passphrase/"))
            };
            assert!(!log.lines().any(is_secret), "{command} {input}: {log}");
        }
    }
    assert!(
        sandbox
            .run(&format!("{STATE_DIRECTORY} --debug"))
            .stderr
            .contains("opening ../home/.config/sst/state/app/")
    );
}

#[test]
fn a_repository_with_app_and_update_directories_is_not_mistaken_for_sst_state() {
    let sandbox = Sandbox::new();
    sandbox
        .file("app/web/index.js", "")
        .file("update/script.sh", "")
        .json("out.json", &healthy_state().export());
    assert_eq!(sandbox.report(&format!(". {NO_MACHINE}"))["stacks"][0]["name"], "shop/dev");
}

#[test]
fn a_repair_keeps_a_checkpoint_as_it_is_and_makes_one_from_an_export() {
    let sandbox = sst_app("4.17.0");
    let repaired = |input: &str| {
        sandbox.run(&format!("repair {input} -o fixed.json"));
        std::fs::read_to_string(sandbox.path("fixed.json")).unwrap()
    };
    assert_eq!(repaired(CHECKPOINT), std::fs::read_to_string(sandbox.path(CHECKPOINT)).unwrap());
    sandbox.json(
        "out.json",
        &export(
            &healthy_state().with_pending_operation("creating").with_pending_operation("deleting"),
        ),
    );
    let mut expected = checkpoint(
        &healthy_state().with_pending_operation("creating").with_pending_operation("deleting"),
    );
    expected["checkpoint"]["latest"]["pending_operations"].as_array_mut().unwrap().remove(0);
    assert_eq!(
        serde_json::from_str::<Value>(&repaired("out.json --clear-pending-creates")).unwrap(),
        expected
    );
}

#[test]
fn a_missing_provider_is_restored_from_a_snapshot_and_stored_with_state_edit() {
    let sandbox = sst_app("4.17.0");
    sandbox.json(CHECKPOINT, &checkpoint(&state_without_provider()));
    sandbox.json(
        &format!("{STATE_DIRECTORY}/lock/shop/dev.json"),
        &json!({"created": "2026-03-05T09:30:00Z"}),
    );
    let report = sandbox.report("");
    let commands = commands_without_backups(&report);
    let [unlock, repair, store, diff, ..] = commands[..] else { panic!("{commands:?}") };
    assert_eq!([unlock, diff], ["sst unlock --stage dev", "sst diff --stage dev"]);
    assert_eq!(store, "EDITOR='cp shop.dev.repaired.json' sst state edit --stage dev");
    let arguments =
        repair.replace("[root]", sandbox.root.to_str().unwrap()).replacen("stackscan", "", 1);
    let repaired = sandbox.run(&arguments);
    assert!(
        repaired.status == 0 && !repaired.stdout.contains("pulumi stack"),
        "{}",
        repaired.stdout
    );
    assert_eq!(sandbox.problem_codes("shop.dev.repaired.json"), [""; 0]);
}

#[test]
fn an_old_export_is_not_repaired_in_place_of_the_current_state() {
    let sandbox = Sandbox::new();
    sandbox.json("out.json", &export(&state_without_provider()));
    let report = sandbox.report(&format!("out.json {NO_MACHINE}"));
    assert!(
        commands_without_backups(&report)[0]
            .starts_with("sst state export --stage dev | stackscan repair - ")
    );
}

#[test]
fn an_export_that_was_stored_as_the_state_is_converted_or_replaced_by_the_last_checkpoint() {
    let sandbox = sst_app("4.17.0");
    let snapshot = format!("{STATE_DIRECTORY}/snapshot/shop/dev/{}.json", UPDATE_IDS[1]);
    sandbox.json(CHECKPOINT, &export(&healthy_state())).json(&snapshot, &export(&healthy_state()));
    let report = sandbox.report("history");
    assert_eq!(problem_codes(&report), ["error checkpoint-lost"]);
    assert_eq!(
        Vec::from_iter(items(&report["updates"]).iter().map(|it| &it["loadable"])),
        [true, false]
    );
    let commands = pasted_commands(&report);
    assert!(commands[0].contains("/state/app "), "{commands:?}");
    assert_eq!(commands[1], "sst diff --stage dev");
    let steps = report["findings"][0]["fix"].to_string();
    let [convert, restore] =
        ["Convert the export", UPDATE_IDS[0]].map(|it| steps.find(it).unwrap());
    assert!(convert < restore, "{steps}");

    let repair = sandbox.run(&format!("repair {CHECKPOINT} -o repaired.json"));
    assert!(repair.stdout.contains("SST cannot load its stored"), "{}", repair.stdout);
    let copy = sandbox.json("out.json", &export(&healthy_state())).run("repair out.json");
    assert!(!copy.stdout.contains("SST cannot load its stored"), "{}", copy.stdout);
    std::fs::copy(sandbox.path("repaired.json"), sandbox.path(CHECKPOINT)).unwrap();
    assert_eq!(problem_codes(&sandbox.report("")), [""; 0]);
}

#[test]
#[cfg(feature = "buckets")]
fn state_files_in_a_bucket_are_read_with_or_without_a_json_extension() {
    use crate::buckets::s3;
    let mut sandbox = sst_app("4.17.0");
    s3::AWS_VARIABLES.iter().for_each(|(name, value)| _ = sandbox.set_env(name, value));
    sandbox.json(
        &format!("{STATE_DIRECTORY}/app/shop/live"),
        &State::using_package("live", "random", "4.16.6").checkpoint(),
    );
    sandbox.json(&format!("{STATE_DIRECTORY}/lock/shop/live"), &json!({}));
    let is_secret = |request: &str| request.contains("secret") || request.contains("passphrase");
    let query = s3::serve(sandbox.path(SST_HOME), move |request| {
        is_secret(request).then_some((403, "AccessDenied"))
    });
    let report = sandbox.report(&format!("history 's3://state?{query}'"));
    assert_eq!((&report["errors"], items(&report["updates"]).len()), (&json!([]), 1));
    assert_eq!(pasted_commands(&report), ["sst unlock --stage live"]);
}

#[test]
fn each_recorded_failure_gets_its_cause_and_no_pulumi_command() {
    let sandbox = Sandbox::new();
    for (log, code, error) in [
        ("locked", json!("stack-locked"), "A concurrent update was detected"),
        ("corrupted", json!("state-integrity"), "Your app state is corrupted"),
        ("passphrase", json!("secrets-provider-fault"), "incorrect passphrase"),
        ("download-failed", json!("download-blocked"), "Could not automatically download"),
        ("stage-not-found", json!("usage-error"), "Stage not found"),
        ("command-failed", json!("not-pulumi"), "exit status 3"),
    ] {
        let report = sandbox
            .report(&format!("explain '{}/testdata/sst/{log}.log'", env!("CARGO_MANIFEST_DIR")));
        assert_eq!(report["findings"][0]["code"], code, "{log}");
        assert!(
            report["understood"]["error"].to_string().contains(error),
            "{log}: {}",
            report["understood"]
        );
        assert_eq!(report["understood"]["cli_version"], "3.215.0");
        let advice = format!("{} {}", report["findings"][0]["fix"], report["errors"]);
        assert!(!advice.contains("pulumi ") && !advice.contains("YOUR_STAGE"), "{log}: {advice}");
    }
    let healthy = sandbox
        .report(&format!("explain '{}/testdata/sst/healthy.log'", env!("CARGO_MANIFEST_DIR")));
    assert_eq!((&healthy["findings"], &healthy["understood"]["error"]), (&json!([]), &Value::Null));
}
