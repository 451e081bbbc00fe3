//! Reads an SST app as a project. SST installs the provider SDKs itself, in `.sst/platform`.

use serde::Deserialize;

use super::context::ProjectReadContext;
use super::sdk;
use super::sst_config::SstConfig;
use crate::core::sys::{self, HostSystem};
use crate::core::{InputFailure, MachinePath, Version};
use crate::project::facts::{DependencyProblem, Project, SstInstallation};

/// Finds the version of SST that the app in `directory` uses, and whether it was installed from
/// npm.
pub fn find_sst_installation(host: &HostSystem, directory: &MachinePath) -> SstInstallation {
    #[derive(Deserialize)]
    struct SstPackageJson {
        version: Version,
    }
    let from_npm = directory.ancestors().find_map(|it| {
        let text =
            host.read_text(&it.resolve("node_modules/sst/package.json", &host.platform)).ok()?;
        Some(serde_json::from_str::<SstPackageJson>(&text).ok()?.version)
    });
    SstInstallation {
        is_npm_package: from_npm.is_some(),
        version: from_npm.or_else(|| read_last_used_sst_version(host, directory)),
    }
}

fn read_last_used_sst_version(host: &HostSystem, directory: &MachinePath) -> Option<Version> {
    let text = host.read_text(&directory.resolve(".sst/platform/version", &host.platform)).ok()?;
    Version::parse_tolerant(text.trim())
}

pub fn read_sst_app(
    host: &HostSystem,
    file: MachinePath,
    context: &ProjectReadContext,
    failures: &mut Vec<InputFailure>,
) -> Option<Project> {
    let text = (host.read_text(&file))
        .map_err(|error| failures.push(InputFailure::new(&file, sys::describe_io_error(&error))))
        .ok()?;
    let config = SstConfig::parse(&text);
    let directory = file.parent();
    let installation = find_sst_installation(host, &directory);
    let mut project = Project::new(file, config.name.as_deref().unwrap_or_default());
    if config.name.is_none() {
        project.not_checked_messages.push(
            "The app was not compared with any state, because its `name` in `sst.config.ts` is not \
             a plain string."
                .into(),
        );
    }
    if let Some((release, last)) =
        installation.version.as_ref().zip(read_last_used_sst_version(host, &directory))
        && *release != last
    {
        project.dependency_problems.push(DependencyProblem::DiffersFromLockFile {
            package: "sst".into(),
            installed: last,
            locked: release.clone(),
            lock: directory.resolve("node_modules/sst/package.json", &host.platform),
        });
    }
    project.runtime = Some("nodejs".into());
    project.sst = Some(installation);
    sdk::read_sdks_of_sst_app(host, &config, context, &mut project, failures);
    Some(project)
}
