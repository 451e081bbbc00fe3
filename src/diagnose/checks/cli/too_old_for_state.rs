//! `cli-too-old`: the state uses a format, feature or field that needs a newer CLI. A state is not
//! reported just because a newer CLI wrote it.

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Severity, Version, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::cli_too_old::{cli_too_old_finding, describe_cli};
use crate::diagnose::finding::Finding;
use crate::state::facts::StackState;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let check_stack = |(id, stack)| {
        let findings = check_cli_can_load_state(context, stack)
            .map_or_else(|| check_state_fields_dropped_by_cli(context, stack), |it| vec![it]);
        findings.into_iter().map(move |finding| {
            finding.with_stacks([id]).with_reference_url(&*CLI_VERSION_HISTORY.state_format.source)
        })
    };
    context.stacks_with_ids().flat_map(check_stack).collect()
}

fn check_cli_can_load_state(context: &CheckContext, stack: &StackState) -> Option<Finding> {
    let state_support = &CLI_VERSION_HISTORY.state_format;
    let cli = context.cli.version.without_prerelease();
    // Lists each format, feature or field of the state with the first CLI version that supports it,
    // or with `None` if no known version does.
    let mut requirements: Vec<(String, Option<&Version>)> = Vec::new();
    if stack.format_version >= state_support.newest_format {
        let needed = (stack.format_version == state_support.newest_format)
            .then_some(&state_support.format_4_from);
        requirements.push((format!("state format {}", stack.format_version), needed));
        let features = stack.features.iter();
        requirements.extend(features.map(|it| {
            (format!("the feature `{it}`"), state_support.first_cli_version_by_feature.get(it))
        }));
    }
    let unreadable_fields = state_support.fields.iter().filter(|field| {
        field.is_unreadable_by_older_cli
            && stack.version_dependent_field_counts.contains_key(&field.field)
    });
    requirements
        .extend(unreadable_fields.map(|field| (format!("`{}`", field.field), Some(&field.from))));
    requirements.retain(|(_, needed)| needed.is_none_or(|needed| cli < *needed));
    let needed =
        requirements.iter().map(|(_, needed)| *needed).max_by_key(|it| (it.is_none(), *it))?;
    let what = text::join_with_and(requirements.iter().map(|(what, _)| what));
    // If the CLI is newer than every version that stackscan knows, it may support the state.
    let (severity, message) =
        if context.cli.known_version().is_some_and(|cli| *cli <= CLI_VERSION_HISTORY.newest) {
            (Severity::Error, format!("{} cannot use a state with {what}", describe_cli(context)))
        } else {
            (
                Severity::Note,
                format!(
                    "A state with {what} needs a Pulumi version newer than {}",
                    CLI_VERSION_HISTORY.newest
                ),
            )
        };
    let finding = cli_too_old_finding(context, severity, needed, message);
    if needed.is_some() {
        return Some(finding);
    }
    let unknown = stack
        .features
        .iter()
        .filter(|name| !state_support.first_cli_version_by_feature.contains_key(*name));
    Some(finding.with_cause_id((stack.format_version, Vec::from_iter(unknown))))
}

fn check_state_fields_dropped_by_cli(context: &CheckContext, stack: &StackState) -> Vec<Finding> {
    let cli = context.cli.version.without_prerelease();
    let mut findings = Vec::new();
    let mut minor_fields = Vec::new();
    for field in &CLI_VERSION_HISTORY.state_format.fields {
        if cli >= field.from || !stack.version_dependent_field_counts.contains_key(&field.field) {
            continue;
        }
        let Some(effect) = &field.effect_if_dropped else {
            minor_fields.push(field);
            continue;
        };
        let message =
            format!("{} silently drops `{}`: {effect}", describe_cli(context), field.field);
        let severity =
            if field.may_delete_resource_if_dropped { Severity::Error } else { Severity::Warning };
        findings.push(
            cli_too_old_finding(context, severity, Some(&field.from), message)
                .with_cause_id(&field.field),
        );
    }
    if let Some(needed) = minor_fields.iter().map(|field| &field.from).max() {
        let names = text::join_in_backticks(minor_fields.iter().map(|field| &field.field));
        let message =
            format!("{} drops {names} the next time it writes the state", describe_cli(context));
        findings.push(cli_too_old_finding(context, Severity::Note, Some(needed), message));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, assert_minimum_cli_version};

    #[test]
    fn each_field_requires_the_version_that_added_it() {
        for field in &CLI_VERSION_HISTORY.state_format.fields {
            let stack = StackState {
                version_dependent_field_counts: [(field.field.clone(), 1)].into(),
                ..StackState::default()
            };
            assert_minimum_cli_version(check, &field.from, || Scenario::new().stack(stack.clone()));
        }
    }

    #[test]
    fn each_feature_requires_the_version_that_added_it() {
        for (name, from) in &CLI_VERSION_HISTORY.state_format.first_cli_version_by_feature {
            let stack = StackState {
                format_version: 4,
                features: [name.clone()].into(),
                ..StackState::default()
            };
            assert_minimum_cli_version(check, from, || Scenario::new().stack(stack.clone()));
        }
    }
}
