//! Weighs the two causes of a language host that refuses a flag. Up to 3.208 the CLI passes every
//! runtime option as a flag, so either the project is newer than the CLI or the host is not its own.

use crate::core::knowledge::cli::CLI;
use crate::core::{Confidence, Version};
use crate::diagnose::checks::CheckContext;
use crate::logs::facts::{DiedAtStart, NamesPlugin, OnPath, Quote, Seen, UnknownFlag};
use crate::plugins::facts::Kind;

pub const WHAT_CAME_BEFORE: &str = "What does Pulumi print just before that error?";

/// A flag that a host refused, and how likely each cause is. `None` rules a cause out.
pub struct RefusedFlag<'a> {
    pub quote: &'a Quote,
    pub flag: &'a str,
    pub runtime: Option<&'a str>,
    /// The first CLI that knows the option.
    pub needed: Option<&'static Version>,
    pub old_cli: Option<Confidence>,
    pub foreign_host: Option<Confidence>,
}

/// The last line that shows a language host exiting at once.
pub fn dead_host<'a>(context: &CheckContext<'a>) -> Option<Seen<'a, DiedAtStart>> {
    context.log.all::<DiedAtStart>().rfind(|died| died.file.kind == Kind::Language)
}

pub fn refused_flags<'a>(context: &CheckContext<'a>) -> Vec<RefusedFlag<'a>> {
    context.log.all().map(|refusal| weigh(context, refusal)).collect()
}

fn weigh<'a>(context: &CheckContext<'a>, refusal: Seen<'a, UnknownFlag>) -> RefusedFlag<'a> {
    use Confidence::{Certain, Likely, Possible};
    let flag = &*refusal.event.flag;
    let host = dead_host(context).and_then(|died| died.event.plugin());
    let host_is_on_path = context.log.all::<OnPath>().any(|hit| hit.file.kind == Kind::Language);
    let (owner, needed) = (CLI.runtimes.iter())
        .filter(|(name, _)| host.is_none_or(|host| host == *name))
        .find_map(|(name, runtime)| Some((name.as_str(), runtime.options.get(flag)?)))
        .unzip();
    let every_cli_knows_it =
        flag == "root" || needed.is_some_and(|it| *it <= Version::new(3, 0, 0));
    let (old_cli, foreign_host) = if every_cli_knows_it {
        (None, Some(Likely))
    } else {
        match (needed, context.cli.known()) {
            // Any Go program can print this line, so it takes a dead host to mean anything.
            (None, _) => (host.and(Some(Likely)), None),
            (Some(needed), Some(cli)) if cli < needed => (Some(Certain), None),
            (Some(_), None) if !host_is_on_path => (Some(Likely), Some(Possible)),
            (Some(_), _) => (Some(Possible), Some(Likely)),
        }
    };
    let runtime = host.or(owner);
    RefusedFlag { quote: refusal.quote, flag, runtime, needed, old_cli, foreign_host }
}

impl RefusedFlag<'_> {
    pub fn question(&self) -> Option<&'static str> {
        (self.old_cli.is_some() && self.foreign_host.is_some())
            .then_some("What does `pulumi version` print in the very place where the error occurs?")
    }
}
