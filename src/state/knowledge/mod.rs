//! What providers' settings and ids mean, and the questions that can be asked of a stored resource.

pub mod health;
mod question;

pub use question::{Condition, Question, Shape};
