//! Where a self-managed backend keeps a stack. Pulumi goes by that, whatever the URNs say.

use std::path::{Path, PathBuf};

use crate::core::MachinePath;
use crate::core::sys::{self, System, yaml};

pub const SUFFIXES: [&str; 3] = [".json", ".json.gz", ".json.zst"];

pub struct Place {
    /// The `.pulumi` directory.
    pub store: PathBuf,
    /// `project/stack`, or in the legacy layout the stack alone.
    pub stack: PathBuf,
}

impl Place {
    /// For a file that is a stack's current checkpoint.
    pub fn of(system: &dyn System, file: &Path) -> Option<Self> {
        let file = system.real_path(file).ok()?;
        let store = store_around(system, &file)?;
        let stack = stack_of(&store.join("stacks"), &file).filter(|it| it.iter().count() <= 2)?;
        Some(Self { store: store.into(), stack })
    }

    /// For any copy that the backend keeps: in `history`, in `backups`, or beside the checkpoint.
    pub fn of_copy(system: &dyn System, file: &Path) -> Option<Self> {
        let file = system.real_path(file).ok()?;
        let store = store_around(system, &file)?;
        let below = |directory| file.strip_prefix(store.join(directory)).ok();
        let stack = match below("history").or(below("backups")) {
            Some(copy) => copy.parent()?.into(),
            None => below("stacks")?.to_str()?.rsplit_once(".json")?.0.into(),
        };
        Some(Self { store: store.into(), stack })
    }

    /// Of several compressions, the newest is the stack's.
    pub fn checkpoint(&self, system: &dyn System) -> Option<PathBuf> {
        let stem = self.store.join("stacks").join(&self.stack);
        let files = SUFFIXES.map(|suffix| PathBuf::from(format!("{}{suffix}", stem.display())));
        let modified = |file: &PathBuf| system.metadata(file).ok().and_then(|it| it.modified);
        files.into_iter().rev().filter(|file| system.is_file(file)).max_by_key(modified)
    }

    /// The name for `--stack`.
    pub fn full_name(&self) -> String {
        let names: Vec<_> = self.stack.iter().map(|name| name.to_string_lossy()).collect();
        format!("{}{}", if is_legacy(&self.stack) { "" } else { "organization/" }, names.join("/"))
    }
}

/// Whether this is a backend's `.pulumi` directory, under that name or another.
pub fn is_store(system: &dyn System, directory: &Path) -> bool {
    let is_named = |path: &Path| path.ends_with(".pulumi");
    system.is_directory(&directory.join("stacks"))
        && (system.kind(&directory.join("meta.yaml")).is_some()
            || is_named(directory)
            || system.real_path(directory).is_ok_and(|real| is_named(&real)))
}

fn store_around<'a>(system: &dyn System, real_path: &'a Path) -> Option<&'a Path> {
    real_path.ancestors().find(|directory| is_store(system, directory))
}

/// Whether a file, which need not exist, would lie anywhere in a backend's `.pulumi` directory.
pub fn is_in_a_backend(system: &dyn System, file: &Path) -> bool {
    let above = file.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    let nearest = above.chain([Path::new(".")]).find_map(|it| system.real_path(it).ok());
    // A backend that has lost its `stacks` directory is restored from the rest.
    let has_history =
        |it: &Path| it.ends_with(".pulumi") && system.is_directory(&it.join("history"));
    nearest.is_some_and(|real| real.ancestors().any(|it| is_store(system, it) || has_history(it)))
}

/// In name order.
pub fn files_in(system: &dyn System, directory: &Path) -> Vec<String> {
    let names = system.list(directory).unwrap_or_default();
    let mut names: Vec<_> = names.into_iter().filter_map(|name| name.into_string().ok()).collect();
    names.sort();
    names
}

pub fn printed(path: &Path) -> MachinePath {
    MachinePath::printed(&path.to_string_lossy())
}

/// The stack whose checkpoint a file below `stacks` is, by its name.
pub fn stack_of(stacks: &Path, file: &Path) -> Option<PathBuf> {
    let below = file.strip_prefix(stacks).ok()?.to_string_lossy();
    SUFFIXES.iter().find_map(|suffix| below.strip_suffix(suffix)).map(PathBuf::from)
}

pub fn is_legacy(stack: &Path) -> bool {
    stack.components().count() == 1
}

/// The `version` in a backend's meta.yaml. What is negative or no number counts as the highest.
pub fn read_meta(system: &dyn System, file: &Path) -> Result<u32, String> {
    if !system.is_file(file) {
        return Err("it is not a regular file".into());
    }
    let text = system.read_text(file).map_err(|error| sys::describe(&error))?;
    let documents = yaml::documents(&text).unwrap_or_default();
    let version = (documents.first().and_then(|meta| meta.text_at(&["version"])))
        .ok_or("it has no `version`, so Pulumi refuses the backend; `version: 1` is usual")?;
    let number = version.parse::<f64>().ok().filter(|number| *number >= 0.0);
    Ok(number.map_or(u32::MAX, |number| number as u32))
}
