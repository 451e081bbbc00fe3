//! Values that stackscan may be unable to determine. A `MaybeKnown` holds either the value or the
//! reason that it is unknown. Use `Option` instead for a value that may simply not exist.

use serde::{Deserialize, Serialize};

/// A value, or the reason it is unknown. The reason is a string so that it can be saved in a
/// stackscan snapshot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaybeKnown<T> {
    Is(T),
    Unknown(String),
}

impl<T> MaybeKnown<T> {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown(reason.into())
    }

    pub fn get(&self) -> Option<&T> {
        match self {
            Self::Is(value) => Some(value),
            Self::Unknown(_) => None,
        }
    }

    pub fn reason_if_unknown(&self) -> Option<&String> {
        match self {
            Self::Is(_) => None,
            Self::Unknown(reason) => Some(reason),
        }
    }
}

impl<T> MaybeKnown<Vec<T>> {
    /// The list's items, or an empty slice if the list is unknown. Use `reason_if_unknown` to tell
    /// an unknown list from an empty one.
    pub fn known_items(&self) -> &[T] {
        self.get().map_or(&[], Vec::as_slice)
    }
}
