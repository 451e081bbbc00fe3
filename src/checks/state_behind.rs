//! `state-behind-program`: the state pins an older default provider than the SDK asks for.

use super::Case;
use crate::base::{Code, Severity, Version};
use crate::facts::{Provider, Sdk, Sign};
use crate::report::Finding;

/// A default provider that the next full update replaces.
pub struct Lag<'a> {
    pub name: &'a str,
    pub provider: &'a Provider,
    pub pinned: &'a Version,
    pub sdk: &'a Sdk,
}

pub fn lags<'a>(case: &Case<'a>) -> Vec<Lag<'a>> {
    let sdks = case.project.map_or(&[][..], |project| &project.sdks);
    let lag = |name, provider: &'a Provider| {
        let pinned = provider.package_version.as_ref().filter(|_| provider.is_default())?;
        let mut copies = sdks.iter().filter(|sdk| sdk.package == provider.package);
        let sdk = copies.clone().max_by_key(|sdk| &sdk.package_version)?;
        // A nested copy of the SDK may still ask for the old version.
        let is_wanted = copies.any(|sdk| sdk.package_version == *pinned);
        (*pinned < sdk.package_version && !is_wanted).then_some(Lag { name, provider, pinned, sdk })
    };
    let stacks = case.project_stacks();
    stacks
        .flat_map(|(name, stack)| {
            stack.providers.iter().filter_map(move |provider| lag(name, provider))
        })
        .collect()
}

pub fn check(case: &Case) -> Vec<Finding> {
    let finding = |severity, package: &str, pinned: &Version, wanted: &Version| {
        let message =
            format!("The program asks for {package} {wanted}, and the state still pins {pinned}");
        Finding::new(Code::StateBehindProgram, severity, message)
            .plugin(package)
            .wanted(Some(wanted))
            .found(Some(pinned))
            .because(format!("`refresh` and `destroy` go on running {pinned}, so it must stay installed until then."))
            .run("Run one full update, which moves the resources to the new provider.", case.pulumi(&["up"], None))
    };
    let stored = lags(case).into_iter().map(|lag| {
        // Before an upgrade, that is the whole point of it.
        let severity = if case.is_upgrade || lag.provider.resources == 0 {
            Severity::Note
        } else {
            Severity::Warning
        };
        finding(severity, &lag.provider.package, lag.pinned, &lag.sdk.package_version)
            .stacks([lag.name])
            .paths([&lag.sdk.file])
    });
    let seen = case.paste.all(Sign::StateBehind).filter_map(|symptom| {
        let finding =
            finding(Severity::Warning, symptom.plugin()?, &symptom.found()?, &symptom.wanted()?);
        Some(
            finding
                .quoting([symptom])
                .because("The warning is harmless unless you need a fix from the newer release."),
        )
    });
    seen.chain(stored).collect()
}
