//! Where evidence comes from: files, directories, archives, backends, live stacks and snapshots.

pub mod facts;
pub mod read;
