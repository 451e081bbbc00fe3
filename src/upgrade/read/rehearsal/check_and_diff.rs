//! Calls a plugin's `Check` and `Diff` methods for stored resources, and interprets the responses.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::conclusion::{CheckAndDiffReport, PluginResponseWithCaveat};
use super::path::{self, PropertyPath};
use super::placeholders::SecretPlaceholder;
use super::plugin::PluginCallFailure;
use super::resource::{ResourceEncodedForPlugin, StoredResource, map_nested_objects};
use super::session::PluginSession;
use crate::core::redact::ResourceValueRedactor;
use crate::core::sys::plugin::GrpcMethod;
use crate::plugins::read::wire::{self, CheckFailure, CheckResponse, DiffResponse, JsonObject};
use crate::upgrade::facts::{
    InconclusiveReason, PluginResponse, PluginResponseKind, RehearsalSkipReason,
};
use crate::upgrade::knowledge::rehearsal::PLUGIN_REHEARSAL_RULES;

pub type CheckAndDiffResult = Result<CheckAndDiffReport, RehearsalSkipReason>;

/// The result of a `Check` call.
struct CheckResult {
    plugin_responses: Vec<PluginResponseWithCaveat>,
    /// The new inputs to pass to `Diff`. `None` if `Diff` should not be called.
    new_inputs: Option<JsonObject>,
}

pub fn check_and_diff_batch(
    session: &mut PluginSession,
    resources: &[&StoredResource],
    placeholder: SecretPlaceholder,
) -> Vec<CheckAndDiffResult> {
    let sent: Vec<_> = resources
        .iter()
        .map(|it| ResourceEncodedForPlugin::new(it, session.value_encoding(), placeholder))
        .collect();
    let requests: Vec<_> =
        sent.iter().map(|it| (&*it.type_token, it.build_check_request())).collect();
    let replies = session.send_request_batch(GrpcMethod::Check, &requests).into_iter().zip(&sent);
    let checks: Vec<_> = replies
        .map(|(reply, sent)| {
            PluginReplyInterpreter { session, resource: sent }.interpret_check_reply(reply)
        })
        .collect();
    let requests = sent.iter().zip(&checks).filter_map(|(sent, checked)| {
        Some((
            &*sent.type_token,
            sent.build_diff_request(checked.as_ref().ok()?.new_inputs.as_ref()?),
        ))
    });
    let mut diffs =
        session.send_request_batch(GrpcMethod::Diff, &requests.collect::<Vec<_>>()).into_iter();
    let finish_report =
        |(sent, checked): (&ResourceEncodedForPlugin, Result<CheckResult, RehearsalSkipReason>)| {
            let CheckResult { mut plugin_responses, new_inputs } = checked?;
            if let Some(new_inputs) = new_inputs {
                let reply = diffs.next().ok_or(RehearsalSkipReason::NoResponse)?;
                plugin_responses.extend(
                    PluginReplyInterpreter { session, resource: sent }.interpret_diff(
                        reply,
                        &new_inputs,
                        &plugin_responses,
                    )?,
                );
            }
            Ok(CheckAndDiffReport {
                plugin_responses,
                has_secret_placeholder: sent
                    .has_placeholder_for(InconclusiveReason::SecretUnavailable),
                has_placeholder_for_file: sent
                    .has_placeholder_for(InconclusiveReason::FileUnavailable),
            })
        };
    sent.iter().zip(checks).map(finish_report).collect()
}

pub fn check_and_diff_resource(
    session: &mut PluginSession,
    resource: &StoredResource,
    placeholder: SecretPlaceholder,
) -> CheckAndDiffResult {
    check_and_diff_batch(session, &[resource], placeholder)
        .pop()
        .unwrap_or(Err(RehearsalSkipReason::NoResponse))
}

/// Interprets a plugin's `Check` and `Diff` replies for one resource.
struct PluginReplyInterpreter<'q, 's> {
    session: &'q mut PluginSession<'s>,
    resource: &'q ResourceEncodedForPlugin<'q>,
}

impl PluginReplyInterpreter<'_, '_> {
    fn interpret_check_reply(
        &self,
        reply: Result<Bytes, PluginCallFailure>,
    ) -> Result<CheckResult, RehearsalSkipReason> {
        let mut checked = self.parse_check_reply(reply)?;
        if self.resource.stored_resource.is_tainted && checked.new_inputs.take().is_some() {
            checked
                .plugin_responses
                .push(PluginResponse::new(PluginResponseKind::ReplacedBecauseTainted).into());
        }
        Ok(checked)
    }

