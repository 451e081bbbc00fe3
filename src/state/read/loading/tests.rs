use serde_json::{Value, json};

use super::collector::MAX_SIMILAR_ERRORS_PER_FIELD;
use super::{layout, string_formats};
use crate::state::facts::{FieldFormat, LoadErrorKind, PulumiSpecialValueKind, StackState};
use crate::state::read::tests::read_with;
use crate::state::read::{ReadPerformanceSettings, StateOrStackscanSnapshot};

const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
const SECRET_SIGNATURE: &str = "1b47061264138c4ac30d75fd1eb44270";
const ASSET_SIGNATURE: &str = "c44067f5952c0a294b673a41bacd8c17";
const ARCHIVE_SIGNATURE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
const RESOURCE_REFERENCE_SIGNATURE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const BYTE_STRING_SIGNATURE: &str = "803fd3297a5875dc03ca845dda5d2a98";
const FLOAT_SIGNATURE: &str = "8ad145fe-0d11-4827-bfd7-1abcbf086f5c";
const NO_ERRORS: [&str; 0] = [];

/// Reads a stack with both the scanner and the fallback parser, and asserts that they agree.
fn read_stack(text: &str) -> StackState {
    let [fast, fallback] = [true, false].map(|use_fast_parser| {
        let tuning = ReadPerformanceSettings {
            use_fast_parser,
            bytes_per_read: 1 << 14,
            bytes_per_parallel_task: 1 << 10,
        };
        read_with(text.as_bytes(), tuning)
    });
    assert_eq!(fast, fallback);
    let Some(StateOrStackscanSnapshot::State(stack)) = fast.unwrap().pop() else {
        panic!("no stack")
    };
    *stack
}

