//! The machine that runs Pulumi, and which plugin binary it picks there.

pub mod facts;
pub mod lookup;
pub mod read;
