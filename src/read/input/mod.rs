//! The inputs of a command: files, directories, backends, streams and live stacks.

mod again;
mod all_stacks;
mod backend;
mod content;
mod directory;
mod hints;
mod history;
mod in_backend;
mod job;
mod live;
mod load;
mod loaded;
mod locks;
mod login;
mod lost;
mod origin;
mod output;
mod place;
mod project_stacks;
mod recovery;
mod unread;
mod unread_stacks;
mod whole;

pub use again::Rereadable;
pub use hints::NameHint;
pub use live::Pulumi;
pub use load::load;
pub use loaded::Loaded;
pub use origin::Input;
pub(crate) use origin::Origin;
pub use output::{Existing, has_urns_of, inspect_output};
pub use recovery::{Currency, Recovery};
pub use unread_stacks::unread_stacks;
pub use whole::load_whole;
