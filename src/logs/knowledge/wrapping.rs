//! Rewrites a log rule's pattern so that it still matches text that a terminal has wrapped at any
//! column.

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Capture, Class, ClassBytes, ClassBytesRange, Hir, HirKind, Repetition};

/// The minimum length of a substring that is used to prefilter logs. A pattern is only run on logs
/// that contain one of its substrings, and a shorter substring would occur in almost every log.
const MIN_PREFILTER_SUBSTRING_LENGTH: usize = 3;

pub fn compile_allowing_line_wraps(pattern: &Hir) -> Option<Regex> {
    RegexBuilder::new(&allow_line_wraps(pattern).to_string()).unicode(false).build().ok()
}

/// Rewrites a pattern to allow a line break before any byte, and in place of any space.
fn allow_line_wraps(hir: &Hir) -> Hir {
    let one_of = |bytes: &[u8]| {
        Hir::class(Class::Bytes(ClassBytes::new(bytes.iter().map(|&b| ClassBytesRange::new(b, b)))))
    };
    let after_break = |hir| {
        let sub = Box::new(one_of(b"\n"));
        Hir::concat(vec![
            Hir::repetition(Repetition { min: 0, max: Some(1), greedy: true, sub }),
            hir,
        ])
    };
    match hir.kind() {
        HirKind::Literal(literal) => {
            let byte = |&byte: &u8| {
                if byte == b' ' { one_of(b" \n") } else { after_break(one_of(&[byte])) }
            };
            Hir::concat(literal.0.iter().map(byte).collect())
        }
        HirKind::Repetition(inner) if character_class_contains_byte(&inner.sub, b'\n') => {
            hir.clone()
        }
        HirKind::Class(_) if character_class_contains_byte(hir, b' ') => {
            Hir::alternation(vec![after_break(hir.clone()), one_of(b"\n")])
        }
        HirKind::Class(_) => after_break(hir.clone()),
        HirKind::Repetition(inner) => Hir::repetition(inner.with(allow_line_wraps(&inner.sub))),
        HirKind::Capture(inner) => {
            Hir::capture(Capture { sub: Box::new(allow_line_wraps(&inner.sub)), ..inner.clone() })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(allow_line_wraps).collect()),
        HirKind::Alternation(parts) => {
            Hir::alternation(parts.iter().map(allow_line_wraps).collect())
        }
        HirKind::Empty | HirKind::Look(_) => hir.clone(),
    }
}

/// Whether `hir` is a character class that contains `byte`.
fn character_class_contains_byte(hir: &Hir, byte: u8) -> bool {
    let class = match hir.kind() {
        HirKind::Class(Class::Bytes(class)) => Some(class.clone()),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class(),
        _ => None,
    };
    class.is_some_and(|class| {
        class.iter().any(|range| (range.start()..=range.end()).contains(&byte))
    })
}

/// Returns substrings, with whitespace removed, such that every match of the pattern contains at
/// least one of them. If a log contains none of these substrings, the pattern does not need to be
/// compiled.
pub fn find_required_substrings(hir: &Hir) -> Option<Vec<Vec<u8>>> {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let without_whitespace: Vec<u8> =
                literal.0.iter().copied().filter(|&byte| byte > b' ').collect();
            (without_whitespace.len() >= MIN_PREFILTER_SUBSTRING_LENGTH)
                .then(|| vec![without_whitespace])
        }
        HirKind::Capture(inner) => find_required_substrings(&inner.sub),
        HirKind::Repetition(inner) if inner.min > 0 => find_required_substrings(&inner.sub),
        HirKind::Concat(parts) => parts
            .iter()
            .filter_map(find_required_substrings)
            .max_by_key(|set| set.iter().map(Vec::len).min()),
        HirKind::Alternation(parts) => {
            Some(parts.iter().map(find_required_substrings).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}
