//! Describes the SDK layout of each language. SDKs are generated code, so they are regular enough
//! to read without a full parser and without running them.

use std::collections::HashMap;
use std::ops::Range;

use regex::Regex;

use crate::upgrade::read::schema::DeclaredType;

/// The maximum length of a type expression that is parsed. Generated SDKs never have a longer
/// expression, and the limit keeps the parser's recursion shallow.
const MAX_TYPE_EXPRESSION_LENGTH: usize = 1000;

/// The byte range of each type's body in a file, by type name.
pub type ByteRangesByTypeName = HashMap<String, Range<usize>>;

pub struct DeclaredProperty {
    /// The property name as it appears in a state.
    pub name: String,
    pub is_required: bool,
    pub declared_type: DeclaredType,
}

/// Where one language's SDK declares its resources and types, and how to parse them.
pub struct SdkLayout {
    /// The extension of the file that declares a resource.
    pub resource_file_extension: &'static str,
    /// The extension of the file that declares a resource's inputs, such as `.d.ts`. That file has
    /// the same directory and base name as the resource's file.
    pub inputs_file_extension: &'static str,
    /// The directory of the nested types, relative to the SDK root. `None` if each module declares
    /// its own nested types.
    pub nested_types_directory: Option<&'static str>,
    pub is_nested_types_file: fn(file_name: &str) -> bool,
    /// Captures the type token from a resource's source file.
    pub type_token_pattern: Regex,
    /// Captures each alias of a resource type from the resource's source file.
    pub alias_pattern: Regex,
    /// Captures the name of the type that holds a resource's inputs. The capture does not include
    /// `inputs_type_suffix`.
    pub inputs_type_name_pattern: Regex,
    pub inputs_type_suffix: &'static str,
    pub find_type_bodies: fn(file: &str) -> ByteRangesByTypeName,
    pub parse_properties: fn(block: &str) -> Vec<DeclaredProperty>,
}

pub fn build_declared_property(
    name: &str,
    is_required: bool,
    text: &str,
    parse: fn(&str) -> DeclaredType,
) -> DeclaredProperty {
    let declared_type =
        if text.len() > MAX_TYPE_EXPRESSION_LENGTH { DeclaredType::Anything } else { parse(text) };
    DeclaredProperty { name: name.into(), is_required, declared_type }
}

/// Splits at each separator that is not inside brackets.
pub fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_split = move |c: char| {
        match c {
            '<' | '[' | '{' | '(' => depth += 1,
            '>' | ']' | '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == separator && depth == 0
    };
    text.split(is_split).map(str::trim).filter(|part| !part.is_empty())
}

/// Simplifies a union type. If all alternatives are the same type, returns that type. Otherwise
/// returns `Anything`, because the state may store the value in a form that the SDK does not list.
pub fn simplify_union(mut alternatives: Vec<DeclaredType>) -> DeclaredType {
    alternatives.dedup();
    match <[DeclaredType; 1]>::try_from(alternatives) {
        Ok([only]) => only,
        Err(_) => DeclaredType::Anything,
    }
}

/// Finds the body of each type definition in a source file. A body begins after a match of `start`,
/// which captures the type's name, and stops at the next `end`.
pub fn find_type_bodies_between_markers(
    file: &str,
    start: &Regex,
    end: &str,
) -> ByteRangesByTypeName {
    let starts: Vec<_> =
        start.captures_iter(file).map(|it| (it.get_match(), it[1].to_owned())).collect();
    let limits = starts.iter().skip(1).map(|(next, _)| next.start()).chain([file.len()]);
    let block = |((head, name), limit): (&(regex::Match, String), usize)| {
        let length = file[head.end()..limit].find(end).unwrap_or(limit - head.end());
        (name.clone(), head.end()..head.end() + length)
    };
    starts.iter().zip(limits).map(block).collect()
}
