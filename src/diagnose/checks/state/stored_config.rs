//! `stored-provider-config`: a provider's stored configuration contains a credential that expires
//! or a machine-specific setting. `refresh`, `destroy` and deletes use that stored configuration.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::knowledge::CliBehavior;
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, listing};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{ProviderSettingRisk, RepairFlag, StoredProvider, StoredProviderSetting};

const PROVIDER_CONFIGURED_FROM_STATE_NOTE: &str = "`refresh` and `destroy` use the provider \
    settings in the state, not those in the program or the stack's current configuration. So does \
    a delete whose provider the program no longer declares.";

/// The maximum number of providers in one suggested `stackscan repair` command.
const MAX_PROVIDERS_PER_REPAIR: usize = 10;

/// The keys in a provider's stored configuration that hold short-lived credentials. Providers with
/// the same package and keys are reported in one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ExpiringCredentialKeys<'a> {
    package: &'a str,
    credential_keys: BTreeSet<&'a str>,
    /// The keys to remove from the state: the expiring credentials, and credentials that were
    /// issued with them, such as an AWS access key. Empty if removing them is not safe.
    removable_keys: BTreeSet<&'a str>,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack, health) in
        context.stacks_with_health_data().filter(|(.., it)| !it.settings.is_empty())
    {
        let mut providers_by_expiring_keys = BTreeMap::<_, Vec<_>>::new();
        for settings in health.settings.chunk_by(|a, b| a.provider_index == b.provider_index) {
            let Some(provider) = stack.providers.get(settings[0].provider_index) else { continue };
            if let Some(expiring_keys) = find_expiring_credential_keys(provider, settings) {
                providers_by_expiring_keys.entry(expiring_keys).or_default().push(provider);
            } else if provider.resource_count > 0 {
                let note = check_machine_specific_settings(context, provider, settings);
                findings.extend(note.map(|it| it.with_stacks([id])));
            }
        }
        let by_package = stack.providers_by_package();
        for (expiring_keys, mut providers) in providers_by_expiring_keys {
            let applies_to_whole_package =
                by_package.get(expiring_keys.package).map(Vec::len) == Some(providers.len());
            providers.retain(|it| it.resource_count > 0);
            if !providers.is_empty() {
                findings.push(
                    expiring_credential_finding(
                        context,
                        &expiring_keys,
                        &providers,
                        applies_to_whole_package,
                    )
                    .with_stacks([id]),
                );
            }
        }
    }
    findings
}

fn config_keys_of_kinds<'a>(
    settings: &'a [StoredProviderSetting],
    kinds: &[ProviderSettingRisk],
) -> BTreeSet<&'a str> {
    settings.iter().filter(|it| kinds.contains(&it.kind)).map(|it| &*it.key).collect()
}

fn find_expiring_credential_keys<'a>(
    provider: &'a StoredProvider,
    settings: &'a [StoredProviderSetting],
) -> Option<ExpiringCredentialKeys<'a>> {
    let credential_keys = Some(config_keys_of_kinds(settings, &[ProviderSettingRisk::ShortLived]))
        .filter(|it| !it.is_empty())?;
    // A credential inside a document, such as a kubeconfig, cannot be removed, because the document
    // also selects the cluster or role. Without the document, a refresh could query the wrong
    // cluster or account, find nothing, and remove every resource from the state.
    let cannot_be_removed = |it: &StoredProviderSetting| {
        it.kind == ProviderSettingRisk::ShortLived && (it.is_nested_under_key || it.key == "*")
    };
    let removable_keys = if settings.iter().any(cannot_be_removed) {
        BTreeSet::new()
    } else {
        config_keys_of_kinds(
            settings,
            &[ProviderSettingRisk::ShortLived, ProviderSettingRisk::TiedToSessionToken],
        )
    };
    Some(ExpiringCredentialKeys { package: &provider.package, credential_keys, removable_keys })
}

