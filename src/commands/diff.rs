//! The `stackscan diff` command.

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::remove_duplicates;
use crate::core::sys::parallel;
use crate::diagnose::analysis::Analysis;
use crate::diagnose::analysis::changes::{self, DiffSide};
use crate::input::read::Input;
use crate::output::report::{Change, ErrorOrWarningSummary, Report, ReportKind};

/// Compares two states, directories or snapshots. The report describes `after`, but includes only
/// the findings that are new or more severe than in `before`. The local machine is read only if the
/// options ask for it.
pub fn diff(before: Input, after: Input, options: &Options) -> Result<Report, Error> {
    let names = [before.name(), after.name()];
    RunConfig::load_config_and_run(options, |config| {
        let sides = parallel::map([before, after], |input| AnalysedInput::load(input, config));
        let mut sides = sides.into_iter().collect::<Result<Vec<_>, _>>()?;
        let old = sides.remove(0);
        let mut new = sides.remove(0);
        let comparison =
            changes::compare_before_and_after(old.as_diff_input(), new.as_diff_input());
        let all_problems = ErrorOrWarningSummary::summarize_errors_and_warnings(&new.analysis);
        let old_problems = comparison.remove_preexisting_findings(&mut new.analysis);
        let AnalysedInput { collected_inputs: mut collected, analysis, .. } = new;
        collected.input_failures.splice(..0, old.collected_inputs.input_failures);
        remove_duplicates(&mut collected.input_failures);
        collected.not_checked_items.extend(
            old.collected_inputs.not_checked_items.into_iter().chain(comparison.not_checked_items),
        );
        let changes = comparison.differences.into_iter().map(Change::from_difference).collect();
        let report = collected.build_report_of_kind(ReportKind::Diff, analysis);
        parallel::drop_in_background((old.collected_inputs.stacks, collected.stacks));
        Ok(Report {
            changes,
            input_names: names,
            shared_problem_count: old_problems,
            all_problems,
            ..report
        })
    })
}

struct AnalysedInput<'s> {
    collected_inputs: CollectedInputs<'s>,
    analysis: Analysis,
    is_directory: bool,
}

impl<'s> AnalysedInput<'s> {
    fn load(input: Input, config: &'s RunConfig) -> Result<Self, Error> {
        let name = input.name();
        let is_directory = input.is_directory(&*config.host.system);
        let mut collected = CollectedInputs::gather(
            vec![input],
            config,
            StateReadMode::GivenInputsWithResourceLists,
        )?;
        collected.fail_if_stacks_may_be_missing(name);
        let is_machine_scan = collected.is_from_stackscan_snapshot && collected.stacks.is_empty();
        let requests =
            collected.analysis_input().requests_for_required_and_installed_plugins(is_machine_scan);
        let mut analysis = collected.inspect_binaries_and_analyse(&requests);
        analysis.apply_ignore_rules(&config.ignore_rules, &[], &collected.stacks);
        Ok(Self { collected_inputs: collected, analysis, is_directory })
    }

    fn as_diff_input(&self) -> DiffSide<'_> {
        let Self { collected_inputs: collected, analysis, is_directory } = self;
        DiffSide {
            analysis_input: collected.analysis_input(),
            analysis,
            is_single_state_file: matches!(&collected.stacks[..], [one] if !is_directory && !one.is_in_archive),
            has_unreadable_input: !collected.input_failures.is_empty(),
        }
    }
}
