//! Parses the steps of a preview, from `pulumi preview --json` or from an engine event log.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::hashing;
use crate::core::urn::{self, ROOT_STACK_TYPE, Urn};
use crate::core::{Version, redact};
use crate::preview::facts::{
    ExplicitReplacementCause, IndirectDeleteCause, PlannedResource, Preview, Replacement,
};

/// An item of `steps` in `pulumi preview --json`, or the `metadata` of an engine event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    op: String,
    urn: String,
    #[serde(alias = "old")]
    old_state: Option<ResourceStateInPreviewStep>,
    #[serde(alias = "new")]
    new_state: Option<ResourceStateInPreviewStep>,
    #[serde(alias = "keys")]
    replace_reasons: Option<Vec<String>>,
    /// How each property changes, keyed by property path.
    detailed_diff: Option<HashMap<String, PropertyDiff>>,
}

#[derive(Deserialize)]
struct PropertyDiff {
    /// For example `update`, or `update-replace` if the change forces a replacement.
    #[serde(default, alias = "diffKind")]
    kind: String,
}

impl Step {
    /// The sorted names of the top-level properties that force a replacement. The detailed diff is
    /// read as well as `replaceReasons`, because some providers list these properties only there.
    /// The same is true of properties that the `replaceOnChanges` option names.
    fn properties_forcing_replacement(&self) -> Vec<String> {
        let diffs = self.detailed_diff.iter().flatten();
        let in_diff = diffs.filter(|(_, it)| it.kind.ends_with("-replace")).map(|(path, _)| path);
        let paths = self.replace_reasons.iter().flatten().chain(in_diff);
        BTreeSet::from_iter(paths.map(|path| top_level_property(path))).into_iter().collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceStateInPreviewStep {
    urn: String,
    custom: bool,
    delete: bool,
    taint: bool,
    #[serde(rename = "importID")]
    import_id: String,
    replacement_trigger: Value,
    replace_with: Option<Vec<String>>,
    external: bool,
    id: String,
    parent: String,
    provider: String,
    protect: bool,
    retain_on_delete: bool,
    deleted_with: Option<String>,
    pending_replacement: bool,
    source_position: String,
    inputs: Option<Box<RawValue>>,
    outputs: Option<Box<RawValue>>,
    property_dependencies: Option<HashMap<String, Option<Vec<String>>>>,
}

/// Builds a [`Preview`] from its steps.
#[derive(Default)]
pub struct PreviewStepCollector {
    preview: Preview,
    /// The `delete-replaced` steps that have no `replace` step yet, by URN. If a `replace` step
    /// follows, the resource is deleted before its replacement is created.
    deletes_without_replacement: BTreeMap<String, (PlannedResource, IndirectDeleteCause)>,
    /// The URNs of the resources that have a `replace` step. If a resource's URN changes, the set
    /// contains both the old and the new URN.
    replaced_urns: HashSet<String>,
    /// The resources that the update keeps, and that have the `deletedWith` option.
    kept_resources_using_deleted_with: Vec<PlannedResource>,
    /// The type, explicit provider and id of each imported cloud object.
    imported_objects: HashSet<(String, Option<String>, String)>,
}

impl PreviewStepCollector {
    pub fn add_step(&mut self, step: Step) -> Result<(), serde_json::Error> {
        let urn = Urn::parse(&step.urn).ok_or_else(|| serde::de::Error::custom("invalid URN"))?;
        let preview = &mut self.preview;
        preview.project_and_stack.get_or_insert_with(|| (urn.project.into(), urn.stack.into()));
        if urn.is_default_provider() {
            return Ok(());
        }
        if let ("same" | "update", Some(new)) = (&*step.op, &step.new_state)
            && new.deleted_with.is_some()
        {
            self.kept_resources_using_deleted_with.push(new.to_resource(&urn)?);
        }
        let cloud_object = |state: &ResourceStateInPreviewStep, id: &str| {
            // An ID alone does not identify a cloud object, because the same ID can exist in
            // another account or region. So include the resource's explicit provider in the key.
            let provider = urn::parse_provider_reference(&state.provider);
            let explicit_provider = provider.filter(|it| !it.is_default_provider());
            (
                urn.type_without_parents().into(),
                explicit_provider.map(|it| it.to_string()),
                id.into(),
            )
        };
        match (&*step.op, &step.old_state, &step.new_state) {
            ("create", _, Some(new)) => {
                preview.counts.create += 1;
                preview.creates.push(new.to_resource(&urn)?);
            }
            ("delete", Some(old), _) if !old.external => {
                preview.counts.delete += 1;
                let is_imported_as_another_resource =
                    self.imported_objects.contains(&cloud_object(old, &old.id));
                preview.deletes.push(PlannedResource {
                    is_imported_as_another_resource,
                    ..old.to_resource(&urn)?
                });
            }
            ("import", _, Some(new)) if !new.import_id.is_empty() => {
                self.imported_objects.insert(cloud_object(new, &new.import_id));
            }
            ("delete-replaced", Some(old), _) => {
                preview.shows_replacement_steps = true;
                if !old.external && !self.replaced_urns.contains(&step.urn) {
                    let cause = if old.delete {
                        IndirectDeleteCause::LeftByFailedUpdate
                    } else {
                        IndirectDeleteCause::DependsOnReplaced
                    };
                    self.deletes_without_replacement
                        .insert(step.urn.clone(), (old.to_resource(&urn)?, cause));
                }
            }
            ("replace", Some(old), Some(new)) if !old.external => {
                preview.counts.replace += 1;
                let mut deletes_before_creating = old.pending_replacement;
                for urn in [&step.urn, &old.urn] {
                    self.replaced_urns.insert(urn.clone());
                    let earlier_delete = self.deletes_without_replacement.remove(urn);
                    deletes_before_creating |= earlier_delete
                        .is_some_and(|(_, cause)| cause == IndirectDeleteCause::DependsOnReplaced);
                }
                preview.replacements.push(Replacement {
                    old: old.to_resource(&urn)?,
                    new: new.to_resource(&urn)?,
                    properties_forcing_replacement: step.properties_forcing_replacement(),
                    deletes_before_creating,
                    explicit_cause: find_explicit_replacement_cause(old, new),
                });
            }
            ("update", Some(old), Some(new)) => {
                preview.counts.update += 1;
                if urn.provider_package().is_some()
                    && let Some(versions) = old.provider_version().zip(new.provider_version())
                {
                    preview.provider_upgrades.insert(urn::redact_urn(&step.urn), versions);
                }
            }
            ("create" | "delete" | "replace", None, None) => {
                return Err(serde::de::Error::custom(
                    "a step in the preview has neither an old nor a new resource state",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the preview. A resource no longer counts as retained if the resource in its
    /// `deletedWith` option is destroyed, because the cloud then deletes both.
    pub fn finish(mut self) -> Preview {
        let Preview { replacements, deletes, .. } = &mut self.preview;
        let mut destroyed = HashSet::<&String>::new();
        // A preview lists a deleted resource before the resources that it depends on. Go through
        // the deletes in reverse, so that the target of a `deletedWith` option is handled before
        // the resource that names it.
        let replaced = replacements.iter_mut().map(|it| &mut it.old);
        for resource in
            replaced.chain(deletes.iter_mut().rev()).filter(|it| it.manages_cloud_object())
        {
            resource.deleted_with.take_if(|urn| !destroyed.contains(&*urn));
            resource.is_retained_on_delete &= resource.deleted_with.is_none();
            if !resource.is_retained_on_delete {
                destroyed.insert(&resource.urn);
            }
        }
        let lost_with_other = (self.kept_resources_using_deleted_with.into_iter())
            .filter(|it| it.deleted_with.as_ref().is_some_and(|urn| destroyed.contains(urn)))
            .map(|it| (it, IndirectDeleteCause::DeletedWith));
        let not_replaced = self.deletes_without_replacement.into_values();
        self.preview.indirect_deletes = not_replaced
            .filter(|(it, _)| !it.is_retained_on_delete)
            .chain(lost_with_other)
            .collect();
        self.preview
    }

    /// Records which stack outputs the update removes. Each call overwrites the previous result,
    /// because only the stack's last outputs event contains the new outputs.
    pub fn record_removed_stack_outputs(&mut self, step: Step) -> Result<(), serde_json::Error> {
        if Urn::parse(&step.urn).is_some_and(|urn| urn.qualified_type == ROOT_STACK_TYPE)
            && let Some((old, new)) = step.old_state.zip(step.new_state)
        {
            let kept = parse_object(&new.outputs)?;
            let removed = parse_object(&old.outputs)?
                .into_iter()
                .filter(|(name, _)| !kept.contains_key(name));
            let names =
                removed.map(|(name, _)| redact::redact_property_name(name.as_bytes()).to_owned());
            self.preview.removed_outputs = Some(names.collect());
        }
        Ok(())
    }
}

fn find_explicit_replacement_cause(
    old: &ResourceStateInPreviewStep,
    new: &ResourceStateInPreviewStep,
) -> Option<ExplicitReplacementCause> {
    let triggers = [&old.replacement_trigger, &new.replacement_trigger];
    if new.external {
        Some(ExplicitReplacementCause::SwitchedToExternalResource)
    } else if !new.import_id.is_empty() && ![&old.id, &old.import_id].contains(&&new.import_id) {
        Some(ExplicitReplacementCause::Import)
    } else if old.taint {
        Some(ExplicitReplacementCause::Taint)
    } else if !triggers.contains(&&Value::Null) && triggers[0] != triggers[1] {
        Some(ExplicitReplacementCause::ReplacementTrigger)
    } else {
        None
    }
}

/// Returns the first property name in a path. The rest of the path is dropped, because it may
/// contain map keys, which are user data.
fn top_level_property(path: &str) -> String {
    let name = match path.strip_prefix("[\"") {
        Some(quoted) => quoted.split('"').next(),
        None => path.split(['.', '[']).next(),
    };
    redact::redact_property_name(name.unwrap_or_default().as_bytes()).into()
}

fn parse_object(json: &Option<Box<RawValue>>) -> Result<Map<String, Value>, serde_json::Error> {
    json.as_ref().map_or(Ok(Map::new()), |json| serde_json::from_str(json.get()))
}

impl ResourceStateInPreviewStep {
    fn to_resource(&self, urn: &Urn) -> Result<PlannedResource, serde_json::Error> {
        let mut inputs = hashing::hash_inputs(&parse_object(&self.inputs)?, urn.name);
        for input in &mut inputs {
            let dependencies =
                self.property_dependencies.as_ref().and_then(|all| all.get(&input.name));
            input.dependencies = dependencies.cloned().flatten().unwrap_or_default();
        }
        let has_parent =
            Urn::parse(&self.parent).is_some_and(|it| it.qualified_type != ROOT_STACK_TYPE);
        Ok(PlannedResource {
            urn: urn.to_string(),
            is_custom: self.custom,
            parent: has_parent.then(|| self.parent.clone()),
            provider_urn: urn::parse_provider_reference(&self.provider)
                .map(|it| urn::redact_urn(&it.to_string())),
            is_protected: self.protect,
            is_retained_on_delete: self.retain_on_delete,
            deleted_with: self.deleted_with.clone(),
            replace_with_urns: self.replace_with.clone().unwrap_or_default(),
            is_imported_as_another_resource: false,
            inputs,
            output_hashes: hashing::hash_outputs(&self.id, &parse_object(&self.outputs)?),
            declared_at: self.parse_source_position(),
        })
    }

    /// Parses a position such as `project:///index.ts#12,5`.
    fn parse_source_position(&self) -> Option<(String, usize)> {
        let (file, position) = self.source_position.strip_prefix("project:///")?.split_once('#')?;
        let file = percent_encoding::percent_decode_str(file).decode_utf8_lossy().into();
        Some((file, position.split(',').next()?.parse().ok()?))
    }

    fn provider_version(&self) -> Option<Version> {
        parse_object(&self.inputs).ok()?.get("version")?.as_str()?.parse().ok()
    }
}
