//! One cause, with its evidence and its fix.

use serde::Serialize;

use super::Candidate;
use crate::base::{Code, Confidence, Severity};

/// One cause, however many stacks and resources it touches.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The cause. `stackscan codes` lists them, and more may be added.
    #[cfg_attr(test, schemars(with = "String"))]
    pub code: Code,
    /// How bad it is.
    pub severity: Severity,
    /// How sure it is.
    pub confidence: Confidence,
    /// The plugin concerned.
    pub plugin: Option<String>,
    /// The version asked for; for `cli-too-old`, the CLI release needed.
    pub wanted: Option<String>,
    /// The version that runs; for `cli-too-old`, the CLI release in use.
    pub found: Option<String>,
    /// The stacks concerned. Empty when it concerns the project or the machine as such.
    pub stacks: Vec<String>,
    /// The URNs of the resources concerned.
    pub resources: Vec<String>,
    /// The files concerned.
    pub paths: Vec<String>,
    /// The line to edit, where there is one.
    pub location: Option<Location>,
    /// The cause in one sentence.
    pub message: String,
    /// What shows it. Lines of a log are quoted with their numbers.
    pub evidence: Vec<String>,
    /// Which Pulumi operations it hits.
    pub affects: Option<String>,
    /// What to do. Errors and warnings always have a fix.
    pub fix: Vec<Fix>,
    /// The one question that would settle a doubt.
    pub ask: Option<String>,
    /// The upstream report or guide.
    pub reference: Option<String>,
    /// The message that the user will meet.
    #[serde(skip)]
    pub(crate) predicted: Option<String>,
    #[serde(skip)]
    pub(crate) search: Vec<Candidate>,
    /// Lines of a file to show as they are, with their numbers.
    #[serde(skip)]
    pub(crate) excerpt: Vec<(usize, String)>,
    /// Steps of the fix that come after those of every other finding.
    #[serde(skip)]
    pub(crate) closing_steps: Vec<String>,
    /// Findings of one code, plugin, severity and cause are merged.
    #[serde(skip)]
    pub(crate) cause: String,
    /// A line of a pasted log supports it.
    #[serde(skip)]
    pub(crate) observed: bool,
}

/// One step of a fix.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fix {
    /// What to do.
    pub text: String,
    /// A command that does it, quoted for the platform's shell.
    pub command: Option<String>,
}

/// A line in a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub path: String,
    /// The line, counted from 1.
    pub line: usize,
}

impl Fix {
    pub(crate) fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None }
    }

    pub(crate) fn run(text: impl Into<String>, command: String) -> Self {
        Self { text: text.into(), command: Some(command) }
    }
}

impl Finding {
    pub(crate) fn new(code: Code, severity: Severity, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            code,
            severity,
            confidence: Confidence::Certain,
            plugin: None,
            wanted: None,
            found: None,
            stacks: Vec::new(),
            resources: Vec::new(),
            paths: Vec::new(),
            location: None,
            cause: message.clone(),
            message,
            evidence: Vec::new(),
            affects: None,
            fix: Vec::new(),
            ask: None,
            reference: None,
            predicted: None,
            search: Vec::new(),
            excerpt: Vec::new(),
            closing_steps: Vec::new(),
            observed: false,
        }
    }

    pub(crate) fn confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    pub(crate) fn plugin<'a>(self, name: impl Into<Option<&'a str>>) -> Self {
        Self { plugin: name.into().map(str::to_owned), ..self }
    }

    pub(crate) fn wanted(self, version: Option<impl ToString>) -> Self {
        Self { wanted: version.map(|version| version.to_string()), ..self }
    }

    pub(crate) fn found(self, version: Option<impl ToString>) -> Self {
        Self { found: version.map(|version| version.to_string()), ..self }
    }

    pub(crate) fn stacks(mut self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        self.stacks.extend(names.into_iter().map(|name| name.to_string()));
        self
    }

    pub(crate) fn resources(mut self, urns: impl IntoIterator<Item = impl ToString>) -> Self {
        self.resources.extend(urns.into_iter().map(|urn| urn.to_string()));
        self
    }

    pub(crate) fn paths(mut self, paths: impl IntoIterator<Item = impl ToString>) -> Self {
        self.paths.extend(paths.into_iter().map(|path| path.to_string()));
        self
    }

    pub(crate) fn at(self, path: impl ToString, line: usize) -> Self {
        let path = path.to_string();
        Self { location: Some(Location { path: path.clone(), line }), ..self }.paths([path])
    }

    pub(crate) fn because(self, sentence: impl Into<String>) -> Self {
        self.evidence([sentence.into()])
    }

    pub(crate) fn evidence(
        mut self,
        sentences: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.evidence.extend(sentences.into_iter().map(Into::into));
        self
    }

    pub(crate) fn fix(self, text: impl Into<String>) -> Self {
        self.fixes([Fix::say(text)])
    }

    pub(crate) fn run(self, text: impl Into<String>, command: String) -> Self {
        self.fixes([Fix::run(text, command)])
    }

    pub(crate) fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fix.extend(fixes);
        self
    }

    pub(crate) fn ask(self, question: Option<impl Into<String>>) -> Self {
        Self { ask: question.map(Into::into).or(self.ask), ..self }
    }

    pub(crate) fn reference(self, url: &str) -> Self {
        Self { reference: Some(url.into()), ..self }
    }

    pub(crate) fn cause(self, cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), ..self }
    }
}
