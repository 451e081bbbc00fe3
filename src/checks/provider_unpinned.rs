//! `provider-unpinned`: a provider has no version in the state.

use super::Case;
use crate::base::{Code, Severity};
use crate::facts::Kind;
use crate::facts::urn::Urn;
use crate::knowledge::cli::CLI;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, stack) in case.named_stacks() {
        for provider in stack
            .all_providers()
            .filter(|provider| provider.plugin_version.is_none() && !provider.malformed)
        {
            let Some(plugin) =
                provider.plugin.as_deref().filter(|plugin| !CLI.ships(Kind::Resource, plugin))
            else {
                continue;
            };
            let hint = Urn::parse(&provider.urn).and_then(|urn| urn.version_hint());
            let message = format!(
                "{plugin} has no version in the state, so Pulumi takes the highest in the cache"
            );
            let finding = Finding::new(Code::ProviderUnpinned, Severity::Note, message)
                .plugin(plugin)
                .stacks([name])
                .evidence(hint.map(|hint| {
                    format!("The provider's name says {hint}, but Pulumi never reads that.")
                }));
            findings.push(finding);
        }
    }
    findings
}
