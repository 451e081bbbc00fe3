//! Implements `--only` and `--projects` for `scan`, `upgrade` and `plugins`, and checks each
//! project with its own stacks.

use std::collections::HashMap;
use std::path::Path;

use super::collect::{CollectedInputs, StateReadMode, packages_used_by};
use super::config::RunConfig;
use super::error::Error;
use crate::core::sys::parallel;
use crate::core::{InputFailure, MachineInfoOrigin, NotCheckedTopic, text};
use crate::diagnose::analysis::monorepo::{self, ProjectWithStacks};
use crate::diagnose::analysis::{Analysis, analyse, only, rehearsal_plugins};
use crate::diagnose::checks::AnalysisInput;
use crate::input::read::Input;
use crate::plugins::facts::PluginLookupRequest;
use crate::project;
use crate::project::read::tree;
use crate::state::facts::StackId;
use crate::upgrade::facts::ProviderToRehearse;

impl<'s> CollectedInputs<'s> {
    pub fn gather_inputs_and_projects(
        inputs: Vec<Input>,
        config: &'s RunConfig,
        depth: StateReadMode,
    ) -> Result<Self, Error> {
        let mut collected = Self::gather(inputs, config, depth)?;
        let mut unused =
            only::find_packages_no_stack_uses(&config.package_filters, &collected.stacks);
        if !config.package_filters.is_empty() {
            collected.filter_stacks_by_package();
        }
        if let Some(root) = &config.options.projects {
            collected.read_projects(root);
            collected.pair_stacks_with_projects(root);
        }
        let sdks = || collected.projects.iter().flat_map(|project| &project.sdks);
        unused.retain(|package| sdks().all(|sdk| sdk.package != *package));
        collected.input_failures.extend(unused.into_iter().map(only::unused_package_failure));
        collected.fail_if_nothing_was_read();
        Ok(collected)
    }

    fn fail_if_nothing_was_read(&mut self) {
        let has_stacks =
            !self.stacks.is_empty() || self.excluded_stack_count.is_some_and(|count| count > 0);
        let has_projects = self.project.is_some() || !self.projects.is_empty();
        let has_machine = self.machine_info_origin != MachineInfoOrigin::None;
        if !has_stacks && !has_projects && !has_machine && self.input_failures.is_empty() {
            let why = "there is nothing to check: no stack, project or information about a \
                machine was read";
            self.input_failures.push(InputFailure::new("the input", why));
        }
    }

    fn filter_stacks_by_package(&mut self) {
        let (kept, not_checked) =
            only::match_stacks_to_package_filters(&self.config.package_filters, &self.stacks);
        self.not_checked_items.extend(not_checked);
        let mut new_ids = (0..).map(StackId);
        let new_ids: Vec<_> = kept.iter().map(|is_kept| is_kept.then(|| new_ids.next())?).collect();
        for id in self.rereadable_inputs.iter_mut().flat_map(|source| &mut source.stack_ids) {
            *id = id.and_then(|StackId(old)| new_ids[old]);
        }
        let mut kept = kept.into_iter();
        self.stacks.retain(|_| kept.next().unwrap_or_default());
        self.excluded_stack_count = Some(new_ids.len() - self.stacks.len());
    }

    fn read_projects(&mut self, root: &Path) {
        let host = &self.config.host;
        let earlier_failure_count = self.input_failures.len();
        let files = tree::find_projects(host, root, &mut self.input_failures);
        if files.is_empty() && self.input_failures.len() == earlier_failure_count {
            self.input_failures.push(InputFailure::new(
                root.display(),
                "no `Pulumi.yaml` or `sst.config.ts` was found in this directory or its \
                 subdirectories",
            ));
        }
        let packages = &packages_used_by(&self.stacks);
        let cli = &self.pulumi_cli.version;
        let is_this_machine = self.machine_is_local();
        let lock_file_cache = &project::read::LockFileCache::default();
        let read = parallel::map(files, |file| {
            let working_directory = &file.parent();
            let mut failures = Vec::new();
            let context = project::read::ProjectReadContext {
                working_directory,
                packages_used_by_stacks: packages,
                cli_version: cli,
                pulumi_runs_on_this_machine: is_this_machine,
                lock_file_cache,
            };
            (project::read::read_project(host, file, &context, &mut failures), failures)
        });
        for (project, failures) in read {
            self.projects.extend(project);
            self.input_failures.extend(failures);
        }
        self.project = None;
        self.project_was_read_from_disk = true;
    }

