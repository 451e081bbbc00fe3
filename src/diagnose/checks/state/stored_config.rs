//! `stored-provider-config`: `refresh`, `destroy` and deletes configure a provider from the state,
//! which holds a token that expires or a setting of one machine.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::knowledge::CliRule;
use crate::core::{Confidence, Severity};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{listing, remedies};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::state::facts::{Provider, RepairFlag, SettingKind, StoredSetting};

const REUSE: &str = "`refresh`, `destroy` and deletes configure a provider from the state, and not \
                     from the program or the stack's present configuration.";

/// How many providers one `stackscan repair` names.
const MAX_NAMED: usize = 10;

/// What some providers of a package have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Session<'a> {
    package: &'a str,
    tokens: BTreeSet<&'a str>,
    /// The keys that go with them. Empty where they must stay.
    removable: BTreeSet<&'a str>,
}

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack, health) in context.each_health().filter(|(.., it)| !it.settings.is_empty()) {
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        for settings in health.settings.chunk_by(|a, b| a.provider == b.provider) {
            let Some(provider) = stack.providers.get(settings[0].provider) else { continue };
            if let Some(session) = session(provider, settings) {
                sessions.entry(session).or_default().push(provider);
            } else if provider.resources > 0 {
                let note = of_one_machine(context, provider, settings);
                findings.extend(note.map(|it| it.stacks([id])));
            }
        }
        let by_package = stack.providers_by_package();
        for (session, mut providers) in sessions {
            let are_all = by_package.get(session.package).map(Vec::len) == Some(providers.len());
            providers.retain(|it| it.resources > 0);
            if !providers.is_empty() {
                findings.push(expiring(context, &session, &providers, are_all).stacks([id]));
            }
        }
    }
    findings
}

fn keys<'a>(settings: &'a [StoredSetting], kinds: &[SettingKind]) -> BTreeSet<&'a str> {
    settings.iter().filter(|it| kinds.contains(&it.kind)).map(|it| &*it.key).collect()
}

fn session<'a>(provider: &'a Provider, settings: &'a [StoredSetting]) -> Option<Session<'a>> {
    let tokens = Some(keys(settings, &[SettingKind::ShortLived])).filter(|it| !it.is_empty())?;
    // A document also says which cluster or role is meant. Without it, a refresh could ask another,
    // find nothing there, and forget every resource.
    let must_stay =
        |it: &StoredSetting| it.kind == SettingKind::ShortLived && (it.is_nested || it.key == "*");
    let removable = if settings.iter().any(must_stay) {
        BTreeSet::new()
    } else {
        keys(settings, &[SettingKind::ShortLived, SettingKind::OfSession])
    };
    Some(Session { package: &provider.package, tokens, removable })
}

/// `are_all` says that the package has no other provider in this stack.
fn expiring(
    context: &CheckContext,
    session: &Session,
    providers: &[&Provider],
    are_all: bool,
) -> Finding {
    let Session { package, tokens, removable } = session;
    let message = format!(
        "A stored {package} provider holds a short-lived credential in {}",
        listing::keys(tokens)
    );
    let finding = Finding::new(Code::StoredProviderConfig, Severity::Warning, message)
        .confidence(Confidence::Likely)
        .plugin(*package)
        .resources(providers.iter().map(|it| &it.urn))
        .because(REUSE)
        .because("They fail once it has expired, while new credentials work elsewhere.")
        .steps(renew(context));
    if removable.is_empty() {
        return finding.cause(session);
    }
    // A package's name is the same in every stack, so a fleet gets one finding. But another
    // provider of the package may have lasting values under the same keys.
    let urns = providers.iter().take(MAX_NAMED).map(|it| &*it.urn);
    let named: Vec<_> = if are_all { vec![*package] } else { urns.collect() };
    let flags = named.iter().flat_map(|&provider| {
        let flag = move |&key: &&str| RepairFlag::DropConfig {
            provider: provider.into(),
            key: key.into(),
        };
        removable.iter().map(flag)
    });
    let mut text = format!(
        "Take {} out of the state, so that the provider uses the environment's credentials. Those \
         must be of the same account: in another, a refresh finds nothing and forgets the resources.",
        listing::keys(removable)
    );
    if !are_all && providers.len() > MAX_NAMED {
        text += " Add the same flags for the other providers that are listed.";
    }
    finding
        .cause((session, &named))
        .steps([Step::or("if the program cannot be run")])
        .steps(remedies::repair(text, flags.collect()))
}

