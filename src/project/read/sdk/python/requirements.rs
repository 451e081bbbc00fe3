//! requirements.txt, with the files that it includes.

use std::sync::LazyLock;

use regex::Regex;

use super::version::{normalize, pep_440};
use super::wanted::Wanted;
use crate::core::MachinePath;
use crate::project::read::sdk::program::Program;
use crate::project::read::sdk::traverse::walk;

pub fn read(program: &mut Program, first: &MachinePath) -> Vec<Wanted> {
    let host = program.host;
    let mut wanted = Vec::new();
    // A URL may hold a password, so such a line is never named.
    let mut has_unread_line = false;
    walk(vec![first.clone()], |file| {
        let Some(text) = program.parse(file, |text| Ok(text.replace("\\\n", " "))) else {
            has_unread_line = true;
            return Vec::new();
        };
        let mut included = Vec::new();
        for line in text.lines().filter_map(|line| line.split('#').next()).map(str::trim) {
            if let Some(path) = argument(line, ["--requirement", "-r"]) {
                let path = file.parent().resolve(path, &host.platform);
                // The real path, so that a circle of links ends.
                included.push(host.real_path(&path).unwrap_or(path));
                continue;
            }
            let line = argument(line, ["--editable", "-e"]).unwrap_or(line);
            if line.is_empty() || line.starts_with('-') {
                continue;
            }
            // pip takes a path from its working directory, whichever file names it.
            let package = requirement(line, |path| first.parent().resolve(path, &host.platform));
            has_unread_line |= package.is_none();
            wanted.extend(package);
        }
        included
    });
    if has_unread_line && program.project.core_sdks.is_empty() {
        program.unknown("requirements.txt names a URL, or a file that could not be read");
    }
    wanted
}

fn argument<'a>(line: &'a str, flags: [&str; 2]) -> Option<&'a str> {
    Some(flags.iter().find_map(|flag| line.strip_prefix(flag))?.trim_start_matches([' ', '=']))
}

fn requirement(line: &str, locate: impl Fn(&str) -> MachinePath) -> Option<Wanted> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[[^\]]*\])? *(?:$|===? *([^ ,]+)|@ +(\S+)|@(file:\S+)|[<>~!(])")
            .expect("a tested pattern")
    });
    let (line, marker) = line.split_once(';').unwrap_or((line, ""));
    let (name, version, directory) = if let Some(parts) = NAMED.captures(line.trim()) {
        let url = parts.get(3).or(parts.get(4));
        let path = url.and_then(|url| url.as_str().strip_prefix("file:"));
        let version = parts.get(2).and_then(|version| pep_440(version.as_str()));
        (normalize(&parts[1]), version, path.map(locate))
    } else if line.contains(['@', '?']) || line.contains("://") {
        return None;
    } else {
        let path = line.split('[').next()?.trim();
        let directory = locate(path.trim_start_matches("file:"));
        // Its name is in its own metadata, so nothing shows whether it is installed.
        let name = directory.file_name().to_owned();
        let directory = Some(directory);
        return Some(Wanted {
            name,
            version: None,
            directory,
            may_use_core: true,
            is_required: false,
        });
    };
    Some(Wanted { name, version, directory, may_use_core: true, is_required: marker.is_empty() })
}