    fn pair_stacks_with_projects(&mut self, root: &Path) {
        let host = &self.config.host;
        let projects = &self.projects;
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (position, project) in projects.iter().enumerate() {
            by_name.entry(&project.name).or_default().push(position);
        }
        let mut groups: Vec<_> =
            (0..projects.len()).map(|it| ProjectWithStacks::new(Some(it))).collect();
        let mut unpaired = ProjectWithStacks::new(None);
        let mut without_project = 0;
        for (id, stack) in (0..).map(StackId).zip(&mut self.stacks) {
            let candidates = stack.project.as_ref().and_then(|name| by_name.get(name));
            let candidates = candidates.into_iter().flatten().copied();
            let candidates: Vec<_> =
                candidates.filter(|it| projects[*it].owns_stack(stack)).collect();
            let is_match = |position: &&usize| {
                let configures = |name: &String| projects[**position].stack_names.contains(name);
                candidates.len() == 1 || stack.name.as_ref().is_some_and(configures)
            };
            if let [&position] = candidates.iter().filter(is_match).collect::<Vec<_>>()[..] {
                project::read::compare_project_files_with_stacks(
                    host,
                    &projects[position],
                    std::slice::from_mut(stack),
                );
                groups[position].stacks.push(id);
                continue;
            }
            unpaired.stacks.push(id);
            if candidates.is_empty() {
                without_project += 1;
            } else {
                let stack_name = stack.display_name();
                let files = candidates.iter().map(|it| &projects[*it].file);
                self.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
                    "The program for {stack_name} was not checked, because the project files {} \
                     have the same project name. To tell stackscan which project owns the stack, \
                     keep the stack's `Pulumi.STACK.yaml` in only that project's directory.",
                    text::join_with_and(files)
                )));
            }
        }
        if without_project > 0 {
            let stacks = text::count_with_noun(without_project, "stack");
            let root = root.display();
            self.not_checked_items.push(NotCheckedTopic::Stacks.with_message(format!(
                "For {stacks} whose project is not under `{root}`, the Pulumi program was not \
                 checked."
            )));
        }
        let filters = &self.config.package_filters;
        groups.retain(|group| {
            let is_selected = |position: usize| {
                only::project_matches_package_filters(filters, &projects[position])
            };
            filters.is_empty()
                || !group.stacks.is_empty()
                || group.project_index.is_some_and(is_selected)
        });
        self.project_groups = [unpaired].into_iter().chain(groups).collect();
    }

    /// Analyses each project and merges the results.
    ///
    /// `requests` returns the plugins that a project needs. Before the analysis, the binaries of
    /// those plugins are inspected and, with `--rehearse`, the providers are started and asked what
    /// they would do to each resource. `finish` is called on each project's analysis before the
    /// results are merged.
    pub fn analyse_projects(
        &mut self,
        requests: impl Fn(AnalysisInput) -> Vec<PluginLookupRequest> + Sync,
        finish: impl Fn(&mut Analysis, AnalysisInput) + Sync,
    ) -> Analysis {
        let requests = self.run_for_each_project(|_, input| requests(input));
        self.inspect_resolved_plugin_binaries(|all| {
            let found = all
                .run_for_each_project(|position, input| input.resolve_plugins(&requests[position]));
            found.into_iter().flatten().collect()
        });
        if self.config.options.rehearse {
            let providers = self.find_providers_to_rehearse(&requests);
            self.rehearse_with_provider_plugins(&providers);
        }
        let mut analyses = self.run_for_each_project(|position, input| {
            let mut analysis = analyse(input, &requests[position]);
            finish(&mut analysis, input);
            analysis
        });
        if self.project_groups.is_empty() {
            return analyses.remove(0);
        }
        monorepo::merge_project_analyses(
            &self.project_groups,
            analyses,
            &self.projects,
            &self.stacks,
        )
    }

    fn find_providers_to_rehearse(
        &self,
        requests: &[Vec<PluginLookupRequest>],
    ) -> Vec<ProviderToRehearse> {
        let groups = &self.project_groups;
        let providers = self.run_for_each_project(|position, input| {
            let mut providers = rehearsal_plugins::providers_to_rehearse(
                input,
                &input.resolve_plugins(&requests[position]),
            );
            if let Some(group) = groups.get(position) {
                providers
                    .iter_mut()
                    .for_each(|provider| provider.stack = group.stacks[provider.stack.0]);
            }
            providers
        });
        providers.into_iter().flatten().collect()
    }

    /// Calls `run` for each project's group of stacks. Without `--projects`, all stacks form one
    /// group.
    fn run_for_each_project<T: Send>(
        &self,
        run: impl Fn(usize, AnalysisInput) -> T + Sync,
    ) -> Vec<T> {
        let full_input = self.analysis_input();
        let projects = &self.projects;
        if self.project_groups.is_empty() {
            return vec![run(0, full_input)];
        }
        parallel::map(self.project_groups.iter().enumerate(), |(position, group)| {
            group.with_input_narrowed_to_project(full_input, projects, |input| run(position, input))
        })
    }
}
