//! Tests `repair` and its advice when the backend, with its history and locks, can be read.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::states::with_fields;
use crate::support::{
    NO_MACHINE, Sandbox, State, cache_path, items, pasted_commands, problem_codes, text,
};

const CHECKPOINT: &str = "../state/.pulumi/stacks/shop/dev.json";
const HISTORY_DIRECTORY: &str = "../state/.pulumi/history/shop/dev";
const KEY_URN: &str = "urn:pulumi:dev::shop::acme:index:Key::r2";

/// A state with a key and a certificate that depends on the key.
fn intact_state() -> State {
    let state = State::new("dev").provider("acme", "2.4.0").resource("acme:index:Key", &json!({}));
    state.resource("acme:index:Certificate", &json!({"dependencies": [KEY_URN]}))
}

fn state_without_resource(position: usize) -> State {
    let mut state = intact_state();
    state.resources.remove(position);
    state
}

fn checkpoint_on_day(day: u8, state: &State) -> Value {
    let mut checkpoint = state.checkpoint();
    checkpoint["checkpoint"]["latest"]["manifest"]["time"] =
        format!("2025-03-0{day}T10:00:00Z").into();
    checkpoint
}

/// Adds an update to the history, and returns the path of the update's checkpoint.
fn record_update(sandbox: &Sandbox, day: u8, state: &State, changes: &Value) -> String {
    let stem = format!("{HISTORY_DIRECTORY}/dev-174{day}000000000000000");
    let update = json!({"kind": "update", "result": "succeeded", "resourceChanges": changes});
    let copy = format!("{stem}.checkpoint.json");
    sandbox
        .json(&format!("{stem}.history.json"), &update)
        .json(&copy, &checkpoint_on_day(day, state));
    copy
}

/// A backend whose history has the intact state, and whose checkpoint is `current`.
fn backend_with_history(current: &State) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .file("../state/.pulumi/meta.yaml", "version: 1\n")
        .json(CHECKPOINT, &checkpoint_on_day(5, current));
    record_update(&sandbox, 1, &intact_state(), &json!({"create": 3}));
    sandbox
}

fn repair_report(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.report(&format!("repair {arguments} -o fixed.json {NO_MACHINE}"))
}

fn edit_kinds(report: &Value) -> Vec<&str> {
    items(&report["edits"]).iter().map(|edit| text(&edit["kind"])).collect()
}

fn offers_import(report: &Value) -> bool {
    pasted_commands(report).iter().any(|command| command.contains("stack import"))
}

#[test]
fn a_resource_that_was_deleted_by_hand_comes_back_from_the_history() {
    let sandbox = backend_with_history(&state_without_resource(2));
    let report = repair_report(&sandbox, CHECKPOINT);
    assert_eq!(edit_kinds(&report)[..2], ["form", "restore"]);
    assert!(problem_codes(&report).is_empty() && offers_import(&report));
}

#[test]
fn a_resource_that_an_update_may_have_deleted_comes_back_only_when_asked() {
    let sandbox = backend_with_history(&state_without_resource(2));
    record_update(&sandbox, 2, &state_without_resource(2), &json!({"delete": 1}));
    let report = repair_report(&sandbox, CHECKPOINT);
    assert_eq!(edit_kinds(&report), ["form", "drop-reference"]);
    assert_eq!(problem_codes(&report), ["warning resource-lost"]);
    assert_eq!(
        edit_kinds(&repair_report(&sandbox, &format!("{CHECKPOINT} --restore r2")))[1],
        "restore"
    );
}

#[test]
fn advice_names_the_newest_copy_that_has_the_lost_provider() {
    let sandbox = backend_with_history(&state_without_resource(1));
    let newest = record_update(&sandbox, 2, &intact_state(), &json!({"same": 3}));
    record_update(&sandbox, 3, &state_without_resource(1), &json!({"same": 2}));
    let report = sandbox.report(&format!("../state {NO_MACHINE}"));
    let commands = pasted_commands(&report).join("\n");
    assert!(commands.contains(newest.trim_start_matches("../")), "{commands}");
    assert!(!commands.contains("OLDER"));
}

