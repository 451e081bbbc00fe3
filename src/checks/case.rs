//! Everything that the checks judge.

use std::collections::BTreeSet;

use crate::base::{Code, Confidence, Severity, Shell, Version, text};
use crate::facts::urn::Urn;
use crate::facts::{Kind, Paste, Project, Provider, Request, Stack, Symptom, Target};
use crate::knowledge::Rule;
use crate::knowledge::known_bad::Release;
use crate::lookup::{Found, Lookup, Setup, Step};
use crate::report::{Candidate, Finding};

pub struct Case<'a> {
    pub setup: Setup<'a>,
    pub cli: &'a Cli,
    /// Without a machine or `--platform`, the setup's platform only picks the shell.
    pub knows_platform: bool,
    pub stacks: &'a [Stack],
    /// The report's name for each stack.
    pub names: &'a [String],
    pub project: Option<&'a Project>,
    pub plugins: &'a [Resolved],
    pub paste: &'a Paste,
    pub releases: &'a [Release],
    /// The ids of the questions that a snapshot's stacks have answered. `None` without one.
    pub asked: Option<&'a BTreeSet<String>>,
    pub targets: &'a [Target],
    /// The targets are the project's SDKs, so they say nothing about other projects' stacks.
    pub targets_from_sdks: bool,
    /// The packages for which the target's schema was given.
    pub schemas: &'a BTreeSet<String>,
    pub is_upgrade: bool,
}

/// The CLI release to judge by.
#[derive(Debug, Clone)]
pub struct Cli {
    pub version: Version,
    pub basis: CliBasis,
    /// The Kubernetes operator release that bundles it.
    pub operator: Option<Version>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CliBasis {
    Machine,
    /// The user named it, so the files beside the machine's CLI are not that release's.
    Named,
    /// It is the newest known, for this reason.
    Guess(String),
}

impl Cli {
    pub fn known(&self) -> Option<&Version> {
        (!matches!(self.basis, CliBasis::Guess(_))).then_some(&self.version)
    }
}

pub struct Resolved {
    pub request: Request,
    pub lookup: Lookup,
}

impl<'a> Case<'a> {
    pub fn has(&self, rule: Rule) -> bool {
        self.setup.rules.has(rule)
    }

    pub fn shell(&self) -> Shell {
        Shell::of(self.setup.platform)
    }

    pub fn named_stacks(&self) -> impl Iterator<Item = (&'a str, &'a Stack)> + Clone + use<'a> {
        self.names.iter().map(String::as_str).zip(self.stacks)
    }

