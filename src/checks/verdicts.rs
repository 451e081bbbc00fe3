//! Messages that say what is wrong, whose signatures carry their own findings.

use super::Case;
use crate::base::Severity;
use crate::facts::{Sign, Symptom};
use crate::knowledge::signatures::{SIGNATURES, Verdict};
use crate::report::{Finding, Fix};

pub fn check(case: &Case) -> Vec<Finding> {
    let has = |id: &str| case.paste.symptoms.iter().any(|symptom| symptom.signature == id);
    let counts = |symptom: &&Symptom| {
        !symptom.field("unless").is_some_and(has) && symptom.field("only_with").is_none_or(has)
    };
    let mut findings = Vec::new();
    for symptom in case.paste.all(Sign::Verdict).filter(counts) {
        for signature in SIGNATURES.iter().filter(|signature| signature.id == symptom.signature) {
            let verdicts = signature.verdicts.iter();
            findings
                .extend(verdicts.map(|it| finding(case, symptom, it).reference(&signature.source)));
        }
    }
    findings
}

fn finding(case: &Case, symptom: &Symptom, verdict: &Verdict) -> Finding {
    let fill = |template: &str| {
        symptom.fields.iter().fold(template.to_owned(), |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), value)
        })
    };
    let command = (!verdict.command.is_empty())
        .then(|| case.shell().command(verdict.command.iter().map(|word| fill(word))));
    let finding = Finding::seen(verdict.code, symptom, fill(&verdict.message))
        .confidence(verdict.confidence)
        .fixes([Fix { text: fill(&verdict.fix), command }])
        .ask(verdict.ask.as_deref().map(fill));
    Finding { severity: verdict.severity.unwrap_or(Severity::Error), ..finding }
}
