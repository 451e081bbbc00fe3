//! One copy of a plugin, and what is known about it.

use super::setup::LookupContext;
use crate::core::knowledge::CliBehavior;
use crate::core::search::ExecutableStatus;
use crate::core::{MachinePath, Platform, Source, Version};
use crate::plugins::facts::{
    BinaryDefect, Kind, PluginBinary, PluginFolder, PluginLookupRequest, PulumiPluginYaml,
};

/// One copy of a plugin, found in a location that Pulumi searches.
#[derive(Debug, Clone)]
pub struct PluginCopy {
    pub search_location: Source,
    /// The path of the plugin's executable. `None` if Pulumi connects to a plugin that is already
    /// running, as with `PULUMI_DEBUG_PROVIDERS`. Also `None` for a cache entry that is known only
    /// from CLI output such as `pulumi plugin ls`.
    pub path: Option<MachinePath>,
    /// The name of the cache entry, and the version in that name.
    pub cache_entry_name_and_version: Option<(String, Version)>,
    /// The line number of the plugin's entry in the project file.
    pub project_file_line: Option<usize>,
    pub binary: PluginBinary,
    pub pulumi_plugin_yaml: Option<PulumiPluginYaml>,
    /// Whether an executable file exists at `path`.
    pub has_executable_file: bool,
    /// Whether this plugin file ships in the CLI's directory. This is true even if Pulumi reaches
    /// the file through PATH or a shim.
    pub is_bundled_with_cli: bool,
}

impl PluginCopy {
    pub(super) fn new_without_executable(source: Source, why_no_version: &str) -> Self {
        Self {
            search_location: source,
            path: None,
            cache_entry_name_and_version: None,
            project_file_line: None,
            binary: PluginBinary::with_unknown_version(why_no_version),
            pulumi_plugin_yaml: None,
            has_executable_file: false,
            is_bundled_with_cli: false,
        }
    }

    pub(super) fn from_executable_path(
        source: Source,
        path: MachinePath,
        state: Option<ExecutableStatus>,
        context: LookupContext,
    ) -> Self {
        let uninspected = Self::new_without_executable(source, "the binary was not inspected");
        let binary = match state {
            Some(ExecutableStatus::Executable) => context.machine.binaries.get(&path).cloned(),
            Some(ExecutableStatus::NotExecutable) => {
                Some(PluginBinary::from_defect(BinaryDefect::NotExecutable))
            }
            _ => Some(PluginBinary::from_defect(BinaryDefect::Absent)),
        };
        Self {
            path: Some(path),
            has_executable_file: state == Some(ExecutableStatus::Executable),
            binary: binary.unwrap_or(uninspected.binary.clone()),
            ..uninspected
        }
    }

    /// Describes the executable that Pulumi starts from a plugin's own directory. Pulumi ignores
    /// the Windows `PATHEXT` variable when it searches such a directory.
    pub(super) fn from_plugin_directory(
        source: Source,
        contents: &PluginFolder,
        request: &PluginLookupRequest,
        context: LookupContext,
    ) -> Self {
        let extensions: &[&str] = if !context.platform.is_windows() {
            &[""]
        } else if context.cli_behaviors.has_behavior(CliBehavior::CmdFilesInCache) {
            &[".exe", ".cmd"]
        } else {
            &[".exe"]
        };
        let names: Vec<_> = extensions.iter().map(|ext| request.executable_name() + ext).collect();
        let file = names.iter().find_map(|name| contents.listing.find_file(name, context.platform));
        let path = contents.listing.path.join(file.map_or(&names[0], |file| &file.name));
        let mut copy =
            Self::from_executable_path(source, path, file.map(|file| file.state), context);
        let may_be_script = copy.binary.defect == Some(BinaryDefect::Absent)
            && request.kind != Kind::Language
            && context.cli_behaviors.has_behavior(CliBehavior::RunsPluginsFromSource);
        if contents.listing.files.reason_if_unknown().is_some() {
            copy.binary =
                PluginBinary::with_unknown_version("the plugin's directory cannot be listed");
        } else if let Some(script) = &contents.script
            && may_be_script
        {
            copy.pulumi_plugin_yaml = Some(script.clone());
            copy.binary = match script.runtime {
                Some(_) => PluginBinary::with_unknown_version(
                    "the plugin is a script that a language host runs",
                ),
                None => PluginBinary::from_defect(BinaryDefect::NoRuntime),
            };
        }
        copy
    }

    /// The version that this copy reports, if it is known and not empty.
    pub fn version(&self) -> Option<&Version> {
        self.binary.version.get()?.as_ref()
    }

    /// Whether a machine with the given platform can run this copy, natively or by emulation.
    pub fn supports_platform(&self, platform: &Platform) -> bool {
        let built_for = &self.binary.built_for;
        built_for.is_empty()
            || built_for
                .iter()
                .any(|it| platform.runs_natively(it) || platform.runs_under_emulation(it))
    }

    pub fn can_start_on(&self, platform: &Platform) -> bool {
        self.binary.defect.is_none() && self.supports_platform(platform)
    }
}
