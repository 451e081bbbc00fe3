//! `cli-too-old`, by what a state holds. The release that wrote it is not among those things.

use crate::core::knowledge::cli::CLI;
use crate::core::{Severity, Version, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::newer_cli::{needs, this_cli};
use crate::diagnose::finding::Finding;
use crate::state::facts::Stack;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let of_stack = |(id, stack)| {
        let findings =
            refused(context, stack).map_or_else(|| dropped(context, stack), |it| vec![it]);
        findings.into_iter().map(move |finding| finding.stacks([id]).reference(&*CLI.state.source))
    };
    context.each_stack().flat_map(of_stack).collect()
}

fn refused(context: &CheckContext, stack: &Stack) -> Option<Finding> {
    let (known, cli) = (&CLI.state, context.cli.version.release());
    // Each reason with the release that it needs, or `None` if no known release will do.
    let mut reasons: Vec<(String, Option<&Version>)> = Vec::new();
    if stack.format >= known.newest_format {
        let needed = (stack.format == known.newest_format).then_some(&known.format_4_from);
        reasons.push((format!("state format {}", stack.format), needed));
        let features = stack.features.iter();
        reasons.extend(features.map(|it| (format!("the feature `{it}`"), known.features.get(it))));
    }
    let fatal =
        known.fields.iter().filter(|field| field.fatal && stack.fields.contains_key(&field.field));
    reasons.extend(fatal.map(|field| (format!("`{}`", field.field), Some(&field.from))));
    reasons.retain(|(_, needed)| needed.is_none_or(|needed| cli < *needed));
    let needed = reasons.iter().map(|(_, needed)| *needed).max_by_key(|it| (it.is_none(), *it))?;
    let what = text::list(reasons.iter().map(|(what, _)| what));
    // What is not known here may be known to a newer CLI.
    let (severity, message) = if context.cli.known().is_some_and(|cli| *cli <= CLI.newest) {
        (Severity::Error, format!("{} cannot use a state with {what}", this_cli(context)))
    } else {
        (Severity::Note, format!("A state with {what} needs a Pulumi newer than {}", CLI.newest))
    };
    let finding = needs(context, severity, needed, message);
    if needed.is_some() {
        return Some(finding);
    }
    let unknown = stack.features.iter().filter(|name| !known.features.contains_key(*name));
    Some(finding.cause((stack.format, Vec::from_iter(unknown))))
}

fn dropped(context: &CheckContext, stack: &Stack) -> Vec<Finding> {
    let cli = context.cli.version.release();
    let (mut findings, mut slight) = (Vec::new(), Vec::new());
    for field in &CLI.state.fields {
        if cli >= field.from || !stack.fields.contains_key(&field.field) {
            continue;
        }
        let Some(loss) = &field.loss else {
            slight.push(field);
            continue;
        };
        let message = format!("{} silently drops `{}`: {loss}", this_cli(context), field.field);
        let severity = if field.destroys { Severity::Error } else { Severity::Warning };
        findings.push(needs(context, severity, Some(&field.from), message).cause(&field.field));
    }
    if let Some(needed) = slight.iter().map(|field| &field.from).max() {
        let names = text::list(slight.iter().map(|field| format!("`{}`", field.field)));
        let message =
            format!("{} drops {names} from the state at its next write", this_cli(context));
        findings.push(needs(context, Severity::Note, Some(needed), message));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, release_before};

    fn assert_needed_from(from: &Version, stack: &Stack) {
        let on = |cli: &str| Scenario::new().stack(stack.clone()).cli(cli);
        assert_eq!(on(&release_before(from)).only(check).wanted.as_ref(), Some(from));
        assert_eq!(on(&from.to_string()).summary(check), "");
    }

    #[test]
    fn each_field_needs_its_release() {
        for field in &CLI.state.fields {
            let stack = Stack { fields: [(field.field.clone(), 1)].into(), ..Stack::default() };
            assert_needed_from(&field.from, &stack);
        }
    }

    #[test]
    fn each_feature_needs_its_release() {
        for (name, from) in &CLI.state.features {
            let stack = Stack { format: 4, features: [name.clone()].into(), ..Stack::default() };
            assert_needed_from(from, &stack);
        }
    }
}
