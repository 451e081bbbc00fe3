//! Snapshots: the facts of a machine, a project and its stacks, saved to be judged elsewhere.

mod file;
mod masking;
mod old_answers;
mod path_mask;

use file::Fields;
pub use file::{KEY, Snapshot};