    /// Interprets a `Check` reply. If `Check` failed, the stored inputs are returned as the new
    /// inputs, so that `Diff` can still be called. `Diff` may reveal a worse problem, such as a
    /// replacement.
    fn parse_check_reply(
        &self,
        reply: Result<Bytes, PluginCallFailure>,
    ) -> Result<CheckResult, RehearsalSkipReason> {
        let with_stored_inputs = |plugin_responses| CheckResult {
            plugin_responses,
            new_inputs: Some(self.resource.inputs.clone()),
        };
        let failures = match reply.and_then(decode_reply::<CheckResponse>) {
            Ok(CheckResponse { inputs: Some(inputs), failures }) if failures.is_empty() => {
                return Ok(CheckResult {
                    plugin_responses: Vec::new(),
                    new_inputs: Some(wire::protobuf_struct_to_json(inputs)),
                });
            }
            Ok(response) => response.failures,
            Err(PluginCallFailure::Unimplemented) => Vec::new(),
            Err(PluginCallFailure::MustSkipResource(skip_reason)) => return Err(skip_reason),
            Err(PluginCallFailure::Died(error_text)) => {
                return Ok(with_stored_inputs(vec![
                    self.build_failure_response(PluginResponseKind::CrashesInCheck, &error_text),
                ]));
            }
            Err(PluginCallFailure::ReturnedError(error_text))
                if self.is_unknown_resource_type_error(&error_text)? =>
            {
                let plugin_responses =
                    vec![self.build_failure_response(PluginResponseKind::UnknownType, &error_text)];
                return Ok(CheckResult { plugin_responses, new_inputs: None });
            }
            Err(PluginCallFailure::ReturnedError(reason)) => {
                vec![CheckFailure { property: String::new(), reason }]
            }
        };
        let mut rejections = Vec::<PluginResponseWithCaveat>::new();
        for failure in failures {
            self.skip_resource_on_network_error(&failure.reason)?;
            let path = path::find_path_in_check_failure(&failure, self.known_property_names());
            let mut rejection =
                self.build_failure_response(PluginResponseKind::RejectsInput, &failure.reason);
            rejection.response.affected_property =
                path.first().and_then(|name| path::property_name_if_safe_to_show(name));
            rejection.inconclusive_reason =
                rejection.inconclusive_reason.or(self.find_inconclusive_reason_for_property(&path));
            if !rejections.iter().any(|it| {
                it.response.has_same_kind_and_property(&rejection.response)
                    && it.inconclusive_reason == rejection.inconclusive_reason
            }) {
                rejections.push(rejection);
            }
        }
        Ok(with_stored_inputs(rejections))
    }

    fn interpret_diff(
        &mut self,
        reply: Result<Bytes, PluginCallFailure>,
        new_inputs: &JsonObject,
        check_observations: &[PluginResponseWithCaveat],
    ) -> Result<Vec<PluginResponseWithCaveat>, RehearsalSkipReason> {
        match self.parse_diff_reply(reply)? {
            Ok(diff) if check_observations.is_empty() => {
                Ok(self.extract_changes_from_diff(&diff, new_inputs))
            }
            Ok(diff) => {
                // Ignore diffs in inputs that are missing or that `Check` rejected, because the
                // user has to change those inputs in the program anyway.
                let is_rejected = |name: &String| {
                    check_observations
                        .iter()
                        .any(|it| it.response.affected_property.as_ref() == Some(name))
                };
                let mut changes = self.extract_changes_from_diff(&diff, new_inputs);
                changes.retain(|PluginResponseWithCaveat { response, .. }| {
                    response.kind == PluginResponseKind::ReplacesResource
                        && response
                            .affected_property
                            .as_ref()
                            .is_some_and(|it| new_inputs.contains_key(it) && !is_rejected(it))
                });
                Ok(changes)
            }
            Err(failure) if check_observations.is_empty() => Ok(vec![failure]),
            Err(failure) => {
                // Both `Check` and `Diff` failed. The `Diff` failure may be caused by the inputs
                // that `Check` already failed on, so call `Diff` again with no inputs. If it fails
                // in the same way, the inputs are not the cause and editing the program would not
                // help. Report the `Diff` failure only in that case.
                let request = self.resource.build_diff_request(&JsonObject::new());
                let reply =
                    self.session.send_request(GrpcMethod::Diff, &self.resource.type_token, request);
                Ok(Vec::from_iter(
                    self.parse_diff_reply(reply)?.err().filter(|again| *again == failure),
                ))
            }
        }
    }

