//! What a state asks of the CLI. The release that wrote it is not among those things.

use super::{needs, this_cli};
use crate::base::{Severity, Version, text};
use crate::checks::Case;
use crate::facts::Stack;
use crate::knowledge::cli::CLI;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let of_stack = |(name, stack)| {
        let findings =
            refused(case, stack).map_or_else(|| dropped(case, stack), |finding| vec![finding]);
        findings.into_iter().map(move |finding| finding.stacks([name]).reference(&CLI.state.source))
    };
    case.named_stacks().flat_map(of_stack).collect()
}

fn refused(case: &Case, stack: &Stack) -> Option<Finding> {
    let (known, cli) = (&CLI.state, case.cli.version.release());
    // Each reason with the release that it needs, or `None` if no known release will do.
    let mut reasons: Vec<(String, Option<&Version>)> = Vec::new();
    if stack.format >= known.newest_format {
        let needed = (stack.format == known.newest_format).then_some(&known.format_4_from);
        reasons.push((format!("state format {}", stack.format), needed));
        reasons.extend(
            stack
                .features
                .iter()
                .map(|name| (format!("the feature `{name}`"), known.features.get(name))),
        );
    }
    let fatal =
        known.fields.iter().filter(|field| field.fatal && stack.fields.contains_key(&field.field));
    reasons.extend(fatal.map(|field| (format!("`{}`", field.field), Some(&field.from))));
    reasons.retain(|(_, needed)| needed.is_none_or(|needed| cli < *needed));
    let needed = reasons
        .iter()
        .map(|(_, needed)| *needed)
        .max_by_key(|needed| (needed.is_none(), *needed))?;
    let what = text::list(reasons.iter().map(|(what, _)| what));
    // What is not known here may be known to a newer CLI.
    Some(match case.cli.known().filter(|cli| **cli <= CLI.newest) {
        Some(_) => needs(
            case,
            Severity::Error,
            needed,
            format!("{} cannot use a state with {what}", this_cli(case)),
        ),
        None => needs(
            case,
            Severity::Note,
            needed,
            format!("A state with {what} needs a Pulumi newer than {}", CLI.newest),
        ),
    })
}

fn dropped(case: &Case, stack: &Stack) -> Vec<Finding> {
    let cli = case.cli.version.release();
    let fields = CLI
        .state
        .fields
        .iter()
        .filter(|field| cli < field.from && stack.fields.contains_key(&field.field));
    let (serious, slight): (Vec<_>, Vec<_>) = fields.partition(|field| field.loss.is_some());
    let serious = serious.iter().map(|field| {
        let message = format!(
            "{} silently drops `{}`: {}",
            this_cli(case),
            field.field,
            field.loss.as_deref().unwrap_or("")
        );
        let severity = if field.destroys { Severity::Error } else { Severity::Warning };
        needs(case, severity, Some(&field.from), message).cause(&field.field)
    });
    let slight = slight.iter().map(|field| &field.from).max().map(|needed| {
        let names = text::list(slight.iter().map(|field| format!("`{}`", field.field)));
        needs(
            case,
            Severity::Note,
            Some(needed),
            format!("{} drops {names} from the state at its next write", this_cli(case)),
        )
    });
    serious.chain(slight).collect()
}
