//! Learns what a plugin executable is, without running it.

use object::ReadCache;

use super::build_info::{self, Stamp};
use super::executable::{self, Unreadable};
use super::shim;
use crate::core::sys::{self, Host};
use crate::core::{Known, MachinePath};
use crate::plugins::facts::{Binary, Defect, EntryName};

/// Shims may lead to shims, or in a circle.
const MAX_HOPS: usize = 8;

pub fn inspect(host: &Host, path: &MachinePath) -> Binary {
    let mut first = None;
    let mut target = path.clone();
    for _ in 0..MAX_HOPS {
        let Some(shim) = shim::detect(host, &target) else { break };
        let next = shim.target.clone();
        first.get_or_insert(shim);
        let Some(next) = next else {
            let version = Known::unknown("a version manager picks the binary when it runs");
            return Binary { shim: first, ..Binary::with_version(version) };
        };
        target = next;
    }
    if first.is_some() && !host.is_file(&target) {
        return Binary { shim: first, ..Binary::defective(Defect::ShimTargetGone) };
    }
    let mut binary =
        read(host, &target, path.file_name().to_lowercase().starts_with("pulumi-language-"));
    // A shim into the cache tells the version even when the binary hides it.
    if let (Known::Unknown(_), None, Some(_)) = (&binary.version, &binary.defect, &first)
        && let Some(entry) = EntryName::in_path(target.as_str())
    {
        binary.version = Known::Is(Some(entry.version));
        binary.version_inferred = true;
    }
    Binary { shim: first, ..binary }
}

fn read(host: &Host, path: &MachinePath, is_language_host: bool) -> Binary {
    if host.is_special(path) {
        return Binary::defective(Defect::NotAProgram);
    }
    let file = match host.open(path) {
        Ok(file) => ReadCache::new(file),
        Err(error) => {
            let why = format!("it cannot be read: {}", sys::describe(&error));
            return Binary::with_version(Known::Unknown(why));
        }
    };
    let executable = match executable::read(&file) {
        Ok(executable) => executable,
        Err(Unreadable::CutShort) => return Binary::defective(Defect::CutShort),
        Err(Unreadable::NotAnExecutable) => return script(host, path),
    };
    let stamp = build_info::stamp(&executable.build_info, is_language_host);
    // Only the machine that would load it can tell whether the loader is there.
    let is_native = cfg!(target_os = "linux") && executable.built_for == [host.platform.clone()];
    let loader =
        executable.loader.filter(|loader| is_native && !host.is_file(&host.absolute(loader)));
    Binary {
        version_inferred: stamp == Stamp::Missing,
        version: match stamp {
            Stamp::Version(version) => Known::Is(Some(version)),
            Stamp::Missing => Known::Is(None),
            Stamp::Hidden(why) => Known::unknown(why),
        },
        built_for: executable.built_for,
        shim: None,
        defect: loader.map(Defect::MissingLoader),
    }
}

fn script(host: &Host, path: &MachinePath) -> Binary {
    let head = host.head(path, 512).unwrap_or_default();
    let defect = if head.is_empty() {
        Some(Defect::CutShort)
    } else if host.platform.is_windows() {
        let is_exe = path.file_name().to_lowercase().ends_with(".exe");
        (is_exe && !head.starts_with(b"MZ")).then_some(Defect::NotAProgram)
    } else if head.starts_with(b"#!") {
        host.missing_interpreter(&head).map(Defect::MissingInterpreter)
    } else {
        Some(Defect::NotAProgram)
    };
    defect.map_or_else(|| Binary::with_version(Known::unknown("it is a script")), Binary::defective)
}
