//! Findings that the user has chosen to leave out.

use std::fmt;
use std::str::FromStr;

use crate::base::{Area, Code, ParseError};
use crate::facts::{Stack, StackId};
use crate::finding::Finding;

/// Findings to leave out, written `CODE` or `CODE:PLUGIN`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ignore {
    pub(crate) code: Code,
    pub(crate) plugin: Option<String>,
    pub(crate) stack: Option<String>,
    /// Those from `stackscan.toml` have one, and are reported when they match nothing.
    pub(crate) reason: Option<String>,
}

/// What the ignores came to.
#[derive(Debug, Default)]
pub struct Ignored {
    /// How many findings were left out.
    pub findings: usize,
    /// The entries of `stackscan.toml` that matched nothing.
    pub stale: Vec<String>,
}

/// `areas` are the codes that this run could raise. Only ignores of those can be stale.
pub fn apply(
    findings: &mut Vec<Finding>,
    ignores: &[Ignore],
    areas: &[Area],
    stacks: &[Stack],
    stack_names: &[String],
) -> Ignored {
    let (before, mut stale) = (findings.len(), Vec::new());
    let mut is_covered = vec![false; before];
    for ignore in ignores {
        let mut is_used = false;
        for (finding, is_covered) in findings.iter_mut().zip(&mut is_covered) {
            if !ignore.names(finding) {
                continue;
            }
            let Some(name) = &ignore.stack else {
                (is_used, *is_covered) = (true, true);
                continue;
            };
            // Stacks that share a title have longer names, and either form names them.
            let count = finding.stacks.len();
            finding
                .stacks
                .retain(|&StackId(it)| stacks[it].title() != *name && stack_names[it] != *name);
            is_used |= finding.stacks.len() < count;
            *is_covered |= count > 0 && finding.stacks.is_empty();
        }
        if let Some(reason) = &ignore.reason
            && !is_used
            && areas.contains(&ignore.code.area())
            && ignore.stack.as_ref().is_none_or(|name| stack_names.contains(name))
        {
            stale.push(format!("{ignore} ({reason})"));
        }
    }
    let mut is_covered = is_covered.into_iter();
    findings.retain(|_| is_covered.next() == Some(false));
    Ignored { findings: before - findings.len(), stale }
}

impl Ignore {
    fn names(&self, finding: &Finding) -> bool {
        self.code == finding.code && (self.plugin.is_none() || self.plugin == finding.plugin)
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
