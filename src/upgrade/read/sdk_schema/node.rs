//! Parses a compiled Node SDK. A resource is in a file such as `s3/bucket.js`, and its inputs are
//! in `s3/bucket.d.ts` and `types/input.d.ts`.

use std::sync::LazyLock;

use super::layout::{
    ByteRangesByTypeName, DeclaredProperty, SdkLayout, build_declared_property, simplify_union,
    split_outside_brackets,
};
use crate::core::text::compile_regex;
use crate::upgrade::read::schema::DeclaredType;

pub static SDK_LAYOUT: LazyLock<SdkLayout> = LazyLock::new(|| SdkLayout {
    resource_file_extension: ".js",
    inputs_file_extension: ".d.ts",
    nested_types_directory: Some("types"),
    is_nested_types_file: |name| name == "input.d.ts",
    type_token_pattern: compile_regex(r#"__pulumiType = ['"]([^'"]+)['"]"#),
    alias_pattern: compile_regex(r#"(?:aliases: \[|\}, )\{ type: "([^"]+)""#),
    inputs_type_name_pattern: compile_regex(r"(?m)^class (\w+) extends "),
    inputs_type_suffix: "Args",
    find_type_bodies,
    parse_properties,
});

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['*', '/'])
}

/// Finds the body of each interface. Names include the namespaces, as in `s3.BucketLogging`.
fn find_type_bodies(file: &str) -> ByteRangesByTypeName {
    let mut bodies = ByteRangesByTypeName::new();
    let mut namespaces = Vec::<(usize, &str)>::new();
    let mut current_interface = None::<(usize, String, usize)>;
    let mut offset = 0;
    for line in file.split_inclusive('\n') {
        let text = line.trim();
        let start = offset;
        offset += line.len();
        let indent = line.len() - line.trim_start().len();
        if text == "}" {
            match current_interface.take_if(|(own_indent, ..)| *own_indent == indent) {
                Some((_, name, body)) => drop(bodies.insert(name, body..start)),
                None => drop(namespaces.pop_if(|(own_indent, _)| *own_indent == indent)),
            }
        } else if current_interface.is_none()
            && !is_comment(text)
            && let Some(head) = text.strip_suffix(" {")
        {
            match head.trim_start_matches("export ").trim_start_matches("declare ").split_once(' ')
            {
                Some(("namespace", name)) => namespaces.push((indent, name)),
                Some(("interface", name)) => {
                    let path = namespaces.iter().map(|(_, name)| *name).chain([name]);
                    current_interface = Some((indent, path.collect::<Vec<_>>().join("."), offset));
                }
                _ => {}
            }
        }
    }
    bodies
}

fn parse_properties(block: &str) -> Vec<DeclaredProperty> {
    let code = block.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>().join(" ");
    let parse = |declaration: &str| {
        let (name, text) = declaration.trim_start_matches("readonly ").split_once(": ")?;
        Some(build_declared_property(
            name.trim_matches(['?', '"']),
            !name.ends_with('?'),
            text,
            parse_type,
        ))
    };
    split_outside_brackets(&code, ';').filter_map(parse).collect()
}

fn parse_type(text: &str) -> DeclaredType {
    let alternatives = split_outside_brackets(text, '|').filter(|it| *it != "undefined");
    simplify_union(alternatives.map(parse_union_member).collect())
}

fn parse_union_member(text: &str) -> DeclaredType {
    let within = |start, end| text.strip_prefix(start)?.strip_suffix(end);
    if let Some(item) = text.strip_suffix("[]") {
        DeclaredType::List(parse_type(item).into())
    } else if let Some(inner) = within("pulumi.Input<", '>').or(within("(", ')')) {
        parse_type(inner)
    } else if let Some((_, value)) = within("{", '}').and_then(|it| it.split_once("]: ")) {
        DeclaredType::Map(parse_type(value.trim_end_matches([';', ' '])).into())
    } else if let Some(name) = text.strip_prefix("inputs.") {
        DeclaredType::Named(name.into())
    } else if matches!(text, "string" | "number" | "boolean") || text.starts_with("enums.") {
        DeclaredType::Scalar
    } else {
        DeclaredType::Anything
    }
}