#[test]
fn the_output_replaces_only_an_earlier_repair_of_the_same_stack() {
    let sandbox = backend_with_history(&state_without_resource(2));
    let in_history = record_update(&sandbox, 2, &intact_state(), &json!({"same": 3}));
    sandbox.json("prod.json", &State::new("prod").export()).file("Pulumi.dev.yaml", "config: {}");
    for output in
        [&*in_history, "prod.json", "Pulumi.dev.yaml", "../state/.pulumi/backups/new.json"]
    {
        let before = fs::read(sandbox.path(output)).ok();
        assert_eq!(sandbox.run(&format!("repair {CHECKPOINT} -o {output}")).status, 2, "{output}");
        assert_eq!(fs::read(sandbox.path(output)).ok(), before);
    }
    for _ in 0..2 {
        assert_eq!(repair_report(&sandbox, CHECKPOINT)["written"], "fixed.json");
    }
}

#[test]
fn a_repair_that_writes_nothing_deletes_its_earlier_output() {
    let sandbox = Sandbox::new();
    sandbox
        .json("first.json", &state_without_resource(2).export())
        .json("second.json", &state_without_resource(1).export());
    assert_eq!(repair_report(&sandbox, "first.json")["written"], "fixed.json");
    assert!(repair_report(&sandbox, "second.json")["written"].is_null());
    assert!(!sandbox.path("fixed.json").exists());
}

#[test]
fn no_import_is_offered_for_a_healthy_empty_or_outdated_state() {
    let sandbox = backend_with_history(&intact_state());
    let outdated = record_update(&sandbox, 2, &state_without_resource(2), &json!({"same": 2}));
    let mut empty = State::new("dev");
    empty.resources.clear();
    sandbox.json("sound.json", &intact_state().export()).json("empty.json", &empty.checkpoint());
    for input in [CHECKPOINT, "sound.json", "empty.json", &outdated] {
        assert!(!offers_import(&repair_report(&sandbox, input)), "{input}");
        fs::remove_file(sandbox.path("fixed.json")).ok();
    }
    let shown = sandbox.run(&format!("repair {outdated} {NO_MACHINE}")).stdout.replace('\n', " ");
    assert!(shown.contains("2025-03-02T10:00:00Z") && shown.contains("2025-03-05T10:00:00Z"));
}

#[test]
fn the_undo_step_restores_the_checkpoint_from_a_backup_outside_the_backend() {
    let report = repair_report(&backend_with_history(&state_without_resource(2)), CHECKPOINT);
    let commands = items(&report["next_steps"]).iter().filter_map(|it| it["command"].as_str());
    let copies: Vec<_> = commands.filter(|command| command.contains("cp --")).collect();
    let [save, restore] = copies[..] else { panic!("{copies:?}") };
    assert!(save.contains("dev.json ~/shop.dev.backup-"), "{save}");
    assert!(restore.starts_with("cp -- ~/shop.dev.backup-") && restore.ends_with("dev.json"));
}

#[test]
fn a_live_stack_reports_its_backend_lock_and_the_owner() {
    let mut sandbox = backend_with_history(&intact_state());
    let lock =
        json!({"username": "ci", "hostname": "runner-7", "timestamp": "2025-03-05T09:30:00Z"});
    sandbox
        .set_env("PULUMI_BACKEND_URL", "file://[root]/state")
        .file("Pulumi.yaml", "name: shop\nruntime: nodejs\n")
        .json("export.json", &intact_state().export())
        .executable("../bin/pulumi", "#!/bin/sh\n/bin/cat export.json\n")
        .json("../state/.pulumi/locks/organization/shop/dev/1.json", &lock);
    let report = sandbox.report(&format!("--stack dev {NO_MACHINE}"));
    assert_eq!(problem_codes(&report), ["warning stack-locked"]);
    let finding = report["findings"][0].to_string();
    assert!(["ci", "runner-7", "days"].iter().all(|word| finding.contains(word)), "{finding}");
}

