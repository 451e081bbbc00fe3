//! Loads the configuration that all commands share.

use super::error::{CommandError, Error};
use super::options::{FailOn, Options};
use crate::core::sys::{HostSystem, parallel};
use crate::core::{InputFailure, Severity};
use crate::diagnose::analysis::Ignore;
use crate::input::read::config::{self, Config, IgnoreEntry};
use crate::preview::knowledge::DeletionImpactPatterns;
use crate::state::facts::{PackageVersionRange, VersionRequirement};
use crate::upgrade::knowledge::known_bugs::KnownBugs;

/// The options, combined with the contents of the configuration files that they refer to.
pub struct RunConfig<'a> {
    pub options: &'a Options,
    pub host: HostSystem,
    pub ignore_rules: Vec<Ignore>,
    pub known_bugs: KnownBugs,
    pub package_filters: Vec<PackageVersionRange>,
    pub version_requirements: Vec<VersionRequirement>,
    pub deletion_impact_patterns: DeletionImpactPatterns,
    pub fail_on_severity: Option<Severity>,
    pub config_file_failures: Vec<InputFailure>,
}

impl RunConfig<'_> {
    /// Loads the configuration, then runs `command` with the number of threads set in the options.
    pub fn load_config_and_run<T: Send>(
        options: &Options,
        command: impl FnOnce(&RunConfig) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let config = RunConfig::load(options)?;
        let threads = options.jobs.map_or(0, |jobs| jobs.get().min(256));
        parallel::with_threads(threads, || command(&config))
            .map_err(|why| CommandError::ThreadStartFailed(why.to_string()))?
    }

    fn load(options: &Options) -> Result<RunConfig<'_>, Error> {
        let system = options.system_for_run();
        let mut file = options.config.clone();
        if file.is_none() && !options.no_config {
            file = config::find_config_file(&*system);
        }
        let config =
            file.map_or(Ok(Config::default()), |file| config::read_config_file(&*system, &file));
        let config = config.map_err(CommandError::InvalidConfig)?;
        let mut known_bugs = KnownBugs::default();
        let files = config.known_bad.iter().chain(&options.known_bad);
        let failures = files
            .filter_map(|file| config::load_known_bugs_file(&*system, file, &mut known_bugs).err())
            .collect();
        let configured = config.ignore.into_iter().filter_map(|entry| {
            let IgnoreEntry { code, plugin, stack, resource, reason } = entry;
            Some(Ignore { code: code?, plugin, stack, resource, reason: Some(reason) })
        });
        let fail_on_severity = match options.fail_on {
            Some(FailOn::AtLeast(severity)) => Some(severity),
            Some(FailOn::Never) => None,
            None => config.fail_on.map_or(Some(Severity::Error), config::FailOnThreshold::severity),
        };
        let filters = options.only.iter().map(|text| PackageVersionRange::parse(text));
        let package_filters = filters
            .collect::<Result<_, _>>()
            .map_err(|why| CommandError::InvalidConfig(InputFailure::new("--only", why)))?;
        Ok(RunConfig {
            package_filters,
            deletion_impact_patterns: config.preview,
            version_requirements: config.requirements,
            options,
            host: HostSystem::new(system, options.platform.as_ref()),
            ignore_rules: configured.chain(options.ignore.clone()).collect(),
            known_bugs,
            fail_on_severity,
            config_file_failures: failures,
        })
    }
}