    /// Decodes a `Diff` reply. Returns `Ok(Err(..))` if the plugin failed or crashed, and `Err` if
    /// the resource must be skipped.
    fn parse_diff_reply(
        &self,
        reply: Result<Bytes, PluginCallFailure>,
    ) -> Result<Result<DiffResponse, PluginResponseWithCaveat>, RehearsalSkipReason> {
        Ok(match reply.and_then(decode_reply) {
            Ok(diff) => Ok(diff),
            Err(PluginCallFailure::Unimplemented) => Ok(DiffResponse::default()),
            Err(PluginCallFailure::MustSkipResource(skip_reason)) => return Err(skip_reason),
            Err(PluginCallFailure::Died(error_text)) => {
                Err(self.build_failure_response(PluginResponseKind::CrashesInDiff, &error_text))
            }
            Err(PluginCallFailure::ReturnedError(error_text))
                if self.is_unknown_resource_type_error(&error_text)? =>
            {
                Err(self.build_failure_response(PluginResponseKind::UnknownType, &error_text))
            }
            Err(PluginCallFailure::ReturnedError(error_text)) => {
                self.skip_resource_on_network_error(&error_text)?;
                Err(self.build_failure_response(PluginResponseKind::DiffFailed, &error_text))
            }
        })
    }

    fn extract_changes_from_diff(
        &self,
        diff: &DiffResponse,
        new_inputs: &JsonObject,
    ) -> Vec<PluginResponseWithCaveat> {
        let mut changes = match diff.changes {
            DiffResponse::NO_CHANGES if diff.replaces.is_empty() => return Vec::new(),
            DiffResponse::CHANGES_UNKNOWN if diff.replaces.is_empty() => {
                find_changed_inputs(&self.resource.inputs, new_inputs)
            }
            _ => path::changed_paths_with_replace_flag(diff),
        };
        if changes.is_empty() && diff.changes != DiffResponse::CHANGES_UNKNOWN {
            changes.push((PropertyPath::new(), false));
        }
        let option = |name| {
            self.resource
                .stored_resource
                .property_paths_in_resource_option(name)
                .into_iter()
                .map(path::parse)
                .collect::<Vec<_>>()
        };
        let ignored = option("ignoreChanges");
        let replace_on_changes = option("replaceOnChanges");
        let mut by_property = BTreeMap::<_, bool>::new();
        for (path, replaces) in changes {
            let is_under = |outer: &PropertyPath| path::is_within_path(&path, outer);
            if replaces || !ignored.iter().any(is_under) {
                let property =
                    path.first().and_then(|name| path::property_name_if_safe_to_show(name));
                *by_property
                    .entry((property, self.find_inconclusive_reason_for_property(&path)))
                    .or_default() |= replaces || replace_on_changes.iter().any(is_under);
            }
        }
        // If the resource is replaced, its in-place updates are irrelevant.
        let replaces = by_property.values().any(|replaces| *replaces);
        let kind = if replaces {
            PluginResponseKind::ReplacesResource
        } else {
            PluginResponseKind::UpdatesInPlace
        };
        by_property.retain(|_, property_replaces| *property_replaces == replaces);
        let observation = |(property, inconclusive_reason)| PluginResponseWithCaveat {
            response: PluginResponse { affected_property: property, ..PluginResponse::new(kind) },
            inconclusive_reason,
        };
        by_property.into_keys().map(observation).collect()
    }

    /// Returns why the plugin's response for this property may be unreliable: the plugin did not
    /// get a secret, file or setting that the property depends on.
    fn find_inconclusive_reason_for_property(
        &self,
        path: &PropertyPath,
    ) -> Option<InconclusiveReason> {
        let placeholder = self
            .resource
            .paths_replaced_by_placeholders
            .iter()
            .find(|(placeholder_path, _)| path::paths_overlap(placeholder_path, path));
        // A resource property often defaults to the provider setting of the same name, such as
        // `region`. The plugin may be running without that setting, for example because stackscan
        // withheld it. If the program does not set the property either, a real preview might get a
        // different response for the property.
        let is_from_unseen_setting = |name: &String| {
            !self.resource.program_inputs.contains_key(name)
                && self.session.is_setting_missing(name)
        };
        // Without access to a cluster, the kubernetes provider cannot tell whether a custom
        // resource is cluster-scoped. The provider then adds the default namespace, which it might
        // not add in a real update.
        let is_guessed_namespace = *path == ["metadata", "namespace"]
            && self.is_type_in_schema() == Some(false)
            && self.resource.inputs.get("metadata").is_some_and(|it| it.get("namespace").is_none());
        let depends_on_setting =
            path.first().is_some_and(is_from_unseen_setting) || is_guessed_namespace;
        placeholder
            .map(|(_, reason)| *reason)
            .or(depends_on_setting.then_some(InconclusiveReason::ProviderSettingUnavailable))
    }

