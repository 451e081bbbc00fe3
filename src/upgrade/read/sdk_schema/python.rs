//! Parses a Python SDK. A resource is in a file such as `s3/bucket.py`, and its nested input types
//! are in `s3/_inputs.py`.

use std::sync::LazyLock;

use regex::Regex;

use super::layout::{
    DeclaredProperty, SdkLayout, build_declared_property, find_type_bodies_between_markers,
    simplify_union, split_outside_brackets,
};
use crate::core::text::compile_regex;
use crate::upgrade::read::schema::DeclaredType;

pub static SDK_LAYOUT: LazyLock<SdkLayout> = LazyLock::new(|| SdkLayout {
    resource_file_extension: ".py",
    inputs_file_extension: ".py",
    nested_types_directory: None,
    is_nested_types_file: |name| name == "_inputs.py",
    type_token_pattern: compile_regex(r"__self__\)\.__init__\(\s+'([^']+)'"),
    alias_pattern: compile_regex(r#"pulumi\.Alias\(type_="([^"]+)""#),
    inputs_type_name_pattern: compile_regex(r"__props__ = ([A-Za-z]\w*)\.__new__"),
    inputs_type_suffix: "",
    find_type_bodies: |file| {
        static INPUT_CLASS_PATTERN: LazyLock<Regex> =
            LazyLock::new(|| compile_regex(r"@pulumi\.input_type\r?\nclass (\w+):"));
        find_type_bodies_between_markers(file, &INPUT_CLASS_PATTERN, "\nclass ")
    },
    parse_properties,
});

/// Parses the properties of a Python input class from its getter methods. If a property's name in
/// the state differs from the method's name, `@pulumi.getter(name=...)` gives the name in the
/// state.
fn parse_properties(block: &str) -> Vec<DeclaredProperty> {
    let parse = |getter: &str| {
        let stored = getter.strip_prefix("(name=\"").and_then(|rest| rest.split('"').next());
        let signature = getter.split_once("\n    def ")?.1.lines().next()?;
        let (method, text) = signature.strip_suffix(':')?.split_once("(self) -> ")?;
        Some(build_declared_property(
            stored.unwrap_or(method),
            !text.contains("Optional["),
            text,
            parse_type,
        ))
    };
    block.split("@pulumi.getter").skip(1).filter_map(parse).collect()
}

fn parse_type(text: &str) -> DeclaredType {
    let Some((generic, arguments)) = text.strip_suffix(']').and_then(|it| it.split_once('['))
    else {
        return match text.rsplit("builtins.").next() {
            Some("str" | "int" | "float" | "bool") => DeclaredType::Scalar,
            _ if text.starts_with('\'') => DeclaredType::Named(text.trim_matches('\'').into()),
            _ => DeclaredType::Anything,
        };
    };
    // The SDK lists an input type twice, as `FooArgs` and `FooArgsDict`. Skip the second form.
    let arguments = split_outside_brackets(arguments, ',').filter(|it| !it.ends_with("Dict'"));
    let mut arguments: Vec<_> = arguments.map(parse_type).collect();
    let mut last = || Box::new(arguments.pop().unwrap_or(DeclaredType::Anything));
    match generic {
        "pulumi.Input" | "Optional" => *last(),
        "Sequence" => DeclaredType::List(last()),
        "Mapping" => DeclaredType::Map(last()),
        "Union" => simplify_union(arguments),
        _ => DeclaredType::Anything,
    }
}
