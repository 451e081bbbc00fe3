//! One test for each rule that Pulumi follows when it searches for a plugin.

use proptest::prelude::*;

use super::*;
use crate::core::knowledge::CliBehaviors;
use crate::core::search::{
    DirectoryEntry, DirectoryListing, ExecutableStatus, SearchPath, SearchPathEntry,
    split_pathext_variable,
};
use crate::core::{MachinePath, MaybeKnown, Platform};
use crate::plugins::facts::{
    AttachedPlugin, BinaryDefect, CacheEntry, Machine, PluginBinary, PluginFolder,
    PulumiEnvVarSettings, PulumiPluginYaml,
};
use crate::project::facts::{LocalPlugin, LocalPluginFolder};

const PLUGIN_FILE_NAME: &str = "pulumi-resource-acme";

struct LookupFixture {
    machine: Machine,
    local_plugins: Vec<LocalPlugin>,
    cli: &'static str,
    platform: Platform,
    request: PluginLookupRequest,
}

fn directory_listing(path: &str, names: &[&str], state: ExecutableStatus) -> DirectoryListing {
    let file = |name: &&str| DirectoryEntry { name: (*name).into(), state, real_path: None };
    DirectoryListing {
        path: MachinePath::parse(path),
        files: MaybeKnown::Is(names.iter().map(file).collect()),
    }
}

fn plugin_folder(path: &str) -> PluginFolder {
    PluginFolder {
        listing: directory_listing(path, &[PLUGIN_FILE_NAME], ExecutableStatus::Executable),
        script: None,
    }
}

/// Builds a Linux machine with nothing on PATH and the `cached` versions of acme in its cache, and
/// a request for acme at `version`. An empty `version` requests any version.
fn fixture_requesting_version(version: &str, cached: &[&str]) -> LookupFixture {
    let entry = |version: &&str| CacheEntry {
        name: format!("resource-acme-v{version}"),
        contents: Some(plugin_folder(&format!("/cache/{version}"))),
        is_symlink: false,
        is_partly_installed: false,
        size_in_bytes: None,
    };
    let mut entries: Vec<_> = cached.iter().map(entry).collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    let machine = Machine {
        plugin_files_beside_cli: MaybeKnown::Is(directory_listing(
            "/cli",
            &[],
            ExecutableStatus::Executable,
        )),
        settings: MaybeKnown::Is(PulumiEnvVarSettings::default()),
        search_path: MaybeKnown::Is(SearchPath {
            entries: vec![],
            executable_extensions: vec![],
            allows_relative_entries: false,
        }),
        cache: MaybeKnown::Is(entries),
        ..Machine::unknown("")
    };
    let request = PluginLookupRequest::new_needed_regardless_of_state(
        Kind::Resource,
        "acme",
        Version::parse_tolerant(version),
    );
    LookupFixture {
        machine,
        local_plugins: vec![],
        cli: "3.259.0",
        platform: Platform::new("linux", "amd64"),
        request,
    }
}

fn fixture_with_requested_version_cached() -> LookupFixture {
    fixture_requesting_version("2.4.0", &["2.4.0"])
}

impl LookupFixture {
    fn with_cli_version(self, cli: &'static str) -> Self {
        Self { cli, ..self }
    }

    fn on_windows(mut self) -> Self {
        self.platform = Platform::new("windows", "amd64");
        self.search_path().executable_extensions = split_pathext_variable(None);
        self
    }

    fn search_path(&mut self) -> &mut SearchPath {
        let MaybeKnown::Is(search_path) = &mut self.machine.search_path else { unreachable!() };
        search_path
    }

    fn with_path_entry(mut self, folder: DirectoryListing, is_relative: bool) -> Self {
        self.search_path().entries.push(SearchPathEntry { folder, is_relative });
        self
    }

    fn with_plugin_on_path(self, directory: &str) -> Self {
        let file = self.request.executable_name();
        self.with_path_entry(
            directory_listing(directory, &[&file], ExecutableStatus::Executable),
            false,
        )
    }

    fn with_setting(mut self, change: fn(&mut PulumiEnvVarSettings)) -> Self {
        let MaybeKnown::Is(settings) = &mut self.machine.settings else { unreachable!() };
        change(settings);
        self
    }

    fn with_changed_cache_entry(mut self, change: fn(&mut CacheEntry)) -> Self {
        let MaybeKnown::Is(entries) = &mut self.machine.cache else { unreachable!() };
        change(&mut entries[0]);
        self
    }

