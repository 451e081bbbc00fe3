//! Stops text in a report from being run as a CI logging command, such as `::error::`.

use crate::core::text;

/// Escapes CI logging commands in the report, including indented lines that start with `::`, which
/// GitHub Actions would run. Call this function on the finished text, because wrapping can move any
/// word to the start of a line.
pub fn escape_ci_commands(report: &str) -> String {
    let mut safe = String::with_capacity(report.len());
    for line in report.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        safe += indent;
        if rest.starts_with("::") {
            safe.push('\\');
        }
        safe += rest;
    }
    text::replace_ci_logging_commands(safe, r"##${1}\[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_escaped_and_urns_are_kept() {
        assert_eq!(
            escape_ci_commands("a::b\n\u{a0} ::error::x\nc ##[d] ##vso[e]"),
            "a::b\n\u{a0} \\::error::x\nc ##\\[d] ##vso\\[e]"
        );
    }
}
