//! Parses the JSON that surrounds the `resources` list. The file may be a stack export, a
//! checkpoint of any version, or a file written by `stackscan snapshot`.

use std::io::Read;

use super::builder::StackBuilder;
use super::entry::ResourceEntry;
use super::error::StateError;
use super::tuning::ReadPerformanceSettings;
use super::window::JsonWindow;
use super::{StateOrStackscanSnapshot, StateReadPlan, limits, pieces};
use crate::core::DeploymentTool;
use crate::core::json::{self, JsonProblem, LossyString, ObjectMembers, validate_json};
use crate::core::urn::redact_urn;
use crate::core::{Version, time};
use crate::input::read::snapshot;
use crate::state::facts::{
    IntegrityErrorKind, PendingOperation, StackState, StateGraphAndByteRanges, UncheckedStatePart,
    compute_manifest_magic,
};

/// How many levels of nested objects and arrays are streamed when a JSON value is skipped. A value
/// that is nested more deeply is loaded into memory in full.
const MAX_DEPTH_SKIPPED_BY_STREAMING: usize = 8;
const PENDING_OPERATION_TYPES: [&str; 5] =
    ["creating", "updating", "deleting", "reading", "importing"];

type ReadResult = Result<(), StateError>;

/// Parses one top-level JSON object, and detects from its keys whether it is an export, a
/// checkpoint or a stackscan snapshot. The keys may be in any order.
pub struct TopLevelObjectParser<'w> {
    read_plan: &'w StateReadPlan<'w>,
    performance_settings: ReadPerformanceSettings,
    format_version: Option<u64>,
    features: Vec<LossyString>,
    stack_name: Option<String>,
    is_export: bool,
    /// The object has a `deployment` or `checkpoint` member that contains only keys that a Pulumi
    /// state can have.
    has_pulumi_like_deployment: bool,
    /// The object is certainly a state, because it has a key such as `deployment.manifest`.
    is_state: bool,
    /// The error to return if the object is not a state.
    error_if_not_a_state: StateError,
    deployment: Deployment<'w>,
    /// The resource graph of the state that was read, and the positions in the file of the state's
    /// JSON and its `resources` list.
    pub graph_and_byte_ranges: StateGraphAndByteRanges,
}

struct Deployment<'w> {
    builder: StackBuilder<'w>,
    manifest: DeploymentManifest,
    pending_operations: Vec<PendingOperation>,
    code_snippet_uuids: Vec<String>,
    uses_key_vault: bool,
    cloud_organization: Option<String>,
    resources_range: Option<std::ops::Range<usize>>,
}

#[derive(Default)]
struct DeploymentManifest {
    version: String,
    magic: String,
    time: String,
    plugins: Vec<(String, Version)>,
}

impl<'w> TopLevelObjectParser<'w> {
    pub fn new(plan: &'w StateReadPlan, tuning: ReadPerformanceSettings) -> Self {
        Self {
            read_plan: plan,
            performance_settings: tuning,
            format_version: None,
            features: Vec::new(),
            stack_name: None,
            is_export: false,
            has_pulumi_like_deployment: false,
            is_state: false,
            error_if_not_a_state: StateError::FileIsUnrelatedJson,
            deployment: Deployment::new(plan),
            graph_and_byte_ranges: StateGraphAndByteRanges::default(),
        }
    }

    pub fn input_is_pulumi_state(&self) -> bool {
        self.is_state
    }

    pub fn is_checkpoint(&self) -> bool {
        self.has_pulumi_like_deployment && !self.is_export
    }

