//! `target-across-provider-change`: `--target` while the default provider changes.

use super::{Case, state_behind};
use crate::base::{Code, Severity};
use crate::facts::Sign;
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let full_update = |finding: Finding| {
        finding.run("Run one update without `--target` first.", case.pulumi(&["up"], None))
    };
    let lagging = state_behind::lags(case).into_iter().map(|lag| (lag.name, lag.provider));
    let moving = case.named_stacks().flat_map(|(name, stack)| {
        case.moves(stack).into_iter().map(move |(provider, ..)| (name, provider))
    });
    let changing: Vec<_> = lagging
        .chain(moving)
        .filter(|(_, provider)| provider.is_default() && provider.resources > 0)
        .collect();
    if let Some(symptom) = case.paste.first(Sign::TargetAcrossChange) {
        let named = case.paste.all(Sign::TargetAcrossChange).find_map(|symptom| symptom.plugin());
        let plugin = named.or(changing.first().map(|(_, provider)| &*provider.package));
        let finding = Finding::seen(Code::TargetAcrossProviderChange, symptom, "`--target` is used while the default provider changes")
            .plugin(plugin)
            .because("The untargeted resources stay on the old provider, which the program no longer registers.");
        return vec![
            full_update(finding).fix("Or go back to the old SDK version for the targeted update."),
        ];
    }
    let note = |(name, provider): (&str, &crate::facts::Provider)| {
        let message = format!(
            "An update with `--target` will fail while the default {} provider changes",
            provider.package
        );
        full_update(
            Finding::new(Code::TargetAcrossProviderChange, Severity::Note, message)
                .plugin(&*provider.package)
                .stacks([name]),
        )
    };
    changing.into_iter().map(note).collect()
}
