//! What is to be rehearsed.

use super::rehearsal::PluginPair;
use crate::state::facts::StackId;

/// One provider of one stack, and the plugins that are to be asked about its resources.
pub struct RehearsalPart {
    pub stack: StackId,
    /// Its position among all the stack's providers, implied ones too.
    pub provider: usize,
    pub pair: PluginPair,
}
