//! `stackscan upgrade`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::evidence::{Depth, Evidence};
use super::judge::{self, Brief};
use super::options::{Error, Options, Settings};
use super::requests;
use crate::base::{Area, Version, text};
use crate::facts::{Stack, Target};
use crate::knowledge::cli::CLI;
use crate::read::Failure;
use crate::read::input::Input;
use crate::read::schema::Schema;
use crate::read::state::SchemaPair;
use crate::report::{Report, View};
use crate::sys::System;

/// Where to move. With no provider, CLI or operator, the target is what the project's SDKs ask for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Upgrade {
    /// Provider versions.
    pub providers: Vec<Target>,
    /// A CLI release.
    pub cli: Option<Version>,
    /// A release of the Kubernetes operator, which stands for the CLI in its image.
    pub operator: Option<Version>,
    /// By package, the file of the target's schema.
    pub schemas: BTreeMap<String, PathBuf>,
    /// By package, the file of the current schema. Only what fits it is then reported.
    pub from_schemas: BTreeMap<String, PathBuf>,
}

/// What breaks if these stacks move, with a verdict for each.
pub fn upgrade(inputs: Vec<Input>, to: &Upgrade, options: &Options) -> Result<Report, Error> {
    let target_cli = target_cli(to);
    let cli = target_cli.clone().unwrap_or_default();
    validate(to)?;
    let options = &Options { cli_version: cli.or(options.cli_version.clone()), ..options.clone() };
    Settings::run(options, |settings| {
        let (schemas, failures) = read_schemas(&*settings.host.system, to);
        let mut brief = Brief {
            targets: to.providers.clone(),
            schemas: schemas.keys().cloned().collect(),
            ..Brief::default()
        };
        let stated: Vec<_> = schemas
            .iter()
            .filter_map(|(name, pair)| {
                Some(Target { name: name.clone(), version: pair.target.version()? })
            })
            .collect();
        let mut evidence = Evidence::gather(inputs, settings, Depth::AnyTarget(schemas))?;
        let unreadable_inputs = evidence.failures.len();
        evidence.cli.operator = to.operator.clone().filter(|_| target_cli.is_ok());
        evidence.failures.extend(target_cli.err().into_iter().chain(failures));
        if to.providers.is_empty() && to.cli.is_none() && to.operator.is_none() {
            (brief.targets, brief.targets_from_sdks) = (targets_of_sdks(&evidence), true);
        }
        if brief.targets.is_empty() {
            (brief.targets, brief.targets_from_sdks) = (stated, false);
        }
        check_targets(&mut evidence, to, &brief);
        let is_target_checked = evidence.failures.len() == unreadable_inputs;
        let requests = requests::of(&evidence, &brief);
        let (mut report, _) = judge::judge(View::Upgrade, &mut evidence, requests, &brief);
        report.ignore(&settings.ignores, &[Area::Scan, Area::Upgrade]);
        report.give_verdicts(is_target_checked);
        Ok(report)
    })
}

fn target_cli(to: &Upgrade) -> Result<Option<Version>, Failure> {
    let Some(operator) = to.operator.as_ref().filter(|_| to.cli.is_none()) else {
        return Ok(to.cli.clone());
    };
    let why = match operator.major() {
        2.. => "operator 2 bundles no CLI; give the release in its workspace image as --to-cli",
        _ => {
            "it is no known operator release (a Helm chart has other numbers); give its CLI as --to-cli"
        }
    };
    let cli = CLI
        .of_operator(operator)
        .ok_or_else(|| Failure::new(format!("--to-operator {operator}"), why))?;
    Ok(Some(cli.clone()))
}

fn validate(to: &Upgrade) -> Result<(), Error> {
    let clashes = |target: &&Target| {
        to.providers.iter().any(|other| other.name == target.name && other != *target)
    };
    if let Some(target) = to.providers.iter().find(clashes) {
        return Err(Error(format!("{} has two different targets", target.name)));
    }
    if to.providers.iter().any(|target| target.name == "pulumi") {
        return Err(Error("`pulumi` is no provider; give a CLI release as --to-cli".into()));
    }
    match to.from_schemas.keys().find(|name| !to.schemas.contains_key(*name)) {
        Some(name) => {
            Err(Error(format!("--from-schema {name} needs --schema {name} to compare with")))
        }
        None => Ok(()),
    }
}

fn read_schemas(system: &dyn System, to: &Upgrade) -> (BTreeMap<String, SchemaPair>, Vec<Failure>) {
    let mut failures = Vec::new();
    let mut read = |name: &str, file: &PathBuf| {
        Schema::read(system, file, name)
            .map_err(|why| failures.push(Failure::new(file.display(), why)))
            .ok()
    };
    let pair = |(name, file): (&String, &PathBuf)| {
        let pair = SchemaPair {
            target: read(name, file)?,
            current: to.from_schemas.get(name).and_then(|file| read(name, file)),
        };
        Some((name.clone(), pair))
    };
    (to.schemas.iter().filter_map(pair).collect(), failures)
}

/// Of nested copies of an SDK, the highest is the one that moves.
fn targets_of_sdks(evidence: &Evidence) -> Vec<Target> {
    let sdks = evidence.project.iter().flat_map(|project| &project.sdks);
    let highest: BTreeMap<_, _> =
        sdks.map(|sdk| (sdk.package.clone(), sdk.package_version.clone())).collect();
    highest.into_iter().map(|(name, version)| Target { name, version }).collect()
}

/// A gate that compared nothing has not been passed.
fn check_targets(evidence: &mut Evidence, to: &Upgrade, brief: &Brief) {
    let providers = || evidence.stacks.iter().flat_map(Stack::all_providers);
    let mut used: Vec<_> = providers()
        .flat_map(|provider| provider.plugin.iter().flat_map(|plugin| [plugin, &provider.package]))
        .collect();
    used.sort();
    used.dedup();
    let mut named: Vec<_> = to
        .providers
        .iter()
        .map(|target| ("--to", &target.name))
        .chain(to.schemas.keys().map(|name| ("--schema", name)))
        .collect();
    named.retain(|(_, name)| !used.contains(name));
    let they_use =
        if used.is_empty() { String::new() } else { format!("; they use {}", text::list(&used)) };
    let mut failures: Vec<_> = named
        .iter()
        .map(|(flag, name)| {
            Failure::new(
                format!("{flag} {name}"),
                format!("none of the stacks uses {name}{they_use}"),
            )
        })
        .collect();
    let is_owned =
        |stack: &Stack| evidence.project.as_ref().is_some_and(|project| project.owns(stack));
    let has_target = to.cli.is_some()
        || to.operator.is_some()
        || !to.schemas.is_empty()
        || !to.providers.is_empty();
    if !has_target && (brief.targets.is_empty() || !evidence.stacks.iter().any(is_owned)) {
        let why = "there is no target: give --to, --to-cli or --to-operator, or run it in the stacks' project, with its packages installed";
        failures.push(Failure::new("upgrade", why));
    }
    if evidence.stacks.is_empty() && evidence.failures.is_empty() {
        failures.push(Failure::new("upgrade", "no stack was given to check"));
    }
    evidence.failures.extend(failures);
}
