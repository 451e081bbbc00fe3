use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::json::JsonProblem;
use crate::diagnose::checks::integrity_rules;
use crate::state::facts::StackState;
use crate::state::facts::signature::{SECRET_SIGNATURE, SPECIAL_VALUE_KEY};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

const WITHOUT_SCANNER: ReadPerformanceSettings = ReadPerformanceSettings {
    use_fast_parser: false,
    bytes_per_read: 1 << 16,
    bytes_per_parallel_task: 1 << 16,
};
const ROOT_URN: &str = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev";
const PROVIDER_URN: &str = "urn:pulumi:dev::shop::pulumi:providers:aws::default";

pub fn read_with(
    bytes: &[u8],
    tuning: ReadPerformanceSettings,
) -> Result<Vec<StateOrStackscanSnapshot>, StateError> {
    read_with_performance_settings(
        bytes,
        &StateReadPlan::for_checking_any_upgrade(
            &KnownBugs::default(),
            integrity_rules::find_integrity_errors,
        ),
        tuning,
    )
}

fn read_single_stack(text: &str) -> StackState {
    match read_with(text.as_bytes(), ReadPerformanceSettings::default()).unwrap().as_slice() {
        [StateOrStackscanSnapshot::State(stack)] => (**stack).clone(),
        other => panic!("{other:?}"),
    }
}

fn export_json(provider_inputs: &Value, other_resources: &[Value]) -> Value {
    let mut resources = vec![
        json!({"urn": ROOT_URN, "type": "pulumi:pulumi:Stack"}),
        json!({"urn": PROVIDER_URN, "custom": true, "id": "1", "type": "pulumi:providers:aws", "inputs": provider_inputs}),
    ];
    resources.extend_from_slice(other_resources);
    json!({"version": 3, "deployment": {"resources": resources}})
}

fn eip_resource(name: &str, extra: &Value) -> Value {
    let mut resource = json!({
        "urn": format!("urn:pulumi:dev::shop::aws:ec2/eip:Eip::{name}"), "custom": true, "id": name,
        "type": "aws:ec2/eip:Eip", "parent": ROOT_URN, "provider": format!("{PROVIDER_URN}::1"),
    });
    resource.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    resource
}

fn json_error_and_position(text: &str) -> (JsonProblem, u64, u64) {
    match read_with(text.as_bytes(), ReadPerformanceSettings::default()) {
        Err(StateError::Malformed { problem, line, column, .. }) => (problem, line, column),
        other => panic!("{other:?}"),
    }
}

#[test]
fn keys_match_in_any_case_and_the_last_value_wins() {
    let stack = read_single_stack(&format!(
        r#"{{"Deployment": {{"RESOURCES": [{{"URN": "x", "Urn": "{ROOT_URN}", "urn": null, "Type": "a"}}]}}, "Version": 3}}"#
    ));
    assert_eq!(
        (stack.display_name().as_str(), stack.format_version, stack.integrity_errors.len()),
        ("shop/dev", 3, 0)
    );
}

