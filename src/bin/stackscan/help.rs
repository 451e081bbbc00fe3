//! Restricts each command to the shared flags that apply to it. Other shared flags are hidden from
//! its `--help` and rejected on the command line.

use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory};

use crate::args::Arguments;

const REPORT_FLAGS: &str = "format json verbose list_stacks fail_on ignore config no_config";
const PROJECT_AND_MACHINE_FLAGS: &str = "project machine cli_version platform";
const STATE_READING_FLAGS: &str = "stack all_stacks timeout known_bad jobs";

/// The shared flags that apply to a command. Each string is a space-separated list of argument IDs.
fn shared_flags_for_command(command: &str) -> &'static [&'static str] {
    match command {
        "scan" | "upgrade" => &[
            REPORT_FLAGS,
            PROJECT_AND_MACHINE_FLAGS,
            STATE_READING_FLAGS,
            "projects only probe rehearse with_secrets",
        ],
        "plugins" => {
            &[REPORT_FLAGS, PROJECT_AND_MACHINE_FLAGS, STATE_READING_FLAGS, "projects only probe"]
        }
        "explain" => &[REPORT_FLAGS, PROJECT_AND_MACHINE_FLAGS, STATE_READING_FLAGS, "probe"],
        "preview" => &[REPORT_FLAGS, "project timeout known_bad jobs"],
        "repair" => {
            &[REPORT_FLAGS, PROJECT_AND_MACHINE_FLAGS, "stack timeout known_bad jobs probe"]
        }
        "diff" => &[REPORT_FLAGS, PROJECT_AND_MACHINE_FLAGS, "timeout known_bad jobs probe"],
        "history" => &[REPORT_FLAGS, STATE_READING_FLAGS, "project cli_version platform"],
        "which" => &[REPORT_FLAGS, PROJECT_AND_MACHINE_FLAGS, "known_bad jobs probe"],
        "snapshot" => &[PROJECT_AND_MACHINE_FLAGS, STATE_READING_FLAGS, "probe config no_config"],
        "kustomize" => &[REPORT_FLAGS, "platform"],
        "codes" => &["format json"],
        _ => &[],
    }
}

fn is_flag_unused_by_command(arg: &Arg, command: &str) -> bool {
    let mut applicable_flags = shared_flags_for_command(command)
        .iter()
        .flat_map(|group| group.split(' '))
        .chain(["debug"]);
    arg.is_global_set() && !applicable_flags.any(|id| arg.get_id() == id)
}

/// Builds the argument parser. Shared flags are global, so users can put them before the command
/// name, but each command's help shows only the flags that apply to that command.
pub fn build_cli() -> Command {
    let mut command = Arguments::command();
    command.build();
    command.mut_subcommands(|subcommand| {
        let name = subcommand.get_name().to_owned();
        subcommand.mut_args(|arg| {
            let is_hidden = is_flag_unused_by_command(&arg, &name);
            arg.hide(is_hidden)
        })
    })
}

/// Returns an error if a flag does not apply to the command. Silently ignoring the flag would
/// mislead the user.
pub fn reject_inapplicable_flags(matches: &ArgMatches) -> Result<(), String> {
    let (name, root) = (matches.subcommand_name().unwrap_or("scan"), Arguments::command());
    let is_given =
        |arg: &Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let Some(arg) =
        root.get_arguments().find(|arg| is_flag_unused_by_command(arg, name) && is_given(arg))
    else {
        return Ok(());
    };
    let names = root.get_subcommands().map(Command::get_name);
    let commands: Vec<_> = names.filter(|other| !is_flag_unused_by_command(arg, other)).collect();
    let flag = arg.get_long().unwrap_or_default();
    Err(format!(
        "--{flag} does not apply to `stackscan {name}`; it can be used with {}",
        commands.join(", ")
    ))
}

/// If `input` does not exist and looks like a misspelled command, returns that command's name.
pub fn suggest_command_for_typo(input: &Path) -> Option<String> {
    let word = input.to_str().filter(|word| word.len() > 2 && !input.exists())?;
    let command = Arguments::command();
    let names = command.get_subcommands().map(Command::get_name);
    let (distance, name) =
        names.map(|name| (strsim::damerau_levenshtein(word, name), name)).min()?;
    (distance <= name.len() / 3).then(|| name.into())
}
