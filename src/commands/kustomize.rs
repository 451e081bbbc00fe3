//! The `stackscan kustomize` command.

use std::path::Path;

use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::diagnose::analysis::ignore;
use crate::diagnose::code::CheckCategory;
use crate::input::read::input_paths;
use crate::kustomize::{CheckedKustomization, KustomizeFlags};
use crate::output::report::Report;

/// Reports which plugin each config object in a kustomization needs, and where kustomize will look
/// for that plugin.
pub fn kustomize(
    directory: &Path,
    flags: &KustomizeFlags,
    options: &Options,
) -> Result<Report, Error> {
    RunConfig::load_config_and_run(options, |config| {
        let host = &config.host;
        let mut found = CheckedKustomization::check_directory(
            host,
            &host.resolve_argument_path(directory),
            flags,
        );
        let ignored = ignore::remove_ignored_findings(
            &mut found.findings,
            &config.ignore_rules,
            &[CheckCategory::Kustomize],
            &[],
            &[],
        );
        let report =
            Report::from_kustomization(found, ignored, &host.platform, config.fail_on_severity);
        Ok(Report { input_paths: input_paths::find_input_paths(host, []), ..report })
    })
}
