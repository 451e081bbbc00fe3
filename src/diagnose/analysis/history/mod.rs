//! Works out what each update of a stack changed, and relates that to the stack's current problems.

mod advice;
mod timeline;

pub use advice::add_history_to_findings;
pub use timeline::{
    AnalysedState, StackTimeline, StateLeftByUpdate, TimelineBuilder, TimelineEntry,
};
