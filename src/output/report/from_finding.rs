//! Converts findings and plugin searches into the types of the public report.

use std::collections::HashSet;

use super::finding::{AliasPair, Finding, Fix, Location};
use super::plugin::Candidate;
use crate::core::remove_duplicates;
use crate::diagnose::advice::{ShellCommandWriter, StacksToFix};
use crate::diagnose::finding::{
    self, Evidence, ExpectedPulumiMessage, MissingAlias, PluginSearchRow,
};
use crate::state::facts::StackId;

pub fn convert_finding_for_report(
    found: finding::Finding,
    stack_names: &[String],
    command_writer: &ShellCommandWriter,
    is_blocked: bool,
) -> Finding {
    let mut paths = found.related_paths;
    remove_duplicates(&mut paths);
    let is_mentioned = |path: &&_| {
        found.evidence.iter().any(|evidence| match evidence {
            Evidence::SentenceWithFilePath(file, _) => file == *path,
            Evidence::Quote(quote) => quote.text.contains(path.as_str()),
            Evidence::Sentence(_) => false,
        })
    };
    let mentioned_paths = paths.iter().filter(is_mentioned).map(ToString::to_string).collect();
    let first_quote = found.evidence.iter().find_map(Evidence::as_log_quote);
    let first_quoted_log_line_position =
        first_quote.map(|quote| (quote.position.log_index, quote.position.line_number));
    let (evidence, evidence_is_log_quote) = unique_evidence_lines(found.evidence);
    let mut resources = found.resources;
    remove_duplicates(&mut resources);
    let steps = command_writer.write_steps(
        &found.fix,
        StacksToFix { stacks: &found.stacks, is_update_blocked: is_blocked },
    );
    let add_alias = |alias: &MissingAlias| Fix {
        snippet: Some(alias.aliases_option_snippet.clone()),
        ..Fix::from_text(&alias.where_to_add_alias)
    };
    let fix = found
        .missing_aliases
        .iter()
        .map(add_alias)
        .chain(steps.into_iter().map(Fix::from_step))
        .collect();
    let alias_pair =
        |alias: MissingAlias| AliasPair { resource: alias.new_urn, alias: alias.old_urn };
    let (predicted_pulumi_message, is_predicted_message_a_warning) =
        match found.predicted_pulumi_message {
            Some(ExpectedPulumiMessage::Warning(text)) => (Some(text), true),
            Some(ExpectedPulumiMessage::Failure(text)) => (Some(text), false),
            None => (None, false),
        };
    Finding {
        code: found.code,
        severity: found.severity,
        confidence: found.confidence,
        plugin: found.plugin,
        wanted: found.expected_version.map(|version| version.to_string()),
        found: found.actual_version.map(|version| version.to_string()),
        message_includes_stack_name: found.message_includes_stack_name && found.stacks.len() == 1,
        stacks: names_of_stacks(found.stacks, stack_names),
        resources,
        paths: paths.iter().map(ToString::to_string).collect(),
        location: found.location.map(|(path, line)| Location { path: path.to_string(), line }),
        message: found.message,
        evidence,
        affects: found.affected_operations_text,
        fix,
        aliases: found.missing_aliases.into_iter().map(alias_pair).collect(),
        origin: found.replacement_reason,
        caused_by: found.replacement_cause_urn,
        ask: found.follow_up_question,
        reference: found.reference_url,
        explains_error: found.explains_fatal_error,
        predicted_pulumi_message,
        is_predicted_message_a_warning,
        plugin_search: found
            .plugin_search_steps
            .iter()
            .map(convert_search_step_for_report)
            .collect(),
        file_excerpt: found.file_excerpt,
        evidence_is_log_quote,
        first_quoted_log_line_position,
        mentioned_paths,
    }
}

/// The evidence without duplicates, and for each line whether it is quoted from a log.
fn unique_evidence_lines(evidence: Vec<Evidence>) -> (Vec<String>, Vec<bool>) {
    let lines = evidence.into_iter().map(|evidence| match evidence {
        Evidence::Sentence(text) | Evidence::SentenceWithFilePath(_, text) => (text, false),
        Evidence::Quote(quote) => (quote.to_string(), true),
    });
    let mut shown = HashSet::new();
    lines.filter(|(text, _)| shown.insert(text.clone())).unzip()
}

pub fn names_of_stacks(stacks: impl IntoIterator<Item = StackId>, names: &[String]) -> Vec<String> {
    stacks.into_iter().map(|StackId(index)| names[index].clone()).collect()
}

pub fn convert_search_step_for_report(step: &PluginSearchRow) -> Candidate {
    Candidate {
        source: step.search_location,
        path: step.path.as_ref().map(ToString::to_string),
        version: step.version.as_ref().map(ToString::to_string),
        verdict: step.outcome.to_string(),
        detail: step.detail.clone(),
        outcome: step.outcome.clone(),
        label: step.label_instead_of_path.clone(),
    }
}

/// Returns the copies of a plugin that a search found. Locations that have no copy are left out.
pub fn plugin_copies_found_by_search(search: &[PluginSearchRow]) -> Vec<Candidate> {
    search
        .iter()
        .filter(|step| step.is_copy_of_plugin)
        .map(convert_search_step_for_report)
        .collect()
}
