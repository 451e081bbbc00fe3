//! Which plugin each config object of a kustomization asks for, and where kustomize will look.
//!
//! `walk` and `locate` read the disk. `function` and `check` are pure. Nothing here knows Pulumi.

mod check;
mod facts;
mod fields;
mod function;
mod locate;
mod walk;

use crate::base::MachinePath;
use crate::report::Report;
use crate::sys::Host;

/// The flags of `kustomize build` that decide whether a plugin runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct KustomizeFlags {
    /// `--enable-alpha-plugins`.
    pub enable_alpha_plugins: bool,
    /// `--enable-exec`.
    pub enable_exec: bool,
    /// `--enable-helm`.
    pub enable_helm: bool,
    /// `--network`.
    pub network: bool,
    /// `--load-restrictor LoadRestrictionsNone`.
    pub load_restrictions_none: bool,
}

/// Findings come in the order in which kustomize would meet them.
pub fn fill(report: &mut Report, host: &Host, directory: &MachinePath, flags: &KustomizeFlags) {
    let build = walk::walk(host, directory, flags);
    let located: Vec<_> = build.objects.iter().map(|object| locate::locate(host, object)).collect();
    let judge = check::Judge { flags, directory, platform: &host.platform };
    let mut faults = Vec::new();
    for (object, location) in build.objects.iter().zip(&located) {
        let found = judge.faults(object, location);
        report.plugins.push(check::summary(
            object,
            location,
            found.first().map(|(_, finding)| finding),
        ));
        faults
            .extend(found.into_iter().map(|(phase, finding)| (phase.order(object.batch), finding)));
    }
    faults.sort_by_key(|(order, _)| *order);
    report.findings = faults.into_iter().map(|(_, finding)| finding).collect();
    report.not_checked = build.gaps;
    build.errors.into_iter().for_each(|(file, message)| report.add_error(file, message));
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    crate::sys::yaml::documents(text)
        .iter()
        .flatten()
        .for_each(|object| drop(function::of(object)));
}
