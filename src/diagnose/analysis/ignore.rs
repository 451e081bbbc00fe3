//! Findings that the user has chosen to leave out.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;
use std::{fmt, mem};

use super::merge;
use crate::core::ParseError;
use crate::diagnose::code::{Area, Code};
use crate::diagnose::finding::Finding;
use crate::state::facts::{Stack, StackId};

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
    let mut by_name = HashMap::<_, Vec<_>>::new();
    if ignores.iter().any(|ignore| ignore.stack.is_some()) {
        for (index, (stack, name)) in stacks.iter().zip(stack_names).enumerate() {
            // Stacks that share a title have longer names, and either form names them.
            for name in [stack.title(), name.clone()] {
                by_name.entry(name).or_default().push(StackId(index));
            }
        }
    }
    let named = |name: &String| by_name.get(name).map_or(&[][..], Vec::as_slice);
    let is_stale = |ignore: &&Ignore| {
        let mut matches = findings.iter().filter(|finding| ignore.names(finding));
        let is_idle = match &ignore.stack {
            None => matches.next().is_none(),
            Some(name) => {
                let ids = named(name);
                !ids.is_empty() && !matches.any(|it| it.stacks.iter().any(|id| ids.contains(id)))
            }
        };
        is_idle && areas.contains(&ignore.code.area())
    };
    let stale = (ignores.iter().filter(is_stale))
        .filter_map(|ignore| Some(format!("{ignore} ({})", ignore.reason.as_ref()?)))
        .collect();
    let what_is_left = |finding: Finding| {
        let mut spared = HashSet::new();
        for ignore in ignores.iter().filter(|ignore| ignore.names(&finding)) {
            // One that names no stack takes the whole finding.
            spared.extend(named(ignore.stack.as_ref()?));
        }
        without(finding, &spared)
    };
    let before = findings.len();
    *findings = mem::take(findings).into_iter().filter_map(what_is_left).collect();
    if !by_name.is_empty() {
        merge::rank(findings);
    }
    Ignored { findings: before - findings.len(), stale }
}

/// The finding as it would be without those stacks. `None` if it is about them alone.
pub(super) fn without(mut finding: Finding, spared: &HashSet<StackId>) -> Option<Finding> {
    if !finding.stacks.iter().any(|id| spared.contains(id)) {
        return Some(finding);
    }
    finding.stacks.retain(|id| !spared.contains(id));
    if finding.stacks.is_empty() {
        None
    } else if finding.parts.is_empty() {
        Some(finding)
    } else {
        merge::combine(finding.parts.into_iter().filter_map(|it| without(it, spared)).collect())
    }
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
