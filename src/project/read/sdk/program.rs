//! Helpers shared by the SDK readers of all languages.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::plugin_metadata::PluginMetadata;
use crate::core::json::describe_json_error;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::sys::system::{FileKind, WalkAction, WalkOptions};
use crate::core::sys::yaml::YamlNode;
use crate::core::sys::{self, HostSystem};
use crate::core::{InputFailure, MachinePath, Version, text};
use crate::project::facts::{Project, PulumiSdkVersionRequirement, Sdk, SdkFiles};
use crate::project::read::shared_locks::LockFileCache;

/// The size limit for a parsed file, because parsing can use many times the file's size in memory.
/// The largest real lock files are far smaller.
const MAX_FILE_SIZE_MIB: usize = 32;

/// The reason shown to the user when a package is skipped because it is not installed, so its
/// plugin metadata cannot be read, and its name does not reveal which plugin it needs.
pub const NOT_INSTALLED_REASON: &str =
    "the package is not installed, and its name does not identify a plugin";

/// Reads a program's files, and collects the SDKs and problems found in them.
pub struct ProgramReader<'a> {
    pub host: &'a HostSystem,
    /// The parsed Pulumi.yaml.
    pub project_yaml: &'a YamlNode,
    pub directory: MachinePath,
    pub project: &'a mut Project,
    /// The packages whose SDK is generated locally. Their plugin cannot be guessed from the package
    /// name.
    pub packages_with_generated_sdk: HashSet<&'a str>,
    lock_file_cache: &'a LockFileCache,
    failures: &'a mut Vec<InputFailure>,
    unreadable_files: BTreeSet<MachinePath>,
    /// Packages that may have a plugin but could not be read, grouped by reason.
    skipped_packages: BTreeMap<String, BTreeSet<String>>,
}

/// Returns the directory that the program runs in: the project's `main`, or else the directory of
/// Pulumi.yaml.
pub fn program_directory(host: &HostSystem, file: &MachinePath, root: &YamlNode) -> MachinePath {
    let main = file.parent().resolve(root.text_at(&["main"]).unwrap_or("."), &host.platform);
    main.ancestors().find(|path| host.is_directory(path)).unwrap_or(main)
}

impl<'a> ProgramReader<'a> {
    pub fn new(
        host: &'a HostSystem,
        root: &'a YamlNode,
        lock_file_cache: &'a LockFileCache,
        project: &'a mut Project,
        failures: &'a mut Vec<InputFailure>,
    ) -> Self {
        let directory = program_directory(host, &project.file, root);
        Self {
            host,
            project_yaml: root,
            directory,
            project,
            packages_with_generated_sdk: HashSet::new(),
            lock_file_cache,
            failures,
            unreadable_files: BTreeSet::new(),
            skipped_packages: BTreeMap::new(),
        }
    }

