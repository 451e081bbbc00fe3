//! Filters stacks and projects for the `--only` flag.

use super::not_checked::no_pinned_provider_version_message;
use crate::core::knowledge::catalogue;
use crate::core::{InputFailure, NotCheckedItem, NotCheckedTopic};
use crate::project::facts::Project;
use crate::state::facts::{PackageVersionRange, StackState};

/// Returns one bool per stack, which is true if the stack matches an `--only` value.
///
/// An `--only` value can include a version range, which cannot be tested on a provider that has no
/// version. The second return value lists such stacks for the report's "Not checked" section.
pub fn match_stacks_to_package_filters(
    filters: &[PackageVersionRange],
    stacks: &[StackState],
) -> (Vec<bool>, Vec<NotCheckedItem>) {
    let mut kept = vec![false; stacks.len()];
    let mut not_checked = Vec::new();
    for filter in filters {
        let package = &*filter.package;
        let mut unpinned = Vec::new();
        for (stack, is_kept) in stacks.iter().zip(&mut kept) {
            let providers = stack.providers_of_package(package);
            let is_in_range: Vec<_> = providers
                .map(|it| filter.allows(it.version_from_inputs_or_name().as_ref()))
                .collect();
            *is_kept |= is_in_range.contains(&Some(true));
            if !*is_kept && is_in_range.contains(&None) {
                unpinned.push(stack.display_name());
            }
        }
        if !unpinned.is_empty() {
            let message = no_pinned_provider_version_message(filter, unpinned);
            not_checked.push(NotCheckedTopic::Stacks.with_message(message));
        }
    }
    (kept, not_checked)
}

/// The packages given to `--only` that no stack uses at any version. A version range that matches
/// no stack is a valid result, but an unused package name is probably a mistake.
pub fn find_packages_no_stack_uses<'a>(
    filters: &'a [PackageVersionRange],
    stacks: &[StackState],
) -> Vec<&'a str> {
    let is_used =
        |package| stacks.iter().any(|stack| stack.providers_of_package(package).next().is_some());
    filters.iter().map(|it| &*it.package).filter(|package| !is_used(package)).collect()
}

pub fn unused_package_failure(unused_package: &str) -> InputFailure {
    let hint = catalogue::did_you_mean_hint(unused_package).unwrap_or_default();
    InputFailure::new(
        format!("--only {unused_package}"),
        format!("no stack uses this package, so nothing was checked for it.{hint}"),
    )
}

pub fn project_matches_package_filters(filters: &[PackageVersionRange], project: &Project) -> bool {
    filters.iter().any(|filter| {
        let mut sdks = project.sdks.iter().filter(|sdk| sdk.package == filter.package);
        sdks.any(|sdk| filter.allows(Some(&sdk.package_version)) == Some(true))
    })
}
