//! Rewrites the text of a fix for SST users, by replacing each `pulumi` command in backticks with
//! its SST equivalent. This includes text that the user wrote, such as the advice in a
//! `--known-bad` file.
//!
//! This module changes only prose. The ready-to-paste shell commands that are printed with a fix
//! are rendered in `sst_commands.rs`.

use super::command::Command;
use super::step::{FixStepPurpose, Step, split_into_alternative_fixes};
use crate::core::DeploymentTool;

/// Pairs of a Pulumi command and its SST equivalent. The arguments must match exactly. For example,
/// `pulumi up --target ...` must not become `sst deploy`, which would change every resource.
const SST_EQUIVALENTS: [(&str, &str); 12] = [
    ("pulumi about", "sst version"),
    ("pulumi cancel", "sst unlock"),
    ("pulumi install", "sst install"),
    ("pulumi package add", "sst add"),
    ("pulumi preview", "sst diff"),
    ("pulumi preview --diff", "sst diff"),
    ("pulumi refresh", "sst refresh"),
    ("pulumi stack export", "sst state export"),
    ("pulumi stack ls", "sst state list"),
    ("pulumi up", "sst deploy"),
    ("pulumi up --refresh --run-program", "sst refresh && sst deploy"),
    ("pulumi version", "sst version"),
];
/// Prefixes of the commands, variables and file names that an SST user cannot use. SST sets these
/// variables and writes these files itself.
const PREFIXES_UNUSABLE_IN_SST: [&str; 5] =
    ["pulumi ", "PULUMI_CONFIG_PASSPHRASE", "PULUMI_HOME", "PULUMI_BACKEND_URL", "Pulumi."];
const NO_SST_EQUIVALENT_TEXT: &str =
    "The usual fix uses Pulumi commands or settings that are not available in SST.";

/// Keeps the steps that apply to the tool that the user runs (Pulumi or SST), and rewords them for
/// that tool.
pub fn adapt_steps_to_deployment_tool(
    mut steps: Vec<Step>,
    deployment_tool: DeploymentTool,
) -> Vec<Step> {
    steps.retain(|step| step.only_for_deployment_tool.is_none_or(|only| only == deployment_tool));
    if deployment_tool.is_pulumi() {
        return steps;
    }
    let is_possible_in_sst = |fix: &&[Step]| {
        fix[0].purpose != FixStepPurpose::Alternative
            || split_into_sentences(&fix[0].text).all(|it| reword_sentence_for_sst(it).is_some())
    };
    let reword = |step: &Step| {
        let text = match &step.command {
            Some(Command::UpgradeCoreSdk(_) | Command::ListCoreSdks) => {
                "SST installs the core Pulumi SDK itself, so upgrade SST. If you cannot, pin an \
                 older version of the provider under `providers` in `sst.config.ts`."
                    .into()
            }
            _ => reword_for_deployment_tool(&step.text, deployment_tool),
        };
        Step { text, ..step.clone() }
    };
    split_into_alternative_fixes(&steps).filter(is_possible_in_sst).flatten().map(reword).collect()
}

/// Replaces the `pulumi` commands quoted in `text` with their SST equivalents if `deployment_tool`
/// is SST. Otherwise returns `text` unchanged.
pub fn reword_for_deployment_tool(text: &str, deployment_tool: DeploymentTool) -> String {
    if deployment_tool.is_pulumi() {
        return text.into();
    }
    let reworded = split_into_sentences(text)
        .map(|it| reword_sentence_for_sst(it).unwrap_or(format!("{NO_SST_EQUIVALENT_TEXT} ")));
    let mut reworded: Vec<_> = reworded.collect();
    crate::core::remove_duplicates(&mut reworded);
    reworded.concat().trim_end().into()
}

fn split_into_sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(". ")
}

/// Replaces each `pulumi` command in backticks with its SST equivalent. Returns `None` if the
/// sentence has a command, environment variable or file name in backticks that is not available in
/// SST.
fn reword_sentence_for_sst(sentence: &str) -> Option<String> {
    let reword = |(index, part): (usize, &'_ str)| match SST_EQUIVALENTS
        .iter()
        .find(|(command, _)| *command == part)
    {
        _ if index % 2 == 0 => Some(part.to_owned()),
        Some((_, equivalent)) => Some((*equivalent).into()),
        None => {
            PREFIXES_UNUSABLE_IN_SST.iter().all(|it| !part.starts_with(it)).then(|| part.into())
        }
    };
    Some(sentence.split('`').enumerate().map(reword).collect::<Option<Vec<_>>>()?.join("`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_command_is_translated_or_its_sentence_is_replaced() {
        let text = "Run `pulumi preview --diff`. Then `pulumi up --target URN`. Keep `name`.";
        assert_eq!(reword_for_deployment_tool(text, DeploymentTool::Pulumi), text);
        assert_eq!(
            reword_for_deployment_tool(text, DeploymentTool::Sst),
            format!("Run `sst diff`. {NO_SST_EQUIVALENT_TEXT} Keep `name`.")
        );
    }

    #[test]
    fn all_steps_of_an_alternative_that_sst_cannot_run_are_removed() {
        let steps = vec![
            Step::text_only("Wait."),
            Step::alternative("Or edit `Pulumi.yaml`:"),
            Step::text_only("Remove the option."),
        ];
        assert_eq!(
            adapt_steps_to_deployment_tool(steps, DeploymentTool::Sst),
            [Step::text_only("Wait.")]
        );
    }
}
