//! Reads a Go program's SDKs from `go.mod`, `go.work` and any downloaded or vendored modules.

use std::collections::{BTreeSet, HashMap};

use super::go_mod::{self, GoMod, ModuleRequirement, module_version_to_plugin_version};
use super::plugin_metadata::PluginMetadata;
use super::program::{PackageInfo, ProgramReader, has_pulumi_in_name};
use crate::core::{MachinePath, Version};
use crate::project::facts::SdkFiles;

/// Pulumi's core SDK and its dependencies, which have no plugin.
const CORE_SDK_MODULE_PREFIXES: [&str; 3] =
    ["github.com/pulumi/pulumi/", "github.com/pulumi/esc", "github.com/pulumi/appdash"];

/// A syntactically valid go.mod or go.work file.
struct GoModuleFile {
    path: MachinePath,
    text: String,
}

impl GoModuleFile {
    fn read(program: &mut ProgramReader, path: MachinePath) -> Option<Self> {
        let text =
            program.parse_file(&path, |text| go_mod::parse(text).map(|_| text.to_owned()))?;
        Some(Self { path, text })
    }

    fn parsed(&self) -> GoMod<'_> {
        go_mod::parse(&self.text).unwrap_or_default()
    }
}

enum ModuleReplacement<'a> {
    Directory(MachinePath),
    Module(&'a str, &'a str),
}

/// The combined requirements and replacements of all go.mod and go.work files in a build.
#[derive(Default)]
struct ResolvedModules<'a> {
    /// The `replace` directives, keyed by module or by module and version.
    replacements: HashMap<Vec<&'a str>, ModuleReplacement<'a>>,
    /// For each dependency, the highest version that any go.mod in the workspace requires.
    versions: HashMap<&'a str, &'a str>,
}

pub fn read_go_sdks(program: &mut ProgramReader) {
    let Some(path) = program.find_nearest_file(&["go.mod"]) else {
        return program.report_incomplete_sdk_list("no `go.mod` was found");
    };
    let Some(own_go_mod) = GoModuleFile::read(program, path) else { return };
    let workspace = read_workspace_files(program, &own_go_mod.path);
    let files = if workspace.is_empty() { std::slice::from_ref(&own_go_mod) } else { &workspace };
    let resolved = merge_module_files(program, files);
    for requirement in own_go_mod.parsed().requirements {
        if !CORE_SDK_MODULE_PREFIXES.iter().any(|core| requirement.module.starts_with(core)) {
            add_sdk_for_go_module(program, &resolved, &requirement, &own_go_mod.path);
        }
    }
}

/// Returns the go.mod of each module in the program's workspace, followed by go.work. Empty if the
/// program is not in a workspace.
fn read_workspace_files(
    program: &mut ProgramReader,
    own_go_mod: &MachinePath,
) -> Vec<GoModuleFile> {
    let host = program.host;
    let path = match host.non_empty_env_var("GOWORK") {
        Some("off") => None,
        Some("auto") | None => program.find_nearest_file(&["go.work"]),
        Some(path) => Some(host.absolute_path(path)),
    };
    let Some(work) = path.and_then(|path| GoModuleFile::read(program, path)) else {
        return Vec::new();
    };
    let go_mod_in = |dir| work.path.parent().resolve(dir, &host.platform).join("go.mod");
    let members: BTreeSet<_> =
        work.parsed().workspace_directories.into_iter().map(go_mod_in).collect();
    if !members.contains(own_go_mod) {
        return Vec::new();
    }
    members.into_iter().filter_map(|path| GoModuleFile::read(program, path)).chain([work]).collect()
}

/// Merges the requirements and replacements of go.mod and go.work files. A `replace` directive in a
/// later file overrides one in an earlier file.
fn merge_module_files<'a>(
    program: &ProgramReader,
    files: &'a [GoModuleFile],
) -> ResolvedModules<'a> {
    let mut resolved = ResolvedModules::default();
    for file in files {
        let parsed = file.parsed();
        let home = file.path.parent();
        for ModuleRequirement { module, version, .. } in parsed.requirements {
            let highest = resolved.versions.entry(module).or_insert(version);
            if Version::parse_tolerant(version) > Version::parse_tolerant(highest) {
                *highest = version;
            }
        }
        for (old, new) in parsed.replace_directives {
            let replacement = match new[..] {
                [path] => ModuleReplacement::Directory(home.resolve(path, &program.host.platform)),
                [module, version] => ModuleReplacement::Module(module, version),
                _ => continue,
            };
            resolved.replacements.insert(old, replacement);
        }
        resolved.replacements.insert(vec![parsed.module_path], ModuleReplacement::Directory(home));
    }
    resolved
}

