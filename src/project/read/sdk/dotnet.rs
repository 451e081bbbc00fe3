//! Reads a .NET program's SDKs from the last `dotnet restore`, the lock file or the project file.

use std::collections::{BTreeMap, HashMap};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::plugin_metadata::PluginMetadata;
use super::program::{PackageInfo, ProgramReader, has_pulumi_in_name};
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::core::text::line_number_at;
use crate::core::{MachinePath, Version};

const CORE_SDK_PACKAGE: &str = "pulumi";
const PULUMI_PACKAGE_PREFIX: &str = "pulumi.";

/// Package IDs with their versions. In a project file, a version may be a range or empty.
type IdsAndVersions = Vec<(String, String)>;

/// The contents of `obj/project.assets.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProjectAssetsFile {
    package_folders: BTreeMap<String, IgnoredAny>,
    libraries: BTreeMap<String, NugetPackage>,
}

/// The contents of `packages.lock.json`, which lists the packages of each target framework.
#[derive(Default, Deserialize)]
#[serde(default)]
struct NugetLockFile {
    dependencies: BTreeMap<String, BTreeMap<String, NugetPackage>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NugetPackage {
    r#type: String,
    resolved: Option<String>,
}

pub fn read_dotnet_sdks(program: &mut ProgramReader, packages_used_by_stacks: &[&str]) {
    let assets = program.directory.join("obj").join("project.assets.json");
    let lock = program.directory.join("packages.lock.json");
    let host = program.host;
    let in_home = || Some(host.home_from_environment()?.join(".nuget").join("packages"));
    let mut caches = Vec::from_iter(host.path_in_env_var("NUGET_PACKAGES").or_else(in_home));
    let (file, packages): (_, IdsAndVersions) = if let Some(restored) =
        program.read_json::<ProjectAssetsFile>(&assets)
    {
        caches.splice(..0, restored.package_folders.keys().map(|dir| host.absolute_path(dir)));
        let libraries = restored.libraries.iter().filter(|(_, entry)| entry.r#type != "project");
        let ids = libraries.filter_map(|(id, _)| id.split_once('/'));
        (assets, ids.map(|(id, version)| (id.into(), version.into())).collect())
    } else if let Some(locked) = program.read_json::<NugetLockFile>(&lock) {
        let entries = locked.dependencies.into_values().flatten();
        (lock, entries.filter_map(|(id, entry)| Some((id, entry.resolved?))).collect())
    } else {
        program.report_incomplete_sdk_list(
            "only direct package references are known until you run `dotnet restore`",
        );
        let Some(references) = read_package_references(program) else { return };
        references
    };
    let first_party = KNOWN_PLUGINS.first_party.entries.iter().map(String::as_str);
    // A NuGet package ID has no hyphens: `azurenative` is the plugin `azure-native`.
    let hyphenated: HashMap<_, _> = first_party
        .chain(packages_used_by_stacks.iter().copied())
        .map(|name| (name.replace('-', ""), name))
        .collect();
    for (id, version) in packages {
        let id = id.to_lowercase();
        let parsed = Version::parse_tolerant(&version);
        let name = id
            .strip_prefix(PULUMI_PACKAGE_PREFIX)
            .map(|name| hyphenated.get(name).copied().unwrap_or(name));
        let mut copies = caches.iter().map(|cache| cache.join(&id).join(&version.to_lowercase()));
        if !version.is_empty()
            && let Some(package) = copies.find(|package| host.is_directory(package))
        {
            if let Some(metadata) = read_plugin_metadata(program, &package.join("content")) {
                program.add_sdk(
                    &id,
                    &metadata,
                    PackageInfo { name, version: parsed, ..PackageInfo::default() },
                    &file,
                );
            }
        } else if let Some(name) = name {
            program.add_guessed_sdk(name, parsed, &file);
        } else if id != CORE_SDK_PACKAGE && has_pulumi_in_name(&id) {
            program.record_skipped_package(
                &id,
                "the package is not in the NuGet cache; run `dotnet restore`",
            );
        }
    }
}

fn read_package_references(program: &mut ProgramReader) -> Option<(MachinePath, IdsAndVersions)> {
    let is_project = |file: &MachinePath| {
        [".csproj", ".fsproj", ".vbproj"].iter().any(|end| file.file_name().ends_with(end))
    };
    let file = program.list_directory(&program.directory.clone()).into_iter().find(is_project)?;
    let mut packages =
        program.parse_file(&file, |text| parse_msbuild_items(text, "PackageReference"))?;
    let central = program.find_nearest_file(&["Directory.Packages.props"]);
    let central = central
        .and_then(|it| program.parse_file(&it, |text| parse_msbuild_items(text, "PackageVersion")));
    let central: HashMap<_, _> = central.into_iter().flatten().collect();
    for (id, version) in packages.iter_mut().filter(|(_, version)| version.is_empty()) {
        *version = central.get(id).cloned().unwrap_or_default();
    }
    Some((file, packages))
}

/// Parses the MSBuild items of one kind. An item's version is either an attribute or a child
/// element.
fn parse_msbuild_items(text: &str, kind: &str) -> Result<IdsAndVersions, String> {
    let attribute = |element: &BytesStart, name| {
        let value = element.try_get_attribute(name).ok()??.value;
        Some(value.as_ref().to_owned())
    };
    let exact = |version: &str| version.trim().trim_matches(['[', ']']).to_owned();
    let mut reader = Reader::from_str(text);
    let mut packages = IdsAndVersions::new();
    let mut is_within_item = false;
    loop {
        let event = reader.read_event().map_err(|_| {
            let line = line_number_at(text, reader.error_position() as usize);
            format!("the XML is invalid at line {line}")
        })?;
        match &event {
            Event::Start(item) | Event::Empty(item) if item.name().as_ref() == kind => {
                let Some(id) = attribute(item, "Include") else { continue };
                let version = attribute(item, "VersionOverride").or(attribute(item, "Version"));
                packages.push((id.to_lowercase(), exact(&version.unwrap_or_default())));
                is_within_item = matches!(event, Event::Start(_));
            }
            Event::Start(child) if is_within_item && child.name().as_ref() == "Version" => {
                if let (Some((_, version)), Ok(text)) =
                    (packages.last_mut(), reader.read_text(child.name()))
                {
                    *version = exact(&text);
                }
            }
            Event::End(item) if item.name().as_ref() == kind => is_within_item = false,
            Event::Eof => return Ok(packages),
            _ => {}
        }
    }
}

/// Reads a package's plugin metadata from `pulumi-plugin.json` and `version.txt`. A package with
/// neither file has no plugin. `version.txt` contains either `VERSION` or `NAME VERSION`.
fn read_plugin_metadata(
    program: &mut ProgramReader,
    content_directory: &MachinePath,
) -> Option<PluginMetadata> {
    let text = program.host.read_text(&content_directory.join("version.txt")).ok();
    let mut lines = text.iter().flat_map(|text| text.split_whitespace().rev()).map(str::to_owned);
    let version = lines.next();
    let name = lines.next();
    let metadata = program
        .read_json(&content_directory.join("pulumi-plugin.json"))
        .or(text.map(|_| PluginMetadata::default_for_provider_sdk()))?;
    Some(PluginMetadata {
        name: metadata.name.or(name),
        version: metadata.version.or(version),
        ..metadata
    })
}

#[cfg(test)]
mod tests {
    use super::parse_msbuild_items;

    #[test]
    fn versions_are_read_from_attributes_and_child_elements_but_not_comments() {
        let text = r#"<Project><PropertyGroup><Version>9.0.0</Version></PropertyGroup><ItemGroup>
            <PackageReference Version='[1.0.0]' Include="A" />
            <!-- <PackageReference Include="B" Version="2.0.0" /> -->
            <PackageReference Include="C"><PrivateAssets>all</PrivateAssets><Version> 3.0.0 </Version></PackageReference>
            <PackageReference Include="D" /><PackageReference Update="E"><Version>5.0.0</Version></PackageReference>
        </ItemGroup></Project>"#;
        let expected = [("a", "1.0.0"), ("c", "3.0.0"), ("d", "")];
        assert_eq!(
            parse_msbuild_items(text, "PackageReference").unwrap(),
            expected.map(|(id, version)| (id.into(), version.into()))
        );
        let broken = parse_msbuild_items("<Project>\n</ItemGroup>", "PackageReference");
        assert_eq!(broken.unwrap_err(), "the XML is invalid at line 2");
    }
}
