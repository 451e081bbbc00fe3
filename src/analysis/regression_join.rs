//! A known mechanism outranks "A works, B fails", and still names A as the way back.

use crate::advice::Step;
use crate::base::{Confidence, Severity};
use crate::finding::{Finding, Role};

pub fn apply(findings: &mut Vec<Finding>) {
    let Some(at) = findings.iter().position(|it| it.role == Role::Regression) else { return };
    let explains = |it: &Finding| {
        it.is_seen()
            && it.severity == Severity::Error
            && it.confidence >= Confidence::Likely
            && !matches!(it.role, Role::Regression | Role::LastResort | Role::GuessFromPluginExit)
    };
    if findings.iter().any(explains) {
        let Finding { plugin, wanted, .. } = findings.remove(at);
        if let Some((cause, works)) = findings.iter_mut().find(|it| explains(it)).zip(wanted) {
            let name = plugin.as_deref().unwrap_or("release");
            let text = format!("Or go back to {name} {works}, which the text says works.");
            cause.fix.push(Step::alternative(text));
        }
    }
}
