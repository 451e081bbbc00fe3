//! Turns stacks and lookups into the report's own types.

use std::collections::HashMap;

use crate::base::{Code, Severity, Source};
use crate::checks::{Case, Resolved};
use crate::facts::Stack;
use crate::report::{self, Finding, Plugin, Resolution};

/// `project/stack`, with the source where two share that, and a number where even that is shared.
pub fn stack_names(stacks: &[Stack]) -> Vec<String> {
    let mut names: Vec<_> = stacks.iter().map(Stack::title).collect();
    let distinctions: [fn(usize, &Stack) -> String; 2] =
        [|_, stack| stack.source.clone(), |index, _| format!("#{}", index + 1)];
    for distinction in distinctions {
        let mut counts = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
        for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| counts[&**name] > 1) {
            *name += &format!(" ({})", distinction(index, &stacks[index]));
        }
    }
    names
}

pub fn stack((name, stack): (&str, &Stack)) -> report::Stack {
    let providers = stack.providers.iter().map(|provider| report::Provider {
        urn: provider.urn.clone(),
        id: provider.id.clone(),
        package: provider.package.clone(),
        default: provider.is_default(),
        plugin: provider.plugin.clone(),
        version: provider.plugin_version.as_ref().map(ToString::to_string),
        resources: provider.resources,
    });
    report::Stack {
        source: stack.source.clone(),
        name: name.into(),
        project: stack.project.clone(),
        stack: stack.name.clone(),
        written_by: stack.written_by.as_ref().map(ToString::to_string),
        resources: stack.resources,
        pending_operations: stack.pending.len(),
        providers: providers.collect(),
        ..report::Stack::default()
    }
}

pub fn plugin(case: &Case, plugin: &Resolved, findings: &[Finding]) -> Plugin {
    let Resolved { request, lookup } = plugin;
    let (winner, source) = (lookup.winner.as_ref(), lookup.source());
    let version = request.version.as_ref().map(ToString::to_string);
    let search = plugin.search();
    let copies = search.iter().zip(&lookup.steps).filter(|(_, step)| step.copy.is_some());
    let shown_version = winner.and_then(|winner| {
        winner.reported().or(winner.entry.as_ref().map(|(_, named)| named.to_string()))
    });
    let concerns = |finding: &&Finding| {
        finding.plugin.as_ref() == Some(&request.name)
            && (finding.wanted == version || finding.code == Code::LanguageHostMismatch)
    };
    let worst = findings
        .iter()
        .filter(concerns)
        .filter_map(|finding| Some((finding.severity, status(finding)?)))
        .max();
    Plugin {
        kind: request.kind.to_string(),
        name: request.name.clone(),
        stacks: request.stacks.iter().map(|(index, _)| case.names[*index].clone()).collect(),
        resources: request.resources(),
        status: worst
            .map_or(if source == Source::Unknown { "not checked" } else { "ok" }, |(_, status)| {
                status
            })
            .into(),
        resolution: Resolution {
            source,
            path: winner.and_then(|winner| winner.path.as_ref()).map(ToString::to_string),
            version: winner.and_then(|winner| winner.reported()),
            warning: case.warning(plugin),
            certain: lookup.gaps.is_empty(),
        },
        candidates: copies.map(|(candidate, _)| candidate.clone()).collect(),
        summary: match (source, shown_version) {
            (Source::None, _) => "nothing".into(),
            (Source::Unknown, _) => "unknown".into(),
            (_, None) => format!("a copy ({source})"),
            (_, Some(version)) if version.is_empty() => format!("no version ({source})"),
            (_, Some(version)) => format!("{version} ({source})"),
        },
        search,
        version,
    }
}

fn status(finding: &Finding) -> Option<&'static str> {
    Some(match finding.code {
        Code::PluginMissing | Code::BundledPluginMissing => "missing",
        _ if finding.severity == Severity::Note => return None,
        Code::PluginShadowed => "shadowed",
        Code::PluginMisreportsVersion => "misreports",
        Code::PluginBroken => "broken",
        Code::PluginWrongPlatform => "wrong platform",
        Code::LanguageHostMismatch => "mismatched",
        Code::NoBuildForPlatform | Code::VersionNotPublished => "unavailable",
        Code::KnownBadRelease | Code::ProviderCrash | Code::StateMigrationFailed => "known bad",
        _ => return None,
    })
}
