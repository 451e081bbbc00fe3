//! The plugins that a program's packages ask for: from installed packages, or else lock files.

mod dotnet;
mod go;
mod node;
mod node_locks;
mod node_manifest;
mod packages;
mod program;
mod python;
mod record;
mod traverse;

use crate::facts::Project;
use crate::read::Failure;
use crate::sys::Host;
use crate::sys::yaml::Node;
use program::Program;

pub fn read(
    host: &Host,
    root: &Node,
    packages: &[&str],
    project: &mut Project,
    failures: &mut Vec<Failure>,
) {
    let main =
        project.file.parent().resolve(root.text_at(&["main"]).unwrap_or("."), &host.platform);
    let directory = main.ancestors().find(|path| host.is_directory(path)).unwrap_or(main);
    let runtime = project.runtime.clone();
    let mut program = Program { host, directory, project, failures };
    match runtime.as_deref() {
        Some("nodejs" | "bun") => node::read(&mut program),
        Some("python") => python::read(&mut program, root),
        Some("go") => go::read(&mut program),
        Some("dotnet") => dotnet::read(&mut program, packages),
        Some("java") => {
            packages::read(&mut program, root);
            program.unknown("only its build tool can list them; `packages:` was read");
        }
        _ => packages::read(&mut program, root),
    }
    project
        .sdks
        .sort_by(|a, b| (&a.package, &a.package_version).cmp(&(&b.package, &b.package_version)));
    project.core_sdks.sort();
    project.core_sdks.dedup();
}

#[cfg(any(test, fuzzing))]
pub fn fuzz(text: &str) {
    let manifest =
        serde_json::from_str(r#"{"dependencies": {"@pulumi/eks": "^2.0.0"}}"#).unwrap_or_default();
    for name in node_locks::FILES {
        let _ = node_locks::parse(name, text, "infra", &manifest);
    }
    let _ =
        (go::parse(text), go::release_of(text), python::pep_440(text), python::core_minimum(text));
}
