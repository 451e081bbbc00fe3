//! Reads a plugin executable's version, platform and defects without running it.

use object::ReadCache;

use super::build_info;
use super::executable::{self, ExecutableParseError};
use super::shim;
use crate::core::sys::{self, HostSystem};
use crate::core::{MachinePath, MaybeKnown};
use crate::plugins::facts::{BinaryDefect, CacheEntryName, PluginBinary};

/// The maximum number of shims to follow. A shim can point to another shim, or form a cycle.
const MAX_SHIM_CHAIN_LENGTH: usize = 8;

pub fn inspect_plugin_binary(host: &HostSystem, path: &MachinePath) -> PluginBinary {
    let mut first_shim = None;
    let mut target = path.clone();
    for _ in 0..MAX_SHIM_CHAIN_LENGTH {
        let Some(shim) = shim::detect_shim(host, &target) else { break };
        let next = shim.target.clone();
        first_shim.get_or_insert(shim);
        let Some(next) = next else {
            let why = "a version manager chooses the binary at run time";
            return PluginBinary { shim: first_shim, ..PluginBinary::with_unknown_version(why) };
        };
        target = next;
    }
    if first_shim.is_some() && !host.is_file(&target) {
        return PluginBinary {
            shim: first_shim,
            ..PluginBinary::from_defect(BinaryDefect::ShimTargetGone)
        };
    }
    let mut binary = inspect_executable(
        host,
        &target,
        path.file_name().to_lowercase().starts_with("pulumi-language-"),
    );
    // If the plugin is a shim (a small launcher) for a binary in the plugin cache, and that
    // binary's version is unknown, take the version from the name of its cache directory.
    if let (MaybeKnown::Unknown(_), None, Some(_)) = (&binary.version, &binary.defect, &first_shim)
        && let Some(entry) = CacheEntryName::from_path_inside_entry(target.as_str())
    {
        binary.version = MaybeKnown::Is(Some(entry.version));
        binary.version_inferred = true;
    }
    PluginBinary { shim: first_shim, ..binary }
}

fn inspect_executable(
    host: &HostSystem,
    path: &MachinePath,
    is_language_host: bool,
) -> PluginBinary {
    if host.is_pipe_socket_or_device(path) {
        return PluginBinary::from_defect(BinaryDefect::NotAProgram);
    }
    let file = match host.open(path) {
        Ok(file) => ReadCache::new(file),
        Err(error) => {
            let why = format!("the file cannot be read: {}", sys::describe_io_error(&error));
            return PluginBinary::with_unknown_version(why);
        }
    };
    let executable = match executable::read_executable_headers(&file) {
        Ok(executable) => executable,
        Err(ExecutableParseError::Truncated) => {
            return PluginBinary::from_defect(BinaryDefect::CutShort);
        }
        Err(ExecutableParseError::NotAnExecutable) => return inspect_script(host, path),
    };
    let linker_version =
        build_info::version_from_linker_flags(&executable.go_build_info_bytes, is_language_host);
    // The dynamic loader can be checked only on a machine that runs the binary natively.
    let is_native =
        cfg!(target_os = "linux") && executable.target_platforms == [host.platform.clone()];
    let loader = executable
        .dynamic_loader_path
        .filter(|loader| is_native && !host.is_file(&host.absolute_path(loader)));
    PluginBinary {
        version_inferred: linker_version == MaybeKnown::Is(None),
        version: linker_version,
        built_for: executable.target_platforms,
        shim: None,
        defect: loader.map(BinaryDefect::MissingLoader),
    }
}

fn inspect_script(host: &HostSystem, path: &MachinePath) -> PluginBinary {
    let head = host.read_first_bytes(path, 512).unwrap_or_default();
    let defect = if head.is_empty() {
        Some(BinaryDefect::CutShort)
    } else if host.platform.is_windows() {
        let is_exe = path.file_name().to_lowercase().ends_with(".exe");
        (is_exe && !head.starts_with(b"MZ")).then_some(BinaryDefect::NotAProgram)
    } else if head.starts_with(b"#!") {
        host.find_missing_interpreter(&head).map(BinaryDefect::MissingInterpreter)
    } else {
        Some(BinaryDefect::NotAProgram)
    };
    defect.map_or_else(
        || PluginBinary::with_unknown_version("the plugin is a script"),
        PluginBinary::from_defect,
    )
}
