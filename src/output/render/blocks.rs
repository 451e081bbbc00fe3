//! The pieces of content that a report is made of. The text, Markdown and HTML renderers must each
//! handle every kind of block, so that all three formats show the same content.

use crate::core::Severity;
use crate::output::report::{Candidate, Finding, Fix};

/// The rows of a table. The first row is the header.
pub type TableRows = Vec<Vec<String>>;

/// One part of a report, such as the findings or the plugin table.
pub struct Section<'a> {
    pub kind: SectionKind,
    pub blocks: Vec<ContentBlock<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SectionKind {
    UpgradeVerdicts,
    /// The stacks or the log that were read.
    InputSummary,
    RepairEdits,
    /// The resources that a previewed update deletes or replaces.
    DestroyedResources,
    ChangesBetweenInputs,
    UpdateHistory,
    Plugins,
    StacksByPlugin,
    PluginCache,
    StackReferences,
    RehearsalSummary,
    Findings,
    /// Findings that are reduced to one line each.
    OneLineFindings,
    UnexplainedError,
    UnreadableInputs,
    NotChecked,
    /// The ignore rules in `stackscan.toml` that matched no finding.
    UnusedIgnoreRules,
    DataLostOnImport,
    NextSteps,
    /// Minor limitations of stackscan's analysis, such as the age of its built-in release data.
    Caveats,
}

/// The emphasis of a piece of text. Each format chooses its own colour or weight for it.
/// More serious emphases compare as greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Emphasis {
    #[default]
    Plain,
    Bold,
    Good,
    Note,
    Warning,
    Error,
}

impl From<Severity> for Emphasis {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
            Severity::Note => Self::Note,
        }
    }
}

/// A piece of report content, such as a paragraph or a table, that every format can lay out.
pub enum ContentBlock<'a> {
    Paragraph(String),
    LabelledText(LabelledText<'a>),
    /// A labelled line of text with a blank line before and after it.
    LabelledTextWithBlankLines(LabelledText<'a>),
    /// The outcome of an upgrade. The label shows the version change, and the text shows the
    /// verdict.
    UpgradeVerdict(LabelledText<'a>),
    Finding(FindingCard<'a>),
    Bullets(Vec<String>),
    /// Nested items in reading order, each with its depth.
    Tree(Vec<(usize, String)>),
    /// Numbered steps, followed by any alternatives.
    FixSteps(Vec<Fix>),
    Commands {
        intro: String,
        lines: Vec<&'a str>,
    },
    /// A table, and the emphasis of each row except the header.
    Table(TableRows, Vec<Emphasis>),
    /// A list of names, labelled with what they are, such as `stack` or `resource`.
    NameList {
        item_noun: &'static str,
        names: Vec<String>,
    },
    /// The locations where Pulumi looks for a plugin, in search order.
    PluginSearch {
        searched_locations: Vec<&'a Candidate>,
        shows_details: bool,
    },
    /// Lines of a file, shown unchanged.
    FileExcerpt(Vec<String>),
    /// Text from a log, or text that Pulumi will print.
    Quote(String),
    Link {
        label: &'a str,
        url: &'a str,
    },
}

/// A labelled line of text, with further blocks under it. The label may be empty.
pub struct LabelledText<'a> {
    pub label: String,
    pub emphasis: Emphasis,
    pub text: String,
    pub body: Vec<ContentBlock<'a>>,
}

/// A finding that is shown in full, with the evidence and other details that appear under its
/// message.
pub struct FindingCard<'a> {
    pub finding: &'a Finding,
    /// The stacks, files and resources that are affected.
    pub affected_items: Vec<ContentBlock<'a>>,
    pub evidence: Vec<ContentBlock<'a>>,
    pub confirmation_question: Option<&'a str>,
    pub more_information_link: Vec<ContentBlock<'a>>,
    pub other_possible_causes: Vec<FindingCard<'a>>,
}

impl ContentBlock<'_> {
    /// A table with this header, and these rows with their emphasis.
    pub fn table(header: &[&str], rows: impl IntoIterator<Item = (Vec<String>, Emphasis)>) -> Self {
        let (mut rows, emphases): (TableRows, _) = rows.into_iter().unzip();
        rows.insert(0, header.iter().map(ToString::to_string).collect());
        Self::Table(rows, emphases)
    }
}

impl<'a> LabelledText<'a> {
    pub fn new(label: impl Into<String>, emphasis: Emphasis, text: impl Into<String>) -> Self {
        Self { label: label.into(), emphasis, text: text.into(), body: Vec::new() }
    }

    pub fn with_body(self, body: Vec<ContentBlock<'a>>) -> Self {
        Self { body, ..self }
    }
}

/// Splits a fix's steps into alternative fixes. Every alternative except the first starts with the
/// word "Or".
pub fn split_fix_alternatives(fix: &[Fix]) -> impl Iterator<Item = &[Fix]> {
    fix.chunk_by(|_, next| !next.starts_alternative_fix)
}

/// Whether a URL is safe to render as a link. The check is needed because URLs from a `--known-bad`
/// file are untrusted.
pub fn is_safe_link(url: &str) -> bool {
    url.starts_with("https://") && url.chars().all(|c| c.is_ascii_graphic() && !"<>".contains(c))
}
