//! The `stackscan history` command.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::collect::{self, CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::{MachineSource, Options};
use crate::core::sys::parallel;
use crate::core::{InputFailure, NotCheckedItem, NotCheckedTopic, text};
use crate::diagnose::analysis::history::{
    AnalysedState, StackTimeline, StateLeftByUpdate, TimelineBuilder, add_history_to_findings,
};
use crate::diagnose::analysis::unique_stack_names;
use crate::input::read::{
    self, HistorySearch, Input, InputSource, PulumiCli, StackHistory, StateAfterUpdate,
    UnreadUpdate,
};
use crate::output::report::{Report, ReportKind, list_updates_and_histories};
use crate::state::facts::StackId;
use crate::state::read::{ReadBuffers, StateReadPlan};

const RECENT_UPDATES_PER_STACK: NonZeroUsize = NonZeroUsize::new(100).unwrap();
/// How many of a stack's past states to export with `pulumi` if `--limit` is not given. Each export
/// is slow.
const DEFAULT_EXPORTS_PER_STACK: usize = 20;
/// How many states are read in parallel before they are compared and dropped.
const STATES_PER_BATCH: usize = 16;

/// Which updates to read. Start from `History::default()`, which reads all of them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct History {
    /// Read only this stack of the backend, given as `PROJECT/STACK`.
    pub only_stack: Option<String>,
    /// Read only this many of each stack's newest updates.
    pub limit: Option<NonZeroUsize>,
    /// If there is no `limit`, read only the newest 100 updates of each stack.
    pub only_recent: bool,
}

/// Lists what each update changed, and says in which update each of the stacks' current problems
/// first appears. If `input` is `None`, reads the current project's stacks from a `file://`
/// backend. Installed plugins are not checked.
pub fn history(
    input: Option<Input>,
    selection: &History,
    options: &Options,
) -> Result<Report, Error> {
    let options = Options { machine: Some(MachineSource::None), ..options.clone() };
    RunConfig::load_config_and_run(&options, |config| {
        let system = &*config.host.system;
        let pulumi = collect::create_pulumi_cli(config);
        let plan =
            collect::build_state_read_plan(config, StateReadMode::GivenInputsWithResourceLists);
        let input = input.unwrap_or(Input(InputSource::ProjectStacks));
        let input_name = input.name();
        let mut search = HistorySearch::new(selection.only_stack.as_deref());
        let inputs = vec![search.replace_stack_input_with_backend_url(&pulumi, input)];
        let progress = &*options.progress.0;
        let loaded = read::load_inputs(inputs, &plan, &pulumi, progress, Some(&mut search));
        let mut collected = CollectedInputs::from_loaded_inputs(loaded, &plan, config, true)?;
        let listed = list_updates(&mut collected, &pulumi, &search.histories, selection);
        let (timelines, failures) = read_timelines(&collected, &pulumi, &plan, listed);
        collected.input_failures.extend(failures);
        collected
            .not_checked_items
            .extend(timelines.iter().filter_map(describe_damaged_update_records));
        collect::add_failed_bucket_requests(&mut collected.input_failures, system);
        if collected.input_failures.is_empty() && timelines.iter().all(|it| it.entries.is_empty()) {
            collected
                .input_failures
                .push(InputFailure::new(input_name, no_history_message(&search)));
        }
        let mut analysis = collected.inspect_binaries_and_analyse(&collected.plugin_requests());
        analysis.apply_ignore_rules(&config.ignore_rules, &[], &collected.stacks);
        add_history_to_findings(&mut analysis.findings, &timelines, &collected.stacks);
        let (updates, histories) = list_updates_and_histories(timelines);
        Ok(Report {
            updates,
            histories,
            ..collected.build_report_of_kind(ReportKind::History, analysis)
        })
    })
}

fn describe_damaged_update_records(timeline: &StackTimeline) -> Option<NotCheckedItem> {
    let count = timeline.entries.iter().filter(|entry| entry.update_record.is_damaged).count();
    (count > 0).then(|| {
        NotCheckedTopic::Stacks.with_message(format!(
            "The backend has a damaged record for {} of {}, so the update type, result and Git \
             commit are not known.",
            text::count_with_noun(count, "update"),
            timeline.stack_name
        ))
    })
}

fn no_history_message(search: &HistorySearch) -> String {
    match &search.stack_filter {
        _ if !search.histories.is_empty() => {
            "no update is recorded in the backend's history".into()
        }
        Some(name) => format!("no stack named {name} was found in a backend"),
        None => "no history was found, because only a backend keeps a history; pass the \
                 backend's directory or URL, or use `--stack NAME`"
            .into(),
    }
}

