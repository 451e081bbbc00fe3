//! The parts of a provider's schema that describe resources. Descriptions and functions, which make
//! up most of a schema's size, are skipped.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use crate::core::Version;
use crate::core::json::{self, JsonItemCounts, describe_json_error};
use crate::core::sys::{self, System};
use crate::core::urn::PROVIDER_TYPE_PREFIX;

const MAX_SCHEMA_SIZE: JsonItemCounts =
    JsonItemCounts { object_count: 3_000_000, member_count: 12_000_000 };

/// A provider's schema at the version to upgrade to and, if available, at the current version.
pub struct TargetAndCurrentSchemas {
    pub target: Schema,
    pub current: Option<Schema>,
}

#[derive(Default, Deserialize)]
pub struct Schema {
    name: Option<String>,
    version: Option<String>,
    provider: Option<ResourceSchema>,
    #[serde(default)]
    resources: BTreeMap<String, ResourceSchema>,
    #[serde(default)]
    types: BTreeMap<String, NamedType>,
    /// Maps each former type token to the current token.
    #[serde(skip)]
    aliases: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceSchema {
    #[serde(rename = "inputProperties")]
    pub inputs: BTreeMap<String, Property>,
    #[serde(rename = "properties")]
    pub outputs: BTreeMap<String, Property>,
    #[serde(rename = "requiredInputs")]
    pub required_inputs: Vec<String>,
    #[serde(rename = "deprecationMessage", deserialize_with = "deserialize_is_non_null")]
    pub is_deprecated: bool,
    aliases: Vec<ResourceTypeAlias>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ResourceTypeAlias {
    TypeToken(String),
    ObjectWithType { r#type: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Property {
    r#type: Option<String>,
    #[serde(rename = "$ref")]
    type_reference: Option<String>,
    items: Option<Box<Property>>,
    additional_properties: Option<Box<Property>>,
    one_of: Vec<Property>,
    #[serde(rename = "deprecationMessage", deserialize_with = "deserialize_is_non_null")]
    pub deprecated: bool,
    #[serde(rename = "default", deserialize_with = "deserialize_is_non_null")]
    has_default_value: bool,
    #[serde(rename = "defaultInfo", deserialize_with = "deserialize_is_non_null")]
    has_default_from_environment: bool,
    #[serde(rename = "const", deserialize_with = "deserialize_is_non_null")]
    has_constant_value: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamedType {
    properties: BTreeMap<String, Property>,
    #[serde(rename = "enum", deserialize_with = "deserialize_is_non_null")]
    is_enum: bool,
}

fn deserialize_is_non_null<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Option::<IgnoredAny>::deserialize(from).map(|value| value.is_some())
}

/// The type of value that a schema expects for a property.
pub enum ExpectedType<'s> {
    Anything,
    /// A string, number, boolean or enum. The four are treated alike, because providers convert
    /// freely between them and enums accept unlisted values.
    Scalar,
    Asset,
    List(Option<&'s Property>),
    Map(Option<&'s Property>),
    Object(&'s BTreeMap<String, Property>),
    OneOf(&'s [Property]),
}

/// A property's type, as declared in an SDK's source code.
#[derive(Debug, Clone, PartialEq)]
pub enum DeclaredType {
    Anything,
    Scalar,
    List(Box<DeclaredType>),
    Map(Box<DeclaredType>),
    /// A reference to a type added with [`Schema::add_type`]. If the schema has no type with this
    /// name, any value is accepted.
    Named(String),
}

impl From<DeclaredType> for Property {
    fn from(declared: DeclaredType) -> Self {
        let of_type = |name: &str| Self { r#type: Some(name.into()), ..Self::default() };
        let inner = |declared: Box<DeclaredType>| Some(Box::new((*declared).into()));
        match declared {
            DeclaredType::Anything => Self::default(),
            DeclaredType::Scalar => of_type("string"),
            DeclaredType::List(item) => Self { items: inner(item), ..of_type("array") },
            DeclaredType::Map(value) => {
                Self { additional_properties: inner(value), ..of_type("object") }
            }
            DeclaredType::Named(name) => {
                Self { type_reference: Some(format!("#/types/{name}")), ..Self::default() }
            }
        }
    }
}

impl Property {
    pub fn type_name(&self) -> Option<&str> {
        self.r#type.as_deref()
    }

    pub fn has_default(&self) -> bool {
        self.has_default_value || self.has_default_from_environment || self.has_constant_value
    }
}

impl Schema {
    pub fn read(system: &dyn System, path: &Path, package: &str) -> Result<Self, String> {
        let text = system.read_text(path).map_err(|error| sys::describe_io_error(&error))?;
        Self::parse(text.as_bytes(), package)
    }

    pub fn parse(text: &[u8], package: &str) -> Result<Self, String> {
        if !json::fits_size_limit(text, MAX_SCHEMA_SIZE) {
            return Err(
                "the file exceeds the limit of 3 million JSON objects or 12 million fields and \
                 array items"
                    .into(),
            );
        }
        let hint = format!("create a schema with `pulumi package get-schema {package}@VERSION`");
        let mut schema: Self = serde_json::from_slice(text).map_err(|error| {
            format!("the file is not a schema: {}; {hint}", describe_json_error(&error))
        })?;
        if schema.resources.is_empty() && schema.provider.is_none() {
            return Err(format!(
                "the file is not a schema, because it describes no resources; {hint}"
            ));
        }
        if let Some(name) = schema.name.as_ref().filter(|name| *name != package) {
            return Err(format!("the file is the schema of {name}, not of {package}; {hint}"));
        }
        for (token, resource) in &schema.resources {
            for alias in &resource.aliases {
                if let ResourceTypeAlias::TypeToken(old)
                | ResourceTypeAlias::ObjectWithType { r#type: Some(old) } = alias
                {
                    schema.aliases.entry(old.clone()).or_insert_with(|| token.clone());
                }
            }
        }
        Ok(schema)
    }

    pub fn add_resource(
        &mut self,
        token: &str,
        inputs: BTreeMap<String, Property>,
        required_inputs: Vec<String>,
    ) {
        let resource = ResourceSchema { inputs, required_inputs, ..ResourceSchema::default() };
        if token.starts_with(PROVIDER_TYPE_PREFIX) {
            self.provider = Some(resource);
        } else {
            self.resources.insert(token.into(), resource);
        }
    }

    pub fn add_alias(&mut self, old: &str, token: &str) {
        self.aliases.insert(old.into(), token.into());
    }

    pub fn add_type(&mut self, name: String, properties: BTreeMap<String, Property>) {
        self.types.insert(name, NamedType { properties, is_enum: false });
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse_tolerant(self.version.as_deref()?)
    }

    /// Looks up a resource by its token or an alias. Returns the current token and the resource.
    pub fn find_resource<'a>(&'a self, token: &'a str) -> Option<(&'a str, &'a ResourceSchema)> {
        if token.starts_with(PROVIDER_TYPE_PREFIX) {
            return Some((token, self.provider.as_ref()?));
        }
        let current = self.resources.get_key_value(token);
        let found = current.or_else(|| self.resources.get_key_value(self.aliases.get(token)?));
        found.map(|(token, resource)| (token.as_str(), resource))
    }

    pub fn expected_type<'s>(&'s self, property: &'s Property) -> ExpectedType<'s> {
        if let Some(reference) = &property.type_reference {
            if matches!(&**reference, "pulumi.json#/Asset" | "pulumi.json#/Archive") {
                return ExpectedType::Asset;
            }
            let token = reference.strip_prefix("#/types/").map(percent_decode_str);
            return match token.and_then(|token| self.types.get(&*token.decode_utf8_lossy())) {
                Some(named) if named.is_enum => ExpectedType::Scalar,
                Some(named) if !named.properties.is_empty() => {
                    ExpectedType::Object(&named.properties)
                }
                _ => ExpectedType::Anything,
            };
        }
        if !property.one_of.is_empty() {
            return ExpectedType::OneOf(&property.one_of);
        }
        match property.r#type.as_deref() {
            Some("array") => ExpectedType::List(property.items.as_deref()),
            Some("object") => ExpectedType::Map(property.additional_properties.as_deref()),
            Some(_) => ExpectedType::Scalar,
            None => ExpectedType::Anything,
        }
    }
}
