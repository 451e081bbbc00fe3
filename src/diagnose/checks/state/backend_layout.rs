//! `backend-layout-refused`: the CLI refuses a self-managed backend in the legacy layout.

use crate::core::knowledge::CliRule;
use crate::core::knowledge::cli::CLI;
use crate::core::{Severity, drop_repeats};
use crate::diagnose::advice::{Command, Purpose, Step, Variable};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::LegacyBackend;
use crate::state::facts::StackId;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let is_refused = context.has(CliRule::RefusesLegacyBackend);
    let stacks: Vec<_> = (context.each_stack())
        .filter(|(_, stack)| {
            is_refused && stack.backend.as_ref().is_some_and(|it| it.legacy_layout)
        })
        .map(|(id, _)| id)
        .collect();
    let refusal = context.log.first::<LegacyBackend>().map(|line| line.quote);
    let is_removed = remedies::lacks_legacy_backend(context);
    let severity = if refusal.is_some() {
        Severity::Error
    } else if stacks.is_empty() {
        return Vec::new();
    } else if !is_removed && context.machine.has(|settings| settings.allow_legacy_backend) {
        Severity::Note
    } else if context.cli.known().is_none_or(|cli| *cli > CLI.newest) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let span = CliRule::RefusesLegacyBackend.span();
    let from = span.from.as_ref().map(ToString::to_string).unwrap_or_default();
    let message = format!("From {from}, Pulumi refuses a backend in the legacy layout");
    let mut stores: Vec<_> = (stacks.iter())
        .filter_map(|StackId(index)| context.stacks[*index].backend.as_ref()?.store.clone())
        .collect();
    drop_repeats(&mut stores);
    let text = "Copy the backend's `.pulumi` directory.";
    let mut copies: Vec<_> =
        stores.into_iter().map(|store| Step::run(text, Command::CopyBackend(store))).collect();
    if copies.is_empty() {
        copies.push(Step::say(text));
    }
    let put_off = Step::run(
        "Or put it off, for as long as the CLI still allows that.",
        Command::Enable(Variable::AllowLegacyBackend),
    );
    let finding = Finding::new(Code::BackendLayoutRefused, severity, message)
        .stacks(stacks)
        .quoting(refusal)
        .steps(copies.into_iter().map(|step| step.to(Purpose::Prepare)))
        .steps([remedies::convert_backend(
            context,
            "Log in to that backend and convert it, which Pulumi starts only with the variable set. \
             Releases before 3.61.0 cannot read the result.",
        )])
        .steps((!is_removed).then(|| put_off.to(Purpose::Alternative)))
        .reference(span.source.as_deref());
    vec![finding]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;
    use crate::input::facts::Backend;
    use crate::state::facts::Stack;

    fn legacy_backend_on(cli: &str) -> String {
        let backend = Some(Backend { legacy_layout: true, ..Backend::default() });
        Scenario::new().stack(Stack { backend, ..Stack::default() }).cli(cli).summary(check)
    }

    #[test]
    fn a_new_cli_refuses_the_legacy_layout() {
        assert_eq!(legacy_backend_on("3.257.0"), "error backend-layout-refused");
        assert_eq!(legacy_backend_on("9.0.0"), "warning backend-layout-refused");
    }

    #[test]
    fn an_older_cli_takes_it() {
        assert_eq!(legacy_backend_on("3.256.0"), "");
    }

    #[test]
    fn a_cli_without_the_layout_gets_no_command_that_needs_it() {
        let backend = Some(Backend { legacy_layout: true, ..Backend::default() });
        let finding =
            Scenario::new().stack(Stack { backend, ..Stack::default() }).cli("3.275.0").only(check);
        assert!(finding.fix.iter().all(|step| step.command.is_none()));
        assert!(finding.fix.last().unwrap().text.contains("older Pulumi"));
    }
}
