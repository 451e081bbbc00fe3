//! Finds the states in the inputs, and reads them in parallel.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::file_name_hint::StateFileNameHint;
use super::history_search::HistorySearch;
use super::input_source::{Input, InputSource};
use super::job::{self, ReadJob, ReadJobOutput};
use super::live::PulumiCli;
use super::loaded::LoadedInputs;
use super::state_source::StateSource;
use super::unreadable_file::UnreadableFileOutcome;
use super::{all_stacks, backend_url, directory, lost, project_stacks, sst};
use crate::core::sys::archive::Archive;
use crate::core::sys::{System, parallel};
use crate::core::{InputFailure, NotCheckedTopic, text};
use crate::input::facts::{CheckpointDamage, LostCheckpoint};
use crate::state::read::{ReadBuffers, StateError, StateOrStackscanSnapshot, StateReadPlan};

/// The maximum number of skipped files to list by name.
const MAX_LISTED_SKIPPED_FILES: usize = 20;

/// Reads the inputs. With a `history_search`, also finds where each stack's history is kept.
pub fn load_inputs(
    inputs: Vec<Input>,
    plan: &StateReadPlan,
    pulumi: &PulumiCli,
    progress: &(dyn Fn(usize, usize) + Sync),
    history_search: Option<&mut HistorySearch>,
) -> LoadedInputs {
    let mut loader = InputLoader {
        history_search,
        read_plan: plan,
        pulumi,
        progress,
        loaded: LoadedInputs::default(),
        skipped_files: Vec::new(),
    };
    let reads_project_stacks = inputs.iter().any(|it| matches!(it.0, InputSource::ProjectStacks));
    loader.read_inputs(pulumi.system, None, inputs);
    let InputLoader { mut loaded, skipped_files, .. } = loader;
    if reads_project_stacks {
        project_stacks::read_referenced_stacks(pulumi, &mut loaded);
    }
    all_stacks::record_all_stack_names_in_backend(pulumi, &mut loaded);
    if !skipped_files.is_empty() {
        let count = text::count_with_noun(skipped_files.len(), "file");
        let files = text::join_with_limit(skipped_files, MAX_LISTED_SKIPPED_FILES, |rest| {
            format!("{rest} more")
        });
        loaded
            .not_checked_items
            .push(NotCheckedTopic::Inputs.with_message(format!("{count} skipped: {files}.")));
    }
    loaded
}

/// The result of running one `ReadJob`.
struct FinishedReadJob {
    input_index: usize,
    display_name: String,
    /// Whether the file's name suggests that the file is a state. Set only for a file that was
    /// found by searching a directory.
    state_file_name_hint: Option<StateFileNameHint>,
    result: Result<ReadJobOutput, StateError>,
    /// Set if the stack's checkpoint is missing, is damaged or has lost its resources.
    missing_or_damaged_checkpoint: Option<Box<LostCheckpoint>>,
}

impl FinishedReadJob {
    fn run(
        system: &dyn System,
        job: ReadJob,
        plan: &StateReadPlan,
        pulumi: &PulumiCli,
        buffers: &mut ReadBuffers,
    ) -> Self {
        let ReadJob { input_index, display_name, state_source } = job;
        let file = state_source.path().map(ToOwned::to_owned);
        let (name_hint, live_stack) = match &state_source {
            StateSource::PossibleStateFile(path) => {
                (Some(StateFileNameHint::from_path(path)), None)
            }
            StateSource::PulumiStackExport(name) => (None, Some(name.clone())),
            _ => (None, None),
        };
        let result = job::read_states_from_source(
            system,
            &display_name,
            state_source,
            plan,
            pulumi,
            buffers,
        );
        let lost_checkpoint = match &result {
            Err(error) => {
                let (file, live_stack) = (file.as_deref(), live_stack.as_deref());
                lost::diagnose_failed_state_read(system, pulumi, plan, file, live_stack, error)
            }
            Ok(ReadJobOutput::States(documents, _))
                if let [StateOrStackscanSnapshot::State(stack)] = &documents[..] =>
            {
                lost::diagnose_unexpectedly_empty_stack(system, stack)
            }
            Ok(_) => None,
        };
        let lost_checkpoint = lost_checkpoint.map(Box::new);
        Self {
            input_index,
            display_name,
            state_file_name_hint: name_hint,
            result,
            missing_or_damaged_checkpoint: lost_checkpoint,
        }
    }
}

