//! Looks up the plugins of an [`AnalysisInput`] and builds the context for the checks.

use foldhash::HashMap;

use super::requests;
use crate::diagnose::checks::{AnalysisInput, CheckContext};
use crate::plugins::facts::{Kind, PluginLookupRequest};
use crate::plugins::lookup::{self, CacheIndex, LookupContext, PluginRequestWithResult};
use crate::state::facts::StackState;

impl AnalysisInput<'_> {
    /// Looks up each requested plugin. If a plugin is a script, also looks up the language host
    /// that runs it.
    pub fn resolve_plugins(
        &self,
        requests: &[PluginLookupRequest],
    ) -> Vec<PluginRequestWithResult> {
        self.with_lookup_context(requests.len(), |lookup_context| {
            let resolve = |request| PluginRequestWithResult {
                lookup: lookup::look_up_plugin(&request, lookup_context),
                request,
            };
            let plugins: Vec<_> = requests.iter().cloned().map(resolve).collect();
            let hosts: Vec<_> =
                plugins.iter().filter_map(language_host_for_script_plugin).collect();
            if hosts.is_empty() {
                return plugins;
            }
            requests::merge_requests([requests, &hosts].concat()).into_iter().map(resolve).collect()
        })
    }

    pub fn with_check_context<T>(
        &self,
        plugins: &[PluginRequestWithResult],
        run: impl FnOnce(&CheckContext) -> T,
    ) -> T {
        self.with_lookup_context(plugins.len(), |plugin_lookup_context| {
            let stack_names = &unique_stack_names(self.stacks);
            run(&CheckContext {
                analysis_input: *self,
                plugin_lookup_context,
                stack_names,
                resolved_plugins: plugins,
            })
        })
    }

    fn with_lookup_context<T>(
        &self,
        lookup_count: usize,
        run: impl FnOnce(LookupContext) -> T,
    ) -> T {
        let rules = &self.cli_behaviors();
        run(LookupContext {
            machine: self.scanned_machine,
            local_plugins: self.project.map_or(&[], |project| &project.local_plugins),
            cache: &CacheIndex::new(self.scanned_machine, rules, lookup_count),
            cli_behaviors: rules,
            platform: &self.assumed_platform(),
        })
    }
}

fn language_host_for_script_plugin(
    PluginRequestWithResult { request, lookup }: &PluginRequestWithResult,
) -> Option<PluginLookupRequest> {
    let name = lookup.selected_copy.as_ref()?.pulumi_plugin_yaml.as_ref()?.runtime.clone()?;
    Some(PluginLookupRequest {
        kind: Kind::Language,
        name,
        version: None,
        download_url: None,
        is_download_url_redacted: false,
        ..request.clone()
    })
}

/// Returns a unique name for each stack, normally `project/stack`. If two stacks have the same
/// name, the file or URL of each state is appended. If the names are still equal, a number is
/// appended too.
pub fn unique_stack_names(stacks: &[StackState]) -> Vec<String> {
    let mut names: Vec<_> = stacks.iter().map(StackState::display_name).collect();
    let suffixes: [fn(usize, &StackState) -> String; 2] =
        [|_, stack| stack.source.clone(), |index, _| format!("#{}", index + 1)];
    for suffix in suffixes {
        let mut counts = HashMap::<&str, usize>::default();
        names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let shared: Vec<_> = (0..names.len()).filter(|it| counts[&*names[*it]] > 1).collect();
        if shared.is_empty() {
            break;
        }
        for index in shared {
            names[index] += &format!(" ({})", suffix(index, &stacks[index]));
        }
    }
    names
}
