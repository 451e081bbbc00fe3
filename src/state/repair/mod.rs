//! Edits a state as text, so values that are not edited stay byte-for-byte the same.
//!
//! The edits are chosen by inspecting the resource graph. Problems that need a decision from the
//! user are left unchanged, and are reported when the repaired state is scanned.

mod components;
mod draft;
mod drop_config;
mod duplicates;
mod edit;
mod envelope;
mod flags;
mod json;
mod moves;
mod order;
mod output;
mod pins;
mod providers;
mod references;
mod rename;
mod repoint;
mod request;
mod resource;
mod restore;

pub use edit::{EditKind, RepairEdit, RepairError};
pub use flags::{
    parse_download_url_flag, parse_drop_config_flag, parse_repin_flag, parse_repoint_flag,
};
pub use output::RepairedText;
pub use request::RepairRequest;

use self::draft::StateUnderRepair;
use crate::diagnose::finding::Finding;
use crate::state::facts::{RepairFlag, StateWithText};

pub struct RepairedState {
    pub output: RepairedText,
    pub edits: Vec<RepairEdit>,
    /// Warnings about risks that the edits introduce and that a scan of the repaired state cannot
    /// detect.
    pub findings: Vec<Finding>,
}

pub fn repair_state(
    state: StateWithText,
    request: &RepairRequest,
) -> Result<RepairedState, RepairError> {
    let mut repoints = Vec::new();
    let mut dropped_keys = Vec::new();
    for flag in request.flags {
        match flag {
            RepairFlag::Repoint { from, to } => repoints.push((flag, from, to)),
            RepairFlag::DropConfig { provider, key } => dropped_keys.push((flag, provider, key)),
            // These flags need not be collected here. `restore::restore_missing_entries` and
            // `pins::apply_version_and_url_changes` each read all of their flags from `request`,
            // and `--clear-pending-creates` is handled below.
            RepairFlag::RestoreFrom(_) | RepairFlag::Restore(_) => {}
            RepairFlag::Repin { .. }
            | RepairFlag::DownloadUrl { .. }
            | RepairFlag::ClearPendingCreates => {}
        }
    }
    let mut draft = StateUnderRepair::from_state(&state)?;
    let original_json = draft.state_json_without_resources.clone();
    envelope::convert_to_export(&mut draft, &state)?;
    envelope::fix_manifest_magic(&mut draft);
    if request.flags.contains(&RepairFlag::ClearPendingCreates) {
        envelope::clear_pending_creates(&mut draft)
            .map_err(|error| error.prefixed_with_flag(&RepairFlag::ClearPendingCreates))?;
    }
    restore::restore_missing_entries(&mut draft, request)?;
    // Flags such as `--repoint` refer to providers by their original names, so edits that rename
    // providers run last.
    for (flag, from, to) in repoints {
        repoint::apply_repoint_flag(&mut draft, from, to)
            .map_err(|error| error.prefixed_with_flag(flag))?;
    }
    duplicates::remove_duplicate_entries(&mut draft);
    repoint::replace_missing_providers(&mut draft);
    for (flag, provider, key) in dropped_keys {
        drop_config::remove_config_key(&mut draft, provider, key)
            .map_err(|error| error.prefixed_with_flag(flag))?;
    }
    pins::apply_version_and_url_changes(&mut draft, request)?;
    // Look for replacements for missing providers a second time. Changing provider versions with
    // `--repin` may have merged a package's default providers into one, which is then the only
    // candidate to replace a missing provider.
    repoint::replace_missing_providers(&mut draft);
    components::restore_missing_parents(&mut draft);
    references::remove_missing_dependencies(&mut draft, request);
    order::sort_by_dependencies(&mut draft, request.cli_needs_pending_deletes_last);
    if !state.stack.deployment_tool.is_pulumi() {
        envelope::convert_to_checkpoint(&mut draft, &state, &original_json)?;
    }
    let pieces = output::build_repaired_text_pieces(&draft);
    let StateUnderRepair { edits, findings, .. } = draft;
    Ok(RepairedState { output: RepairedText::new(state.text, pieces), edits, findings })
}
