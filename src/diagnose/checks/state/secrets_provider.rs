//! `secrets-provider-fault`: Pulumi cannot create the secrets manager that decrypts the state.

use crate::core::knowledge::CliBehavior;
use crate::core::{Confidence, Severity};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{PassphraseSaltComparison, SecretsManager, SecretsSummary, StackState};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.check_health_of_each_stack(|stack_name, stack, health| {
        check_secrets_manager_is_usable(context, stack_name, &health.secrets)
            .or_else(|| check_secrets_still_use_pulumi_cloud(stack_name, stack, &health.secrets))
            .or_else(|| check_encryption_salt(stack_name, stack, &health.secrets))
    })
}

fn check_secrets_manager_is_usable(
    context: &CheckContext,
    stack_name: &str,
    secrets: &SecretsSummary,
) -> Option<Finding> {
    let fault = match &secrets.manager {
        SecretsManager::Absent if secrets.has_ciphertext => {
            "has encrypted secrets but no `secrets_providers` block to decrypt them".into()
        }
        SecretsManager::ConfigLacksRequiredField(field) if secrets.has_ciphertext => {
            format!("has encrypted secrets but no usable `{field}` in `secrets_providers.state`")
        }
        SecretsManager::Unknown => {
            "has a `secrets_providers` block whose type is not `passphrase`, `cloud` or `service`"
                .into()
        }
        SecretsManager::UnencryptedForTests
            if context.cli_has_behavior(CliBehavior::RefusesTestSecrets) =>
        {
            "has a `secrets_providers` block of type `b64`, which only Pulumi's own tests can use"
                .into()
        }
        _ => return None,
    };
    let finding =
        Finding::new(Code::SecretsProviderFault, Severity::Error, format!("{stack_name} {fault}"))
            .with_evidence(
                "Pulumi learns how to decrypt the state's secrets only from the \
                 `secrets_providers` block, and cannot load the state unless that block is valid.",
            );
    Some(if !secrets.has_ciphertext && secrets.entries_with_plaintext_secrets.is_empty() {
        finding.with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
            "remove the `secrets_providers` block, because no secret needs it",
        ))
    } else if secrets.manager == SecretsManager::UnencryptedForTests {
        finding.with_fix_step(
            "Switch to a Pulumi CLI released in 2023, which still supports the `b64` secrets \
             provider. Keep a copy of the state, and then move the stack to another secrets \
             provider with `pulumi stack change-secrets-provider`.",
        )
    } else {
        finding
            .with_fix_step(
                "Find a copy of this state that Pulumi could load: an older export, or the \
                 backend's history or `.bak` file.",
            )
            .with_fix_steps(fix_steps::steps_to_edit_state_by_hand(
                "insert the entire `secrets_providers` block from the older copy that Pulumi \
                 could load, and leave every `ciphertext` unchanged. A newly created block has a \
                 different key and cannot decrypt the secrets",
            ))
    })
}

/// Reports that the state and the stack's settings file have different encryption salts. Pulumi
/// decrypts each of the two files with that file's own salt.
fn check_encryption_salt(
    stack_name: &str,
    stack: &StackState,
    secrets: &SecretsSummary,
) -> Option<Finding> {
    if secrets.salt_check != PassphraseSaltComparison::Differs {
        return None;
    }
    let file = match &secrets.settings_file_with_conflicting_salt {
        Some(file) => file.file_name().to_owned(),
        None => format!("Pulumi.{}.yaml", stack.name.as_deref().unwrap_or("STACK")),
    };
    let message = format!(
        "The `encryptionsalt` in {file} does not match the salt in the state of {stack_name}"
    );
    let finding = Finding::new(Code::SecretsProviderFault, Severity::Warning, message)
        .with_blocked_commands(None)
        .with_paths(&secrets.settings_file_with_conflicting_salt)
        .with_evidence(
            "Pulumi fails if the two salts were made with different passphrases, or if a \
             `secure` value in the stack's settings file was encrypted with the state's salt.",
        )
        .with_follow_up_question(Some(
            "Was the stack initialized again, or was its passphrase changed on another branch?",
        ))
        .with_fix_step(format!(
            "Find the version of {file} that the stack was last updated with, for example in \
             version control, and restore its `encryptionsalt` together with its `secure` \
             values. Do not edit the salt in the state."
        ))
        .with_alternative_fix(
            "Or, if a preview works with your passphrase, change nothing. The next update \
             encrypts the state with the salt from the stack's settings file.",
        );
    Some(finding)
}

