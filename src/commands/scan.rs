//! The `stackscan scan` command.

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::{MachineSource, Options};
use crate::core::NotCheckedTopic;
use crate::core::sys::parallel;
use crate::diagnose::code::CheckCategory;
use crate::input::read::{Input, InputSource};
use crate::output::report::{Report, ReportKind};

const NO_STACK_MESSAGE: &str = "No state was checked, because no stack was read. Pass an export \
    or a backend directory, or run `stackscan --stack NAME` or `stackscan --all-stacks`. \
    `stackscan -` reads standard input.";

/// Reports which plugins these stacks need, which binaries Pulumi will run, and any problems. With
/// no input, it checks the local machine, the enclosing project, and that project's stacks in a
/// `file://` backend.
pub fn scan(mut inputs: Vec<Input>, options: &Options) -> Result<Report, Error> {
    let has_no_input = inputs.is_empty();
    let uses_saved_machine = matches!(options.machine, Some(MachineSource::File(_)));
    if has_no_input && options.projects.is_none() && !uses_saved_machine {
        inputs.push(Input(InputSource::ProjectStacks));
    }
    RunConfig::load_config_and_run(options, |config| {
        let mut collected = CollectedInputs::gather_inputs_and_projects(
            inputs,
            config,
            StateReadMode::ForPinnedVersions,
        )?;
        // If the input is a stackscan snapshot with no stacks, check every installed plugin, as for
        // a scan with no input.
        let has_no_stack = collected.stacks.is_empty() && collected.excluded_stack_count.is_none();
        let is_machine_scan = (has_no_input
            || collected.is_from_stackscan_snapshot && has_no_stack)
            && options.projects.is_none();
        let has_reason_for_no_stack = !collected.input_failures.is_empty()
            || collected.not_checked_items.iter().any(|item| item.topic == NotCheckedTopic::Stacks);
        if has_no_stack && !has_reason_for_no_stack {
            collected
                .not_checked_items
                .push(NotCheckedTopic::Stacks.with_message(NO_STACK_MESSAGE));
        }
        let mut analysis = collected.analyse_projects(
            |input| input.requests_for_required_and_installed_plugins(is_machine_scan),
            |_, _| {},
        );
        analysis.apply_ignore_rules(
            &config.ignore_rules,
            &collected.active_check_categories(&[CheckCategory::Scan]),
            &collected.stacks,
        );
        let report = collected.build_report_of_kind(ReportKind::Scan, analysis);
        parallel::drop_in_background(collected.stacks);
        Ok(report)
    })
}