fn of_one_machine(
    context: &CheckContext,
    provider: &Provider,
    settings: &[StoredSetting],
) -> Option<Finding> {
    let keys = Some(keys(settings, &[SettingKind::OfOneMachine])).filter(|it| !it.is_empty())?;
    let message = format!(
        "A stored {} provider has a setting that another machine may lack, in {}",
        provider.package,
        listing::keys(&keys)
    );
    let cure = if context.has(CliRule::RefreshRunsProgram) {
        "give them `--run-program`"
    } else {
        "preview and update from that machine first, which stores its settings"
    };
    let finding = Finding::new(Code::StoredProviderConfig, Severity::Note, message);
    Some(
        finding
            .cause(&keys)
            .plugin(&*provider.package)
            .resources([&provider.urn])
            .because(REUSE)
            .fix(format!("Where `refresh` or `destroy` fails on that setting, {cure}.")),
    )
}

fn renew(context: &CheckContext) -> [Step; 2] {
    [
        Step::say("Give the program new credentials for the same account."),
        remedies::reconfigure(context),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::advice::{Command, StackAction};
    use crate::diagnose::checks::scenario::{Scenario, State, encrypted};

    fn with(package: &str, inputs: &Value) -> Scenario {
        Scenario::new().stack(State::configured(package, inputs).named("queue", &json!({})))
    }

    fn actions(finding: Finding) -> Vec<StackAction> {
        let action = |step: Step| match step.command? {
            Command::OnStack(action) => Some(action),
            _ => None,
        };
        finding.fix.into_iter().filter_map(action).collect()
    }

    #[test]
    fn a_session_goes_with_the_keys_that_were_issued_for_it() {
        let session = json!({"accessKey": "a", "secretKey": encrypted(), "token": encrypted()});
        let flag = |key: &str| RepairFlag::DropConfig { provider: "aws".into(), key: key.into() };
        let repair = StackAction::repair(["accessKey", "secretKey", "token"].map(flag).into());
        let new = actions(with("aws", &session).only(check));
        assert_eq!(new[..2], [StackAction::RefreshWithProgram, repair]);
        assert_eq!(
            actions(with("aws", &session).cli("3.159.0").only(check))[0],
            StackAction::Update
        );
    }

    #[test]
    fn a_document_is_never_dropped() {
        let kubeconfig = "users:\n- name: admin\n  user:\n    token: k8s-aws-v1.abc\n";
        let finding = with("kubernetes", &json!({"kubeconfig": kubeconfig})).only(check);
        assert_eq!(finding.severity, Severity::Warning);
        assert_eq!(actions(finding), [StackAction::RefreshWithProgram]);
    }

    #[test]
    fn one_of_several_providers_is_named_by_its_urn() {
        let state = State::configured("aws", &json!({"token": encrypted()}))
            .named("queue", &json!({}))
            .provider("aws", "5.0.0");
        let finding = Scenario::new().stack(state).only(check);
        let flag =
            RepairFlag::DropConfig { provider: finding.resources[0].clone(), key: "token".into() };
        assert!(actions(finding).contains(&StackAction::repair(vec![flag])));
    }

    #[test]
    fn providers_with_the_same_keys_are_one_finding() {
        let mut stack =
            State::configured("aws", &json!({"token": encrypted()})).named("a", &json!({})).read();
        stack.providers.push(stack.providers[0].clone());
        let settings = &mut stack.health.as_mut().unwrap().settings;
        settings.push(StoredSetting { provider: 1, ..settings[0].clone() });
        let flag = RepairFlag::DropConfig { provider: "aws".into(), key: "token".into() };
        let finding = Scenario::new().stack(stack).only(check);
        assert!(actions(finding).contains(&StackAction::repair(vec![flag])));
    }

    #[test]
    fn a_setting_of_one_machine_is_a_note() {
        for inputs in [
            json!({"profile": "mine"}),
            json!({"sharedCredentialsFiles": "[\"/home/me/credentials\"]"}),
            json!({"host": "localhost:5432"}),
        ] {
            assert_eq!(with("aws", &inputs).summary(check), "note stored-provider-config");
        }
    }

    #[test]
    fn lasting_empty_and_unused_credentials_are_fine() {
        assert_eq!(with("github", &json!({"token": encrypted()})).summary(check), "");
        let lasting = json!({"accessKey": "a", "secretKey": encrypted(), "token": ""});
        assert_eq!(with("aws", &lasting).summary(check), "");
        let unused = State::configured("aws", &json!({"token": encrypted()}));
        assert_eq!(Scenario::new().stack(unused).summary(check), "");
    }
}
