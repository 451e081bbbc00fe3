//! Takes one key out of providers' stored configuration.

use super::draft::Draft;
use super::edit::{Edit, EditKind, Named, Refusal};
use super::providers::{self, PLUGIN_KEYS};
use crate::core::text;
use crate::core::urn::{is_called, safe_urn};

pub fn apply(draft: &mut Draft, provider: &str, key: &str) -> Result<(), Refusal> {
    if PLUGIN_KEYS.contains(&key) {
        return Err(Refusal(format!(
            "`{key}` says which plugin runs, and is no configuration; --repin and --download-url \
             change that"
        )));
    }
    let chosen = choose(draft, provider)?;
    let before = draft.edits.len();
    for position in chosen {
        let entry = &mut draft.resources[position];
        if providers::remove_mirrored(entry, key) {
            let text =
                format!("Take `{key}` out of the stored configuration of {}.", Named(&entry.urn));
            draft
                .edits
                .push(Edit::new(EditKind::DropConfig, text).changing([&entry.urn]).caution([
                "`refresh` and `destroy` then take it from your environment, or do without. See \
                 that they still reach the same account and region.",
                "The next update stores it again, unless it also leaves the program or the \
                 stack's configuration.",
            ]));
        }
    }
    if draft.edits.len() == before {
        return Err(Refusal(format!("no provider of that name has stored a key `{key}`")));
    }
    Ok(())
}

/// All of a package's providers, or those of one URN. A provider is often named after its package.
fn choose(draft: &Draft, wanted: &str) -> Result<Vec<usize>, Refusal> {
    let of_package = draft.providers().filter(|(_, it)| it.package() == Some(wanted));
    let mut chosen: Vec<_> = of_package.collect();
    if chosen.is_empty() {
        chosen.extend(draft.providers().filter(|(_, it)| is_called(&it.urn, wanted)));
        let Some((_, first)) = chosen.first() else {
            return Err(Refusal(format!(
                "the state has no package or provider {}",
                safe_urn(wanted)
            )));
        };
        if chosen.iter().any(|(_, other)| other.urn != first.urn) {
            let urns = text::list(chosen.iter().map(|(_, it)| safe_urn(&it.urn)));
            return Err(Refusal(format!("that name fits {urns}; give one of these URNs")));
        }
    }
    Ok(chosen.into_iter().map(|(position, _)| position).collect())
}
