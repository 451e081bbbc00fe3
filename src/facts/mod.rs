//! What the readers learn, as plain owned values. No fact holds a resource's value or a secret.
//!
//! [`Stack`], [`Machine`] and [`Project`] are also the snapshot format. A new field needs a serde
//! default, and any other change needs a new format number in `read::snapshot`.

mod binary;
mod machine;
mod paste;
mod project;
mod request;
mod stack;
pub mod urn;

pub use binary::*;
pub use machine::*;
pub use paste::*;
pub use project::*;
pub use request::*;
pub use stack::*;
