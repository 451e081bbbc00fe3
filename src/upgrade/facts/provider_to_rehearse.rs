//! Identifies one provider of one stack for the `--rehearse` flag, which runs the provider's plugin
//! to check and diff the resources that use the provider.

use super::rehearsal::OldAndNewPlugins;
use crate::state::facts::StackId;

/// A provider in a stack, and the plugins that `--rehearse` runs to check that provider's
/// resources.
pub struct ProviderToRehearse {
    pub stack: StackId,
    /// The provider's index in `StackState::all_providers`. The index may be past the end of
    /// `StackState::providers`, because `all_providers` also includes the default providers that
    /// Pulumi adds for resources with no `provider` field.
    pub provider_index: usize,
    pub plugins: OldAndNewPlugins,
}