#[test]
fn an_unparsable_checkpoint_is_reported_with_its_line_and_an_older_copy() {
    let sandbox = backend_with_history(&intact_state());
    let edited =
        format!("{:#}", checkpoint_on_day(5, &intact_state())).replacen("true,", "true,,", 1);
    let line = edited.lines().position(|line| line.contains(",,")).unwrap() + 1;
    sandbox.file(CHECKPOINT, edited);
    let report = sandbox.report(&format!("../state {NO_MACHINE}"));
    assert_eq!(problem_codes(&report), ["error checkpoint-lost"]);
    let shown = report.to_string();
    assert!(shown.contains(&format!("line {line}")) && shown.contains("dev-1741"), "{shown}");
    assert!(!shown.contains("stack export"));
}

#[test]
fn no_plugin_removal_is_suggested_while_a_known_stack_is_unread() {
    let sandbox = backend_with_history(&intact_state());
    sandbox
        .fake_pulumi("3.259.0")
        .cached_plugin("acme", "2.4.0", "2.4.0")
        .cached_plugin("acme", "1.0.0", "1.0.0");
    let offers_removal =
        |input| sandbox.run(&format!("plugins {input}")).stdout.contains("plugin rm");
    assert!(offers_removal(CHECKPOINT));
    let prod = State::using_package("prod", "acme", "2.4.0").checkpoint();
    sandbox.json("../state/.pulumi/stacks/shop/prod.json", &prod);
    assert!(!offers_removal(CHECKPOINT) && offers_removal("../state"));
    sandbox.file("Pulumi.yaml", "name: shop\nruntime: nodejs\n").file("Pulumi.qa.yaml", "");
    assert!(!offers_removal("../state"));
}

