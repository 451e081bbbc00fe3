//! Parses uv.lock and poetry.lock.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::listed_package::PackageInDependencyFile;
use super::version::{CORE_SDK_PACKAGE, normalize_package_name, parse_pep_440};
use crate::core::MachinePath;
use crate::core::text::line_number_at;
use crate::project::read::sdk::program::{ProgramReader, has_pulumi_in_name};
use crate::project::read::sdk::traverse::walk_dependencies;

#[derive(Deserialize)]
struct PythonLockFile {
    #[serde(default)]
    package: Vec<LockFilePackage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LockFilePackage {
    name: String,
    version: String,
    source: LockFilePackageSource,
    dependencies: Option<Dependencies>,
    dev_dependencies: BTreeMap<String, Vec<Dependency>>,
    optional_dependencies: BTreeMap<String, Vec<Dependency>>,
    // Poetry uses the next three fields to decide whether to install a package.
    optional: bool,
    markers: Option<IgnoredAny>,
    groups: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LockFilePackageSource {
    editable: Option<String>,
    r#virtual: Option<String>,
    directory: Option<String>,
    // Only poetry.lock has the next two fields, which give a package's source type and location.
    r#type: String,
    url: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Dependencies {
    Uv(Vec<Dependency>),
    Poetry(BTreeMap<String, IgnoredAny>),
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    #[serde(default)]
    extra: Vec<String>,
}

impl LockFilePackage {
    fn directory(&self) -> Option<&str> {
        let source = &self.source;
        if source.r#type == "directory" {
            return source.url.as_deref();
        }
        source.editable.as_deref().or(source.r#virtual.as_deref()).or(source.directory.as_deref())
    }

    fn uv_dependencies(&self) -> &[Dependency] {
        match &self.dependencies {
            Some(Dependencies::Uv(needs)) => needs,
            _ => &[],
        }
    }

    fn depends_on_core_sdk(&self) -> bool {
        match &self.dependencies {
            Some(Dependencies::Poetry(names)) => names.contains_key(CORE_SDK_PACKAGE),
            _ => self.uv_dependencies().iter().any(|need| need.name == CORE_SDK_PACKAGE),
        }
    }
}

pub fn read_locked_packages(
    program: &mut ProgramReader,
    file: &MachinePath,
    is_needed: bool,
) -> Vec<PackageInDependencyFile> {
    let Some(lock) = program.parse_lock_file(file, is_needed, parse_lock_toml) else {
        return Vec::new();
    };
    let host = program.host;
    let directory_of =
        |it: &LockFilePackage| Some(file.parent().resolve(it.directory()?, &host.platform));
    // uv locks a whole workspace, and lists each member with its directory.
    let manifest = program.find_nearest_file(&["pyproject.toml"]);
    let member = manifest.and_then(|manifest| {
        let member = lock.package.iter().find(|it| directory_of(it) == Some(manifest.parent()))?;
        Some((member, manifest))
    });
    let packages = match member {
        Some((member, manifest)) => {
            packages_needed_by_workspace_member(program, &lock, member, &manifest)
        }
        None => lock.package.iter().collect(),
    };
    let to_listed_package = |package: &LockFilePackage| PackageInDependencyFile {
        name: normalize_package_name(&package.name),
        version: parse_pep_440(&package.version),
        local_source_directory: directory_of(package),
        may_depend_on_core_sdk: package.depends_on_core_sdk(),
        is_unconditional_dependency: !package.optional
            && package.markers.is_none()
            && (package.groups.is_empty() || package.groups.iter().any(|group| group == "main")),
    };
    packages
        .into_iter()
        .filter(|package| package.source.r#virtual.is_none())
        .map(to_listed_package)
        .collect()
}

/// Parses a lock file. The TOML parser's error message is not used, because it quotes values that
/// may be secrets.
fn parse_lock_toml(text: &str) -> Result<PythonLockFile, String> {
    toml::from_str(text).map_err(|error| {
        let line = line_number_at(text, error.span().map_or(0, |span| span.start));
        format!("line {line}: the TOML is invalid, or a field has the wrong type")
    })
}

/// Returns the packages that `uv sync` installs for one member of the workspace.
fn packages_needed_by_workspace_member<'a>(
    program: &mut ProgramReader,
    lock: &'a PythonLockFile,
    member: &'a LockFilePackage,
    manifest: &MachinePath,
) -> Vec<&'a LockFilePackage> {
    let mut by_name = HashMap::<&str, Vec<_>>::new();
    for package in &lock.package {
        by_name.entry(&package.name).or_default().push(package);
    }
    // Each node of the dependency graph is a package name and, optionally, one of its extras.
    let keys = |need: &'a Dependency| {
        let extras = need.extra.iter().map(|extra| Some(extra.as_str()));
        extras.chain([None]).map(|extra| (need.name.as_str(), extra))
    };
    let defaults = default_dependency_groups(program, manifest);
    let groups = member.dev_dependencies.iter();
    let groups = groups.filter(|(name, _)| defaults.as_ref().is_none_or(|it| it.contains(*name)));
    let start = member.uv_dependencies().iter().chain(groups.flat_map(|(_, needs)| needs));
    let mut reached = BTreeSet::new();
    walk_dependencies(start.flat_map(keys).collect(), |&(name, extra)| {
        reached.insert(name);
        let needs = by_name.get(name).into_iter().flatten().flat_map(|package| match extra {
            Some(extra) => package.optional_dependencies.get(extra).map_or(&[][..], Vec::as_slice),
            None => package.uv_dependencies(),
        });
        needs.flat_map(keys).collect()
    });
    let optional = member.dev_dependencies.values().chain(member.optional_dependencies.values());
    for need in optional.flatten() {
        if !reached.contains(&*need.name) && has_pulumi_in_name(&need.name) {
            program.record_skipped_package(
                &need.name,
                "the package is in a group or extra that uv does not install by default",
            );
        }
    }
    lock.package.iter().filter(|package| reached.contains(&*package.name)).collect()
}

/// Returns the dependency groups that uv installs by default. `None` means all groups.
fn default_dependency_groups(
    program: &ProgramReader,
    manifest: &MachinePath,
) -> Option<BTreeSet<String>> {
    let table =
        program.read_text(manifest).ok().and_then(|it| toml::from_str::<toml::Table>(&it).ok());
    match table.as_ref().and_then(|it| it.get("tool")?.get("uv")?.get("default-groups")) {
        Some(groups) => Some(
            groups
                .as_array()?
                .iter()
                .filter_map(|it| it.as_str())
                .map(normalize_package_name)
                .collect(),
        ),
        None => Some(BTreeSet::from(["dev".into()])),
    }
}
