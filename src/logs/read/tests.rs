use std::collections::BTreeSet;

use proptest::prelude::*;

use super::collector::{CHUNK_SIZE_BYTES, CHUNKS_PER_BATCH};
use super::matcher::{LogRuleMatch, RuleMatcher};
use super::*;
use crate::core::VersionRange;
use crate::logs::facts::{Event, NamedCaptures, PluginExitedAtStartup, VersionWarning};
use crate::logs::knowledge::phrase;
use crate::logs::knowledge::rules::{LOG_RULES, LogRule};

const WARNING: &str =
    "warning: resource plugin acme is expected to have version >=2.4.0, but has 2.1.0; the wrong";

fn rule_matches_in(text: &str) -> Vec<LogRuleMatch> {
    RuleMatcher::with_known_bugs(&KnownBugs::default()).find_rule_matches(
        &clean::clean_log_text(text.as_bytes(), 1),
        true,
        |_| false,
    )
}

/// Returns the captures of each match of `rule` in `text`.
fn captures_for_rule(rule: &LogRule, text: &str) -> Vec<NamedCaptures> {
    let matcher = RuleMatcher::with_known_bugs(&KnownBugs::default());
    let text = clean::clean_log_text(text.as_bytes(), 1);
    let matches = matcher
        .find_rule_matches(&text, true, |pattern| matcher.rule_for_pattern(pattern).id != rule.id);
    matches.into_iter().map(|it| it.captures).collect()
}

#[test]
fn every_rule_is_complete_and_refers_only_to_existing_rules() {
    let count = |id: &str| LOG_RULES.iter().filter(|it| *it.id == *id).count();
    for rule in LOG_RULES.iter() {
        let id = &rule.id;
        assert!(count(id) == 1 && rule.source.starts_with("https://"), "{id}");
        assert!(!rule.examples.is_empty() && !rule.near_miss.is_empty(), "{id}");
        assert!(
            rule.phrases
                .iter()
                .all(|it| phrase::find_prefilter_substring(it).len() >= 4 && !it.ends_with('}')),
            "{id}"
        );
        let Some(finding) = &rule.finding else { continue };
        let conditions = finding.with.iter().chain(&finding.unless).flat_map(|it| it.split('|'));
        conditions
            .for_each(|it| assert!(it.starts_with("pulumi ") || count(it) == 1, "{id}: {it}"));
        assert!(finding.versions.values().all(|it| VersionRange::parse(it).is_some()), "{id}");
    }
    for bug in KnownBugs::default().all() {
        assert!(
            bug.log.is_empty() && bug.log_rule_ids().iter().all(|it| count(it) == 1),
            "{}",
            bug.id
        );
    }
}

#[test]
fn every_phrase_and_pattern_is_used_by_an_example() {
    let is_unused = |pattern: &&patterns::RulePattern| {
        let (regex, _) = pattern.compiled_regexes();
        let is_in = |example: &String| {
            regex.as_ref().unwrap().is_match(&clean::clean_log_text(example.as_bytes(), 1).text)
        };
        !pattern.rule.examples.iter().any(is_in)
    };
    let all = patterns::all_rule_patterns(&KnownBugs::default());
    assert_eq!(
        Vec::from_iter(all.iter().filter(is_unused).map(|it| &it.pattern_text)),
        Vec::<&String>::new()
    );
    assert_eq!(
        all.len(),
        LOG_RULES.iter().map(|it| it.phrases.len() + it.patterns.len()).sum::<usize>()
    );
}

