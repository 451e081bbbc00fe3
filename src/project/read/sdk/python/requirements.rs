//! Parses requirements.txt and the files that it includes.

use std::sync::LazyLock;

use regex::Regex;

use super::listed_package::PackageInDependencyFile;
use super::version::{normalize_package_name, parse_pep_440};
use crate::core::MachinePath;
use crate::core::text::compile_regex;
use crate::project::read::sdk::program::ProgramReader;
use crate::project::read::sdk::traverse::walk_dependencies;

pub fn read_requirements(
    program: &mut ProgramReader,
    root_file: &MachinePath,
) -> Vec<PackageInDependencyFile> {
    let host = program.host;
    let mut packages = Vec::new();
    // Record only that a line could not be read, not its text, because a URL in the line may
    // contain a password.
    let mut has_unread_line = false;
    walk_dependencies(vec![root_file.clone()], |file| {
        let Some(text) = program.parse_file(file, |text| Ok(text.replace("\\\n", " "))) else {
            has_unread_line = true;
            return Vec::new();
        };
        let mut included = Vec::new();
        for line in text.lines().filter_map(|line| line.split('#').next()).map(str::trim) {
            if let Some(path) = flag_value(line, ["--requirement", "-r"]) {
                let path = file.parent().resolve(path, &host.platform);
                // Use the real path, to avoid looping forever on a symlink cycle.
                included.push(host.real_path(&path).unwrap_or(path));
                continue;
            }
            let line = flag_value(line, ["--editable", "-e"]).unwrap_or(line);
            if line.is_empty() || line.starts_with('-') {
                continue;
            }
            // pip resolves a package's path against the directory that pip runs in, even if the
            // path is in an included file.
            let package =
                parse_requirement(line, |path| root_file.parent().resolve(path, &host.platform));
            has_unread_line |= package.is_none();
            packages.extend(package);
        }
        included
    });
    if has_unread_line && program.project.core_sdk_versions.is_empty() {
        program.report_incomplete_sdk_list(
            "`requirements.txt` lists either a file that could not be read or a URL",
        );
    }
    packages
}

fn flag_value<'a>(line: &'a str, flags: [&str; 2]) -> Option<&'a str> {
    Some(flags.iter().find_map(|flag| line.strip_prefix(flag))?.trim_start_matches([' ', '=']))
}

fn parse_requirement(
    line: &str,
    resolve_path: impl Fn(&str) -> MachinePath,
) -> Option<PackageInDependencyFile> {
    static REQUIREMENT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"^([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[[^\]]*\])? *(?:$|===? *([^ ,]+)|@ +(\S+)|@(file:\S+)|[<>~!(])",
        )
    });
    let (line, marker) = line.split_once(';').unwrap_or((line, ""));
    let (name, version, directory) = if let Some(parts) = REQUIREMENT_PATTERN.captures(line.trim())
    {
        let url = parts.get(3).or(parts.get(4));
        let path = url.and_then(|url| url.as_str().strip_prefix("file:"));
        let version = parts.get(2).and_then(|version| parse_pep_440(version.as_str()));
        (normalize_package_name(&parts[1]), version, path.map(resolve_path))
    } else if line.contains(['@', '?']) || line.contains("://") {
        return None;
    } else {
        let path = line.split('[').next()?.trim();
        let directory = resolve_path(path.trim_start_matches("file:"));
        // The requirement is only a path, so use the directory's name in place of the package's
        // name. Without the real name, there is no way to tell whether the package is installed.
        let name = directory.file_name().to_owned();
        let directory = Some(directory);
        return Some(PackageInDependencyFile {
            name,
            version: None,
            local_source_directory: directory,
            may_depend_on_core_sdk: true,
            is_unconditional_dependency: false,
        });
    };
    Some(PackageInDependencyFile {
        name,
        version,
        local_source_directory: directory,
        may_depend_on_core_sdk: true,
        is_unconditional_dependency: marker.is_empty(),
    })
}