    pub fn runtime_option(&self, name: &str) -> Option<&'a str> {
        self.project_yaml.text_at(&["runtime", "options", name]).filter(|value| !value.is_empty())
    }

    /// Finds the nearest file with one of these names, in the program's directory or a parent
    /// directory.
    pub fn find_nearest_file(&self, names: &[&str]) -> Option<MachinePath> {
        self.host.find_nearest_file(&self.directory, names)
    }

    /// Lists a directory's entries, and reports a failure if it cannot be listed.
    pub fn list_directory(&mut self, directory: &MachinePath) -> Vec<MachinePath> {
        let names = self
            .host
            .list_directory(directory)
            .map_err(|error| self.report_read_error(directory, &error));
        names.unwrap_or_default().iter().map(|name| directory.join(name)).collect()
    }

    /// Visits everything under the program's directory, except `.git` and `.pulumi`.
    pub fn walk_program_directory(
        &mut self,
        mut visit: impl FnMut(MachinePath, FileKind) -> WalkAction,
    ) {
        let mut unlisted = 0;
        let start = self.host.path_to_open(&self.directory);
        self.host.system.walk(&start, WalkOptions::WHOLE_TREE, &mut |entry| {
            let Ok(entry) = entry else {
                unlisted += 1;
                return WalkAction::Continue;
            };
            let path = MachinePath::parse(&entry.path.to_string_lossy());
            if entry.depth == 0 {
                WalkAction::Continue
            } else if matches!(path.file_name(), ".git" | ".pulumi") {
                WalkAction::SkipContents
            } else {
                visit(path, entry.kind)
            }
        });
        if unlisted > 0 {
            self.report_incomplete_sdk_list(
                "some of the program's subdirectories could not be listed",
            );
        }
    }

    pub fn report_read_error(&mut self, path: &MachinePath, error: &io::Error) {
        self.report_unreadable_file(path, &sys::describe_io_error(error));
    }

    pub fn report_unreadable_file(&mut self, path: &MachinePath, why: &str) {
        if self.unreadable_files.insert(path.clone()) {
            self.failures.push(InputFailure::new(path, why));
        }
    }

    /// Whether every file could be read. If not, a package that was not found may still be
    /// installed.
    pub fn were_all_files_readable(&self) -> bool {
        self.unreadable_files.is_empty()
    }

    /// Reads a file's text, and converts its line endings to `\n`.
    pub fn read_text(&self, file: &MachinePath) -> Result<String, String> {
        let text = self.host.read_text(file).map_err(|error| sys::describe_io_error(&error))?;
        if text.len() > MAX_FILE_SIZE_MIB << 20 {
            return Err(format!("the file is larger than the limit of {MAX_FILE_SIZE_MIB} MiB"));
        }
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// Parses a file. Returns `None` if the file is missing or malformed, and reports a malformed
    /// file as a failure.
    pub fn parse_file<T>(
        &mut self,
        file: &MachinePath,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        if !self.host.is_file(file) {
            return None;
        }
        self.read_text(file)
            .and_then(|text| parse(&text))
            .map_err(|why| self.report_unreadable_file(file, &why))
            .ok()
    }

    /// Parses a lock file. If `is_needed` is true, an error fails the scan. Otherwise the file is
    /// only compared with the installed packages, so an error is reported as "not checked".
    pub fn parse_lock_file<T: Send + Sync + 'static>(
        &mut self,
        file: &MachinePath,
        is_needed: bool,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<Arc<T>> {
        let read = || self.read_text(file).and_then(|text| parse(&text));
        // Do not cache a lock file in the project's own directory. Other projects rarely share it,
        // so caching would waste memory.
        let is_own = file.parent() == self.directory;
        let parsed = if is_own {
            read().map(Arc::new)
        } else {
            self.lock_file_cache.get_or_parse(file, read)
        };
        match parsed {
            Ok(lock) => return Some(lock),
            Err(why) if is_needed => self.report_unreadable_file(file, &why),
            Err(why) => {
                self.project
                    .not_checked_messages
                    .push(format!("The installed packages were not compared with {file}: {why}."));
            }
        }
        None
    }

    pub fn read_json<T: DeserializeOwned>(&mut self, file: &MachinePath) -> Option<T> {
        self.parse_file(file, |text| {
            serde_json::from_str(text).map_err(|error| describe_json_error(&error))
        })
    }

    /// Adds the SDK that the plugin metadata describes. `package` is the name that the package
    /// manager uses.
    pub fn add_sdk(
        &mut self,
        package: &str,
        metadata: &PluginMetadata,
        info: PackageInfo,
        file: &MachinePath,
    ) {
        match metadata.to_sdk(info.name, info.version, file) {
            Some(sdk) => self.project.sdks.push(Sdk {
                core_sdk_requirement: info.core_sdk_requirement,
                installed_files: info.sdk_files,
                ..sdk
            }),
            None if metadata.needs_provider_plugin => self.record_skipped_package(
                package,
                "the package does not specify a plugin name or version",
            ),
            None => {}
        }
    }

    /// Adds an SDK whose plugin is guessed from the package name.
    pub fn add_guessed_sdk(&mut self, name: &str, version: Option<Version>, file: &MachinePath) {
        if KNOWN_PLUGINS.is_library_without_plugin(name, version.as_ref())
            || self.packages_with_generated_sdk.contains(name)
        {
            return;
        }
        match PluginMetadata::default_for_provider_sdk().to_sdk(Some(name), version, file) {
            Some(sdk) => self.project.sdks.push(Sdk { is_plugin_guessed: true, ..sdk }),
            None => self.record_skipped_package(
                name,
                &format!("{} does not specify an exact package version", file.file_name()),
            ),
        }
    }

    /// Records that stackscan could not determine which plugin, if any, `package` needs. `why` is
    /// the reason shown to the user.
    pub fn record_skipped_package(&mut self, package: &str, why: &str) {
        self.skipped_packages.entry(why.into()).or_default().insert(package.into());
    }

    pub fn report_incomplete_sdk_list(&mut self, why: &str) {
        self.project.not_checked_messages.push(format!(
            "The plugins that the program's SDKs require were not fully checked: {why}."
        ));
    }

    /// Sorts and deduplicates the project's SDKs. Also adds messages to
    /// `project.not_checked_messages` that tell the user which plugin names were guessed and which
    /// packages were skipped.
    pub fn sort_sdks_and_report_unchecked(self) {
        let project = self.project;
        for sdks in [&mut project.sdks, &mut project.sdks_not_loaded_by_program] {
            sort_and_dedup_sdks(sdks);
        }
        project.core_sdk_versions.sort();
        project.core_sdk_versions.dedup();
        let guessed = project.sdks.iter().filter(|sdk| sdk.is_plugin_guessed);
        let guessed: BTreeSet<_> = guessed.map(|sdk| sdk.plugin.clone()).collect();
        if !guessed.is_empty() {
            project.not_checked_messages.push(format!(
                "Could not confirm that the program requires {}. The plugin metadata could not be \
                 read, so each plugin name is a guess based on a package name.",
                format_truncated_package_list(guessed)
            ));
        }
        for (why, packages) in self.skipped_packages {
            project.not_checked_messages.push(format!(
                "Could not check the plugins required by {}: {why}.",
                format_truncated_package_list(packages)
            ));
        }
    }
}

