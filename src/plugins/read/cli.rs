//! Finds the `pulumi` executable and gets its version.

use std::io::{self, Read};
use std::time::Duration;

use super::folder::list_plugin_files;
use super::shim;
use crate::core::search::{DirectoryListing, SearchPath};
use crate::core::sys::program::ProgramLaunchOptions;
use crate::core::sys::{self, HostSystem};
use crate::core::{MachinePath, MaybeKnown, PluginSearchOutcome, Version};
use crate::plugins::facts::Shim;

const PULUMI_VERSION_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES_READ_FROM_CLI: u64 = 4096;

/// Returns the CLI's version and the plugins in the CLI's directory.
pub fn find_pulumi_cli(
    host: &HostSystem,
    search_path: &SearchPath,
    should_run_cli: bool,
) -> (MaybeKnown<Version>, MaybeKnown<DirectoryListing>) {
    let (hits, _) = search_path.find_program("pulumi", &host.platform, false);
    let Some(hit) = hits.into_iter().find(|hit| hit.outcome == PluginSearchOutcome::Selected)
    else {
        return (
            MaybeKnown::unknown("there is no `pulumi` on PATH"),
            MaybeKnown::unknown(
                "Plugins that ship with the CLI were not checked: there is no `pulumi` on PATH.",
            ),
        );
    };
    let real = match shim::detect_shim(host, &hit.path) {
        Some(Shim { target, .. }) => target.and_then(|target| host.real_path(&target)),
        None => Some(hit.path.clone()),
    };
    let cli_directory = match real.map(|real| (list_plugin_files(host, real.parent()), real)) {
        // Nix and Snap, among others, put a wrapper on PATH that starts the CLI from another
        // directory. Treat a wrapper's directory as the CLI's directory only if it contains
        // language hosts.
        Some((folder, real))
            if !is_cli_wrapper(host, &real) || contains_language_hosts(&folder) =>
        {
            MaybeKnown::Is(folder)
        }
        _ => MaybeKnown::Unknown(format!(
            "Plugins that ship with the CLI were not checked: {} is a wrapper that starts the real \
             CLI, so the CLI's directory is unknown.",
            hit.path
        )),
    };
    let version = if should_run_cli {
        run_pulumi_version(host, &hit.path)
    } else {
        MaybeKnown::unknown("`pulumi version` was not run")
    };
    (version, cli_directory)
}

fn contains_language_hosts(folder: &DirectoryListing) -> bool {
    folder.files.known_items().iter().any(|file| file.name.starts_with("pulumi-language-"))
}

fn is_cli_wrapper(host: &HostSystem, path: &MachinePath) -> bool {
    let head = host.read_first_bytes(path, MAX_BYTES_READ_FROM_CLI).unwrap_or_default();
    let contains = |word: &[u8]| memchr::memmem::find(&head, word).is_some();
    let is_renamed = !path.file_name().to_lowercase().starts_with("pulumi");
    is_renamed || head.starts_with(b"#!") && (contains(b"exec ") || contains(b"\"$@\""))
}

pub(super) fn run_pulumi_version(host: &HostSystem, cli: &MachinePath) -> MaybeKnown<Version> {
    let path = host.path_to_open(cli);
    // Stop `pulumi version` from checking for updates and writing a log. To prevent the log,
    // `PULUMI_HOME` is set to a path inside a regular file, where no directory can be created.
    let variables =
        [("PULUMI_SKIP_UPDATE_CHECK", "true".into()), ("PULUMI_HOME", path.join("home").into())];
    let program = ProgramLaunchOptions {
        path: &path,
        arguments: &["version"],
        added_env_vars: &variables,
        removed_env_vars: &[],
        working_directory: None,
        timeout: PULUMI_VERSION_TIMEOUT,
    };
    let running = host.system.program_launcher().and_then(|programs| programs.start(&program));
    let output =
        running.and_then(|running| io::read_to_string(running.take(MAX_BYTES_READ_FROM_CLI)));
    let version = |text: &str| {
        text.lines().filter(|line| line.contains('.')).find_map(Version::parse_tolerant)
    };
    match output.map(|text| version(&text)) {
        Ok(Some(version)) => MaybeKnown::Is(version),
        Ok(None) => MaybeKnown::unknown("`pulumi version` did not print a version"),
        Err(error) => MaybeKnown::Unknown(format!(
            "`pulumi version` failed: {}",
            sys::describe_io_error(&error)
        )),
    }
}