struct InputLoader<'a> {
    read_plan: &'a StateReadPlan<'a>,
    pulumi: &'a PulumiCli<'a>,
    progress: &'a (dyn Fn(usize, usize) + Sync),
    history_search: Option<&'a mut HistorySearch>,
    loaded: LoadedInputs,
    /// The name of each skipped file, followed by the reason in parentheses.
    skipped_files: Vec<String>,
}

impl InputLoader<'_> {
    /// Reads the inputs. For inputs inside an archive, `system` provides the archive's files.
    fn read_inputs(
        &mut self,
        system: &dyn System,
        archive: Option<&Arc<Archive>>,
        inputs: Vec<Input>,
    ) {
        let Self { read_plan: plan, pulumi, progress, .. } = *self;
        let (mut jobs, mut directories_without_states) =
            build_read_jobs(system, inputs, pulumi, &mut self.loaded, &mut self.skipped_files);
        let mut missing_checkpoints = std::mem::take(&mut self.loaded.missing_checkpoints);
        if let Some(search) = &mut self.history_search {
            jobs.retain(|job| search.record_history_location_for_read_job(system, archive, job));
            missing_checkpoints.retain(|location| {
                search.record_backend_history_location(location.clone(), archive, None)
            });
            directories_without_states.clear();
        }
        self.loaded.stacks.reserve(jobs.len());
        system.prefetch(&mut jobs.iter().filter_map(|job| Some(job.state_source.path()?.into())));
        let total = jobs.len();
        let done = AtomicUsize::new(0);
        let spare_buffers = Mutex::new(Vec::<ReadBuffers>::new());
        let run = |job: ReadJob| {
            let mut buffers = parallel::lock(&spare_buffers).pop().unwrap_or_default();
            let finished = FinishedReadJob::run(system, job, plan, pulumi, &mut buffers);
            parallel::lock(&spare_buffers).push(buffers);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            finished
        };
        for finished in parallel::map(jobs, run) {
            let input_index = finished.input_index;
            if self.record_read_result(finished) {
                directories_without_states.retain(|(index, _)| *index != input_index);
            }
        }
        for location in missing_checkpoints {
            self.loaded
                .failures
                .push(InputFailure::new(location.full_name(), "the stack's checkpoint is missing"));
            self.loaded.lost_checkpoints.push(lost::inspect_lost_checkpoint(
                system,
                &location,
                CheckpointDamage::Gone,
            ));
        }
        let hint = "no Pulumi state was found in this directory; create one with `pulumi stack \
                    export --file out.json`";
        self.loaded.failures.extend(
            directories_without_states.into_iter().map(|(_, name)| InputFailure::new(name, hint)),
        );
    }

    /// Records the outcome of reading one file, stream or stack: either its states or an error.
    /// Returns false if the file was skipped, or turned out not to be a state.
    fn record_read_result(&mut self, job: FinishedReadJob) -> bool {
        let FinishedReadJob {
            display_name: name,
            state_file_name_hint: name_hint,
            result,
            missing_or_damaged_checkpoint,
            ..
        } = job;
        if let Some(lost) = missing_or_damaged_checkpoint {
            self.loaded.lost_checkpoints.push(*lost);
            if result.is_err() {
                let failure = InputFailure::new(name, lost::UNREADABLE_CHECKPOINT_MESSAGE);
                self.loaded.failures.push(failure);
                return true;
            }
        }
        match result {
            Ok(ReadJobOutput::Archive(archive)) => self.add_archive(&Arc::from(archive)),
            Ok(ReadJobOutput::States(documents, _))
                if name_hint.is_some()
                    && matches!(
                        documents[..],
                        [StateOrStackscanSnapshot::StackscanSnapshot(_)]
                    ) =>
            {
                self.skipped_files.push(format!(
                    "{name} (a stackscan snapshot; pass it as an argument to use it)"
                ));
                return false;
            }
            Ok(ReadJobOutput::States(documents, reread_source)) => {
                self.loaded.add_states_and_snapshots(&name, documents, reread_source);
            }
            Err(error) => {
                match name_hint.map(|hint| UnreadableFileOutcome::from_error(&error, hint)) {
                    None | Some(UnreadableFileOutcome::BrokenState) => {
                        self.loaded.failures.push(InputFailure::new(name, error));
                    }
                    Some(UnreadableFileOutcome::Skipped(why)) => {
                        self.skipped_files.push(format!("{name} ({why})"));
                        return false;
                    }
                    Some(UnreadableFileOutcome::NotAState) => return false,
                }
            }
        }
        true
    }

    fn add_archive(&mut self, archive: &Arc<Archive>) {
        let Archive { files, root, links_and_devices, error } = &**archive;
        let first_stack = self.loaded.stacks.len();
        let first_lost = self.loaded.lost_checkpoints.len();
        self.loaded.failures.extend(error.iter().map(|why| InputFailure::new(root.display(), why)));
        if files.is_directory(root) {
            self.read_inputs(files, Some(archive), vec![Input(InputSource::Path(root.clone()))]);
        } else if error.is_none() {
            self.loaded
                .failures
                .push(InputFailure::new(root.display(), "the archive contains no files"));
        }
        let may_be_states = links_and_devices
            .iter()
            .filter(|it| StateFileNameHint::from_path(it) == StateFileNameHint::LikelyState);
        self.skipped_files
            .extend(may_be_states.map(|it| format!("{} (not a regular file)", it.display())));
        // Remove the backend paths so that no fix uses them, because a shell command cannot access
        // a path inside an archive.
        for stack in &mut self.loaded.stacks[first_stack..] {
            stack.is_in_archive = true;
            if let Some(backend) = &mut stack.backend {
                backend.state_directory = None;
                backend.stack_checkpoint_path = None;
            }
        }
        self.loaded.lost_checkpoints[first_lost..]
            .iter_mut()
            .for_each(|lost| lost.state_directory = None);
    }
}