    fn with_project_entry(mut self, change: fn(&mut LocalPlugin)) -> Self {
        let at = |path| LocalPluginFolder { exists: true, contents: plugin_folder(path) };
        let mut entry = LocalPlugin {
            kind: Kind::Resource,
            name: "acme".into(),
            version: None,
            has_invalid_version: false,
            is_declared_under_packages: false,
            is_from_component_plugin_yaml: false,
            line: 1,
            folder_relative_to_project_root: at("/project"),
            folder_relative_to_working_directory: Some(at("/here")),
        };
        change(&mut entry);
        self.local_plugins.push(entry);
        self
    }

    fn with_plugin_beside_cli(mut self, kind: Kind, name: &str) -> Self {
        self.request = PluginLookupRequest::new_needed_regardless_of_state(kind, name, None);
        self.machine.plugin_files_beside_cli = MaybeKnown::Is(directory_listing(
            "/cli",
            &[&self.request.executable_name()],
            ExecutableStatus::Executable,
        ));
        self
    }

    fn run_lookup(&self) -> (PluginLookupResult, Option<String>) {
        let rules = CliBehaviors::for_cli(&self.cli.parse().unwrap());
        let context = LookupContext {
            machine: &self.machine,
            cache: &CacheIndex::new(&self.machine, &rules, 1),
            local_plugins: &self.local_plugins,
            cli_behaviors: &rules,
            platform: &self.platform,
        };
        let lookup = look_up_plugin(&self.request, context);
        let warning = lookup.version_warning(&self.request, context);
        (lookup, warning)
    }

    fn selected_copy(&self) -> PluginCopy {
        self.run_lookup().0.selected_copy.unwrap()
    }

    /// Returns the directory of the selected copy. If there is no directory, returns a word such as
    /// `attach` or `none`.
    fn describe_selected_copy(&self) -> String {
        let lookup = self.run_lookup().0;
        let path = lookup.selected_copy.as_ref().and_then(|selected| selected.path.as_ref());
        path.map_or(lookup.selected_plugin_source().to_string(), |path| path.parent().to_string())
    }

    fn warning_if_plugin_reports_version(mut self, version: &str) -> Option<String> {
        let binary =
            PluginBinary::from_reported_version(MaybeKnown::Is(Version::parse_tolerant(version)));
        self.machine.binaries.insert(self.selected_copy().path.unwrap(), binary);
        self.run_lookup().1
    }
}

#[test]
fn an_attached_process_is_preferred_to_every_other_copy() {
    let attach: fn(&mut PulumiEnvVarSettings) =
        |s| s.attached_providers.push(AttachedPlugin { name: "acme".into(), port: Some(9) });
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_project_entry(|_| {})
            .with_setting(attach)
            .describe_selected_copy(),
        "attach"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_setting(attach)
            .with_cli_version("3.29.0")
            .describe_selected_copy(),
        "/cache/2.4.0"
    );
}

#[test]
fn a_plugin_in_the_project_file_is_preferred_to_a_copy_on_path() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_on_path("/bin")
            .with_project_entry(|_| {})
            .describe_selected_copy(),
        "/project"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_on_path("/bin")
            .with_project_entry(|_| {})
            .with_cli_version("3.36.0")
            .describe_selected_copy(),
        "/bin"
    );
}

#[test]
fn a_project_entry_for_another_version_is_skipped() {
    let other: fn(&mut LocalPlugin) = |entry| entry.version = "2.1.0".parse().ok();
    assert_eq!(
        fixture_with_requested_version_cached().with_project_entry(other).describe_selected_copy(),
        "/cache/2.4.0"
    );
    assert_eq!(
        fixture_requesting_version("", &["2.4.0"])
            .with_project_entry(other)
            .describe_selected_copy(),
        "/project"
    );
}

#[test]
fn older_clis_read_project_paths_from_the_working_directory() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_project_entry(|_| {})
            .with_cli_version("3.107.0")
            .describe_selected_copy(),
        "/here"
    );
}

#[test]
fn local_packages_are_used_from_cli_3_157() {
    let fixture = || {
        fixture_with_requested_version_cached()
            .with_project_entry(|entry| entry.is_declared_under_packages = true)
    };
    assert_eq!(fixture().with_cli_version("3.157.0").describe_selected_copy(), "/project");
    assert_eq!(fixture().with_cli_version("3.156.0").describe_selected_copy(), "/cache/2.4.0");
}

