//! The places that Pulumi tries before its cache.

use super::{Found, Setup, Step};
use crate::base::search::{File, FileState, HitVerdict};
use crate::base::{Known, MachinePath, Source};
use crate::facts::{Binary, Defect, Kind, LocalFolder, LocalPlugin, Request};
use crate::knowledge::cli::CLI;
use crate::knowledge::{Rule, Rules};

pub fn attached(request: &Request, setup: Setup) -> Vec<Step> {
    let attachments = setup.machine.settings.get().and_then(|settings| match request.kind {
        Kind::Resource if setup.rules.has(Rule::AttachProviders) => {
            Some(&settings.attached_providers)
        }
        Kind::Language if setup.rules.has(Rule::AttachLanguages) => {
            Some(&settings.attached_languages)
        }
        _ => None,
    });
    let step = |port: Option<u16>| {
        let mut found =
            Found::without_file(Source::Attach, "it is a process that is already running");
        if port.is_none() {
            found.binary = Binary::defective(Defect::Absent);
        }
        Step::hit(found)
    };
    attachments
        .into_iter()
        .flatten()
        .filter(|it| it.name == request.name)
        .map(|it| step(it.port))
        .collect()
}

/// The directory that this CLI takes an entry to mean, or `None` if it ignores the entry.
pub fn local_folder<'a>(entry: &'a LocalPlugin, rules: &Rules) -> Option<&'a LocalFolder> {
    let rule = if entry.from_packages { Rule::ProjectPackages } else { Rule::ProjectPlugins };
    let from_here =
        entry.from_working_directory.as_ref().filter(|_| !rules.has(Rule::ProjectPathsFromRoot));
    rules.has(rule).then(|| from_here.unwrap_or(&entry.from_root))
}

pub fn project(request: &Request, setup: Setup) -> Vec<Step> {
    let is_named = |entry: &&LocalPlugin| entry.kind == request.kind && entry.name == request.name;
    let step = |entry: &LocalPlugin| {
        let folder = local_folder(entry, setup.rules);
        let contents = &folder.unwrap_or(&entry.from_root).contents;
        let found = Found {
            line: Some(entry.line),
            ..Found::in_folder(Source::Project, contents, request, setup)
        };
        match (&entry.version, &request.version) {
            _ if request.foreign => {
                Step::loses(found, "passed over: the stack is of another project")
            }
            _ if folder.is_none() => {
                Step::loses(found, "passed over: this CLI does not read such entries")
            }
            (Some(declared), Some(wanted)) if declared != wanted => {
                Step::loses(found, format!("passed over: the entry declares {declared}"))
            }
            _ => Step::hit(found),
        }
    };
    let steps: Vec<_> = setup.local_plugins.iter().filter(is_named).map(step).collect();
    if steps.is_empty() { vec![Step::nothing(Source::Project, "no entry")] } else { steps }
}

pub fn path(request: &Request, setup: Setup) -> Vec<Step> {
    let search_path = match &setup.machine.search_path {
        Known::Is(search_path) => search_path,
        Known::Unknown(gap) => return vec![Step::unseen(Source::Path, gap)],
    };
    let is_bundled = setup.rules.is_bundled(request.kind, &request.name);
    let rule = if is_bundled { Rule::CanIgnorePathForBundled } else { Rule::CanIgnorePath };
    let is_ignored = setup.rules.has(rule) && setup.machine.has(|settings| settings.ignore_path);
    let accept_relative = !setup.rules.has(Rule::RefusesRelativePath);
    let (hits, gaps) = search_path.find(&request.file_name(), setup.platform, accept_relative);
    let unseen = gaps.iter().filter(|_| !is_ignored).map(|gap| Step::unseen(Source::Path, gap));
    let mut steps: Vec<_> = unseen.collect();
    let ships = is_bundled || CLI.ships(request.kind, &request.name);
    let bundled = bundled_file(request, setup)
        .filter(|_| ships)
        .map(|(path, file)| file.real_path.clone().unwrap_or(path));
    for hit in hits {
        let real = hit.file.real_path.as_ref().unwrap_or(&hit.path);
        let mut found = Found::at(Source::Path, hit.path.clone(), Some(hit.file.state), setup);
        let through_shim = found.binary.shim.as_ref().and_then(|shim| shim.target.as_ref());
        let is_same = |bundled: &MachinePath| {
            [Some(real), through_shim]
                .iter()
                .flatten()
                .any(|path| path.same_as(bundled, setup.platform))
        };
        found.is_bundled = bundled.as_ref().is_some_and(is_same);
        steps.push(match hit.verdict {
            _ if is_ignored => {
                Step::loses(found, "passed over: PULUMI_IGNORE_AMBIENT_PLUGINS is set")
            }
            HitVerdict::Chosen => Step::hit(found),
            verdict => Step::loses(found, verdict.describe()),
        });
    }
    if steps.is_empty() {
        steps.push(Step::nothing(Source::Path, "nothing of that name"));
    }
    steps
}

fn bundled_file<'a>(request: &Request, setup: Setup<'a>) -> Option<(MachinePath, &'a File)> {
    let folder = setup.machine.beside_cli.get()?;
    let extensions: &[&str] = if setup.platform.is_windows() { &[".exe", ".cmd"] } else { &[""] };
    let file = extensions
        .iter()
        .find_map(|ext| folder.file(&(request.file_name() + ext), setup.platform))?;
    Some((folder.path.join(&file.name), file))
}

pub fn beside_cli(request: &Request, setup: Setup) -> Vec<Step> {
    let is_searched = setup.rules.is_bundled(request.kind, &request.name);
    let is_expected = is_searched || CLI.ships(request.kind, &request.name);
    let beside = &setup.machine.beside_cli;
    let gap = beside.gap().or(beside.get().and_then(|folder| folder.files.gap()));
    let step = match (bundled_file(request, setup), gap) {
        (Some((path, file)), _) => {
            let found = Found {
                is_bundled: true,
                ..Found::at(Source::Bundled, path, Some(file.state), setup)
            };
            match file.state {
                _ if !is_searched => {
                    Step::loses(found, "passed over: this CLI does not look beside itself for it")
                }
                FileState::Executable => Step::hit(found),
                state => Step::loses(found, HitVerdict::CannotRun(state).describe()),
            }
        }
        (None, _) if !is_expected => return Vec::new(),
        (None, Some(gap)) => Step::unseen(Source::Bundled, gap),
        (None, None) => Step::nothing(Source::Bundled, "not beside the CLI"),
    };
    vec![step]
}
