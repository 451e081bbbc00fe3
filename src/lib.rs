//! Works out which plugin binary Pulumi will really run.
#![allow(dead_code, unused_imports)]
mod base;
mod facts;
mod knowledge;
mod read;
mod sys;
