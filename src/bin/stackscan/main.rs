//! The `stackscan` command-line program.

mod args;
mod codes;
mod help;
#[cfg(all(unix, feature = "processes"))]
mod signals;
mod tool_plugin;

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use args::{
    Arguments, Command, HistoryArgs, InputArgs, KustomizeArgs, RepairArgs, SharedArgs, UpgradeArgs,
};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use indicatif::{ProgressBar, ProgressStyle};
use stackscan::{
    Download, Format, History, Input, KustomizeFlags, MachineSource, Options, Repair, Report,
    Style, Upgrade,
};

/// Replaces musl's allocator, whose single lock for all threads makes a scan of many stacks twice
/// as slow.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXIT_USAGE_ERROR: u8 = 2;
const EXIT_INCOMPLETE: u8 = 3;

/// The text that a command prints to standard output, and its exit status.
type CommandResult = Result<(String, u8), Box<dyn Error>>;

fn main() -> ExitCode {
    // Windows shells do not expand wildcards, so `wild` expands them here.
    let command_line = tool_plugin::remove_pulumi_flags(wild::args_os());
    let matches = help::build_cli().get_matches_from(command_line);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(all(unix, feature = "processes"))]
    if let Err(error) = signals::stop_child_processes_on_signal() {
        print_to_stderr(
            "warning",
            &format!("cannot handle signals, so Ctrl-C may leave child processes running: {error}"),
        );
    }
    if arguments.shared.debug {
        start_debug_log();
    }
    let mut options = arguments.shared.to_options();
    options.is_tool_plugin = tool_plugin::is_running_as_pulumi_plugin();
    let progress = attach_progress_bar(&mut options);
    let outcome = run(&matches, arguments, options);
    #[cfg(all(unix, feature = "processes"))]
    signals::block_if_shutting_down();
    progress.finish_and_clear();
    let (text, status) = outcome.unwrap_or_else(|error| {
        print_to_stderr("error", &error.to_string());
        (String::new(), EXIT_USAGE_ERROR)
    });
    match print_to_stdout(&text) {
        // A broken pipe is not an error: programs such as `head` close the pipe on purpose.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            print_to_stderr("error", &format!("failed to write the report: {error}"));
            EXIT_INCOMPLETE.into()
        }
        _ => status.into(),
    }
}

fn run(matches: &ArgMatches, arguments: Arguments, mut options: Options) -> CommandResult {
    help::reject_inapplicable_flags(matches)?;
    if options.is_tool_plugin {
        tool_plugin::reject_standard_input(matches)?;
    }
    let Arguments { command, inputs, mut shared } = arguments;
    if command.is_some() && !inputs.paths.is_empty() {
        return Err("the subcommand must come before the input paths".into());
    }
    if let Some(suggestion) = inputs.paths.first().and_then(|it| help::suggest_command_for_typo(it))
    {
        print_to_stderr("hint", &format!("did you mean `stackscan {suggestion}`?"));
    }
    let reads_no_input = command.is_none() && shared.collect_inputs(&inputs.paths).is_empty();
    let may_have_piped_input = !io::stdin().is_terminal() && !options.is_tool_plugin;
    if reads_no_input && options.projects.is_none() && may_have_piped_input {
        print_to_stderr(
            "note",
            "standard input is ignored; to scan a piped state, run `stackscan -`",
        );
    }
    let report = match command.unwrap_or(Command::Scan(inputs)) {
        Command::Scan(InputArgs { paths }) => {
            stackscan::scan(shared.collect_inputs(&paths), &options)?
        }
        Command::Which { plugin: (name, version), kind } => {
            stackscan::which(kind, &name, version, &options)?
        }
        Command::Explain { files, state } => stackscan::explain(
            collect_log_inputs(files, &state)?,
            shared.collect_inputs(&state),
            &options,
        )?,
        Command::Upgrade(args) => run_upgrade(args, &shared, &options)?,
        Command::Preview { file, state, allow } => {
            stackscan::preview(Input::path(file), shared.collect_inputs(&state), &allow, &options)?
        }
        Command::Repair(args) => run_repair(args, &shared, &options)?,
        Command::History(args) => {
            shared.list_stacks |= args.limit.is_some();
            run_history(args, &shared, &options)?
        }
        Command::Kustomize(args) => run_kustomize(&args, &options)?,
        Command::Diff { before, after } => run_diff(before, after, &options)?,
        Command::Plugins { inputs, install_list: false, download_list: false } => {
            stackscan::plugins(shared.collect_inputs(&inputs.paths), &options)?
        }
        Command::Plugins { inputs, download_list, .. } => {
            options.machine = Some(MachineSource::None);
            let report = stackscan::plugins(shared.collect_inputs(&inputs.paths), &options)?;
            let lines = if download_list {
                download_script_lines(&report)
            } else {
                install_script_lines(&report)
            };
            return Ok(join_script_lines_and_print_errors(&report, lines));
        }
        Command::Snapshot { inputs, output, mask_names } => {
            return run_snapshot(&inputs.paths, &output, mask_names, &shared, &options);
        }
        Command::Codes { .. } if matches!(shared.output_format(), Format::Html | Format::Sarif) => {
            return Err(
                "`stackscan codes` supports only the text, json and markdown formats".into()
            );
        }
        Command::Codes { code } => {
            let style = detect_output_style(&shared);
            return Ok((codes::render_finding_code_help(code, shared.output_format(), &style), 0));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "stackscan", &mut script);
            return Ok((String::from_utf8(script)?, 0));
        }
        Command::Man => return Ok((render_man_page()?, 0)),
    };
    // Do not free the report: that is slow for a large one, and the process is about to exit.
    let report = ManuallyDrop::new(report);
    Ok((
        stackscan::render(&report, shared.output_format(), &detect_output_style(&shared)),
        report.exit_status(),
    ))
}

