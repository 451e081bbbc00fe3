//! Checks the version ranges in a Python program's requirements.txt or pyproject.toml.

use std::sync::LazyLock;

use regex::Regex;

use super::version::{normalize_package_name, parse_pep_440};
use crate::core::text::compile_regex;
use crate::core::{MachinePath, VersionRange};
use crate::project::read::sdk::program::{ProgramReader, has_pulumi_in_name};
use crate::project::read::sdk::versions::PackageVersions;

/// Reports Pulumi packages whose version is outside the required range. `file` is the lock file,
/// requirements.txt or pyproject.toml that `versions` was read from.
pub fn check_version_ranges(
    program: &mut ProgramReader,
    versions: &PackageVersions,
    file: &MachinePath,
) {
    let is_requirements_txt = file.file_name() == "requirements.txt";
    let Some(manifest) = (if is_requirements_txt {
        Some(file.clone())
    } else {
        program.find_nearest_file(&["pyproject.toml"])
    }) else {
        return;
    };
    let text = program.read_text(&manifest).unwrap_or_default();
    let ranges = if is_requirements_txt {
        text.lines().filter_map(parse_requirement).collect()
    } else {
        parse_pyproject_version_ranges(&text)
    };
    for (name, range) in ranges {
        if has_pulumi_in_name(&name)
            && let Some(allowed) = parse_version_range(&range)
        {
            let problem = versions.check_range(&name, (&range, &allowed), &manifest);
            program.project.dependency_problems.extend(problem);
        }
    }
}

fn parse_pyproject_version_ranges(text: &str) -> Vec<(String, String)> {
    let table: toml::Table = toml::from_str(text).unwrap_or_default();
    let standard = table.get("project").and_then(|it| it.get("dependencies")?.as_array());
    let standard = standard.into_iter().flatten().filter_map(|it| parse_requirement(it.as_str()?));
    let poetry_ranges =
        table.get("tool").and_then(|it| it.get("poetry")?.get("dependencies")?.as_table());
    let poetry_ranges = poetry_ranges.into_iter().flatten().filter_map(|(name, value)| {
        Some((normalize_package_name(name), value.get("version").unwrap_or(value).as_str()?.into()))
    });
    standard.chain(poetry_ranges).collect()
}

/// Parses a requirement into a name and a version range. Returns `None` for a requirement with an
/// environment marker, because such a requirement may not apply to this Python version.
fn parse_requirement(line: &str) -> Option<(String, String)> {
    static REQUIREMENT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"^([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\])? *\(?([<>=~!][\w<>=~!.*, ]*)\)? *(?:#|$)",
        )
    });
    let parts = REQUIREMENT_PATTERN.captures(line.trim())?;
    Some((normalize_package_name(&parts[1]), parts[2].trim().into()))
}

/// Parses a Python version range. A short version is padded with zeros, and Poetry's `^` and `~`
/// mean the same as in npm.
fn parse_version_range(range: &str) -> Option<VersionRange> {
    let clause = |clause: &str| {
        let (operator, version) = clause.split_at(clause.find(|c: char| c.is_ascii_digit())?);
        Some(match operator.trim() {
            "~=" => format!(">={} {}", parse_pep_440(version)?, version.rsplit_once('.')?.0),
            "" | "==" if version.ends_with('*') => version.into(),
            operator @ ("^" | "~") => format!("{operator}{version}"),
            operator => format!("{operator}{}", parse_pep_440(version)?),
        })
    };
    let clauses: Option<Vec<_>> = range.split(',').map(str::trim).map(clause).collect();
    VersionRange::parse_loosely(&clauses?.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_match_the_same_versions_as_in_pip_and_poetry() {
        for (range, inside, outside) in [
            (">=7.2, <8", "7.9.0", "8.0.0"),
            ("<=7", "7.0.0", "7.0.1"),
            ("~=7.2", "7.9.0", "8.0.0"),
            ("~=7.2.1", "7.2.9", "7.3.0"),
            ("==7.*", "7.9.0", "6.9.0"),
            ("^7.2", "7.9.0", "7.1.0"),
        ] {
            let allows = |version: &str| {
                parse_version_range(range).unwrap().allows(&version.parse().unwrap())
            };
            assert!(allows(inside) && !allows(outside), "{range}");
        }
    }
}
