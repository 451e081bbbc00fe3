//! The codes, such as `plugin-shadowed`, that identify the kind of problem that a finding reports.

mod catalogue;
mod properties;

use std::fmt;
use std::str::FromStr;

pub use catalogue::Code;
pub use properties::{BlockedCommands, CheckCategory, FixCategory, PluginStatus};

use crate::core::{ParseError, serde_as_text};

impl FromStr for Code {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        let codes = || Self::ALL.iter().copied();
        codes().find(|code| code.name() == name).ok_or_else(|| {
            let hint = codes()
                .find(|code| strsim::levenshtein(code.name(), name) <= 3)
                .map_or("`stackscan codes` lists all codes".into(), |c| {
                    format!("did you mean `{c}`?")
                });
            ParseError(format!("`{name}` is not a finding code; {hint}"))
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serde_as_text!(Code);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_its_own_name_and_explanation() {
        for &code in Code::ALL {
            assert_eq!(code.name().parse(), Ok(code));
            assert!(!code.example().is_empty() && !code.usual_fix().is_empty(), "{code}");
            let with_same_explanation =
                Code::ALL.iter().filter(|other| other.explanation() == code.explanation());
            assert_eq!(with_same_explanation.count(), 1, "{code}");
        }
    }
}
