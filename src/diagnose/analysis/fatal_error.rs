//! Decides which findings explain the error that ended the Pulumi run in a log.

use crate::core::Severity;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Evidence, Finding};
use crate::logs::facts::{Log, LogMessageKind, LogQuote};

/// Sets `explains_fatal_error` on findings that may describe why the Pulumi run failed, even though
/// they do not quote the run's final error. This applies when the log has no final error, or only a
/// generic one such as "update failed", because the real cause may then be on any other line.
pub fn mark_possible_causes_of_log_error(findings: &mut [Finding], log: &Log) {
    let may_be_cause = |quote: &LogQuote| match log.fatal_error_in_same_log(quote) {
        Some(error) => {
            error.is_symptom_of_another_failure && quote.message_kind != LogMessageKind::Warning
        }
        None => true,
    };
    for finding in findings {
        let mut quotes = finding.evidence.iter().filter_map(Evidence::as_log_quote);
        finding.explains_fatal_error |=
            finding.severity == Severity::Error && quotes.any(may_be_cause);
        finding.explains_fatal_error &= finding.code != Code::HarmlessMessage;
    }
}

/// Whether any finding explains the error that ended the Pulumi run.
///
/// If the log has no such error, it is enough for a finding to quote a line of the log, even if the
/// finding only says that the line is harmless (`harmless-message`).
pub fn is_log_error_explained(findings: &[Finding], log: &Log) -> bool {
    let mut candidates = findings.iter().filter(|it| it.code != Code::NotPulumi);
    candidates.any(|it| it.explains_fatal_error || log.fatal_errors.is_empty() && it.is_from_log())
}

/// If no finding explains the log's error, downgrades all findings to notes, so that none is
/// mistaken for the cause.
pub fn downgrade_findings_if_cause_unknown(findings: &mut [Finding], log: &Log) {
    if log.fatal_errors.is_empty() || is_log_error_explained(findings, log) {
        return;
    }
    for finding in findings.iter_mut().filter(|it| it.severity > Severity::Note) {
        finding.severity = Severity::Note;
        finding.deduplication_role = DeduplicationRole::UnrelatedToLoggedError;
        let remark = "There is no evidence that this problem caused the error that ended the run.";
        finding.evidence.push(Evidence::Sentence(remark.into()));
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::checks::scenario::Scenario;

    const PATH_WARNING_LINE: &str =
        "warning: using pulumi-resource-acme from $PATH at /opt/pulumi-resource-acme\n";
    const LOCK_ERROR_LINE: &str = "error: the stack is currently locked by 1 lock(s).\n";

    #[test]
    fn only_a_finding_that_explains_the_last_error_ranks_first() {
        let after = |first: &str, last: &str| {
            Scenario::from_log(&format!("{first}{last}")).run_all_checks_and_summarize()
        };
        assert_eq!(after(PATH_WARNING_LINE, ""), "warning plugin-shadowed");
        assert_eq!(
            after(PATH_WARNING_LINE, LOCK_ERROR_LINE),
            "error stack-locked, warning plugin-shadowed"
        );
        assert_eq!(after(PATH_WARNING_LINE, "error: it is odd"), "note plugin-shadowed");
        assert_eq!(after(LOCK_ERROR_LINE, "error: it is odd"), "note stack-locked");
        assert_eq!(after(LOCK_ERROR_LINE, "error: update failed"), "error stack-locked");
    }
}
