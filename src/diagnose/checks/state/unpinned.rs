//! `provider-unpinned`: a provider has no version in the state.

use crate::core::Severity;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::urn::Urn;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::plugins::facts::Kind;
use crate::state::facts::StoredProvider;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    (context.stacks_with_ids())
        .flat_map(|(id, stack)| {
            stack
                .all_providers()
                .filter_map(check_provider_has_version)
                .map(move |it| it.with_stacks([id]))
        })
        .collect()
}

fn check_provider_has_version(provider: &StoredProvider) -> Option<Finding> {
    let plugin = provider.plugin_name.as_deref()?;
    if provider.plugin_version.is_some()
        || provider.has_malformed_inputs
        || CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Resource, plugin)
    {
        return None;
    }
    let hint =
        (Urn::parse(&provider.urn).and_then(|urn| urn.version_from_provider_name())).map(|hint| {
            format!(
                "The provider's name suggests version {hint}, but Pulumi does not read the version \
                 from the name."
            )
        });
    let message = format!(
        "{plugin} has no version in the state, so Pulumi uses the highest version in the plugin \
         cache"
    );
    let finding = Finding::new(Code::ProviderUnpinned, Severity::Note, message);
    Some(finding.with_plugin(plugin).mergeable_by_plugin().with_evidence_sentences(hint))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State};

    #[test]
    fn a_provider_without_a_version_is_a_note() {
        assert_eq!(
            Scenario::with_pinned_version("").finding_summary(check),
            "note provider-unpinned"
        );
    }

    #[test]
    fn dynamic_provider_without_a_version_is_not_reported() {
        assert_eq!(
            Scenario::new()
                .stack(State::with_pinned_provider("pulumi-nodejs", ""))
                .finding_summary(check),
            ""
        );
    }
}
