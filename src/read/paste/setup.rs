//! The machine that a paste describes. A report can hold `pulumi about` from several, and only the
//! one that failed counts.

use crate::base::{Known, Platform, Version, text};
use crate::facts::{CacheEntry, Machine, Paste, Sign, Symptom};
use crate::knowledge::cli::CLI;

const SUPPLY: &str = "A `stackscan snapshot` from that machine would show it.";

/// One `pulumi about`.
struct About {
    cli: Version,
    platform: Option<Platform>,
}

pub fn operator(paste: &Paste) -> Option<Version> {
    paste.all(Sign::Operator).find_map(Symptom::found)
}

pub fn machine(paste: &Paste) -> Machine {
    let mut machine = Machine::unknown(&format!(
        "PATH, the plugins' files and the environment, which Pulumi's own output does not show. {SUPPLY}"
    ));
    let (os, platform) = failing_platform(paste);
    let mut abouts = abouts(paste);
    let count = abouts.len();
    abouts.retain(|about| about.platform.as_ref().zip(os).is_none_or(|(its, os)| its.os() == os));
    let operator_cli = operator(paste).and_then(|operator| CLI.of_operator(&operator));
    if paste.has(Sign::Operator) {
        abouts.retain(|about| CLI.operators.entries.iter().any(|(_, cli)| *cli == about.cli));
    }
    if abouts.len() < count {
        machine.gaps.push(
            "A `pulumi about` that is from another machine than the failure was set aside.".into(),
        );
    }
    let mut versions: Vec<_> = abouts.iter().map(|about| about.cli.clone()).collect();
    if versions.is_empty() {
        let stated =
            paste.all(Sign::CliVersion).chain(paste.all(Sign::NeedsCli)).filter_map(Symptom::found);
        versions = operator_cli.map_or_else(|| stated.collect(), |cli| vec![cli.clone()]);
    }
    versions.sort();
    versions.dedup();
    machine.cli_version = match &versions[..] {
        [] => Known::unknown("the text does not name it"),
        [only] => Known::Is(only.clone()),
        several => Known::Unknown(format!("the text names {}", text::list(several))),
    };
    machine.platform = platform.or(abouts.into_iter().find_map(|about| about.platform));
    machine.cache = if paste.has(Sign::CacheListing) || paste.has(Sign::Cached) {
        let mut entries: Vec<_> = paste.all(Sign::Cached).filter_map(cache_entry).collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Known::Is(entries)
    } else {
        Known::unknown("The plugin cache. The output of `pulumi plugin ls` would show it.")
    };
    machine
}

/// The OS, and if known the CPU too, on which the failure happened.
fn failing_platform(paste: &Paste) -> (Option<&str>, Option<Platform>) {
    if let Some(symptom) = paste.first(Sign::FailingPlatform) {
        return (symptom.field("os"), platform_of(symptom));
    }
    let by_path = paste.symptoms.iter().filter_map(Symptom::path).find_map(|path| {
        match path.names().next() {
            _ if path.is_windows_style() => Some("windows"),
            Some("Users") => Some("darwin"),
            Some("home" | "root") => Some("linux"),
            _ => None,
        }
    });
    let os = by_path.or(paste.has(Sign::Operator).then_some("linux"));
    // Fixes must be written for PowerShell, and Windows on Arm runs amd64 plugins.
    (os, os.filter(|os| *os == "windows").map(|os| Platform::new(os, "amd64")))
}

fn platform_of(symptom: &Symptom) -> Option<Platform> {
    // `pulumi about` names a Linux system by its distribution.
    let os = match symptom.field("os")?.to_lowercase().as_str() {
        "darwin" | "macos" => "darwin",
        "microsoft" | "windows" => "windows",
        _ => "linux",
    };
    Some(Platform::new(os, symptom.field("arch")?))
}

fn abouts(paste: &Paste) -> Vec<About> {
    let about = |cli: &Symptom| {
        let end =
            paste.all(Sign::About).map(|next| next.position).find(|next| *next > cli.position);
        let in_block = |host: &&Symptom| {
            host.position > cli.position && end.is_none_or(|end| host.position < end)
        };
        // The host comes first in JSON, and an equal host is kept only once.
        let host = paste.all(Sign::Host).find(in_block).or(paste.nearest(Sign::Host, cli));
        Some(About { cli: cli.found()?, platform: host.and_then(platform_of) })
    };
    paste.all(Sign::About).filter_map(about).collect()
}

fn cache_entry(row: &Symptom) -> Option<CacheEntry> {
    let size = row.field("size").unwrap_or_default();
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(size.len()));
    let power = ["kB", "MB", "GB", "TB"]
        .iter()
        .position(|name| *name == unit.trim())
        .map_or(0, |at| at + 1);
    Some(CacheEntry {
        name: format!("{}-{}-v{}", row.kind(), row.plugin()?, row.found()?),
        contents: None,
        linked: false,
        partial: false,
        bytes: number
            .parse::<f64>()
            .ok()
            .map(|number| (number * 1000_f64.powi(power as i32)) as u64),
    })
}