    fn is_type_in_schema(&self) -> Option<bool> {
        self.session.schema.as_ref().map(|it| it.find_resource(&self.resource.type_token).is_some())
    }

    /// Whether an error message means that the plugin does not support the resource type.
    ///
    /// The plugin's schema is checked as well as the message, because each can mislead. Custom
    /// Kubernetes kinds are never in the schema, and an unconfigured plugin may report every type
    /// as unknown.
    fn is_unknown_resource_type_error(
        &self,
        error_text: &str,
    ) -> Result<bool, RehearsalSkipReason> {
        match (self.is_type_in_schema(), PLUGIN_REHEARSAL_RULES.is_unknown_type_error(error_text)) {
            (Some(true), true) => Err(RehearsalSkipReason::ConfigureFailed {
                plugin_message: self.build_value_redactor().redact(error_text),
                may_be_missing_credentials: true,
            }),
            (Some(false), false) => Ok(!self.resource.type_token.starts_with("kubernetes:")),
            (_, message_says_unknown) => Ok(message_says_unknown),
        }
    }

    fn skip_resource_on_network_error(&self, error_text: &str) -> Result<(), RehearsalSkipReason> {
        if PLUGIN_REHEARSAL_RULES.is_network_error(error_text) {
            Err(RehearsalSkipReason::NeedsCloudAccess)
        } else {
            Ok(())
        }
    }

    fn known_property_names(&self) -> impl Iterator<Item = &str> {
        let resource_schema =
            self.session.schema.as_ref().and_then(|it| it.find_resource(&self.resource.type_token));
        let schema_inputs = resource_schema.into_iter().flat_map(|(_, it)| it.inputs.keys());
        self.resource.inputs.keys().chain(schema_inputs).map(String::as_str)
    }

    fn build_value_redactor(&self) -> ResourceValueRedactor {
        let ResourceEncodedForPlugin { stored_resource: stored, inputs, outputs, .. } =
            self.resource;
        let redactor = self
            .session
            .build_value_redactor()
            .with_text_to_mask(&stored.id)
            .with_property_names_to_show(self.known_property_names());
        let redactor = redactor.with_object_to_mask(inputs).with_object_to_mask(outputs);
        ["inputs", "outputs"]
            .iter()
            .fold(redactor, |it, side| it.with_value_to_mask(&stored.properties_and_options[side]))
    }

    fn build_failure_response(
        &self,
        kind: PluginResponseKind,
        error_text: &str,
    ) -> PluginResponseWithCaveat {
        let plugin_message =
            Some(self.build_value_redactor().redact(error_text)).filter(|it| !it.is_empty());
        let inconclusive_reason = PLUGIN_REHEARSAL_RULES
            .is_missing_file_error(error_text)
            .then_some(InconclusiveReason::FileUnavailable);
        PluginResponseWithCaveat {
            response: PluginResponse { plugin_message, ..PluginResponse::new(kind) },
            inconclusive_reason,
        }
    }
}

fn decode_reply<T: Message + Default>(reply: Bytes) -> Result<T, PluginCallFailure> {
    T::decode(reply)
        .map_err(|_| PluginCallFailure::MustSkipResource(RehearsalSkipReason::NoResponse))
}

/// Compares inputs as the Pulumi engine does when a provider does not compute the diff itself.
fn find_changed_inputs(old: &JsonObject, new: &JsonObject) -> Vec<(PropertyPath, bool)> {
    // Protobuf turns every number into a float, so convert both sides before comparing them.
    let comparable = |object: &JsonObject| {
        let is_set = |key: &String, value: &mut serde_json::Value| {
            !key.starts_with("__") && !value.is_null()
        };
        wire::json_to_protobuf_struct(&map_nested_objects(object, &|it| it.retain(is_set)))
            .unwrap_or_default()
            .fields
    };
    let old = comparable(old);
    let new = comparable(new);
    let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
    changed.map(|key| (vec![key.clone()], false)).collect()
}
