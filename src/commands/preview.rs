//! The `stackscan preview` command.

use super::collect::{CollectedInputs, StateReadMode};
use super::config::RunConfig;
use super::error::Error;
use super::options::{MachineSource, Options};
use crate::core::InputFailure;
use crate::diagnose::analysis::{self, Ignore};
use crate::diagnose::checks::PreviewContext;
use crate::diagnose::code::{CheckCategory, Code};
use crate::input::read::Input;
use crate::logs::read::classify_inputs::LogOrStateClassifier;
use crate::output::report::{Report, ReportKind};
use crate::preview::facts::{Language, Preview, RenameMatcher};
use crate::preview::read::PreviewError;

const CODES_SUPPRESSED_BY_ALLOW_FLAG: [Code; 4] = [
    Code::AliasMissing,
    Code::ResourceWillBeDeleted,
    Code::ResourceWillBeReplaced,
    Code::ReplacementNameConflict,
];

/// Reports what an update would delete or replace, from the output of `pulumi preview --json` or an
/// engine event log.
///
/// `states` are searched for stacks that read the previewed stack's outputs. `allow` has patterns
/// for the URNs, types or names of resources that may be destroyed, with `*` for any text.
pub fn preview(
    input: Input,
    states: Vec<Input>,
    allow: &[String],
    options: &Options,
) -> Result<Report, Error> {
    let mut options = options.clone();
    options.machine = Some(MachineSource::None);
    RunConfig::load_config_and_run(&options, |config| {
        let name = input.name();
        let (preview, failures) = read_preview_input(config, input);
        let mut collected =
            CollectedInputs::gather(states, config, StateReadMode::ForPinnedVersions)?;
        collected.input_failures.splice(..0, failures);
        let (project_name, stack_name) = preview.project_and_stack.clone().unwrap_or_default();
        let project = collected
            .project
            .as_ref()
            .filter(|it| it.name == project_name || options.project.is_some());
        let context = PreviewContext {
            preview: &preview,
            rename_matcher: RenameMatcher::new(&preview),
            language: project
                .and_then(|it| Language::from_runtime_or_extension(it.runtime.as_ref()?)),
            resource_type_patterns: &config.deletion_impact_patterns,
            known_bugs: &config.known_bugs,
            stacks: &collected.stacks,
        };
        let mut analysis = analysis::preview::analyse_preview(&context);
        let qualified_name = format!("{project_name}/{stack_name}");
        let configured = config
            .ignore_rules
            .iter()
            .filter_map(|ignore| ignore.narrowed_to_stack(&qualified_name));
        let allowed = allow.iter().flat_map(|pattern| {
            CODES_SUPPRESSED_BY_ALLOW_FLAG.map(|code| Ignore::for_resource(code, pattern))
        });
        let ignores: Vec<_> = configured.chain(allowed).collect();
        // An ignore rule for a preview accepts a planned change, such as a replacement. If a rule
        // matches nothing, that change has probably been deployed already, so tell the user. Do not
        // do this for an incomplete preview, which may simply be missing the change.
        let checked_categories: &[CheckCategory] =
            if preview.is_complete { &[CheckCategory::Preview] } else { &[] };
        analysis.apply_ignore_rules(&ignores, checked_categories, &collected.stacks);
        let mut report = collected.build_report_of_kind(ReportKind::Preview, analysis);
        report.preview = preview.project_and_stack.is_some().then_some(preview.counts);
        report.previewed_stack = preview.project_and_stack.is_some().then_some(qualified_name);
        report.input_paths =
            crate::input::read::input_paths::find_input_paths(&config.host, [&*name]);
        report.judged_by = None;
        Ok(report)
    })
}

/// Reads the preview from `input`, which may be a plain or compressed file, or an archive or
/// directory that contains one preview.
fn read_preview_input(config: &RunConfig, input: Input) -> (Preview, Vec<InputFailure>) {
    let name = input.name();
    let mut files = Vec::new();
    let mut classified = LogOrStateClassifier::default();
    classified.add_as_log_or_state(&*config.host.system, input, &mut |_, text| {
        files.push(match text {
            Ok((text, _)) => crate::preview::read::read(text),
            Err(error) => (Preview::default(), Some(error.into())),
        });
    });
    if files.len() > 1 {
        files.retain(|(_, error)| !matches!(error, Some(PreviewError::NotAPreview)));
    }
    let (preview, error) = match files.pop() {
        Some(only) if files.is_empty() => only,
        Some(_) => (Preview::default(), Some(PreviewError::MultiplePreviewsOrUpdates)),
        None => (
            Preview::default(),
            classified.input_failures.is_empty().then_some(PreviewError::NotAPreview),
        ),
    };
    classified.input_failures.extend(error.map(|why| InputFailure::new(name, why)));
    (preview, classified.input_failures)
}