    /// An export of another project is never judged by this one's SDKs.
    pub fn project_stacks(&self) -> impl Iterator<Item = (&'a str, &'a Stack)> + use<'a> {
        let project = self.project;
        self.named_stacks()
            .filter(move |(_, stack)| project.is_some_and(|project| project.owns(stack)))
    }

    /// A finding about a line of the project file.
    pub fn in_project(&self, finding: Finding, line: usize) -> Finding {
        let Some(project) = self.project else { return finding };
        finding.at(&project.file, line).stacks(self.project_stacks().map(|(name, _)| name))
    }

    pub fn winners(&self) -> impl Iterator<Item = (&'a Resolved, &'a Found)> + use<'a> {
        self.plugins.iter().filter_map(|plugin| Some((plugin, plugin.lookup.winner.as_ref()?)))
    }

    pub fn resolved(
        &self,
        kind: Kind,
        name: &str,
        version: Option<&Version>,
    ) -> Option<&'a Resolved> {
        self.plugins.iter().find(|Resolved { request, .. }| {
            request.kind == kind && request.name == name && request.version.as_ref() == version
        })
    }

    /// The version that a provider's package moves to, if a target names it.
    pub fn target_of(&self, stack: &Stack, package: &str) -> Option<&'a Version> {
        let applies =
            !self.targets_from_sdks || self.project.is_some_and(|project| project.owns(stack));
        self.targets
            .iter()
            .find(|target| applies && target.name == package)
            .map(|target| &target.version)
    }

    /// Each provider whose version a target changes, with the old version and the new.
    pub fn moves(&self, stack: &'a Stack) -> Vec<(&'a Provider, Version, &'a Version)> {
        let moved = |provider: &'a Provider| {
            let (from, to) =
                (version_or_hint(provider)?, self.target_of(stack, &provider.package)?);
            // A stack that has the target already has made the move. Its other versions are
            // components' or explicit providers' own, which the program's SDK does not change.
            let has_arrived = stack
                .providers_of(&provider.package)
                .any(|p| version_or_hint(p).as_ref() == Some(to));
            (!has_arrived).then_some((provider, from, to))
        };
        stack.all_providers().filter_map(moved).collect()
    }

    pub fn is_started(&self, request: &Request) -> bool {
        request.asked_directly
            || request.resources() > 0
            || !self.has(Rule::StartsProvidersOnDemand)
    }

    /// A finding about a request. The faults of a plugin that is never started are no errors.
    pub fn about(
        &self,
        plugin: &Resolved,
        code: Code,
        severity: Severity,
        message: String,
    ) -> Finding {
        let request = &plugin.request;
        let severity =
            if self.is_started(request) { severity } else { severity.min(Severity::Warning) };
        let confidence =
            if plugin.lookup.gaps.is_empty() { Confidence::Certain } else { Confidence::Likely };
        let finding = Finding::new(code, severity, message)
            .confidence(confidence)
            .plugin(&*request.name)
            .wanted(request.version.as_ref())
            .stacks(request.stacks.iter().map(|(index, _)| &self.names[*index]));
        Finding {
            affects: self.operations(request).filter(|_| severity > Severity::Note),
            ..finding
        }
    }

    /// The same, for a finding about the copy that wins.
    pub fn about_winner(
        &self,
        plugin: &Resolved,
        code: Code,
        severity: Severity,
        message: String,
    ) -> Finding {
        let mut finding = self.about(plugin, code, severity, message);
        let Some(winner) = &plugin.lookup.winner else { return finding };
        finding.predicted = self.warning(plugin);
        if winner.binary.version_inferred {
            finding.confidence = Confidence::Likely;
        }
        let cause = winner.path.as_ref().map(ToString::to_string).unwrap_or_default();
        let finding = finding.found(winner.reported()).paths(&winner.path).cause(cause);
        match self.project.zip(winner.line) {
            Some((project, line)) => finding.at(&project.file, line),
            None => finding,
        }
    }

    pub fn warning(&self, plugin: &Resolved) -> Option<String> {
        plugin
            .lookup
            .warning(&plugin.request, self.setup)
            .filter(|_| self.is_started(&plugin.request))
    }

    fn operations(&self, request: &Request) -> Option<String> {
        Some(match request.resources() {
            _ if request.stacks.is_empty() && (!request.asked_directly || !self.paste.symptoms.is_empty()) => return None,
            _ if request.stacks.is_empty() => "Affects `up` and `preview`.".into(),
            _ if !self.has(Rule::StartsProvidersOnDemand) => {
                "Affects every operation: this CLI starts all the providers in the state.".into()
            }
            0 if !request.asked_directly => {
                "No resource uses this provider, so only `import`, or a program that asks for it, starts it.".into()
            }
            _ if request.asked_directly => "Affects every operation.".into(),
            resources => format!(
                "Affects `refresh` and `destroy` of {}, and `up` and `preview` while the program asks for this version.",
                text::count(resources, "resource")
            ),
        })
    }
}

/// A state that has lost a provider's version may still have it in the provider's name.
pub fn version_or_hint(provider: &Provider) -> Option<Version> {
    provider.package_version.clone().or_else(|| Urn::parse(&provider.urn)?.version_hint())
}

impl Resolved {
    pub fn search(&self) -> Vec<Candidate> {
        self.lookup.steps.iter().map(candidate).collect()
    }
}

fn candidate(step: &Step) -> Candidate {
    let place =
        Candidate { source: step.source, verdict: step.verdict.clone(), ..Candidate::default() };
    let Some(copy) = &step.copy else { return place };
    let (label, named) = copy.entry.clone().unzip();
    let detail = match &copy.script {
        Some(script) => {
            script.runtime.as_ref().map(|runtime| format!("a script that the {runtime} host runs"))
        }
        None => copy.binary.shim.as_ref().map(|shim| shim.describe()),
    };
    Candidate {
        path: copy.path.as_ref().map(ToString::to_string),
        version: named.map(|version| version.to_string()).or(copy.reported()),
        label: label.or(copy.path.is_none().then(|| "a running process".into())),
        detail,
        ..place
    }
}

impl Finding {
    /// Adds lines of the paste as evidence.
    pub(super) fn quoting<'s>(mut self, symptoms: impl IntoIterator<Item = &'s Symptom>) -> Self {
        symptoms.into_iter().for_each(|symptom| self.quote(symptom));
        self
    }

    pub(super) fn quote(&mut self, symptom: &Symptom) {
        self.observed = true;
        self.evidence.push(symptom.quote.clone());
    }

    /// An error that a line of the paste shows.
    pub(super) fn seen(code: Code, symptom: &Symptom, message: impl Into<String>) -> Self {
        Self::new(code, Severity::Error, message).plugin(symptom.plugin()).quoting([symptom])
    }
}
