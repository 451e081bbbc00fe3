//! Weighs the causes of a language host that dies at once. Up to 3.208 the CLI passes every
//! runtime option as a flag, so either the project is newer than the CLI or the host is not its own.

use super::{Case, cli_too_old};
use crate::base::{Confidence, Version};
use crate::facts::{Kind, Sign, Symptom};
use crate::knowledge::cli::CLI;

pub const WHAT_CAME_BEFORE: &str = "What does Pulumi print just before that error?";

pub struct Suspects<'a> {
    pub symptom: &'a Symptom,
    pub flag: &'a str,
    pub runtime: Option<&'a str>,
    /// The first CLI that knows the option.
    pub needed: Option<&'static Version>,
    pub old_cli: Option<Confidence>,
    pub foreign_host: Option<Confidence>,
}

pub fn dead_host<'a>(case: &Case<'a>) -> Option<&'a Symptom> {
    case.paste.all(Sign::DiedAtStart).rfind(|symptom| symptom.kind() == Kind::Language)
}

pub fn explains_a_dead_host(case: &Case) -> bool {
    !weigh(case).is_empty()
        || [Sign::NeedsCli, Sign::Verdict].into_iter().any(|sign| case.paste.has(sign))
        || cli_too_old::project_kills_the_host(case)
}

pub fn weigh<'a>(case: &Case<'a>) -> Vec<Suspects<'a>> {
    use Confidence::{Certain, Likely, Possible};
    let host = dead_host(case).and_then(Symptom::plugin);
    let on_path = case.paste.all(Sign::OnPath).any(|hit| hit.kind() == Kind::Language);
    let suspects = |symptom: &'a Symptom| {
        let flag = symptom.field("flag")?;
        let mut runtimes =
            CLI.runtimes.iter().filter(|(name, _)| host.is_none_or(|host| host == *name));
        let known =
            runtimes.find_map(|(name, runtime)| Some((name.as_str(), runtime.options.get(flag)?)));
        let needed = known.map(|(_, needed)| needed);
        let (old_cli, foreign_host) = match (needed, case.cli.known()) {
            _ if flag == "root"
                || needed.is_some_and(|needed| *needed <= Version::new(3, 0, 0)) =>
            {
                (None, Some(Likely))
            }
            // Any Go program can print this line.
            (None, _) => (host.map(|_| Likely), None),
            (Some(needed), Some(cli)) if cli < needed => (Some(Certain), None),
            (Some(_), Some(_)) => (Some(Possible), Some(Likely)),
            (Some(_), None) if on_path => (Some(Possible), Some(Likely)),
            (Some(_), None) => (Some(Likely), Some(Possible)),
        };
        let runtime = host.or(known.map(|(name, _)| name));
        old_cli.or(foreign_host).map(|_| Suspects {
            symptom,
            flag,
            runtime,
            needed,
            old_cli,
            foreign_host,
        })
    };
    case.paste.all(Sign::UnknownFlag).filter_map(suspects).collect()
}

impl Suspects<'_> {
    pub fn question(&self) -> Option<&'static str> {
        (self.old_cli.is_some() && self.foreign_host.is_some())
            .then_some("What does `pulumi version` print in the very place where the error occurs?")
    }
}
