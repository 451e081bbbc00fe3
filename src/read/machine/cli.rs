//! Finds the `pulumi` executable and asks its version.

use std::io::{self, Read};
use std::process::Command;
use std::time::Duration;

use crate::base::search::{Folder, HitVerdict, SearchPath};
use crate::base::{Known, MachinePath, Version};
use crate::facts::Shim;
use crate::sys::process::Child;
use crate::sys::{self, Disk};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_OUTPUT: u64 = 4096;

/// The CLI's version, and the plugins beside it.
pub fn find(disk: &Disk, search_path: &SearchPath, ask: bool) -> (Known<Version>, Known<Folder>) {
    let (hits, _) = search_path.find("pulumi", &disk.platform, false);
    let Some(hit) = hits.into_iter().find(|hit| hit.verdict == HitVerdict::Chosen) else {
        return (
            Known::unknown("there is no `pulumi` on PATH"),
            Known::unknown("Plugins that ship with the CLI: there is no `pulumi` on PATH."),
        );
    };
    let real = match super::shim::detect(disk, &hit.path) {
        Some(Shim { target, .. }) => target.and_then(|target| disk.real_path(&target)),
        None => Some(hit.path.clone()),
    };
    let beside = match real.map(|real| (super::plugins_in(disk, real.parent()), real)) {
        // Nix and Snap, among others, put a wrapper on PATH that starts the CLI somewhere else.
        Some((folder, real)) if !is_wrapper(disk, &real) || has_plugins(&folder) => {
            Known::Is(folder)
        }
        _ => Known::Unknown(format!(
            "Plugins that ship with the CLI: {} is a wrapper, so the CLI's directory is unknown.",
            hit.path
        )),
    };
    let version =
        if ask { ask_version(disk, &hit.path) } else { Known::unknown("it was not asked") };
    (version, beside)
}

fn has_plugins(folder: &Folder) -> bool {
    folder.files.known_items().iter().any(|file| file.name.starts_with("pulumi-language-"))
}

fn is_wrapper(disk: &Disk, path: &MachinePath) -> bool {
    let head = disk.head(path, MAX_OUTPUT).unwrap_or_default();
    let hands_over = |word: &[u8]| memchr::memmem::find(&head, word).is_some();
    let is_renamed = !path.file_name().to_lowercase().starts_with("pulumi");
    is_renamed || head.starts_with(b"#!") && (hands_over(b"exec ") || hands_over(b"\"$@\""))
}

fn ask_version(disk: &Disk, cli: &MachinePath) -> Known<Version> {
    let program = disk.host_path(cli);
    let mut command = Command::new(&program);
    // The call would otherwise check for updates and write a log. No directory can be made below
    // a file, so that home stops the log.
    command
        .arg("version")
        .env("PULUMI_SKIP_UPDATE_CHECK", "true")
        .env("PULUMI_HOME", program.join("home"));
    let output = Child::spawn(command, TIMEOUT)
        .and_then(|mut child| io::read_to_string((&mut child.stdout).take(MAX_OUTPUT)));
    let version =
        |text: &str| text.lines().filter(|line| line.contains('.')).find_map(Version::tolerant);
    match output.map(|text| version(&text)) {
        Ok(Some(version)) => Known::Is(version),
        Ok(None) => Known::unknown("`pulumi version` printed no version"),
        Err(error) => Known::Unknown(format!("`pulumi version` failed: {}", sys::describe(&error))),
    }
}
