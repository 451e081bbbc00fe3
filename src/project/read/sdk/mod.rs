//! Finds the plugins that a program's packages require. Installed packages are read first, with
//! lock files as a fallback.

mod dotnet;
mod go;
mod go_mod;
mod node;
mod packages;
mod plugin_metadata;
mod program;
mod python;
mod traverse;
mod versions;
mod yaml_program;

use super::context::ProjectReadContext;
use super::runtime;
use super::sst_config::SstConfig;
use crate::core::InputFailure;
use crate::core::sys::HostSystem;
use crate::core::sys::yaml::YamlNode;
use crate::project::facts::Project;
use program::ProgramReader;
pub use program::program_directory;

pub fn read_sdks(
    host: &HostSystem,
    root: &YamlNode,
    context: &ProjectReadContext,
    project: &mut Project,
    failures: &mut Vec<InputFailure>,
) {
    let language = project.runtime.clone();
    let mut program = ProgramReader::new(host, root, context.lock_file_cache, project, failures);
    program.packages_with_generated_sdk = packages::generated_package_names(root);
    let is_prebuilt = program.runtime_option("binary").is_some();
    let mut executables = Vec::new();
    match language.as_deref() {
        Some("nodejs") => {
            node::read_node_sdks(&mut program);
            executables.push("node".into());
        }
        Some("bun") => {
            node::read_node_sdks(&mut program);
            executables.push("bun".into());
        }
        Some("python") => executables = python::read_python_sdks(&mut program, context),
        Some("go") => {
            go::read_go_sdks(&mut program);
            executables.push("go".into());
        }
        Some("dotnet") => {
            dotnet::read_dotnet_sdks(&mut program, context.packages_used_by_stacks);
            executables.push("dotnet".into());
        }
        Some("java") => {
            program.report_incomplete_sdk_list(
                "Java dependencies cannot be listed without running the build tool, so only \
                 `packages:` in Pulumi.yaml was read",
            );
            executables.push("java".into());
        }
        Some("yaml") => yaml_program::read_sdk_declarations(&mut program),
        Some(_) => program.report_incomplete_sdk_list(
            "for this runtime, only `packages:` in Pulumi.yaml is read",
        ),
        None => {}
    }
    packages::add_declared_packages(&mut program);
    if language.as_deref() == Some("yaml") {
        yaml_program::add_plugins_for_resources_and_functions(&mut program);
    }
    program.sort_sdks_and_report_unchecked();
    if context.pulumi_runs_on_this_machine && !is_prebuilt {
        project.absent_runtime =
            runtime::find_missing_runtime_executable(host, project, &executables);
    }
}

pub fn read_sdks_of_sst_app(
    host: &HostSystem,
    config: &SstConfig,
    context: &ProjectReadContext,
    project: &mut Project,
    failures: &mut Vec<InputFailure>,
) {
    let no_settings = YamlNode::null();
    let mut program =
        ProgramReader::new(host, &no_settings, context.lock_file_cache, project, failures);
    node::sst::read_sst_sdks(&mut program, config, context.packages_used_by_stacks);
    program.sort_sdks_and_report_unchecked();
    if context.pulumi_runs_on_this_machine {
        project.absent_runtime =
            runtime::find_missing_runtime_executable(host, project, &["node".into()]);
    }
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    SstConfig::parse(text);
    node::fuzz(text);
    python::fuzz_version_parsers(text);
    let _ = (go_mod::parse(text), go_mod::module_version_to_plugin_version(text));
}
