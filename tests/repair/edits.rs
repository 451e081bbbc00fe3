//! Tests each kind of edit that `repair` makes, and what the edit must not change.

use serde_json::{Value, json};
use stackscan::{Code, EditKind};

use crate::support::*;

#[test]
fn a_repin_renames_the_default_provider_wherever_it_is_named() {
    let old = default_provider("1.4.0");
    let as_value = |provider: &Value| {
        json!({"4dabf18193072939515e22adb298388d": "5cf8f73096256a8f31e491e813e4eb8e",
               "urn": provider["urn"], "id": provider["id"]})
    };
    let user = |provider: &Value| {
        let inputs = json!({"deep": [{"ref": as_value(provider)}], "label": old["urn"]});
        with_fields(
            queue("a", provider),
            &json!({"dependencies": [provider["urn"]], "inputs": inputs}),
        )
    };
    let mut state = export(&[root(), old.clone(), user(&old)]);
    state["deployment"]["pending_operations"] =
        json!([{"type": "updating", "resource": user(&old)}]);
    let repaired =
        try_repair(state.to_string(), &Value::Null, "--repin acme=2.0.0-rc.1+b7").unwrap();
    let inputs = json!({"version": "2.0.0-rc.1+b7", "__internal": {}});
    let new = with_fields(provider("default_2_0_0_rc_1_b7", &inputs), &json!({"id": old["id"]}));
    assert_eq!(repaired.resources(), [root(), new.clone(), user(&new)]);
    assert_eq!(repaired.deployment()["pending_operations"][0]["resource"], user(&new));
    assert!(repaired.report.import_drops[0].contains(urn(&user(&new))));
}

#[test]
fn a_repin_drops_checksums_and_keeps_the_url_in_the_name() {
    let inputs = |version, internal: Value| json!({"version": version, "__internal": internal});
    let url = "github://api.github.com/acme";
    let stored = json!({"pluginDownloadURL": url, "pluginChecksums": {"linux-amd64": "00"}});
    let old = provider("default_1_0_0_github_/api.github.com/acme", &inputs("1.0.0", stored));
    let new = provider(
        "default_1_1_0_github_/api.github.com/acme",
        &inputs("1.1.0", json!({"pluginDownloadURL": url})),
    );
    assert_eq!(repair(&[old], "--repin acme=1.1.0").resources(), [new]);
}

#[test]
fn a_programs_own_provider_keeps_a_name_that_starts_with_default() {
    let own = |version| provider("default-eu", &json!({"version": version}));
    assert_eq!(repair(&[own("1.0.0")], "--repin acme=1.1.0").resources(), [own("1.1.0")]);
}

#[test]
fn one_repin_does_not_act_on_the_result_of_another() {
    let state = [default_provider("1.0.0"), default_provider("2.0.0")];
    let repaired = repair(&state, "--repin acme@1.0.0=2.0.0 --repin acme@2.0.0=3.0.0");
    assert_eq!(repaired.resources(), [default_provider("2.0.0"), default_provider("3.0.0")]);
    assert!(
        repair_error(&state, "--repin acme=2.0.0 --repin acme@1.0.0=3.0.0")
            .contains("earlier flag")
    );
}

#[test]
fn providers_with_encrypted_config_are_merged_only_with_the_repoint_flag() {
    let with_token = |version: &str| {
        let mut entry = default_provider(version);
        entry["inputs"]["token"] = secret("v1:AAAA:BBBB");
        entry
    };
    let (old, new) = (with_token("1.0.0"), with_token("1.10.0"));
    let state = [root(), old.clone(), queue("a", &old), new.clone()];
    let choice = "--repoint default_1_0_0=default_1_10_0";
    assert!(repair_error(&state, "--repin acme=1.10.0").contains(choice));
    let merged = repair(&state, &format!("--repin acme=1.10.0 {choice}"));
    assert_eq!(merged.resources(), [root(), new.clone(), queue("a", &new)]);
}

