//! Builds a schema from an SDK's files, one resource type at a time.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::layout::{ByteRangesByTypeName, DeclaredProperty, SdkLayout};
use crate::core::MachinePath;
use crate::core::sys::system::{FileKind, WalkAction, WalkOptions};
use crate::core::sys::{HostSystem, parallel};
use crate::core::urn::PROVIDER_TYPE_PREFIX;
use crate::upgrade::read::schema::{DeclaredType, Property, Schema};

/// Maps each resource type to its file, and each former type token to the current token.
#[derive(Default)]
struct ResourceTypeIndex {
    files: BTreeMap<String, MachinePath>,
    aliases: HashMap<String, String>,
    has_unreadable_file: bool,
}

/// The object types that one SDK directory declares for use in resources' inputs.
struct NestedTypesInDirectory {
    /// A number that identifies the directory. It is prepended to the name of each type that the
    /// directory declares.
    directory_id: usize,
    /// The text of each source file, and the location of each type in that text.
    files: Vec<(String, ByteRangesByTypeName)>,
    types_added_to_schema: HashSet<String>,
}

pub struct SdkReader<'h> {
    host: &'h HostSystem,
    layout: &'static SdkLayout,
    root: MachinePath,
    /// Whether some of the SDK's modules are missing from the disk, for example after Go vendoring.
    has_missing_modules: bool,
    pub schema: Schema,
    /// For each type token passed to `load_resource_type`, whether the SDK gave a definite answer:
    /// either the type is there, or it has been removed.
    has_definite_answer_by_type: HashMap<String, bool>,
    /// An index of all the SDK's resource types. Building the index reads every file of the SDK, so
    /// it is built only when a type is not found in the file named after that type.
    type_index: Option<ResourceTypeIndex>,
    nested_types_by_directory: BTreeMap<MachinePath, NestedTypesInDirectory>,
}

impl<'h> SdkReader<'h> {
    pub fn new(
        host: &'h HostSystem,
        layout: &'static SdkLayout,
        root: MachinePath,
        has_missing_modules: bool,
    ) -> Self {
        // A locally generated Node SDK is compiled into `bin`.
        let compiled = root.join("bin");
        let root = if host.is_file(&compiled.join("provider.js")) { compiled } else { root };

        Self {
            host,
            layout,
            root,
            has_missing_modules,
            schema: Schema::default(),
            has_definite_answer_by_type: HashMap::new(),
            type_index: None,
            nested_types_by_directory: BTreeMap::new(),
        }
    }

    /// Looks for a resource type in the SDK, and adds it to `self.schema` if the SDK declares it
    /// under its own name or a new one.
    ///
    /// Returns whether `self.schema` can be trusted for this type. That is true if the type was
    /// added, and also if the SDK definitely no longer has the type. It is false if the SDK's files
    /// are not enough to tell.
    pub fn load_resource_type(&mut self, type_token: &str) -> bool {
        if let Some(is_known) = self.has_definite_answer_by_type.get(type_token) {
            return *is_known;
        }
        let is_known = self
            .find_type_file_by_naming_convention(type_token)
            .is_some_and(|file| self.add_resource_from_file(type_token, &file))
            || self.load_resource_type_from_index(type_token);
        self.has_definite_answer_by_type.insert(type_token.into(), is_known);
        is_known
    }

    pub fn all_type_tokens(&mut self) -> Vec<String> {
        self.type_index().files.keys().cloned().collect()
    }

