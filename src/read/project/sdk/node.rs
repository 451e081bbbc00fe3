//! Node packages, resolved as Node does it: upwards, and from a link's target. That finds hoisted
//! and pnpm packages, which the CLI's own downward scan misses though the program loads them.

use serde::Deserialize;

use super::node_locks;
use super::node_manifest::{CORE, Manifest, SCOPE};
use super::program::Program;
use super::record::Record;
use super::traverse::walk;
use crate::base::{MachinePath, Version, text};
use crate::facts::{CoreNeed, Sdk};

pub fn read(program: &mut Program) {
    let file = program.nearest(&["package.json"]);
    let manifest: Manifest = file.as_ref().and_then(|file| program.json(file)).unwrap_or_default();
    let root = file.as_ref().map_or(program.directory.clone(), MachinePath::parent);
    let real_root = program.host.real_path(&root).unwrap_or(root.clone());
    let requirements = manifest.requirements(true);
    let (mut start, mut absent) = (installed_below(program, &program.directory), Vec::new());
    for name in requirements.keys() {
        match resolve(program, &real_root, name) {
            Some(directory) => start.push(directory),
            None if name.starts_with(SCOPE) => absent.push(*name),
            None => {}
        }
    }
    walk(start, |directory| visit(program, directory));
    let nothing_installed = program.project.sdks.is_empty() && program.project.core_sdks.is_empty();
    if absent.is_empty() && !nothing_installed || node_locks::read(program, &root, &manifest) {
        return;
    }
    absent.retain(|name| match (Version::strict(requirements[name]), &file) {
        (Some(version), Some(file)) => {
            program.guess(&name[SCOPE.len()..], Some(version), file);
            false
        }
        _ => true,
    });
    if file.is_none() {
        program.unknown("no package.json was found");
    } else if !absent.is_empty() {
        program.unknown(&format!(
            "{} is neither installed nor locked; run `pulumi install`",
            text::list(absent)
        ));
    }
}

fn visit(program: &mut Program, directory: &MachinePath) -> Vec<MachinePath> {
    let file = directory.join("package.json");
    let Some(manifest) = installed(program, directory) else { return Vec::new() };
    let version = manifest.version.as_deref().and_then(Version::tolerant);
    let name = manifest.name.as_deref().unwrap_or_default();
    if name == CORE {
        program.project.core_sdks.extend(version);
        return Vec::new();
    }
    let requirements = manifest.requirements(false);
    let record = Record::deserialize(&manifest.pulumi).unwrap_or_default();
    let sdk = record.sdk(name.strip_prefix(SCOPE), version, &file);
    // Following every package would read thousands of files that cannot lead to a provider.
    let is_workspace = !directory.names().any(|name| name == "node_modules");
    if sdk.is_none()
        && !is_workspace
        && !requirements.keys().any(|name| name.starts_with("@pulumi"))
    {
        return Vec::new();
    }
    let core = resolve(program, directory, CORE).and_then(|core| {
        let found = Version::tolerant(&installed(program, &core)?.version?)?;
        let at_least = requirements.get(CORE).and_then(|range| lowest(range));
        Some(CoreNeed { at_least: at_least.unwrap_or(Version::new(0, 0, 0)), found })
    });
    program.add(sdk.map(|sdk| Sdk { core, ..sdk }));
    let required = requirements.keys().filter_map(|name| resolve(program, directory, name));
    required.chain(installed_below(program, directory)).collect()
}

/// Other people's packages may be odd in any way, so a malformed one is passed over.
fn installed(program: &Program, directory: &MachinePath) -> Option<Manifest> {
    serde_json::from_str(&program.host.read_text(&directory.join("package.json")).ok()?).ok()
}

fn resolve(program: &Program, from: &MachinePath, name: &str) -> Option<MachinePath> {
    let host = program.host;
    let mut places =
        from.ancestors().map(|dir| dir.join("node_modules").resolve(name, &host.platform));
    host.real_path(&places.find(|place| host.is_file(&place.join("package.json")))?)
}

/// The packages in a directory's own `node_modules`, which the CLI asks for even if unused.
fn installed_below(program: &Program, directory: &MachinePath) -> Vec<MachinePath> {
    let below = |directory: MachinePath| {
        let names = program.host.names(&directory).unwrap_or_default();
        names
            .into_iter()
            .filter(|name| !name.starts_with('.'))
            .map(move |name| directory.join(&name))
    };
    below(directory.join("node_modules"))
        .flat_map(|path| {
            if path.file_name().starts_with('@') { below(path).collect() } else { vec![path] }
        })
        .filter_map(|path| program.host.real_path(&path))
        .collect()
}

/// The lowest version that an npm range such as `^3.142.0 || >=4` allows.
fn lowest(range: &str) -> Option<Version> {
    let start = |alternative: &str| {
        let version =
            alternative.trim_start_matches([' ', '^', '~', '>', '=']).split(' ').next()?;
        Version::tolerant(version.trim_end_matches(".x"))
    };
    range.split("||").map(start).min().flatten()
}
