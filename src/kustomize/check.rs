//! Builds the `kustomize-*` findings for one plugin config, which is a YAML object listed under
//! `generators`, `transformers` or `validators`.

use super::facts::{ExecutableProblem, KustomizeFunction, KustomizePluginConfig, PluginSearch};
use super::flags::KustomizeFlags;
use super::function::FUNCTION_ANNOTATION_KEY;
use crate::core::{Confidence, MachinePath, Severity};
use crate::diagnose::advice::{Command, KustomizeFlag};
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;

const HELM_GENERATOR_KIND: &str = "HelmChartInflationGenerator";
const BUILTIN_GENERATOR_KINDS: [&str; 4] =
    ["ConfigMapGenerator", "SecretGenerator", "IAMPolicyGenerator", HELM_GENERATOR_KIND];
/// The builtin transformer kinds, without their `Transformer` suffix.
const BUILTIN_TRANSFORMER_KINDS: [&str; 14] = [
    "Annotations",
    "Hash",
    "ImageTag",
    "Label",
    "Namespace",
    "PatchJson6902",
    "PatchStrategicMerge",
    "Patch",
    "PrefixSuffix",
    "Prefix",
    "Suffix",
    "Replacement",
    "ReplicaCount",
    "ValueAdd",
];
/// The kinds in Kubernetes' core API group. A legacy plugin's config may also have `apiVersion:
/// v1`, so only the kind shows whether an object is an ordinary resource.
const KUBERNETES_CORE_KINDS: [&str; 17] = [
    "Binding",
    "ConfigMap",
    "Endpoints",
    "Event",
    "LimitRange",
    "List",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodTemplate",
    "ReplicationController",
    "ResourceQuota",
    "Secret",
    "Service",
    "ServiceAccount",
];

/// The phase of `kustomize build` in which a problem appears. kustomize loads all the objects under
/// a field, such as `generators`, before it runs any of their plugins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BuildPhase {
    Load,
    RunningPlugins,
    /// The problem does not stop the build.
    NeverStopsBuild,
}

impl BuildPhase {
    /// Orders findings as kustomize would encounter them. Problems that do not stop the build come
    /// last.
    pub fn finding_sort_key(self, build_order: usize) -> (bool, usize, Self) {
        (self == Self::NeverStopsBuild, build_order, self)
    }
}

/// Checks one plugin config, which is a YAML object listed under `generators`, `transformers` or
/// `validators`. `flags` and `directory` are the arguments of the `kustomize build` command.
pub struct PluginConfigChecker<'a> {
    pub flags: &'a KustomizeFlags,
    pub directory: &'a MachinePath,
    pub plugin_config: &'a KustomizePluginConfig,
    pub search: &'a PluginSearch,
}