fn collect_log_inputs(files: Vec<PathBuf>, states: &[PathBuf]) -> Result<Vec<Input>, &'static str> {
    let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
    if files.is_empty() && io::stdin().is_terminal() {
        let end_of_input_keys = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        print_to_stderr("note", &format!("paste the text, then press {end_of_input_keys}"));
    }
    let files = if files.is_empty() { vec!["-".into()] } else { files };
    if files.iter().any(is_stdin) && states.iter().any(is_stdin) {
        return Err("standard input cannot be used for both the log and the state");
    }
    Ok(files.into_iter().map(Input::path).collect())
}

fn run_upgrade(
    args: UpgradeArgs,
    shared: &SharedArgs,
    options: &Options,
) -> Result<Report, Box<dyn Error>> {
    let inputs = shared.collect_inputs(&args.inputs.paths);
    let mut upgrade = Upgrade::default();
    upgrade.providers = args.to;
    upgrade.cli = args.to_cli;
    upgrade.operator = args.to_operator;
    upgrade.fail_unchecked = args.fail_unchecked;
    upgrade.schemas.extend(args.schema);
    upgrade.from_schemas.extend(args.from_schema);
    Ok(stackscan::upgrade(inputs, &upgrade, options)?)
}

fn run_repair(
    args: RepairArgs,
    shared: &SharedArgs,
    options: &Options,
) -> Result<Report, Box<dyn Error>> {
    let Ok([input]) = <[Input; 1]>::try_from(shared.collect_inputs(args.input.as_slice())) else {
        return Err("repair needs exactly one state; pass one file or one --stack".into());
    };
    let mut edits = Repair::default();
    edits.repin = args.repin;
    edits.download_url = args.download_url;
    edits.repoint = args.repoint;
    edits.drop_config = args.drop_config;
    edits.clear_pending_creates = args.clear_pending_creates;
    edits.restore_from = args.restore_from;
    edits.restore = args.restore;
    edits.output = args.output;
    Ok(stackscan::repair(input, &edits, options)?.report().clone())
}

fn run_history(
    args: HistoryArgs,
    shared: &SharedArgs,
    options: &Options,
) -> Result<Report, Box<dyn Error>> {
    let mut inputs = shared.collect_inputs(args.input.as_slice());
    if inputs.len() > 1 {
        return Err(
            "the `history` command accepts only one of these: a backend, a single --stack, or \
             --all-stacks"
                .into(),
        );
    }
    let mut selection = History::default();
    selection.only_stack = args.only_stack;
    selection.limit = args.limit;
    selection.only_recent = shared.output_format() != Format::Json;
    Ok(stackscan::history(inputs.pop(), &selection, options)?)
}

fn run_kustomize(args: &KustomizeArgs, options: &Options) -> Result<Report, stackscan::Error> {
    let mut flags = KustomizeFlags::default();
    flags.enable_alpha_plugins = args.enable_alpha_plugins;
    flags.enable_exec = args.enable_exec;
    flags.enable_helm = args.enable_helm;
    flags.network = args.network;
    flags.load_restrictions_none = args.load_restrictor.as_deref() == Some("LoadRestrictionsNone");
    stackscan::kustomize(&args.directory, &flags, options)
}

fn run_diff(before: PathBuf, after: PathBuf, options: &Options) -> Result<Report, Box<dyn Error>> {
    if before == after && before.as_os_str() == "-" {
        return Err("standard input cannot be used for both BEFORE and AFTER".into());
    }
    Ok(stackscan::diff(Input::path(before), Input::path(after), options)?)
}

/// Joins `lines` into a script, and returns the script with an exit status. The report's errors go
/// to standard error, so that standard output can be run as a script.
fn join_script_lines_and_print_errors(report: &Report, lines: Vec<String>) -> (String, u8) {
    for error in &report.errors {
        print_to_stderr("error", &format!("{}: {}", error.source, error.message));
    }
    report.not_checked.iter().for_each(|message| print_to_stderr("not checked", message));
    let text = lines.iter().map(|line| format!("{}\n", escape_for_terminal(line))).collect();
    (text, if report.errors.is_empty() { 0 } else { EXIT_INCOMPLETE })
}

