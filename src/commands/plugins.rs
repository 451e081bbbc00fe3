//! `stackscan plugins`: the cache against what the stacks and the project need.

use super::evidence::{Depth, Evidence};
use super::judge::{self, Brief};
use super::options::{Error, Options, Settings};
use super::{requests, snapshot};
use crate::base::{Platform, Shell, Source};
use crate::checks::{Resolved, install_command};
use crate::facts::{CacheEntry, EntryName, Kind};
use crate::knowledge::cli::CLI;
use crate::lookup;
use crate::read::input::Input;
use crate::read::machine;
use crate::report::{CachedPlugin, Report, View};

/// Which cached plugins these stacks and the project need, which are missing, and which none of
/// them uses. It removes nothing, and advises no removal unless every input was read.
pub fn plugins(inputs: Vec<Input>, options: &Options) -> Result<Report, Error> {
    Settings::run(options, |settings| {
        let mut evidence = Evidence::gather(inputs, settings, Depth::Pins)?;
        if evidence.machine_is_local {
            machine::measure_cache(evidence.host, &mut evidence.machine);
            evidence.inspect(snapshot::on_path(&evidence.machine));
        }
        let requests = requests::of(&evidence, &Brief::default());
        let (mut report, plugins) =
            judge::judge(View::Plugins, &mut evidence, requests, &Brief::default());
        let (rules, shell) =
            (evidence.rules(), Shell::of(&evidence.platform().unwrap_or_else(Platform::host)));
        let lacking = plugins
            .iter()
            .filter(|it| it.lookup.winner.is_none() && it.request.kind == Kind::Resource);
        let lacking = lacking.filter(|it| !CLI.ships(it.request.kind, &it.request.name));
        report.install =
            lacking.filter_map(|it| install_command(&it.request, None, &rules, shell)).collect();
        let is_complete = !evidence.may_lack_stacks
            && evidence.failures.is_empty()
            && !evidence.stacks.is_empty();
        report.cache = cache(&evidence, &plugins, is_complete.then_some(shell));
        if !is_complete && !report.cache.is_empty() {
            report.not_checked.push("What is safe to remove. That takes every stack that uses this cache, and all of them readable.".into());
        } else if evidence.machine.search_path.gap().is_some() && !report.cache.is_empty() {
            report.not_checked.push(
                "Whether a shim on PATH leads into an unused entry. Look before you remove one."
                    .into(),
            );
        }
        report.ignore(&settings.ignores, &[]);
        Ok(report)
    })
}

/// With no shell, no removal is advised.
fn cache(evidence: &Evidence, plugins: &[Resolved], shell: Option<Shell>) -> Vec<CachedPlugin> {
    let (machine, rules) = (&evidence.machine, evidence.rules());
    let steps = plugins
        .iter()
        .flat_map(|plugin| &plugin.lookup.steps)
        .filter(|step| step.qualifies && step.source == Source::Cache);
    let needed: Vec<_> =
        steps.filter_map(|step| step.copy.as_ref()?.entry.as_ref()).map(|(name, _)| name).collect();
    let on_path = snapshot::on_path(machine);
    let targets =
        machine.binaries.values().filter_map(|binary| binary.shim.as_ref()?.target.as_ref());
    let entries = evidence
        .project
        .iter()
        .flat_map(|project| &project.local_plugins)
        .map(|entry| &entry.from_root.contents.folder.path);
    let reached: Vec<_> = on_path
        .iter()
        .chain(targets)
        .chain(entries)
        .filter_map(|path| EntryName::in_path(&path.as_str().to_lowercase()))
        .collect();
    let keep_because = |entry: &CacheEntry, name: &EntryName| {
        let lower_case = EntryName::parse(&entry.name.to_lowercase(), true);
        if needed.contains(&&entry.name) {
            Some("needed")
        } else if lower_case.is_some_and(|it| reached.contains(&it)) {
            Some("keep: a shim or entry leads here")
        } else if name.kind != Kind::Resource {
            Some("keep: stacks do not show its use")
        } else {
            (entry.linked || entry.partial).then_some("Pulumi cannot see it")
        }
    };
    let mut listed: Vec<_> = machine
        .cache
        .known_items()
        .iter()
        .filter_map(|entry| Some((entry, lookup::entry_name(entry, &rules)?)))
        .collect();
    listed.sort_by(|(_, a), (_, b)| {
        (a.kind, &a.name, &a.version).cmp(&(b.kind, &b.name, &b.version))
    });
    let describe = |(entry, name): &(&CacheEntry, EntryName)| {
        // `pulumi plugin rm` ignores build metadata, so it would take an equal entry along.
        let twin_is_kept =
            listed.iter().any(|(other, its)| its == name && keep_because(other, its).is_some());
        let keep = keep_because(entry, name)
            .or(twin_is_kept.then_some("keep: removing it removes an equal entry"));
        let version = name.version.to_string();
        // It also reads the version as a range, in which `x` is a wildcard.
        let shell = shell.filter(|_| keep.is_none() && !version.contains('x'));
        CachedPlugin {
            remove: shell.map(|shell| {
                shell.command(["pulumi", "plugin", "rm", "resource", &name.name, &version, "--yes"])
            }),
            kind: name.kind.to_string(),
            name: name.name.clone(),
            version,
            needed: needed.contains(&&entry.name),
            bytes: entry.bytes,
            keep_because: keep.map(String::from),
        }
    };
    listed.iter().map(describe).collect()
}
