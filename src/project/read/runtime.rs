//! Whether this machine has the program that the language host starts.

use crate::core::sys::Host;
use crate::core::{MachinePath, Outcome};
use crate::project::facts::Project;

/// The first of `programs`, if none of them is there.
pub fn absent(host: &Host, project: &Project, programs: &[String]) -> Option<String> {
    if programs.iter().any(|program| may_be_there(host, project, program)) {
        return None;
    }
    programs.first().cloned()
}

fn may_be_there(host: &Host, project: &Project, program: &str) -> bool {
    if program.contains(['/', '\\']) {
        return host.is_file(&project.file.parent().resolve(program, &host.platform));
    }
    let search_path = host.search_path(program);
    let (hits, unread) = search_path.find(program, &host.platform, true);
    let has_it = |directory: MachinePath| {
        [program.to_owned(), format!("{program}.exe")]
            .iter()
            .any(|name| host.is_file(&directory.join(name)))
    };
    // The Go host also looks under GOPATH, and Java's build tools under JAVA_HOME.
    let home = match program {
        "go" => host.non_empty_variable("GOPATH"),
        "java" => host.non_empty_variable("JAVA_HOME"),
        _ => None,
    };
    hits.iter().any(|hit| hit.outcome == Outcome::Wins)
        || !unread.is_empty()
        || home.is_some_and(|home| has_it(host.absolute(home).join("bin")))
}
