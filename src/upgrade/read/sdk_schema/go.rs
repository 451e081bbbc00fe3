//! A Go SDK: `s3/bucket.go`, with its nested inputs in `s3/pulumiTypes.go`.

use std::sync::LazyLock;

use regex::Regex;

use super::grammar::{Grammar, Member, blocks_between, member};
use crate::core::text::regex;
use crate::upgrade::read::schema::Declared;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar {
    extension: ".go",
    inputs_extension: ".go",
    nested_directory: None,
    // A large module has several, numbered.
    has_nested_types: |name| name.starts_with("pulumiTypes") && name.ends_with(".go"),
    token: regex(r#"ctx\.Register\w*Resource\("([^"]+)""#),
    alias: regex(r#"Type: +pulumi\.String\("([^"]+)"\)"#),
    inputs_type: regex(r"(?m)^type ([a-z]\w*Args) struct"),
    inputs_suffix: "",
    blocks: |file| {
        static STRUCT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^type (\w+) struct \{"));
        blocks_between(file, &STRUCT, "\n}")
    },
    members,
});

/// A field's type does not show whether it is required.
fn members(block: &str) -> Vec<Member> {
    let parse = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [field, text, tag] if !field.starts_with("//") => {
            let name = tag.strip_prefix("`pulumi:\"")?.split(['"', ',']).next()?;
            Some(member(name, false, text, declared))
        }
        _ => None,
    };
    block.lines().filter_map(parse).collect()
}

fn declared(text: &str) -> Declared {
    let text = text.trim_start_matches('*');
    if let Some(item) = text.strip_prefix("[]") {
        Declared::List(declared(item).into())
    } else if let Some(value) = text.strip_prefix("map[string]") {
        Declared::Map(declared(value).into())
    } else if matches!(text, "string" | "int" | "float64" | "bool") {
        Declared::Scalar
    } else {
        Declared::Named(text.into())
    }
}
