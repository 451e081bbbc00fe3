//! Python distributions, from the project's environment or else its lock or requirements file.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::program::Program;
use super::record::Record;
use super::traverse::walk;
use crate::base::{MachinePath, Version};
use crate::facts::{CoreNeed, Sdk};
use crate::knowledge::plugins::PLUGINS;
use crate::read::parse_toml;
use crate::sys::yaml::Node;

const CORE: &str = "pulumi";
const PREFIX: &str = "pulumi-";

pub fn read(program: &mut Program, root: &Node) {
    let site = environments(program, root).iter().find_map(|place| site_packages(program, place));
    if let Some(site) = site {
        installed(program, &site);
    }
    if !program.project.sdks.is_empty() || !program.project.core_sdks.is_empty() {
        return;
    }
    match program.nearest(&["uv.lock", "poetry.lock", "requirements.txt"]) {
        Some(file) if file.file_name() == "requirements.txt" => requirements(program, &file),
        Some(file) => lock(program, &file),
        None => {
            program.unknown("no virtual environment or lock file was found; run `pulumi install`")
        }
    }
}

fn environments(program: &Program, root: &Node) -> Vec<MachinePath> {
    let (host, home) = (program.host, program.project.file.parent());
    let option = |name| root.text_at(&["runtime", "options", name]);
    if let Some(directory) = option("virtualenv") {
        return vec![home.resolve(directory, &host.platform)];
    }
    let lock = program.nearest(&["uv.lock", "poetry.lock"]);
    let locked = lock.as_ref().map_or(home, MachinePath::parent);
    let uv = host
        .non_empty_variable("UV_PROJECT_ENVIRONMENT")
        .map(|dir| locked.resolve(dir, &host.platform));
    let active = host.non_empty_variable("VIRTUAL_ENV").map(|directory| host.absolute(directory));
    match option("toolchain") {
        Some("uv") => vec![uv.unwrap_or(locked.join(".venv"))],
        _ => active.into_iter().chain(uv).chain([locked.join(".venv")]).collect(),
    }
}

fn site_packages(program: &Program, environment: &MachinePath) -> Option<MachinePath> {
    let lib = environment.join("lib");
    let versioned =
        program.host.names(&lib).unwrap_or_default().into_iter().map(|name| lib.join(&name));
    let mut places =
        versioned.chain([environment.join("Lib")]).map(|dir| dir.join("site-packages"));
    places.find(|place| program.host.is_directory(place))
}

fn installed(program: &mut Program, site: &MachinePath) {
    let names = program.host.names(site).unwrap_or_default();
    let distributions: Vec<_> = (names.iter())
        .filter_map(|dir| Some((dir, dir.strip_suffix(".dist-info")?.rsplit_once('-')?)))
        .map(|(dir, (name, version))| (dir, normalize(name), pep_440(version)))
        .collect();
    let core = distributions.iter().find(|(_, name, _)| name == CORE).and_then(|(.., v)| v.clone());
    program.project.core_sdks.extend(core.clone());
    for (directory, name, version) in distributions {
        let metadata = site.join(directory).join("METADATA");
        let file = site.join(&name.replace('-', "_")).join("pulumi-plugin.json");
        let plugin = name.strip_prefix(PREFIX);
        let implied =
            plugin.filter(|plugin| !PLUGINS.libraries.has(plugin)).map(|_| Record::implied());
        let Some(record) = program.json(&file).or(implied) else { continue };
        let at_least = program.host.read_text(&metadata).ok().and_then(|text| core_minimum(&text));
        let core = at_least.zip(core.clone()).map(|(at_least, found)| CoreNeed { at_least, found });
        let sdk = record.sdk(plugin.or(Some(&name)), version, &metadata);
        program.add(sdk.map(|sdk| Sdk { core, ..sdk }));
    }
}