    pub fn read<R: Read + Send>(
        &mut self,
        window: &mut JsonWindow<R>,
    ) -> Result<StateOrStackscanSnapshot, StateError> {
        let mut snapshot = None;
        // Other JSON files also have `version` and `features` keys, so a wrong type for either key
        // is reported only if the file turns out to be a state.
        let mut wrong_type_error = None;
        let start = window.offset();
        window.is_inside_pulumi_state = false;
        window.read_object(|window, key| match key {
            "version" | "features" => {
                window.peek()?;
                let error = window.error_at(JsonProblem::WrongType, 0);
                let is_valid =
                    window.parse_value(|json| Ok(self.set_version_or_features(key, json)))?;
                wrong_type_error = wrong_type_error.take().or((!is_valid).then_some(error));
                Ok(())
            }
            "deployment" | "checkpoint" => {
                self.is_export = key == "deployment";
                self.deployment = Deployment::new(self.read_plan);
                match window.peek()? {
                    Some(b'{' | b'n') | None if self.is_export => self.read_deployment(window),
                    Some(b'{' | b'n') | None => window.read_object(|window, key| {
                        self.has_pulumi_like_deployment |= key == "stack";
                        self.read_checkpoint_member(window, key)
                    }),
                    _ => window.skip_value(MAX_DEPTH_SKIPPED_BY_STREAMING),
                }
            }
            "terraform_version" => {
                self.error_if_not_a_state = StateError::FileIsTerraformState;
                window.skip_value(0)
            }
            "changesummary" | "resourceplans" | "preludeevent" | "resourcepreevent" => {
                self.error_if_not_a_state = StateError::FileIsPreviewOutput;
                window.skip_value(MAX_DEPTH_SKIPPED_BY_STREAMING)
            }
            snapshot::SNAPSHOT_JSON_KEY => {
                self.mark_input_as_pulumi_state(window);
                window.deserialize_value().map(|value| snapshot = Some(value))
            }
            _ => self.read_checkpoint_member(window, key),
        })?;
        if let Some(snapshot) = snapshot {
            Ok(StateOrStackscanSnapshot::StackscanSnapshot(snapshot))
        } else if let Some(error) = wrong_type_error
            && self.is_state
        {
            Err(error.mark_occurred_in_state_json())
        } else if self.is_state || self.has_pulumi_like_deployment && self.format_version.is_some()
        {
            Ok(self.finish(window.offset() - start))
        } else {
            Err(self.error_if_not_a_state.clone())
        }
    }

    fn set_version_or_features(&mut self, key: &str, json: &str) -> bool {
        if key == "version" {
            serde_json::from_str(json)
                .map(|format: Option<_>| self.format_version = format.or(self.format_version))
        } else {
            serde_json::from_str(json)
                .map(|list: Option<_>| self.features = list.unwrap_or_default())
        }
        .is_ok()
    }

    fn mark_input_as_pulumi_state<R>(&mut self, window: &mut JsonWindow<R>) {
        self.is_state = true;
        window.is_inside_pulumi_state = true;
    }

    /// Reads one key and value of a `checkpoint` object. In the unversioned checkpoint format, the
    /// same keys are at the top level.
    fn read_checkpoint_member<R: Read + Send>(
        &mut self,
        window: &mut JsonWindow<R>,
        key: &str,
    ) -> ReadResult {
        match (key, window.peek()?) {
            ("stack" | "target", Some(b'"')) => {
                window.deserialize_value().map(|LossyString(name)| self.stack_name = Some(name))
            }
            ("latest", Some(b'{')) => {
                let was_plausible = self.has_pulumi_like_deployment;
                self.read_deployment(window)
                    .map(|()| self.has_pulumi_like_deployment = was_plausible)
            }
            _ => window.skip_value(MAX_DEPTH_SKIPPED_BY_STREAMING),
        }
    }

    fn read_deployment<R: Read + Send>(&mut self, window: &mut JsonWindow<R>) -> ReadResult {
        self.has_pulumi_like_deployment = true;
        window.read_object(|window, key| {
            let first_byte = window.peek()?;
            // A Helm values file can also have `deployment.resources`, but only a state has a
            // numeric `version` before `deployment`.
            let follows_version = self.format_version.is_some() && first_byte != Some(b'{');
            match key {
                "manifest" if first_byte == Some(b'{') || self.is_state => {
                    self.mark_input_as_pulumi_state(window);
                    self.read_deployment_member(window, key)
                }
                "resources" if first_byte == Some(b'[') || follows_version || self.is_state => {
                    self.mark_input_as_pulumi_state(window);
                    let start = window.offset() as usize;
                    self.read_resources(window)?;
                    self.deployment.resources_range = Some(start..window.offset() as usize);
                    Ok(())
                }
                "pending_operations" if first_byte == Some(b'[') => {
                    self.mark_input_as_pulumi_state(window);
                    let Deployment { builder, pending_operations, .. } = &mut self.deployment;
                    pending_operations.clear();
                    window.read_object_or_array(*b"[]", |window| {
                        limits::MAX_PENDING_OPERATIONS_OR_SNIPPETS
                            .check(pending_operations.len() + 1)?;
                        window.parse_value(|json| {
                            builder.load_errors.check_pending_operation(
                                pending_operations.len(),
                                validate_json(json)?,
                            );
                            builder.state_health_collector.read_pending_operation(json);
                            pending_operations.push(parse_pending_operation(json));
                            Ok(())
                        })
                    })
                }
                "pending_operations" => {
                    self.mark_input_as_pulumi_state(window);
                    self.deployment.pending_operations.clear();
                    self.read_deployment_member(window, key)
                }
                "secrets_providers" => self.read_deployment_member(window, key),
                // Other JSON files have these keys too, so the keys do not prove that the file is a
                // state.
                "manifest" | "metadata" | "snippets" | "extensions" => {
                    self.has_pulumi_like_deployment = false;
                    self.read_deployment_member(window, key)
                }
                _ => {
                    self.has_pulumi_like_deployment = false;
                    window.skip_value(MAX_DEPTH_SKIPPED_BY_STREAMING)
                }
            }
        })
    }

