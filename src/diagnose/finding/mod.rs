//! What a check concludes, as typed values. `report` turns it into the released form at the end.

mod builder;
mod parts;

pub use builder::Finding;
pub use parts::{Evidence, Prediction, Reported, Role, SearchStep};
