//! Messages that say what is wrong, whose signatures carry their own findings.

use crate::advice::{Command, Step};
use crate::base::Severity;
use crate::checks::CheckContext;
use crate::facts::log::{Diagnosed, Seen};
use crate::finding::{Finding, Role};
use crate::knowledge::signatures::{Diagnosis, DiagnosisCommand, SIGNATURES};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let has_matched = |id: &String| context.log.events.iter().any(|it| it.signature == id);
    let mut findings = Vec::new();
    for seen in context.log.all::<Diagnosed>() {
        if let Some(signature) = SIGNATURES.iter().find(|it| it.id == seen.signature)
            && !signature.unless.as_ref().is_some_and(has_matched)
            && signature.only_with.as_ref().is_none_or(has_matched)
        {
            let diagnoses = signature.diagnoses.iter();
            findings.extend(diagnoses.map(|it| finding(seen, it).reference(&*signature.source)));
        }
    }
    findings
}

fn finding(seen: Seen<Diagnosed>, diagnosis: &Diagnosis) -> Finding {
    let fields = [("{file}", &seen.file), ("{object}", &seen.object), ("{plugin}", &seen.plugin)];
    let fill = |template: &str| {
        let known = fields.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        known.fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    };
    let fix = fill(&diagnosis.fix);
    let step = match diagnosis.command {
        None => Step::say(fix),
        Some(DiagnosisCommand::InstallPackages) => Step::run(fix, Command::InstallPackages),
        Some(DiagnosisCommand::ScanKustomization) => Step::run(
            format!(
                "{fix} This names the object and the line; run it in the directory that you \
                 build, with the flags that you build with."
            ),
            Command::ScanKustomization,
        ),
    };
    Finding::seen(diagnosis.code, seen.quote, fill(&diagnosis.message))
        .severity(diagnosis.severity.unwrap_or(Severity::Error))
        .confidence(diagnosis.confidence)
        .role(Role::ExplainsHostExit)
        .plugin(seen.plugin.as_deref())
        .steps([step])
        .ask(diagnosis.ask.as_deref().map(fill))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::scenario::Scenario;

    #[test]
    fn a_capture_fills_the_message() {
        let log = Scenario::of_log("parsing plugin options for 'acme': no folder at path 'x'");
        assert!(log.only(check).message.starts_with("The project takes acme from"));
    }

    #[test]
    fn a_message_that_needs_another_is_silent_alone() {
        let log = Scenario::of_log("It looks like the Pulumi SDK has not been installed.");
        assert_eq!(log.summary(check), "");
    }
}
