//! `checkpoint-lost`: a backend's checkpoint is empty, cut short or gone.

use crate::core::{MachinePath, Severity, text};
use crate::diagnose::advice::{Command, Purpose, Step};
use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;
use crate::input::facts::{CheckpointCopy, Loss, LostCheckpoint};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context.lost.iter().map(finding).collect()
}

fn finding(lost: &LostCheckpoint) -> Finding {
    let state = match lost.loss {
        Loss::Empty => "is empty",
        Loss::CutShort => "is cut short",
        Loss::Damaged => "is damaged",
        Loss::Invalid { .. } => "cannot be parsed",
        Loss::Gone => "is gone, though its history is not",
    };
    let message = format!("The checkpoint of {} {state}", lost.stack);
    let hold = "Run no update, and do not create the stack anew: Pulumi would then create every \
                resource again.";
    let finding = Finding::new(Code::CheckpointLost, Severity::Error, message)
        .steps([Step::say(hold).to(Purpose::Prepare)]);
    if let Loss::Invalid { line, column } = lost.loss {
        return correct_by_hand(finding, lost, line, column);
    }
    let Some(copy) = &lost.copy else {
        return finding.fix(
            "Put back the newest whole copy that you have: from the backend's `.bak`, `history` or \
             `backups`, from the bucket's earlier versions, or from an export.",
        );
    };
    let rival = lost.saved_later.as_ref().map(|later| {
        let text = format!(
            "A file with older content was saved later: {}. If an older export was imported on \
             purpose, put that file back in place of the one below.",
            describe(later)
        );
        Step::say(text).to(Purpose::Prepare)
    });
    finding
        .because(format!("The newest whole copy is {}.", describe(copy)))
        .steps(rival)
        .steps(restore(lost, copy))
}

/// The file is still whole, and may be newer than any copy, so correcting it loses nothing.
fn correct_by_hand(finding: Finding, lost: &LostCheckpoint, line: u64, column: u64) -> Finding {
    let name = lost.file.as_ref().map_or("the checkpoint", |file| file.file_name());
    let mut finding = finding
        .because(format!("The first mistake in {name} is at line {line}, column {column}."))
        .steps(lost.store.clone().map(keep_backend))
        .fix(format!(
            "Open {name} and correct line {line}. Unpack a compressed file first, and pack it \
             again under the same name. Then scan the backend again."
        ));
    if let Some(file) = &lost.file {
        finding = finding.at(file, line as usize);
    }
    match &lost.copy {
        Some(copy) => finding
            .alternative(format!("Or go back to the newest whole copy, {}:", describe(copy)))
            .steps(restore(lost, copy)),
        None => finding,
    }
}

fn keep_backend(store: MachinePath) -> Step {
    Step::run("Keep a copy of the backend.", Command::CopyBackend(store)).to(Purpose::Prepare)
}

fn describe(CheckpointCopy { file, written_at, resources, .. }: &CheckpointCopy) -> String {
    let time = written_at.as_ref().map(|time| format!(", from {time}")).unwrap_or_default();
    format!("{file}{time}, with {}", text::count(*resources, "resource"))
}

fn restore(lost: &LostCheckpoint, copy: &CheckpointCopy) -> Vec<Step> {
    let Some(store) = lost.store.clone() else {
        return vec![Step::say(
            "Unpack the backend, and scan that, for the commands that put the copy back.",
        )];
    };
    let put_back = Command::CopyFile { from: copy.file.clone(), to: copy.checkpoint.clone() };
    let steps = [
        Step::run(
            format!(
                "Put {} in the checkpoint's place. If this directory is the copy of a bucket, do \
                 that in the bucket.",
                copy.file.file_name()
            ),
            put_back,
        ),
        Step::run(
            "Preview, logged in to that backend. What it would create may have been made since \
             that copy, so look in the cloud, and import what is there.",
            Command::PreviewOf(lost.stack.clone()),
        ),
    ];
    [keep_backend(store)].into_iter().chain(steps).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    fn commands(copy: Option<CheckpointCopy>) -> Vec<Command> {
        let store = Some(MachinePath::printed("/state/.pulumi"));
        let lost = LostCheckpoint {
            stack: "dev".into(),
            store,
            loss: Loss::Gone,
            file: None,
            copy,
            saved_later: None,
        };
        Scenario::new().lost(lost).only(check).fix.into_iter().filter_map(|it| it.command).collect()
    }

    #[test]
    fn the_backend_is_copied_before_the_checkpoint_is_put_back() {
        let [file, checkpoint] = ["/dev.json.bak", "/dev.json"].map(MachinePath::printed);
        let copy = CheckpointCopy { file, checkpoint, written_at: None, resources: 3 };
        assert!(matches!(
            commands(Some(copy))[..],
            [Command::CopyBackend(_), Command::CopyFile { .. }, Command::PreviewOf(_)]
        ));
    }

    #[test]
    fn with_no_copy_nothing_is_to_be_run() {
        assert_eq!(commands(None), []);
    }
}
