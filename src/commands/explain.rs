//! `stackscan explain`.

use super::evidence::{Depth, Evidence};
use super::judge::{self, Brief};
use super::options::{Error, Options, Settings};
use super::requests;
use crate::base::{Known, Severity};
use crate::facts::Paste;
use crate::read::input::Input;
use crate::read::paste;
use crate::report::{NO_MACHINE, Report, View};

const NOTHING_RECOGNISED: &str = "no plugin or version problem is recognised in it. If you expected one, \
    collect the whole output of the failing command, `pulumi about` and `pulumi plugin ls` from the \
    machine where it fails, or a `stackscan snapshot` from there";

/// What caused the errors in pasted logs or bug reports. `states` add evidence.
///
/// When nothing is recognised, the report says so in its `errors` and guesses nothing.
pub fn explain(texts: Vec<Input>, states: Vec<Input>, options: &Options) -> Result<Report, Error> {
    Settings::run(options, |settings| {
        let pasted = paste::read(&*settings.host.system, texts, &settings.releases);
        let mut evidence = Evidence::gather(states, settings, Depth::Remote)?;
        evidence.failures.extend(pasted.failures);
        evidence.gaps.extend(pasted.gaps);
        add_pasted_setup(&mut evidence, &pasted.paste);
        let brief = Brief { paste: pasted.paste, ..Brief::default() };
        let requests = requests::of(&evidence, &brief);
        let (mut report, _) = judge::judge(View::Explain, &mut evidence, requests, &brief);
        // What the text does not show belongs here only if a stack or a file does.
        report.findings.retain(|finding| {
            finding.observed
                || finding.severity > Severity::Note
                    && !(finding.stacks.is_empty() && finding.paths.is_empty())
        });
        if !report.findings.iter().any(|finding| finding.observed) && !pasted.sources.is_empty() {
            report.add_error(pasted.sources.join(", "), NOTHING_RECOGNISED);
        }
        if report.findings.iter().all(|finding| finding.code.area() == crate::base::Area::Kustomize)
        {
            report.not_checked.clear();
            report.judged_by = None;
        }
        report.ignore(&settings.ignores, &[]);
        Ok(report)
    })
}

/// The text describes the run that failed, so its CLI counts before a machine's.
fn add_pasted_setup(evidence: &mut Evidence, pasted: &Paste) {
    let shown = paste::machine(pasted);
    if evidence.machine_name == NO_MACHINE {
        if shown.cache.get().is_some() || shown.cli_version.get().is_some() {
            evidence.machine_name = "the text".into();
        }
        evidence.machine = shown;
    } else {
        let machine = &mut evidence.machine;
        if shown.cli_version.get().is_some() {
            machine.cli_version = shown.cli_version;
        }
        if let (Known::Unknown(_), Known::Is(_)) = (&machine.cache, &shown.cache) {
            machine.cache = shown.cache;
        }
    }
    if evidence.cli.basis != crate::checks::CliBasis::Named {
        evidence.choose_cli(None);
    }
    evidence.cli.operator = paste::operator(pasted);
}
