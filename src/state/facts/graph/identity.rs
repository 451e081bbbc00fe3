//! Checks whether two resources refer to the same cloud object, and whether a provider can manage a
//! cloud object. The integrity rules and `repair` share this code, so a scan never suggests an edit
//! that `repair` would reject.

use foldhash::HashSet;

use super::location::CloudLocation;

/// Hashes of a provider's settings, used to check whether two providers target the same account or
/// cluster without storing the settings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ProviderAccount {
    /// A hash of the settings that choose an account or a cluster.
    pub account_or_cluster_config_hash: u64,
    pub region_hash: u32,
}

/// Identifies a resource's provider. A provider that is in the state is identified by the account
/// or cluster that it targets. Any other provider is identified only by the resource's provider
/// reference (`<URN>::<id>`).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderAccountOrReference<'a> {
    KnownAccount(ProviderAccount),
    /// The entry has no provider reference, or refers to a provider that is not in the state.
    Unknown(Option<&'a str>),
}

/// Whether two entries with the same type and id are certainly the same cloud object. The same id
/// in two regions or clusters refers to two different objects.
pub fn is_same_cloud_object(
    first: (CloudLocation, ProviderAccountOrReference),
    second: (CloudLocation, ProviderAccountOrReference),
) -> bool {
    let ((first_location, first_provider), (second_location, second_provider)) = (first, second);
    let both_have_arns = first_location.arn_hash != 0 && second_location.arn_hash != 0;
    !first_location.conflicts_with(&second_location)
        && (both_have_arns || first_provider == second_provider)
}

/// The regions, accounts and projects that a provider is known to use, based on its settings and on
/// the resources that it already manages.
#[derive(Default)]
pub struct ProviderCloudLocations {
    region_hashes: HashSet<u32>,
    account_hashes: HashSet<u32>,
    cloud_project_hashes: HashSet<u32>,
}

impl ProviderCloudLocations {
    pub fn from_configured_location(settings: CloudLocation) -> Self {
        let mut scope = Self::default();
        insert_nonzero(&mut scope.cloud_project_hashes, settings.cloud_project_hash);
        scope.add_resource(settings);
        scope
    }

    /// Adds the region, account and project of a resource that the provider manages.
    pub fn add_resource(&mut self, location: CloudLocation) {
        insert_nonzero(&mut self.region_hashes, location.region_hash);
        insert_nonzero(&mut self.region_hashes, location.arn_region_hash);
        insert_nonzero(&mut self.account_hashes, location.account_hash);
        // Record the resource's `project` only if the provider has a `project` setting. For other
        // providers, `project` is an ordinary input and not a location.
        if !self.cloud_project_hashes.is_empty() {
            insert_nonzero(&mut self.cloud_project_hashes, location.cloud_project_hash);
        }
    }

    /// Whether the resource's stored region, account or project differs from all those that the
    /// provider is known to use.
    pub fn excludes_location(&self, location: CloudLocation) -> bool {
        let is_outside = |hashes: &HashSet<u32>, value: u32| {
            value != 0 && !hashes.is_empty() && !hashes.contains(&value)
        };
        is_outside(&self.region_hashes, location.region_hash)
            || is_outside(&self.region_hashes, location.arn_region_hash)
            || is_outside(&self.account_hashes, location.account_hash)
            || is_outside(&self.cloud_project_hashes, location.cloud_project_hash)
    }
}

fn insert_nonzero(hashes: &mut HashSet<u32>, value: u32) {
    if value != 0 {
        hashes.insert(value);
    }
}
