//! Draws each stack's providers, and the resources that use each provider.

use maud::{Markup, html};

use super::parts::{
    MAX_EXPANDED_STACKS, PageSection, finding_anchor_id, format_count_with_noun, render_name_list,
    render_status_badge, with_thousands_separators,
};
use super::provider_tree::{
    self, ProblemMarker, ProblemsByStackAndUrn, ProviderPresence, ProviderWithResources,
    ResourceWithProblems,
};
use super::versions::PluginsByNameAndVersion;
use crate::core::text::name_with_version;
use crate::output::render::blocks::Emphasis;
use crate::output::render::{Style, summary};
use crate::output::report::{BrokenReference, ReferenceKind, Report, ReportKind, Stack};

/// If a report has more resources than this, the resources with no problem are counted but not
/// listed, to keep the page fast.
const MAX_RESOURCES_LISTED: usize = 150_000;
const MAX_PROBLEMS_BEFORE_COLLAPSING: usize = 8;
const RESOURCE_GRID_COLUMNS: usize = 50;
const MAX_RESOURCE_GRID_CELLS: usize = 500;

struct StackDiagram<'a> {
    problems_by_stack_and_urn: ProblemsByStackAndUrn<'a>,
    plugins: PluginsByNameAndVersion<'a>,
    lists_every_resource: bool,
}

pub fn providers_and_resources_section(report: &Report, style: &Style) -> Option<PageSection> {
    let total: usize = report.stacks.iter().map(|stack| stack.resources).sum();
    let lists_every_resource = style.shows_whole_lists() || total <= MAX_RESOURCES_LISTED;
    let diagram = StackDiagram {
        problems_by_stack_and_urn: ProblemsByStackAndUrn::new(report),
        plugins: PluginsByNameAndVersion::new(report),
        lists_every_resource,
    };
    let mut stacks = Vec::from_iter(&report.stacks);
    stacks.sort_by_key(|stack| {
        std::cmp::Reverse(diagram.problems_by_stack_and_urn.strongest_emphasis_in_stack(stack))
    });
    let are_open = stacks.len() <= MAX_EXPANDED_STACKS;
    let rows = html! {
        @if !lists_every_resource {
            p.aside { "Only resources with a problem are listed. Add --list-stacks to list all \
                 resources." }
        }
        @if report.kind == ReportKind::Diff && !stacks.is_empty() {
            p.aside { "This shows the After side, " (report.input_names[1]) ", with all of its problems." }
        }
        @if !stacks.is_empty() {
            .card.rows { @for stack in stacks { (diagram.render_stack(stack, are_open)) } }
        }
    };
    PageSection::new("resources", "Providers and resources", rows)
}

impl StackDiagram<'_> {
    fn render_stack(&self, stack: &Stack, is_open: bool) -> Markup {
        let (level, groups) = (
            self.problems_by_stack_and_urn.strongest_emphasis_in_stack(stack),
            provider_tree::group_resources_by_provider(stack, &self.problems_by_stack_and_urn),
        );
        let largest = groups.iter().map(|group| group.resource_count).max().unwrap_or_default();
        let resources_per_square = largest.div_ceil(MAX_RESOURCE_GRID_CELLS).max(1);
        html! {
            details.stack data-item data-level=(level) open[is_open] {
                summary {
                    b { (stack.name) }
                    span.aside { (summary::describe_stack_size(stack, format_count_with_noun)) }
                    @if level > Emphasis::Note { (render_status_badge(level, level)) }
                }
                ul.branches { @for it in &groups { (self.render_provider_with_resources(it, stack, resources_per_square)) } }
                p.aside {
                    "From " (stack.source) "."
                    @if resources_per_square > 1 { " One square represents " (with_thousands_separators(resources_per_square)) " resources." }
                    @if stack.structure.resources_by_type_and_provider.is_none() { " A file made \
                        by `stackscan snapshot` counts resources, but does not list them." }
                }
            }
        }
    }

    fn render_provider_with_resources(
        &self,
        group: &ProviderWithResources,
        stack: &Stack,
        resources_per_square: usize,
    ) -> Markup {
        let (own_level, label) = self.provider_label(&group.provider, stack);
        let worst = group
            .problem_resources
            .iter()
            .map(|it| it.worst_problem.emphasis)
            .max()
            .unwrap_or_default();
        let is_provider_missing = matches!(group.provider, ProviderPresence::MissingProvider(_));
        html! {
            li.absent[is_provider_missing] data-item data-level=(worst.max(own_level)) {
                .holder { (label) span.aside { (format_count_with_noun(group.resource_count, "resource")) } }
                .held {
                    (render_resource_grid_svg(group, resources_per_square))
                    @if !group.problem_resources.is_empty() {
                        details.marked open[group.problem_resources.len() <= MAX_PROBLEMS_BEFORE_COLLAPSING] {
                            summary { (with_thousands_separators(group.problem_resources.len())) " with a problem" }
                            (render_name_list(group.problem_resources.iter().map(|it| render_problem_resource(it, is_provider_missing))))
                        }
                    }
                    @for (type_name, resources) in &group.healthy_resources_by_type {
                        @let label = html! { (type_name) " " span.aside { (with_thousands_separators(resources.len())) } };
                        @if self.lists_every_resource {
                            details data-item data-keywords=[resources[0].type_token()] data-level=(Emphasis::Plain) {
                                summary { (label) }
                                (render_name_list(resources.iter().map(|it| it.name())))
                            }
                        } @else {
                            div data-item data-keywords=[resources[0].type_token()] data-level=(Emphasis::Plain) { (label) }
                        }
                    }
                }
            }
        }
    }

    fn provider_label(&self, provider: &ProviderPresence, stack: &Stack) -> (Emphasis, Markup) {
        match provider {
            ProviderPresence::NoProvider => (Emphasis::Plain, html! { b { "No provider" } }),
            ProviderPresence::Unknown => {
                (Emphasis::Plain, html! { b { "Resources with a broken reference" } })
            }
            ProviderPresence::MissingProvider(provider) => {
                let label = html! {
                    b { (provider.provider_package().unwrap_or_default()) }
                    code data-keywords=[provider.type_token()] { (provider.name()) }
                    (render_status_badge(Emphasis::Error, "not in the state"))
                };
                (Emphasis::Error, label)
            }
            ProviderPresence::Present(provider) => {
                let mark = provider.urn_in_state.as_ref().and_then(|it| {
                    self.problems_by_stack_and_urn.worst_problem_for_resource(it, stack)
                });
                let problem = self.plugins.find_plugin_problem(provider);
                let level =
                    mark.map(|it| it.emphasis).max(problem.as_ref().map(|(level, _)| *level));
                let label = html! {
                    b { (name_with_version(&provider.package, provider.version.as_ref())) }
                    @match &provider.urn_in_state {
                        Some(entry) => code data-keywords=[entry.type_token()] { (entry.name()) }
                        None => span.aside { "added by Pulumi when it loads the state" }
                    }
                    @if let Some((level, status)) = problem { (render_status_badge(level, status)) }
                    @if let Some(mark) = mark { (render_finding_badge(mark)) }
                };
                (level.unwrap_or_default(), label)
            }
        }
    }
}

