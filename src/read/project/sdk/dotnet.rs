//! .NET packages, from the last restore, the lock file or the project file.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::program::Program;
use super::record::Record;
use super::traverse::members;
use crate::base::{MachinePath, Version};
use crate::knowledge::plugins::PLUGINS;

const PREFIX: &str = "pulumi.";

/// Package ids with their versions.
type Packages = Vec<(String, String)>;

pub fn read(program: &mut Program, known_names: &[&str]) {
    let assets = program.directory.join("obj").join("project.assets.json");
    let lock = program.directory.join("packages.lock.json");
    let host = program.host;
    let default_cache = host.non_empty_variable("NUGET_PACKAGES").map(|cache| host.absolute(cache));
    let default_cache =
        default_cache.or(host.home_variable().map(|h| h.join(".nuget").join("packages")));
    let mut caches = Vec::from_iter(default_cache);
    let (file, packages): (_, Packages) = if let Some(restored) = program.json::<Value>(&assets) {
        caches.splice(..0, members(&restored["packageFolders"]).map(|(dir, _)| host.absolute(dir)));
        let ids =
            members(&restored["libraries"]).filter(|(_, library)| library["type"] != "project");
        (
            assets,
            ids.filter_map(|(id, _)| id.split_once('/'))
                .map(|(id, v)| (id.into(), v.into()))
                .collect(),
        )
    } else if let Some(locked) = program.json::<Value>(&lock) {
        let entries =
            members(&locked["dependencies"]).flat_map(|(_, framework)| members(framework));
        (
            lock,
            entries
                .filter_map(|(id, at)| Some((id.clone(), at["resolved"].as_str()?.into())))
                .collect(),
        )
    } else {
        program.unknown("only direct references can be told before `dotnet restore`");
        let Some(references) = references(program) else { return };
        references
    };
    for (id, version) in packages {
        let (id, parsed) = (id.to_lowercase(), Version::tolerant(&version));
        let name = id.strip_prefix(PREFIX).map(|name| with_hyphens(name, known_names));
        let mut copies = caches.iter().map(|cache| cache.join(&id).join(&version.to_lowercase()));
        if let Some(package) = copies.find(|package| host.is_directory(package)) {
            let record = record(program, &package.join("content"));
            program.add(record.and_then(|record| record.sdk(name.as_deref(), parsed, &file)));
        } else if let Some(name) = name {
            program.guess(&name, parsed, &file);
        }
    }
}

fn references(program: &mut Program) -> Option<(MachinePath, Packages)> {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<PackageReference\s+Include="([^"]+)"\s+Version="\[?([^"\]]+)"#)
            .expect("a tested pattern")
    });
    let names = program.host.names(&program.directory).ok()?;
    let is_project =
        |name: &&String| [".csproj", ".fsproj", ".vbproj"].iter().any(|end| name.ends_with(end));
    let file = program.directory.join(names.iter().find(is_project)?);
    let find = |text: &str| {
        Ok(REFERENCE.captures_iter(text).map(|at| (at[1].into(), at[2].into())).collect())
    };
    program.parse(&file, find).map(|packages| (file, packages))
}

/// `version.txt` holds a version, or a name and a version. With neither file, it is no plugin.
fn record(program: &mut Program, content: &MachinePath) -> Option<Record> {
    let text = program.host.read_text(&content.join("version.txt")).ok();
    let mut lines = text.iter().flat_map(|text| text.split_whitespace().rev()).map(str::to_owned);
    let (version, name) = (lines.next(), lines.next());
    let record =
        program.json(&content.join("pulumi-plugin.json")).or(text.map(|_| Record::implied()))?;
    Some(Record { name: record.name.or(name), version: record.version.or(version), ..record })
}

/// `azurenative` is the plugin `azure-native`.
fn with_hyphens(name: &str, known_names: &[&str]) -> String {
    let mut names =
        known_names.iter().copied().chain(PLUGINS.first_party.entries.iter().map(String::as_str));
    names.find(|known| known.replace('-', "") == name).unwrap_or(name).into()
}
