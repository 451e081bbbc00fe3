//! `state-integrity`: Pulumi cannot decode or load the state, or cannot open its backend.

use std::collections::BTreeMap;

use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::{Severity, text};
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::{BlockedCommands, Code};
use crate::diagnose::finding::Finding;
use crate::state::facts::{
    DeploymentPart, LoadError, LoadErrorKind, PulumiSpecialValueKind, StackId, StackState,
};

/// The maximum number of fields listed as evidence.
const MAX_LISTED_FIELDS: usize = 10;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, stack) in context.stacks_with_ids() {
        findings.extend(check_backend_meta_yaml_version(context, id, stack));
        let relevant_errors: Vec<_> = stack
            .load_errors
            .iter()
            .filter(|it| cli_recognizes_invalid_field(context, it))
            .collect();
        let can_export = !relevant_errors.iter().any(|it| it.makes_stack_export_fail);
        let mut by_problem = BTreeMap::<_, Vec<_>>::new();
        for error in relevant_errors {
            by_problem
                .entry(StateLoadErrorCategory::from_load_error(error))
                .or_default()
                .push(error);
        }
        for (problem, errors) in by_problem {
            let (problem, edit) = problem.description_and_manual_fix();
            let message = format!("Pulumi cannot load {}: {problem}", context.stack_name(id));
            let steps = if can_export {
                fix_steps::steps_to_edit_state_by_hand(edit)
            } else {
                steps_to_edit_checkpoint_file(edit)
            };
            let more =
                (errors.len() > MAX_LISTED_FIELDS).then_some("More fields have the same problem.");
            findings.push(
                Finding::new(Code::StateIntegrity, Severity::Error, message)
                    .with_blocked_commands(if can_export {
                        BlockedCommands::CommandsThatLoadState
                    } else {
                        BlockedCommands::Everything
                    })
                    .with_stack_named_in_message(id)
                    .with_resources(errors.iter().flat_map(|it| &it.urn))
                    .with_evidence_sentences(
                        errors.iter().take(MAX_LISTED_FIELDS).map(|it| describe_load_error(it)),
                    )
                    .with_evidence_sentences(more)
                    .with_fix_steps(steps),
            );
        }
    }
    findings
}

/// Whether the CLI version in use knows the invalid field. A CLI ignores fields that it does not
/// know, including their contents.
fn cli_recognizes_invalid_field(context: &CheckContext, load_error: &LoadError) -> bool {
    let field = match load_error.location_in_deployment {
        DeploymentPart::PendingOperation(_) => {
            load_error.field.strip_prefix("resource.").unwrap_or(&load_error.field)
        }
        _ => &load_error.field,
    };
    cli_reads_field(context, field)
}

fn cli_reads_field(context: &CheckContext, field: &str) -> bool {
    let cli = context.cli.version.without_prerelease();
    let is_within_field = |name: &str| {
        field.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let first_version_by_field =
        CLI_VERSION_HISTORY.state_format.fields.iter().map(|known| (&known.field, &known.from));
    first_version_by_field
        .chain(&CLI_VERSION_HISTORY.state_format.first_cli_that_reads_feature)
        .all(|(name, from)| !is_within_field(name) || cli >= *from)
}

/// A category of errors that stop Pulumi from loading a state. Each category gets one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum StateLoadErrorCategory {
    InvalidField,
    MalformedValue,
    IncompletePendingOperation,
    MissingProviderId,
    UnknownExtensionRef,
    TextOutsideStateJson,
}

impl StateLoadErrorCategory {
    fn from_load_error(load_error: &LoadError) -> Self {
        match load_error.kind {
            LoadErrorKind::Undecodable(_) | LoadErrorKind::Unusable(_) => Self::InvalidField,
            LoadErrorKind::Malformed(_) => Self::MalformedValue,
            LoadErrorKind::Missing | LoadErrorKind::IdOnComponent => {
                Self::IncompletePendingOperation
            }
            LoadErrorKind::ProviderWithoutId => Self::MissingProviderId,
            LoadErrorKind::UnknownExtension => Self::UnknownExtensionRef,
            LoadErrorKind::ExtraTextAroundState => Self::TextOutsideStateJson,
        }
    }

