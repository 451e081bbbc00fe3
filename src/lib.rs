//! Works out which plugin binary Pulumi will really run, why it warns or fails, and how to fix it.
//!
//! Each command of the `stackscan` program that reads evidence is one function. Most give a
//! [`Report`]; [`snapshot`] gives a [`Snapshot`], and [`repair()`] a [`Repaired`], which holds a
//! report. An input that cannot be read is an entry in the report, not an error.
//!
//! ```
//! use stackscan::{Code, Format, Input, MachineSource, Options, Style};
//!
//! let mut options = Options::default();
//! options.machine = Some(MachineSource::File("testdata/example/machine.json".into()));
//! let report = stackscan::scan(vec![Input::path("testdata/example/out.json")], &options)?;
//!
//! let finding = &report.findings[0];
//! assert_eq!(finding.code, Code::PluginShadowed);
//! assert_eq!(finding.found.as_deref(), Some("5.9.2"));
//! assert_eq!(report.exit_status(), 1);
//! print!("{}", stackscan::render(&report, Format::Text, &Style::default()));
//! # Ok::<(), stackscan::Error>(())
//! ```

mod advice;
mod analysis;
mod base;
mod checks;
mod commands;
mod facts;
mod finding;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod knowledge;
mod kustomize;
mod lookup;
mod read;
mod render;
mod repair;
mod report;
mod sys;

pub use analysis::Ignore;
pub use base::{
    ChangeKind, Code, Confidence, ParseError, Platform, Severity, Source, Verdict, Version,
};
#[doc(hidden)]
pub use commands::maintenance;
pub use commands::{
    Error, FailOn, MachineSource, Options, Repair, Repaired, Upgrade, diff, explain, kustomize,
    plugins, repair, role_of, scan, snapshot, upgrade, which,
};
pub use facts::{Kind, Target};
pub use kustomize::KustomizeFlags;
pub use read::input::Input;
pub use read::role::FileRole;
pub use read::snapshot::Snapshot;
pub use render::{Format, Style, render};
pub use repair::EditKind;
pub use report::{
    CachedPlugin, Candidate, Change, Download, Edit, Finding, Fix, InputError, JudgedBy, Location,
    NamedPlugin, Plugin, Provider, Rehearsal, Report, Resolution, Stack, Understood,
};
#[cfg(all(unix, feature = "processes"))]
pub use sys::stop_programs;