#[test]
fn provider_configs_that_cannot_be_compared_are_not_said_to_differ() {
    let [mut old, mut new] = ["1.0.0", "1.10.0"].map(default_provider);
    old["inputs"]["deep"] = (0..200).fold(json!(1), |inner, _| json!([inner]));
    new["inputs"]["deep"] = old["inputs"]["deep"].clone();
    let error = repair_error(&[root(), old.clone(), queue("a", &old), new], "--repin acme=1.10.0");
    assert!(error.contains("their configurations are too deeply nested to compare"), "{error}");
}

#[test]
fn a_repin_of_a_parameterized_package_changes_only_the_plugin_version() {
    let entry = |plugin_version| {
        let internal = json!({"name": "terraform-provider", "version": plugin_version, "parameterization": "e30="});
        provider("default_3_0_0", &json!({"version": "3.0.0", "__internal": internal}))
    };
    assert!(repair_error(&[entry("0.8.0")], "--repin acme=3.1.0").contains("parameterized"));
    assert_eq!(
        repair(&[entry("0.8.0")], "--repin terraform-provider=0.9.0").resources(),
        [entry("0.9.0")]
    );
}

#[test]
fn a_downgrade_lists_the_resources_with_a_schema_version_and_leaves_it() {
    let provider = default_provider("2.0.0");
    let stored = |name, version: &str| {
        let meta = json!({"schema_version": version}).to_string();
        with_fields(queue(name, &provider), &json!({"outputs": {"__meta": meta}}))
    };
    let repaired = repair(
        &[root(), provider.clone(), stored("a", "0"), stored("b", "2")],
        "--repin acme=1.0.0",
    );
    let warning = repaired.report.findings.iter().find(|it| it.code == Code::ProviderDowngrade);
    assert_eq!(warning.unwrap().resources, [urn(&stored("b", "2"))]);
    assert_eq!(repaired.resources()[3]["outputs"], stored("b", "2")["outputs"]);
}

#[test]
fn a_download_url_is_stored_where_pulumi_reads_it_and_its_credentials_are_not_shown() {
    let url = "https://ci:s3cret@example.com/dl";
    let state = [root(), default_provider("1.0.0"), provider("old", &json!({"version": "1.0.0"}))];
    let repaired = repair(&state, &format!("--download-url acme={url}"));
    let [_, default, old] = &repaired.resources()[..] else { panic!() };
    assert_eq!((&default["urn"], &default["outputs"]), (&state[1]["urn"], &state[1]["outputs"]));
    assert_eq!(default["inputs"]["__internal"]["pluginDownloadURL"], url);
    assert_eq!(*old, provider("old", &json!({"version": "1.0.0", "pluginDownloadURL": url})));
    let renamed = repair(&state, &format!("--download-url acme={url} --repin acme=1.1.0"));
    assert!(
        urn(&renamed.resources()[1]).ends_with("::default_1_1_0_https_/ci_s3cret_example.com/dl")
    );
    assert!(!format!("{:?}{:?}", repaired.report, renamed.report).contains("s3cret"));
}

#[test]
fn drop_config_edits_only_providers_and_rejects_the_version_key() {
    let entry = |inputs: Value| provider("eu", &inputs);
    let stored = entry(json!({"token": "t", "region": "r", "version": "1.0.0"}));
    let user = with_fields(queue("a", &stored), &json!({"inputs": {"token": "t"}}));
    let state = [root(), stored.clone(), user.clone()];
    let left = entry(json!({"region": "r", "version": "1.0.0"}));
    for name in ["acme", "eu", urn(&stored)] {
        let repaired = repair(&state, &format!("--drop-config {name}:token"));
        assert_eq!(repaired.resources(), [root(), left.clone(), user.clone()]);
    }
    assert!(repair_error(&state, "--drop-config acme:version").contains("--repin"));
    assert!(repair_error(&state, "--drop-config acme:Token").contains("`Token`"));
}