fn export_json(deployment: &Value) -> String {
    format!(r#"{{"version": 3, "deployment": {deployment:#}}}"#)
}

fn error_paths(deployment: &Value) -> Vec<String> {
    read_stack(&export_json(deployment)).load_errors.iter().map(|it| it.json_path()).collect()
}

fn resource_with(fields: &Value) -> Value {
    let mut resource = json!({"urn": "urn:pulumi:dev::shop::a:b:C::c", "type": "a:b:C"});
    resource.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    resource
}

fn invalid_fields(fields: &Value) -> Vec<String> {
    let stack = read_stack(&export_json(&json!({"resources": [resource_with(fields)]})));
    stack.load_errors.into_iter().map(|it| it.field).collect()
}

fn errors_for_value(value: &str) -> Vec<LoadErrorKind> {
    let text =
        export_json(&json!({"resources": [resource_with(&json!({"outputs": {"a": ["HERE"]}}))]}));
    read_stack(&text.replace("\"HERE\"", value)).load_errors.iter().map(|it| it.kind).collect()
}

#[test]
fn every_typed_field_accepts_null_and_rejects_a_number() {
    for (name, _) in
        layout::RESOURCE_FIELDS.iter().filter(|(name, _)| *name != "replacementTrigger")
    {
        assert_eq!(invalid_fields(&json!({*name: null})), NO_ERRORS);
        assert_eq!(invalid_fields(&json!({*name: 7})), [*name]);
        assert_eq!(invalid_fields(&json!({name.to_uppercase(): 7})).len(), 1, "{name}");
    }
}

#[test]
fn types_are_checked_inside_lists_and_objects() {
    let valid = json!({
        "aliases": ["any text", null], "customTimeouts": {"create": 1.5, "other": "x"},
        "stackTrace": [{"sourcePosition": "a\"]"}, null], "resourceHooks": {"BeforeCreate": ["a"]},
        "replacementTrigger": 7, "unknown": 7, "inputs": {SIGNATURE_KEY: "a property like any other"},
    });
    assert_eq!(invalid_fields(&valid), NO_ERRORS);
    let invalid = json!({
        "customTimeouts": {"create": "5m"}, "dependencies": [[1], 2], "hideDiff": ["a["],
        "propertyDependencies": {"a": "b"}, "replacementTrigger": {SIGNATURE_KEY: "x"}, "urn": "c",
    });
    assert_eq!(
        invalid_fields(&invalid).join(" "),
        "customTimeouts.create dependencies hideDiff propertyDependencies replacementTrigger urn"
    );
}

#[test]
fn only_a_custom_resource_needs_the_type_in_its_urn() {
    assert_eq!(invalid_fields(&json!({"urn": "urn:pulumi:dev::shop"})), NO_ERRORS);
    assert_eq!(invalid_fields(&json!({"urn": "urn:pulumi:dev::shop", "custom": true})), ["urn"]);
    assert_eq!(invalid_fields(&json!({"urn": "urn:pulumi:dev:::shop", "custom": true})), ["urn"]);
}

#[test]
fn a_field_of_the_wrong_type_causes_no_integrity_error() {
    let entries = [resource_with(&json!({"custom": "true", "id": 12})), json!(5)];
    let stack = read_stack(&export_json(&json!({"resources": entries})));
    assert_eq!((stack.load_errors.len(), stack.integrity_errors.len()), (3, 0));
}

#[test]
fn string_formats_match_go_parsers() {
    let assert_format = |test: fn(&[u8]) -> bool, good: &str, bad: &str| {
        good.split(' ').for_each(|text| assert!(test(text.as_bytes()), "{text}"));
        bad.split(' ').for_each(|text| assert!(!test(text.as_bytes()), "{text}"));
    };
    assert_format(
        string_formats::is_rfc3339_time,
        "2024-02-29T23:59:59.123456789012-08:00 0001-01-01T00:00:00Z 2025-01-01T1:00:00,5+24:60",
        " 2025-02-29T00:00:00Z 2025-01-01 2025-01-01T00:00:00 2025-01-01t00:00:00z \
         2025-01-01T00:00:60Z 2025-13-01T00:00:00Z 2025-01-01T00:00:00.Z 2025-01-01T00:00:00+0100",
    );
    assert_format(string_formats::is_base64, " e30= YQ== YW\nJj", "e30 Y=== e=30 a-_b");
    assert_format(
        string_formats::is_property_path,
        r#" a.b a[0].b a[*] ["a\"]"] a.[1]"#,
        r#".a a. a[ a[b] ["a"b]"#,
    );
}

#[test]
fn valid_special_values_are_accepted() {
    let asset = json!({SIGNATURE_KEY: ASSET_SIGNATURE, "hash": "00", "text": "a"});
    for value in [
        json!({SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": "v1:a:b"}),
        json!({SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": "\"a\"", "ciphertext": null}),
        json!({SIGNATURE_KEY: ARCHIVE_SIGNATURE, "path": "", "assets": {"a": asset, "b": {SIGNATURE_KEY: ARCHIVE_SIGNATURE}}}),
        json!({SIGNATURE_KEY: ARCHIVE_SIGNATURE, "path": "a.zip", "assets": 1}),
        json!({SIGNATURE_KEY: RESOURCE_REFERENCE_SIGNATURE, "urn": "u", "id": {"V": "a"}}),
        json!({SIGNATURE_KEY: BYTE_STRING_SIGNATURE, "value": "/w=="}),
        json!({SIGNATURE_KEY: FLOAT_SIGNATURE, "value": "7ff8000000000001"}),
        json!([SIGNATURE_KEY, {"a": SIGNATURE_KEY}, json!({SIGNATURE_KEY: 1}).to_string(), 1e308]),
    ] {
        assert_eq!(errors_for_value(&value.to_string()), [], "{value}");
    }
}

#[test]
fn malformed_special_values_are_found_at_any_depth() {
    let inner = json!({SIGNATURE_KEY: ASSET_SIGNATURE, "path": 1}).to_string();
    for (value, kind) in [
        (json!({SIGNATURE_KEY: SECRET_SIGNATURE}), PulumiSpecialValueKind::Secret),
        (
            json!({SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": ""}),
            PulumiSpecialValueKind::Secret,
        ),
        (
            json!({SIGNATURE_KEY: SECRET_SIGNATURE, "ciphertext": "a", "plaintext": "1"}),
            PulumiSpecialValueKind::Secret,
        ),
        (
            json!({SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": "not JSON"}),
            PulumiSpecialValueKind::Secret,
        ),
        (
            json!({SIGNATURE_KEY: SECRET_SIGNATURE, "plaintext": inner}),
            PulumiSpecialValueKind::Asset,
        ),
        (
            json!({SIGNATURE_KEY: ARCHIVE_SIGNATURE, "assets": {"a": {}}}),
            PulumiSpecialValueKind::Archive,
        ),
        (
            json!({SIGNATURE_KEY: RESOURCE_REFERENCE_SIGNATURE, "id": "a"}),
            PulumiSpecialValueKind::Reference,
        ),
        (
            json!({SIGNATURE_KEY: RESOURCE_REFERENCE_SIGNATURE, "urn": "u", "id": null}),
            PulumiSpecialValueKind::Reference,
        ),
        (
            json!({SIGNATURE_KEY: BYTE_STRING_SIGNATURE, "value": "!"}),
            PulumiSpecialValueKind::Bytes,
        ),
        (json!({SIGNATURE_KEY: FLOAT_SIGNATURE, "value": "0x1"}), PulumiSpecialValueKind::Float),
        (json!({SIGNATURE_KEY: null}), PulumiSpecialValueKind::Unknown),
    ] {
        for depth in [0, 900] {
            let nested = format!("{}{value}{}", "[".repeat(depth), "]".repeat(depth));
            assert_eq!(errors_for_value(&nested), [LoadErrorKind::Malformed(kind)], "{value}");
        }
    }
}

#[test]
fn a_number_must_fit_a_float() {
    for number in ["-1e999".into(), "9".repeat(400), format!("{}e99", "9".repeat(250))] {
        assert_eq!(
            errors_for_value(&number),
            [LoadErrorKind::Undecodable(FieldFormat::NumbersInRange)]
        );
    }
    assert_eq!(errors_for_value("1e-999"), []);
}

#[test]
fn a_provider_needs_an_id_and_inputs_that_name_a_plugin() {
    let provider = |id: &str, inputs: Value| {
        let urn = "urn:pulumi:dev::shop::pulumi:providers:a::p";
        let token = "pulumi:providers:a";
        invalid_fields(
            &json!({"urn": urn, "type": token, "custom": true, "id": id, "inputs": inputs}),
        )
    };
    assert_eq!(provider("1", json!({"name": 1, "__internal": {"pluginChecksums": 1}})), NO_ERRORS);
    assert_eq!(provider("", json!({})), ["id"]);
    for (inputs, field) in [
        (json!({"name": ""}), "name"),
        (json!({"version": null}), "version"),
        (json!({"pluginChecksums": {"linux-amd64": "abc"}}), "pluginChecksums"),
        (json!({"__internal": {"pluginDownloadURL": null}}), "__internal.pluginDownloadURL"),
        (json!({"__internal": {"envVarMappings": {"A": 1}}}), "__internal.envVarMappings"),
        (json!({"version": "v1.0", "__internal": {"parameterization": "e30="}}), "version"),
        (json!({"version": "1.0.0", "parameterization": "!"}), "parameterization"),
    ] {
        assert_eq!(provider("1", inputs), [format!("inputs.{field}")]);
    }
}

#[test]
fn a_pending_operation_is_validated_like_a_resource() {
    let operations = [
        json!({"type": "creating", "resource": resource_with(&json!({}))}),
        json!({}),
        json!({"resource": resource_with(&json!({"id": "a"}))}),
        json!({"resource": resource_with(&json!({"inputs": {"a": {SIGNATURE_KEY: SECRET_SIGNATURE}}}))}),
        json!("creating"),
    ];
    assert_eq!(
        error_paths(&json!({"pending_operations": operations}))
            .join(" ")
            .replace("pending_operations", ""),
        "[1].resource.urn [1].resource.type [2].resource.id [3].resource.inputs [4]"
    );
}

#[test]
fn other_deployment_fields_are_type_checked() {
    for (name, _) in layout::DEPLOYMENT_FIELDS {
        assert_eq!(error_paths(&json!({*name: 7, "resources": []})), [*name]);
        assert_eq!(error_paths(&json!({*name: null, "resources": []})), NO_ERRORS);
    }
    let manifest = json!({"plugins": [{"version": ""}, {"version": "x"}], "time": ""});
    assert_eq!(
        error_paths(&json!({"manifest": manifest})),
        ["manifest.plugins.version", "manifest.time"]
    );
}

#[test]
fn an_extension_ref_must_match_a_stored_extension() {
    let resources = ["a", "b", ""].map(|name| resource_with(&json!({"extensionRef": name})));
    let deployment = json!({"extensions": {"a": {"value": "e30="}}, "resources": resources});
    assert_eq!(error_paths(&deployment), ["resources[1].extensionRef"]);
}

#[test]
fn only_decoding_errors_stop_a_checkpoint_export() {
    let latest = json!({"resources": [resource_with(&json!({"protect": 1, "urn": "c"}))]});
    let stops = |text: &str| {
        Vec::from_iter(read_stack(text).load_errors.iter().map(|it| it.makes_stack_export_fail))
    };
    assert_eq!(stops(&json!({"checkpoint": {"latest": latest}}).to_string()), [true, false]);
    assert_eq!(stops(&export_json(&latest)), [false, false]);
}

#[test]
fn many_errors_in_one_field_do_not_hide_errors_in_another() {
    let mut resources = vec![resource_with(&json!({"taint": 1})); 2 * MAX_SIMILAR_ERRORS_PER_FIELD];
    resources.push(resource_with(&json!({"protect": 1})));
    assert_eq!(
        error_paths(&json!({"resources": resources})).len(),
        MAX_SIMILAR_ERRORS_PER_FIELD + 1
    );
}
