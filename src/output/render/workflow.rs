//! Keeps a report from giving orders to a CI runner that reads it.

use crate::core::text;

/// GitHub also obeys a line that starts with `::` after any white space.
/// This must see the finished lines, as wrapping can bring any word to the start of one.
pub fn disarm(report: &str) -> String {
    let mut safe = String::with_capacity(report.len());
    for line in report.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        safe += indent;
        if rest.starts_with("::") {
            safe.push('\\');
        }
        safe += rest;
    }
    text::replace_ci_commands(safe, r"##${1}\[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_disarmed_and_urns_are_kept() {
        assert_eq!(
            disarm("a::b\n\u{a0} ::error::x\nc ##[d] ##vso[e]"),
            "a::b\n\u{a0} \\::error::x\nc ##\\[d] ##vso\\[e]"
        );
    }
}
