//! What releases change and break. The entries are in `data/`, each with its source.

pub mod known_bugs;
pub mod majors;
pub mod rehearsal;
pub mod sdk_changes;
