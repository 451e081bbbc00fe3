//! A stack's state: reading it, what is wrong with it, and repairing it.

pub mod facts;
pub mod knowledge;
pub mod read;
pub mod repair;
