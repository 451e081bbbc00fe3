//! Limits on the number of items in a file. No real state comes close to these limits. They stop a
//! file with millions of tiny entries from exhausting memory.

use super::error::StateError;
use crate::core::json::JsonItemCounts;

pub struct StateFileCountLimit {
    max: usize,
    description: &'static str,
}

pub const MAX_RESOURCES: StateFileCountLimit =
    StateFileCountLimit { max: 2_000_000, description: "2 million resources in one state" };
pub const MAX_PENDING_OPERATIONS_OR_SNIPPETS: StateFileCountLimit =
    StateFileCountLimit { max: 100_000, description: "100,000 pending operations or snippets" };
pub const MAX_STATES_PER_FILE: StateFileCountLimit =
    StateFileCountLimit { max: 100_000, description: "100,000 states in one file" };

/// The size limit for parsing one resource's values into a tree. The limit bounds memory use,
/// because every thread may be parsing a resource at the same time.
pub const MAX_RESOURCE_VALUES_SIZE: JsonItemCounts =
    JsonItemCounts { object_count: 100_000, member_count: 500_000 };

impl StateFileCountLimit {
    pub fn check(&self, count: usize) -> Result<(), StateError> {
        if count > self.max {
            Err(StateError::ItemCountLimitExceeded(self.description))
        } else {
            Ok(())
        }
    }
}
