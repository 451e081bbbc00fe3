//! Where one state may be, once directories and backends have been searched.

use std::path::{Path, PathBuf};

use super::in_backend;
use super::live::Pulumi;
use super::place::Place;
use crate::core::sys::System;
use crate::core::sys::archive::Archive;
use crate::core::sys::decode::Stream;
use crate::input::facts::Backend;
use crate::state::facts::Stack;
use crate::state::read::StateError;

pub enum Content {
    /// Named by the user or by a backend, so it must be a state.
    State(PathBuf, Option<Identity>),
    /// Met in a directory, so it may be anything.
    Candidate(PathBuf),
    Stream(Stream<'static>),
    Live(String),
    /// One that has been read already.
    Archive(Box<Archive>),
}

/// What is known of a stack from where it was found.
#[derive(Clone, Default)]
pub struct Identity {
    pub backend: Option<Backend>,
    /// The stack's name for `--stack`.
    pub full_name: Option<String>,
    pub is_live: bool,
}

impl Content {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::State(path, _) | Self::Candidate(path) => Some(path),
            Self::Stream(_) | Self::Live(_) | Self::Archive(_) => None,
        }
    }

    pub fn identity(&self, system: &dyn System) -> Identity {
        let named = |full_name, is_live| Identity { backend: None, full_name, is_live };
        match self {
            Self::State(_, Some(identity)) => identity.clone(),
            Self::State(path, None) => match Place::of(system, path) {
                Some(place) => Identity {
                    backend: in_backend::describe(system, &place),
                    ..named(Some(place.full_name()), false)
                },
                None => Identity::default(),
            },
            Self::Live(name) => named(Some(name.clone()), true),
            Self::Candidate(_) | Self::Stream(_) | Self::Archive(_) => Identity::default(),
        }
    }

    /// Gives its bytes to `parse`.
    pub fn open<T>(
        self,
        system: &dyn System,
        pulumi: &Pulumi,
        parse: impl FnOnce(Stream) -> Result<T, StateError>,
    ) -> Result<T, StateError> {
        match self {
            Self::State(path, None) if !system.is_file(&path) => {
                parse(system.opened().watch(system.open(&path)?))
            }
            Self::State(path, _) | Self::Candidate(path) => parse(system.open(&path)?),
            Self::Stream(source) => parse(source),
            Self::Archive(_) => Err(StateError::Archive),
            Self::Live(name) => pulumi.export(&name, parse).map_err(StateError::Io)?,
        }
    }
}

impl Identity {
    pub fn give_to(&self, stack: &mut Stack) {
        if self.is_live && stack.name.is_none() {
            // The export of a stack that was never deployed does not name it.
            stack.name.clone_from(&self.full_name);
        }
        Self { backend: stack.backend, full_name: stack.full_name, is_live: stack.is_live } =
            self.clone();
    }
}
