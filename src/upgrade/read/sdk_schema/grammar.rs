//! What differs between the SDKs of each language. They are generated, so their layout is regular
//! enough to be read without a parser for the language, and without running them.

use std::collections::HashMap;
use std::ops::Range;

use regex::Regex;

use crate::upgrade::read::schema::Declared;

/// A longer type is not one that a generator wrote. The limit also bounds the recursion.
const MAX_TYPE: usize = 1000;

/// Where the body of each type of a file lies, by the type's name.
pub type Blocks = HashMap<String, Range<usize>>;

pub struct Member {
    /// As a state has it.
    pub name: String,
    pub is_required: bool,
    pub declared: Declared,
}

pub struct Grammar {
    /// That of the file which declares a resource.
    pub extension: &'static str,
    /// That of the file beside it which declares the resource's inputs.
    pub inputs_extension: &'static str,
    /// The directory of the nested types, below the SDK. Without it, each module has its own.
    pub nested_directory: Option<&'static str>,
    pub has_nested_types: fn(file_name: &str) -> bool,
    /// Each captures one thing from a resource's file: its token, an alias, or the name of the type
    /// of its inputs, before `inputs_suffix`.
    pub token: Regex,
    pub alias: Regex,
    pub inputs_type: Regex,
    pub inputs_suffix: &'static str,
    pub blocks: fn(file: &str) -> Blocks,
    pub members: fn(block: &str) -> Vec<Member>,
}

pub fn member(name: &str, is_required: bool, text: &str, parse: fn(&str) -> Declared) -> Member {
    let declared = if text.len() > MAX_TYPE { Declared::Anything } else { parse(text) };
    Member { name: name.into(), is_required, declared }
}

/// Splits at the separators that are within no brackets.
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

/// An SDK may take either of two forms and store a third, so only a union of scalars says anything.
pub fn union(mut alternatives: Vec<Declared>) -> Declared {
    alternatives.dedup();
    match <[Declared; 1]>::try_from(alternatives) {
        Ok([only]) => only,
        Err(_) => Declared::Anything,
    }
}

/// The blocks of a file in which each starts at a match of `start`, which captures its name, and
/// ends at the next `end`.
pub fn blocks_between(file: &str, start: &Regex, end: &str) -> Blocks {
    let starts: Vec<_> =
        start.captures_iter(file).map(|it| (it.get_match(), it[1].to_owned())).collect();
    let limits = starts.iter().skip(1).map(|(next, _)| next.start()).chain([file.len()]);
    let block = |((head, name), limit): (&(regex::Match, String), usize)| {
        let length = file[head.end()..limit].find(end).unwrap_or(limit - head.end());
        (name.clone(), head.end()..head.end() + length)
    };
    starts.iter().zip(limits).map(block).collect()
}
