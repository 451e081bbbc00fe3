//! Running as a Pulumi tool plugin, with `pulumi plugin run stackscan -- ARGS`.

use std::ffi::OsString;
use std::path::Path;

use clap::ArgMatches;

/// Whether stackscan is running as a Pulumi tool plugin, judging by the file name of its
/// executable.
pub fn is_running_as_pulumi_plugin() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).file_stem().is_some_and(|name| name == "pulumi-tool-stackscan")
}

/// Removes the logging and tracing flags that Pulumi puts before the user's arguments.
pub fn remove_pulumi_flags(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    let is_log_level =
        |flag: &str| flag.strip_prefix("-v=").is_some_and(|level| level.parse::<u32>().is_ok());
    loop {
        let count = match arguments.get(1).and_then(|argument| argument.to_str()) {
            Some("--tracing") if arguments.len() > 2 => 2,
            Some(flag) if flag == "--logtostderr" || is_log_level(flag) => 1,
            _ => return arguments,
        };
        arguments.drain(1..=count);
    }
}

/// Returns an error if the command would read standard input. When Pulumi runs stackscan as a
/// plugin, it pipes its own standard input to stackscan but never closes the pipe, so the command
/// would wait forever.
pub fn reject_standard_input(matches: &ArgMatches) -> Result<(), String> {
    let (command, matches) = matches.subcommand().unwrap_or(("scan", matches));
    let mut inputs = (matches.ids().filter(|id| *id != "output"))
        .filter_map(|id| matches.get_raw(id.as_str()))
        .flatten();
    if inputs.any(|path| path == "-") || command == "explain" && !matches.contains_id("files") {
        return Err("`pulumi plugin run` cannot pipe input to stackscan; save the input to a \
                    file, and pass the name of that file"
            .into());
    }
    Ok(())
}
