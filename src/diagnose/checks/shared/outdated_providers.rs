//! Finds providers that the state pins at an older version than the program's SDK requests.

use std::collections::{BTreeMap, HashMap};

use crate::core::Version;
use crate::diagnose::checks::CheckContext;
use crate::project::facts::Sdk;
use crate::state::facts::{StackId, StoredProvider};

/// A provider whose version in the state is older than the version of the program's SDK. The next
/// full update upgrades the provider.
pub struct OutdatedProvider<'a> {
    pub stack: StackId,
    pub provider: &'a StoredProvider,
    pub pinned_version: &'a Version,
    pub sdk: &'a Sdk,
}

pub fn find_outdated_providers<'a>(context: &CheckContext<'a>) -> Vec<OutdatedProvider<'a>> {
    let mut sdks_by_package = HashMap::<&str, BTreeMap<&Version, &Sdk>>::new();
    for sdk in context.project_sdks() {
        sdks_by_package.entry(&sdk.package).or_default().insert(&sdk.package_version, sdk);
    }
    let as_outdated = |stack, provider: &'a StoredProvider| {
        let pinned_version = provider.package_version.as_ref()?;
        let sdks_by_version = sdks_by_package.get(&*provider.package)?;
        let (newest, sdk) = sdks_by_version.last_key_value()?;
        // The pinned version is not outdated if the project also has a copy of the SDK at that
        // version, for example as a nested dependency.
        let is_behind = pinned_version < *newest && !sdks_by_version.contains_key(pinned_version);
        is_behind.then_some(OutdatedProvider { stack, provider, pinned_version, sdk })
    };
    (context.project_stacks())
        .flat_map(|(id, stack)| stack.providers.iter().filter_map(move |it| as_outdated(id, it)))
        .collect()
}
