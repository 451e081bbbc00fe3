//! The ranges that a Python program asks for, in requirements.txt or pyproject.toml.

use std::sync::LazyLock;

use regex::Regex;

use super::installed::Installed;
use super::version::{normalize, pep_440};
use super::wanted::Wanted;
use crate::core::{MachinePath, Range};
use crate::project::read::sdk::program::{Program, is_named_for_pulumi};

/// `file` is the lock file, requirements.txt or pyproject.toml that `wanted` comes from.
pub fn check(program: &mut Program, installed: &Installed, wanted: &[Wanted], file: &MachinePath) {
    let is_pips = file.file_name() == "requirements.txt";
    let Some(manifest) =
        (if is_pips { Some(file.clone()) } else { program.nearest(&["pyproject.toml"]) })
    else {
        return;
    };
    let text = program.text(&manifest).unwrap_or_default();
    let ranges =
        if is_pips { text.lines().filter_map(requirement).collect() } else { of_pyproject(&text) };
    for (name, range) in ranges {
        let locked = wanted.iter().filter(|it| it.name == name && it.directory.is_none());
        let mut versions: Vec<_> = locked.filter_map(|it| it.version.clone()).collect();
        if versions.is_empty() {
            versions.extend(installed.get(&name).cloned().flatten());
        }
        if let Some(allowed) = parse(&range).filter(|_| is_named_for_pulumi(&name)) {
            program.note_range(&name, (&range, &allowed), &versions, &manifest);
        }
    }
}

fn of_pyproject(text: &str) -> Vec<(String, String)> {
    let table: toml::Table = toml::from_str(text).unwrap_or_default();
    let standard = table.get("project").and_then(|it| it.get("dependencies")?.as_array());
    let standard = standard.into_iter().flatten().filter_map(|it| requirement(it.as_str()?));
    let of_poetry =
        table.get("tool").and_then(|it| it.get("poetry")?.get("dependencies")?.as_table());
    let of_poetry = of_poetry.into_iter().flatten().filter_map(|(name, value)| {
        Some((normalize(name), value.get("version").unwrap_or(value).as_str()?.into()))
    });
    standard.chain(of_poetry).collect()
}

/// One with a marker may not apply to this Python, and does not match.
fn requirement(line: &str) -> Option<(String, String)> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\])? *\(?([<>=~!][\w<>=~!.*, ]*)\)? *(?:#|$)",
        )
        .expect("a tested pattern")
    });
    let parts = NAMED.captures(line.trim())?;
    Some((normalize(&parts[1]), parts[2].trim().into()))
}

/// In Python a short version is padded with zeros. Poetry's `^` and `~` are npm's.
fn parse(range: &str) -> Option<Range> {
    let clause = |clause: &str| {
        let (operator, version) = clause.split_at(clause.find(|c: char| c.is_ascii_digit())?);
        Some(match operator.trim() {
            "~=" => format!(">={} {}", pep_440(version)?, version.rsplit_once('.')?.0),
            "" | "==" if version.ends_with('*') => version.into(),
            operator @ ("^" | "~") => format!("{operator}{version}"),
            operator => format!("{operator}{}", pep_440(version)?),
        })
    };
    let clauses: Option<Vec<_>> = range.split(',').map(str::trim).map(clause).collect();
    Range::parse_loosely(&clauses?.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_means_what_it_does_to_pip_and_poetry() {
        for (range, inside, outside) in [
            (">=7.2, <8", "7.9.0", "8.0.0"),
            ("<=7", "7.0.0", "7.0.1"),
            ("~=7.2", "7.9.0", "8.0.0"),
            ("~=7.2.1", "7.2.9", "7.3.0"),
            ("==7.*", "7.9.0", "6.9.0"),
            ("^7.2", "7.9.0", "7.1.0"),
        ] {
            let allows = |version: &str| parse(range).unwrap().allows(&version.parse().unwrap());
            assert!(allows(inside) && !allows(outside), "{range}");
        }
    }
}
