//! The versions to upgrade to, and the results of trying an upgrade with the `--rehearse` flag,
//! which runs provider plugins on the resources stored in a state.

mod plan;
mod provider_to_rehearse;
mod rehearsal;

pub use plan::*;
pub use provider_to_rehearse::*;
pub use rehearsal::*;
