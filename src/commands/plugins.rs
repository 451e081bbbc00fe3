//! The `stackscan plugins` command.

use std::collections::{BTreeSet, HashSet};

use super::collect::{self, CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::Options;
use crate::core::{MachineInfoOrigin, NotCheckedTopic, text};
use crate::diagnose::analysis::cache_usage;
use crate::input;
use crate::input::read::Input;
use crate::output::report::{Report, ReportKind};
use crate::state::facts::StackState;

/// The maximum number of stack names in the message about stacks that were not read.
const MAX_LISTED_STACKS: usize = 10;

/// Reports which cached plugins these stacks and the project need, which plugins are missing, and
/// which are unused. Nothing is removed. Removals are suggested only if every related stack was
/// read: all stacks in the same backends, and all stacks that have a settings file in the project.
pub fn plugins(inputs: Vec<Input>, options: &Options) -> Result<Report, Error> {
    RunConfig::load_config_and_run(options, |config| {
        let mut collected = CollectedInputs::gather_inputs_and_projects(
            inputs,
            config,
            StateReadMode::ForPinnedVersions,
        )?;
        if collected.machine_info_origin == MachineInfoOrigin::None {
            // Without information about the installed plugins, the report is only a list of plugins
            // to install. That list would be wrong if any stack had not been read.
            collected.fail_if_stacks_may_be_missing("the list of plugins");
        }
        if collected.machine_is_local() {
            crate::plugins::read::measure_cache_entry_sizes(&config.host, &mut collected.machine);
            collected.inspect_binaries(collected.machine.plugins_on_path());
        }
        let has_every_stack = !collected.may_have_unread_stacks()
            && collected.input_failures.is_empty()
            && config.package_filters.is_empty()
            && !collected.stacks.is_empty()
            && has_read_every_listed_stack(&mut collected);
        let mut analysis = collected.analyse_projects(
            |input| input.required_plugins(),
            |analysis, input| {
                let plugins: Vec<_> =
                    analysis.plugins.iter().map(|it| &it.resolved_plugin).collect();
                analysis.cache_usage =
                    cache_usage::compute_cache_usage(input, &plugins, has_every_stack);
            },
        );
        analysis.apply_ignore_rules(&config.ignore_rules, &[], &collected.stacks);
        Ok(collected.build_report_of_kind(ReportKind::Plugins, analysis))
    })
}

/// Whether stackscan has read all the stacks in the backends and in the project. Any unread stacks
/// are added to the "Not checked" list, because they may need any of the cached plugins.
fn has_read_every_listed_stack(collected: &mut CollectedInputs) -> bool {
    if collected.machine.cache.known_items().is_empty() {
        return true;
    }
    let in_backends = if collected.is_from_stackscan_snapshot {
        // The input was written by `stackscan snapshot` on another machine, so its backends cannot
        // be asked which other stacks they have. If that run used `--stack` without `--all-stacks`,
        // assume that it may have left some stacks out.
        if collected.stacks.iter().any(|stack| stack.is_exported_by_cli)
            && !collected.has_all_stacks_flag
        {
            Err("`stackscan snapshot` was run without `--all-stacks`".into())
        } else {
            Ok(BTreeSet::new())
        }
    } else if collected.has_all_stacks_flag {
        Ok(BTreeSet::new())
    } else {
        input::read::find_unread_stacks(
            &collect::create_pulumi_cli(collected.config),
            &collected.stacks,
        )
    };
    let mut unread = match in_backends {
        Ok(unread) => unread,
        Err(why) => {
            collected.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
                "Could not check whether other stacks use this cache: {why}."
            )));
            return false;
        }
    };
    let read: HashSet<_> = collected.stacks.iter().map(StackState::display_name).collect();
    for project in collected.project.iter().chain(&collected.projects) {
        let names = project.stack_names.iter().map(|stack| format!("{}/{stack}", project.name));
        unread.extend(names.filter(|name| !read.contains(name)));
    }
    if !unread.is_empty() {
        let names = text::join_with_limit(&unread, MAX_LISTED_STACKS, |_| "others".into());
        collected.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
            "The plugins needed by {names} were not checked. Use `--all-stacks` to read every \
             stack."
        )));
    }
    unread.is_empty()
}
