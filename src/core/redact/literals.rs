//! Masks values in another program's output: quoted text, text in brackets, and invalid values that
//! an error message repeats.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::MASK;
use crate::core::text::compile_regex;

/// Masks the invalid value in an error message such as `value 'eighty' is not a valid number`. The
/// value is found from the words around it, so it is masked whatever it looks like.
pub fn mask_invalid_values_in_error(message: &str) -> Cow<'_, str> {
    static REJECTED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            // Matches the value in an error from Pulumi's SDKs, such as `eighty` in "Configuration
            // 'shop:port' value 'eighty' is not a valid number".
            r#"(\bvalue )(?:'.*'|".*")( is not\b)"#,
            // Matches the value in an error from a Terraform provider, such as `c` in "expected
            // mode to be one of [a b], got c".
            r"|(\bexpected \S+ to .{1,300}?, got:? )[^*]+?($| \* |: provider=|\. Examine )",
            r"|(\bwith (?:id|ID) )[^\s:,]+",
            // Matches a secret that starts with a dash and was mistaken for a flag. A long flag is
            // masked only if it has an upper-case letter, because Pulumi's own long flags are in
            // lower case.
            r"|(unknown flag: )--\S*[A-Z]\S*|(unknown shorthand flag: )'.' in -\S{2,}",
        ))
    });
    REJECTED_VALUE.replace_all(message, format!("${{1}}${{3}}${{5}}${{6}}${{7}}{MASK}${{2}}${{4}}"))
}

/// Masks bracketed and quoted text. Text in brackets is always masked, because Go prints maps and
/// lists that way, without quotes. Quoted text is masked unless `is_name` returns true. `is_name`
/// receives the quoted text and the part of the message that precedes it.
pub fn mask_quoted_and_bracketed_text(
    message: &str,
    is_name: impl Fn(&str, &str) -> bool,
) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    let mut rest = message;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '{' | '[' if depth == 0 => {
                kept.truncate(kept.strip_suffix("map").unwrap_or(&kept).len());
                kept.push_str(MASK);
                depth = 1;
            }
            '{' | '[' => depth += 1,
            '}' | ']' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            '"' | '`' | '\'' if c == '"' || !kept.ends_with(char::is_alphanumeric) => {
                let inside;
                (inside, rest) = split_at_closing_quote(rest, c);
                kept +=
                    &if is_name(inside, &kept) { format!("{c}{inside}{c}") } else { MASK.into() };
            }
            _ => kept.push(c),
        }
    }
    kept
}

/// Splits the text at the closing quote. If there is none, all of the text counts as quoted.
fn split_at_closing_quote(text: &str, quote: char) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.find(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    });
    end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}
