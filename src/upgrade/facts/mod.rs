//! The targets of an upgrade, and what a rehearsal showed.

mod plan;
mod rehearsal;
mod rehearsal_part;

pub use plan::*;
pub use rehearsal::*;
pub use rehearsal_part::*;
