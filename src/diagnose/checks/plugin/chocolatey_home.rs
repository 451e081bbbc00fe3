//! `home-inside-package-manager`: `PULUMI_HOME` is inside Chocolatey's directory, so Chocolatey
//! creates a shim on PATH for every cached plugin.

use crate::core::{Confidence, Severity};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::logs::facts::{DanglingShim, OnPath};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    check_pulumi_home_on_machine(context)
        .into_iter()
        .chain(check_log_for_chocolatey_shims(context))
        .collect()
}

fn pulumi_home_in_chocolatey_finding() -> Finding {
    let message = "`PULUMI_HOME` is inside Chocolatey's directory, so Chocolatey puts every cached \
        plugin on PATH";
    Finding::new(Code::HomeInsidePackageManager, Severity::Warning, message)
        .mergeable_by_plugin()
        .with_fix_command(
            "Move `PULUMI_HOME` out of Chocolatey's directory. Otherwise the next Chocolatey \
             upgrade will recreate the shims. The command only sets the variable, so also copy \
             the old directory's contents, which include your login and your plugins.",
            Command::MovePulumiHomeOutOfChocolatey,
        )
}

fn check_pulumi_home_on_machine(context: &CheckContext) -> Option<Finding> {
    let machine = context.scanned_machine;
    let platform = context.plugin_lookup_context.platform;
    let home = machine.home.as_ref()?;
    let root = machine.settings.get().and_then(|settings| settings.chocolatey_root.as_ref());
    let is_inside = root.is_some_and(|root| home.is_within(&root.join("lib"), platform))
        || is_in_default_chocolatey_lib(home.as_str());
    (platform.is_windows() && is_inside)
        .then(|| pulumi_home_in_chocolatey_finding().with_paths([home]))
}

fn check_log_for_chocolatey_shims(context: &CheckContext) -> Option<Finding> {
    // A shim's target may be relative to Chocolatey's `bin` directory, in which case it starts with
    // `..\lib\`.
    let shim = context.log.events_of_type::<DanglingShim>().find(|shim| {
        let target = &shim.target.path_in_log;
        shim.target.cache_directory_version.is_some()
            && (target.starts_with(r"..\lib\") || is_in_default_chocolatey_lib(target))
    });
    let on_path_line = context.log.events_of_type::<OnPath>().find(|on_path_line| {
        let path = on_path_line.file.path_in_log.to_lowercase();
        path.contains(r"\chocolatey\bin\pulumi-resource-")
            && !path.contains("pulumi-resource-pulumi-")
    });
    let (quote, confidence) = (shim.map(|shim| (shim.quote, Confidence::Likely)))
        .or(on_path_line.map(|it| (it.quote, Confidence::Possible)))?;
    Some(
        pulumi_home_in_chocolatey_finding()
            .with_confidence(confidence)
            .with_log_quotes([quote])
            .with_follow_up_question(Some("What is `PULUMI_HOME` set to?")),
    )
}

fn is_in_default_chocolatey_lib(path: &str) -> bool {
    path.to_lowercase().replace('\\', "/").contains("/chocolatey/lib/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::MachinePath;
    use crate::diagnose::checks::scenario::Scenario;

    fn summary_with_home(home: &str) -> String {
        let windows = Scenario::new().platform("windows-amd64");
        windows
            .machine(|machine| machine.home = Some(MachinePath::parse(home)))
            .finding_summary(check)
    }

    #[test]
    fn a_home_under_chocolateys_lib_is_a_warning() {
        let found = summary_with_home(r"C:\ProgramData\Chocolatey\lib\pulumi\home");
        assert_eq!(found, "warning home-inside-package-manager");
    }

    #[test]
    fn any_other_home_is_fine() {
        assert_eq!(summary_with_home(r"C:\Users\dev\.pulumi"), "");
    }
}
