//! The type of each field of a deployment. The release that first reads a field is in `cli.toml`.
//!
//! Source: <https://github.com/pulumi/pulumi/blob/v3.259.0/sdk/go/common/apitype/core.go>

use super::shape::Field;
use super::shape::Shape::{
    self, Bytes, Flag, FullVersion, List, Map, Number, Path, Struct, Text, Time, Value, Values,
    Version,
};

const TEXTS: Shape = List(&Text);

/// The commonest come first, as a key is looked for from the top.
pub const RESOURCE: &[Field] = &[
    ("inputs", Values),
    ("outputs", Values),
    ("created", Time),
    ("modified", Time),
    ("sourcePosition", Text),
    ("stackTrace", List(&Struct(&[("sourcePosition", Text)]))),
    ("protect", Flag),
    ("additionalSecretOutputs", TEXTS),
    ("aliases", TEXTS),
    ("urn", Text),
    ("type", Text),
    ("id", Text),
    ("custom", Flag),
    ("parent", Text),
    ("provider", Text),
    ("dependencies", TEXTS),
    ("propertyDependencies", Map(&TEXTS)),
    ("delete", Flag),
    ("external", Flag),
    ("pendingReplacement", Flag),
    ("taint", Flag),
    ("retainOnDelete", Flag),
    ("refreshBeforeUpdate", Flag),
    ("initErrors", TEXTS),
    ("ignoreChanges", TEXTS),
    ("replaceOnChanges", TEXTS),
    ("replaceWith", TEXTS),
    ("hideDiff", List(&Path)),
    ("importID", Text),
    ("deletedWith", Text),
    ("viewOf", Text),
    ("extensionRef", Text),
    ("snippetID", Text),
    ("replacementTrigger", Value),
    ("resourceHooks", Map(&TEXTS)),
    (
        "customTimeouts",
        Struct(&[("create", Number), ("update", Number), ("delete", Number), ("read", Number)]),
    ),
];

pub const OPERATION: Shape = Struct(&[("resource", Struct(RESOURCE)), ("type", Text)]);

const PLUGIN: Shape =
    Struct(&[("name", Text), ("path", Text), ("type", Text), ("version", Version)]);
const INTEGRITY_ERROR: Shape =
    Struct(&[("version", Text), ("command", Text), ("error", Text), ("env_vars", Map(&Text))]);
const PACKAGE: Shape = Struct(&[
    ("name", Text),
    ("version", FullVersion),
    ("downloadURL", Text),
    ("parameterization", Struct(&[("name", Text), ("version", FullVersion), ("value", Bytes)])),
]);
const SNIPPET: Shape = Struct(&[
    ("uuid", Text),
    ("name", Text),
    ("type", Text),
    ("code", Text),
    ("descriptor", PACKAGE),
    ("references", Map(&Text)),
]);

/// All but `resources`.
pub const DEPLOYMENT: &[Field] = &[
    (
        "manifest",
        Struct(&[("time", Time), ("magic", Text), ("version", Text), ("plugins", List(&PLUGIN))]),
    ),
    ("secrets_providers", Struct(&[("type", Text)])),
    ("pending_operations", List(&OPERATION)),
    ("metadata", Struct(&[("integrity_error", INTEGRITY_ERROR)])),
    ("snippets", List(&SNIPPET)),
    ("extensions", Map(&Struct(&[("name", Text), ("version", Text), ("value", Bytes)]))),
];
