//! Reads the output of `pulumi preview --json`, or an engine event log, one step at a time.

mod hashing;
mod steps;

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use steps::{PreviewStepCollector, Step};

use super::facts::{Preview, PreviewCounts};
use crate::core::sys;

const PREVIEW_COMMAND: &str = "`pulumi preview --json > preview.json`";

/// Why a complete preview could not be read from a file. The messages never quote the file.
#[derive(Debug, thiserror::Error)]
pub enum PreviewError {
    #[error("{}", sys::describe_io_error(.0))]
    Io(#[from] io::Error),
    #[error("the input is not a preview in JSON; create a preview with {PREVIEW_COMMAND}")]
    NotAPreview,
    #[error(
        "the input is an update plan, which does not have the resources' old inputs; \
         create a preview with {PREVIEW_COMMAND}"
    )]
    InputIsUpdatePlan,
    #[error(
        "the input contains several previews or updates; save each one separately, \
         with {PREVIEW_COMMAND}"
    )]
    MultiplePreviewsOrUpdates,
    #[error(
        "the preview is truncated or damaged, so it may be missing deletes; \
         create it again with {PREVIEW_COMMAND}"
    )]
    Truncated,
    #[error(
        "the preview failed, so it may be missing deletes; fix the error, \
         which `stackscan explain` can help with, and run {PREVIEW_COMMAND} again"
    )]
    PulumiPreviewFailed,
}

/// Reads a preview. If reading fails partway, returns the steps read so far and the error. Text
/// around the JSON, such as CI log lines, is skipped.
pub fn read(source: impl Read) -> (Preview, Option<PreviewError>) {
    let mut reader = PreviewReader::default();
    let error = reader.read_all(BufReader::new(source)).err().or(match reader {
        PreviewReader { is_update_plan: true, .. } => Some(PreviewError::InputIsUpdatePlan),
        PreviewReader { is_recognized_as_preview: false, .. } => Some(PreviewError::NotAPreview),
        PreviewReader { change_summaries_seen: 2.., .. } => {
            Some(PreviewError::MultiplePreviewsOrUpdates)
        }
        PreviewReader { has_preview_failed: true, .. } => Some(PreviewError::PulumiPreviewFailed),
        PreviewReader { has_malformed_preview_json: true, .. }
        | PreviewReader { change_summaries_seen: 0, .. } => Some(PreviewError::Truncated),
        _ => None,
    });
    let preview = match error {
        Some(PreviewError::MultiplePreviewsOrUpdates) => Preview::default(),
        _ => reader.steps.finish(),
    };
    let counts = reader.counts_from_change_summary.unwrap_or(preview.counts);
    (Preview { counts, is_complete: error.is_none(), ..preview }, error)
}

#[derive(Default)]
struct PreviewReader {
    steps: PreviewStepCollector,
    /// Whether any JSON read so far identifies the file as a preview.
    is_recognized_as_preview: bool,
    /// Whether the JSON has a `steps` key. Other programs' JSON may have one too.
    has_steps_key: bool,
    has_preview_failed: bool,
    has_malformed_preview_json: bool,
    is_update_plan: bool,
    change_summaries_seen: usize,
    counts_from_change_summary: Option<PreviewCounts>,
}

#[derive(Deserialize)]
struct StepEvent {
    metadata: Step,
}

#[derive(Deserialize)]
struct Diagnostic {
    severity: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SummaryEvent {
    resource_changes: Option<PreviewCounts>,
    result: Option<String>,
}

impl PreviewReader {
    fn read_all(&mut self, mut source: impl BufRead) -> Result<(), PreviewError> {
        while let Some(&next) = source.fill_buf()?.first() {
            if next.is_ascii_whitespace() {
                source.consume(1);
            } else if next != b'{' {
                source.skip_until(b'\n')?;
            } else if let Err(error) =
                serde_json::Deserializer::from_reader(&mut source).deserialize_map(&mut *self)
            {
                if error.is_io() {
                    return Err(PreviewError::Io(error.into()));
                }
                self.is_recognized_as_preview |= self.has_steps_key && error.is_eof();
                self.has_malformed_preview_json |=
                    self.is_recognized_as_preview && self.change_summaries_seen == 0;
                source.skip_until(b'\n')?;
            }
        }
        Ok(())
    }

    fn add_step<E: de::Error>(&mut self, step: Step) -> Result<(), E> {
        self.is_recognized_as_preview = true;
        self.steps.add_step(step).map_err(E::custom)
    }

    fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.has_preview_failed |= diagnostic.severity.as_deref() == Some("error");
    }

    fn add_summary(&mut self, counts: Option<PreviewCounts>) {
        self.is_recognized_as_preview = true;
        self.change_summaries_seen += 1;
        self.counts_from_change_summary = counts;
    }
}

/// Reads one top-level JSON object, which is either the whole output of `pulumi preview --json` or
/// one engine event.
impl<'de> Visitor<'de> for &mut PreviewReader {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a preview or an engine event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            match &*key {
                "steps" => {
                    self.has_steps_key = true;
                    object.next_value_seed(StepListVisitor(self))?;
                }
                "resourcePreEvent" => self.add_step(object.next_value::<StepEvent>()?.metadata)?,
                "resOutputsEvent" => {
                    let step = object.next_value::<StepEvent>()?.metadata;
                    self.steps.record_removed_stack_outputs(step).map_err(de::Error::custom)?;
                }
                "diagnosticEvent" => self.add_diagnostic(object.next_value()?),
                "diagnostics" => {
                    self.is_recognized_as_preview = true;
                    object
                        .next_value::<Vec<_>>()?
                        .into_iter()
                        .for_each(|it| self.add_diagnostic(it));
                }
                "changeSummary" => self.add_summary(object.next_value()?),
                "summaryEvent" => {
                    let SummaryEvent { resource_changes, result } = object.next_value()?;
                    self.has_preview_failed |= result.is_some_and(|it| it != "succeeded");
                    self.add_summary(resource_changes);
                }
                other => {
                    self.is_update_plan |= other == "resourcePlans";
                    self.is_recognized_as_preview |= other == "preludeEvent";
                    object.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}

/// Passes each step to the `PreviewReader` as soon as the step is parsed, so that the earlier steps
/// of a truncated preview are kept.
struct StepListVisitor<'a>(&'a mut PreviewReader);

impl<'de> DeserializeSeed<'de> for StepListVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for StepListVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of steps")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut steps: A) -> Result<(), A::Error> {
        while let Some(step) = steps.next_element()? {
            self.0.add_step(step)?;
        }
        Ok(())
    }
}
