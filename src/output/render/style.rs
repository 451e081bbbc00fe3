//! How a report looks.

/// How the formats for people look.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Style {
    /// Whether text has ANSI colours.
    pub color: bool,
    /// The column at which text wraps. Commands and paths are never broken.
    pub width: usize,
    /// Whether to list every stack and resource, where long lists are otherwise cut.
    pub list_all: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { color: false, width: 80, list_all: false }
    }
}
