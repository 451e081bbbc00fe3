//! The type of each field of a deployment. `cli.toml` lists the first CLI version that reads each
//! field.
//!
//! Source: <https://github.com/pulumi/pulumi/blob/v3.259.0/sdk/go/common/apitype/core.go>

use super::shape::ExpectedGoType::{
    self, Bool, Bytes, List, Map, Number, PropertyMap, PropertyPath, PropertyValue, StrictSemver,
    Struct, Text, Time, Version,
};
use super::shape::FieldDefinition;

const STRING_LIST: ExpectedGoType = List(&Text);

const TIMEOUTS_SHAPE: ExpectedGoType =
    Struct(&[("create", Number), ("update", Number), ("delete", Number), ("read", Number)]);

macro_rules! resource_fields {
    ($($variant:ident = $name:literal, $shape:expr, $is_usage_counted:literal;)*) => {
        /// A field of a resource in the state. Its numeric value is an index into
        /// [`RESOURCE_FIELDS`].
        #[derive(Clone, Copy, PartialEq)]
        pub enum ResourceField { $($variant),* }

        pub const RESOURCE_FIELDS: &[FieldDefinition] = &[$(($name, $shape)),*];

        impl ResourceField {
            /// Returns the field whose JSON key is `key`, ignoring ASCII case.
            #[inline(always)]
            pub fn from_key(key: &[u8]) -> Option<Self> {
                $(if key == $name.as_bytes() { return Some(Self::$variant) })*
                let index = RESOURCE_FIELDS.iter().position(|it| key.eq_ignore_ascii_case(it.0.as_bytes()));
                Some([$(Self::$variant),*][index?])
            }

            /// Whether stackscan counts how many resources set this field. This is true only for
            /// the fields that older CLI versions would drop from the state, so that stackscan can
            /// warn about the loss.
            pub fn is_usage_counted(self) -> bool {
                match self { $(Self::$variant => $is_usage_counted),* }
            }
        }
    };
}

// Each row gives a field's JSON key, its type, and whether stackscan counts the resources that set
// the field.
resource_fields! {
    Inputs = "inputs", PropertyMap, false;
    Outputs = "outputs", PropertyMap, false;
    Created = "created", Time, true;
    Modified = "modified", Time, true;
    SourcePosition = "sourcePosition", Text, true;
    StackTrace = "stackTrace", List(&Struct(&[("sourcePosition", Text)])), true;
    Protect = "protect", Bool, false;
    AdditionalSecretOutputs = "additionalSecretOutputs", STRING_LIST, false;
    Aliases = "aliases", STRING_LIST, false;
    Urn = "urn", Text, false;
    Type = "type", Text, false;
    Id = "id", Text, false;
    Custom = "custom", Bool, false;
    Parent = "parent", Text, false;
    Provider = "provider", Text, false;
    Dependencies = "dependencies", STRING_LIST, false;
    PropertyDependencies = "propertyDependencies", Map(&STRING_LIST), false;
    Delete = "delete", Bool, false;
    External = "external", Bool, false;
    PendingReplacement = "pendingReplacement", Bool, false;
    Taint = "taint", Bool, true;
    RetainOnDelete = "retainOnDelete", Bool, true;
    RefreshBeforeUpdate = "refreshBeforeUpdate", Bool, true;
    InitErrors = "initErrors", STRING_LIST, false;
    IgnoreChanges = "ignoreChanges", STRING_LIST, true;
    ReplaceOnChanges = "replaceOnChanges", STRING_LIST, true;
    ReplaceWith = "replaceWith", STRING_LIST, true;
    HideDiff = "hideDiff", List(&PropertyPath), true;
    ImportId = "importID", Text, false;
    DeletedWith = "deletedWith", Text, true;
    ViewOf = "viewOf", Text, true;
    ExtensionRef = "extensionRef", Text, true;
    SnippetId = "snippetID", Text, true;
    ReplacementTrigger = "replacementTrigger", PropertyValue, true;
    ResourceHooks = "resourceHooks", Map(&STRING_LIST), true;
    CustomTimeouts = "customTimeouts", TIMEOUTS_SHAPE, false;
}

pub const PENDING_OPERATION_SHAPE: ExpectedGoType =
    Struct(&[("resource", Struct(RESOURCE_FIELDS)), ("type", Text)]);

const MANIFEST_PLUGIN_SHAPE: ExpectedGoType =
    Struct(&[("name", Text), ("path", Text), ("type", Text), ("version", Version)]);
const INTEGRITY_ERROR_SHAPE: ExpectedGoType =
    Struct(&[("version", Text), ("command", Text), ("error", Text), ("env_vars", Map(&Text))]);
const PACKAGE_SHAPE: ExpectedGoType = Struct(&[
    ("name", Text),
    ("version", StrictSemver),
    ("downloadURL", Text),
    ("parameterization", Struct(&[("name", Text), ("version", StrictSemver), ("value", Bytes)])),
]);
const CODE_SNIPPET_SHAPE: ExpectedGoType = Struct(&[
    ("uuid", Text),
    ("name", Text),
    ("type", Text),
    ("code", Text),
    ("descriptor", PACKAGE_SHAPE),
    ("references", Map(&Text)),
]);

/// All fields of a deployment except `resources`.
pub const DEPLOYMENT_FIELDS: &[FieldDefinition] = &[
    (
        "manifest",
        Struct(&[
            ("time", Time),
            ("magic", Text),
            ("version", Text),
            ("plugins", List(&MANIFEST_PLUGIN_SHAPE)),
        ]),
    ),
    ("secrets_providers", Struct(&[("type", Text)])),
    ("pending_operations", List(&PENDING_OPERATION_SHAPE)),
    ("metadata", Struct(&[("integrity_error", INTEGRITY_ERROR_SHAPE)])),
    ("snippets", List(&CODE_SNIPPET_SHAPE)),
    ("extensions", Map(&Struct(&[("name", Text), ("version", Text), ("value", Bytes)]))),
];