/// The name, version and files of an SDK package. The name and version are used for the plugin if
/// the package's plugin metadata omits them.
#[derive(Default)]
pub struct PackageInfo<'a> {
    pub name: Option<&'a str>,
    pub version: Option<Version>,
    pub core_sdk_requirement: Option<PulumiSdkVersionRequirement>,
    pub sdk_files: Option<SdkFiles>,
}

/// Whether the package name contains "pulumi", as the names of most provider SDKs do.
pub fn has_pulumi_in_name(package: &str) -> bool {
    package.to_lowercase().contains("pulumi")
}

/// Sorts the SDKs and removes duplicates. If the same SDK was both read from plugin metadata and
/// guessed from its package name, the guess is removed.
fn sort_and_dedup_sdks(sdks: &mut Vec<Sdk>) {
    fn dedup_key(sdk: &Sdk) -> (&str, &Version, &str, &Version) {
        (&sdk.package, &sdk.package_version, &sdk.plugin, &sdk.plugin_version)
    }
    fn min_and_found_core_versions(sdk: &Sdk) -> Option<(&Version, &Version)> {
        sdk.core_sdk_requirement.as_ref().map(|core| (&core.min_version, &core.found))
    }
    sdks.sort_by(|a, b| {
        (dedup_key(a), a.is_plugin_guessed, min_and_found_core_versions(a)).cmp(&(
            dedup_key(b),
            b.is_plugin_guessed,
            min_and_found_core_versions(b),
        ))
    });
    sdks.dedup_by(|next, kept| {
        dedup_key(next) == dedup_key(kept)
            && (next.is_plugin_guessed || next.core_sdk_requirement == kept.core_sdk_requirement)
    });
}

/// Formats a list of up to 40 packages that are probably Pulumi SDKs, followed by up to 12 other
/// packages.
fn format_truncated_package_list(packages: BTreeSet<String>) -> String {
    let total = packages.len();
    let (likely, others): (Vec<_>, Vec<_>) =
        packages.into_iter().partition(|name| has_pulumi_in_name(name));
    let mut shown: Vec<_> =
        likely.into_iter().take(40).chain(others.into_iter().take(12)).collect();
    if shown.len() < total {
        shown.push(format!("{} more", total - shown.len()));
    }
    text::join_with_and(shown)
}
