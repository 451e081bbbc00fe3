//! `plugin-name-wrong`: Pulumi is asked for a plugin under a name that none has.

use crate::core::Confidence;
use crate::core::knowledge::catalogue::{self, Source};
use crate::core::knowledge::cli::CLI;
use crate::core::knowledge::plugins::PLUGINS;
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{Event, LogEvent, Quote};
use crate::plugins::facts::{Kind, Request};

const EFFECTS: &[Code] = &[
    Code::PluginMissing,
    Code::WrongDownloadSource,
    Code::VersionNotPublished,
    Code::NoBuildForPlatform,
    Code::GithubApiRefused,
];

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let finding = |LogEvent { event, quote, .. }: &LogEvent| {
        let spelt = match event {
            // A publisher's own server may have a plugin of any name.
            Event::HttpError(error) if error.is_at_pulumi() => error.spelt.as_deref(),
            Event::NotFound(_) => None,
            _ => return None,
        };
        let request = event.request()?;
        let finding = match request.kind {
            Kind::Resource => misspelt(&request, spelt.unwrap_or(&request.name), quote)
                .or_else(|| without_plugin(&request, quote))?,
            Kind::Language => unknown_runtime(&request.name, quote)?,
            _ => return None,
        };
        Some(
            Finding { outranks: EFFECTS, ..finding }
                .plugin(&*request.name)
                .once_per_plugin()
                .confidence(Confidence::Likely),
        )
    };
    context.log.events.iter().filter_map(finding).collect()
}

fn misspelt(request: &Request, spelt: &str, quote: &Quote) -> Option<Finding> {
    let bare =
        ["pulumi-resource-", "pulumi-", "pulumi_"].iter().find_map(|it| spelt.strip_prefix(it));
    let name = catalogue::spelling_of(spelt)
        .or_else(|| catalogue::spelling_of(bare?))
        .filter(|name| *name != spelt)?;
    let right = Request { name: name.into(), ..request.clone() };
    let finding = Finding::seen(
        Code::PluginNameWrong,
        quote,
        format!("No plugin is called {spelt}; the published one is {name}"),
    );
    Some(finding.run(format!("Use the name {name}, in this command and wherever the program or the state has the other."), Command::install(&right)))
}

fn unknown_runtime(name: &str, quote: &Quote) -> Option<Finding> {
    if CLI.runtimes.contains_key(name) || CLI.ships(Kind::Language, name) {
        return None;
    }
    let finding = Finding::seen(Code::PluginNameWrong, quote, format!("Pulumi has no language host called {name}"))
        .fix("Check `runtime` in the project file: TypeScript is `nodejs`, and C# is `dotnet`. A third party's host must be installed by hand.")
        .alternative(format!("Or, in a policy pack, leave out the install step: the analyzer policy-{name} runs it, with no language host."))
        .ask(Some(format!("Which file says `runtime: {name}`?")));
    Some(finding)
}

fn without_plugin(request: &Request, quote: &Quote) -> Option<Finding> {
    let name = &request.name;
    let finding = |message| Finding::seen(Code::PluginNameWrong, quote, message);
    if CLI.ships(Kind::Language, name) {
        let message =
            format!("{name} is a language host, which comes with the CLI, and no provider");
        return Some(finding(message).fix("Leave it out of the plugins that are installed."));
    }
    let Source::Terraform(address) =
        catalogue::package(name).filter(|_| !PLUGINS.is_published(name))?.source
    else {
        return None;
    };
    let finding = finding(format!("{name} has no plugin of its own: terraform-provider serves it"))
        .fix(format!("In the project, add it with `pulumi package add terraform-provider {address}`, which writes its SDK anew."))
        .fix("Use a CLI and a core SDK that know such packages, 3.133.0 or later.")
        .ask(Some(format!("Is {name} from `pulumi package add`, or a provider of your own?")));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    fn refused(host: &str, name: &str) -> Scenario {
        Scenario::of_log(&format!(
            "403 HTTP error fetching plugin from {host}/pulumi-resource-{name}-v1.0.0-linux-amd64.tar.gz"
        ))
    }

    #[test]
    fn case_dashes_and_parameterized_packages_are_told_from_missing_releases() {
        for name in ["AWS", "azurenative", "pulumi-gcp", "airbyte"] {
            assert_eq!(
                refused("https://get.pulumi.com/releases/plugins", name).analysed(),
                "error plugin-name-wrong",
                "{name}"
            );
        }
    }

    #[test]
    fn a_right_name_and_any_name_on_another_server_pass() {
        assert_eq!(refused("https://example.com", "AWS").summary(check), "");
        assert_eq!(refused("https://get.pulumi.com/releases/plugins", "aws").summary(check), "");
    }
}