impl PluginConfigChecker<'_> {
    pub fn find_problems(&self) -> Vec<(BuildPhase, Finding)> {
        let Self { plugin_config: object, search, .. } = *self;
        if object.is_builtin() {
            return Vec::from_iter(self.check_builtin_plugin().map(|it| (BuildPhase::Load, it)));
        }
        let has_no_plugin = matches!(
            search.problem,
            Some(ExecutableProblem::NoPluginRoot | ExecutableProblem::NotFound)
        );
        let bad_annotation = |message: String| {
            let fix = format!(
                "Under `metadata.annotations`, write these three lines, each indented more than \
                 the one before: `{FUNCTION_ANNOTATION_KEY}: |`, `exec:` and `path: ./script`."
            );
            self.new_finding(Code::KustomizeBadFunctionAnnotation, message).with_fix_step(fix)
        };
        let label = object_label(object);
        // If the function annotation is malformed, or the object is an ordinary resource, report
        // only that. Adding a flag or installing a plugin would not help.
        match &object.function {
            KustomizeFunction::AnnotationIgnoredByKustomize(why) if has_no_plugin => {
                let message =
                    format!("kustomize ignores the function annotation of {label}: {why}");
                return vec![(
                    BuildPhase::Load,
                    bad_annotation(message).with_evidence(
                        "kustomize looks for a legacy plugin instead of running the function.",
                    ),
                )];
            }
            KustomizeFunction::None if has_no_plugin && is_kubernetes_object(object) => {
                let field = object.kustomization_field;
                let location =
                    format!("{}:{}", object.kustomization_file, object.kustomization_entry_line);
                let message = format!(
                    "{label} is a Kubernetes resource and not a plugin, but is listed under \
                     `{field}`"
                );
                let evidence = format!(
                    "This object is listed at {location}, and kustomize treats everything in that \
                     list as a plugin's configuration."
                );
                let fix = "List this object under `resources` instead, in a file that contains no \
                     plugin configuration.";
                let finding = self.new_finding(Code::KustomizeNotAPluginConfig, message);
                return vec![(
                    BuildPhase::Load,
                    finding.with_evidence(evidence).with_fix_step(fix),
                )];
            }
            _ => {}
        }
        let flag = self.check_required_flags();
        let is_skipped = matches!(flag, Some((BuildPhase::NeverStopsBuild, _)));
        let object_problem = match &object.function {
            KustomizeFunction::AnnotationRejectedByKustomize(why) => Some((
                BuildPhase::Load,
                bad_annotation(format!(
                    "kustomize rejects the function annotation of {label}: {why}"
                )),
            )),
            KustomizeFunction::NothingToRun => Some((
                BuildPhase::NeverStopsBuild,
                bad_annotation(format!(
                    "The function annotation of {label} specifies nothing to run, so kustomize \
                     silently skips the function"
                )),
            )),
            _ => search.problem.as_ref().map(|problem| {
                (self.phase_of_problem(problem), self.build_unusable_executable_finding(problem))
            }),
        };
        flag.into_iter()
            .chain(object_problem.map(|(phase, finding)| {
                (if is_skipped { BuildPhase::NeverStopsBuild } else { phase }, finding)
            }))
            .collect()
    }

    fn check_builtin_plugin(&self) -> Option<Finding> {
        let object = self.plugin_config;
        let kind = &*object.kind;
        let is_generator = BUILTIN_GENERATOR_KINDS.contains(&kind);
        let is_transformer = kind
            .strip_suffix("Transformer")
            .is_some_and(|name| BUILTIN_TRANSFORMER_KINDS.contains(&name));
        if !is_generator && !is_transformer {
            let known = BUILTIN_GENERATOR_KINDS
                .map(String::from)
                .into_iter()
                .chain(BUILTIN_TRANSFORMER_KINDS.map(|name| format!("{name}Transformer")));
            let closest =
                known.min_by_key(|name| strsim::levenshtein(name, kind)).unwrap_or_default();
            let message = format!("kustomize has no builtin plugin {kind}");
            let fix = format!(
                "Correct the object's `kind`. The builtin plugin with the closest name is \
                 {closest}."
            );
            Some(self.new_finding(Code::KustomizePluginNotFound, message).with_fix_step(fix))
        } else if is_generator != (object.kustomization_field == "generators") {
            let message = format!("{kind} cannot be listed under `{}`", object.kustomization_field);
            let right_field = if is_generator { "generators" } else { "transformers" };
            let fix = format!("List the object under `{right_field}`.");
            Some(self.new_finding(Code::KustomizePluginNotFound, message).with_fix_step(fix))
        } else {
            let message = format!("{} needs `--enable-helm`", object_label(object));
            let is_enabled = self.flags.enable_helm || self.flags.enable_alpha_plugins;
            (kind == HELM_GENERATOR_KIND && !is_enabled).then(|| {
                self.new_finding(Code::KustomizeFlagMissing, message).with_fix_command(
                    "Build with `--enable-helm`.",
                    self.build_command_with_flags(vec![KustomizeFlag::Helm]),
                )
            })
        }
    }

    fn check_required_flags(&self) -> Option<(BuildPhase, Finding)> {
        let object = self.plugin_config;
        let (extra_flag, has_extra_flag) = match object.function {
            KustomizeFunction::Exec(_) => (Some(KustomizeFlag::Exec), self.flags.enable_exec),
            KustomizeFunction::Container { needs_network: true } => {
                (Some(KustomizeFlag::Network), self.flags.network)
            }
            _ => (None, true),
        };
        let label = object_label(object);
        let (phase, message) = if !self.flags.enable_alpha_plugins {
            (BuildPhase::Load, format!("{label} needs `--enable-alpha-plugins`"))
        } else if has_extra_flag {
            return None;
        } else if extra_flag == Some(KustomizeFlag::Network) {
            (BuildPhase::RunningPlugins, format!("{label} needs `--network`"))
        } else {
            let effect = "is silently skipped, so its changes are missing from the output";
            (BuildPhase::NeverStopsBuild, format!("Without `--enable-exec`, {label} {effect}"))
        };
        let flags: Vec<_> = [KustomizeFlag::AlphaPlugins].into_iter().chain(extra_flag).collect();
        let kubectl = (extra_flag == Some(KustomizeFlag::Exec)).then_some(
            "`kubectl kustomize` has no `--enable-exec`, and always skips exec functions.",
        );
        Some((
            phase,
            self.new_finding(Code::KustomizeFlagMissing, message)
                .with_evidence_sentences(kubectl)
                .with_fix_command(
                    "Run `kustomize build` with the flags that the plugin needs.",
                    self.build_command_with_flags(flags),
                ),
        ))
    }

    fn build_command_with_flags(&self, flags: Vec<KustomizeFlag>) -> Command {
        Command::BuildKustomization { directory: self.directory.clone(), flags }
    }

    fn phase_of_problem(&self, problem: &ExecutableProblem) -> BuildPhase {
        match problem {
            ExecutableProblem::NoPluginRoot | ExecutableProblem::ExistsOnlyAsGoPlugin => {
                BuildPhase::Load
            }
            ExecutableProblem::NotFound | ExecutableProblem::NotExecutable
                if self.plugin_config.is_legacy_plugin() =>
            {
                BuildPhase::Load
            }
            _ => BuildPhase::RunningPlugins,
        }
    }

    fn build_unusable_executable_finding(&self, problem: &ExecutableProblem) -> Finding {
        let Self { plugin_config: object, search, .. } = *self;
        let label = object_label(object);
        let path = search.executable_path.as_ref().map(MachinePath::as_str).unwrap_or_default();
        let make_finding = |code, message| Finding {
            plugin_search_steps: search.search_steps.clone(),
            ..self.new_finding(code, message)
        };
        let misplaced_file = search
            .misplaced_file
            .as_ref()
            .map(|file| format!("{file} exists, but kustomize does not look there."));
        let not_found = |why: &str| {
            make_finding(Code::KustomizePluginNotFound, format!("The plugin for {label} {why}"))
        };
        let not_a_legacy_plugin_fix = if object.api_version.starts_with("builtin/") {
            "If the object configures a builtin plugin, write `apiVersion: builtin` without a \
             version suffix."
        } else {
            "If the object is a kustomize function, add the function annotation. If the object is \
             an ordinary resource, list it under `resources`."
        };
        match problem {
            ExecutableProblem::NoPluginRoot => {
                let location =
                    format!("~/.config/kustomize/plugin/{}", object.path_in_plugin_root());
                not_found(
                    "cannot be found, because none of kustomize's plugin root directories exists",
                )
                .with_evidence_sentences(misplaced_file)
                .with_fix_step(format!("Install the plugin's executable as {location}."))
                .with_fix_step(not_a_legacy_plugin_fix)
            }
            ExecutableProblem::NotFound if object.is_legacy_plugin() => {
                let why = "is not in the first plugin root directory that exists, and kustomize \
                    does not search the others";
                let fix = format!(
                    "Install the plugin's executable as {path}, or set `KUSTOMIZE_PLUGIN_HOME` to \
                     the plugin root where it is already installed."
                );
                not_found(why)
                    .with_evidence_sentences(misplaced_file)
                    .with_fix_step(fix)
                    .with_fix_step(not_a_legacy_plugin_fix)
            }
            ExecutableProblem::ExistsOnlyAsGoPlugin => {
                let fix = "Provide the plugin as an executable or a kustomize function, or build \
                           kustomize and the plugin together.";
                not_found("is a Go plugin, which kustomize's released binaries cannot load")
                    .with_confidence(Confidence::Likely)
                    .with_fix_step(fix)
            }
            ExecutableProblem::RelativePluginRoot => not_found(
                "cannot run, because the path of kustomize's plugin root directory is \
                 relative",
            )
            .with_fix_step("Set `KUSTOMIZE_PLUGIN_HOME` to an absolute path."),
            ExecutableProblem::NotFound => {
                let fix = match &object.function {
                    KustomizeFunction::Exec(name) if search.executable_path.is_none() => format!(
                        "If the program is next to the kustomization file, set `exec.path` to \
                         `./{name}`. Otherwise, put the program on PATH."
                    ),
                    KustomizeFunction::Exec(_) => format!(
                        "Correct `exec.path`. The path is relative to {}, and `~` and variables \
                         are not expanded.",
                        object.kustomization_file.parent()
                    ),
                    _ => "Install Docker, which runs container functions.".into(),
                };
                let message = format!("The executable for {label} is not found");
                make_finding(Code::KustomizeExecMissing, message)
                    .with_evidence_sentences(misplaced_file)
                    .with_fix_step(fix)
            }
            ExecutableProblem::PathContainsArguments => {
                let message = format!("The executable for {label} is not found");
                let finding = make_finding(Code::KustomizeExecMissing, message).with_evidence(
                    "kustomize treats all of `exec.path`, including spaces, as one file name.",
                );
                let fix = "Keep only the program's path in `exec.path`. Put the arguments in the \
                           `exec.args` list (kustomize 5.7.0 or later), or in a script.";
                finding.with_fix_step(fix)
            }
            ExecutableProblem::NotExecutable => {
                let message = format!("The executable for {label} has no execute permission");
                make_finding(Code::KustomizeExecNotExecutable, message).with_fix_command(
                    "Make the file executable.",
                    Command::MakeExecutable(MachinePath::parse(path)),
                )
            }
            ExecutableProblem::IsDirectory => {
                let message = format!("The executable for {label} is a directory");
                let fix = format!("Put the executable file at {path}, in place of the directory.");
                make_finding(Code::KustomizeExecNotExecutable, message).with_fix_step(fix)
            }
            ExecutableProblem::NoShebang => {
                let message = format!("The script for {label} does not start with `#!`");
                make_finding(Code::KustomizeExecBadInterpreter, message).with_fix_step(
                    "Start the script with a line such as `#!/bin/sh`, with nothing before it.",
                )
            }
            ExecutableProblem::MissingInterpreter(program) => {
                let (why, fix): (String, String) = if program.ends_with('\r') {
                    let fix = "Save the script with LF line endings, and set `eol=lf` in \
                         `.gitattributes` to stop Git from converting them.";
                    ("has Windows line endings".into(), fix.into())
                } else {
                    let fix = format!("Install {program}, or correct the `#!` line.");
                    (format!("needs {program}, which is missing"), fix)
                };
                let message = format!("The script for {label} {why}");
                make_finding(Code::KustomizeExecBadInterpreter, message).with_fix_step(fix)
            }
        }
    }

    /// Builds a finding about the plugin config that is being checked. The YAML lines that the
    /// finding shows are rebuilt from the parsed config, because the file's own lines could contain
    /// a Secret's data.
    fn new_finding(&self, code: Code, message: String) -> Finding {
        let Self { plugin_config: object, search, .. } = *self;
        let mut excerpt = vec![(object.kind_field_line, format!("kind: {}", object.kind))];
        let declared = if object.is_builtin() {
            None
        } else {
            object.function_annotation_line_and_key.as_ref()
        };
        excerpt.extend(declared.map(|(line, key)| match &object.function {
            KustomizeFunction::Exec(path) => (*line, format!("{key}: ... path: {path}")),
            _ => (*line, format!("{key}: ...")),
        }));
        excerpt.sort();
        let line = declared.map_or(object.kind_field_line, |(line, _)| *line);
        let confidence = if object.might_be_changed_by_patches {
            Confidence::Possible
        } else {
            Confidence::Certain
        };
        let severity = if object.might_be_changed_by_patches && code != Code::KustomizeFlagMissing {
            Severity::Warning
        } else {
            Severity::Error
        };
        let finding = Finding::new(code, severity, message)
            .with_confidence(confidence)
            .with_plugin(&*object.kind)
            .with_file_location(&object.file, line);
        Finding { file_excerpt: excerpt, ..finding.with_paths(&search.executable_path) }
    }
}

fn object_label(object: &KustomizePluginConfig) -> String {
    format!("{} `{}`", object.kind, object.name)
}

fn is_kubernetes_object(object: &KustomizePluginConfig) -> bool {
    match object.api_version.split_once('/') {
        None => object.api_version == "v1" && KUBERNETES_CORE_KINDS.contains(&&*object.kind),
        Some((group, _)) => {
            ["apps", "autoscaling", "batch", "extensions", "policy"].contains(&group)
                || group.ends_with(".k8s.io")
        }
    }
}
