//! Works out the details of the machine that a log came from. If a bug report contains
//! `pulumi about` output from several machines, only the machine where the failure happened is
//! used.

use super::limits::MAX_PLUGIN_LS_ROWS;
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::sst::SST_RELEASES;
use crate::core::{MaybeKnown, Platform, Version, text};
use crate::logs::facts::{
    AboutCliVersion, AboutOsAndCpu, CliVersion, CliVersionInProse, EventWithLogQuote,
    FailingPlatform, Log, NeedsNewerCli, PluginLsHeader, PluginLsRow, RunByKubernetesOperator,
    RunBySst,
};
use crate::plugins::facts::{CacheEntry, Machine};

/// The output of one `pulumi about` command.
struct PulumiAboutOutput {
    cli: Version,
    platform: Option<Platform>,
}

pub fn kubernetes_operator_version(log: &Log) -> Option<Version> {
    log.events_of_type::<RunByKubernetesOperator>().find_map(|it| it.found.clone())
}

pub fn infer_machine_details_from_log(log: &Log) -> Machine {
    let mut machine = Machine::unknown(
        "PATH, the plugin files and the environment were not checked, because Pulumi's output \
         does not show them. To check them, run `stackscan snapshot` on the machine where Pulumi \
         ran.",
    );
    let (os, platform) = find_platform_of_failed_run(log);
    let mut about_blocks = find_pulumi_about_outputs(log);
    let count = about_blocks.len();
    about_blocks.retain(|about| {
        about.platform.as_ref().zip(os).is_none_or(|(platform, os)| platform.os() == os)
    });
    let operator_cli = kubernetes_operator_version(log)
        .and_then(|operator| CLI_VERSION_HISTORY.cli_version_bundled_with_operator(&operator));
    if log.has_event_of_type::<RunByKubernetesOperator>() {
        about_blocks.retain(|about| {
            CLI_VERSION_HISTORY
                .kubernetes_operator_cli_versions
                .entries
                .iter()
                .any(|(_, cli)| *cli == about.cli)
        });
    }
    if about_blocks.len() < count {
        machine.not_checked_messages.push(
            "Ignored `pulumi about` output from a machine other than the one that failed.".into(),
        );
    }
    let mut versions: Vec<_> = about_blocks.iter().map(|about| about.cli.clone()).collect();
    if versions.is_empty() {
        let stated = (log.events_of_type::<CliVersion>().map(|it| it.found.clone()))
            .chain(log.events_of_type::<NeedsNewerCli>().filter_map(|it| it.found.clone()));
        versions = operator_cli.map_or_else(|| stated.collect(), |cli| vec![cli.clone()]);
    }
    if versions.is_empty() {
        versions = log.events_of_type::<CliVersionInProse>().map(|it| it.found.clone()).collect();
    }
    versions.sort();
    versions.dedup();
    machine.cli_version = match &versions[..] {
        [] => MaybeKnown::unknown("the log does not show it"),
        [only] => MaybeKnown::Is(only.clone()),
        several => {
            MaybeKnown::Unknown(format!("the log mentions {}", text::join_with_and(several)))
        }
    };
    if log.has_event_of_type::<RunBySst>() {
        machine.mark_as_run_by_sst(
            log.events_of_type::<RunBySst>()
                .find_map(|it| SST_RELEASES.cli_version(it.event.found.as_ref()?)),
        );
    }
    machine.platform = platform.or(about_blocks.into_iter().find_map(|about| about.platform));
    machine.cache = if log.events_of_type::<PluginLsRow>().count() >= MAX_PLUGIN_LS_ROWS {
        MaybeKnown::Unknown(format!(
            "The plugin cache was not checked, because the output of `pulumi plugin ls` is too \
             long ({MAX_PLUGIN_LS_ROWS} rows or more)."
        ))
    } else if log.has_event_of_type::<PluginLsHeader>() || log.has_event_of_type::<PluginLsRow>() {
        let mut entries: Vec<_> = log
            .events_of_type::<PluginLsRow>()
            .map(|row| cache_entry_from_listing_row(&row))
            .collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        MaybeKnown::Is(entries)
    } else {
        MaybeKnown::unknown(
            "The plugin cache was not checked. To check it, include the output of `pulumi plugin ls`.",
        )
    };
    machine
}

/// The OS, and if known the CPU too, on which the failure happened.
fn find_platform_of_failed_run(log: &Log) -> (Option<&str>, Option<Platform>) {
    if let Some(failing) = log.first_event_of_type::<FailingPlatform>() {
        return (Some(&failing.event.os), Some(parse_platform(&failing.os, &failing.arch)));
    }
    let by_path =
        log.events.iter().filter_map(|logged| logged.event.plugin_file()).find_map(|file| {
            let path = file.path();
            if path.is_windows_style() {
                return Some("windows");
            }
            match path.components().next()? {
                "Users" => Some("darwin"),
                "home" | "root" => Some("linux"),
                _ => None,
            }
        });
    let os = by_path.or(log.has_event_of_type::<RunByKubernetesOperator>().then_some("linux"));
    // Suggested commands use PowerShell syntax only if there is a `Platform`, which needs a CPU as
    // well as an OS. So assume amd64 on Windows. That is safe because Windows on Arm also runs
    // amd64 plugins.
    (os, (os == Some("windows")).then(|| Platform::new("windows", "amd64")))
}

fn parse_platform(os: &str, arch: &str) -> Platform {
    // On Linux, `pulumi about` prints the distribution's name as the OS.
    let os = match os.to_lowercase().as_str() {
        "darwin" | "macos" => "darwin",
        "microsoft" | "windows" => "windows",
        _ => "linux",
    };
    Platform::new(os, arch)
}

fn find_pulumi_about_outputs(log: &Log) -> Vec<PulumiAboutOutput> {
    let block = |cli: EventWithLogQuote<AboutCliVersion>| {
        let start = cli.quote.position;
        let end = log
            .events_of_type::<AboutCliVersion>()
            .map(|next| next.quote.position)
            .find(|next| *next > start);
        let is_in_block = |host: &EventWithLogQuote<AboutOsAndCpu>| {
            host.quote.position > start && end.is_none_or(|end| host.quote.position < end)
        };
        // Prefer the OS and CPU line that follows this CLI version, and fall back to the nearest
        // one anywhere in the log. The fallback is needed for two reasons: `pulumi about --json`
        // prints the host before the version, and if the log repeats a line, only the first
        // occurrence is recorded.
        let host = log.events_of_type().find(is_in_block).or(log.nearest_event_of_type(cli.quote));
        PulumiAboutOutput {
            cli: cli.found.clone(),
            platform: host.map(|it| parse_platform(&it.os, &it.arch)),
        }
    };
    log.events_of_type().map(block).collect()
}

fn cache_entry_from_listing_row(
    PluginLsRow { plugin, kind, found, size }: &PluginLsRow,
) -> CacheEntry {
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(size.len()));
    let power = ["kB", "MB", "GB", "TB"].iter().position(|name| *name == unit.trim());
    let factor = 1000_f64.powi(power.map_or(0, |at| at as i32 + 1));
    CacheEntry {
        name: format!("{kind}-{plugin}-v{found}"),
        contents: None,
        is_symlink: false,
        is_partly_installed: false,
        size_in_bytes: number.parse::<f64>().ok().map(|number| (number * factor) as u64),
    }
}
