//! `backend-layout-refused`: the CLI refuses a self-managed backend in the legacy layout.

use super::Case;
use crate::base::{Code, Severity};
use crate::facts::Sign;
use crate::knowledge::Rule;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let is_refused = case.has(Rule::RefusesLegacyBackend);
    let legacy = case
        .named_stacks()
        .filter(|(_, stack)| is_refused && stack.backend.as_ref().is_some_and(|b| b.legacy_layout));
    let names: Vec<_> = legacy.map(|(name, _)| name).collect();
    let seen = case.paste.first(Sign::LegacyBackend);
    let severity = match seen {
        Some(_) => Severity::Error,
        None if names.is_empty() => return Vec::new(),
        None if case.setup.machine.has(|settings| settings.allow_legacy_backend) => Severity::Note,
        None if case.cli.known().is_none() => Severity::Warning,
        None => Severity::Error,
    };
    let span = Rule::RefusesLegacyBackend.span();
    let from = span.from.as_ref().map(ToString::to_string).unwrap_or_default();
    let escape = case.shell().set_variable("PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR", "1");
    let finding = Finding::new(
        Code::BackendLayoutRefused,
        severity,
        format!("From {from}, Pulumi refuses a backend in the legacy layout"),
    )
    .stacks(names)
    .quoting(seen)
    .run(
        "Copy the backend, then convert it with `pulumi state upgrade`.",
        case.pulumi(&["state", "upgrade"], None),
    )
    .run("Or put it off, for as long as the CLI still allows that.", escape);
    vec![Finding { reference: span.source.clone(), ..finding }]
}
