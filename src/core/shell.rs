//! Quoting for the shell that a user pastes a command into.

use std::borrow::Cow;

use super::Platform;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    pub fn for_platform(platform: &Platform) -> Self {
        if platform.is_windows() { Self::PowerShell } else { Self::Posix }
    }

    pub fn quote_command<S: AsRef<str>>(self, words: impl IntoIterator<Item = S>) -> String {
        let quoted: Vec<_> =
            words.into_iter().map(|w| self.quote(w.as_ref()).into_owned()).collect();
        quoted.join(" ")
    }

    /// A command that lists every copy of a program on PATH.
    pub fn command_to_find_on_path(self, program: &str) -> String {
        match self {
            Self::Posix => self.quote_command(["which", "-a", program]),
            Self::PowerShell => self.quote_command(["where.exe", program]),
        }
    }

    pub fn set_variable_command(self, name: &str, value: &str) -> String {
        match self {
            Self::Posix => format!("export {name}={}", self.quote(value)),
            Self::PowerShell => format!("$env:{name} = {}", powershell_literal(value)),
        }
    }

    pub fn unset_variable_command(self, name: &str) -> String {
        match self {
            Self::Posix => format!("unset {name}"),
            Self::PowerShell => format!("Remove-Item Env:{name}"),
        }
    }

    /// A command line that runs `command` with a variable set only for that command.
    pub fn command_with_variable(self, name: &str, value: &str, command: &str) -> String {
        match self {
            Self::Posix => format!("{name}={} {command}", self.quote(value)),
            Self::PowerShell => {
                format!(
                    "{}; {command}; {}",
                    self.set_variable_command(name, value),
                    self.unset_variable_command(name)
                )
            }
        }
    }

    /// Builds a shell argument that expands to `<before><current time><after>`. Use it for file
    /// names, so that running a command again does not overwrite the earlier file.
    pub fn argument_with_timestamp(self, before: &str, after: &str) -> String {
        match self {
            Self::Posix => {
                let after = if after.is_empty() { "".into() } else { self.quote(after) };
                format!("{}$(date +%Y%m%d-%H%M%S){after}", self.quote(before))
            }
            Self::PowerShell => {
                let [before, after] = [before, after].map(powershell_literal);
                format!("({before} + (Get-Date -Format yyyyMMdd-HHmmss) + {after})")
            }
        }
    }

    /// Builds the shell path of a file in the user's home directory. `name` must not contain
    /// characters that need quoting.
    pub fn path_in_home(self, name: &str) -> String {
        match self {
            Self::Posix => format!("~/{name}"),
            Self::PowerShell => format!("\"$HOME\\{name}\""),
        }
    }

    /// Like `path_in_home`, with the current time appended to the name.
    pub fn timestamped_path_in_home(self, name: &str) -> String {
        self.path_in_home(&match self {
            Self::Posix => format!("{name}$(date +%Y%m%d-%H%M%S)"),
            Self::PowerShell => format!("{name}$(Get-Date -Format yyyyMMdd-HHmmss)"),
        })
    }

    /// Builds a command substitution, such as `"$(mktemp -d ...)"`, to use as an argument. When the
    /// shell evaluates it, it creates a new directory in the user's home directory and expands to
    /// that directory's path.
    pub fn expression_to_create_dir_in_home(self, name: &str) -> String {
        let path = self.timestamped_path_in_home(name);
        match self {
            Self::Posix => format!("\"$(mktemp -d {path}.XXXXXX)\""),
            Self::PowerShell => format!("(New-Item -ItemType Directory {path}).FullName"),
        }
    }

    /// A command that copies a file, overwriting the destination. Both paths must already be
    /// quoted.
    pub fn copy_command(self, from: &str, to: &str) -> String {
        match self {
            Self::Posix => format!("cp -- {from} {to}"),
            Self::PowerShell => format!("Copy-Item -LiteralPath {from} -Destination {to}"),
        }
    }

    /// A command line that runs `command` unless a file exists. The path must already be quoted.
    pub fn command_unless_file_exists(self, path: &str, command: &str) -> String {
        match self {
            Self::Posix => format!("test -e {path} || {command}"),
            Self::PowerShell => {
                format!("if (-not (Test-Path -LiteralPath {path})) {{ {command} }}")
            }
        }
    }

    fn quote(self, word: &str) -> Cow<'_, str> {
        let needs_no_quoting = |c: char| c.is_ascii_alphanumeric() || "-_./:+@".contains(c);
        if !word.is_empty() && !word.starts_with('@') && word.chars().all(needs_no_quoting) {
            return word.into();
        }
        match self {
            // shlex fails only on NUL characters, and `allow_nul` turns that error off. NULs are
            // escaped later, when the report is rendered.
            Self::Posix => shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default(),
            Self::PowerShell => powershell_literal(word).into(),
        }
    }
}

/// Quotes text for PowerShell, which also treats typographic single quotes as the end of a string.
fn powershell_literal(text: &str) -> String {
    let is_quote = |c| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
    let doubled = text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(is_quote(c))));
    format!("'{}'", doubled.collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn powershell_doubles_every_kind_of_quote() {
        let quoted = Shell::PowerShell.quote_command(["C:\\o'neil’s [$x]\\a.exe"]);
        assert_eq!(quoted, "'C:\\o''neil’’s [$x]\\a.exe'");
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(256))]

        #[test]
        fn a_posix_command_splits_back_into_its_words(words in prop::collection::vec("[ -~é]{0,8}", 1..4)) {
            prop_assert_eq!(shlex::split(&Shell::Posix.quote_command(&words)), Some(words));
        }
    }
}