/// Creates the finding for short-lived credentials. `applies_to_whole_package` is true if every
/// provider of this package in the stack has the keys in `expiring_keys`.
fn expiring_credential_finding(
    context: &CheckContext,
    expiring_keys: &ExpiringCredentialKeys,
    providers: &[&StoredProvider],
    applies_to_whole_package: bool,
) -> Finding {
    let ExpiringCredentialKeys { package, credential_keys, removable_keys } = expiring_keys;
    let message = format!(
        "The {package} provider in the state has a short-lived credential in {}",
        listing::format_key_list(credential_keys)
    );
    let finding = Finding::new(Code::StoredProviderConfig, Severity::Warning, message)
        .with_confidence(Confidence::Likely)
        .with_plugin(*package)
        .with_resources(providers.iter().map(|it| &it.urn))
        .with_evidence(PROVIDER_CONFIGURED_FROM_STATE_NOTE)
        .with_evidence(
            "`refresh`, `destroy` and deletes fail once the stored credential expires, even if \
             new credentials work elsewhere.",
        )
        .with_fix_steps(renew_credentials_steps(context));
    if removable_keys.is_empty() {
        return finding.with_cause_id(expiring_keys);
    }
    // If all of the package's providers are affected, select them by package name in the repair
    // command. The command is then the same for every stack, so the findings of those stacks can be
    // merged.
    //
    // Otherwise select the affected providers by URN. The other providers may store long-lived
    // credentials under the same config keys, and those must not be removed.
    let urns = providers.iter().take(MAX_PROVIDERS_PER_REPAIR).map(|it| &*it.urn);
    let selectors: Vec<_> = if applies_to_whole_package { vec![*package] } else { urns.collect() };
    let flags = selectors.iter().flat_map(|&provider| {
        let flag = move |&key: &&str| RepairFlag::DropConfig {
            provider: provider.into(),
            key: key.into(),
        };
        removable_keys.iter().map(flag)
    });
    let mut text = format!(
        "Remove {} from the state to make the provider use credentials from the environment. \
         Those credentials must be for the same account: otherwise a refresh finds nothing and \
         removes the resources from the state.",
        listing::format_key_list(removable_keys)
    );
    if !applies_to_whole_package && providers.len() > MAX_PROVIDERS_PER_REPAIR {
        text += " The command below covers only some of the affected providers. Add matching \
             `--drop-config` flags for the rest.";
    }
    finding
        .with_cause_id((expiring_keys, &selectors))
        .with_fix_steps([Step::start_alternative_fix_if("if the program cannot be run")])
        .with_fix_steps(fix_steps::repair_state_steps(text, flags.collect()))
}

fn check_machine_specific_settings(
    context: &CheckContext,
    provider: &StoredProvider,
    settings: &[StoredProviderSetting],
) -> Option<Finding> {
    let keys = Some(config_keys_of_kinds(settings, &[ProviderSettingRisk::MachineSpecific]))
        .filter(|it| !it.is_empty())?;
    let message = format!(
        "The {} provider in the state has a setting that may not work on another machine: {}",
        provider.package,
        listing::format_key_list(&keys)
    );
    let fix = if context.cli_has_behavior(CliBehavior::RefreshRunsProgram) {
        "run the command with `--run-program`"
    } else {
        "first run a preview and an update on that machine, so that the state stores the provider \
         settings used there"
    };
    let finding = Finding::new(Code::StoredProviderConfig, Severity::Note, message);
    Some(
        finding
            .with_cause_id(&keys)
            .with_plugin(&*provider.package)
            .with_resources([&provider.urn])
            .with_evidence(PROVIDER_CONFIGURED_FROM_STATE_NOTE)
            .with_fix_step(format!(
                "If `refresh` or `destroy` fails on a machine because of this setting, {fix}."
            )),
    )
}

