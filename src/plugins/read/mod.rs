//! Collects information about the machine that runs Pulumi, such as its CLI and installed plugins.
//! The information comes from the machine itself or from a description saved in a file.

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
mod sst;
pub mod wire;

pub use folder::read_plugin_directory;
pub use inspect::inspect_plugin_binary;
pub use local::{measure_cache_entry_sizes, read_local_machine};
pub use probe::probe_plugin_version;
pub use saved::{MachineDescription, has_saved_pulumi_cli_output, read_machine_description_file};
pub use sst::read_local_machine_for_sst;

#[cfg(any(test, fuzzing))]
pub fn fuzz(bytes: &[u8]) {
    let _ = (
        executable::read_executable_headers(bytes),
        build_info::version_from_linker_flags(bytes, true),
    );
    let _ = shim::parse_chocolatey_shim_target(bytes);
}