    fn description_and_manual_fix(&self) -> (&'static str, &'static str) {
        match self {
            Self::InvalidField => (
                "a field has the wrong type or format",
                "change each listed field to the required type or format",
            ),
            Self::MalformedValue => (
                "a secret or another special value, such as an asset, is malformed",
                "restore each listed value from an earlier copy of the state",
            ),
            Self::IncompletePendingOperation => (
                "a pending operation's `resource` has missing fields",
                "remove the incomplete pending operation, but first check in the cloud what that \
                 operation created",
            ),
            Self::MissingProviderId => (
                "a provider has no `id`",
                "set the provider's `id` to a UUID, and put the same UUID at the end of each \
                 `provider` field that refers to it",
            ),
            Self::TextOutsideStateJson => (
                "its checkpoint file contains extra text besides the state",
                "remove the text before and after the state's outermost braces",
            ),
            Self::UnknownExtensionRef => (
                "an `extensionRef` refers to an item that is missing from the state's \
                 `extensions`",
                "restore the missing item in `extensions` from an earlier copy of the state",
            ),
        }
    }
}

fn describe_load_error(load_error: &LoadError) -> String {
    let what = match load_error.kind {
        LoadErrorKind::Undecodable(form) | LoadErrorKind::Unusable(form) => {
            format!("must be {form}")
        }
        LoadErrorKind::Malformed(kind) => format!("contains {}", describe_malformed_value(kind)),
        LoadErrorKind::Missing => "is missing".into(),
        LoadErrorKind::IdOnComponent => "is set, but the resource is not `custom`".into(),
        LoadErrorKind::ProviderWithoutId => {
            "is empty or is the placeholder for an unknown value".into()
        }
        LoadErrorKind::UnknownExtension => "is not a key in `extensions`".into(),
        LoadErrorKind::ExtraTextAroundState => {
            "is in a file that has extra text before or after the state's JSON".into()
        }
    };
    let owner = load_error.urn.as_ref().map(|urn| format!(", in {}", text::shorten(urn, 300)));
    format!("`{}` {what}{}.", load_error.json_path(), owner.unwrap_or_default())
}

fn describe_malformed_value(kind: PulumiSpecialValueKind) -> &'static str {
    match kind {
        PulumiSpecialValueKind::Secret => {
            "an invalid secret, which must have either `ciphertext` or a JSON `plaintext`"
        }
        PulumiSpecialValueKind::Asset => {
            "an asset whose `hash`, `text`, `path` or `uri` is not a string"
        }
        PulumiSpecialValueKind::Archive => {
            "an archive with an invalid `hash`, `path`, `uri` or `assets`"
        }
        PulumiSpecialValueKind::Reference => {
            "a resource reference with an invalid `urn`, `id` or `packageVersion`"
        }
        PulumiSpecialValueKind::Bytes => "an encoded byte string whose `value` field is not base64",
        PulumiSpecialValueKind::Float => {
            "an encoded floating-point number whose `value` field is not a 64-bit hexadecimal \
             number"
        }
        PulumiSpecialValueKind::Unknown => {
            "an object with a type marker (signature) that Pulumi does not recognize"
        }
    }
}

/// Steps for editing a checkpoint file directly, for when Pulumi cannot even export it.
fn steps_to_edit_checkpoint_file(edit: &str) -> Vec<Step> {
    vec![
        Step::text_only(
            "Copy the stack's checkpoint file from `.pulumi/stacks`, or from SST's `app` \
             directory, to a location outside the backend. Pulumi cannot export the state until it \
             is fixed.",
        ),
        Step::text_only(format!(
            "While no update is running, open the original checkpoint file and {edit}. If the \
             file is compressed, decompress it first and compress it again under the same name."
        )),
    ]
}

