//! Parses a Go SDK. A resource is in a file such as `s3/bucket.go`, and its nested input types are
//! in `s3/pulumiTypes.go`.

use std::sync::LazyLock;

use regex::Regex;

use super::layout::{
    DeclaredProperty, SdkLayout, build_declared_property, find_type_bodies_between_markers,
};
use crate::core::text::compile_regex;
use crate::upgrade::read::schema::DeclaredType;

pub static SDK_LAYOUT: LazyLock<SdkLayout> = LazyLock::new(|| SdkLayout {
    resource_file_extension: ".go",
    inputs_file_extension: ".go",
    nested_types_directory: None,
    // A large module has several numbered `pulumiTypes` files.
    is_nested_types_file: |name| name.starts_with("pulumiTypes") && name.ends_with(".go"),
    type_token_pattern: compile_regex(r#"ctx\.Register\w*Resource\("([^"]+)""#),
    alias_pattern: compile_regex(r#"Type: +pulumi\.String\("([^"]+)"\)"#),
    inputs_type_name_pattern: compile_regex(r"(?m)^type ([a-z]\w*Args) struct"),
    inputs_type_suffix: "",
    find_type_bodies: |file| {
        static STRUCT_PATTERN: LazyLock<Regex> =
            LazyLock::new(|| compile_regex(r"(?m)^type (\w+) struct \{"));
        find_type_bodies_between_markers(file, &STRUCT_PATTERN, "\n}")
    },
    parse_properties,
});

/// Parses the fields of a struct. All are treated as optional, because a Go field's type does not
/// show whether it is required.
fn parse_properties(block: &str) -> Vec<DeclaredProperty> {
    let parse = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [field, text, tag] if !field.starts_with("//") => {
            let name = tag.strip_prefix("`pulumi:\"")?.split(['"', ',']).next()?;
            Some(build_declared_property(name, false, text, parse_type))
        }
        _ => None,
    };
    block.lines().filter_map(parse).collect()
}

fn parse_type(text: &str) -> DeclaredType {
    let text = text.trim_start_matches('*');
    if let Some(item) = text.strip_prefix("[]") {
        DeclaredType::List(parse_type(item).into())
    } else if let Some(value) = text.strip_prefix("map[string]") {
        DeclaredType::Map(parse_type(value).into())
    } else if matches!(text, "string" | "int" | "float64" | "bool") {
        DeclaredType::Scalar
    } else {
        DeclaredType::Named(text.into())
    }
}