fn renew_credentials_steps(context: &CheckContext) -> [Step; 2] {
    [
        Step::text_only("Give the program new credentials for the same account."),
        fix_steps::step_to_update_stored_provider_config(context),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::advice::StackAction;
    use crate::diagnose::checks::scenario::{Scenario, State, encrypted_secret};

    fn scenario_with_provider(package: &str, inputs: &Value) -> Scenario {
        Scenario::new()
            .stack(State::with_provider_settings(package, inputs).named_queue("queue", &json!({})))
    }

    fn suggested_actions(finding: Finding) -> Vec<StackAction> {
        finding.fix.iter().filter_map(Step::stack_action).cloned().collect()
    }

    #[test]
    fn session_token_is_removed_with_its_access_keys() {
        let session =
            json!({"accessKey": "a", "secretKey": encrypted_secret(), "token": encrypted_secret()});
        let flag = |key: &str| RepairFlag::DropConfig { provider: "aws".into(), key: key.into() };
        let repair = StackAction::repair(["accessKey", "secretKey", "token"].map(flag).into());
        let new =
            suggested_actions(scenario_with_provider("aws", &session).expect_one_finding(check));
        assert_eq!(new[..2], [StackAction::RefreshWithProgram, repair]);
        assert_eq!(
            suggested_actions(
                scenario_with_provider("aws", &session).cli("3.159.0").expect_one_finding(check)
            )[0],
            StackAction::Update
        );
    }

    #[test]
    fn kubeconfig_containing_a_token_is_never_removed() {
        let kubeconfig = "users:\n- name: admin\n  user:\n    token: k8s-aws-v1.abc\n";
        let finding = scenario_with_provider("kubernetes", &json!({"kubeconfig": kubeconfig}))
            .expect_one_finding(check);
        assert_eq!(finding.severity, Severity::Warning);
        assert_eq!(suggested_actions(finding), [StackAction::RefreshWithProgram]);
    }

    #[test]
    fn one_of_several_providers_is_selected_by_urn() {
        let state = State::with_provider_settings("aws", &json!({"token": encrypted_secret()}))
            .named_queue("queue", &json!({}))
            .provider("aws", "5.0.0");
        let finding = Scenario::new().stack(state).expect_one_finding(check);
        let flag =
            RepairFlag::DropConfig { provider: finding.resources[0].clone(), key: "token".into() };
        assert!(suggested_actions(finding).contains(&StackAction::repair(vec![flag])));
    }

    #[test]
    fn providers_with_the_same_keys_are_one_finding() {
        let mut stack = State::with_provider_settings("aws", &json!({"token": encrypted_secret()}))
            .named_queue("a", &json!({}))
            .read();
        stack.providers.push(stack.providers[0].clone());
        let settings = &mut stack.health.as_mut().unwrap().settings;
        settings.push(StoredProviderSetting { provider_index: 1, ..settings[0].clone() });
        let flag = RepairFlag::DropConfig { provider: "aws".into(), key: "token".into() };
        let finding = Scenario::new().stack(stack).expect_one_finding(check);
        assert!(suggested_actions(finding).contains(&StackAction::repair(vec![flag])));
    }

    #[test]
    fn machine_specific_setting_is_a_note() {
        for inputs in [
            json!({"profile": "mine"}),
            json!({"sharedCredentialsFiles": "[\"/home/me/credentials\"]"}),
            json!({"host": "localhost:5432"}),
        ] {
            assert_eq!(
                scenario_with_provider("aws", &inputs).finding_summary(check),
                "note stored-provider-config"
            );
        }
    }

    #[test]
    fn long_lived_empty_and_unused_credentials_are_not_reported() {
        assert_eq!(
            scenario_with_provider("github", &json!({"token": encrypted_secret()}))
                .finding_summary(check),
            ""
        );
        let long_lived = json!({"accessKey": "a", "secretKey": encrypted_secret(), "token": ""});
        assert_eq!(scenario_with_provider("aws", &long_lived).finding_summary(check), "");
        let unused = State::with_provider_settings("aws", &json!({"token": encrypted_secret()}));
        assert_eq!(Scenario::new().stack(unused).finding_summary(check), "");
    }
}