#[test]
fn the_protected_or_newer_of_two_duplicates_is_kept() {
    let provider = default_provider("1.0.0");
    for (better, why) in [
        (json!({"protect": true}), "protected"),
        (json!({"modified": "2025-03-05T09:00:00-08:00"}), "modified last"),
    ] {
        let plain =
            with_fields(queue("a", &provider), &json!({"modified": "2025-03-05T10:00:00Z"}));
        let better = with_fields(plain.clone(), &better);
        let repaired = repair(&[root(), provider.clone(), plain, better.clone()], "");
        assert_eq!(repaired.resources()[2..], [better]);
        assert!(repaired.report.edits[0].text.contains(why));
    }
}

#[test]
fn keeping_an_external_duplicate_warns_that_the_object_is_no_longer_managed() {
    let provider = default_provider("1.0.0");
    let managed = queue("a", &provider);
    let external = with_fields(managed.clone(), &json!({"external": true}));
    let warns = |first: &Value| {
        let repaired = repair(&[root(), provider.clone(), first.clone(), external.clone()], "");
        repaired.report.edits[0].cautions.iter().any(|it| it.contains("`import` option"))
    };
    assert!(warns(&managed) && !warns(&external));
}

#[test]
fn duplicates_with_the_same_id_in_different_locations_are_not_merged() {
    let provider = default_provider("1.0.0");
    for (side, key) in [("outputs", "arn"), ("outputs", "region"), ("inputs", "bucket")] {
        let entry = |place: &str| with_fields(queue("a", &provider), &json!({side: {key: place}}));
        let repaired = repair(&[root(), provider.clone(), entry("east"), entry("west")], "");
        assert!(repaired.text.is_none() && repaired.edit_kinds().is_empty(), "{key}");
    }
}

#[test]
fn components_and_the_root_are_put_back_under_their_parents() {
    let component = |types: &str, parent: &str| {
        let own = types.rsplit('$').next();
        json!({"urn": format!("urn:pulumi:dev::shop::{types}::c"), "custom": false, "type": own, "parent": parent})
    };
    let outer = component("my:index:Site", ROOT_URN);
    let inner = component("my:index:Site$my:index:Net", urn(&outer));
    let leaf = component("my:index:Site$my:index:Net$my:index:Leaf", urn(&inner));
    let whole = [root(), outer.clone(), inner, leaf.clone()];
    let repaired = repair(&[outer, leaf], "");
    assert_eq!(repaired.resources(), whole);
    assert_eq!(repaired.edit_kinds(), [EditKind::Restore; 2]);
}

#[test]
fn a_missing_parent_is_not_recreated_if_it_may_be_a_cloud_object_or_a_second_root() {
    let provider = default_provider("1.0.0");
    for parent in [
        "acme:index:Queue",
        "aws:s3:Bucket",
        "other:index/db:Db",
        "pulumi-nodejs:dynamic:Resource",
        "pulumi:pulumi:Stack",
    ] {
        let parent = json!({"parent": format!("urn:pulumi:dev::shop::{parent}::gone")});
        let repaired =
            repair(&[root(), provider.clone(), with_fields(queue("a", &provider), &parent)], "");
        assert_eq!((repaired.text, repaired.report.exit_status()), (None, 1));
    }
}

#[test]
fn an_older_secret_is_restored_only_under_the_same_key() {
    let provider = provider("eu", &json!({"key": secret("v1:AAAA:BBBB"), "version": "1.0.0"}));
    let whole = [root(), provider.clone(), queue("a", &provider)];
    let (broken, mut older) =
        (export(&[root(), queue("a", &provider)]).to_string(), export(&whole));
    let restore = |older: &Value| try_repair(&*broken, older, "--restore-from older.json");
    assert_eq!(restore(&older).unwrap().resources(), whole);
    older["deployment"]["secrets_providers"]["state"]["salt"] = "v1:b3RoZXI=".into();
    assert!(restore(&older).err().unwrap().contains("could not decrypt"));
    assert!(restore(&export(&[root()])).err().unwrap().contains("that nothing refers to"));
}

