//! Why a stack with no error and no warning still cannot be called safe.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::core::Version;
use crate::core::knowledge::catalogue;
use crate::core::knowledge::cli::CLI;
use crate::diagnose::checks::Subject;
use crate::project::facts::Obstacle;
use crate::state::facts::{Provider, Stack, StackGap};
use crate::upgrade::facts::{Uncertainty, UpgradePlan};
use crate::upgrade::knowledge::known_bugs::CLI_PACKAGE;
use crate::upgrade::knowledge::sdk_changes::{self, Record};

const CLI_NAME: &str = "Pulumi";

/// Something that kept the checks from comparing a stack with its target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    /// Some file that the run needed was not read.
    Incomplete,
    OtherProject,
    UsesNoTarget,
    UnreadValues,
    /// The next install brings other versions than those that were read.
    StaleInstall,
    NotRehearsed,
    Inconclusive(Uncertainty),
    Unpinned {
        package: String,
    },
    /// The program may ask for any version of it.
    UnreadSdk {
        package: String,
    },
    /// Only the plugin knows what a major release will replace.
    MajorMove {
        package: String,
        compared_with: Option<Yardstick>,
    },
    UnknownTarget {
        package: String,
        version: Version,
    },
    OtherSchema {
        package: String,
        stated: Version,
    },
}

/// What the stored types and inputs were held against.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Yardstick {
    Schema,
    Sdk,
    Records,
}

pub fn of_stack(subject: Subject, plan: &UpgradePlan, stack: &Stack) -> Vec<Doubt> {
    if plan.from_sdks && !subject.project.is_some_and(|project| project.owns(stack)) {
        return vec![Doubt::OtherProject];
    }
    let mut doubts = Vec::new();
    let lacks_sdks = plan.from_sdks && subject.project.is_some_and(|it| !it.gaps.is_empty());
    let mut uses_a_target = plan.cli.is_some();
    for (name, versions) in stored_versions(stack) {
        if let Some(target) = plan.target_of(name) {
            uses_a_target = true;
            // A rehearsal that fell short says so itself, below.
            if stack.rehearsals.iter().all(|it| it.package != name && it.plugin != name) {
                doubts.extend(of_target(subject, plan, stack, name, target, &versions));
            }
        } else if lacks_sdks
            && versions
                .iter()
                .any(|(it, _)| it.package == name && it.plugin.is_some() && it.resources > 0)
        {
            doubts.push(Doubt::UnreadSdk { package: name.into() });
        }
        uses_a_target |= plan.schemas.contains(name);
    }
    if let Some(cli) = &plan.cli
        && *cli > CLI.newest
        && !subject.known_bugs.user_names(CLI_PACKAGE)
    {
        doubts.push(Doubt::UnknownTarget { package: CLI_NAME.into(), version: cli.clone() });
    }
    let project = subject.project.filter(|project| project.owns(stack));
    let is_stale = project.is_some_and(|it| it.obstacles.iter().any(Obstacle::changes_a_version));
    doubts.extend(is_stale.then_some(Doubt::StaleInstall));
    let is_about_values =
        |gap| matches!(gap, &StackGap::DeepValues { .. } | &StackGap::DeepValuesOfSome);
    doubts.extend(stack.gaps.iter().any(is_about_values).then_some(Doubt::UnreadValues));
    let is_partial = stack.rehearsals.iter().any(|it| !it.not_asked.is_empty());
    doubts.extend(is_partial.then_some(Doubt::NotRehearsed));
    let inconclusive = stack.rehearsals.iter().flat_map(|it| it.inconclusive());
    let uncertainties: BTreeSet<_> = inconclusive.map(|(_, why)| *why).collect();
    doubts.extend(uncertainties.into_iter().map(Doubt::Inconclusive));
    doubts.extend((!uses_a_target).then_some(Doubt::UsesNoTarget));
    doubts
}

/// A provider, with the version that it pins of one package or plugin.
type Stored<'a> = (&'a Provider, Option<&'a Version>);

/// A target may name a parameterized package, or the plugin behind it.
fn stored_versions(stack: &Stack) -> BTreeMap<&str, Vec<Stored<'_>>> {
    let mut stored = BTreeMap::<&str, Vec<_>>::new();
    for provider in stack.all_providers() {
        let of_package = (provider, provider.package_version.as_ref());
        stored.entry(&provider.package).or_default().push(of_package);
        if let Some(plugin) = provider.plugin.as_ref().filter(|it| **it != provider.package) {
            stored.entry(plugin).or_default().push((provider, provider.plugin_version.as_ref()));
        }
    }
    stored
}