fn install_script_lines(report: &Report) -> Vec<String> {
    let unpinned = (report.plugins.iter())
        .filter(|it| it.kind == "resource" && it.version.is_none() && it.resolution.path.is_none())
        .map(|it| format!("# No version of {} is pinned, so this installs the newest.", it.name));
    unpinned.chain(report.install.clone()).collect()
}

fn download_script_lines(report: &Report) -> Vec<String> {
    let lines_for_download = |Download { name, version, urls, install, .. }: &Download| {
        let source = match (version, &urls[..]) {
            (None, _) => {
                format!("No version of {name} is pinned, so its download URL is not known.")
            }
            (_, []) => format!("Ask the publisher of {name} for the plugin archive."),
            _ => urls.join(" or "),
        };
        [format!("# {source}")].into_iter().chain(install.clone())
    };
    report.downloads.iter().flat_map(lines_for_download).collect()
}

fn run_snapshot(
    paths: &[PathBuf],
    output: &Path,
    mask_names: bool,
    shared: &SharedArgs,
    options: &Options,
) -> CommandResult {
    let snapshot = stackscan::snapshot(shared.collect_inputs(paths), mask_names, options)?;
    snapshot
        .not_included()
        .iter()
        .for_each(|message| print_to_stderr("warning: not in the snapshot", message));
    if output.as_os_str() == "-" {
        return Ok((snapshot.to_json(), 0));
    }
    if let Err(error) = snapshot.write(output) {
        if error.kind() == io::ErrorKind::InvalidInput {
            return Err(format!("{} was not written: {error}", output.display()).into());
        }
        print_to_stderr(
            "error",
            &format!("failed to write {}: {}", output.display(), error.kind()),
        );
        return Ok((String::new(), EXIT_INCOMPLETE));
    }
    print_to_stderr(
        "wrote",
        &format!(
            "{}. The snapshot is plain JSON, so you can review it before sending it.",
            output.display()
        ),
    );
    Ok((String::new(), 0))
}

/// The manual page, with a section for each command.
fn render_man_page() -> Result<String, Box<dyn Error>> {
    let mut page = Vec::new();
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let man = clap_mangen::Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
        writeln!(page, ".SH \"STACKSCAN {}\"\n{about}.", subcommand.get_name().to_uppercase())?;
        let mut options = Vec::new();
        // Omit the shared options from this command's section. The top of the page lists them.
        let without_shared_options = subcommand.clone().mut_args(|arg| {
            let is_shared = arg.is_global_set() || arg.get_id() == "help";
            arg.hide(is_shared)
        });
        clap_mangen::Man::new(without_shared_options).render_options_section(&mut options)?;
        page.extend(String::from_utf8(options)?.replace(".SH OPTIONS\n", "").bytes());
    }
    man.render_extra_section(&mut page)?;
    Ok(String::from_utf8(page)?)
}

fn detect_output_style(shared: &SharedArgs) -> Style {
    let mut style = Style::default();
    style.color = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    style.verbose = shared.verbose;
    style.list_all = shared.list_stacks;
    if let Some((terminal_size::Width(width), _)) = terminal_size::terminal_size_of(io::stdout()) {
        style.width = usize::from(width).clamp(40, 100);
    }
    style
}

/// Starts the `--debug` log. Records from dependencies are left out, because they might contain a
/// value from a state.
fn start_debug_log() {
    let start = Instant::now();
    env_logger::Builder::new()
        .filter_module("stackscan", log::LevelFilter::Debug)
        .format(move |line, record| {
            let seconds = start.elapsed().as_secs_f64();
            let message = record.args().to_string();
            writeln!(line, "debug: {seconds:.3}s {}", escape_for_terminal(&message))
        })
        .init();
}

/// Sets up a progress bar, which appears only on a terminal and only after half a second.
fn attach_progress_bar(options: &mut Options) -> ProgressBar {
    let bar = ProgressBar::no_length();
    if let Ok(style) = ProgressStyle::with_template("{prefix} {pos} of {len} {msg} {wide_bar}") {
        bar.set_style(style);
    }
    let progress_callback = |verb: &'static str, unit: &'static str| {
        let bar = bar.clone();
        move |done: usize, total: usize| {
            if bar.elapsed() > Duration::from_millis(500) {
                bar.set_prefix(verb);
                bar.set_message(unit);
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
        }
    };
    options.on_progress(progress_callback("Reading", "files"));
    options.on_rehearsal_progress(progress_callback("Rehearsing", "resources"));
    bar
}

fn print_to_stdout(text: &str) -> io::Result<()> {
    // Never strip colour codes here, because the renderer adds them only when colour is enabled.
    // `anstream` translates the codes for old Windows consoles.
    let mut stdout = anstream::AutoStream::always(io::stdout().lock());
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

fn print_to_stderr(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", escape_for_terminal(message));
}

/// Escapes control characters and CI logging commands such as `##vso[`.
fn escape_for_terminal(text: &str) -> String {
    let text = text.replace(stackscan::is_unprintable, "\u{fffd}");
    if text.contains("##") { text.replace('#', r"\#") } else { text }
}
