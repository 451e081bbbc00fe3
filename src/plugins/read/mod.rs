//! Reads the machine that runs Pulumi: this one, or one that was saved to a file.

mod build_info;
mod cli;
mod executable;
mod folder;
mod inspect;
mod local;
mod probe;
mod saved;
mod settings;
mod shim;
pub mod wire;

pub use folder::plugin_folder;
pub use inspect::inspect;
pub use local::{local, measure_cache};
pub use probe::probe;
pub use saved::{Saved, is_listing, saved};

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    let _ = (executable::read(bytes), build_info::stamp(bytes, true));
    let _ = shim::chocolatey_target(bytes);
}
