//! Which binary Pulumi runs for a request. This mirrors `getPluginInfoAndPath` in
//! `workspace/plugins.go` as a pure function, and keeps the reason why each candidate loses.

mod cache;
mod places;
#[cfg(test)]
mod tests;

use crate::base::search::FileState;
use crate::base::{Gap, Known, MachinePath, Platform, Source, Version};
use crate::facts::{Binary, Defect, Kind, LocalPlugin, Machine, PluginFolder, Request, Script};
use crate::knowledge::{Rule, Rules};

pub use cache::{entry_name, hidden_entry};
pub use places::local_folder;

/// Everything that the lookup depends on, besides the request.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub machine: &'a Machine,
    pub local_plugins: &'a [LocalPlugin],
    pub rules: &'a Rules,
    pub platform: &'a Platform,
}

#[derive(Debug, Default)]
pub struct Lookup {
    /// In Pulumi's order, and past the winner too.
    pub steps: Vec<Step>,
    pub winner: Option<Found>,
    /// The places ahead of the winner that could not be seen. They make the outcome uncertain.
    pub gaps: Vec<Gap>,
    /// With no winner: every place that could hold the plugin in the ordinary way lacks it.
    pub is_missing: bool,
}

#[derive(Debug)]
pub struct Step {
    pub source: Source,
    /// `None` when the step only says that a place has nothing.
    pub copy: Option<Found>,
    pub verdict: String,
    /// Pulumi takes this copy, unless it has taken an earlier one.
    pub qualifies: bool,
    pub wins: bool,
    gap: Option<Gap>,
}

/// One copy of a plugin.
#[derive(Debug, Clone)]
pub struct Found {
    pub source: Source,
    /// `None` for an attached process, and for a cache entry known from a listing.
    pub path: Option<MachinePath>,
    /// The name of the cache entry, and the version in that name.
    pub entry: Option<(String, Version)>,
    /// The line of the project's entry.
    pub line: Option<usize>,
    pub binary: Binary,
    pub script: Option<Script>,
    /// There is an executable at `path`, which the machine may not have inspected yet.
    pub is_file: bool,
    /// It is the file beside the CLI, whichever way it was reached.
    pub is_bundled: bool,
}

/// The first hit is final: if it cannot start, Pulumi tries nothing else and downloads nothing.
pub fn look_up(request: &Request, setup: Setup) -> Lookup {
    if !setup.machine.shows_plugins() {
        let gaps = [setup.machine.search_path.gap(), setup.machine.cache.gap()];
        return Lookup { gaps: gaps.into_iter().flatten().cloned().collect(), ..Lookup::default() };
    }
    let places =
        [places::attached, places::project, places::path, places::beside_cli, cache::steps];
    let mut lookup = Lookup::default();
    let mut home_is_unseen = false;
    for mut step in places.iter().flat_map(|place| place(request, setup)) {
        // The CLI's directory is often on PATH too, and one file is one candidate.
        let is_listed = |copy: &Found| {
            lookup.steps.iter().flat_map(|step| &step.copy).any(|it| it.path == copy.path)
        };
        let is_settled = lookup.winner.is_some() || !step.qualifies;
        if step.source == Source::Bundled && is_settled && step.copy.as_ref().is_some_and(is_listed)
        {
            continue;
        }
        if lookup.winner.is_none() {
            home_is_unseen |=
                step.gap.is_some() && matches!(step.source, Source::Bundled | Source::Cache);
            lookup.gaps.extend(step.gap.take());
        }
        if step.qualifies {
            step.wins = lookup.winner.is_none();
            step.verdict = if step.wins { "wins" } else { "never reached" }.into();
            lookup.winner = lookup.winner.or(step.copy.clone());
        }
        lookup.steps.push(step);
    }
    lookup.is_missing = lookup.winner.is_none() && !home_is_unseen;
    lookup
}

impl Lookup {
    pub fn source(&self) -> Source {
        match &self.winner {
            Some(winner) => winner.source,
            None if self.is_missing => Source::None,
            None => Source::Unknown,
        }
    }

