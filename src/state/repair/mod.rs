//! Edits one state, as text, so that every value which no edit names keeps its bytes.
//!
//! The edits are planned from the resource graph. What needs a choice is left as it is, for the
//! scan of the result to report.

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

pub use edit::{Edit, EditKind, Refusal};
pub use flags::{download_url, drop_config, repin, repoint};
pub use output::Output;
pub use request::Request;

use self::draft::Draft;
use crate::diagnose::finding::Finding;
use crate::state::facts::{RepairFlag, WholeState};

pub struct Outcome {
    pub output: Output,
    pub edits: Vec<Edit>,
    /// Risks that the edits bring, and that the result does not show.
    pub findings: Vec<Finding>,
}

pub fn run(state: WholeState, request: &Request) -> Result<Outcome, Refusal> {
    let (mut repoints, mut dropped_keys) = (Vec::new(), Vec::new());
    for flag in request.flags {
        match flag {
            RepairFlag::Repoint { from, to } => repoints.push((flag, from, to)),
            RepairFlag::DropConfig { provider, key } => dropped_keys.push((flag, provider, key)),
            // `restore` and `pins` each weigh all of their flags together.
            RepairFlag::RestoreFrom(_) | RepairFlag::Restore(_) => {}
            RepairFlag::Repin { .. } | RepairFlag::DownloadUrl { .. } => {}
        }
    }
    let mut draft = Draft::of(&state)?;
    envelope::make_export(&mut draft, &state)?;
    envelope::set_magic(&mut draft);
    restore::from_older_states(&mut draft, request)?;
    // The flags name providers as the input does, so those that rename come last.
    for (flag, from, to) in repoints {
        repoint::as_asked(&mut draft, from, to).map_err(|why| why.of(flag))?;
    }
    duplicates::drop(&mut draft);
    repoint::absent_providers(&mut draft);
    for (flag, provider, key) in dropped_keys {
        drop_config::apply(&mut draft, provider, key).map_err(|why| why.of(flag))?;
    }
    pins::apply(&mut draft, request)?;
    // A merge may have left one default provider where there was a choice.
    repoint::absent_providers(&mut draft);
    components::restore(&mut draft);
    references::drop_absent(&mut draft, request);
    order::sort(&mut draft, request.wants_live_twin_first);
    let pieces = output::pieces(&draft);
    let Draft { edits, findings, .. } = draft;
    Ok(Outcome { output: Output::new(state.text, pieces), edits, findings })
}
