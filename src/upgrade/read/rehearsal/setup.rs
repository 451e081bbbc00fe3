//! What a rehearsal needs of the outside world.

use std::time::Duration;

use crate::core::Version;
use crate::core::sys::Host;
use crate::core::sys::program::Programs;
use crate::input::read::Rereadable;

pub struct Setup<'a> {
    pub host: &'a Host,
    pub programs: &'a dyn Programs,
    pub sources: &'a [Rereadable],
    pub cli: &'a Version,
    /// Secrets that the states have in plain text are sent as they are.
    pub with_secrets: bool,
    pub timeout: Duration,
    /// Gets the resources done and their total.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}
