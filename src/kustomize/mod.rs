//! Works out which plugin each config object in a kustomization needs, and where kustomize will
//! look for it.
//!
//! Only the `walk` and `locate` submodules read files. This module is independent of Pulumi.

mod check;
mod facts;
mod fields;
mod flags;
mod function;
mod locate;
mod walk;

pub use facts::KustomizeFunction;
pub use flags::KustomizeFlags;

use crate::core::sys::HostSystem;
use crate::core::{InputFailure, MachinePath, Severity};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use check::PluginConfigChecker;
use facts::{KustomizePluginConfig, PluginSearch};

/// The result of checking one kustomization directory: its plugin config objects, and the problems
/// that `kustomize build` will encounter.
pub struct CheckedKustomization {
    pub plugin_configs: Vec<CheckedPluginConfig>,
    /// The findings, in the order in which kustomize would encounter the problems.
    pub findings: Vec<Finding>,
    pub not_checked_messages: Vec<String>,
    pub failures: Vec<InputFailure>,
}

/// The result of checking one plugin config, which is a YAML object listed under `generators`,
/// `transformers` or `validators`.
pub struct CheckedPluginConfig {
    pub plugin_config: KustomizePluginConfig,
    pub plugin_search: PluginSearch,
    pub primary_code_and_severity: Option<(Code, Severity)>,
}

impl CheckedKustomization {
    pub fn check_directory(
        host: &HostSystem,
        directory: &MachinePath,
        flags: &KustomizeFlags,
    ) -> Self {
        let walked = walk::walk_kustomization(host, directory, flags);
        let mut objects = Vec::new();
        let mut ordered_findings = Vec::new();
        for mut object in walked.plugin_configs {
            let plugin_search = locate::locate_executable_and_mask_arguments(host, &mut object);
            let check = PluginConfigChecker {
                flags,
                directory,
                plugin_config: &object,
                search: &plugin_search,
            };
            let findings = check.find_problems();
            let primary_code_and_severity =
                findings.first().map(|(_, finding)| (finding.code, finding.severity));
            ordered_findings.extend(
                findings
                    .into_iter()
                    .map(|(phase, it)| (phase.finding_sort_key(object.position_in_build), it)),
            );
            objects.push(CheckedPluginConfig {
                plugin_config: object,
                plugin_search,
                primary_code_and_severity,
            });
        }
        ordered_findings.sort_by_key(|(order, _)| *order);
        Self {
            plugin_configs: objects,
            findings: ordered_findings.into_iter().map(|(_, finding)| finding).collect(),
            not_checked_messages: walked.not_checked_messages,
            failures: walked.failures,
        }
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    let objects = crate::core::sys::yaml::parse_documents(text).unwrap_or_default();
    objects.iter().for_each(|object| drop(function::read_function_annotation(object)));
}
