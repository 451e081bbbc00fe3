//! Guesses from a file's name whether it may be a state.

use std::path::Path;

const STATE_EXTENSIONS: &str = "json export state stack checkpoint gz zst";
/// Extensions of files that are never a state: source code, binaries, images, and formats such as
/// `docx` and `jar` that are archives internally.
const NON_STATE_EXTENSIONS: &str = "\
    c cc cjs cpp cs fs go h java js jsx kt mjs php ps1 py pyc rb rs \
    scala sh ts tsx vb map a dll dylib exe o so gif ico jpeg jpg pdf png svg webp aar apk docx egg \
    epub jar nupkg odp ods odt pptx vsix war whl xlsx";

/// What a file's name suggests about whether the file is a state.
#[derive(Clone, Copy, PartialEq)]
pub enum StateFileNameHint {
    /// A typical name for a state, such as `prod.json`, `prod.json.bak` or `prod.export`.
    LikelyState,
    /// A name without an extension, such as `prod`.
    NoExtension,
    /// A name that shows that the file is not a state, such as `index.ts` or `logo.png`.
    NotState,
    /// A name that does not show whether the file is a state, such as `notes.txt`.
    Inconclusive,
}

impl StateFileNameHint {
    pub fn from_path(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".json") {
            return Self::LikelyState;
        }
        let lower = name.to_lowercase();
        let extensions: Vec<_> = lower.split('.').skip(1).collect();
        let ends_in = |list: &str| list.split(' ').any(|it| extensions.last() == Some(&it));
        let is_other_compressed_file = extensions.len() > 1 && ends_in("gz zst");
        if ends_in(NON_STATE_EXTENSIONS) {
            Self::NotState
        } else if extensions.contains(&"json")
            || ends_in(STATE_EXTENSIONS) && !is_other_compressed_file
        {
            Self::LikelyState
        } else if extensions.is_empty() && name == lower {
            // Require a lowercase name, so that marker files such as `LOCK` and `REQUESTED` are not
            // classified as `NoExtension`.
            Self::NoExtension
        } else {
            Self::Inconclusive
        }
    }
}