    /// Pulumi's own sentence, from `ensureProvider` in `host.go`, should the plugin be started.
    pub fn warning(&self, request: &Request, setup: Setup) -> Option<String> {
        let (winner, wanted) = (self.winner.as_ref()?, request.version.as_ref()?);
        let reported = winner.binary.version.get()?;
        let is_silent = request.kind != Kind::Resource
            || setup.machine.has(|settings| settings.dev)
            || request.is_from_git() && setup.rules.has(Rule::GitPluginsNeverWarn)
            || !winner.starts_on(setup.platform)
            || reported.as_ref().is_some_and(|reported| reported >= wanted);
        (!is_silent).then(|| {
            format!(
                "resource plugin {} is expected to have version >={wanted}, but has {}; the wrong \
                 version may be on your path, or this may be a bug in the plugin",
                request.name,
                winner.reported().unwrap_or_default(),
            )
        })
    }
}

impl Step {
    fn nothing(source: Source, verdict: impl Into<String>) -> Self {
        Self {
            source,
            copy: None,
            verdict: verdict.into(),
            qualifies: false,
            wins: false,
            gap: None,
        }
    }

    fn unseen(source: Source, gap: &Gap) -> Self {
        Self { gap: Some(gap.clone()), ..Self::nothing(source, "not checked") }
    }

    fn hit(copy: Found) -> Self {
        Self { qualifies: true, ..Self::loses(copy, "") }
    }

    fn loses(copy: Found, verdict: impl Into<String>) -> Self {
        let step = Self::nothing(copy.source, verdict);
        Self { copy: Some(copy), ..step }
    }
}

impl Found {
    fn without_file(source: Source, why_no_version: &str) -> Self {
        Self {
            source,
            path: None,
            entry: None,
            line: None,
            binary: Binary::with_version(Known::unknown(why_no_version)),
            script: None,
            is_file: false,
            is_bundled: false,
        }
    }

    fn at(source: Source, path: MachinePath, state: Option<FileState>, setup: Setup) -> Self {
        let unread = Self::without_file(source, "it was not inspected");
        let binary = match state {
            Some(FileState::Executable) => setup.machine.binaries.get(&path).cloned(),
            Some(FileState::NotExecutable) => Some(Binary::defective(Defect::NotExecutable)),
            _ => Some(Binary::defective(Defect::Absent)),
        };
        Self {
            path: Some(path),
            is_file: state == Some(FileState::Executable),
            binary: binary.unwrap_or(unread.binary.clone()),
            ..unread
        }
    }

    /// What Pulumi starts in a plugin's own directory. `PATHEXT` plays no part there.
    fn in_folder(source: Source, contents: &PluginFolder, request: &Request, setup: Setup) -> Self {
        let extensions: &[&str] = match setup.platform.is_windows() {
            true if setup.rules.has(Rule::CmdFilesInCache) => &[".exe", ".cmd"],
            true => &[".exe"],
            false => &[""],
        };
        let names: Vec<_> = extensions.iter().map(|ext| request.file_name() + ext).collect();
        let file = names.iter().find_map(|name| contents.folder.file(name, setup.platform));
        let path = contents.folder.path.join(file.map_or(&names[0], |file| &file.name));
        let mut found = Self::at(source, path, file.map(|file| file.state), setup);
        let may_be_script = found.binary.defect == Some(Defect::Absent)
            && request.kind != Kind::Language
            && setup.rules.has(Rule::ScriptPlugins);
        if contents.folder.files.gap().is_some() {
            found.binary = Binary::with_version(Known::unknown("its directory cannot be listed"));
        } else if let Some(script) = contents.script.as_ref().filter(|_| may_be_script) {
            found.script = Some(script.clone());
            found.binary = match script.runtime {
                Some(_) => Binary::with_version(Known::unknown("a language host runs it")),
                None => Binary::defective(Defect::NoRuntime),
            };
        }
        found
    }

    /// The version that it reports, if that is known and not empty.
    pub fn version(&self) -> Option<&Version> {
        self.binary.version.get()?.as_ref()
    }

    /// The same for a report, in which an empty version is empty text.
    pub fn reported(&self) -> Option<String> {
        Some(self.binary.version.get()?.as_ref().map(Version::to_string).unwrap_or_default())
    }

    pub fn suits(&self, platform: &Platform) -> bool {
        let built_for = &self.binary.built_for;
        built_for.is_empty()
            || built_for.iter().any(|it| platform.runs_natively(it) || platform.emulates(it))
    }

    pub fn starts_on(&self, platform: &Platform) -> bool {
        self.binary.defect.is_none() && self.suits(platform)
    }
}
