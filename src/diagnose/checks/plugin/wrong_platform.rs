//! `plugin-wrong-platform`: a binary is for another OS, CPU or C library.

use crate::core::{Confidence, Severity, text};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::remedies;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{NamesPlugin, Seen, WrongPlatform};
use crate::plugins::facts::Defect;
use crate::plugins::lookup::{Found, Resolved};

const NEEDS_LIBC: &str =
    "Run Pulumi in an image with that C library, or use a statically linked release of the plugin.";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    (context.winners().filter_map(|(plugin, winner)| predicted(context, plugin, winner)))
        .chain(context.log.all().map(|failure| seen(context, failure)))
        .collect()
}

fn predicted(context: &CheckContext, plugin: &Resolved, winner: &Found) -> Option<Finding> {
    let (platform, request) = (context.setup.platform, &plugin.request);
    let about = |severity, message| {
        context.about_winner(plugin, Code::PluginWrongPlatform, severity, message)
    };
    if let Some(Defect::MissingLoader(loader)) = &winner.binary.defect {
        let message = format!("{request} needs the loader {loader}, which this machine lacks");
        let finding =
            about(Severity::Error, message).because("Pulumi reports that as `plugin not found`.");
        return Some(finding.fix(NEEDS_LIBC));
    }
    let built_for = &winner.binary.built_for;
    if built_for.is_empty() || built_for.iter().any(|binary| platform.runs_natively(binary)) {
        return None;
    }
    let built = format!("{request} was built for {}", text::list(built_for));
    let finding = if winner.suits(platform) {
        about(Severity::Warning, format!("{built}, and runs under emulation on {platform}"))
            .because("An amd64 build of the CLI downloads amd64 plugins, so check the CLI too.")
    } else {
        about(Severity::Error, format!("{built}, and cannot run on {platform}"))
    };
    Some(finding.steps(remedies::replace_winner(context, plugin, winner)))
}

fn seen(context: &CheckContext, failure: Seen<WrongPlatform>) -> Finding {
    let (name, path) = (failure.plugin(), Some(failure.file.path()));
    let message =
        format!("Pulumi cannot start {}: {}", name.unwrap_or("the plugin"), failure.means);
    let finding = Finding::seen(Code::PluginWrongPlatform, failure.quote, message)
        .confidence(if failure.doubt.is_some() { Confidence::Likely } else { Confidence::Certain })
        .plugin(name)
        .wanted(failure.file.cached_as.as_ref())
        .paths(&path)
        .cause(&path)
        .ask(failure.doubt.as_ref());
    if failure.lacks_c_library {
        finding.fix(NEEDS_LIBC)
    } else {
        finding.steps(remedies::replace_file(context, Some(&failure.file)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, reporting};
    use crate::plugins::facts::Binary;

    fn on_apple_silicon(built_for: &str) -> String {
        let binary = Binary { built_for: vec![built_for.parse().unwrap()], ..reporting("2.4.0") };
        Scenario::using("2.4.0").cached("2.4.0", binary).platform("darwin-arm64").summary(check)
    }

    #[test]
    fn another_os_is_an_error_and_emulation_a_warning() {
        assert_eq!(on_apple_silicon("linux-arm64"), "error plugin-wrong-platform");
        assert_eq!(on_apple_silicon("darwin-amd64"), "warning plugin-wrong-platform");
    }

    #[test]
    fn a_native_binary_is_fine() {
        assert_eq!(on_apple_silicon("darwin-arm64"), "");
    }
}
