//! `stackscan diff`.

use super::collect::{Collected, Depth};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::sys::parallel;
use crate::diagnose::analysis::Analysis;
use crate::diagnose::analysis::changes::{self, Side};
use crate::input::read::Input;
use crate::output::report::{Change, Layout, Report};

/// What differs between two states, directories or snapshots. The report describes `after`, but
/// has only the findings that `before` lacks, or has at a lower severity. It reads this machine
/// only if the options say so.
pub fn diff(before: Input, after: Input, options: &Options) -> Result<Report, Error> {
    let names = [before.name(), after.name()];
    RunConfig::run(options, |config| {
        let sides = parallel::map([before, after], |input| Judged::of(input, config));
        let mut sides = sides.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (old, mut new) = (sides.remove(0), sides.remove(0));
        let comparison = changes::compare(old.side(), new.side());
        let old_problems = comparison.keep_new_findings(&mut new.analysis);
        let Judged { mut collected, analysis, .. } = new;
        collected.failures.splice(..0, old.collected.failures);
        collected.gaps.extend(old.collected.gaps.into_iter().chain(comparison.gaps));
        let changes = comparison.differences.into_iter().map(Change::of).collect();
        let report = collected.report(Layout::Diff, analysis);
        parallel::discard((old.collected.stacks, collected.stacks));
        Ok(Report { changes, sides: names, old_problems, ..report })
    })
}

struct Judged<'s> {
    collected: Collected<'s>,
    analysis: Analysis,
    is_directory: bool,
}

impl<'s> Judged<'s> {
    fn of(input: Input, config: &'s RunConfig) -> Result<Self, Error> {
        let name = input.name();
        let is_directory = input.is_directory(&*config.host.system);
        let mut collected = Collected::gather(vec![input], config, Depth::Roster)?;
        collected.fail_if_stacks_may_be_missing(name);
        let is_of_machine = collected.from_snapshot && collected.stacks.is_empty();
        let requests = collected.subject().requests_or_installed(is_of_machine);
        let mut analysis = collected.inspect_and_analyse(&requests);
        analysis.ignore(&config.ignores, &[], &collected.stacks);
        Ok(Self { collected, analysis, is_directory })
    }

    fn side(&self) -> Side<'_> {
        let Self { collected, analysis, is_directory } = self;
        Side {
            subject: collected.subject(),
            analysis,
            is_single: matches!(&collected.stacks[..], [one] if !is_directory && !one.is_in_archive),
            is_partial: !collected.failures.is_empty(),
        }
    }
}