/// Reports a self-managed stack that still uses Pulumi Cloud's secrets provider. The secrets can be
/// decrypted only while the user can still log in to Pulumi Cloud and the stack still exists there.
/// stackscan cannot check either from files.
fn check_secrets_still_use_pulumi_cloud(
    stack_name: &str,
    stack: &StackState,
    secrets: &SecretsSummary,
) -> Option<Finding> {
    let was_moved_from_pulumi_cloud =
        secrets.manager == SecretsManager::Service && stack.backend.is_some();
    was_moved_from_pulumi_cloud.then(|| {
        let message = format!(
            "{stack_name} is in a self-managed backend, but its `secrets_providers` block still \
             uses Pulumi Cloud"
        );
        Finding::new(Code::SecretsProviderFault, Severity::Warning, message)
            .with_confidence(Confidence::Likely)
            .with_blocked_commands(None)
            .with_evidence(
                "The state loads only while you have a Pulumi Cloud login and the stack still \
                 exists there.",
            )
            .with_fix_step("Do not delete the stack in Pulumi Cloud. Log in to Pulumi Cloud again.")
            .with_fix_step(
                "Log in to the self-managed backend, keep a copy of the state, and move the \
                 stack to a passphrase or your own key with `pulumi stack \
                 change-secrets-provider`. Do not remove the `secrets_providers` block by hand.",
            )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, encrypted_secret};
    use crate::input::facts::StackBackendInfo;

    fn stack_with_secrets_provider(block: &Value, value: &Value) -> StackState {
        let state = State::with_pinned_provider("acme", "1.0.0")
            .named_queue("db", &json!({"outputs": {"a": [value]}}));
        state.secrets_providers(block).read()
    }

    fn summary_for_stack(stack: StackState) -> String {
        Scenario::new().stack(stack).finding_summary(check)
    }

    #[test]
    fn ciphertext_needs_a_complete_block_of_a_known_type() {
        for block in [
            json!(null),
            json!({"type": ""}),
            json!({"type": "vault"}),
            json!({"type": "passphrase", "state": {}}),
            json!({"type": "cloud", "state": {"url": "awskms://key"}}),
        ] {
            assert_eq!(
                summary_for_stack(stack_with_secrets_provider(&block, &encrypted_secret())),
                "error secrets-provider-fault",
                "{block}"
            );
        }
    }

    #[test]
    fn a_state_with_no_secret_needs_no_block() {
        assert_eq!(
            summary_for_stack(stack_with_secrets_provider(
                &json!(null),
                &json!({"ciphertext": "a"})
            )),
            ""
        );
        let block = json!({"type": "passphrase", "state": {"salt": "v1:a:v1:b:c"}});
        assert_eq!(summary_for_stack(stack_with_secrets_provider(&block, &encrypted_secret())), "");
    }

    #[test]
    fn b64_type_is_rejected_by_newer_cli_versions() {
        let stack = || stack_with_secrets_provider(&json!({"type": "b64"}), &encrypted_secret());
        assert_eq!(summary_for_stack(stack()), "error secrets-provider-fault");
        assert_eq!(Scenario::new().stack(stack()).cli("3.100.0").finding_summary(check), "");
    }

    #[test]
    fn service_provider_is_a_warning_only_in_a_self_managed_backend() {
        let stack = stack_with_secrets_provider(
            &json!({"type": "service", "state": {"stack": "dev"}}),
            &encrypted_secret(),
        );
        assert_eq!(summary_for_stack(stack.clone()), "");
        let moved = StackState { backend: Some(StackBackendInfo::default()), ..stack };
        assert_eq!(summary_for_stack(moved), "warning secrets-provider-fault");
    }
}
