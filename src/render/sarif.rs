//! The report as a SARIF 2.1.0 log.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::base::{Code, MachinePath};
use crate::report::{Finding, Report};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(report: &Report) -> Value {
    let codes: BTreeSet<_> = report.findings.iter().map(|finding| finding.code).collect();
    let rule = |code: &Code| json!({"id": code, "shortDescription": {"text": code.summary()}, "fullDescription": {"text": code.explanation()}});
    let notification = |level, text: String| json!({"level": level, "message": message(&text)});
    let notifications = (report.errors.iter())
        .map(|error| notification("error", format!("{}: {}", error.source, error.message)))
        .chain(
            report
                .not_checked
                .iter()
                .map(|gap| notification("note", format!("Not checked: {gap}"))),
        )
        .chain(
            report
                .stale_ignores
                .iter()
                .map(|ignore| notification("warning", format!("Stale ignore: {ignore}"))),
        );
    let sources = report.stacks.iter().map(|stack| (&*stack.name, &*stack.source)).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "stackscan",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": codes.iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": notifications.collect::<Value>(),
            }],
            "results": report.findings.iter().map(|finding| result(finding, &sources)).collect::<Value>(),
            "properties": {"ignored": report.ignored},
        }],
    })
}

fn result(finding: &Finding, sources: &HashMap<&str, &str>) -> Value {
    let fixes =
        finding.fix.iter().flat_map(|fix| [Some(&fix.text), fix.command.as_ref()]).flatten();
    let lines = [&finding.message]
        .into_iter()
        .chain(&finding.evidence)
        .chain(fixes)
        .chain(&finding.reference);
    let of_stack = finding.stacks.iter().find_map(|name| sources.get(name.as_str()).copied());
    let place = match &finding.location {
        Some(location) => Some((location.path.as_str(), location.line)),
        None => of_stack.or(finding.paths.first().map(String::as_str)).map(|path| (path, 1)),
    };
    let location = |(path, line): (&str, usize)| json!({"physicalLocation": {"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line.max(1)}}});
    json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": message(&lines.cloned().collect::<Vec<_>>().join("\n")),
        "locations": place.map(location).into_iter().collect::<Value>(),
        "properties": {
            "confidence": finding.confidence, "plugin": finding.plugin,
            "stacks": finding.stacks, "resources": finding.resources,
        },
    })
}

/// In SARIF's plain text, braces are placeholders and brackets make links.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace('[', r"\[").replace(']', r"\]")})
}

fn uri(path: &str) -> String {
    let is_windows = MachinePath::printed(path).is_windows_style();
    let encoded = utf8_percent_encode(&path.replace('\\', "/"), IN_PATH).to_string();
    if is_windows && let Some(share) = encoded.strip_prefix("//") {
        format!("file://{share}")
    } else if is_windows {
        format!("file:///{}", encoded.replacen("%3A", ":", 1))
    } else if encoded.starts_with('/') {
        format!("file://{encoded}")
    } else {
        encoded
    }
}
