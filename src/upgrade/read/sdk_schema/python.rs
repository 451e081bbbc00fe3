//! A Python SDK: `s3/bucket.py`, with its nested inputs in `s3/_inputs.py`.

use std::sync::LazyLock;

use regex::Regex;

use super::grammar::{Grammar, Member, blocks_between, member, split_outside_brackets, union};
use crate::core::text::regex;
use crate::upgrade::read::schema::Declared;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| Grammar {
    extension: ".py",
    inputs_extension: ".py",
    nested_directory: None,
    has_nested_types: |name| name == "_inputs.py",
    token: regex(r"__self__\)\.__init__\(\s+'([^']+)'"),
    alias: regex(r#"pulumi\.Alias\(type_="([^"]+)""#),
    inputs_type: regex(r"__props__ = ([A-Za-z]\w*)\.__new__"),
    inputs_suffix: "",
    blocks: |file| {
        static CLASS: LazyLock<Regex> =
            LazyLock::new(|| regex(r"@pulumi\.input_type\r?\nclass (\w+):"));
        blocks_between(file, &CLASS, "\nclass ")
    },
    members,
});

/// A getter gives the stored name where that differs from the method's.
fn members(block: &str) -> Vec<Member> {
    let parse = |getter: &str| {
        let stored = getter.strip_prefix("(name=\"").and_then(|rest| rest.split('"').next());
        let signature = getter.split_once("\n    def ")?.1.lines().next()?;
        let (method, text) = signature.strip_suffix(':')?.split_once("(self) -> ")?;
        Some(member(stored.unwrap_or(method), !text.contains("Optional["), text, declared))
    };
    block.split("@pulumi.getter").skip(1).filter_map(parse).collect()
}

fn declared(text: &str) -> Declared {
    let Some((generic, arguments)) = text.strip_suffix(']').and_then(|it| it.split_once('['))
    else {
        return match text.rsplit("builtins.").next() {
            Some("str" | "int" | "float" | "bool") => Declared::Scalar,
            _ if text.starts_with('\'') => Declared::Named(text.trim_matches('\'').into()),
            _ => Declared::Anything,
        };
    };
    // A type that may also be given as a dictionary is listed twice.
    let arguments = split_outside_brackets(arguments, ',').filter(|it| !it.ends_with("Dict'"));
    let mut arguments: Vec<_> = arguments.map(declared).collect();
    let mut last = || Box::new(arguments.pop().unwrap_or(Declared::Anything));
    match generic {
        "pulumi.Input" | "Optional" => *last(),
        "Sequence" => Declared::List(last()),
        "Mapping" => Declared::Map(last()),
        "Union" => union(arguments),
        _ => Declared::Anything,
    }
}