    /// Finds the file that normally declares a type. Case and underscores are ignored, because each
    /// language spells a name such as `ec2/flowLog` differently.
    fn find_type_file_by_naming_convention(&self, type_token: &str) -> Option<MachinePath> {
        let normalize = |name: &str| name.replace('_', "").to_lowercase();
        let find = |directory: &MachinePath, file_name: &str| {
            let names = self.host.list_directory(directory).ok()?;
            let file_name = normalize(file_name);
            names.iter().find(|name| normalize(name) == file_name).map(|name| directory.join(name))
        };
        let (module, name) = match type_token.split(':').collect::<Vec<_>>()[..] {
            ["pulumi", "providers", _] => ("index", "provider"),
            [_, module, name] => (module.split('/').next()?, name),
            _ => return None,
        };
        let directory =
            if module == "index" { self.root.clone() } else { find(&self.root, module)? };
        find(&directory, &format!("{name}{}", self.layout.resource_file_extension))
    }

    fn load_resource_type_from_index(&mut self, type_token: &str) -> bool {
        if type_token.starts_with(PROVIDER_TYPE_PREFIX) {
            return false;
        }
        let has_missing_modules = self.has_missing_modules;
        let index = self.type_index();
        let current_token =
            if index.files.contains_key(type_token) { None } else { index.aliases.get(type_token) };
        let current_token = current_token.map_or(type_token, String::as_str).to_owned();
        let Some(file) = index.files.get(&current_token).cloned() else {
            let module = |type_token: &str| type_token.split([':', '/']).nth(1).map(String::from);
            let mut tokens = index.files.keys();
            return !index.has_unreadable_file
                && tokens.any(|it| !has_missing_modules || module(it) == module(type_token));
        };
        if current_token != type_token {
            self.schema.add_alias(type_token, &current_token);
        }
        self.add_resource_from_file(&current_token, &file)
    }

    fn type_index(&mut self) -> &ResourceTypeIndex {
        let Self { host, layout, root, .. } = self;
        self.type_index.get_or_insert_with(|| ResourceTypeIndex::build(host, layout, root))
    }

    /// Reads a resource type from its SDK source file and adds it to the schema. Returns false if
    /// the type's declaration could not be parsed.
    fn add_resource_from_file(&mut self, type_token: &str, file: &MachinePath) -> bool {
        let Some(members) = self.read_input_properties(type_token, file) else { return false };
        let required =
            members.iter().filter(|it| it.is_required).map(|it| it.name.clone()).collect();
        let directory =
            self.layout.nested_types_directory.map_or(file.parent(), |it| self.root.join(it));
        let mut types_to_load = Vec::new();
        let directory_number = self
            .nested_types_by_directory
            .get(&directory)
            .map_or(self.nested_types_by_directory.len(), |scope| scope.directory_id);
        self.schema.add_resource(
            type_token,
            to_schema_properties(members, directory_number, &mut types_to_load),
            required,
        );
        if !types_to_load.is_empty() {
            self.add_nested_types(directory, directory_number, types_to_load);
        }
        true
    }

    fn read_input_properties(
        &self,
        type_token: &str,
        file: &MachinePath,
    ) -> Option<Vec<DeclaredProperty>> {
        let SdkLayout {
            resource_file_extension, inputs_file_extension, inputs_type_suffix, ..
        } = *self.layout;
        let code = self.host.read_text(file).ok()?;
        let declared_type = &self.layout.type_token_pattern.captures(&code)?[1];
        // In Node and Python, a provider's token is the bare name of its package.
        if declared_type != type_token
            && Some(declared_type) != type_token.strip_prefix(PROVIDER_TYPE_PREFIX)
        {
            return None;
        }
        let name = format!(
            "{}{inputs_type_suffix}",
            &self.layout.inputs_type_name_pattern.captures(&code)?[1]
        );
        let text = if inputs_file_extension == resource_file_extension {
            code
        } else {
            let stem = file.file_name().strip_suffix(resource_file_extension)?;
            self.host
                .read_text(&file.parent().join(&format!("{stem}{inputs_file_extension}")))
                .ok()?
        };
        let block = (self.layout.find_type_bodies)(&text).remove(&name)?;
        Some((self.layout.parse_properties)(&text[block]))
    }

