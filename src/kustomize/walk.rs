//! Visits a kustomization's directories in the same order as `kustomize build`, and collects the
//! objects that configure plugins.

use std::collections::BTreeSet;

use super::facts::{KustomizeFunction, KustomizePluginConfig};
use super::flags::KustomizeFlags;
use super::{fields, function};
use crate::core::sys::HostSystem;
use crate::core::sys::yaml::{self, YamlNode};
use crate::core::{InputFailure, MachinePath, redact};

const KUSTOMIZATION_FILE_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const MAX_DIRECTORY_DEPTH: usize = 100;
/// The limit on how many times, in total, directories that produce plugin configs may be revisited.
/// Such a directory is visited each time a kustomization lists it, so without a limit the work
/// could grow exponentially.
const MAX_DIRECTORY_REVISITS: usize = 200;
const EMPTY_FILE_ERROR: &str = "has an empty kustomization file, which kustomize rejects";

#[derive(Default)]
pub struct KustomizationContents {
    pub plugin_configs: Vec<KustomizePluginConfig>,
    pub not_checked_messages: Vec<String>,
    pub failures: Vec<InputFailure>,
}

/// A YAML document with the file that it is in.
struct YamlDocumentInFile {
    file: MachinePath,
    node: YamlNode,
    /// For a document written inline in a kustomization file, the number of lines that precede the
    /// document.
    line_offset: usize,
    may_be_patched: bool,
    /// Whether the build changes the object's name or namespace. If so, the object cannot be
    /// checked for duplicates.
    is_renamed_by_build: bool,
}

impl YamlDocumentInFile {
    fn new(file: &MachinePath, node: YamlNode, line_offset: usize) -> Self {
        Self {
            file: file.clone(),
            node,
            line_offset,
            may_be_patched: false,
            is_renamed_by_build: false,
        }
    }

    /// Creates a placeholder for an object that kustomize generates during the build. `file` and
    /// `line` locate the entry that generates the object.
    fn placeholder_for_generated_object(
        file: &MachinePath,
        line: usize,
        api_version: &str,
        kind: &str,
    ) -> Option<Self> {
        let text =
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: generated}}}}");
        let document =
            Self::new(file, yaml::parse_documents(&text).ok()?.pop()?, line.saturating_sub(1));
        Some(Self { is_renamed_by_build: true, ..document })
    }
}

/// How a directory is used by the kustomization that lists it.
#[derive(Clone, Copy, PartialEq)]
enum DirectoryRole {
    /// The directory that is passed to `kustomize build`.
    Root,
    /// A directory listed under `resources` or `bases`.
    Base,
    Component,
    /// A directory listed under `generators`, `transformers` or `validators`. The objects that it
    /// builds are used to configure plugins.
    PluginConfigs,
}

struct KustomizationWalker<'a> {
    host: &'a HostSystem,
    flags: &'a KustomizeFlags,
    result: KustomizationContents,
    current_position_in_build: usize,
    /// The directories being built, outermost first.
    directories_being_built: Vec<MachinePath>,
    /// The directories already visited. A base that several overlays share is only reported once.
    visited_directories: BTreeSet<MachinePath>,
    /// The directories visited so far while expanding one entry of `generators`, `transformers` or
    /// `validators`. The set is used to count repeat visits, which are limited to
    /// `MAX_DIRECTORY_REVISITS`. It is cleared when that entry's directory, including any nested
    /// directories, is finished.
    visited_config_directories: BTreeSet<MachinePath>,
    directory_revisit_count: usize,
}

