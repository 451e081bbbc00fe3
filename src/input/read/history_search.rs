//! Records where each stack's history is stored. The locations are collected as part of loading the
//! stacks' current states.

use std::sync::Arc;

use super::input_source::{Input, InputSource};
use super::job::ReadJob;
use super::live::PulumiCli;
use super::stack_location::{StackLocation, is_legacy_stack_path};
use super::state_source::StateSource;
use crate::core::bucket::StorageService;
use crate::core::sys::System;
use crate::core::sys::archive::Archive;
use crate::state::facts::QualifiedStackName;

/// Where one stack's update history is stored.
pub struct StackHistory {
    /// The display name of the input that contains the stack's current state. `None` if the stack's
    /// checkpoint is missing.
    pub state_source: Option<String>,
    pub location: HistoryLocation,
}

pub enum HistoryLocation {
    /// A self-managed backend, which may be inside an archive.
    Backend(StackLocation, Option<Arc<Archive>>),
    /// A backend that only `pulumi` can read. Contains the name to pass to `--stack`.
    ReadThroughPulumiCli(String),
}

/// Collects the location of each stack's history while the inputs are loaded.
#[derive(Default)]
pub struct HistorySearch {
    /// The only stack whose history is wanted. `None` selects all stacks.
    pub stack_filter: Option<QualifiedStackName>,
    pub histories: Vec<StackHistory>,
}

impl HistorySearch {
    /// Creates a search for stack histories. If `only_stack` is given, all other stacks are
    /// skipped. It has the form `STACK`, `PROJECT/STACK` or `ORG/PROJECT/STACK`.
    pub fn new(only_stack: Option<&str>) -> Self {
        let parse = |name: &str| {
            let mut parts = name.rsplit('/').map(String::from);
            let stack = parts.next().unwrap_or_default();
            QualifiedStackName { stack, project: parts.next(), organization: None }
        };
        Self { stack_filter: only_stack.map(parse), histories: Vec::new() }
    }

    /// Replaces `--stack` or `--all-stacks` with the current backend's URL, if that backend is a
    /// directory or a bucket. `pulumi` cannot export older states from those backends, so stackscan
    /// reads them directly.
    pub fn replace_stack_input_with_backend_url(
        &mut self,
        pulumi: &PulumiCli,
        input: Input,
    ) -> Input {
        if !matches!(input.0, InputSource::Stack(_) | InputSource::AllStacks) {
            return input;
        }
        let is_readable =
            |url: &&str| url.starts_with("file://") || StorageService::from_url(url).is_some();
        let Some(url) = pulumi.backend_url().filter(is_readable) else { return input };
        if let InputSource::Stack(name) = &input.0 {
            let mut name = QualifiedStackName::parse(name);
            name.project = name.project.or_else(|| pulumi.backend_login().project_name.clone());
            self.stack_filter = Some(name);
        }
        Input(InputSource::Url(url.into()))
    }

    /// Records where to find the update history of the stack whose state `job` will read.
    ///
    /// Returns whether that state should be read. It should not be if the user did not select the
    /// stack, or if the file was found by searching a directory and is outside any backend, so that
    /// it has no history.
    pub(super) fn record_history_location_for_read_job(
        &mut self,
        system: &dyn System,
        archive: Option<&Arc<Archive>>,
        job: &ReadJob,
    ) -> bool {
        let state_source = Some(job.display_name.clone());
        if let StateSource::PulumiStackExport(name) = &job.state_source {
            let parsed = QualifiedStackName::parse(name);
            let is_selected = self.is_stack_selected(parsed.project.as_deref(), &parsed.stack);
            let location = HistoryLocation::ReadThroughPulumiCli(name.clone());
            self.histories.extend(is_selected.then_some(StackHistory { state_source, location }));
            return is_selected;
        }
        match job.state_source.path().and_then(|it| StackLocation::from_checkpoint(system, it)) {
            Some(stack_location) => {
                self.record_backend_history_location(stack_location, archive, state_source)
            }
            // Skip a file that was found in a directory but is not in a backend, because it has no
            // history.
            None => !matches!(job.state_source, StateSource::PossibleStateFile(_)),
        }
    }

    /// Records where the history is stored for a stack in a self-managed backend. Returns false if
    /// the stack should be skipped.
    pub(super) fn record_backend_history_location(
        &mut self,
        stack_location: StackLocation,
        archive: Option<&Arc<Archive>>,
        state_source: Option<String>,
    ) -> bool {
        let path = &stack_location.relative_stack_path;
        let project =
            path.parent().filter(|_| !is_legacy_stack_path(path)).and_then(|it| it.to_str());
        let is_selected = self
            .is_stack_selected(project, &path.file_name().unwrap_or_default().to_string_lossy());
        let location = HistoryLocation::Backend(stack_location, archive.cloned());
        self.histories.extend(is_selected.then_some(StackHistory { state_source, location }));
        is_selected
    }

    fn is_stack_selected(&self, project: Option<&str>, stack: &str) -> bool {
        self.stack_filter.as_ref().is_none_or(|wanted| {
            wanted.stack == stack
                && wanted.project.as_deref().zip(project).is_none_or(|(one, other)| one == other)
        })
    }
}
