//! Pure functions from facts to findings. Each file owns one cause, and weighs both what the
//! lookup predicts and what a pasted log shows.

mod backend_layout;
mod bundled_missing;
mod case;
mod chocolatey_home;
mod cli_too_old;
mod core_sdk;
mod dangling_provider;
mod download;
mod host_mismatch;
mod known_bad;
mod major_upgrade;
mod migration_failed;
mod misreported_version;
mod not_checked;
mod pending_operations;
mod plugin_broken;
mod plugin_missing;
mod plugin_shadowed;
mod provider_crash;
mod provider_downgrade;
mod provider_unpinned;
mod remedies;
mod schema_misfit;
mod several_versions;
mod stack_locked;
mod state_behind;
mod state_integrity;
mod target_trap;
mod unknown_flag;
mod verdicts;
mod version_warning;
mod wrong_platform;

pub use case::{Case, Cli, CliBasis, Resolved};
pub use not_checked::gaps;
pub use remedies::install_command;

use crate::report::Finding;

/// Of findings that are equally severe and sure, the earlier check's comes first.
const CHECKS: &[fn(&Case) -> Vec<Finding>] = &[
    verdicts::check,
    backend_layout::check,
    cli_too_old::check,
    host_mismatch::check,
    bundled_missing::check,
    plugin_shadowed::check,
    misreported_version::check,
    wrong_platform::check,
    plugin_broken::check,
    download::check,
    chocolatey_home::check,
    core_sdk::check,
    dangling_provider::check,
    state_integrity::check,
    provider_crash::check,
    migration_failed::check,
    known_bad::check,
    plugin_missing::check,
    major_upgrade::check,
    provider_downgrade::check,
    schema_misfit::check,
    state_behind::check,
    target_trap::check,
    pending_operations::check,
    stack_locked::check,
    provider_unpinned::check,
    several_versions::check,
];

pub fn run(case: &Case) -> Vec<Finding> {
    let mut findings = CHECKS.iter().flat_map(|check| check(case)).collect();
    known_bad::sharpen(case, &mut findings);
    findings
}
