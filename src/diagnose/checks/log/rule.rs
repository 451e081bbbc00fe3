//! Creates a finding for each log rule that matched. A log rule pairs a known error message with
//! its explanation and fix.

use std::cmp::Reverse;

use crate::core::{Confidence, DeploymentTool, ErrorOrigin, Severity, VersionRange};
use crate::diagnose::advice::{Command, StackAction, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{EventWithLogQuote, GenericRuleMatch, Log};
use crate::logs::knowledge::rules::{
    FindingTemplate, FixStepCommand, FixStepTemplate, LOG_RULES, LogRule, PluginNameSource,
};
use crate::plugins::facts::PluginLookupRequest;
use crate::upgrade::knowledge::known_bugs::CLI_PACKAGE;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    if !log.has_event_of_type::<GenericRuleMatch>() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for rule in LOG_RULES.iter() {
        let Some(template) = &rule.finding else { continue };
        let lines = log
            .events_of_type::<GenericRuleMatch>()
            .filter(|rule_match| *rule_match.rule_id == *rule.id);
        for rule_match in lines {
            if rule_conditions_are_met(template, context) {
                findings.push(finding_from_rule(context, rule, template, rule_match));
            }
        }
    }
    // If several findings have the same code, the report shows only the first, so sort the best
    // first. Findings that explain the log's fatal error come first. Fallback explanations, which
    // are used only when nothing better is known, come last. After that, higher confidence wins,
    // and ties keep the order in which the log rules are defined.
    findings.sort_by_key(|finding| {
        (
            !finding.explains_fatal_error,
            finding.deduplication_role == DeduplicationRole::FallbackExplanation,
            Reverse(finding.confidence),
        )
    });
    findings
}

fn rule_conditions_are_met(template: &FindingTemplate, context: &CheckContext) -> bool {
    let log = context.log;
    let cli = context.cli.known_version();
    let is_in_range = |(package, range): (&String, &String)| {
        let version = if package == CLI_PACKAGE {
            cli.cloned()
        } else {
            log.versions_of_plugin(package).into_iter().next()
        };
        version
            .zip(VersionRange::parse(range))
            .is_some_and(|(version, range)| range.allows(&version))
    };
    let meets_any_condition = |ids: &String| ids.split('|').any(|id| log_meets_condition(log, id));
    template.cli_has.is_none_or(|rule| cli.is_some() && context.cli_has_behavior(rule))
        && template.versions.iter().all(is_in_range)
        && template.with.iter().all(meets_any_condition)
        && !template.unless.iter().any(meets_any_condition)
}

/// Whether the log meets a condition of a rule. `condition` is either the ID of another rule that
/// must have matched, or the command that must have failed, for example `pulumi refresh`.
fn log_meets_condition(log: &Log, condition: &str) -> bool {
    match condition.strip_prefix("pulumi ") {
        Some(wanted) => log
            .failed_command()
            .is_some_and(|it| it.command == wanted || wanted == "refresh" && it.has_refresh_flag),
        None => log.first_match_of_rule(condition).is_some(),
    }
}

fn finding_from_rule(
    context: &CheckContext,
    rule: &LogRule,
    template: &'static FindingTemplate,
    rule_match: EventWithLogQuote<GenericRuleMatch>,
) -> Finding {
    let plugin = rule_match.captures.get("plugin").map(String::as_str).or(match &template.plugin {
        Some(PluginNameSource::Failing) => context.log.provider_in_fatal_error(rule_match.quote),
        Some(PluginNameSource::Named(name)) => Some(name),
        None => None,
    });
    let fill_placeholders = |text: &str| {
        let default_plugin_name =
            if text.starts_with("{plugin}") { "The provider" } else { "the provider" };
        let text = text.replace("{plugin}", plugin.unwrap_or(default_plugin_name));
        rule_match
            .captures
            .iter()
            .fold(text, |text, (name, value)| text.replace(&format!("{{{name}}}"), value.trim()))
    };
    let request = plugin.map(|name| {
        PluginLookupRequest::new_needed_regardless_of_state(template.plugin_kind, name, None)
    });
    let steps = template.fix.iter().flat_map(|fix_step| match fix_step {
        FixStepTemplate::TextOnly(text) => vec![Step::text_only(fill_placeholders(text))],
        FixStepTemplate::Run(fix_command, text) => {
            steps_for_fix_command(context, *fix_command, fill_placeholders(text), request.as_ref())
        }
    });
    let question =
        if template.confidence == Confidence::Certain { None } else { template.ask.as_deref() };
    let finding =
        Finding::from_log(template.code, rule_match.quote, fill_placeholders(&template.message))
            .with_severity(template.severity.unwrap_or(Severity::Error))
            .with_confidence(template.confidence)
            .with_role(if template.last_resort {
                DeduplicationRole::FallbackExplanation
            } else {
                DeduplicationRole::ReportedByLogRule
            })
            .with_cause_id(rule_match.captures.get("object"))
            .with_plugin(plugin)
            .with_fix_steps(steps)
            .with_follow_up_question(question.map(fill_placeholders))
            .with_reference_url(&*rule.source);
    // A package manager prints the cause and the final error on different lines. If the matched
    // line and the log's fatal error both come from a package manager, assume that the finding
    // explains the fatal error.
    let origins = [
        rule.origin,
        context.log.fatal_error_in_same_log(rule_match.quote).and_then(|it| it.error_origin),
    ];
    let explains_fatal_error =
        finding.explains_fatal_error || origins == [Some(ErrorOrigin::PackageManager); 2];
    Finding { symptom_finding_codes: &template.outranks, explains_fatal_error, ..finding }
}