    /// Reads one field of the `deployment` object, such as `manifest`. The field must be small
    /// enough to buffer in full.
    fn read_deployment_member<R: Read + Send>(
        &mut self,
        window: &mut JsonWindow<R>,
        key: &str,
    ) -> ReadResult {
        let deployment = &mut self.deployment;
        window.parse_value(|json| {
            deployment.builder.load_errors.check_deployment_field(key, validate_json(json)?);
            match key {
                "manifest" => deployment.manifest = DeploymentManifest::parse(json),
                "snippets" => {
                    let uuid = |it| ObjectMembers::parse(it).text_field("uuid").unwrap_or_default();
                    deployment.code_snippet_uuids = json::list_items(json).map(uuid).collect();
                }
                "secrets_providers" => {
                    deployment.builder.state_health_collector.read_secrets_providers(json);
                    let state = ObjectMembers::parse(json).object_field("state");
                    let url = state.text_field("url").unwrap_or_default();
                    deployment.uses_key_vault = url.starts_with("azurekeyvault://");
                    deployment.cloud_organization =
                        state.text_field("owner").filter(|owner| !owner.is_empty());
                }
                _ => {}
            }
            Ok(())
        })?;
        limits::MAX_PENDING_OPERATIONS_OR_SNIPPETS.check(deployment.code_snippet_uuids.len())
    }

    fn read_resources<R: Read + Send>(&mut self, window: &mut JsonWindow<R>) -> ReadResult {
        let builder = &mut self.deployment.builder;
        let tuning = self.performance_settings;
        builder.discard_resources();
        window.read_object_or_array(*b"[]", |window| {
            limits::MAX_RESOURCES.check(builder.resource_count() + 1)?;
            if tuning.use_fast_parser {
                let consumed = window.consume_buffered_bytes(|data, read_ahead| {
                    pieces::parse_resources_into_builder(
                        data,
                        tuning.bytes_per_parallel_task,
                        builder,
                        read_ahead,
                    )
                });
                let reached_last_resource = consumed.ends_with(b"}");
                limits::MAX_RESOURCES
                    .check(builder.resource_count() + usize::from(!reached_last_resource))?;
                if reached_last_resource {
                    return Ok(());
                }
            }
            window.parse_value(|json| {
                if !json.starts_with(['{', 'n']) {
                    return validate_json(json).map(|_| builder.add_non_object_entry());
                }
                builder.add_entry(&ResourceEntry::parse(validate_json(json)?), json.as_bytes());
                Ok(())
            })
        })
    }

