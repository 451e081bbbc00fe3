//! Turns the data read from one machine, one project and its stacks into findings. This module
//! reads no files, so a command can call it repeatedly, for example once for each project.

mod analyse;
pub mod cache_usage;
pub mod changes;
pub mod fatal_error;
pub mod fix_order;
pub mod focus;
mod guessed_versions;
pub mod history;
pub mod ignore;
mod merge;
pub mod monorepo;
mod not_checked;
pub mod only;
pub mod preview;
pub mod references;
pub mod rehearsal_plugins;
mod replace;
pub mod requests;
mod resolve;
mod status;
mod unchecked_reason;
mod verdict;

pub use analyse::{Analysis, PluginWithStatus, analyse};
pub use ignore::{Ignore, IgnoreSummary};
pub use resolve::unique_stack_names;
pub use verdict::{InputReadStatus, StackUpgradeVerdict, find_stacks_blocked_from_updating};