fn of_target(
    subject: Subject,
    plan: &UpgradePlan,
    stack: &Stack,
    name: &str,
    target: &Version,
    stored: &[Stored],
) -> Option<Doubt> {
    let package = name.to_owned();
    // An idle provider beside a pinned one manages nothing that could change.
    let is_unpinned = stored.iter().all(|(_, version)| version.is_none())
        || stored.iter().any(|(provider, version)| version.is_none() && provider.resources > 0);
    if is_unpinned {
        return Some(Doubt::Unpinned { package });
    }
    if stored.iter().all(|(_, version)| version.is_none_or(|it| it == target)) {
        return None;
    }
    if let Some(stated) = plan.other_schema_version(name) {
        return Some(Doubt::OtherSchema { package, stated: stated.clone() });
    }
    // A component in the project may have its own SDK, whose provider does not move.
    let sdks = || subject.project.iter().flat_map(|it| &it.sdks).filter(|it| it.package == name);
    let stays =
        |version: &Version| plan.from_sdks && sdks().any(|it| it.package_version == *version);
    let has_others = stored.iter().any(|(provider, _)| provider.resources > 0);
    let in_use = stored.iter().filter(|(provider, _)| provider.resources > 0 || !has_others);
    let mut moving = in_use.filter_map(|(_, version)| *version).filter(|it| !stays(it));
    if let Some(from) = moving.find(|from| from.major() != target.major()) {
        let is_answered =
            |it: &&Record| subject.snapshot_answers.is_none_or(|ids| ids.contains(it.id));
        let mut records = sdk_changes::of(name).filter(is_answered);
        let compared_with = if stack.compared_sdks.contains(name) {
            Some(Yardstick::Sdk)
        } else if plan.has_compared_inputs(stack, name) {
            Some(Yardstick::Schema)
        } else {
            records.any(|it| it.is_crossed(Some(from), target)).then_some(Yardstick::Records)
        };
        return Some(Doubt::MajorMove { package, compared_with });
    }
    let is_known = plan.has_compared_inputs(stack, name)
        || subject.known_bugs.user_names(name)
        || catalogue::has_release(name, target);
    (!is_known).then(|| Doubt::UnknownTarget { package, version: target.clone() })
}

impl Doubt {
    /// It holds whatever else is wrong with the stack, until the program needs edits for the move.
    pub fn outweighs_other_warnings(&self) -> bool {
        matches!(self, Self::MajorMove { .. } | Self::StaleInstall)
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Incomplete => f.write_str("Some of the files for this run were not read."),
            Self::OtherProject => f.write_str(
                "The targets are another project's SDKs. Name this one with --project, or give --to.",
            ),
            Self::UsesNoTarget => f.write_str("It uses none of the targets, so nothing was compared."),
            Self::UnreadValues => f.write_str("The values of some resource were too large to check."),
            Self::StaleInstall => f.write_str(
                "The program asks for other versions than it has. Install its packages, and check again.",
            ),
            Self::NotRehearsed => f.write_str("Some of its resources could not be rehearsed."),
            Self::Inconclusive(why) => {
                write!(f, "The rehearsal was inconclusive. {} {}", why.explanation(), why.remedy())
            }
            Self::UnreadSdk { package } => {
                write!(f, "The version of {package} that the program asks for could not be read.")
            }
            Self::Unpinned { package } => {
                write!(f, "The state pins no version of {package}, so the move has no known start.")
            }
            Self::MajorMove { package, compared_with } => {
                let compared = match compared_with {
                    Some(Yardstick::Schema) => "The stored types and inputs fit its schema.",
                    Some(Yardstick::Sdk) => "The stored types and inputs fit its installed SDK.",
                    Some(Yardstick::Records) => "None of its known removals concerns this stack.",
                    None => "The stored types and inputs were compared with nothing.",
                };
                write!(
                    f,
                    "{package} changes its major version. {compared} Only the plugin knows what it \
                     will replace: add --rehearse to ask it."
                )
            }
            Self::UnknownTarget { package, version } => {
                let remedy = if package == CLI_NAME { "" } else { " Add --rehearse to ask it." };
                write!(f, "Nothing is known of {package} {version}. It may be private or new, or not exist.{remedy}")
            }
            Self::OtherSchema { package, stated } => {
                write!(f, "The schema given for {package} is that of {stated}, not the target's.")
            }
        }
    }
}
