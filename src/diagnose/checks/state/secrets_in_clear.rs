//! `secrets-in-clear`: the state file contains decrypted secrets or an unencrypted provider
//! credential.

use std::collections::BTreeSet;

use crate::core::{Confidence, Severity, text};
use crate::diagnose::advice::StackAction;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::listing;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{
    ProviderSettingRisk, SecretsSummary, StackId, StoredProvider, StoredProviderSetting,
};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack, health) in context.stacks_with_health_data() {
        findings.extend(check_decrypted_secrets(context, id, &health.secrets));
        for settings in health.settings.chunk_by(|a, b| a.provider_index == b.provider_index) {
            let provider = stack.providers.get(settings[0].provider_index);
            findings.extend(provider.and_then(|it| check_provider_credentials(id, it, settings)));
        }
    }
    findings
}

fn check_decrypted_secrets(
    context: &CheckContext,
    id: StackId,
    secrets: &SecretsSummary,
) -> Option<Finding> {
    if secrets.entries_with_plaintext_secrets.is_empty() {
        return None;
    }
    let message = format!(
        "The state file of {} contains decrypted secrets for {}, in {}",
        context.stack_name(id),
        text::count_with_noun(secrets.entries_with_plaintext_secrets.count, "resource"),
        listing::format_key_list(&secrets.decrypted_keys)
    );
    let (severity, alternative) = if context.decrypt_secrets_for_rehearsal {
        (
            Severity::Note,
            "To use `--rehearse` without exporting the state to a file, pass `--stack`.",
        )
    } else {
        (Severity::Warning, "stackscan can also scan an export made without `--show-secrets`.")
    };
    let advice = if context.stacks[id.0].is_checkpoint_in_backend() {
        "This file is the stack's checkpoint, so do not delete it. To encrypt the secrets again, \
         export the state and import it. That export and the backend's `.bak` file still \
         contain the decrypted secrets."
            .into()
    } else {
        format!(
            "Keep the file out of repositories, tickets and build artifacts, and delete it when \
             you no longer need it. {alternative}"
        )
    };
    let finding = Finding::new(Code::SecretsInClear, severity, message)
        .with_stack_named_in_message(id)
        .with_evidence("An export made with `--show-secrets` stores each secret as `plaintext`.")
        .with_fix_step(advice)
        .with_fix_step(
            "If anyone else could have read the file, rotate the secrets that it contains.",
        );
    Some(listing::with_resource_urns(finding, &secrets.entries_with_plaintext_secrets))
}

