//! Works out which plugin binary Pulumi will really run.
#![allow(dead_code, unused_imports)]
mod base;
mod checks;
mod facts;
mod knowledge;
mod lookup;
mod read;
mod report;
mod sys;