fn check_backend_meta_yaml_version(
    context: &CheckContext,
    id: StackId,
    stack: &StackState,
) -> Option<Finding> {
    let backend = stack.backend.as_ref().filter(|backend| backend.has_unknown_meta_yaml_version)?;
    if !cli_reads_field(context, "meta.yaml") {
        return None;
    }
    // If the CLI is newer than every version that stackscan knows, it may support this backend
    // version.
    let (severity, verb) = match context.cli.known_version() {
        Some(cli) if *cli > CLI_VERSION_HISTORY.newest => (Severity::Warning, "may reject"),
        _ => (Severity::Error, "rejects"),
    };
    let message = format!("Pulumi {verb} the backend: the `version` in `meta.yaml` is not 0 or 1");
    let finding = Finding::new(Code::StateIntegrity, severity, message)
        .with_blocked_commands(BlockedCommands::Everything)
        .with_stacks([id])
        .with_cause_id((
            "meta.yaml",
            backend.state_directory.as_ref().map(|directory| directory.as_str()),
        ))
        .with_paths(&backend.state_directory.as_ref().map(|directory| directory.join("meta.yaml")))
        .with_fix_step("If a newer version of Pulumi wrote this backend, use that version.")
        .with_alternative_fix(
            "Or back up the backend, and then correct `.pulumi/meta.yaml`. If `stacks` has a \
             directory for each project, set `version: 1`. If the checkpoints are directly in \
             `stacks`, set `version: 0`.",
        );
    Some(finding)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnose::checks::scenario::{Scenario, State, urn};
    use crate::input::facts::StackBackendInfo;

    const ERROR: &str = "error state-integrity";

    fn stack_with_resource(fields: &Value) -> StackState {
        State::with_pinned_provider("acme", "2.4.0").named_queue("a", fields).read()
    }

    fn summary_for_cli(cli: &str, stack: StackState) -> String {
        Scenario::new().stack(stack).cli(cli).finding_summary(check)
    }

    #[test]
    fn finding_shows_the_resource_and_field_but_not_the_value() {
        let finding = Scenario::new()
            .stack(stack_with_resource(&json!({"protect": "hunter2"})))
            .expect_one_finding(check);
        assert_eq!(finding.resources, [urn("a")]);
        let all = format!("{finding:?}");
        assert!(all.contains("`resources[2].protect` must be true") && !all.contains("hunter2"));
    }

    #[test]
    fn invalid_field_is_an_error_only_if_the_cli_reads_it() {
        for (fields, before, from) in [
            (json!({"taint": 1}), "3.191.0", "3.192.0"),
            (json!({"stackTrace": [{"sourcePosition": 1}]}), "3.194.0", "3.195.0"),
            (json!({"customTimeouts": {"read": "5m"}}), "3.245.0", "3.246.0"),
            (json!({"extensionRef": "gone"}), "3.248.0", "3.249.0"),
        ] {
            assert_eq!(
                [
                    summary_for_cli(before, stack_with_resource(&fields)),
                    summary_for_cli(from, stack_with_resource(&fields))
                ],
                ["", ERROR]
            );
        }
    }

    #[test]
    fn a_checkpoint_that_cannot_be_exported_is_edited_in_place() {
        let has_commands = |stack| {
            Scenario::new()
                .stack(stack)
                .expect_one_finding(check)
                .fix
                .iter()
                .any(|step| step.command.is_some())
        };
        let mut stack = stack_with_resource(&json!({"protect": 1}));
        assert!(has_commands(stack.clone()));
        stack.load_errors[0].makes_stack_export_fail = true;
        assert!(!has_commands(stack));
    }

    #[test]
    fn backend_with_unknown_version_is_rejected() {
        let stack = |unknown_version| StackState {
            backend: Some(StackBackendInfo {
                has_unknown_meta_yaml_version: unknown_version,
                ..StackBackendInfo::default()
            }),
            ..StackState::default()
        };
        assert_eq!(summary_for_cli("3.200.0", stack(true)), ERROR);
        assert_eq!(summary_for_cli("3.200.0", stack(false)), "");
        assert_eq!(summary_for_cli("3.50.0", stack(true)), "");
        assert_eq!(summary_for_cli("9.0.0", stack(true)), "warning state-integrity");
    }
}