/// Returns the jobs that read the inputs. Also returns the index and name of each input that is a
/// directory.
pub(super) fn build_read_jobs(
    system: &dyn System,
    inputs: Vec<Input>,
    pulumi: &PulumiCli,
    loaded: &mut LoadedInputs,
    skipped_files: &mut Vec<String>,
) -> (Vec<ReadJob>, Vec<(usize, String)>) {
    let mut jobs = Vec::new();
    let mut directories = Vec::new();
    let mut seen = HashSet::new();
    let live = |name: String| (format!("--stack {name}"), StateSource::PulumiStackExport(name));
    for (input_index, Input(input_source)) in inputs.into_iter().enumerate() {
        let mut directory_name = None;
        let mut find_in_path = |path: PathBuf, loaded: &mut LoadedInputs| {
            if sst::is_in_sst_secrets_directory(system, &path) {
                let why = "SST keeps secrets at this path, so stackscan does not open it; pass \
                           SST's state directory instead";
                loaded.failures.push(InputFailure::new(path.display(), why));
                Vec::new()
            } else if system.is_directory(&path) {
                let count_problems =
                    |it: &LoadedInputs| it.failures.len() + it.missing_checkpoints.len();
                let earlier_problem_count = count_problems(loaded);
                let found = directory::find_state_files(system, &path, loaded, skipped_files);
                // Report the directory as having no states only if all of it could be listed, and
                // no stack in it has lost its checkpoint.
                directory_name = (count_problems(loaded) == earlier_problem_count)
                    .then(|| path.display().to_string());
                found
            } else {
                vec![(path.display().to_string(), StateSource::StateFile(path, None))]
            }
        };
        let found = match input_source {
            InputSource::Path(path) => find_in_path(path, loaded),
            InputSource::Url(url) => match backend_url::open_backend_url(pulumi, &url) {
                Ok(path) => find_in_path(path, loaded),
                Err(failure) => {
                    loaded.failures.push(failure);
                    continue;
                }
            },
            InputSource::Reader(name, source) => {
                jobs.push(ReadJob {
                    input_index,
                    display_name: name,
                    state_source: StateSource::Stream(
                        system.opened_files().track_stream_size(source),
                    ),
                });
                continue;
            }
            InputSource::Archive(archive) => {
                vec![(archive.root.display().to_string(), StateSource::Archive(archive))]
            }
            InputSource::Stack(name) => vec![live(name)],
            InputSource::AllStacks => {
                all_stacks::list_stack_names(pulumi, loaded).into_iter().map(live).collect()
            }
            InputSource::ProjectStacks => project_stacks::find_project_stacks(pulumi, loaded),
        };
        let count = found.len();
        let new = found.into_iter().filter(|(name, _)| seen.insert(name.clone()));
        let before = jobs.len();
        jobs.extend(new.map(|(name, state_source)| ReadJob {
            input_index,
            display_name: name,
            state_source,
        }));
        // A file is read only once, so a directory can seem empty when an earlier argument already
        // covered its files. Leave such a directory out of the check for directories with no
        // states.
        let is_repeat = jobs.len() - before < count;
        if let Some(name) = directory_name
            && !is_repeat
        {
            directories.push((input_index, name));
        }
    }
    (jobs, directories)
}
