//! The inputs that the user can pass to a command.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::backend_url::{display_url, is_url};
use super::stack_location::StackLocation;
use crate::core::sys::System;
use crate::core::sys::archive::Archive;
use crate::core::sys::decode::Stream;

/// An input for a command to read: a file, a directory, a stream, or stacks that are fetched by
/// running `pulumi stack export`.
pub struct Input(pub(crate) InputSource);

pub(crate) enum InputSource {
    Path(PathBuf),
    /// The URL of a backend, which may contain credentials.
    Url(String),
    Reader(String, Stream<'static>),
    Archive(Box<Archive>),
    Stack(String),
    AllStacks,
    /// The stacks of the enclosing project, if they can be read without network access.
    ProjectStacks,
}

impl Input {
    /// A file, a zip or tar archive, a self-managed backend or any other directory.
    /// `-` is standard input.
    ///
    /// A backend can also be given by its `file://`, `s3://`, `gs://` or `azblob://` URL. A bucket
    /// is read over the network, with the credentials that Pulumi would use.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if path.as_os_str() == "-" {
            Self::reader("-", io::stdin())
        } else if let Some(url) = path.to_str().filter(|text| is_url(text)) {
            Self(InputSource::Url(url.into()))
        } else {
            Self(InputSource::Path(path))
        }
    }

    /// A stream to read. The report shows `name` as the name of the input.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self(InputSource::Reader(name.into(), Box::new(reader)))
    }

    /// A stack to fetch with `pulumi stack export`. Its secrets stay encrypted.
    pub fn stack(name: impl Into<String>) -> Self {
        Self(InputSource::Stack(name.into()))
    }

    /// Every stack that `pulumi stack ls --all` lists.
    pub fn all_stacks() -> Self {
        Self(InputSource::AllStacks)
    }

    pub(crate) fn is_directory(&self, system: &dyn System) -> bool {
        match &self.0 {
            InputSource::Path(path) => system.is_directory(path),
            InputSource::Url(url) => !display_url(url).contains(".json"),
            _ => false,
        }
    }

    pub(crate) fn file_path(&self) -> Option<&Path> {
        if let InputSource::Path(path) = &self.0 { Some(path) } else { None }
    }

    /// The name to pass to `--stack` for this input, if it is known without reading the state.
    pub(crate) fn stack_name(&self, system: &dyn System) -> Option<String> {
        match &self.0 {
            InputSource::Stack(name) => Some(name.clone()),
            InputSource::Path(path) => {
                Some(StackLocation::from_checkpoint(system, path)?.full_name())
            }
            InputSource::Url(_)
            | InputSource::Reader(..)
            | InputSource::Archive(_)
            | InputSource::AllStacks
            | InputSource::ProjectStacks => None,
        }
    }

    pub(crate) fn name(&self) -> String {
        match &self.0 {
            InputSource::Path(path) => path.display().to_string(),
            InputSource::Url(url) => display_url(url),
            InputSource::Reader(name, _) => name.clone(),
            InputSource::Archive(archive) => archive.root.display().to_string(),
            InputSource::Stack(name) => format!("--stack {name}"),
            InputSource::AllStacks => "--all-stacks".into(),
            InputSource::ProjectStacks => "the project's stacks".into(),
        }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            InputSource::Path(path) => write!(f, "Input::path({path:?})"),
            InputSource::Url(_) => write!(f, "Input::path({:?})", self.name()),
            InputSource::Reader(name, _) => write!(f, "Input::reader({name:?}, ..)"),
            InputSource::Archive(archive) => write!(f, "Input::path({:?})", archive.root),
            InputSource::Stack(name) => write!(f, "Input::stack({name:?})"),
            InputSource::AllStacks => f.write_str("Input::all_stacks()"),
            InputSource::ProjectStacks => f.write_str(&self.name()),
        }
    }
}