/// A stack whose updates have been listed but not read.
struct StackWithUnreadUpdates<'a> {
    history: &'a StackHistory,
    timeline: StackTimeline,
    updates: Vec<UnreadUpdate>,
    /// Whether `updates` includes one more old update than the limit allows. That update is read
    /// only to work out what the update after it changed.
    oldest_update_is_baseline: bool,
}

fn list_updates<'a>(
    collected: &mut CollectedInputs,
    pulumi: &PulumiCli,
    histories: &'a [StackHistory],
    selection: &History,
) -> Vec<StackWithUnreadUpdates<'a>> {
    let limit = selection.limit.or(selection.only_recent.then_some(RECENT_UPDATES_PER_STACK));
    pulumi.system.prefetch(&mut histories.iter().flat_map(StackHistory::directories));
    let lists = parallel::map(histories, |it| {
        it.list_updates(pulumi, limit.map(|it| it.saturating_add(1)))
    });
    let names = unique_stack_names(&collected.stacks);
    let mut listed = Vec::new();
    for (history, list) in histories.iter().zip(lists) {
        let Ok(mut list) = list.map_err(|failure| collected.input_failures.push(failure)) else {
            continue;
        };
        let index = collected
            .stacks
            .iter()
            .position(|it| Some(&it.source) == history.state_source.as_ref());
        let stack_name = index.map_or_else(|| history.name(), |index| names[index].clone());
        if history.directories().is_empty() && selection.limit.is_none() {
            let skipped = list.updates.len().saturating_sub(DEFAULT_EXPORTS_PER_STACK);
            list.updates[..skipped]
                .iter_mut()
                .for_each(|update| update.should_skip_reading_state = true);
            collected.not_checked_items.extend((skipped > 0).then(|| {
                NotCheckedTopic::Stacks.with_message(format!(
                    "For {stack_name}, only the states of the newest {} were exported and compared. \
                     Use `--limit` to export more.",
                    text::count_with_noun(DEFAULT_EXPORTS_PER_STACK, "update")
                ))
            }));
        }
        let oldest_update_is_baseline = limit.is_some_and(|limit| list.updates.len() > limit.get());
        let timeline = StackTimeline {
            stack_name,
            current_stack: index.map(StackId),
            omitted_update_count: list.omitted_older_update_count
                + usize::from(oldest_update_is_baseline),
            ..StackTimeline::default()
        };
        listed.push(StackWithUnreadUpdates {
            history,
            timeline,
            updates: list.updates,
            oldest_update_is_baseline,
        });
    }
    listed
}

fn read_timelines(
    collected: &CollectedInputs,
    pulumi: &PulumiCli,
    plan: &StateReadPlan,
    listed: Vec<StackWithUnreadUpdates>,
) -> (Vec<StackTimeline>, Vec<InputFailure>) {
    let (input, ignores) = (collected.analysis_input(), &collected.config.ignore_rules);
    let all_updates = || listed.iter().flat_map(|stack| &stack.updates);
    pulumi.system.prefetch(&mut all_updates().flat_map(UnreadUpdate::files));
    let (done, total) = (AtomicUsize::new(0), all_updates().count());
    let spare_buffers = Mutex::new(Vec::<ReadBuffers>::new());
    let mut failures = Vec::new();
    let mut timelines = Vec::new();
    for StackWithUnreadUpdates {
        history,
        timeline,
        updates,
        oldest_update_is_baseline: mut has_extra_oldest_update,
    } in listed
    {
        let read = |update| {
            let mut buffers = parallel::lock(&spare_buffers).pop().unwrap_or_default();
            let (record, state) = history.read_update(pulumi, update, plan, &mut buffers);
            parallel::lock(&spare_buffers).push(buffers);
            (collected.config.options.progress.0)(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            let state = match state {
                StateAfterUpdate::Loaded(it) => {
                    Ok(StateLeftByUpdate::Available(AnalysedState::new(input, *it, ignores).into()))
                }
                StateAfterUpdate::Damaged => Ok(StateLeftByUpdate::Damaged),
                StateAfterUpdate::Unavailable => Ok(StateLeftByUpdate::Unknown),
                StateAfterUpdate::ReadFailed(failure) => Err(failure),
            };
            (record, state)
        };
        let mut builder = TimelineBuilder::new(input, timeline);
        for (record, state) in
            updates.chunks(STATES_PER_BATCH).flat_map(|it| parallel::map(it, read))
        {
            let state = state.map_err(|it| failures.push(it)).unwrap_or(StateLeftByUpdate::Unknown);
            if std::mem::take(&mut has_extra_oldest_update) {
                builder.add_state_before_first_update(state);
            } else {
                builder.add_update(record, state);
            }
        }
        timelines.push(builder.finish(ignores));
    }
    (timelines, failures)
}