pub fn core_minimum(metadata: &str) -> Option<Version> {
    let requirement = metadata.lines().find_map(|line| {
        line.strip_prefix("Requires-Dist: pulumi")
            .filter(|rest| rest.starts_with([' ', '<', '>', '(']))
    })?;
    pep_440(requirement.split_once(">=")?.1.split([',', ')', ';']).next()?.trim())
}

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: Option<String>,
    #[serde(default)]
    source: toml::Table,
    /// A list of `{ name = ... }` in uv's file.
    dependencies: Option<toml::Value>,
}

fn lock(program: &mut Program, file: &MachinePath) {
    let Some(Lock { package: packages }) = program.parse(file, parse_toml) else { return };
    // uv locks a whole workspace, and lists each member with its directory.
    let member = program.nearest(&["pyproject.toml"]).map(|file| file.parent());
    let is_member = |package: &&Locked| {
        let directory =
            ["editable", "virtual"].iter().find_map(|key| package.source.get(*key)?.as_str());
        directory
            .is_some_and(|dir| Some(file.parent().resolve(dir, &program.host.platform)) == member)
    };
    let start = packages.iter().find(is_member).map_or(&packages[..], std::slice::from_ref);
    walk(start.iter().map(|package| package.name.as_str()).collect(), |name| {
        let Some(package) = packages.iter().find(|package| package.name == *name) else {
            return Vec::new();
        };
        if !["editable", "virtual"].iter().any(|key| package.source.contains_key(*key)) {
            pinned(program, name, package.version.as_deref().unwrap_or_default(), file);
        }
        let needs = package.dependencies.iter().filter_map(toml::Value::as_array).flatten();
        needs.filter_map(|need| need.get("name")?.as_str()).collect()
    });
}

fn requirements(program: &mut Program, file: &MachinePath) {
    let text = program.parse(file, |text| Ok(text.to_owned())).unwrap_or_default();
    let mut unpinned = Vec::new();
    for line in text.lines().filter_map(|line| line.split(['#', ';', '\\']).next()) {
        let name =
            line.trim().split(['=', '<', '>', '~', '!', '[', ' ']).next().unwrap_or_default();
        let version = line.split_once("==").and_then(|(_, rest)| rest.split_whitespace().next());
        if let Some(version) = version.filter(|version| pep_440(version).is_some()) {
            pinned(program, name, version, file);
        } else if normalize(name).starts_with(PREFIX) || name == "-r" {
            unpinned.push(name);
        }
    }
    if !unpinned.is_empty() {
        program.unknown("requirements.txt does not pin them all with `==`; run `pulumi install`");
    }
}

fn pinned(program: &mut Program, name: &str, version: &str, file: &MachinePath) {
    let name = normalize(name);
    if name == CORE {
        program.project.core_sdks.extend(pep_440(version));
    } else if let Some(plugin) = name.strip_prefix(PREFIX) {
        program.guess(plugin, pep_440(version), file);
    }
}

fn normalize(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// A Python version as Pulumi's host turns it into semver.
pub fn pep_440(text: &str) -> Option<Version> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^v?([0-9]+(?:\.[0-9]+){0,2})(?:(a|b|rc)([0-9]+))?((?:\.(?:post|dev)[0-9]+)*)(?:\+.*)?$")
            .expect("a tested pattern")
    });
    let parts = PARTS.captures(text)?;
    let pre = parts.get(2).map(|kind| {
        let kind = match kind.as_str() {
            "a" => "alpha",
            "b" => "beta",
            other => other,
        };
        format!("-{kind}.{}", &parts[3])
    });
    let build = parts[4].replacen('.', "+", 1).replace('.', "");
    Version::strict(&format!("{}{}{build}", Version::tolerant(&parts[1])?, pre.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_versions_become_semver() {
        for (python, semver) in
            [("6.1", "6.1.0"), ("6.1.0a4", "6.1.0-alpha.4"), ("1.0.0rc2.post4", "1.0.0-rc.2+post4")]
        {
            assert_eq!(pep_440(python).unwrap().to_string(), semver);
        }
        assert_eq!(pep_440("6.*"), None);
    }
}
