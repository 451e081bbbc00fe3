//! An in-memory `System` that has files, but no environment variables, links or programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, Cursor, ErrorKind};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::program::ProgramLauncher;
use super::system::{
    FileKind, Metadata, SeekableReader, System, WalkAction, WalkEntry, WalkError, WalkOptions,
    WalkVisitor,
};

/// An in-memory file tree. Its root is also the working directory.
pub struct InMemorySystem {
    root: Node,
}

enum Node {
    File(Bytes),
    Directory(BTreeMap<OsString, Node>),
}

impl InMemorySystem {
    /// Builds the file tree. If two files have the same path, the later one replaces the earlier
    /// one.
    pub fn new(files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>) -> Self {
        let mut root = Node::Directory(BTreeMap::new());
        for (path, bytes) in files {
            let names = path_components(&path);
            if !names.is_empty() && names.len() <= MAX_DIRECTORY_DEPTH {
                *names.into_iter().fold(&mut root, Node::get_or_create_child) =
                    Node::File(bytes.into());
            }
        }
        Self { root }
    }

    fn find_node(&self, path: &Path) -> io::Result<&Node> {
        if path.as_os_str().is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        path_components(path).iter().try_fold(&self.root, |node, name| match node {
            Node::Directory(children) => children.get(name).ok_or(ErrorKind::NotFound.into()),
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        })
    }
}

/// Files nested deeper than this are ignored, because walking and dropping the tree are both
/// recursive.
const MAX_DIRECTORY_DEPTH: usize = 256;

/// The components of a path, starting at the root. Each `..` removes the previous component, if
/// there is one. A drive letter is ignored.
fn path_components(path: &Path) -> Vec<OsString> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_owned()),
            Component::ParentDir => drop(names.pop()),
            Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
        }
    }
    names
}

impl Node {
    /// Returns the named child, creating it as a directory if it is missing. If this node is a
    /// file, it is first replaced by a directory.
    fn get_or_create_child(&mut self, name: OsString) -> &mut Self {
        let empty = || Self::Directory(BTreeMap::new());
        match self {
            Self::Directory(children) => children.entry(name).or_insert_with(empty),
            Self::File(_) => {
                *self = empty();
                self.get_or_create_child(name)
            }
        }
    }

    fn file_kind(&self) -> FileKind {
        match self {
            Self::File(_) => FileKind::File,
            Self::Directory(_) => FileKind::Directory,
        }
    }

    fn walk(&self, path: &Path, depth: usize, options: WalkOptions, visit: &mut WalkVisitor) {
        let next = visit(Ok(WalkEntry { path: path.into(), kind: self.file_kind(), depth }));
        if let Self::Directory(children) = self
            && next == WalkAction::Continue
            && depth < options.max_depth
        {
            for (name, child) in children {
                child.walk(&path.join(name), depth + 1, options, visit);
            }
        }
    }
}

impl System for InMemorySystem {
    fn is_real_machine(&self) -> bool {
        false
    }

    fn working_directory(&self) -> io::Result<PathBuf> {
        Ok("/".into())
    }

    fn environment_variables(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn home_directory_from_passwd(&self) -> Option<PathBuf> {
        None
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn SeekableReader>> {
        match self.find_node(path)? {
            Node::File(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            Node::Directory(_) => Err(ErrorKind::IsADirectory.into()),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let node = self.find_node(path)?;
        let size = if let Node::File(bytes) = node { bytes.len() as u64 } else { 0 };
        Ok(Metadata { kind: node.file_kind(), size, modified: None })
    }

    fn file_kind(&self, path: &Path) -> Option<FileKind> {
        self.find_node(path).ok().map(Node::file_kind)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.find_node(path)?;
        let mut real = OsString::from("/");
        real.push(path_components(path).join(OsStr::new("/")));
        Ok(real.into())
    }

    /// In-memory files have no permissions, so all of them count as executable.
    fn has_execute_permission(&self, path: &Path) -> bool {
        self.is_file(path)
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<OsString>> {
        match self.find_node(directory)? {
            Node::Directory(children) => Ok(children.keys().cloned().collect()),
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        }
    }

    fn walk(&self, root: &Path, options: WalkOptions, visit: &mut WalkVisitor) {
        match self.find_node(root) {
            Ok(node) => node.walk(root, 0, options, visit),
            Err(cause) => {
                visit(Err(WalkError { path: root.into(), cause }));
            }
        }
    }

    fn program_launcher(&self) -> io::Result<&dyn ProgramLauncher> {
        Err(io::Error::new(
            ErrorKind::Unsupported,
            "stackscan cannot run other programs when it works on in-memory files",
        ))
    }
}

/// The debug output omits the files, because they may contain secrets.
impl fmt::Debug for InMemorySystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory").finish_non_exhaustive()
    }
}