#[test]
fn stacks_that_were_never_deployed_are_empty() {
    let fresh =
        read_single_stack(r#"{"version":0,"checkpoint":{"stack":"organization/net/eu.prod"}}"#);
    assert_eq!((fresh.display_name().as_str(), fresh.resource_count), ("net/eu.prod", 0));
    assert_eq!(read_single_stack(r#"{"version":3,"deployment":null}"#).resource_count, 0);
}

#[test]
fn other_json_with_the_same_keys_is_not_a_state() {
    for text in [
        r#"{"version": 1, "deployment": {"replicas": 3}}"#,
        r#"{"deployment": {"resources": {"cpu": 1}}}"#,
        r#"{"version": "1.0.0", "latest": "2.0.0", "stack": "a"}"#,
    ] {
        assert_eq!(
            read_with(text.as_bytes(), WITHOUT_SCANNER),
            Err(StateError::FileIsUnrelatedJson),
            "{text}"
        );
    }
}

#[test]
fn text_around_states_is_skipped_and_all_states_are_read() {
    let state = export_json(&json!({}), &[]);
    let text = format!("{{\"level\":\"info\"}}\n{{oops\n```json\n{state}\n```\n{state} done");
    assert_eq!(read_with(text.as_bytes(), WITHOUT_SCANNER).unwrap().len(), 2);
}

#[test]
fn a_legacy_state_without_providers_gets_implied_providers() {
    let stack = read_single_stack(
        r#"{"target": "dev", "latest": {"manifest": {"plugins": [{"name": "aws", "type": "resource", "version": "0.14.0"}]},
            "resources": [{"urn": "urn:pulumi:dev::a::aws:s3:B::b", "custom": true, "id": "b", "type": "aws:s3:B"}]}}"#,
    );
    assert!(stack.providers.is_empty());
    assert_eq!(stack.implied_providers[0].plugin_version, "0.14.0".parse().ok());
}

#[test]
fn a_parameterized_provider_needs_its_base_plugin() {
    let inputs = json!({"version": "0.2.0", "name": "ignored", "__internal": {"name": "base", "version": "v1.1", "parameterization": "e30="}});
    let provider = read_single_stack(&export_json(&inputs, &[]).to_string()).providers.remove(0);
    assert_eq!(
        (provider.plugin_name.unwrap(), provider.plugin_version),
        ("base".into(), "1.1.0".parse().ok())
    );
}

#[test]
fn credentials_are_removed_from_a_default_provider_name() {
    let url = "https://me:s3cret@example.com/dl?sig=s3cret";
    let text = export_json(&json!({"pluginDownloadURL": url}), &[eip_resource("a", &json!({}))])
        .to_string()
        .replace("::default", "::default_https_/me_s3cret_example.com/dl_sig_s3cret");
    let stack = read_single_stack(&text);
    assert_eq!(stack.providers[0].urn, format!("{PROVIDER_URN}_https_/example.com/dl"));
    assert_eq!(stack.providers[0].resource_count, 1);
    let dangling = read_single_stack(&text.replace("::1", "::2"));
    assert!(!format!("{dangling:?}").contains("s3cret"));
}

#[test]
fn json_errors_report_their_line_and_column() {
    let start = "{\"version\": 3, \"deployment\": {\n\"resources\": [\n";
    assert_eq!(
        json_error_and_position(&start.replace('[', "12}}")),
        (JsonProblem::WrongType, 2, 15)
    );
    assert_eq!(
        json_error_and_position(&format!("{start}{{\"x\": 12")),
        (JsonProblem::Truncated, 3, 9)
    );
    assert_eq!(json_error_and_position(&format!("{start}{{}},]}}}}")), (JsonProblem::Syntax, 3, 4));
    assert_eq!(
        json_error_and_position(&format!("{start}{{\"x\": \"a\nb\"}}")),
        (JsonProblem::LineBreakInString, 3, 9)
    );
}

#[test]
fn nesting_is_read_up_to_its_limit() {
    let nested = |depth| {
        let value = "[".repeat(depth) + &"]".repeat(depth);
        format!(r#"{{"version":3,"deployment":{{"resources":[{{"outputs":{value}}},{{}}]}}}}"#)
    };
    assert_eq!(read_single_stack(&nested(1000 - 1)).resource_count, 2);
    assert_eq!(json_error_and_position(&nested(1000)).0, JsonProblem::TooDeep);
}

#[test]
fn the_scanner_accepts_an_ordinary_resource() {
    let resource = eip_resource(
        "a",
        &json!({"outputs": {"n": [-1.5e3, null, {}, "\u{1}\""]}, "created": "2025-03-05T09:30:00Z", "dependencies": [ROOT_URN]}),
    );
    for text in [resource.to_string(), format!("{resource:#}")] {
        let parsed = entry::ResourceEntry::parse(&text);
        let mut scanned = entry::ResourceEntry::default();
        assert_eq!(scanner::scan_resource(&text, 0, &mut scanned), Some(text.len()));
        assert_eq!(scanned, parsed);
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<f32>().prop_map(Value::from),
        "[a\"\\\\\n é{},]{0,40}".prop_map(Value::from),
        "ciphertext|plaintext|value"
            .prop_map(|key| { json!({SPECIAL_VALUE_KEY: SECRET_SIGNATURE, key: "1"}) }),
        // This value contains `}, {"urn"`, which the parallel reader may mistake for the start of a
        // resource.
        Just(json!([{}, {"urn": ROOT_URN}, {"urn": "x"}])),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(
                "urn|vpc|region|arn|apiId|bucket|[a\"]|4dabf18193072939515e22adb298388d",
                inner,
                0..4
            )
            .prop_map(|m| json!(m)),
        ]
    })
}

fn any_state() -> impl Strategy<Value = Vec<u8>> {
    let key = "inputs|outputs|Inputs|taint|created|stackTrace|dependencies|id|initErrors|delete|x";
    let resource = ("[a-c<é]{1,3}", prop::collection::btree_map(key, any_value(), 0..3));
    let edit = (
        any::<prop::sample::Index>(),
        prop::sample::select(&b"\"\\{}[],:0-.eun \n\x00\xff"[..]),
        0..3_u8,
    );
    let parts =
        (prop::collection::vec(resource, 0..8), any::<bool>(), prop::collection::vec(edit, 0..2));
    parts.prop_map(|(resources, indented, edits)| {
        let other_resources: Vec<_> =
            resources.iter().map(|(name, extra)| eip_resource(name, &json!(extra))).collect();
        let state = export_json(&json!({"version": "6.0.0"}), &other_resources);
        let text = if indented { format!("{state:#}") } else { state.to_string() };
        // Add a `urn` key at the start of each resource, as Pulumi does. serde_json sorts keys,
        // which puts `custom` first.
        let text = text.replace("\"custom\"", "\"urn\":\"\",\"custom\"").replace('<', "\\u003c");
        let mut bytes = text.into_bytes();
        for (index, byte, edit_kind) in edits {
            let at = index.index(bytes.len());
            match edit_kind {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => bytes.truncate(at + 1),
            }
        }
        bytes
    })
}

proptest! {
    #![proptest_config(crate::core::proptest_config(1500))]

    #[test]
    fn the_scanner_and_fallback_parser_give_the_same_entry(
        fields in prop::collection::btree_map("inputs|outputs|Inputs|initErrors|x", any_value(), 0..4),
    ) {
        for text in [json!(fields).to_string(), format!("{:#}", json!(fields))] {
            let mut entry = entry::ResourceEntry::default();
            if scanner::scan_resource(&text, 0, &mut entry).is_some() {
                prop_assert!(crate::core::json::validate_json(&text).is_ok());
                prop_assert_eq!(entry, entry::ResourceEntry::parse(&text));
            }
        }
    }

    #[test]
    fn the_fast_path_and_fallback_give_the_same_result(bytes in any_state(), window_bytes in 8..3000_usize, piece_bytes in 1..400_usize) {
        let fast = ReadPerformanceSettings { use_fast_parser: true, bytes_per_read: window_bytes, bytes_per_parallel_task: piece_bytes };
        prop_assert_eq!(read_with(&bytes, fast), read_with(&bytes, WITHOUT_SCANNER));
    }
}