fn render_finding_badge(mark: ProblemMarker) -> Markup {
    html! { @match mark.finding_index {
        Some(position) => a.pill data-level=(mark.emphasis) href={ "#" (finding_anchor_id(position)) } { (mark.finding_code.name()) }
        None => (render_status_badge(mark.emphasis, format!("{}, on both sides", mark.finding_code))),
    } }
}

/// Renders a resource that has a problem. If the resource is listed under a missing provider, its
/// broken reference to that provider is not shown again.
fn render_problem_resource(
    marked: &ResourceWithProblems,
    is_under_missing_provider: bool,
) -> Markup {
    let needs_words = |it: &&&BrokenReference| {
        !is_under_missing_provider || it.reference_kind != ReferenceKind::Provider
    };
    html! {
        (marked.resource.name()) " "
        span.aside data-keywords=[marked.resource.type_token()] { (marked.resource.type_name().unwrap_or_default()) } " "
        (render_finding_badge(marked.worst_problem))
        @for reference in marked.broken_references.iter().filter(needs_words) {
            span.broken {
                @match reference.reference_kind {
                    ReferenceKind::Provider => "Its provider ",
                    ReferenceKind::Parent => "Its parent ",
                    ReferenceKind::Dependency => "Its dependency ",
                }
                code { (reference.target_urn.name()) }
                @if reference.is_target_later_in_state { " comes after it." } @else { " is not in the state." }
            }
        }
    }
}

/// Draws one square for every `resources_per_square` resources, with errors first and then
/// warnings. Each row of squares is drawn as one dashed line, which keeps the SVG small.
fn render_resource_grid_svg(group: &ProviderWithResources, resources_per_square: usize) -> Markup {
    let at_least = |level| {
        group.problem_resources.iter().filter(|it| it.worst_problem.emphasis >= level).count()
    };
    let layers = [
        (Emphasis::Plain, group.resource_count),
        (Emphasis::Warning, at_least(Emphasis::Warning)),
        (Emphasis::Error, at_least(Emphasis::Error)),
    ];
    let rows = |resources: usize| {
        let squares = resources.div_ceil(resources_per_square);
        let starts = (0..squares).step_by(RESOURCE_GRID_COLUMNS);
        starts.map(move |start| (squares - start).min(RESOURCE_GRID_COLUMNS))
    };
    let line = |(row, squares): (usize, usize)| format!("M0 {}h{}", row * 10 + 4, squares * 10);
    let view =
        format!("0 0 {} {}", RESOURCE_GRID_COLUMNS * 10, rows(group.resource_count).count() * 10);
    html! {
        @if group.resource_count > 0 {
            svg.squares viewBox=(view) aria-hidden="true" {
                @for (level, resources) in layers.into_iter().filter(|(_, count)| *count > 0) {
                    path data-level=(level) d=(rows(resources).enumerate().map(line).collect::<String>()) {}
                }
            }
        }
    }
}