fn steps_for_fix_command(
    context: &CheckContext,
    fix_command: FixStepCommand,
    text: String,
    request: Option<&PluginLookupRequest>,
) -> Vec<Step> {
    let command = match fix_command {
        FixStepCommand::Alternative => return vec![Step::alternative(text)],
        FixStepCommand::PulumiOnly => {
            return vec![Step::text_only(text).only_for(DeploymentTool::Pulumi)];
        }
        FixStepCommand::SstOnly => {
            return vec![Step::text_only(text).only_for(DeploymentTool::Sst)];
        }
        FixStepCommand::Update => Command::ForEachStack(StackAction::Update),
        FixStepCommand::Edit => return fix_steps::steps_to_edit_state_by_hand(&text),
        FixStepCommand::Repair => return fix_steps::repair_state_steps(text, Vec::new()),
        FixStepCommand::Reconfigure => {
            return vec![
                Step::text_only(text),
                fix_steps::step_to_update_stored_provider_config(context),
            ];
        }
        FixStepCommand::Install => match request {
            Some(request) => Command::install_plugin(request),
            None => return vec![Step::text_only(text)],
        },
        FixStepCommand::Copy => Command::ForEachStack(StackAction::BackUpState),
        FixStepCommand::Preview => Command::ForEachStack(StackAction::Preview),
        FixStepCommand::Refresh => Command::ForEachStack(StackAction::Refresh),
        FixStepCommand::Scan => Command::ForEachStack(StackAction::Scan),
        FixStepCommand::InstallPackages => Command::InstallPackages,
        FixStepCommand::ListCoreSdks => Command::ListCoreSdks,
        FixStepCommand::UpgradeCoreSdk => Command::UpgradeCoreSdk(None),
        FixStepCommand::UpgradeBackend => {
            return vec![fix_steps::step_to_convert_legacy_backend(context, &text)];
        }
        FixStepCommand::ScanKustomization => {
            let text = format!(
                "{text} The command below shows which object and line cause the error. Run it in \
                 the kustomization directory, with the same flags as your build."
            );
            return vec![Step::with_command(text, Command::ScanKustomization)];
        }
    };
    vec![Step::with_command(text, command)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::ALL_CHECKS;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn a_capture_fills_the_message() {
        let log = Scenario::from_log("parsing plugin options for 'acme': no folder at path 'x'");
        assert!(log.expect_one_finding(check).message.starts_with("The project loads acme from"));
    }

    #[test]
    fn every_example_gives_its_finding_and_no_near_miss_does() {
        let mut failures = Vec::new();
        for rule in LOG_RULES.iter() {
            let Some(template) = &rule.finding else { continue };
            let longest_part = template.message.split('{').max_by_key(|it| it.len()).unwrap();
            let words = longest_part.rsplit('}').next().unwrap();
            let is_from_rule =
                |it: &Finding| it.code == template.code && it.message.contains(words);
            for example in &rule.examples {
                let found = Scenario::from_log(example).run_all_checks();
                let max_rank =
                    if template.confidence == Confidence::Possible { found.len() } else { 1 };
                let has_no_placeholder = |it: &Finding| {
                    !it.message.contains('{') && it.fix.iter().all(|it| !it.text.contains("{n"))
                };
                if !found.iter().take(max_rank).any(|it| is_from_rule(it) && has_no_placeholder(it))
                {
                    failures.push(format!(
                        "{}: {example:?} gives {:?}",
                        rule.id,
                        found.first().map(|it| &it.message)
                    ));
                }
            }
            if Scenario::from_log(&rule.near_miss).run_check(check).iter().any(is_from_rule) {
                failures.push(format!("{}: the near miss gives its finding", rule.id));
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }

    #[test]
    fn the_advice_for_every_example_is_safe() {
        for example in LOG_RULES.iter().flat_map(|rule| &rule.examples) {
            Scenario::from_log(example).assert_advice_is_safe(|context| {
                ALL_CHECKS.iter().flat_map(|check| check(context)).collect()
            });
        }
    }
}
