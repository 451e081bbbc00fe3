//! Looks where kustomize will look for an object's executable.

use super::facts::{Function, Location, Object, Problem};
use crate::base::search::{FileState, HitVerdict};
use crate::base::{MachinePath, Source};
use crate::report::Candidate;
use crate::sys::Host;

pub fn locate(host: &Host, object: &Object) -> Location {
    match &object.function {
        _ if object.is_builtin() => Location { source: Source::Bundled, ..Location::default() },
        Function::Rejected(_) | Function::Empty => {
            Location { source: Source::None, ..Location::default() }
        }
        Function::Container { .. } => on_path(host, object, "docker"),
        Function::Exec(path)
            if path.contains('/') || host.platform.is_windows() && path.contains('\\') =>
        {
            by_path(host, object, path)
        }
        Function::Exec(name) => on_path(host, object, name),
        Function::None | Function::Invisible(_) => in_root(host, object),
    }
}

fn candidate(source: Source, path: Option<&MachinePath>, verdict: impl Into<String>) -> Candidate {
    Candidate {
        source,
        path: path.map(ToString::to_string),
        verdict: verdict.into(),
        ..Candidate::default()
    }
}

fn problem(host: &Host, path: &MachinePath) -> Option<Problem> {
    match host.file(path).map(|file| file.state) {
        None | Some(FileState::DanglingLink) => return Some(Problem::Absent),
        Some(FileState::Directory) => return Some(Problem::Directory),
        Some(FileState::NotExecutable) => return Some(Problem::NotExecutable),
        Some(FileState::Executable) => {}
    }
    let head = host.head(path, 512).ok().filter(|_| !host.platform.is_windows())?;
    if head.starts_with(b"#!") {
        return host.missing_interpreter(&head).map(Problem::MissingInterpreter);
    }
    // Every executable format has a zero byte in its header.
    (!head.contains(&0)).then_some(Problem::NoShebang)
}

fn verdict(problem: Option<&Problem>) -> &'static str {
    match problem {
        Some(Problem::Absent | Problem::OnlyGoPlugin) => "no such file",
        _ => "wins",
    }
}

fn by_path(host: &Host, object: &Object, written: &str) -> Location {
    let path = object.listed_in.parent().resolve(written, &host.platform);
    let problem = problem(host, &path);
    let beside_config = object.file.parent().resolve(written, &host.platform);
    Location {
        source: if problem == Some(Problem::Absent) { Source::None } else { Source::Project },
        search: vec![candidate(Source::Project, Some(&path), verdict(problem.as_ref()))],
        near_miss: host.is_file(&beside_config).then_some(beside_config),
        path: Some(path),
        problem,
    }
}

fn on_path(host: &Host, object: &Object, name: &str) -> Location {
    let search_path = host.search_path(name);
    let (hits, _) = search_path.find(name, &host.platform, false);
    let path =
        hits.iter().find(|hit| hit.verdict == HitVerdict::Chosen).map(|hit| hit.path.clone());
    let mut search: Vec<_> = hits
        .iter()
        .map(|hit| candidate(Source::Path, Some(&hit.path), hit.verdict.describe()))
        .collect();
    if search.is_empty() {
        search.push(candidate(Source::Path, None, format!("nothing named {name}")));
    }
    let nearby = [object.listed_in.parent().join(name), object.file.parent().join(name)];
    Location {
        source: if path.is_some() { Source::Path } else { Source::None },
        problem: path.as_ref().map_or(Some(Problem::Absent), |path| problem(host, path)),
        near_miss: nearby.into_iter().find(|file| host.is_file(file)),
        path,
        search,
    }
}

/// The first root that exists is the only one, even if it is empty.
fn in_root(host: &Host, object: &Object) -> Location {
    let home = if host.platform.is_windows() { "USERPROFILE" } else { "HOME" };
    let roots = [
        ("KUSTOMIZE_PLUGIN_HOME", "."),
        ("XDG_CONFIG_HOME", "kustomize/plugin"),
        (home, ".config/kustomize/plugin"),
        (home, "kustomize/plugin"),
    ];
    let below = format!("./{}/{}/{}", object.api_version, object.kind.to_lowercase(), object.kind);
    let mut location =
        Location { source: Source::None, problem: Some(Problem::NoRoot), ..Location::default() };
    for (variable, rest) in roots {
        let Some(value) = host.non_empty_variable(variable) else {
            location.search.push(candidate(Source::Root, None, format!("{variable} is not set")));
            continue;
        };
        let written = format!("{value}/{rest}");
        let root = host.absolute(&written);
        let path = root.resolve(&below, &host.platform);
        let plural = host.absolute(&format!("{written}s")).resolve(&below, &host.platform);
        let with_extension = host
            .folder(path.parent(), path.file_name())
            .files
            .known_items()
            .first()
            .map(|it| path.parent().join(&it.name));
        location.near_miss =
            location.near_miss.or(with_extension).or(host.is_file(&plural).then_some(plural));
        if host.real_path(&root).is_none() {
            location.search.push(candidate(Source::Root, Some(&root), "no such directory"));
        } else if location.path.is_some() {
            location.search.push(candidate(Source::Root, Some(&path), "never reached"));
        } else {
            let as_run = object
                .listed_in
                .parent()
                .resolve(&written, &host.platform)
                .resolve(&below, &host.platform);
            location.problem = match problem(host, &path) {
                Some(Problem::Absent) if host.is_file(&host.absolute(&format!("{path}.so"))) => {
                    Some(Problem::OnlyGoPlugin)
                }
                None if !host.is_file(&as_run) => Some(Problem::RelativeRoot),
                other => other,
            };
            let verdict = verdict(location.problem.as_ref());
            location.source = if verdict == "wins" { Source::Root } else { Source::None };
            location.search.push(candidate(Source::Root, Some(&path), verdict));
            location.path = Some(path);
        }
    }
    location
}
