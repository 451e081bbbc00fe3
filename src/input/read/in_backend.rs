//! Finds a stack in its self-managed backend, to see what the state alone does not show: its locks,
//! its history, and whether there is a newer state.

use std::path::Path;

use super::history::{self, Wanted};
use super::live::Pulumi;
use super::place::{self, Place, is_legacy, printed};
use super::{locks, login};
use crate::core::sys::System;
use crate::input::facts::Backend;
use crate::state::facts::Stack;

/// `None` if the stack has no checkpoint in the layout that the backend uses.
pub fn describe(system: &dyn System, place: &Place) -> Option<Backend> {
    let checkpoint = place.checkpoint(system)?;
    let version = place::read_meta(system, &place.store.join("meta.yaml")).ok();
    let legacy_layout = is_legacy(&place.stack);
    if matches!((version, legacy_layout), (Some(0), false) | (Some(1), true)) {
        return None;
    }
    let (locks, newest_lock) = locks::read(system, place).unwrap_or_default();
    Some(Backend {
        legacy_layout,
        locks,
        newest_lock,
        unknown_version: version.is_some_and(|version| version > 1),
        store: Some(printed(&place.store)),
        checkpoint: Some(printed(&checkpoint)),
        is_logged_in_elsewhere: false,
    })
}

/// Where the user's `pulumi` keeps the stack that `--stack NAME` means.
pub fn place_of_live(pulumi: &Pulumi, name: &str) -> Option<Place> {
    let login = pulumi.login();
    let store = login.store(pulumi.system, pulumi.backend_url()?)?;
    let mut places = login::places(&store, name, login.project_name.as_deref()).into_iter();
    places.find(|place| describe(pulumi.system, place).is_some())
}

/// The stack that importing this export would replace. No program is run to find it.
pub fn place_of_export(pulumi: &Pulumi, export: &Stack) -> Option<Place> {
    if !pulumi.is_users_machine {
        return None;
    }
    let login = pulumi.login();
    let mut places =
        login::places(pulumi.store()?, export.name.as_ref()?, export.project.as_deref());
    // A legacy backend files a stack by its name alone, so it may be another project's.
    places.retain(|it| {
        !is_legacy(&it.stack) || login.project_name.as_deref() == export.project.as_deref()
    });
    places.into_iter().find(|place| describe(pulumi.system, place).is_some())
}

pub fn place_of(system: &dyn System, stack: &Stack) -> Option<Place> {
    Place::of(system, Path::new(stack.backend.as_ref()?.checkpoint.as_ref()?.as_str()))
}

/// Adds the backend to a stack that was read some other way, and what its history has of the
/// entries that the stack has lost.
pub fn complete(system: &dyn System, pulumi: &Pulumi, stack: &mut Stack) {
    let has_trouble = !stack.faults.is_empty() || !stack.pending.is_empty();
    if stack.is_live {
        let place = stack.full_name.as_ref().and_then(|name| place_of_live(pulumi, name));
        stack.backend = place.and_then(|place| describe(system, &place));
    } else if stack.full_name.is_none() && has_trouble && system.is_a_machine() {
        let backend = place_of_export(pulumi, stack).and_then(|place| describe(system, &place));
        stack.backend = backend.filter(|backend| is_export_of(system, stack, backend));
    }
    if let Some(backend) = stack.backend.as_mut().filter(|_| !stack.is_live) {
        backend.is_logged_in_elsewhere = is_logged_in_elsewhere(pulumi, backend);
    }
    let wanted = Wanted::by(stack);
    if !wanted.absent.is_empty()
        && let Some(place) = place_of(system, stack)
    {
        stack.in_history = history::search(system, &place, &wanted);
    }
}

fn is_logged_in_elsewhere(pulumi: &Pulumi, backend: &Backend) -> bool {
    let Some(store) = backend.store.as_ref().filter(|_| pulumi.system.is_a_machine()) else {
        return false;
    };
    pulumi.login().backend_url.is_some() && pulumi.store().is_none_or(|own| printed(own) != *store)
}

/// Each write gives the manifest a new time, to the nanosecond.
fn is_export_of(system: &dyn System, export: &Stack, backend: &Backend) -> bool {
    let file = backend.checkpoint.as_ref().map(|file| Path::new(file.as_str()));
    let current = file.and_then(|file| history::read_copy(system, file));
    export.written_at.is_some() && current.is_some_and(|it| it.written_at == export.written_at)
}
