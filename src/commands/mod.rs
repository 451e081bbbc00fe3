//! One function for each command. They order the steps: gather, derive requests, look up, judge.

mod evidence;
mod explain;
mod judge;
mod options;
mod plugins;
mod requests;
mod snapshot;
mod summary;
mod upgrade;

use std::path::Path;

pub use explain::explain;
pub use options::{Error, FailOn, MachineSource, Options};
pub use plugins::plugins;
pub use snapshot::snapshot;
pub use upgrade::{Upgrade, upgrade};

use crate::base::{Area, Code, Version};
use crate::facts::{Kind, Request};
use crate::kustomize::KustomizeFlags;
use crate::read::input::Input;
use crate::report::{Report, View};
use evidence::{Depth, Evidence};
use judge::Brief;
use options::Settings;

/// What these stacks need, what Pulumi will run, and what is wrong. With no input, the same for
/// this machine and the enclosing project.
pub fn scan(inputs: Vec<Input>, options: &Options) -> Result<Report, Error> {
    let is_of_machine = inputs.is_empty();
    Settings::run(options, |settings| {
        let mut evidence = Evidence::gather(inputs, settings, Depth::Pins)?;
        let mut requests = requests::of(&evidence, &Brief::default());
        if is_of_machine || evidence.is_bare_snapshot() {
            requests::add_installed(&mut requests, &evidence);
        }
        let (mut report, _) = judge::judge(View::Scan, &mut evidence, requests, &Brief::default());
        report.ignore(&settings.ignores, &[Area::Scan]);
        Ok(report)
    })
}

/// Every place where Pulumi looks for one plugin, in order, and why each wins or loses.
pub fn which(
    kind: Kind,
    name: &str,
    version: Option<Version>,
    options: &Options,
) -> Result<Report, Error> {
    Settings::run(options, |settings| {
        let mut evidence = Evidence::gather(Vec::new(), settings, Depth::Pins)?;
        if let Some(project) = &mut evidence.project {
            project.gaps.clear();
        }
        let request =
            Request::direct(kind, name.trim_start_matches(&format!("pulumi-{kind}-")), version);
        let name = Some(request.name.clone());
        let (mut report, _) =
            judge::judge(View::Which, &mut evidence, vec![request], &Brief::default());
        let stops_any_lookup =
            |code| matches!(code, Code::HomeInsidePackageManager | Code::PluginBroken);
        report.findings.retain(|finding| finding.plugin == name || stops_any_lookup(finding.code));
        report.ignore(&settings.ignores, &[]);
        Ok(report)
    })
}

/// Which plugin each config object of a kustomization asks for, and where kustomize will look.
pub fn kustomize(
    directory: &Path,
    flags: &KustomizeFlags,
    options: &Options,
) -> Result<Report, Error> {
    Settings::run(options, |settings| {
        let host = &settings.host;
        let mut report = Report { fail_on: settings.fail_on, ..Report::new(View::Kustomize) };
        crate::kustomize::fill(&mut report, host, &host.argument(directory), flags);
        report.drop_repeats();
        report.ignore(&settings.ignores, &[Area::Kustomize]);
        Ok(report)
    })
}