/// The near misses of rules that have a finding are tested in `diagnose::checks::log::rule`,
/// because they may depend on the finding's conditions.
#[test]
fn every_example_matches_and_no_near_miss_does() {
    let mut wrong = Vec::new();
    for rule in LOG_RULES.iter() {
        let first = captures_for_rule(rule, &rule.examples[0]).into_iter().next();
        if first.is_none_or(|it| !rule.captures.is_empty() && it != rule.captures)
            || rule
                .examples
                .iter()
                .any(|it| parse_log_text(it).first_match_of_rule(&rule.id).is_none())
            || rule.finding.is_none() && !captures_for_rule(rule, &rule.near_miss).is_empty()
        {
            wrong.push(&rule.id);
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_healthy_run_has_only_progress_events() {
    let log = parse_log_text(include_str!("../../../testdata/logs/healthy.log"));
    let is_problem = |it: &&crate::logs::facts::LogEvent| !it.event.is_only_informational();
    let rules = BTreeSet::from_iter(log.events.iter().filter(is_problem).map(|it| &*it.rule_id));
    assert_eq!(Vec::from_iter(rules), ["install-started", "operation-ended"]);
    assert!(log.fatal_errors.is_empty());
}

#[test]
fn the_first_example_gives_the_same_captures_at_any_width() {
    let mut wrong = Vec::new();
    for rule in LOG_RULES.iter().filter(|rule| rule.examples[0].is_ascii()) {
        let example = &rule.examples[0];
        let wrap = |width| {
            let pieces = example.lines().flat_map(|line| line.as_bytes().chunks(width));
            pieces.map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n")
        };
        let expected = captures_for_rule(rule, example);
        // Checks compare the fields of events, so those must be exact however the text is wrapped.
        let widths = if rule.captures.is_empty() { 37..38 } else { 8..example.len() };
        wrong.extend(widths.map(wrap).find(|it| captures_for_rule(rule, it) != expected));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn json_escapes_are_decoded_but_windows_paths_are_kept() {
    let json =
        r#"{"error":"a\nplugin acme is expected to have version \u003e=2.4.0,\tbut has ;\n"}"#;
    assert_eq!(
        parse_log_text(json).first_event_of_type::<VersionWarning>().unwrap().wanted.to_string(),
        "2.4.0"
    );
    for path in [r"C:\new\tools", r"C:\\new\\tools"] {
        let found =
            parse_log_text(&format!(r"could not read plugin [{path}\\pulumi-resource-acme.exe]"));
        assert_eq!(
            found.first_event_of_type::<PluginExitedAtStartup>().unwrap().file.path_in_log,
            r"C:\new\tools\pulumi-resource-acme.exe"
        );
    }
}

#[test]
fn a_message_near_a_chunk_boundary_is_found_once_on_the_right_line() {
    for lines in [
        CHUNK_SIZE_BYTES / 10 - 5,
        CHUNK_SIZE_BYTES / 10 - 500,
        CHUNK_SIZE_BYTES * (CHUNKS_PER_BATCH + 1) / 10,
    ] {
        let log = parse_log_text(&format!(
            "{}{WARNING}\n{}",
            "123456789\n".repeat(lines),
            "x\n".repeat(9000)
        ));
        let found: Vec<_> = log
            .events_of_type::<VersionWarning>()
            .map(|it| it.quote.position.line_number)
            .collect();
        assert_eq!(found, [lines + 1]);
    }
}

#[test]
fn a_wrapped_credential_is_still_masked() {
    let log = "403 HTTP error fetching plugin from https://me:s3c\nret@example.com/pulumi-resource-a-v1.0.0-linux-amd64.tar.gz";
    assert!(!format!("{:?}", parse_log_text(log)).contains("s3c"));
}

fn quotes_in_log(text: &str) -> Vec<String> {
    parse_log_text(text)
        .events
        .into_iter()
        .filter(|it| !it.quote.text.is_empty() && !matches!(it.event, Event::GenericRuleMatch(_)))
        .map(|logged| logged.quote.text.to_string())
        .collect()
}

#[test]
fn a_panic_is_quoted_up_to_its_first_unknown_word() {
    for value in ["swordfish", "aws:secretKey: x", "hvs.abc", "{V:x}", "123456"] {
        let line = format!("panic: fatal: An assertion has failed: {value}");
        assert_eq!(quotes_in_log(&line)[0], "panic: fatal: An assertion has failed: ...");
    }
    for line in [
        "panic: interface conversion: interface {} is string, not *asset.Asset",
        "panic: runtime error: index out of range [3] with length 2",
    ] {
        assert_eq!(quotes_in_log(line)[0], line);
    }
}

#[test]
fn a_quote_contains_whole_words_and_paths() {
    for line in [
        "using pulumi-resource-acme from $PATH at /opt/bin/pulumi-resource-acme",
        "error downloading provider: Get \"https://example.com/a\": dial tcp 10.0.0.1",
        "github.com/example/pulumi-acme/provider/pkg.(*Queue).Check",
    ] {
        assert_eq!(quotes_in_log(line), [line]);
    }
}

#[test]
fn a_powershell_error_record_does_not_split_a_message() {
    let log = "pulumi : flag provided but not defined: -root\nAt line:1 char:1\n+ pulumi up 2>&1\n+ ~~~~\n    \
        + CategoryInfo : NotSpecified: (flag provided but not defined: -r...:String) [], RemoteException\n    \
        + FullyQualifiedErrorId : NativeCommandError\n \nVersion 3.92.0\nGo Version go1.21.1\n";
    let plain = "flag provided but not defined: -root\nVersion 3.92.0\nGo Version go1.21.1\n";
    let all = |text| {
        Vec::from_iter(
            rule_matches_in(text).into_iter().map(|it| (it.log_event.rule_id, it.captures)),
        )
    };
    assert_eq!(all(log), all(plain));
}

#[test]
fn a_version_on_the_last_line_is_read() {
    for end in ["", "\n", "\r\n\n"] {
        assert!(
            parse_log_text(&format!("Pulumi Version: v3.34.0{end}"))
                .first_match_of_rule("version-label")
                .is_some()
        );
    }
}

proptest! {
    #![proptest_config(crate::core::proptest_config(256))]

    #[test]
    fn noise_around_a_message_neither_hides_it_nor_panics(
        noise in "([\\x00-\\x7fé\u{a0}]|\\\\u00|\u{1b}\\[|\n|panic: fatal|KIND NAME VERSION){0,40}",
    ) {
        let found = parse_log_text(&format!("{noise}\n.\n\n{WARNING}\n{noise}"));
        prop_assert!(found.first_match_of_rule("expected-version").is_some());
    }
}

#[test]
fn a_stack_is_identified_only_when_the_error_clearly_belongs_to_it() {
    let stack = |text: &str| {
        parse_log_text(text).stack_if_exactly_one_mentioned().and_then(|stack| stack.full_name)
    };
    let locked = "error: the stack is currently locked by 1 lock(s).\n";
    let lock = "  file:///s/.pulumi/locks/organization/net/prod/5f0c.json: created by ci\n";
    assert_eq!(stack(&format!("Updating (dev):\n{locked}Duration: 1s\n")).as_deref(), Some("dev"));
    assert_eq!(stack(&format!("{locked}{lock}")).as_deref(), Some("organization/net/prod"));
    assert_eq!(stack(&format!("Updating (dev):\nDuration: 1s\n{locked}")), None);
    assert_eq!(stack(&format!("Updating (dev):\n{locked}{lock}")), None);
}
