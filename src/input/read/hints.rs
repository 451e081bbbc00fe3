//! What a file's name says about whether it may be a state.

use std::path::Path;

const OF_STATES: &str = "json export state stack checkpoint gz zst";
/// Source code, and formats that are archives only on the inside.
const OF_OTHERS: &str = "c cc cjs cpp cs fs go h java js jsx kt mjs php ps1 py pyc rb rs scala sh \
    ts tsx vb map a dll dylib exe o so gif ico jpeg jpg pdf png svg webp aar apk docx egg epub jar \
    nupkg odp ods odt pptx vsix war whl xlsx";

#[derive(Clone, Copy, PartialEq)]
pub enum NameHint {
    /// Such as `prod.json`, `prod.json.bak` or `prod.export`.
    State,
    /// Such as `prod`.
    Bare,
    /// Such as `index.ts` or `logo.png`.
    Other,
    None,
}

impl NameHint {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".json") {
            return Self::State;
        }
        let lower = name.to_lowercase();
        let extensions: Vec<_> = lower.split('.').skip(1).collect();
        let ends_in = |list: &str| list.split(' ').any(|it| extensions.last() == Some(&it));
        let is_packed_other = extensions.len() > 1 && ends_in("gz zst");
        if ends_in(OF_OTHERS) {
            Self::Other
        } else if extensions.contains(&"json") || ends_in(OF_STATES) && !is_packed_other {
            Self::State
        } else if extensions.is_empty() && name == lower {
            // Markers such as `LOCK` and `REQUESTED` are in capitals.
            Self::Bare
        } else {
            Self::None
        }
    }
}
