//! `plugin-name-wrong`: Pulumi is looking for a plugin by the wrong name. No plugin has that name.

use crate::core::Confidence;
use crate::core::knowledge::catalogue::{self, DownloadSource};
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::plugins::KNOWN_PLUGINS;
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{Event, LogEvent, LogQuote};
use crate::plugins::facts::{Kind, PluginLookupRequest};

/// The codes of findings that can be side effects of a wrong plugin name. The `plugin-name-wrong`
/// finding replaces them.
const CODES_CAUSED_BY_WRONG_NAME: &[Code] = &[
    Code::PluginMissing,
    Code::WrongDownloadSource,
    Code::VersionNotPublished,
    Code::NoBuildForPlatform,
    Code::GithubApiRefused,
];

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let finding = |LogEvent { event, quote, .. }: &LogEvent| {
        let name_in_log = match event {
            // Only check downloads from Pulumi's servers. A third-party server can use any name.
            Event::HttpError(error) if error.is_pulumi_download_url() => {
                error.plugin_name_in_url.as_deref()
            }
            Event::NotFound(_) => None,
            _ => return None,
        };
        let request = event.failed_plugin_request()?;
        let finding = match request.kind {
            Kind::Resource => {
                check_plugin_name_spelling(&request, name_in_log.unwrap_or(&request.name), quote)
                    .or_else(|| check_package_without_plugin(&request, quote))?
            }
            Kind::Language => check_runtime_name(&request.name, quote)?,
            _ => return None,
        };
        Some(
            Finding { symptom_finding_codes: CODES_CAUSED_BY_WRONG_NAME, ..finding }
                .with_plugin(&*request.name)
                .mergeable_by_plugin()
                .with_confidence(Confidence::Likely),
        )
    };
    context.log.events.iter().filter_map(finding).collect()
}

fn check_plugin_name_spelling(
    request: &PluginLookupRequest,
    name_in_log: &str,
    quote: &LogQuote,
) -> Option<Finding> {
    let unprefixed = ["pulumi-resource-", "pulumi-", "pulumi_"]
        .iter()
        .find_map(|it| name_in_log.strip_prefix(it));
    let name = catalogue::canonical_package_name(name_in_log)
        .or_else(|| catalogue::canonical_package_name(unprefixed?))
        .filter(|name| *name != name_in_log)?;
    let corrected = PluginLookupRequest { name: name.into(), ..request.clone() };
    let finding = Finding::from_log(
        Code::PluginNameWrong,
        quote,
        format!("There is no plugin named {name_in_log}; the correct name is {name}"),
    );
    Some(finding.with_fix_command(
        format!(
            "Use the name {name}, both in the install command and wherever the program or the \
             state has the wrong name."
        ),
        Command::install_plugin(&corrected),
    ))
}

fn check_runtime_name(name: &str, quote: &LogQuote) -> Option<Finding> {
    if CLI_VERSION_HISTORY.runtimes.contains_key(name)
        || CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Language, name)
    {
        return None;
    }
    let finding = Finding::from_log(
        Code::PluginNameWrong,
        quote,
        format!("Pulumi has no language host called {name}"),
    )
    .with_fix_step(
        "Check `runtime` in the project file: TypeScript is `nodejs`, and C# is `dotnet`. A \
         third-party language host must be installed manually.",
    )
    .with_alternative_fix(format!(
        "Or, if this is a policy pack, do not install a language host. The policy-{name} analyzer \
         runs the pack without a language host."
    ))
    .with_follow_up_question(Some(format!("Which file contains `runtime: {name}`?")));
    Some(finding)
}

fn check_package_without_plugin(
    request: &PluginLookupRequest,
    quote: &LogQuote,
) -> Option<Finding> {
    let name = &request.name;
    let finding = |message| Finding::from_log(Code::PluginNameWrong, quote, message);
    if CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Language, name) {
        let message =
            format!("{name} is not a provider; it is a language host that ships with the CLI");
        return Some(
            finding(message).with_fix_step(
                "Remove the language host from the list of plugins that you install.",
            ),
        );
    }
    let DownloadSource::TerraformProvider(address) = catalogue::find_published_package(name)
        .filter(|_| !KNOWN_PLUGINS.is_published(name))?
        .download_source
    else {
        return None;
    };
    let finding = finding(format!(
        "{name} has no plugin of its own; it runs through the terraform-provider plugin"
    ))
    .with_fix_step(format!(
        "In the project, run `pulumi package add terraform-provider {address}` to add the package \
         and regenerate its SDK."
    ))
    .with_fix_step(
        "Use version 3.133.0 or later of both the CLI and the core SDK. Older versions do not \
         support parameterized packages.",
    )
    .with_follow_up_question(Some(format!(
        "Was {name} added with `pulumi package add`, or is it your own provider?"
    )));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    fn scenario_with_http_403(host: &str, name: &str) -> Scenario {
        Scenario::from_log(&format!(
            "403 HTTP error fetching plugin from \
             {host}/pulumi-resource-{name}-v1.0.0-linux-amd64.tar.gz"
        ))
    }

    #[test]
    fn misspellings_and_parameterized_packages_are_reported_as_wrong_names() {
        for name in ["AWS", "azurenative", "pulumi-gcp", "airbyte"] {
            assert_eq!(
                scenario_with_http_403("https://get.pulumi.com/releases/plugins", name)
                    .run_all_checks_and_summarize(),
                "error plugin-name-wrong",
                "{name}"
            );
        }
    }

    #[test]
    fn correct_names_and_third_party_servers_are_not_reported() {
        assert_eq!(scenario_with_http_403("https://example.com", "AWS").finding_summary(check), "");
        assert_eq!(
            scenario_with_http_403("https://get.pulumi.com/releases/plugins", "aws")
                .finding_summary(check),
            ""
        );
    }
}