#[test]
fn local_plugins_do_not_apply_to_a_stack_of_another_project() {
    let mut fixture = fixture_with_requested_version_cached().with_project_entry(|_| {});
    fixture.request.is_from_other_project = true;
    assert_eq!(fixture.describe_selected_copy(), "/cache/2.4.0");
}

#[test]
fn the_first_copy_on_path_is_preferred_to_the_cache() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_on_path("/a")
            .with_plugin_on_path("/b")
            .describe_selected_copy(),
        "/a"
    );
}

#[test]
fn the_path_search_skips_files_that_cannot_run() {
    for state in [
        ExecutableStatus::NotExecutable,
        ExecutableStatus::Directory,
        ExecutableStatus::DanglingLink,
    ] {
        assert_eq!(
            fixture_with_requested_version_cached()
                .with_path_entry(directory_listing("/a", &[PLUGIN_FILE_NAME], state), false)
                .with_plugin_on_path("/b")
                .describe_selected_copy(),
            "/b"
        );
    }
}

#[test]
fn a_plugin_in_a_relative_path_directory_ends_the_path_search() {
    let fixture = || {
        fixture_with_requested_version_cached()
            .with_path_entry(
                directory_listing("/here", &[PLUGIN_FILE_NAME], ExecutableStatus::Executable),
                true,
            )
            .with_plugin_on_path("/b")
    };
    assert_eq!(fixture().describe_selected_copy(), "/cache/2.4.0");
    assert_eq!(fixture().with_cli_version("3.39.0").describe_selected_copy(), "/here");
}

#[test]
fn plugins_on_path_are_skipped_if_ignore_ambient_plugins_is_true() {
    let fixture = || {
        fixture_with_requested_version_cached()
            .with_plugin_on_path("/bin")
            .with_setting(|settings| settings.ignore_ambient_plugins = true)
    };
    assert_eq!(fixture().describe_selected_copy(), "/cache/2.4.0");
    assert_eq!(fixture().with_cli_version("3.1.0").describe_selected_copy(), "/bin");
}

#[test]
fn early_clis_skip_path_if_ignore_ambient_plugins_has_any_value() {
    let fixture = || {
        fixture_with_requested_version_cached()
            .with_plugin_on_path("/bin")
            .with_setting(|settings| settings.has_ignore_ambient_plugins_var = true)
    };
    let selected = ["3.1.0", "3.2.0", "3.19.0", "3.20.0"]
        .map(|cli| fixture().with_cli_version(cli).describe_selected_copy());
    assert_eq!(selected, ["/bin", "/cache/2.4.0", "/cache/2.4.0", "/bin"]);
}

#[test]
fn older_clis_never_ignore_path_for_bundled_plugins() {
    let fixture = || {
        fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Language, "go")
            .with_plugin_on_path("/bin")
            .with_setting(|s| s.ignore_ambient_plugins = true)
    };
    assert_eq!(fixture().with_cli_version("3.69.0").describe_selected_copy(), "/bin");
    assert_eq!(fixture().with_cli_version("3.70.0").describe_selected_copy(), "/cli");
}

#[test]
fn windows_tries_each_extension_in_any_letter_case() {
    let names = [PLUGIN_FILE_NAME, "pulumi-resource-acme.cmd", "Pulumi-Resource-Acme.EXE"];
    let fixture = fixture_with_requested_version_cached()
        .on_windows()
        .with_path_entry(directory_listing(r"C:\bin", &names, ExecutableStatus::Executable), false);
    assert_eq!(fixture.selected_copy().path.unwrap().file_name(), names[2]);
}

#[test]
fn windows_uses_a_plugin_in_the_working_directory_only_if_path_also_leads_there() {
    let here = || {
        directory_listing(r"C:\here", &["pulumi-resource-acme.exe"], ExecutableStatus::Executable)
    };
    assert_eq!(
        fixture_with_requested_version_cached()
            .on_windows()
            .with_path_entry(here(), true)
            .describe_selected_copy(),
        "/cache/2.4.0"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .on_windows()
            .with_path_entry(here(), true)
            .with_path_entry(here(), false)
            .describe_selected_copy(),
        r"C:\here"
    );
}

#[test]
fn only_bundled_plugins_are_loaded_from_the_cli_directory() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Resource, "pulumi-python")
            .describe_selected_copy(),
        "/cli"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Resource, "acme")
            .describe_selected_copy(),
        "/cache/2.4.0"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Language, "bun")
            .with_cli_version("3.226.0")
            .describe_selected_copy(),
        "none"
    );
}

