//! Removes one key from the stored configuration of providers.

use super::draft::StateUnderRepair;
use super::edit::{DisplayName, EditKind, RepairEdit, RepairError};
use super::providers::{self, PLUGIN_SELECTION_KEYS};
use crate::core::urn::{matches_name_or_urn, redact_urn};

pub fn remove_config_key(
    draft: &mut StateUnderRepair,
    provider: &str,
    key: &str,
) -> Result<(), RepairError> {
    if PLUGIN_SELECTION_KEYS.contains(&key) {
        return Err(RepairError(format!(
            "`{key}` selects the plugin and is not a configuration key; use `--repin` or \
             `--download-url` to change it"
        )));
    }
    let chosen = select_providers(draft, provider)?;
    let edit_count_before = draft.edits.len();
    for position in chosen {
        let entry = &mut draft.resources[position];
        if providers::remove_input_and_output(entry, key) {
            let text = format!(
                "Remove `{key}` from the stored configuration of {}.",
                DisplayName(&entry.urn)
            );
            draft.edits.push(
                RepairEdit::new(EditKind::DropConfig, text).with_resources([&entry.urn]).with_risk_warnings([
                    "`refresh` and `destroy` will read the setting from your environment, or run \
                     without it. Check that both commands still use the same account and region.",
                    "The next update stores the setting again, unless you also remove it from the \
                     program or the stack's configuration. If the setting selects the account, \
                     region or cluster, storing it again may replace every resource of this \
                     provider.",
                ]),
            );
        }
    }
    if draft.edits.len() == edit_count_before {
        return Err(RepairError(format!(
            "no provider with that name has the key `{key}` in its stored configuration"
        )));
    }
    Ok(())
}

/// Selects all providers of the package called `name`. If no package has that name, selects the
/// providers whose own name or URN is `name`. The package is tried first because providers are
/// often named after their package.
fn select_providers(draft: &StateUnderRepair, name: &str) -> Result<Vec<usize>, RepairError> {
    let of_package = draft.providers().filter(|(_, it)| it.provider_package() == Some(name));
    let mut chosen: Vec<_> = of_package.collect();
    if chosen.is_empty() {
        chosen.extend(draft.providers().filter(|(_, it)| matches_name_or_urn(&it.urn, name)));
        let Some((_, first)) = chosen.first() else {
            return Err(RepairError(format!(
                "the state has no package or provider named {}",
                redact_urn(name)
            )));
        };
        if chosen.iter().any(|(_, other)| other.urn != first.urn) {
            return Err(RepairError::ambiguous_name(chosen.iter().map(|(_, it)| &*it.urn)));
        }
    }
    Ok(chosen.into_iter().map(|(position, _)| position).collect())
}