pub fn walk_kustomization(
    host: &HostSystem,
    directory: &MachinePath,
    flags: &KustomizeFlags,
) -> KustomizationContents {
    let mut walker = KustomizationWalker {
        host,
        flags,
        result: KustomizationContents::default(),
        current_position_in_build: 0,
        directories_being_built: Vec::new(),
        visited_directories: BTreeSet::new(),
        visited_config_directories: BTreeSet::new(),
        directory_revisit_count: 0,
    };
    let is_file =
        host.is_file(directory) && KUSTOMIZATION_FILE_NAMES.contains(&directory.file_name());
    if let Err(why) = walker.visit_directory(
        &if is_file { directory.parent() } else { directory.clone() },
        DirectoryRole::Root,
    ) {
        walker.result.failures.push(InputFailure::new(directory, format!("it {why}")));
    }
    walker.result
}

impl KustomizationWalker<'_> {
    fn record_error(&mut self, file: &MachinePath, line: usize, message: impl std::fmt::Display) {
        self.result.failures.push(InputFailure::new(file, format!("line {line}: {message}")));
    }

    /// Visits a kustomization directory. If `role` is `PluginConfigs`, returns the objects that the
    /// directory produces, because those objects configure plugins.
    ///
    /// An error is a phrase such as "does not exist", to which the caller prepends the directory's
    /// name.
    fn visit_directory(
        &mut self,
        directory: &MachinePath,
        role: DirectoryRole,
    ) -> Result<Vec<YamlDocumentInFile>, String> {
        let directory = self.host.real_path(directory).ok_or("does not exist")?;
        if let Some(visited) = self
            .directories_being_built
            .iter()
            .find(|built| built.is_within(&directory, &self.host.platform))
        {
            return Err(format!("creates a cycle: {visited} is already being built"));
        }
        if self.directories_being_built.len() == MAX_DIRECTORY_DEPTH {
            return Err(format!("exceeds the limit of {MAX_DIRECTORY_DEPTH} nested directories"));
        }
        let is_outermost =
            role == DirectoryRole::PluginConfigs && self.visited_config_directories.is_empty();
        if role == DirectoryRole::PluginConfigs
            && !self.visited_config_directories.insert(directory.clone())
        {
            self.directory_revisit_count += 1;
            if self.directory_revisit_count > MAX_DIRECTORY_REVISITS {
                return Err(format!(
                    "exceeds the limit of {MAX_DIRECTORY_REVISITS} repeated references to \
                     directories that configure plugins"
                ));
            }
        }
        let output = self.visit_kustomization_file(directory, role);
        if is_outermost {
            self.visited_config_directories = BTreeSet::new();
            self.directory_revisit_count = 0;
        }
        output
    }

    fn visit_kustomization_file(
        &mut self,
        directory: MachinePath,
        role: DirectoryRole,
    ) -> Result<Vec<YamlDocumentInFile>, String> {
        let files: Vec<_> = KUSTOMIZATION_FILE_NAMES
            .iter()
            .map(|name| directory.join(name))
            .filter(|f| self.host.is_file(f))
            .collect();
        let file = match &files[..] {
            [file] => file,
            [] => return Err("has no kustomization.yaml".into()),
            _ => return Err("has several kustomization files".into()),
        };
        let Some(documents) = self.parse_yaml_file(file) else { return Ok(Vec::new()) };
        let root = documents.into_iter().next().ok_or(EMPTY_FILE_ERROR)?;
        if !root.is_map() {
            return Err("has a kustomization file that is not a mapping".into());
        }
        if fields::is_empty_kustomization(&root) {
            return Err(EMPTY_FILE_ERROR.into());
        }
        match (root.text_at(&["kind"]) == Some("Component"), role) {
            (true, DirectoryRole::Base | DirectoryRole::PluginConfigs) => {
                return Err(
                    "has `kind: Component`, so it belongs under `components` in the kustomization"
                        .into(),
                );
            }
            (false, DirectoryRole::Component) => return Err("is not a Component".into()),
            _ => {}
        }
        if role != DirectoryRole::PluginConfigs
            && !self.visited_directories.insert(directory.clone())
        {
            return Ok(Vec::new());
        }
        for (name, line) in fields::unknown_fields(&root) {
            let name = if redact::yaml::looks_like_path_or_key(name) { name } else { "..." };
            self.record_error(
                file,
                line,
                format!("kustomize does not recognize the field `{name}`"),
            );
        }
        self.directories_being_built.push(directory);
        let mut output = self.visit_resources(file, &root, role == DirectoryRole::PluginConfigs);
        let first_generator = self.collect_plugin_configs(file, &root, "generators");
        if role == DirectoryRole::PluginConfigs {
            let builtins =
                self.result.plugin_configs[first_generator..].iter().filter(|it| it.is_builtin());
            output.extend(builtins.filter_map(|builtin| {
                let kind = builtin
                    .kind
                    .strip_suffix("Generator")
                    .filter(|kind| matches!(*kind, "ConfigMap" | "Secret"))?;
                YamlDocumentInFile::placeholder_for_generated_object(
                    &builtin.file,
                    builtin.kind_field_line,
                    "v1",
                    kind,
                )
            }));
        }
        for entry in self.string_entries_of_field(file, &root, "components") {
            self.read_listed_file_or_directory(file, &entry, DirectoryRole::Component);
        }
        self.collect_plugin_configs(file, &root, "transformers");
        self.collect_plugin_configs(file, &root, "validators");
        self.directories_being_built.pop();
        if fields::has_any_field(&root, &fields::OBJECT_RENAMING_FIELDS) {
            output.iter_mut().for_each(|document| document.is_renamed_by_build = true);
        }
        if role == DirectoryRole::PluginConfigs
            && fields::has_any_field(&root, &fields::FIELDS_THAT_MODIFY_RESOURCES)
        {
            output.iter_mut().for_each(|document| document.may_be_patched = true);
            self.result.not_checked_messages.push(format!(
                "The patches and plugins in {file} may modify the plugin configuration objects in \
                 the same directory. Those changes were not checked."
            ));
        }
        Ok(output)
    }

    fn visit_resources(
        &mut self,
        file: &MachinePath,
        root: &YamlNode,
        are_plugin_configs: bool,
    ) -> Vec<YamlDocumentInFile> {
        let role =
            if are_plugin_configs { DirectoryRole::PluginConfigs } else { DirectoryRole::Base };
        let entries = [
            self.string_entries_of_field(file, root, "resources"),
            self.string_entries_of_field(file, root, "bases"),
        ]
        .concat();
        let mut documents: Vec<_> = entries
            .iter()
            .flat_map(|entry| self.read_listed_file_or_directory(file, entry, role))
            .collect();
        if !are_plugin_configs {
            let functions = documents.iter().filter(|document| {
                matches!(
                    function::read_function_annotation(&document.node).0,
                    KustomizeFunction::Exec(_) | KustomizeFunction::Container { .. }
                )
            });
            let never_run = |document: &YamlDocumentInFile| {
                format!(
                    "The kustomize function at {}:{} is listed under `resources`, where it never \
                     runs.",
                    document.file, document.node.line
                )
            };
            self.result.not_checked_messages.extend(functions.map(never_run));
            return Vec::new();
        }
        for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            let generators = fields::get_field_ignoring_case(root, field)
                .map(YamlNode::items)
                .unwrap_or_default();
            documents.extend(generators.iter().filter_map(|it| {
                YamlDocumentInFile::placeholder_for_generated_object(file, it.line, "v1", kind)
            }));
        }
        documents
    }

    /// Collects the plugin configs listed under `field`, which is `generators`, `transformers` or
    /// `validators`. Appends them to `KustomizationContents::plugin_configs`, and returns the index
    /// of the first one.
    fn collect_plugin_configs(
        &mut self,
        file: &MachinePath,
        root: &YamlNode,
        field: &'static str,
    ) -> usize {
        let mut inline = Vec::new();
        let mut listed = Vec::new();
        if field == "generators"
            && let Some(chart) = fields::get_field_ignoring_case(root, "helmCharts")
                .and_then(|it| it.items().first())
        {
            let helm = YamlDocumentInFile::placeholder_for_generated_object(
                file,
                chart.line,
                "builtin",
                "HelmChartInflationGenerator",
            );
            inline.extend(helm.map(|it| (chart.line, it)));
        }
        for entry in self.string_entries_of_field(file, root, field) {
            let text = entry.text().unwrap_or_default();
            let documents = match yaml::parse_documents(text) {
                Ok(nodes) if nodes.iter().any(YamlNode::is_map) => nodes,
                Err(error) if text.contains(['\n', '{']) || text.contains(": ") => {
                    self.record_error(
                        file,
                        entry.line + error.line - 1,
                        format!("invalid YAML in an inline config: {}", error.problem),
                    );
                    continue;
                }
                _ => {
                    listed.extend(
                        self.read_listed_file_or_directory(
                            file,
                            &entry,
                            DirectoryRole::PluginConfigs,
                        )
                        .into_iter()
                        .map(|it| (entry.line, it)),
                    );
                    continue;
                }
            };
            inline.extend(
                self.validate_documents(file, documents, entry.line - 1)
                    .into_iter()
                    .map(|it| (entry.line, it)),
            );
        }
        self.current_position_in_build += 1;
        let first = self.result.plugin_configs.len();
        let mut ids = BTreeSet::new();
        // kustomize loads inline objects first, wherever they are in the list.
        for (entry_line, document) in inline.into_iter().chain(listed) {
            let YamlDocumentInFile {
                file: source,
                node,
                line_offset,
                may_be_patched: might_be_changed_by_patches,
                is_renamed_by_build,
            } = document;
            let text = |keys: &[&str]| node.text_at(keys).unwrap_or_default().to_owned();
            let (function, function_annotation_location) =
                function::read_function_annotation(&node);
            let object = KustomizePluginConfig {
                kustomization_field: field,
                position_in_build: self.current_position_in_build,
                kustomization_file: file.clone(),
                kustomization_entry_line: entry_line,
                file: source,
                api_version: text(&["apiVersion"]),
                kind: text(&["kind"]),
                name: text(&["metadata", "name"]),
                kind_field_line: line_offset + node.get("kind").map_or(node.line, |kind| kind.line),
                function,
                function_annotation_line_and_key: function_annotation_location
                    .map(|(line, key)| (line_offset + line, key)),
                might_be_changed_by_patches,
            };
            let namespace = Some(text(&["metadata", "namespace"]))
                .filter(|it| !it.is_empty() && it != "default");
            let id =
                (object.api_version.clone(), object.kind.clone(), object.name.clone(), namespace);
            if !is_renamed_by_build && !ids.insert(id) && !might_be_changed_by_patches {
                self.record_error(
                    &object.file,
                    object.kind_field_line,
                    format!("this {} is listed under `{field}` twice", object.kind),
                );
            }
            self.result.plugin_configs.push(object);
        }
        first
    }

    fn string_entries_of_field(
        &mut self,
        file: &MachinePath,
        root: &YamlNode,
        field: &str,
    ) -> Vec<YamlNode> {
        let Some(list) =
            fields::get_field_ignoring_case(root, field).filter(|list| !list.is_null())
        else {
            return Vec::new();
        };
        if !list.is_list() {
            self.record_error(file, list.line, format!("`{field}` must be a list"));
        }
        for entry in list.items().iter().filter(|entry| entry.is_map() || entry.is_list()) {
            self.record_error(
                file,
                entry.line,
                format!(
                    "an entry of `{field}` must be a string; to write a plugin's configuration \
                     inline, start the entry with `- |`"
                ),
            );
        }
        list.items().iter().filter(|entry| entry.text().is_some()).cloned().collect()
    }

    /// Reads one entry of a list such as `resources`. Returns the YAML documents of a file, or the
    /// objects that a directory produces.
    fn read_listed_file_or_directory(
        &mut self,
        kustomization_file: &MachinePath,
        entry: &YamlNode,
        role: DirectoryRole,
    ) -> Vec<YamlDocumentInFile> {
        let host = self.host;
        let text = entry.text().unwrap_or_default();
        let base_directory = kustomization_file.parent();
        let path = base_directory.resolve(text, &host.platform);
        let outcome = match host.real_path(&path) {
            None if is_remote_url(text) && redact::yaml::is_one_word(text) => {
                self.result.not_checked_messages.push(format!(
                    "The remote URL {}, listed at {kustomization_file}:{}, was not checked.",
                    redact::redact_url(text),
                    entry.line
                ));
                return Vec::new();
            }
            None => Err("does not exist".into()),
            Some(_)
                if host.is_directory(&path) && MachinePath::is_absolute(text, &host.platform) =>
            {
                Err("is an absolute path to a directory, which kustomize rejects".into())
            }
            Some(_) if host.is_directory(&path) => self.visit_directory(&path, role),
            Some(_) if role == DirectoryRole::Component => {
                Err("is a file, but an entry under `components` must be a directory".into())
            }
            Some(real)
                if !real.is_within(&base_directory, &host.platform)
                    && !self.flags.load_restrictions_none =>
            {
                Err("is outside the kustomization's directory; kustomize allows this only with \
                     `--load-restrictor LoadRestrictionsNone`"
                    .into())
            }
            Some(_) => {
                let nodes = self.parse_yaml_file(&path).unwrap_or_default();
                Ok(self.validate_documents(&path, nodes, 0))
            }
        };
        let name = if redact::yaml::looks_like_path_or_key(text) || host.real_path(&path).is_some()
        {
            text
        } else {
            "the entry"
        };
        outcome
            .map_err(|why: String| {
                self.record_error(kustomization_file, entry.line, format!("{name} {why}"))
            })
            .unwrap_or_default()
    }

    fn parse_yaml_file(&mut self, file: &MachinePath) -> Option<Vec<YamlNode>> {
        let nodes = self.host.read_yaml(file);
        nodes.map_err(|why| self.result.failures.push(InputFailure::new(file, why))).ok()
    }

    fn validate_documents(
        &mut self,
        file: &MachinePath,
        nodes: Vec<YamlNode>,
        line_offset: usize,
    ) -> Vec<YamlDocumentInFile> {
        // Expand Kubernetes `List` objects only two levels deep, because YAML aliases can nest
        // lists indefinitely.
        let flattened =
            nodes.iter().flat_map(kubernetes_list_items).flat_map(kubernetes_list_items);
        let mut documents = Vec::new();
        for node in flattened.filter(|node| !node.is_map() || node.entries().next().is_some()) {
            if is_kubernetes_list(node) && node.get("items").is_some() {
                self.result.not_checked_messages.push(format!(
                    "The deeply nested list at {file}:{} was not checked.",
                    line_offset + node.line
                ));
            } else if node.text_at(&["kind"]).is_none()
                || node.text_at(&["metadata", "name"]).is_none() && !is_kubernetes_list(node)
            {
                self.record_error(
                    file,
                    line_offset + node.line,
                    "this YAML document is not an object with `kind` and `metadata.name`",
                );
            } else {
                documents.push(YamlDocumentInFile::new(file, node.clone(), line_offset));
            }
        }
        documents
    }
}

fn is_kubernetes_list(node: &YamlNode) -> bool {
    node.text_at(&["kind"]).is_some_and(|kind| kind.ends_with("List"))
}

/// Returns the items of a Kubernetes `List`. For any other object, returns just that object.
fn kubernetes_list_items(node: &YamlNode) -> &[YamlNode] {
    match node.get("items") {
        Some(items) if is_kubernetes_list(node) => items.items(),
        _ => std::slice::from_ref(node),
    }
}

fn is_remote_url(entry: &str) -> bool {
    let host = entry.split_once('/').map_or("", |(host, _)| host);
    entry.contains("://")
        || entry.starts_with("git@")
        || entry.contains("?ref=")
        || host.ends_with(".com")
        || host.ends_with(".org")
}