#[test]
fn a_bundled_plugin_found_through_path_still_counts_as_bundled() {
    assert!(
        fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Language, "go")
            .with_plugin_on_path("/cli")
            .selected_copy()
            .is_bundled_with_cli
    );
    assert!(
        !fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Language, "go")
            .with_plugin_on_path("/other")
            .selected_copy()
            .is_bundled_with_cli
    );
}

#[test]
fn a_provider_in_the_clis_directory_is_an_ordinary_copy_on_path() {
    assert!(
        !fixture_with_requested_version_cached()
            .with_plugin_beside_cli(Kind::Resource, "acme")
            .with_plugin_on_path("/cli")
            .selected_copy()
            .is_bundled_with_cli
    );
}

#[test]
fn only_an_exact_version_in_the_cache_matches() {
    assert_eq!(
        fixture_requesting_version("2.4.0", &["2.1.0", "2.5.0"]).describe_selected_copy(),
        "none"
    );
}

#[test]
fn equal_versions_are_ordered_by_their_version_string() {
    assert_eq!(
        fixture_requesting_version("2.4.0+a", &["2.4.0", "2.4.0+a", "2.4.0+b"])
            .describe_selected_copy(),
        "/cache/2.4.0+b"
    );
}

#[test]
fn the_first_cache_entry_is_selected_for_a_git_commit_version() {
    assert_eq!(
        fixture_requesting_version("0.0.0-xab", &["0.0.0-xab", "0.0.0-xab+b"])
            .describe_selected_copy(),
        "/cache/0.0.0-xab"
    );
}

#[test]
fn a_request_without_a_version_selects_the_highest_stable_cached_version() {
    let fixture = || fixture_requesting_version("", &["2.9.0", "2.10.0", "3.0.0-rc.1"]);
    assert_eq!(fixture().describe_selected_copy(), "/cache/2.10.0");
    assert_eq!(fixture().with_cli_version("3.95.0").describe_selected_copy(), "/cache/3.0.0-rc.1");
}

#[test]
fn the_legacy_search_accepts_newer_cached_versions() {
    let fixture = || {
        fixture_requesting_version("2.4.0", &["2.1.0", "2.9.0", "2.10.0"])
            .with_setting(|s| s.legacy_plugin_search_enabled = true)
    };
    assert_eq!(fixture().describe_selected_copy(), "/cache/2.10.0");
    assert_eq!(fixture().with_cli_version("3.95.0").describe_selected_copy(), "/cache/2.9.0");
}

#[test]
fn symlinked_and_partly_installed_cache_entries_are_ignored() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_changed_cache_entry(|entry| entry.is_symlink = true)
            .describe_selected_copy(),
        "none"
    );
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_changed_cache_entry(|entry| entry.is_partly_installed = true)
            .describe_selected_copy(),
        "none"
    );
}

#[test]
fn an_entry_name_is_split_at_the_last_valid_version_separator() {
    let split = |name, supports_git_plugins| {
        crate::plugins::facts::CacheEntryName::parse(name, supports_git_plugins)
            .map(|e| format!("{} {}", e.name, e.version))
    };
    assert_eq!(split("resource-key-vault-v1.2", true).unwrap(), "key-vault 1.2.0");
    assert_eq!(split("resource-ab-v1.0.0-dev-v2", false).unwrap(), "ab 1.0.0-dev-v2");
    assert_eq!(split("resource-ab-v1.0.0-dev-v2", true).unwrap(), "ab-v1.0.0-dev 2.0.0");
    for name in
        ["resource-a-v1.0.0", "resource-ab-v1.0.0-rc.tmp12", "other-ab-v1.0.0", "resource-ab"]
    {
        assert_eq!(split(name, true), None, "{name}");
    }
}

#[test]
fn an_empty_cache_entry_is_selected_but_cannot_start() {
    let fixture = fixture_with_requested_version_cached().with_changed_cache_entry(|entry| {
        entry.contents.as_mut().unwrap().listing.files = MaybeKnown::Is(vec![])
    });
    assert_eq!(fixture.selected_copy().binary.defect, Some(BinaryDefect::Absent));
}

#[test]
fn older_clis_cannot_start_a_cache_entry_whose_name_has_no_patch_version() {
    assert!(fixture_requesting_version("2.4.0", &["2.4"]).selected_copy().binary.defect.is_none());
    assert!(
        fixture_requesting_version("2.4.0", &["2.4"])
            .with_cli_version("3.38.0")
            .selected_copy()
            .binary
            .defect
            .is_some()
    );
}

