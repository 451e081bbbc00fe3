//! Derives the plugins that Pulumi will look for.

use std::collections::BTreeMap;

use super::evidence::Evidence;
use super::judge::Brief;
use crate::facts::{Kind, Provider, Request, Sign};
use crate::knowledge::Rule;
use crate::lookup;

/// From the stacks, the project and the paste. A target takes the place of its plugin's pins.
pub fn of(evidence: &Evidence, brief: &Brief) -> Vec<Request> {
    let mut requests = Vec::new();
    let project = evidence.project.as_ref();
    let reads_name_setting = evidence.rules().has(Rule::PluginNameFromInputs);
    let target = |name: &str| {
        brief.targets.iter().find(|target| target.name == name).map(|target| &target.version)
    };
    for (index, stack) in evidence.stacks.iter().enumerate() {
        let is_foreign = project.is_some_and(|project| !project.owns(stack));
        let request = |provider: &Provider| {
            let plugin = provider.plugin.as_ref().filter(|_| !provider.malformed)?;
            let name = if provider.has_internal || reads_name_setting {
                plugin
            } else {
                &provider.package
            };
            let target = target(name).filter(|_| !(is_foreign && brief.targets_from_sdks));
            let has_entry = project.is_some_and(|project| {
                project.local_plugins.iter().any(|entry| entry.name == *name)
            });
            Some(Request {
                kind: Kind::Resource,
                name: name.clone(),
                version: target.or(provider.plugin_version.as_ref()).cloned(),
                download_url: provider.download_url.clone(),
                stacks: vec![(index, provider.resources)],
                asked_directly: target
                    .is_some_and(|target| Some(target) != provider.plugin_version.as_ref()),
                foreign: is_foreign && has_entry,
            })
        };
        requests.extend(stack.all_providers().filter_map(request));
    }
    if let Some(project) = project {
        requests.extend(
            project.runtime.iter().map(|runtime| Request::direct(Kind::Language, runtime, None)),
        );
        let sdks = project
            .sdks
            .iter()
            .filter(|sdk| brief.targets_from_sdks || target(&sdk.plugin).is_none());
        requests.extend(sdks.map(|sdk| Request {
            download_url: sdk.download_url.clone(),
            ..Request::direct(Kind::Resource, &sdk.plugin, Some(sdk.plugin_version.clone()))
        }));
    }
    let asking = [Sign::VersionWarning, Sign::NotFound, Sign::InstallFailed, Sign::HttpError];
    let starting = [Sign::CannotStart, Sign::DiedAtStart, Sign::WrongPlatform];
    for symptom in brief
        .paste
        .symptoms
        .iter()
        .filter(|it| asking.contains(&it.sign) || starting.contains(&it.sign))
    {
        let version = match symptom.sign {
            Sign::NotFound => symptom.wanted().or(symptom.found()),
            _ => symptom.wanted().or_else(|| symptom.field("entry")?.parse().ok()),
        };
        requests
            .extend(symptom.plugin().map(|name| Request::direct(symptom.kind(), name, version)));
    }
    merge(requests)
}

/// With no stack to say what is needed, whatever is installed may be.
pub fn add_installed(requests: &mut Vec<Request>, evidence: &Evidence) {
    let (machine, rules) = (&evidence.machine, evidence.rules());
    let entries = machine.search_path.get().into_iter().flat_map(|path| &path.entries);
    let on_path: Vec<_> = (entries.flat_map(|entry| entry.folder.files.known_items()))
        .filter_map(|file| {
            Some(
                file.name
                    .to_lowercase()
                    .strip_prefix("pulumi-resource-")?
                    .split('.')
                    .next()?
                    .to_owned(),
            )
        })
        .filter(|name| !crate::knowledge::cli::CLI.ships(Kind::Resource, name))
        .collect();
    let mut cached: Vec<_> = machine
        .cache
        .known_items()
        .iter()
        .filter_map(|entry| lookup::entry_name(entry, &rules))
        .collect();
    cached.sort_by(|a, b| b.version.cmp(&a.version));
    let installed = cached.into_iter().map(|entry| (entry.kind, entry.name, Some(entry.version)));
    for (kind, name, version) in
        installed.chain(on_path.iter().map(|name| (Kind::Resource, name.clone(), None)))
    {
        // A copy on PATH is held against one version, as old entries are mostly leftovers.
        if !(on_path.contains(&name) && requests.iter().any(|request| request.name == name)) {
            requests.push(Request { kind, name, version, ..Request::default() });
        }
    }
    *requests = merge(std::mem::take(requests));
}

/// One request for each distinct lookup, in order of kind, name and version.
pub fn merge(requests: Vec<Request>) -> Vec<Request> {
    let mut merged = BTreeMap::<_, Request>::new();
    for request in requests {
        let git_url = request.download_url.clone().filter(|_| request.is_from_git());
        let key =
            (request.kind, request.name.clone(), request.version.clone(), git_url, request.foreign);
        let entry =
            merged.entry(key).or_insert_with(|| Request { stacks: Vec::new(), ..request.clone() });
        entry.asked_directly |= request.asked_directly;
        entry.download_url = entry.download_url.take().or(request.download_url);
        for (index, resources) in request.stacks {
            match entry.stacks.last_mut() {
                Some((last, total)) if *last == index => *total += resources,
                _ => entry.stacks.push((index, resources)),
            }
        }
    }
    merged.into_values().collect()
}
