//! The `stackscan explain` command.

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::{InputFailure, MachineInfoOrigin, MaybeKnown, Severity, text};
use crate::diagnose::analysis::{fatal_error, focus, requests};
use crate::diagnose::code::CheckCategory;
use crate::input::read::{Input, input_paths};
use crate::logs;
use crate::logs::facts::Log;
use crate::output::report::{Report, ReportKind, Understood};
use crate::plugins::facts::CliVersionSource;

/// Finds the cause of the errors in the logs or bug reports in `texts`. The stack states in
/// `states` provide extra evidence.
///
/// `texts` may also contain stack exports, stackscan snapshots and archives, which are recognized
/// by their content. If it contains a snapshot, the report also includes the errors and warnings
/// that a scan would find.
///
/// The report's first finding explains the error that ended the logged run. If no finding explains
/// that error, [`Report::errors`] says so, and [`Report::understood`] contains the error, its
/// origin and a link for searching the web.
pub fn explain(texts: Vec<Input>, states: Vec<Input>, options: &Options) -> Result<Report, Error> {
    RunConfig::load_config_and_run(options, |config| {
        let loaded = logs::read::read_logs(&*config.host.system, texts, &config.known_bugs);
        let has_snapshot = loaded.has_stackscan_snapshot;
        let has_only_states =
            loaded.logs_to_diagnose.is_empty() && !loaded.inputs_containing_states.is_empty();
        let states = states.into_iter().chain(loaded.inputs_containing_states).collect();
        let mut collected =
            CollectedInputs::gather(states, config, StateReadMode::GivenInputsOnly)?;
        collected.input_failures.extend(loaded.failures);
        collected.not_checked_items.extend(loaded.not_checked_items.clone());
        collected.log = loaded.log;
        add_machine_details_from_log(&mut collected);
        let mut requests = collected.plugin_requests();
        if has_snapshot && collected.stacks.is_empty() {
            let rules = collected.analysis_input().cli_behaviors();
            requests =
                requests::add_installed_plugins_to_check(requests, &collected.machine, &rules);
        }
        let mut analysis = collected.inspect_binaries_and_analyse(&requests);
        let is_relevant = if has_snapshot {
            focus::is_relevant_when_explaining_snapshot
        } else {
            focus::is_relevant_to_log
        };
        analysis.findings.retain(is_relevant);
        let understood =
            Understood::from_analysis_of_log(collected.analysis_input(), &analysis.findings);
        let is_unexplained =
            !fatal_error::is_log_error_explained(&analysis.findings, &collected.log)
                && !loaded.logs_to_diagnose.is_empty();
        if is_unexplained {
            let why = unexplained_log_message(&understood, &collected.log);
            collected
                .input_failures
                .push(InputFailure::new(loaded.logs_to_diagnose.join(", "), why));
        }
        let is_about_pulumi = analysis.findings.iter().any(|it| {
            it.code.check_category() != CheckCategory::Kustomize && it.severity > Severity::Note
        });
        analysis.apply_ignore_rules(&config.ignore_rules, &[], &collected.stacks);
        let mut report = collected.build_report_of_kind(ReportKind::Explain, analysis);
        report.understood = Some(Understood { is_unexplained, ..understood });
        report.input_paths.log_paths = loaded
            .log_names
            .iter()
            .map(|name| input_paths::input_file_path(&config.host, name))
            .collect();
        if !is_about_pulumi && !has_snapshot && !has_only_states {
            report.not_checked =
                loaded.not_checked_items.into_iter().map(|item| item.text).collect();
            report.judged_by = None;
        }
        Ok(report)
    })
}

/// Returns the message to show when no finding explains the log. The message asks only for
/// information that is missing from the log.
fn unexplained_log_message(understood: &Understood, log: &Log) -> String {
    let missing = text::join_with_and(&understood.information_to_request);
    if understood.error.is_some() {
        format!("stackscan does not know the cause of this error. To find out more, send {missing}")
    } else if log.first_match_of_rule("preview-json").is_some() {
        "this is the output of a preview or an update, and it has no error to explain. To \
         check the changes that it lists, run `stackscan preview`"
            .into()
    } else {
        format!("no error message was found. If something failed, send {missing}")
    }
}

/// Adds the machine details that the log shows. The log describes the run that failed, so its CLI
/// version takes precedence over the machine's.
fn add_machine_details_from_log(collected: &mut CollectedInputs) {
    let from_log = logs::read::infer_machine_details_from_log(&collected.log);
    if collected.machine_info_origin == MachineInfoOrigin::None {
        if from_log.cache.get().is_some() || from_log.cli_version.get().is_some() {
            collected.machine_info_origin = MachineInfoOrigin::ExtractedFromLog;
        }
        collected.machine = from_log;
    } else {
        let machine = &mut collected.machine;
        if from_log.cli_version.get().is_some() {
            machine.cli_version = from_log.cli_version;
        }
        if let (MaybeKnown::Unknown(_), MaybeKnown::Is(_)) = (&machine.cache, &from_log.cache) {
            machine.cache = from_log.cache;
        }
    }
    if collected.pulumi_cli.version_source != CliVersionSource::UserSpecified {
        collected.choose_cli_version(None);
    }
    collected.pulumi_cli.kubernetes_operator_version =
        logs::read::kubernetes_operator_version(&collected.log);
}