fn add_sdk_for_go_module(
    program: &mut ProgramReader,
    resolved: &ResolvedModules,
    required: &ModuleRequirement,
    file: &MachinePath,
) {
    let host = program.host;
    let module = required.module;
    let version = resolved.versions.get(module).copied().unwrap_or(required.version);
    let replacement = [vec![module, version], vec![module]];
    let replacement = replacement.iter().find_map(|old| resolved.replacements.get(old));
    let (source, version) = match replacement {
        Some(ModuleReplacement::Directory(directory)) => (Some(directory.clone()), version),
        Some(&ModuleReplacement::Module(other, version)) => {
            (module_cache_path(program, other, version), version)
        }
        None => (module_cache_path(program, module, version), version),
    };
    let vendored = file.parent().join("vendor").resolve(module, &host.platform);
    let copies: Vec<_> =
        [vendored.clone()].into_iter().chain(source).filter(|it| host.is_directory(it)).collect();
    let version = module_version_to_plugin_version(version);
    if let Some((metadata, root)) =
        copies.iter().find_map(|copy| read_plugin_metadata(program, copy))
    {
        let repository = module.split('/').nth(2).and_then(|name| name.split_once('-'));
        let name = plugin_name_of_module(module).or(repository.map(|(_, name)| name));
        // The SDK's files may be incomplete: vendoring keeps only the packages that the program
        // imports, and the Azure Native SDK has a separate module for each service.
        let is_partial =
            root.ancestors().any(|it| it == vendored) || module.contains("azure-native-sdk");
        let files = Some(SdkFiles { root_directory: root, has_missing_modules: is_partial });
        program.add_sdk(
            module,
            &metadata,
            PackageInfo { name, version, core_sdk_requirement: None, sdk_files: files },
            file,
        );
    } else if let Some(name) = plugin_name_of_module(module) {
        program.add_guessed_sdk(name, version, file);
    } else if copies.is_empty() && (!required.is_indirect || has_pulumi_in_name(module)) {
        program
            .record_skipped_package(module, "the module is not downloaded; run `go mod download`");
    }
}

fn module_cache_path(program: &ProgramReader, module: &str, version: &str) -> Option<MachinePath> {
    let host = program.host;
    let gopath =
        host.path_in_env_var("GOPATH").or_else(|| Some(host.home_from_environment()?.join("go")));
    let cache =
        host.path_in_env_var("GOMODCACHE").or_else(|| Some(gopath?.join("pkg").join("mod")))?;
    let escape = |c: char| {
        if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() }
    };
    Some(cache.resolve(
        &format!("{module}@{version}").chars().map(escape).collect::<String>(),
        &host.platform,
    ))
}

/// Finds a module's `pulumi-plugin.json`. Returns its contents and its directory.
fn read_plugin_metadata(
    program: &mut ProgramReader,
    module: &MachinePath,
) -> Option<(PluginMetadata, MachinePath)> {
    let below = |dir: &MachinePath| -> Vec<_> {
        program
            .host
            .list_directory(dir)
            .unwrap_or_default()
            .iter()
            .map(|name| dir.join(name))
            .collect()
    };
    let directories =
        [vec![module.clone(), module.join("go")], below(&module.join("go")), below(module)];
    directories.concat().into_iter().find_map(|directory| {
        Some((program.read_json(&directory.join("pulumi-plugin.json"))?, directory))
    })
}

/// Returns the plugin name for `github.com/<owner>/pulumi-<name>/sdk`, or for a service module of
/// the Azure Native SDK.
fn plugin_name_of_module(module: &str) -> Option<&str> {
    let mut segments = module.split('/').skip(2);
    match segments.next()?.strip_prefix("pulumi-")? {
        "azure-native-sdk" => Some("azure-native"),
        name => (segments.next() == Some("sdk")).then_some(name),
    }
}