#[test]
fn a_script_plugin_needs_no_executable() {
    let fixture = || {
        fixture_with_requested_version_cached().with_changed_cache_entry(|entry| {
            let script = Some(PulumiPluginYaml {
                runtime: Some("nodejs".into()),
                required_cli_version_range: None,
            });
            entry.contents = Some(PluginFolder {
                listing: directory_listing("/x", &[], ExecutableStatus::Executable),
                script,
            });
        })
    };
    assert!(fixture().selected_copy().binary.defect.is_none());
    assert!(fixture().with_cli_version("3.46.0").selected_copy().binary.defect.is_some());
}

#[test]
fn a_git_plugin_is_cached_under_its_repository_and_never_warns() {
    let mut fixture = fixture_with_requested_version_cached().with_changed_cache_entry(|entry| {
        entry.name = "resource-example.com_me_acme.git-v2.4.0".into();
        let files = ["pulumi-resource-example.com_me_acme.git"];
        entry.contents.as_mut().unwrap().listing =
            directory_listing("/git", &files, ExecutableStatus::Executable);
    });
    fixture.request.download_url = Some("git://example.com/me/acme".into());
    assert_eq!(fixture.describe_selected_copy(), "/git");
    assert_eq!(fixture.selected_copy().binary.defect, None);
    assert_eq!(fixture.warning_if_plugin_reports_version("0.0.1"), None);
}

#[test]
fn the_version_warning_is_printed_only_for_an_older_or_empty_version() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .warning_if_plugin_reports_version("v2.4.0-rc.1")
            .unwrap(),
        "resource plugin acme is expected to have version >=2.4.0, but has 2.4.0-rc.1; the wrong \
         version may be on your path, or this may be a bug in the plugin"
    );
    assert!(
        fixture_with_requested_version_cached()
            .warning_if_plugin_reports_version("")
            .unwrap()
            .contains("but has ;")
    );
    assert_eq!(
        fixture_with_requested_version_cached().warning_if_plugin_reports_version("3.0.0"),
        None
    );
}

#[test]
fn pulumi_dev_turns_off_the_version_warning() {
    assert_eq!(
        fixture_with_requested_version_cached()
            .with_setting(|settings| settings.dev = true)
            .warning_if_plugin_reports_version("1.0.0"),
        None
    );
}

#[test]
fn an_unreadable_location_is_not_treated_as_empty() {
    let mut fixture = fixture_with_requested_version_cached();
    fixture.machine.search_path = MaybeKnown::unknown("no PATH");
    assert_eq!(
        (fixture.describe_selected_copy(), fixture.run_lookup().0.unchecked_locations),
        ("/cache/2.4.0".into(), vec!["no PATH".into()])
    );
    let mut fixture = fixture_with_requested_version_cached();
    fixture.machine.cache = MaybeKnown::unknown("no cache");
    assert_eq!(fixture.describe_selected_copy(), "unknown");
}

proptest! {
    #![proptest_config(crate::core::proptest_config(512))]

    #[test]
    fn at_most_one_candidate_is_selected_and_never_an_older_cache_entry(
        cached in prop::collection::btree_set("[12]\\.(9|10)\\.0(-rc)?(\\+a)?", 0..5),
        wanted in "([12]\\.(9|10)\\.0)?",
        cli in prop::sample::select(&["3.20.0", "3.95.0", "3.259.0"]),
        legacy: bool,
        shadowed: bool,
    ) {
        let mut fixture = fixture_requesting_version(&wanted, &cached.iter().map(String::as_str).collect::<Vec<_>>()).with_cli_version(cli);
        if legacy { fixture = fixture.with_setting(|settings| settings.legacy_plugin_search_enabled = true) }
        if shadowed { fixture = fixture.with_plugin_on_path("/bin") }
        let lookup = fixture.run_lookup().0;
        prop_assert_eq!(lookup.candidates.iter().filter(|candidate| candidate.outcome == PluginSearchOutcome::Selected).count(), usize::from(lookup.selected_copy.is_some()));
        prop_assert_eq!(lookup.candidates.iter().filter(|candidate| candidate.plugin_copy.is_some()).count(), cached.len() + usize::from(shadowed));
        prop_assert_eq!(lookup.selected_plugin_source() == Source::Path, shadowed);
        if let Some((_, version)) = lookup.selected_copy.and_then(|selected| selected.cache_entry_name_and_version) {
            prop_assert!(fixture.request.version.is_none_or(|wanted| version == wanted || legacy && version > wanted));
        }
    }
}
