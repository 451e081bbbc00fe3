//! The inputs of a command: files, directories, backends, streams and live stacks.

mod all_stacks;
mod backend;
mod content;
mod directory;
mod hints;
mod live;
mod load;
mod loaded;
mod origin;
mod unread;

pub use live::Pulumi;
pub use load::load;
pub use loaded::Loaded;
pub use origin::Input;
pub(crate) use origin::Origin;
