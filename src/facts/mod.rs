//! What the readers learn, as plain owned values. But for [`WholeState`], no fact holds a
//! resource's value or a secret.
//!
//! [`Stack`], [`Machine`] and [`Project`] are also the snapshot format. A new field needs a serde
//! default, and any other change needs a new format number in `read::snapshot`.

mod backend;
mod binary;
mod cli;
pub mod graph;
mod health;
pub mod log;
mod lost;
mod machine;
mod policy;
mod project;
mod rehearsal;
mod rehearsal_part;
mod repair;
mod request;
pub mod signature;
mod stack;
mod unloadable;
mod upgrade;
pub mod urn;
mod whole_state;

pub use backend::*;
pub use binary::*;
pub use cli::*;
pub use health::*;
pub use lost::*;
pub use machine::*;
pub use policy::*;
pub use project::*;
pub use rehearsal::*;
pub use rehearsal_part::*;
pub use repair::*;
pub use request::*;
pub use stack::*;
pub use unloadable::*;
pub use upgrade::*;
pub use whole_state::*;
