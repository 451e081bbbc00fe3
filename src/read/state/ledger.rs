//! Folds a deployment's entries, in file order, into a stack. The integrity rules are those of
//! `Snapshot.VerifyIntegrity`, except that every fault is kept and not only the first.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::entry::{Entry, MARKERS};
use super::provider::{self, safe_urn};
use super::urn_set::UrnSet;
use super::watch::{Watch, Watcher};
use super::window::lossy;
use crate::base::Version;
use crate::facts::urn::{self, PROVIDER_PREFIX, Urn};
use crate::facts::{Fault, FaultKind, Provider, Stack};

/// The id that references use for a provider that has none yet.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

pub struct Ledger<'w> {
    stack: Stack,
    urns: UrnSet,
    /// From `<URN>::<id>` to an index into the stack's providers.
    references: HashMap<Box<str>, usize>,
    /// By package, the custom resources that name no provider.
    without_provider: BTreeMap<String, usize>,
    markers: [usize; MARKERS.len()],
    watcher: Watcher<'w>,
}

impl<'w> Ledger<'w> {
    pub fn new(watch: &'w Watch) -> Self {
        Self {
            stack: Stack::default(),
            urns: UrnSet::default(),
            references: HashMap::default(),
            without_provider: BTreeMap::new(),
            markers: [0; MARKERS.len()],
            watcher: Watcher::new(watch),
        }
    }

    pub fn enter(&mut self, entry: &Entry, json: &[u8]) {
        self.stack.resources += 1;
        if self.stack.name.is_none()
            && let Some(urn) = Urn::parse(&entry.urn)
        {
            self.stack.name = Some(urn.stack.into());
            self.stack.project = Some(urn.project.into());
        }
        let mut bits = entry.markers;
        while bits != 0 {
            self.markers[bits.trailing_zeros() as usize] += 1;
            bits &= bits - 1;
        }
        self.check_fields(entry);
        let provider = self.follow_provider(entry);
        self.check_order(entry);
        let itself = self.add_if_provider(entry, json);
        self.watcher.observe(entry, json, itself.or(provider), &mut self.stack);
    }

    fn fault(&mut self, kind: FaultKind, entry: &Entry, target: Option<&str>) {
        self.stack.faults.push(Fault {
            kind,
            urn: Some(safe_urn(&entry.urn)).filter(|urn| !urn.is_empty()),
            target: target.map(str::to_owned),
            target_comes_later: false,
        });
    }

    fn check_fields(&mut self, entry: &Entry) {
        if entry.urn.is_empty() || entry.type_token.is_empty() {
            self.fault(FaultKind::NoUrnOrType, entry, None);
        } else if !entry.custom && !entry.id.is_empty() {
            self.fault(FaultKind::IdOnComponent, entry, None);
        } else if entry.custom
            && entry.id.is_empty()
            && !entry.pending_replacement
            && !entry.type_token.starts_with(PROVIDER_PREFIX)
        {
            self.fault(FaultKind::CustomWithoutId, entry, None);
        }
    }

    fn follow_provider(&mut self, entry: &Entry) -> Option<usize> {
        if entry.provider.is_empty() {
            let package = urn::package_of(&entry.type_token);
            if entry.custom && package != provider::BUILT_IN && !package.is_empty() {
                *self.without_provider.entry(package.into()).or_default() += 1;
            }
        } else if let Some(&index) = self.references.get(&*entry.provider) {
            self.stack.providers[index].resources += 1;
            return Some(index);
        } else if urn::referenced_provider(&entry.provider).is_none() {
            self.fault(FaultKind::BadProviderReference, entry, None);
        } else if !entry.pending_replacement {
            self.fault(FaultKind::UnknownProvider, entry, Some(&entry.provider));
        }
        None
    }

    fn check_order(&mut self, entry: &Entry) {
        if !entry.parent.is_empty() && !self.urns.contains(&entry.parent) {
            self.fault(FaultKind::UnknownParent, entry, Some(&entry.parent));
        }
        for dependency in entry.dependencies.iter().filter(|urn| **urn != entry.parent) {
            if !self.urns.contains(dependency) {
                self.fault(FaultKind::UnknownDependency, entry, Some(dependency));
            }
        }
        let live = !entry.delete;
        match self.urns.insert(&entry.urn, live) {
            Some(true) if live => self.fault(FaultKind::DuplicateUrn, entry, None),
            Some(false) if live => self.fault(FaultKind::LiveAfterDeleted, entry, None),
            _ => {}
        }
    }

    fn add_if_provider(&mut self, entry: &Entry, json: &[u8]) -> Option<usize> {
        entry.type_token.strip_prefix(PROVIDER_PREFIX)?;
        let Some(package) = Urn::parse(&entry.urn).and_then(|urn| urn.provider_package()) else {
            self.fault(FaultKind::BadProviderUrn, entry, None);
            return None;
        };
        let provider = provider::read(entry, package, &lossy(json));
        if provider.malformed {
            self.fault(FaultKind::BadProviderInputs, entry, None);
        }
        for (field, used) in [
            ("__internal.pluginDownloadURL", provider.download_url.is_some()),
            ("__internal.parameterization", provider.parameterized),
        ] {
            if used && provider.has_internal {
                *self.stack.fields.entry(field.into()).or_default() += 1;
            }
        }
        let id = if entry.id.is_empty() { UNKNOWN } else { &entry.id };
        let index = self.stack.providers.len();
        self.references.insert(format!("{}::{id}", entry.urn).into(), index);
        self.stack.providers.push(provider);
        Some(index)
    }

    /// `manifest_plugins` give the versions of implied providers.
    pub fn finish(mut self, manifest_plugins: &[(String, Version)]) -> Stack {
        for fault in &mut self.stack.faults {
            let Some(target) = fault.target.take() else { continue };
            fault.target = Some(if fault.kind == FaultKind::UnknownProvider {
                if let Some(&index) = self.references.get(&*target) {
                    self.stack.providers[index].resources += 1;
                    fault.target_comes_later = true;
                }
                safe_urn(target.rsplit_once("::").map_or(&target, |(urn, _)| urn))
            } else {
                fault.target_comes_later = self.urns.contains(&target);
                safe_urn(&target)
            });
        }
        let used = MARKERS.iter().zip(self.markers).filter(|(_, count)| *count > 0);
        self.stack.fields.extend(used.map(|(name, count)| ((*name).to_owned(), count)));
        for (package, resources) in self.without_provider {
            let listed = manifest_plugins.iter().find(|(name, _)| *name == package);
            let version = listed.map(|(_, version)| version.clone());
            self.stack.implied_providers.push(Provider {
                plugin: Some(package.clone()),
                package,
                package_version: version.clone(),
                plugin_version: version,
                resources,
                ..Provider::default()
            });
        }
        self.stack
    }
}
