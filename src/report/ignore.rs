//! Findings that the user has chosen to leave out.

use std::fmt;
use std::str::FromStr;

use super::{Finding, Report};
use crate::base::{Area, Code, ParseError};

/// Findings to leave out, written `CODE` or `CODE:PLUGIN`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ignore {
    pub(crate) code: Code,
    pub(crate) plugin: Option<String>,
    pub(crate) stack: Option<String>,
    /// Those from `stackscan.toml` have one, and are reported when they match nothing.
    pub(crate) reason: Option<String>,
}

impl Ignore {
    /// Whether it covers the whole finding. One stack's share of it is taken out.
    fn apply(&self, finding: &mut Finding, used: &mut bool) -> bool {
        let plugin_fits = self.plugin.is_none() || self.plugin == finding.plugin;
        if self.code != finding.code || !plugin_fits {
            return false;
        }
        let before = finding.stacks.len();
        if let Some(stack) = &self.stack {
            // A name that two sources share has the source after it.
            finding.stacks.retain(|name| name.split(" (").next() != Some(stack) && name != stack);
        }
        let hit = self.stack.is_none() || finding.stacks.len() < before;
        *used |= hit;
        hit && (self.stack.is_none() || finding.stacks.is_empty())
    }
}

impl Report {
    /// `areas` are the codes that this run could raise. Only ignores of those can be stale.
    pub(crate) fn ignore(&mut self, ignores: &[Ignore], areas: &[Area]) {
        let before = self.findings.len();
        let mut used = vec![false; ignores.len()];
        self.findings.retain_mut(|finding| {
            let covering =
                ignores.iter().zip(&mut used).map(|(ignore, used)| ignore.apply(finding, used));
            covering.filter(|covers| *covers).count() == 0
        });
        self.ignored = before - self.findings.len();
        for (ignore, _) in ignores.iter().zip(used).filter(|(_, used)| !used) {
            let was_read = |name: &String| self.stacks.iter().any(|stack| stack.name == *name);
            if let Some(reason) = &ignore.reason
                && areas.contains(&ignore.code.area())
                && ignore.stack.as_ref().is_none_or(was_read)
            {
                self.stale_ignores.push(format!("{ignore} ({reason})"));
            }
        }
    }
}

impl FromStr for Ignore {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (code, plugin) =
            text.split_once(':').map_or((text, None), |(c, p)| (c, Some(p.into())));
        Ok(Self { code: code.parse()?, plugin, stack: None, reason: None })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        self.plugin.iter().try_for_each(|plugin| write!(f, ":{plugin}"))?;
        self.stack.iter().try_for_each(|stack| write!(f, " in {stack}"))
    }
}