#[test]
fn a_dependency_cycle_gives_no_file_and_no_advice_to_repair_again() {
    let plain = provider("eu", &json!({"version": "1.0.0"}));
    let user = queue("a", &plain);
    let repaired = repair(
        &[root(), user.clone(), with_fields(plain, &json!({"dependencies": [user["urn"]]}))],
        "",
    );
    let commands =
        repaired.report.findings.iter().flat_map(|it| &it.fix).flat_map(|it| &it.command);
    assert!(repaired.text.is_none() && !commands.clone().any(|it| it.contains("repair")));
    assert!(commands.count() > 0);
}

#[test]
fn a_live_resource_is_moved_before_its_pending_delete_only_for_clis_that_need_it() {
    let provider = default_provider("1.0.0");
    let old = with_fields(queue("a", &provider), &json!({"delete": true, "id": "old"}));
    let state = [root(), provider.clone(), old, queue("a", &provider)];
    assert_eq!(repair(&state, "").edit_kinds(), []);
    assert_eq!(repair(&state, "--cli-version 3.188.0").resources()[2], state[3]);
}

#[test]
fn every_input_format_is_converted_to_the_same_export() {
    let export = export(&[root()]);
    let latest = &export["deployment"];
    let checkpoint = json!({"version": 3, "checkpoint": {"stack": "dev", "latest": latest}});
    let utf16: Vec<u8> =
        format!("\u{feff}{export}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for form in [
        utf16,
        format!("\u{feff}{export}").into(),
        format!("The state:\n```\n{export}\n```\n").into(),
        checkpoint.to_string().into(),
        json!({"deployment": latest}).to_string().into(),
    ] {
        let repaired = try_repair(form, &Value::Null, "").unwrap();
        assert_eq!(repaired.edit_kinds(), [EditKind::Form]);
        assert_eq!(serde_json::from_str::<Value>(&repaired.text.unwrap()).unwrap(), export);
    }
    let never_deployed = json!({"version": 3, "checkpoint": {"stack": "dev"}}).to_string();
    assert!(
        try_repair(never_deployed, &Value::Null, "").err().unwrap().contains("empty the stack")
    );
}

#[test]
fn input_that_is_not_exactly_one_state_gives_status_3() {
    let one = export(&[root()]).to_string();
    for text in [format!("{one}\n{one}"), one[..40].into(), String::new()] {
        let repaired = try_repair(text, &Value::Null, "").unwrap();
        assert_eq!((repaired.text, repaired.report.exit_status()), (None, 3));
    }
}

#[test]
fn a_resource_in_another_region_or_account_is_not_repointed_automatically() {
    let role = r#"{"roleArn": "arn:aws:iam::222222222222:role/a"}"#;
    let in_first_account = json!({"outputs": {"arn": "arn:aws:sqs:us-east-1:111111111111:a"}});
    for (settings, stored) in [
        (json!({"region": "us-east-1"}), json!({"id": "arn:aws:sns:eu-west-1:111111111111:a"})),
        (json!({"allowedAccountIds": "[\"222222222222\"]"}), in_first_account.clone()),
        (json!({"assumeRole": role}), in_first_account),
        (json!({"project": "one"}), json!({"id": "projects/other/topics/a"})),
    ] {
        let live = provider("eu", &settings);
        let user = queue("a", &with_fields(live.clone(), &json!({"id": "gone"})));
        assert!(repair(&[root(), live.clone(), user.clone()], "").text.is_some());
        assert_eq!(
            repair(&[root(), live, with_fields(user, &stored)], "").text,
            None,
            "{settings}"
        );
    }
}
