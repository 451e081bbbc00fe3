//! The checks, which are pure functions that turn the scanned input into findings. Each file looks
//! for one problem in every input that can show it: the machine, the project, the states and the
//! log. Checks do not depend on each other. After they run, `analysis/replace/` removes redundant
//! findings.

mod analysis_input;
mod context;
pub mod integrity_rules;
#[cfg(test)]
pub mod scenario;

/// Helpers used by several checks. None of them reports a finding on its own.
mod shared {
    pub mod cli_too_old;
    pub mod components;
    pub mod fix_steps;
    pub mod integrity_faults;
    pub mod known_bugs;
    pub mod listing;
    pub mod outdated_providers;
    pub mod plugin_steps;
    pub mod preview_context;
    pub mod restore;
    pub mod unknown_flag;
    pub mod version_warning;
}

mod cli {
    pub mod core_sdk;
    pub mod host_mismatch;
    pub mod project_not_ready;
    pub mod too_old_for_project;
    pub mod too_old_for_state;
    pub mod too_old_in_log;
}

mod download {
    pub mod blocked;
    pub mod http_error;
    pub mod no_build;
    pub mod rate_limit;
}

mod log {
    pub mod major_version;
    pub mod not_pulumi;
    pub mod rule;
}

mod plugin {
    pub mod broken;
    pub mod bundled_missing;
    pub mod chocolatey_home;
    pub mod crash;
    pub mod misreported_version;
    pub mod missing;
    pub mod name_wrong;
    pub mod shadowed;
    pub mod wrong_platform;
}

mod state {
    pub mod backend_layout;
    pub mod behind_program;
    pub mod checkpoint_lost;
    pub mod dangling_provider;
    pub mod init_failed;
    pub mod integrity;
    pub mod large;
    pub mod locked;
    pub mod pending_deletes;
    pub mod pending_operations;
    pub mod project_mismatch;
    pub mod references;
    pub mod secrets_in_clear;
    pub mod secrets_provider;
    pub mod several_versions;
    pub mod shared_id;
    pub mod stale_dynamic;
    pub mod stored_config;
    pub mod unloadable;
    pub mod unpinned;
    pub mod version_not_allowed;
}

mod preview {
    pub mod alias_missing;
    pub mod deleted;
    pub mod name_conflict;
    pub mod removed_output;
    pub mod replaced;
}

mod upgrade {
    pub mod downgrade;
    pub mod known_bug;
    pub mod known_bug_in_log;
    pub mod major;
    pub mod migration_failed;
    pub mod rehearsed;
    pub mod schema_mismatch;
    pub mod targeted_update;
}

pub use analysis_input::{AnalysisInput, common_deployment_tool};
pub use context::CheckContext;
pub use shared::preview_context::PreviewContext;
pub use shared::{listing, restore};

use crate::diagnose::finding::Finding;

pub type Check = fn(&CheckContext) -> Vec<Finding>;

/// Every check. Findings with the same severity and confidence are reported in this order. Clippy
/// reports a check that is missing from this list as dead code.
pub const ALL_CHECKS: &[Check] = &[
    log::rule::check,
    log::major_version::check,
    log::not_pulumi::check,
    plugin::name_wrong::check,
    state::checkpoint_lost::check,
    state::backend_layout::check,
    cli::too_old_in_log::check,
    cli::too_old_for_project::check,
    cli::too_old_for_state::check,
    cli::host_mismatch::check,
    plugin::bundled_missing::check,
    plugin::shadowed::check,
    plugin::misreported_version::check,
    plugin::wrong_platform::check,
    plugin::broken::check,
    download::no_build::check,
    download::blocked::check,
    download::rate_limit::check,
    download::http_error::check,
    plugin::chocolatey_home::check,
    cli::core_sdk::check,
    state::unloadable::check,
    state::dangling_provider::check,
    state::integrity::check,
    state::secrets_provider::check,
    plugin::crash::check,
    upgrade::migration_failed::check,
    upgrade::known_bug::check,
    upgrade::known_bug_in_log::check,
    upgrade::rehearsed::check,
    plugin::missing::check,
    upgrade::major::check,
    upgrade::downgrade::check,
    upgrade::schema_mismatch::check,
    state::version_not_allowed::check,
    state::behind_program::check,
    upgrade::targeted_update::check,
    state::locked::check,
    cli::project_not_ready::check,
    state::pending_operations::check,
    state::pending_deletes::check,
    state::project_mismatch::check,
    state::references::check,
    state::shared_id::check,
    state::stale_dynamic::check,
    state::stored_config::check,
    state::secrets_in_clear::check,
    state::init_failed::check,
    state::large::check,
    state::unpinned::check,
    state::several_versions::check,
];

/// The checks of `stackscan preview`.
pub const PREVIEW_CHECKS: [fn(&PreviewContext) -> Vec<Finding>; 5] = [
    preview::alias_missing::check,
    preview::replaced::check,
    preview::deleted::check,
    preview::name_conflict::check,
    preview::removed_output::check,
];
