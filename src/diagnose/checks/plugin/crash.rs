//! `provider-crash`: a provider panics. The check recognizes the general form of a crash in a log,
//! so it works for any provider.

use crate::core::{Confidence, text, urn};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps::DOWNGRADE_CAUTION;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{
    CannotStart, ConnectionLost, HasPluginName, LanguageHostFrame, Log, LogQuote, Panic,
    PluginExitedAtStartup, PluginExitedDuringRun, ProviderFrame, ProviderRpcFrame,
    TargetFailedOnProviderChange, WrongPlatform,
};
use crate::plugins::facts::Kind;

/// Libraries whose repository names look like provider names. These libraries appear in the stack
/// traces of many providers, so they do not show which provider crashed.
const NON_PROVIDER_REPOSITORIES: [&str; 4] =
    ["terraform-bridge", "go-provider", "kubernetes-operator", "pulumi"];

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let log = context.log;
    let Some((name, crash_line)) = find_crashed_provider(log) else { return Vec::new() };
    let panic = log.first_event_of_type::<Panic>();
    let version_in_state = || {
        let providers = context.stacks.iter().flat_map(|stack| &stack.providers);
        let matching = providers.filter(|provider| provider.plugin_name.as_deref() == name);
        matching.filter_map(|provider| provider.plugin_version.clone()).max()
    };
    let version = name
        .and_then(|name| log.versions_of_plugin(name).into_iter().next())
        .or_else(version_in_state);
    let lost_connection = log.events_of_type::<ConnectionLost>().find(|lost_connection| {
        lost_connection.type_token.as_deref().map(urn::package_of_type) == name
    });
    let provider_description =
        name.map_or("A provider".into(), |name| text::name_with_version(name, version.as_ref()));
    let call =
        log.first_event_of_type::<ProviderRpcFrame>().map(|call| format!(" in {}", call.method));
    let on_type =
        lost_connection.and_then(|it| it.event.type_token.as_ref()).map(|it| format!(" on {it}"));
    let verb = if panic.is_some() { "crashes" } else { "stops unexpectedly" };
    let message = format!(
        "{provider_description} {verb}{}{}",
        call.unwrap_or_default(),
        on_type.unwrap_or_default()
    );
    let question = if panic.is_none() {
        Some(
            "Is there a `panic:` under `pulumi:pulumi:Stack` in the same output, or did the \
             machine run out of memory?",
        )
    } else {
        version.is_none().then_some(
            "Which provider versions does `pulumi about` list? The versions in the stack trace \
             belong to Go libraries, not to the provider.",
        )
    };
    let finding = Finding::from_log(
        Code::ProviderCrash,
        panic.map_or(crash_line, |it| it.quote),
        message,
    )
    .with_plugin(name)
    .with_actual_version(version.as_ref())
    .with_confidence(if panic.is_some() { Confidence::Certain } else { Confidence::Possible })
    .with_log_quotes([crash_line].into_iter().chain(lost_connection.map(|it| it.quote)))
    .with_fix_step(format!(
        "Upgrade to the provider's latest version, or go back to the last version that worked. \
         {DOWNGRADE_CAUTION}"
    ))
    .with_fix_step(
        "If the latest version also crashes, report the full stack trace to the provider's \
         maintainers.",
    )
    .with_follow_up_question(question);
    vec![finding]
}

/// Returns the name of the provider that crashed, if the log has it, and the log line that shows
/// the crash.
fn find_crashed_provider(log: &Log) -> Option<(Option<&str>, &LogQuote)> {
    let died_later =
        log.events_of_type::<PluginExitedDuringRun>().find(|died| died.file.kind == Kind::Resource);
    let died_later = died_later.map(|died| (died.event.plugin(), died.quote));
    let lost_connection = log.first_event_of_type::<ConnectionLost>().map(|lost_connection| {
        let package = lost_connection.event.type_token.as_deref().map(urn::package_of_type);
        (lost_connection.event.plugin.as_deref().or(package), lost_connection.quote)
    });
    let Some(panic) = log.first_event_of_type::<Panic>() else {
        // If the log has no panic, report a crash only if the connection to the plugin was lost. An
        // "exited early" message is not enough, because Pulumi sometimes prints one for a healthy
        // plugin. A plugin that never started, for example because its file is truncated, did not
        // crash.
        return lost_connection
            .and(died_later)
            .or(lost_connection)
            .filter(|(plugin, _)| !plugin_never_started(log, *plugin));
    };
    let died_at_start =
        log.events_of_type::<PluginExitedAtStartup>().find(|died| died.file.kind == Kind::Resource);
    let died = died_later.or(died_at_start.map(|died| (died.event.plugin(), died.quote)));
    let crash_without_provider_name =
        (log.first_event_of_type::<ProviderRpcFrame>().map(|call| call.quote))
            .or(log.events_of_type::<Panic>().find(|panic| panic.at_start).map(|panic| panic.quote))
            .map(|quote| (None, quote));
    // If the log shows a failed language host call or a `--target` error, the stack trace comes
    // from the CLI or a language host, so its frames do not identify a provider.
    if log.has_event_of_type::<LanguageHostFrame>()
        || log.has_event_of_type::<TargetFailedOnProviderChange>()
    {
        return died.or(crash_without_provider_name);
    }
    let frame = log.events_of_type::<ProviderFrame>().find(|frame| {
        frame.quote.position > panic.quote.position
            && !NON_PROVIDER_REPOSITORIES.contains(&&*frame.plugin)
    });
    frame
        .map(|frame| (Some(&*frame.event.plugin), frame.quote))
        .or(died)
        .or(lost_connection)
        .or(crash_without_provider_name)
}

fn plugin_never_started(log: &Log, plugin: Option<&str>) -> bool {
    plugin.is_some_and(|plugin| {
        log.first_event_for_plugin::<PluginExitedAtStartup>(plugin).is_some()
            || log.first_event_for_plugin::<CannotStart>(plugin).is_some()
            || log.first_event_for_plugin::<WrongPlatform>(plugin).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    const PANIC_LINE: &str = "panic: runtime error: index out of range\n";

    #[test]
    fn the_first_non_framework_frame_identifies_the_provider() {
        let trace = "x/pulumi-go-provider/provider/a.go\nx/pulumi-acme/provider/b.go";
        let finding = Scenario::from_log(&format!("{PANIC_LINE}{trace}")).expect_one_finding(check);
        assert_eq!(finding.plugin.as_deref(), Some("acme"));
    }

    #[test]
    fn a_plugin_that_never_started_did_not_crash() {
        let exited = "Detected that /opt/pulumi-resource-acme exited prematurely.\n";
        let unread = "error: could not read plugin [/opt/pulumi-resource-acme]: EOF\n";
        let lost = "acme:index:Queue (orders):\n  error: error reading from server: EOF\n";
        assert_eq!(Scenario::from_log(exited).finding_summary(check), "");
        assert_eq!(
            Scenario::from_log(&format!("{exited}{lost}")).finding_summary(check),
            "error provider-crash"
        );
        assert_eq!(
            Scenario::from_log(&format!("{exited}{lost}{unread}")).finding_summary(check),
            ""
        );
    }

    #[test]
    fn a_panic_unrelated_to_a_provider_is_not_reported() {
        assert_eq!(Scenario::from_log(PANIC_LINE).finding_summary(check), "");
    }
}
