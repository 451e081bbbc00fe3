//! Reads the packages installed in a Python environment.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::listed_package::PackageInDependencyFile;
use super::version::{
    CORE_SDK_PACKAGE, PULUMI_PACKAGE_PREFIX, min_core_sdk_version, normalize_package_name,
    parse_pep_440,
};
use crate::core::MachinePath;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::project::facts::{PulumiSdkVersionRequirement, SdkFiles};
use crate::project::read::sdk::plugin_metadata::PluginMetadata;
use crate::project::read::sdk::program::{PackageInfo, ProgramReader, has_pulumi_in_name};
use crate::project::read::sdk::versions::InstalledPackages;

const PLUGIN_METADATA_FILE: &str = "pulumi-plugin.json";
const NO_METADATA_REASON: &str = "no `pulumi-plugin.json` was found in the package's directory";

/// The contents of `direct_url.json`, which is written when a package is installed from a directory
/// or URL.
#[derive(Deserialize)]
struct DirectUrlFile {
    url: String,
    dir_info: Option<serde::de::IgnoredAny>,
}

pub fn read_installed_packages(
    program: &mut ProgramReader,
    site_packages: &MachinePath,
) -> InstalledPackages {
    let paths = program.list_directory(site_packages);
    let distributions: Vec<_> = (paths.iter())
        .filter_map(|dir| {
            Some((dir, dir.file_name().strip_suffix(".dist-info")?.rsplit_once('-')?))
        })
        .map(|(dir, (name, version))| (dir, normalize_package_name(name), parse_pep_440(version)))
        .collect();
    let core = distributions
        .iter()
        .find(|(_, name, _)| name == CORE_SDK_PACKAGE)
        .and_then(|(.., v)| v.clone());
    program.project.core_sdk_versions.extend(core.clone());
    let editable = find_editable_install_modules(program, site_packages, &paths);
    let mut installed = InstalledPackages::new();
    for (directory, name, version) in distributions {
        let module = name.replace('-', "_");
        let origin = find_local_source_directory(program, directory);
        let sources = origin.iter().flat_map(|it| [it.join(&module), it.join("src").join(&module)]);
        let mut modules = [site_packages.join(&module)]
            .into_iter()
            .chain(editable.get(&module).cloned())
            .chain(sources);
        let found = modules.find_map(|it| {
            Some((program.read_json::<PluginMetadata>(&it.join(PLUGIN_METADATA_FILE))?, it))
        });
        let (mut metadata, root) = found.unzip();
        let plugin = name.strip_prefix(PULUMI_PACKAGE_PREFIX);
        if metadata.is_none()
            && let Some(plugin) = plugin
            && !KNOWN_PLUGINS.is_library_without_plugin(plugin, version.as_ref())
        {
            if origin.is_some()
                || editable.contains_key(&module)
                || program.packages_with_generated_sdk.contains(plugin)
            {
                program.record_skipped_package(&name, NO_METADATA_REASON);
            } else {
                // Infer the plugin from the package name, as Pulumi's Python language host does.
                metadata = Some(PluginMetadata::default_for_provider_sdk());
            }
        }
        let is_pulumi_package = metadata.is_some() || name == CORE_SDK_PACKAGE;
        installed.insert(name.clone(), if is_pulumi_package { version.clone() } else { None });
        let Some(metadata) = metadata else { continue };
        let metadata_file = directory.join("METADATA");
        let at_least =
            program.read_text(&metadata_file).ok().and_then(|text| min_core_sdk_version(&text));
        let core = at_least
            .zip(core.clone())
            .map(|(at_least, found)| PulumiSdkVersionRequirement { min_version: at_least, found });
        let files = root.map(SdkFiles::with_no_missing_modules);
        program.add_sdk(
            &name,
            &metadata,
            PackageInfo {
                name: plugin.or(Some(&name)),
                version,
                core_sdk_requirement: core,
                sdk_files: files,
            },
            &metadata_file,
        );
    }
    installed
}

/// Finds the modules of editable installs, by listing the directories that `.pth` files add to the
/// import path.
fn find_editable_install_modules(
    program: &ProgramReader,
    site_packages: &MachinePath,
    paths: &[MachinePath],
) -> HashMap<String, MachinePath> {
    let host = program.host;
    let mut directories = BTreeSet::new();
    for file in paths.iter().filter(|path| path.file_name().ends_with(".pth")) {
        let text = program.read_text(file).unwrap_or_default();
        let is_path = |line: &&str| {
            !line.is_empty() && !line.starts_with('#') && !line.starts_with("import ")
        };
        directories.extend(
            text.lines().filter(is_path).map(|it| site_packages.resolve(it, &host.platform)),
        );
    }
    let mut modules = HashMap::new();
    for directory in directories {
        for name in host.list_directory(&directory).unwrap_or_default() {
            modules.insert(name.clone(), directory.join(&name));
        }
    }
    modules
}

fn find_local_source_directory(
    program: &ProgramReader,
    distribution: &MachinePath,
) -> Option<MachinePath> {
    let text = program.read_text(&distribution.join("direct_url.json")).ok()?;
    let origin: DirectUrlFile = serde_json::from_str(&text).ok()?;
    origin.dir_info?;
    let path = percent_decode_str(origin.url.strip_prefix("file://")?).decode_utf8_lossy();
    let has_drive = path.get(2..3) == Some(":");
    Some(program.host.absolute_path(if has_drive { path.trim_start_matches('/') } else { &path }))
}

/// Reads a local package that is in the repository but is not installed.
pub fn read_local_package(
    program: &mut ProgramReader,
    package: &PackageInDependencyFile,
    directory: &MachinePath,
) {
    let modules =
        [program.list_directory(directory), program.list_directory(&directory.join("src"))]
            .concat();
    let found = modules.iter().find_map(|module| {
        let file = module.join(PLUGIN_METADATA_FILE);
        Some((
            program.read_json::<PluginMetadata>(&file)?,
            normalize_package_name(module.file_name()),
            file,
        ))
    });
    if let Some((metadata, module, file)) = found {
        let name = module.strip_prefix(PULUMI_PACKAGE_PREFIX).unwrap_or(&module);
        let info = PackageInfo {
            name: Some(name),
            version: package.version.clone(),
            core_sdk_requirement: None,
            sdk_files: Some(SdkFiles::with_no_missing_modules(file.parent())),
        };
        program.add_sdk(&package.name, &metadata, info, &file);
    } else if modules.is_empty() || has_pulumi_in_name(&package.name) {
        program.record_skipped_package(&package.name, NO_METADATA_REASON);
    }
}
