//! The list of updates that `history` shows.

use super::Style;
use super::blocks::{ContentBlock, Emphasis, LabelledText};
use crate::core::ChangeKind;
use crate::core::text::{count_with_noun, join_in_backticks, join_with_limit};
use crate::core::urn::Urn;
use crate::output::report::{Change, Report, StackHistory, Update};

const MAX_UPDATES_SHOWN: usize = 20;
/// How many resource or output names are shown by default after a label such as "added".
const MAX_NAMES_SHOWN: usize = 3;
const SHORT_COMMIT_LENGTH: usize = 7;

pub fn blocks_for_update_history(report: &Report, style: &Style) -> Vec<ContentBlock<'static>> {
    let limit = style.list_limit(MAX_UPDATES_SHOWN);
    let (hidden, shown) = report.updates.split_at(report.updates.len().saturating_sub(limit));
    let unread = report.histories.iter().map(|it| it.older_updates).sum();
    let shows_stack_name = report.histories.len() > 1;
    let omissions = [
        describe_unread_updates(unread),
        (!hidden.is_empty()).then(|| {
            format!("Use `-v` to also show {}.", count_with_noun(hidden.len(), "older update"))
        }),
    ];
    let omissions: Vec<_> = omissions.into_iter().flatten().collect();
    let updates = shown.iter().map(|update| render_update_summary(update, shows_stack_name, style));
    let later = report
        .histories
        .iter()
        .filter_map(|it| describe_changes_since_last_update(it, shows_stack_name, style));
    let opening = (!omissions.is_empty()).then(|| ContentBlock::Paragraph(omissions.join(" ")));
    opening.into_iter().chain(updates.chain(later).map(ContentBlock::LabelledText)).collect()
}

pub fn describe_unread_updates(count: usize) -> Option<String> {
    (count > 0).then(|| {
        format!("Pass a higher `--limit` to include {}.", count_with_noun(count, "older update"))
    })
}

pub fn render_update_summary(
    update: &Update,
    shows_stack_name: bool,
    style: &Style,
) -> LabelledText<'static> {
    let mut text = String::new();
    if shows_stack_name {
        text += &format!("{}: ", update.stack);
    }
    text += &describe_update(update);
    let mut details = describe_changes(&update.changes, style);
    match (update.resources, update.loadable) {
        (Some(count), _) if !update.was_compared => {
            details.push(count_with_noun(count, "resource"))
        }
        (None, Some(false)) => {
            details.push("the saved copy of this update's state is damaged".into())
        }
        (None, _) if update.checkpoint.is_none() && update.version.is_none() => {
            details.push("no copy of its state was kept".into());
        }
        (None, _) => details.push("its state was not read".into()),
        _ => {}
    }
    if !update.new_findings.is_empty() {
        details.push(format!("new problem: {}", join_in_backticks(&update.new_findings)));
    }
    if update.resources.is_some() && update.loadable == Some(false) {
        details.push("Pulumi cannot load this state".into());
    }
    labelled_text_with_bullets(
        format_update_time(update),
        emphasis_for_update(update),
        text,
        details,
    )
}

/// Describes how a stack's current state differs from the state that its last recorded update
/// wrote. Returns `None` if there is no difference.
pub fn describe_changes_since_last_update(
    history: &StackHistory,
    shows_stack_name: bool,
    style: &Style,
) -> Option<LabelledText<'static>> {
    let details = describe_changes(history.changes_since_last_update.as_ref()?, style);
    let state = if shows_stack_name {
        format!("the state of {}", history.stack)
    } else {
        "the state".into()
    };
    let text = format!(
        "{state} has changed since its last recorded update. Interrupted updates, imports and \
         state edits are not recorded."
    );
    Some(labelled_text_with_bullets("Later".into(), Emphasis::Warning, text, details))
}

fn labelled_text_with_bullets(
    label: String,
    emphasis: Emphasis,
    text: String,
    details: Vec<String>,
) -> LabelledText<'static> {
    let body = Vec::from_iter((!details.is_empty()).then_some(ContentBlock::Bullets(details)));
    LabelledText { label, emphasis, text, body }
}

/// Formats the time of an update, for example "2026-03-05 09:30 UTC".
pub fn format_update_time(update: &Update) -> String {
    let minute = update.time.as_ref().and_then(|time| time.get(.."2026-03-05T09:30".len()));
    minute.map_or("Unknown time".into(), |minute| format!("{} UTC", minute.replace('T', " ")))
}

/// Summarizes an update, for example "update failed, commit 4f2a9c1 by ci".
pub fn describe_update(update: &Update) -> String {
    let mut text = update.kind.clone().unwrap_or("update".into());
    if let Some(version) = update.version {
        text += &format!(" {version}");
    }
    match update.result.as_deref() {
        Some("succeeded") => {}
        Some(result) => text += &format!(" {result}"),
        None => text += " with no recorded result",
    }
    if let Some(commit) = &update.commit {
        text +=
            &format!(", commit {}", String::from_iter(commit.chars().take(SHORT_COMMIT_LENGTH)));
        text.extend(update.author.iter().map(|author| format!(" by {author}")));
    }
    text
}

pub fn emphasis_for_update(update: &Update) -> Emphasis {
    match update.worst_new_severity {
        _ if update.loadable == Some(false) => Emphasis::Error,
        Some(severity) => severity.into(),
        None if update.result.as_deref() == Some("failed") => Emphasis::Warning,
        None => Emphasis::Plain,
    }
}

/// Describes the changes that an update made. Returns one phrase for each changed version, and one
/// for each group of added, removed or changed resources and outputs.
fn describe_changes(changes: &[Change], style: &Style) -> Vec<String> {
    let mut phrases = Vec::new();
    let mut names_by_verb = Vec::<(&str, Vec<&str>)>::new();
    for Change { kind, subject, before, after, .. } in changes {
        let verb = match (kind, before, after) {
            (ChangeKind::Provider | ChangeKind::WrittenBy, Some(before), Some(after)) => {
                phrases.push(format!("{subject} went from {before} to {after}"));
                continue;
            }
            (ChangeKind::Resource, None, _) => "added",
            (ChangeKind::Resource, _, None) => "removed",
            (ChangeKind::Resource, ..) => "replaced",
            (ChangeKind::Output, None, _) => "outputs added",
            (ChangeKind::Output, _, None) => "outputs removed",
            (ChangeKind::Output, ..) => "outputs changed",
            (ChangeKind::Finding, _, None) => "problems gone",
            _ => continue,
        };
        let urn = Urn::parse(subject).filter(|_| *kind == ChangeKind::Resource);
        // Skip default providers, because their changes are already described as a change of the
        // package's version.
        if urn
            .as_ref()
            .is_some_and(|urn| urn.provider_package().is_some() && urn.name.starts_with("default"))
        {
            continue;
        }
        let name = urn.map_or(subject.as_str(), |urn| urn.name);
        match names_by_verb.iter_mut().find(|(known, _)| *known == verb) {
            Some((_, names)) => names.push(name),
            None => names_by_verb.push((verb, vec![name])),
        }
    }
    let limit = style.list_limit(MAX_NAMES_SHOWN);
    phrases.extend(names_by_verb.into_iter().map(|(verb, names)| {
        let names = names.iter().map(|name| format!("`{name}`"));
        format!("{verb}: {}", join_with_limit(names, limit, |rest| format!("{rest} more")))
    }));
    phrases
}