fn check_provider_credentials(
    id: StackId,
    provider: &StoredProvider,
    settings: &[StoredProviderSetting],
) -> Option<Finding> {
    let unencrypted_settings =
        settings.iter().filter(|it| it.kind == ProviderSettingRisk::UnencryptedCredential);
    let keys = Some(unencrypted_settings.map(|it| &it.key).collect::<BTreeSet<_>>())
        .filter(|it| !it.is_empty())?;
    let message = format!(
        "The {} provider in the state has an unencrypted credential in {}",
        provider.package,
        listing::format_key_list(&keys)
    );
    let finding = Finding::new(Code::SecretsInClear, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_cause_id(&keys)
        .with_plugin(&*provider.package)
        .with_stacks([id])
        .with_resources([&provider.urn])
        .with_evidence(
            "Anyone who can read the state, its history or an export can use the credential.",
        )
        .with_fix_step(
            "Make the credential a secret: use `--secret` if it is set in the stack's \
             configuration, or the SDK's `secret` function if it is set in the program.",
        )
        .with_fix_stack_action(
            "Run an update to store the credential encrypted.",
            StackAction::Update,
        )
        .with_fix_step(
            "Rotate the credential, because older copies of the state still contain it.",
        );
    Some(finding)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, encrypted_secret, secret, urn};
    use crate::state::facts::StackState;

    fn scenario_with_provider_inputs(inputs: &Value) -> Scenario {
        Scenario::new().stack(State::with_provider_settings("acme", inputs))
    }

    #[test]
    fn plaintext_secret_is_reported_by_its_key_path_at_any_depth() {
        let plain = secret("plaintext", "\"hunter2\"");
        let outputs =
            json!({"users": [{"hunter2": {"password": plain}}], "byKey": {"hunter2": plain}});
        let state = State::with_pinned_provider("acme", "1.0.0")
            .named_queue("db", &json!({"outputs": outputs}));
        assert!(!format!("{:?}", state.read()).contains("hunter2"));
        let finding = Scenario::new().stack(state).expect_one_finding(check);
        assert!(finding.message.ends_with("`byKey` and `users.*.password`"), "{}", finding.message);
        assert_eq!(finding.resources, [urn("db")]);
    }

    #[test]
    fn only_a_copy_of_the_state_is_to_be_deleted() {
        let outputs = json!({"password": secret("plaintext", "\"hunter2\"")});
        let state = State::with_pinned_provider("acme", "1.0.0")
            .named_queue("db", &json!({"outputs": outputs}));
        let advises_deleting = |backend| {
            let stack = StackState { backend, ..state.read() };
            let finding = Scenario::new().stack(stack).expect_one_finding(check);
            finding.fix[0].text.contains("delete it when")
        };
        assert!(advises_deleting(None) && !advises_deleting(Some(Default::default())));
    }

    #[test]
    fn a_credential_is_found_in_a_setting_and_in_a_document() {
        for inputs in [
            json!({"apiToken": "hunter2"}),
            json!({"credentials": r#"{"type": "service_account", "private_key": "hunter2"}"#}),
            json!({"kubeconfig": "users:\n- user:\n    client-key-data: hunter2\n"}),
            json!({"registryAuth": r#"[{"username": "me", "password": "hunter2"}]"#}),
            json!({"exec": {"env": [{"name": "ACME_SECRET", "value": "hunter2"}]}}),
            json!({"url": "postgres://me:hunter2@db/shop"}),
        ] {
            let finding = scenario_with_provider_inputs(&inputs).expect_one_finding(check);
            assert!(!format!("{finding:?}").contains("hunter2"));
        }
    }

    #[test]
    fn values_that_only_look_like_credentials_are_not_reported() {
        for inputs in [
            json!({"apiToken": encrypted_secret(), "password": "", "secretKey": "test"}),
            json!({"skipCredentials": "true", "clientId": "a", "tokenName": "ci"}),
            json!({"credentials": "keys/ci.json", "privateKey": "/keys/ci", "host": "ssh://me@db:22"}),
            json!({"defaultTags": r#"{"tags": {"secret": "no"}}"#}),
            json!({"kubeconfig": r#"{"users": [{"user": {"exec": {"args": ["get-token"]}}}]}"#}),
        ] {
            assert_eq!(
                scenario_with_provider_inputs(&inputs).finding_summary(check),
                "",
                "{inputs}"
            );
        }
        let unsigned =
            json!({"inputs": {"tags": {"plaintext": "a"}, "password": encrypted_secret()}});
        let state = State::with_pinned_provider("acme", "1.0.0").named_queue("db", &unsigned);
        assert_eq!(Scenario::new().stack(state).finding_summary(check), "");
    }

    #[test]
    fn variable_reference_is_not_a_credential() {
        let summary = |value| {
            let state = State::with_provider_settings("acme", &json!({"apiKey": value}))
                .named_queue("a", &json!({}));
            Scenario::new().stack(state).finding_summary(check)
        };
        for value in ["${API_KEY}", "$API_KEY", "${{ secrets.KEY }}", "$(apiKey)", "%API_KEY%"] {
            assert_eq!(summary(value), "", "{value}");
        }
        assert_eq!(summary("$2b$12$abcdef"), "warning secrets-in-clear");
    }
}
