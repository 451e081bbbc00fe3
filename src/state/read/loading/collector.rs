//! Collects the errors that stop one deployment from loading.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::shape::{self, FieldError, FieldErrors};
use super::{layout, provider_inputs};
use crate::core::json::ObjectMembers;
use crate::core::urn::{UNKNOWN_VALUE_PLACEHOLDER, redact_urn};
use crate::state::facts::graph::ResourceFlags;
use crate::state::facts::{DeploymentPart, FieldFormat, LoadError, LoadErrorKind};
use crate::state::read::entry::ResourceEntry;
use crate::state::read::window::decode_utf8_lossy;

/// The maximum number of errors of one kind that are recorded for one field. The limit is per field
/// so that many harmless errors in one field cannot hide a fatal error in another.
pub const MAX_SIMILAR_ERRORS_PER_FIELD: usize = 100;

static URN_SEPARATOR_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("::"));

#[derive(Default)]
pub struct LoadErrorCollector {
    errors: Vec<LoadError>,
    error_counts: BTreeMap<(String, LoadErrorKind), usize>,
    deployment_extension_names: BTreeSet<String>,
    /// The index, URN and extension name of each entry that has an `extensionRef`.
    resources_with_extension_ref: Vec<(usize, String, String)>,
}

impl LoadErrorCollector {
    /// Checks one resource. `provider_inputs` is `Some` only for a provider.
    pub fn check_resource(
        &mut self,
        index: usize,
        entry: &ResourceEntry,
        json: &[u8],
        provider_inputs: Option<&ObjectMembers>,
    ) {
        let mut extra_errors = FieldErrors::default();
        if let Some(inputs) = provider_inputs {
            provider_inputs::check_provider_inputs(inputs, &mut extra_errors);
            let is_mistyped = entry.field_errors.0.iter().any(|error| error.field == "id");
            if (entry.id.is_empty() || entry.id == UNKNOWN_VALUE_PLACEHOLDER) && !is_mistyped {
                extra_errors.add("id", LoadErrorKind::ProviderWithoutId);
            }
        } else if has_urn_unusable_by_engine(entry) {
            extra_errors.add("urn", LoadErrorKind::Unusable(FieldFormat::Urn));
        }
        if entry.uses_field(layout::ResourceField::ExtensionRef)
            && let Some(extension) =
                ObjectMembers::parse(&decode_utf8_lossy(json)).text_field("extensionRef")
        {
            self.resources_with_extension_ref.push((index, entry.urn.to_string(), extension));
        }
        for error in entry.field_errors.0.iter().chain(&extra_errors.0) {
            self.add_error(DeploymentPart::Resource(index), &entry.urn, &error.field, error.kind);
        }
    }

    /// Records an item of `resources` that is not a JSON object.
    pub fn add_non_object_entry_error(&mut self, index: usize) {
        let kind = LoadErrorKind::Undecodable(FieldFormat::Object);
        self.add_error(DeploymentPart::Resource(index), "", "", kind);
    }

    pub fn check_pending_operation(&mut self, index: usize, json: &str) {
        let mut field_errors = FieldErrors::default();
        field_errors
            .check_field_and_find_secrets(&("", layout::PENDING_OPERATION_SHAPE), json.as_bytes());
        let entry = ResourceEntry::parse(
            ObjectMembers::parse(json).get_ignoring_case("resource").unwrap_or_default(),
        );
        // Check for missing fields only if every field decoded. Otherwise a field with the wrong
        // type would also be reported as missing.
        if !field_errors.0.iter().any(|error| matches!(error.kind, LoadErrorKind::Undecodable(_))) {
            for (field, text) in
                [("resource.urn", &entry.urn), ("resource.type", &entry.type_token)]
            {
                if text.is_empty() {
                    field_errors.add(field, LoadErrorKind::Missing);
                }
            }
            if !entry.id.is_empty() && !entry.flags.contains(ResourceFlags::CUSTOM) {
                field_errors.add("resource.id", LoadErrorKind::IdOnComponent);
            }
        }
        for FieldError { field, kind } in field_errors.0 {
            self.add_error(DeploymentPart::PendingOperation(index), &entry.urn, &field, kind);
        }
    }

    /// Checks one field of the `deployment` object for load errors. `key` must be in lower case.
    pub fn check_deployment_field(&mut self, key: &str, json: &str) {
        let mut field_errors = FieldErrors::default();
        if let Some(field) = shape::find_field(layout::DEPLOYMENT_FIELDS, key) {
            field_errors.check_field_and_find_secrets(field, json.as_bytes());
        }
        if key == "extensions" {
            self.deployment_extension_names
                .extend(ObjectMembers::parse(json).0.into_iter().map(|(name, _)| name.into()));
        }
        for FieldError { field, kind } in field_errors.0 {
            self.add_error(DeploymentPart::Deployment, "", &field, kind);
        }
    }

    /// Discards the errors found in `resources` so far, because a second `resources` key replaces
    /// the first list. Decoding errors are kept, because Pulumi decodes both lists.
    pub fn discard_resource_errors(&mut self) {
        self.resources_with_extension_ref.clear();
        let is_kept = |it: &LoadError| {
            !matches!(it.location_in_deployment, DeploymentPart::Resource(_))
                || matches!(it.kind, LoadErrorKind::Undecodable(_))
        };
        self.errors.retain(is_kept);
        self.error_counts.clear();
        for error in &self.errors {
            *self.error_counts.entry((error.field.clone(), error.kind)).or_default() += 1;
        }
    }

    fn add_error(&mut self, part: DeploymentPart, urn: &str, field: &str, kind: LoadErrorKind) {
        let count = self.error_counts.entry((field.into(), kind)).or_default();
        *count += 1;
        if *count <= MAX_SIMILAR_ERRORS_PER_FIELD {
            self.errors.push(LoadError {
                location_in_deployment: part,
                urn: (!urn.is_empty()).then(|| redact_urn(urn)),
                field: field.into(),
                kind,
                makes_stack_export_fail: false,
            });
        }
    }

    pub fn finish(mut self, is_checkpoint: bool) -> Vec<LoadError> {
        for (index, urn, extension) in std::mem::take(&mut self.resources_with_extension_ref) {
            if !self.deployment_extension_names.contains(&extension) {
                let kind = LoadErrorKind::UnknownExtension;
                self.add_error(DeploymentPart::Resource(index), &urn, "extensionRef", kind);
            }
        }
        for error in &mut self.errors {
            error.makes_stack_export_fail =
                is_checkpoint && matches!(error.kind, LoadErrorKind::Undecodable(_));
        }
        self.errors
    }
}

/// Whether the engine cannot use the entry's URN: the URN does not start with `urn:pulumi:`, or it
/// belongs to a custom resource and has no type. An empty URN is reported as an integrity error
/// instead.
fn has_urn_unusable_by_engine(entry: &ResourceEntry) -> bool {
    match entry.urn.strip_prefix("urn:pulumi:") {
        Some(parts) => {
            let mut separators = URN_SEPARATOR_FINDER.find_iter(parts.as_bytes());
            entry.flags.contains(ResourceFlags::CUSTOM) && separators.nth(1).is_none()
        }
        None => !entry.urn.is_empty(),
    }
}
