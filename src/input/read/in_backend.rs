//! Looks up a stack in its self-managed backend to find its locks and history, which the state does
//! not contain.

use std::path::Path;

use super::history::{self, HistoryQuery};
use super::live::PulumiCli;
use super::stack_location::{self, StackLocation, is_legacy_stack_path, to_machine_path};
use super::{locks, login};
use crate::core::DeploymentTool;
use crate::core::bucket::BucketUrl;
use crate::core::sys::System;
use crate::input::facts::StackBackendInfo;
use crate::state::facts::StackState;
use crate::state::read::StateReadPlan;

/// Describes the stack's backend. Returns `None` if the stack has no checkpoint in the layout that
/// the backend uses.
pub fn read_backend_info(
    system: &dyn System,
    location: &StackLocation,
) -> Option<StackBackendInfo> {
    let checkpoint = location.checkpoint_file(system)?;
    let version =
        stack_location::read_meta_yaml_version(system, &location.state_directory.join("meta.yaml"))
            .ok();
    let uses_legacy_layout = is_legacy_stack_path(&location.relative_stack_path);
    if matches!((version, uses_legacy_layout), (Some(0), false) | (Some(1), true)) {
        return None;
    }
    let (lock_count, newest_lock) = locks::read_stack_locks(system, location).unwrap_or_default();
    Some(StackBackendInfo {
        uses_legacy_layout,
        lock_count,
        newest_lock,
        has_unknown_meta_yaml_version: version.is_some_and(|version| version > 1),
        state_directory: Some(to_machine_path(&location.state_directory)),
        stack_checkpoint_path: Some(to_machine_path(&checkpoint)),
        is_cli_using_other_backend: false,
    })
}

/// Finds where the stack given to `--stack NAME` is stored, in the backend that `pulumi` is logged
/// in to.
pub fn locate_stack_in_current_backend(pulumi: &PulumiCli, name: &str) -> Option<StackLocation> {
    let login = pulumi.backend_login();
    let state_directory = login.pulumi_directory(pulumi.system, pulumi.backend_url()?)?;
    let mut locations =
        login::possible_stack_locations(&state_directory, name, login.project_name.as_deref())
            .into_iter();
    locations.find(|location| read_backend_info(pulumi.system, location).is_some())
}

/// Finds the stack that importing this export would replace, without running any program.
pub fn locate_exported_stack(pulumi: &PulumiCli, export: &StackState) -> Option<StackLocation> {
    if !pulumi.is_checking_local_machine {
        return None;
    }
    if export.deployment_tool == DeploymentTool::Sst {
        let stage = Path::new(export.project.as_ref()?).join(export.name.as_ref()?);
        let location = StackLocation::in_sst_state(
            &pulumi.backend_login().local_sst_state_directory()?,
            stage,
        );
        return location.checkpoint_file(pulumi.system).map(|_| location);
    }
    let login = pulumi.backend_login();
    let mut locations = login::possible_stack_locations(
        pulumi.local_backend_state_directory()?,
        export.name.as_ref()?,
        export.project.as_deref(),
    );
    // Accept a location in the legacy layout only if the export belongs to the current project.
    // That layout stores stacks by name alone, so the stack could belong to another project.
    locations.retain(|location| {
        !is_legacy_stack_path(&location.relative_stack_path)
            || login.project_name.as_deref() == export.project.as_deref()
    });
    locations.into_iter().find(|location| read_backend_info(pulumi.system, location).is_some())
}

pub fn locate_stack_from_checkpoint(
    system: &dyn System,
    stack: &StackState,
) -> Option<StackLocation> {
    StackLocation::from_checkpoint(
        system,
        Path::new(stack.backend.as_ref()?.stack_checkpoint_path.as_ref()?.as_str()),
    )
}

/// Adds information from the stack's self-managed backend to `stack`.
///
/// If the state is an export, this first looks for the stack in the backend and sets
/// `stack.backend`, which includes the stack's locks. If the backend is known, it then searches the
/// stack's history for resources that the state refers to but does not contain.
pub fn add_backend_details(
    system: &dyn System,
    pulumi: &PulumiCli,
    plan: &StateReadPlan,
    stack: &mut StackState,
) {
    let has_problems = !stack.integrity_errors.is_empty() || !stack.pending_operations.is_empty();
    if stack.is_exported_by_cli {
        let location =
            stack.full_name.as_ref().and_then(|name| locate_stack_in_current_backend(pulumi, name));
        stack.backend = location.and_then(|location| read_backend_info(system, &location));
    } else if stack.full_name.is_none() && has_problems && system.is_real_machine() {
        let backend = locate_exported_stack(pulumi, stack)
            .and_then(|location| read_backend_info(system, &location));
        stack.backend = backend.filter(|backend| export_matches_checkpoint(system, stack, backend));
    }
    if !stack.is_exported_by_cli
        && stack.deployment_tool.is_pulumi()
        && let Some(backend) = &mut stack.backend
    {
        backend.is_cli_using_other_backend = is_logged_in_to_other_backend(pulumi, backend);
    }
    let wanted = HistoryQuery::for_stack(stack);
    if !wanted.missing_urns_with_provider_ids.is_empty()
        && let Some(location) = locate_stack_from_checkpoint(system, stack)
    {
        stack.missing_resources_found_in_history =
            history::search_history_for_missing_resources(system, &location, &wanted, plan);
    }
}

fn is_logged_in_to_other_backend(pulumi: &PulumiCli, backend: &StackBackendInfo) -> bool {
    let Some(state_directory) = &backend.state_directory else { return false };
    if !pulumi.system.is_real_machine() {
        return false;
    }
    let Some(url) = &pulumi.backend_login().backend_url else { return false };
    match BucketUrl::parse(url) {
        Ok(bucket) => bucket.url_without_parameters() != state_directory.parent().as_str(),
        Err(_) => pulumi
            .local_backend_state_directory()
            .is_none_or(|own| to_machine_path(own) != *state_directory),
    }
}

/// Whether the export matches the backend's current checkpoint. Each write sets a new manifest
/// time, to the nanosecond, so comparing the times is enough.
fn export_matches_checkpoint(
    system: &dyn System,
    export: &StackState,
    backend: &StackBackendInfo,
) -> bool {
    let file = backend.stack_checkpoint_path.as_ref().map(|file| Path::new(file.as_str()));
    let current = file.and_then(|file| history::read_intact_checkpoint(system, file));
    export.written_at.is_some() && current.is_some_and(|it| it.written_at == export.written_at)
}