    fn finish(&mut self, state_bytes: u64) -> StateOrStackscanSnapshot {
        let Deployment {
            builder,
            manifest,
            pending_operations,
            code_snippet_uuids: mut snippet_uuids,
            uses_key_vault,
            cloud_organization,
            resources_range,
        } = std::mem::replace(&mut self.deployment, Deployment::new(self.read_plan));
        let (mut stack, graph) = builder.finish(&manifest.plugins, !self.is_export, state_bytes);
        self.graph_and_byte_ranges = StateGraphAndByteRanges {
            state_json_byte_range: 0..0,
            resources_range,
            is_export: self.is_export,
            graph,
        };
        stack.written_at = time::parse_rfc3339(&manifest.time);
        stack.format_version = self.format_version.unwrap_or(0);
        stack.is_export = self.is_export;
        // Detect the output of `sst state export`: a checkpoint with no top-level `version`, whose
        // stack name starts with `organization/`. Pulumi stopped writing unversioned checkpoints
        // before it introduced that form of stack name.
        let has_organization =
            self.stack_name.as_ref().is_some_and(|it| it.starts_with("organization/"));
        if self.format_version.is_none() && !self.is_export && has_organization {
            (stack.deployment_tool, stack.is_export, stack.format_version) =
                (DeploymentTool::Sst, true, 3);
        }
        stack.features = self.features.drain(..).map(|feature| feature.0).collect();
        stack.written_by = Version::parse_tolerant(&manifest.version);
        stack.pending_operations = pending_operations;
        if let Some(name) = &self.stack_name {
            fill_names_from_checkpoint(&mut stack, name);
        }
        stack.uses_key_vault = uses_key_vault;
        stack.cloud_organization = cloud_organization;
        let is_mistyped = |field: &str| stack.load_errors.iter().any(|it| it.field == field);
        if manifest.magic != compute_manifest_magic(&manifest.version)
            && !is_mistyped("manifest.version")
            && !is_mistyped("manifest.magic")
        {
            stack.add_integrity_error(IntegrityErrorKind::WrongMagic);
        }
        if self.is_export && stack.format_version == 0 {
            stack.add_integrity_error(IntegrityErrorKind::UnversionedExport);
        }
        if !snippet_uuids.is_empty() {
            stack.version_dependent_field_counts.insert("snippets".into(), snippet_uuids.len());
            stack.unchecked_state_parts.insert(UncheckedStatePart::SnippetPlugins);
            snippet_uuids.sort();
            if snippet_uuids[0].is_empty()
                || snippet_uuids.windows(2).any(|pair| pair[0] == pair[1])
            {
                stack.add_integrity_error(IntegrityErrorKind::BadSnippet);
            }
        }
        StateOrStackscanSnapshot::State(Box::new(stack))
    }
}

impl<'w> Deployment<'w> {
    fn new(plan: &'w StateReadPlan) -> Self {
        Self {
            builder: StackBuilder::new(plan),
            manifest: DeploymentManifest::default(),
            pending_operations: Vec::new(),
            code_snippet_uuids: Vec::new(),
            uses_key_vault: false,
            cloud_organization: None,
            resources_range: None,
        }
    }
}

impl DeploymentManifest {
    fn parse(json: &str) -> Self {
        let manifest = ObjectMembers::parse(json);
        let listed = json::list_items(manifest.get_ignoring_case("plugins").unwrap_or_default())
            .map(ObjectMembers::parse);
        let plugin = |plugin: ObjectMembers| {
            plugin.text_field("type").filter(|kind| kind == "resource")?;
            Some((
                plugin.text_field("name")?,
                Version::parse_tolerant(&plugin.text_field("version")?)?,
            ))
        };
        Self {
            version: manifest.text_field("version").unwrap_or_default(),
            magic: manifest.text_field("magic").unwrap_or_default(),
            time: manifest.text_field("time").unwrap_or_default(),
            plugins: listed.filter_map(plugin).collect(),
        }
    }
}

fn parse_pending_operation(json: &str) -> PendingOperation {
    let operation = ObjectMembers::parse(json);
    let urn = operation.object_field("resource").text_field("urn");
    let kind = operation
        .text_field("type")
        .filter(|kind| PENDING_OPERATION_TYPES.contains(&kind.as_str()));
    PendingOperation {
        urn: redact_urn(&urn.unwrap_or_default()),
        operation: kind.unwrap_or_else(|| "unknown".into()),
    }
}

/// Fills in missing stack and project names from the checkpoint's name, which is
/// `organization/<project>/<stack>`, or only the stack name in the legacy layout.
fn fill_names_from_checkpoint(stack: &mut StackState, name: &str) {
    let mut parts = name.rsplit('/').map(str::to_owned);
    let (name, project) = (parts.next(), parts.next());
    stack.name = stack.name.take().or(name);
    stack.project = stack.project.take().or(project);
}