    fn add_nested_types(
        &mut self,
        directory: MachinePath,
        directory_id: usize,
        mut types_to_load: Vec<String>,
    ) {
        let Self { host, layout, .. } = *self;
        let scope =
            self.nested_types_by_directory.entry(directory).or_insert_with_key(|directory| {
                let mut names = host.list_directory(directory).unwrap_or_default();
                names.retain(|name| (layout.is_nested_types_file)(name));
                let texts =
                    names.iter().filter_map(|name| host.read_text(&directory.join(name)).ok());
                let with_blocks = |text: String| {
                    let blocks = (layout.find_type_bodies)(&text);
                    (text, blocks)
                };
                NestedTypesInDirectory {
                    directory_id,
                    files: texts.map(with_blocks).collect(),
                    types_added_to_schema: HashSet::new(),
                }
            });
        while let Some(name) = types_to_load.pop() {
            let mut files = scope.files.iter();
            let block = files.find_map(|(text, blocks)| text.get(blocks.get(&name)?.clone()));
            if let Some(block) = block
                && scope.types_added_to_schema.insert(name.clone())
            {
                let properties = to_schema_properties(
                    (layout.parse_properties)(block),
                    directory_id,
                    &mut types_to_load,
                );
                self.schema.add_type(format!("{directory_id}/{name}"), properties);
            }
        }
    }
}

/// Converts an SDK type's fields to schema properties, and appends the names of their nested types
/// to `types_to_load`.
///
/// Each type name gets `directory_number` as a prefix, because two modules may have types with the
/// same name.
fn to_schema_properties(
    members: Vec<DeclaredProperty>,
    directory_number: usize,
    types_to_load: &mut Vec<String>,
) -> BTreeMap<String, Property> {
    let property = |DeclaredProperty { name, mut declared_type, .. }| {
        let mut innermost = &mut declared_type;
        while let DeclaredType::List(inner) | DeclaredType::Map(inner) = innermost {
            innermost = inner;
        }
        if let DeclaredType::Named(type_name) = innermost {
            let scoped = format!("{directory_number}/{type_name}");
            types_to_load.push(std::mem::replace(type_name, scoped));
        }
        (name, declared_type.into())
    };
    members.into_iter().map(property).collect()
}

impl ResourceTypeIndex {
    fn build(host: &HostSystem, layout: &SdkLayout, root: &MachinePath) -> Self {
        let mut index = Self::default();
        let mut files = Vec::new();
        host.system.walk(&host.path_to_open(root), WalkOptions::WHOLE_TREE, &mut |entry| {
            let Ok(entry) = entry else {
                index.has_unreadable_file = true;
                return WalkAction::Continue;
            };
            let path = MachinePath::parse(&entry.path.to_string_lossy());
            let name = path.file_name();
            if entry.depth > 0 && name == "node_modules" {
                return WalkAction::SkipContents;
            }
            let is_types = (layout.is_nested_types_file)(name) || name == "outputs.py";
            if entry.kind != FileKind::Directory
                && name.ends_with(layout.resource_file_extension)
                && !is_types
            {
                files.push(path);
            }
            WalkAction::Continue
        });
        let declarations = parallel::map(files, |file| {
            let code = host.read_text(&file).ok()?;
            let type_token = layout.type_token_pattern.captures(&code).map(|it| it[1].to_owned());
            let aliases: Vec<_> =
                layout.alias_pattern.captures_iter(&code).map(|it| it[1].to_owned()).collect();
            Some((file, type_token, aliases))
        });
        for declaration in declarations {
            index.has_unreadable_file |= declaration.is_none();
            let Some((file, Some(type_token), aliases)) = declaration else { continue };
            if type_token.contains(':') && !type_token.starts_with(PROVIDER_TYPE_PREFIX) {
                aliases
                    .into_iter()
                    .for_each(|old| _ = index.aliases.entry(old).or_insert(type_token.clone()));
                index.files.insert(type_token, file);
            }
        }
        index
    }
}
