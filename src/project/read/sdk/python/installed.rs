//! The distributions in a Python environment.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::version::{CORE, PREFIX, core_minimum, normalize, pep_440};
use super::wanted::Wanted;
use crate::core::knowledge::plugins::PLUGINS;
use crate::core::{MachinePath, Version};
use crate::project::facts::{CoreNeed, SdkFiles};
use crate::project::read::sdk::program::{Own, Program, is_named_for_pulumi};
use crate::project::read::sdk::record::Record;

const RECORD: &str = "pulumi-plugin.json";
const NO_RECORD: &str = "it comes from a directory in which no pulumi-plugin.json was found";

/// Every distribution by its name. Pulumi's own have their version.
pub type Installed = BTreeMap<String, Option<Version>>;

/// direct_url.json, which an install from a directory or a URL leaves.
#[derive(Deserialize)]
struct Origin {
    url: String,
    dir_info: Option<serde::de::IgnoredAny>,
}

pub fn read(program: &mut Program, site: &MachinePath) -> Installed {
    let paths = program.list(site);
    let distributions: Vec<_> = (paths.iter())
        .filter_map(|dir| {
            Some((dir, dir.file_name().strip_suffix(".dist-info")?.rsplit_once('-')?))
        })
        .map(|(dir, (name, version))| (dir, normalize(name), pep_440(version)))
        .collect();
    let core = distributions.iter().find(|(_, name, _)| name == CORE).and_then(|(.., v)| v.clone());
    program.project.core_sdks.extend(core.clone());
    let editable = editable_modules(program, site, &paths);
    let mut installed = Installed::new();
    for (directory, name, version) in distributions {
        let module = name.replace('-', "_");
        let origin = source_directory(program, directory);
        let sources = origin.iter().flat_map(|it| [it.join(&module), it.join("src").join(&module)]);
        let mut modules =
            [site.join(&module)].into_iter().chain(editable.get(&module).cloned()).chain(sources);
        let found = modules.find_map(|it| Some((program.json::<Record>(&it.join(RECORD))?, it)));
        let (mut record, root) = found.unzip();
        let plugin = name.strip_prefix(PREFIX);
        if record.is_none()
            && let Some(plugin) = plugin
            && !PLUGINS.is_library(plugin, version.as_ref())
        {
            if origin.is_some()
                || editable.contains_key(&module)
                || program.generated.contains(plugin)
            {
                program.name_unread(&name, NO_RECORD);
            } else {
                // The host goes by the name too.
                record = Some(Record::implied());
            }
        }
        let is_pulumis = record.is_some() || name == CORE;
        installed.insert(name.clone(), if is_pulumis { version.clone() } else { None });
        let Some(record) = record else { continue };
        let metadata = directory.join("METADATA");
        let at_least = program.text(&metadata).ok().and_then(|text| core_minimum(&text));
        let core = at_least.zip(core.clone()).map(|(at_least, found)| CoreNeed { at_least, found });
        let files = root.map(SdkFiles::whole);
        program.add(
            &name,
            &record,
            Own { name: plugin.or(Some(&name)), version, core, files },
            &metadata,
        );
    }
    installed
}

/// The modules in the directories that `.pth` files add to the import path.
fn editable_modules(
    program: &Program,
    site: &MachinePath,
    paths: &[MachinePath],
) -> HashMap<String, MachinePath> {
    let host = program.host;
    let mut directories = BTreeSet::new();
    for file in paths.iter().filter(|path| path.file_name().ends_with(".pth")) {
        let text = program.text(file).unwrap_or_default();
        let is_path = |line: &&str| {
            !line.is_empty() && !line.starts_with('#') && !line.starts_with("import ")
        };
        directories.extend(text.lines().filter(is_path).map(|it| site.resolve(it, &host.platform)));
    }
    let mut modules = HashMap::new();
    for directory in directories {
        for name in host.names(&directory).unwrap_or_default() {
            modules.insert(name.clone(), directory.join(&name));
        }
    }
    modules
}

fn source_directory(program: &Program, distribution: &MachinePath) -> Option<MachinePath> {
    let text = program.text(&distribution.join("direct_url.json")).ok()?;
    let origin: Origin = serde_json::from_str(&text).ok()?;
    origin.dir_info?;
    let path = percent_decode_str(origin.url.strip_prefix("file://")?).decode_utf8_lossy();
    let has_drive = path.get(2..3) == Some(":");
    Some(program.host.absolute(if has_drive { path.trim_start_matches('/') } else { &path }))
}

/// Reads a package that lies in the repository and is not installed.
pub fn read_directory(program: &mut Program, package: &Wanted, directory: &MachinePath) {
    let modules = [program.list(directory), program.list(&directory.join("src"))].concat();
    let found = modules.iter().find_map(|module| {
        let file = module.join(RECORD);
        Some((program.json::<Record>(&file)?, normalize(module.file_name()), file))
    });
    if let Some((record, module, file)) = found {
        let name = module.strip_prefix(PREFIX).unwrap_or(&module);
        let own = Own {
            name: Some(name),
            version: package.version.clone(),
            core: None,
            files: Some(SdkFiles::whole(file.parent())),
        };
        program.add(&package.name, &record, own, &file);
    } else if modules.is_empty() || is_named_for_pulumi(&package.name) {
        program.name_unread(&package.name, NO_RECORD);
    }
}