#[test]
fn a_signal_leaves_no_temporary_directory() {
    use nix::sys::signal::{Signal, kill};
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut sandbox = Sandbox::new();
        let (started, temporary) = (sandbox.path("started"), sandbox.path("../temporary"));
        fs::create_dir(&temporary).unwrap();
        let plugin = format!("#!/bin/sh\n: > {}\nexec /bin/sleep 60\n", started.display());
        sandbox.set_env("TMPDIR", "[root]/temporary").json("out.json", &intact_state().export());
        sandbox.fake_pulumi("3.259.0").executable(&cache_path("acme", "2.4.0"), plugin);
        let mut run = sandbox.command("out.json --rehearse").spawn().unwrap();
        while !started.exists() {
            assert_eq!(run.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert_ne!(fs::read_dir(&temporary).unwrap().count(), 0);
        kill(nix::unistd::Pid::from_raw(run.id().cast_signed()), signal).unwrap();
        run.wait().unwrap();
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    }
}

#[test]
fn a_repair_of_an_unparsable_edit_deletes_its_earlier_output() {
    let sandbox = Sandbox::new();
    let export = format!("{:#}", state_without_resource(2).export());
    for (output, edited) in [
        ("fixed.json", export.replace("true,", "true,,")),
        ("shop.dev.repaired.json", String::new()),
    ] {
        sandbox.file("edited.json", &export).run(&format!("repair edited.json -o {output}"));
        assert!(sandbox.path(output).exists());
        sandbox.file("edited.json", edited).run(&format!("repair edited.json -o {output}"));
        assert!(!sandbox.path(output).exists(), "{output}");
    }
    sandbox.json("prod.json", &State::new("prod").export()).run("repair edited.json -o prod.json");
    assert!(sandbox.path("prod.json").exists());
}

#[test]
fn an_old_copy_of_a_backend_is_never_imported_into_the_live_one() {
    let mut sandbox = backend_with_history(&state_without_resource(2));
    sandbox.set_env("PULUMI_BACKEND_URL", "file://[root]/state");
    let repairs = |sandbox: &Sandbox| pasted_commands(&sandbox.report("../state")).join("\n");
    assert!(repairs(&sandbox).contains("stackscan repair ../state/"));
    sandbox
        .set_env("PULUMI_BACKEND_URL", "file://[root]/live")
        .file("../live/.pulumi/meta.yaml", "version: 1\n")
        .json("../live/.pulumi/stacks/shop/dev.json", &checkpoint_on_day(9, &intact_state()));
    assert!(repairs(&sandbox).contains("stackscan repair --stack organization/shop/dev"));
    assert!(!offers_import(&sandbox.report(&format!("repair {CHECKPOINT} -o fixed.json"))));
}

/// Saves `state` as the `.bak` file that Pulumi leaves after an edit of the state.
fn save_backup_after_last_update(sandbox: &Sandbox, state: &State) {
    let backup = format!("{CHECKPOINT}.bak");
    sandbox.json(&backup, &checkpoint_on_day(1, state));
    let file = fs::File::options().write(true).open(sandbox.path(&backup)).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
}

#[test]
fn the_backup_file_is_used_only_if_it_is_a_valid_state_from_after_the_last_update() {
    let mut protected = intact_state();
    protected.resources[2]["protect"] = true.into();
    for (backup, source) in [
        (protected, "dev.json.bak"),
        (intact_state(), ".checkpoint.json"),
        (state_without_resource(2), ".checkpoint.json"),
    ] {
        let sandbox = backend_with_history(&state_without_resource(2));
        save_backup_after_last_update(&sandbox, &backup);
        let edit = repair_report(&sandbox, CHECKPOINT)["edits"][1].to_string();
        assert!(edit.contains("Restore") && edit.contains(source), "{edit}");
    }
}

#[test]
fn a_resource_that_was_moved_to_another_stack_is_not_restored() {
    let sandbox = backend_with_history(&state_without_resource(2));
    let mut after_move = state_without_resource(2);
    after_move.resources[2]["dependencies"] = json!([]);
    save_backup_after_last_update(&sandbox, &after_move);
    assert_eq!(edit_kinds(&repair_report(&sandbox, CHECKPOINT)), ["form", "drop-reference"]);
}

#[test]
fn a_resource_is_not_restored_from_before_the_project_was_renamed() {
    let sandbox = backend_with_history(&state_without_resource(2));
    record_update(&sandbox, 1, &intact_state().in_project("old"), &json!({"create": 3}));
    let older = format!("{HISTORY_DIRECTORY}/dev-1741000000000000000.checkpoint.json");
    let run = sandbox.run(&format!("repair {CHECKPOINT} --restore r2 --restore-from {older}"));
    assert!(run.status == 2 && run.stderr.contains("no resource with that name"), "{}", run.stderr);
}

#[test]
fn a_resource_is_not_restored_as_a_second_owner_of_an_object() {
    let is_restored = |id: &str, other_inputs: Value| {
        let mut older = intact_state();
        older.resources[2]["id"] = id.into();
        let other_urn = format!("{KEY_URN}-imported");
        older.resources.push(with_fields(
            older.resources[2].clone(),
            &json!({"urn": other_urn, "inputs": other_inputs}),
        ));
        let mut current = older.clone();
        current.resources.remove(2);
        let sandbox = backend_with_history(&current);
        record_update(&sandbox, 1, &older, &json!({}));
        edit_kinds(&repair_report(&sandbox, CHECKPOINT)).contains(&"restore")
    };
    assert!(!is_restored("key-1", json!({})));
    assert!(is_restored("key-1", json!({"keyRingName": "other"})));
    // Every generated password has this id, so it does not identify an object.
    assert!(is_restored("none", json!({})));
}

#[test]
fn a_restore_mentions_an_old_object_only_if_it_is_safe_to_delete() {
    let advises_deleting = |old_copy_fields: Value| {
        let sandbox = backend_with_history(&state_without_resource(2));
        let mut older = intact_state();
        older.resources.push(with_fields(older.resources[2].clone(), &old_copy_fields));
        record_update(&sandbox, 2, &older, &json!({}));
        repair_report(&sandbox, CHECKPOINT).to_string().contains("waiting to be deleted")
    };
    assert!(advises_deleting(json!({"delete": true, "id": "old"})));
    assert!(!advises_deleting(json!({"delete": true, "id": "old", "retainOnDelete": true})));
    // This copy has the same id as the resource that is restored.
    assert!(!advises_deleting(json!({"delete": true})));
}
