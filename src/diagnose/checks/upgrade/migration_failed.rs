//! `state-migration-failed`: a provider cannot read state that another version of it wrote.

use crate::core::{Confidence, text, urn};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{Log, MigrationFailed, ProgramRequiresProvider};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    let Some(line) = log.first_event_of_type::<MigrationFailed>() else { return Vec::new() };
    // An input of the wrong type causes the same provider error as unreadable state. If the log
    // shows such an input, the state is not the cause.
    if log.first_match_of_rule("input-wrong-type").is_some() {
        return Vec::new();
    }
    let token = (line.type_token.as_deref())
        .or(log
            .fatal_error_in_same_log(line.quote)
            .and_then(|error| error.resource_type.as_deref()))
        .filter(|token| !token.starts_with("pulumi:"));
    let name = token
        .map(urn::package_of_type)
        .or(log.provider_in_fatal_error(line.quote))
        .or(sole_provider_in_log(log));
    let version = name.and_then(|name| log.versions_of_plugin(name).into_iter().next());
    let provider_description =
        name.map_or("A provider".into(), |name| text::name_with_version(name, version.as_ref()));
    let message = format!(
        "{provider_description} cannot read the state that another version wrote for {}",
        token.unwrap_or("a resource")
    );
    let finding = Finding::from_log(Code::StateMigrationFailed, line.quote, message)
        .with_plugin(name)
        .with_actual_version(version.as_ref())
        .with_confidence(Confidence::Likely)
        .with_log_quotes(log.events_of_type::<MigrationFailed>().next_back().map(|last| last.quote))
        .with_fix_step(
            "Upgrade to the provider's latest version, or go back to the version that wrote the \
             state.",
        )
        .with_fix_step(
            "If changing the version does not help, report the error to the provider's \
             maintainers, and stay on the version that works. The resource itself is not damaged.",
        )
        .with_follow_up_question(Some("Which version of the provider last updated this stack?"));
    vec![finding]
}

/// Returns the provider that the program depends on, if the log shows exactly one.
fn sole_provider_in_log(log: &Log) -> Option<&str> {
    let mut providers = log
        .events_of_type::<ProgramRequiresProvider>()
        .map(|it| &*it.event.plugin)
        .filter(|name| *name != "pulumi");
    providers.next().filter(|first| providers.all(|other| other == *first))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    const HEADER: &str = "acme:index:Queue (orders):\n  error: ";

    #[test]
    fn the_resource_header_identifies_the_provider() {
        let log =
            Scenario::from_log(&format!("{HEADER}objectEncoder failed on property \"rules\""));
        assert_eq!(log.expect_one_finding(check).plugin.as_deref(), Some("acme"));
    }

    #[test]
    fn other_resource_errors_are_not_reported() {
        assert_eq!(
            Scenario::from_log(&format!("{HEADER}quota exceeded")).finding_summary(check),
            ""
        );
    }
}
