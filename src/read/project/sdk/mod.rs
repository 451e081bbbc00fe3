//! The plugins that a program's packages ask for: from installed packages, or else lock files.

mod dotnet;
mod go;
mod node;
mod node_locks;
mod packages;
mod python;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{MachinePath, Version, mask};
use crate::facts::{Project, Sdk};
use crate::knowledge::plugins::PLUGINS;
use crate::read::{Failure, json_problem};
use crate::sys::yaml::Node;
use crate::sys::{self, Disk};

pub fn read(
    disk: &Disk,
    root: &Node,
    packages: &[&str],
    project: &mut Project,
    failures: &mut Vec<Failure>,
) {
    let main =
        project.file.parent().resolve(root.text_at(&["main"]).unwrap_or("."), &disk.platform);
    let directory = main.ancestors().find(|path| disk.is_directory(path)).unwrap_or(main);
    let runtime = project.runtime.clone();
    let mut program = Program { disk, directory, project, failures };
    match runtime.as_deref() {
        Some("nodejs" | "bun") => node::read(&mut program),
        Some("python") => python::read(&mut program, root),
        Some("go") => go::read(&mut program),
        Some("dotnet") => dotnet::read(&mut program, packages),
        Some("java") => {
            packages::read(&mut program, root);
            program.unknown("only its build tool can list them; `packages:` was read");
        }
        _ => packages::read(&mut program, root),
    }
    project
        .sdks
        .sort_by(|a, b| (&a.package, &a.package_version).cmp(&(&b.package, &b.package_version)));
    project.core_sdks.sort();
    project.core_sdks.dedup();
}

/// The program's files, and where what they show is collected.
struct Program<'a> {
    disk: &'a Disk,
    directory: MachinePath,
    project: &'a mut Project,
    failures: &'a mut Vec<Failure>,
}

impl Program<'_> {
    /// The nearest file of one of these names, at or above the program.
    fn nearest(&self, names: &[&str]) -> Option<MachinePath> {
        let mut files =
            self.directory.ancestors().flat_map(|dir| names.iter().map(move |n| dir.join(n)));
        files.find(|file| self.disk.is_file(file))
    }

    /// `None` for a file that is absent, and also for a malformed one, which is reported.
    fn parse<T>(
        &mut self,
        file: &MachinePath,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = self.disk.is_file(file).then(|| self.disk.read_text(file))?;
        let parsed = text
            .map_err(|error| sys::describe(&error))
            .and_then(|text| parse(&text.replace("\r\n", "\n").replace('\r', "\n")));
        parsed.map_err(|why| self.failures.push(Failure::new(file, why))).ok()
    }

    fn json<T: DeserializeOwned>(&mut self, file: &MachinePath) -> Option<T> {
        self.parse(file, |text| serde_json::from_str(text).map_err(|error| json_problem(&error)))
    }

    fn add(&mut self, sdk: Option<Sdk>) {
        let same = |a: &Sdk, b: &Sdk| {
            (&a.package, &a.package_version, &a.core) == (&b.package, &b.package_version, &b.core)
        };
        if let Some(sdk) = sdk.filter(|sdk| !self.project.sdks.iter().any(|other| same(sdk, other)))
        {
            self.project.sdks.push(sdk);
        }
    }

    /// Adds a package that is only known by its name.
    fn guess(&mut self, name: &str, version: Option<Version>, file: &MachinePath) {
        if !PLUGINS.libraries.has(name) {
            let sdk = Record::implied().sdk(Some(name), version, file);
            self.add(sdk.map(|sdk| Sdk { guessed: true, ..sdk }));
        }
    }

    fn unknown(&mut self, why: &str) {
        self.project.gaps.push(format!("The plugins that the program's SDKs ask for: {why}."));
    }
}

/// `PulumiPluginJSON`, which the SDKs of every language carry.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    resource: bool,
    name: Option<String>,
    version: Option<String>,
    server: Option<String>,
    parameterization: Option<Box<Record>>,
}

impl Record {
    /// For a package that counts as a provider's by its name alone.
    fn implied() -> Self {
        Self { resource: true, ..Self::default() }
    }

    /// `name` and `version` are the package's own, which stand in for what the record omits.
    fn sdk(self, name: Option<&str>, version: Option<Version>, file: &MachinePath) -> Option<Sdk> {
        let stated = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let version_of = |record: &Self| Version::tolerant(record.version.as_deref()?);
        let plugin = stated(&self.name).or(name.map(str::to_owned)).filter(|_| self.resource)?;
        let plugin_version = version_of(&self).or(version)?;
        let generated = self.parameterization.as_deref();
        Some(Sdk {
            package: generated.and_then(|package| stated(&package.name)).unwrap_or(plugin.clone()),
            package_version: generated.and_then(version_of).unwrap_or(plugin_version.clone()),
            plugin,
            plugin_version,
            download_url: stated(&self.server).map(|url| mask::url(&url)),
            file: file.clone(),
            guessed: false,
            core: None,
        })
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Visits each node of a dependency graph once. `visit` returns the node's dependencies.
fn walk<K: Ord + Clone>(mut open: Vec<K>, mut visit: impl FnMut(&K) -> Vec<K>) {
    let mut seen = BTreeSet::new();
    while let Some(key) = open.pop() {
        if seen.insert(key.clone()) {
            open.extend(visit(&key));
        }
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    let manifest =
        serde_json::from_str(r#"{"dependencies": {"@pulumi/eks": "^2.0.0"}}"#).unwrap_or_default();
    for name in node_locks::FILES {
        let _ = node_locks::parse(name, text, "infra", &manifest);
    }
    let _ =
        (go::parse(text), go::release_of(text), python::pep_440(text), python::core_minimum(text));
}
