//! Configures a plugin as the engine does: `CheckConfig`, then `DiffConfig` and `Configure` with the
//! inputs that came back.

use std::collections::BTreeSet;

use serde_json::Value;

use super::conclusion::Observation;
use super::path;
use super::plugin::Process;
use super::resource::rewritten;
use super::settings::Settings;
use crate::core::sys::plugin::Method;
use crate::core::urn::PROVIDER_PREFIX;
use crate::plugins::read::wire::{self, CheckFailure, Object, to_struct};
use crate::state::facts::signature::{SECRET, SIGNATURE};
use crate::upgrade::facts::{Hindrance, PluginPair, Reaction, Said, Uncertainty};
use crate::upgrade::knowledge::rehearsal::REHEARSAL;

/// One plugin serves many providers, so it gets the name and the id of none of them.
const NAME: &str = "default";
const ID: &str = "00000000-0000-4000-8000-000000000000";

pub struct Configuration {
    pub values: Object,
    pub observations: Vec<Observation>,
}

/// What the plugin objects to is noted and passed over, so that the resources can still be asked.
pub fn apply(
    process: &mut Process,
    pair: &PluginPair,
    settings: &Settings,
    values: Object,
) -> Result<Configuration, Hindrance> {
    let mut stored = values.clone();
    stored.extend(pair.pinned.as_ref().map(|it| ("version".into(), it.to_string().into())));
    let mut configuration = Configuration { values, observations: Vec::new() };
    configuration.check(process, &pair.package, settings, &stored)?;
    configuration.compare(process, &pair.package, settings, &stored)?;
    configuration.send(process, &pair.package)?;
    Ok(configuration)
}

impl Configuration {
    fn check(
        &mut self,
        process: &mut Process,
        package: &str,
        settings: &Settings,
        stored: &Object,
    ) -> Result<(), Hindrance> {
        let (urn, type_token) = provider(package);
        let (olds, news, name) = (to_struct(stored), to_struct(&self.values), NAME.into());
        let request =
            wire::CheckRequest { urn, olds, news, type_token, name, ..Default::default() };
        let reply = process.call::<wire::CheckResponse>(Method::CheckConfig, &request)?;
        let reply = reply.map_err(|words| self.note_failure(process, &words)).unwrap_or_default();
        let Some(wire::CheckResponse { inputs, failures }) = reply else { return Ok(()) };
        let quoter = process.quoter(&self.values);
        if let Some(inputs) = inputs.filter(|it| !it.fields.is_empty()) {
            self.values = without_secret_marks(&wire::from_struct(inputs));
        }
        for failure in failures {
            let Some(key) = refused_key(&failure, settings) else { continue };
            self.values.remove(&key);
            let quote = Some(quoter.quote(&failure.reason));
            let said = Said { kind: Reaction::Refuses, property: path::shown(&key), quote };
            if !self.observations.iter().any(|it| it.said.is_like(&said)) {
                self.observations.push(said.into());
            }
        }
        Ok(())
    }

    fn compare(
        &mut self,
        process: &mut Process,
        package: &str,
        settings: &Settings,
        stored: &Object,
    ) -> Result<(), Hindrance> {
        let (urn, type_token) = provider(package);
        let request = wire::DiffRequest {
            id: ID.into(),
            urn,
            type_token,
            name: NAME.into(),
            olds: to_struct(stored),
            old_inputs: to_struct(stored),
            news: to_struct(&self.values),
            ..Default::default()
        };
        let reply = process.call::<wire::DiffResponse>(Method::DiffConfig, &request)?;
        let reply = reply.map_err(|words| self.note_failure(process, &words)).unwrap_or_default();
        let replaced = reply.iter().flat_map(path::changes).filter(|(_, replaces)| *replaces);
        let keys: BTreeSet<_> = replaced.filter_map(|(path, _)| path.into_iter().next()).collect();
        for key in keys {
            let property = path::shown(&key);
            if self.observations.iter().all(|it| it.said.property != property) {
                self.observations.push(Observation {
                    said: Said { property, ..Said::new(Reaction::Replaces) },
                    rests_on: settings.withheld.contains(&key).then_some(Uncertainty::Setting),
                });
            }
        }
        Ok(())
    }

    pub fn send(&self, process: &mut Process, package: &str) -> Result<(), Hindrance> {
        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let variables = (self.values.iter().filter(|(key, _)| *key != "version"))
            .map(|(key, value)| (format!("{package}:config:{key}"), as_text(value)));
        let (urn, type_token) = provider(package);
        let request = wire::ConfigureRequest {
            variables: variables.collect(),
            args: to_struct(&self.values),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            id: ID.into(),
            urn,
            name: NAME.into(),
            type_token,
        };
        let reply = process.call::<wire::ConfigureResponse>(Method::Configure, &request);
        let refusal = |words: String| Hindrance::WillNotConfigure {
            quote: process.quoter(&self.values).quote(&words),
            may_lack_access: REHEARSAL.may_be_about_access(&words),
        };
        // A failure here spoils all later answers of that process.
        let reply = reply.and_then(|it| it.map_err(refusal)).inspect_err(|_| process.stop())?;
        if let Some(reply) = reply.filter(|_| !process.has_shaken_hands) {
            process.accepts.accepts_secrets = reply.accept_secrets;
            process.accepts.accepts_references = reply.accept_resources;
        }
        Ok(())
    }

    fn note_failure(&mut self, process: &Process, words: &str) {
        let quote = Some(process.quoter(&self.values).quote(words)).filter(|it| !it.is_empty());
        self.observations.push(Observation {
            said: Said { quote, ..Said::new(Reaction::FailsConfiguration) },
            rests_on: REHEARSAL.may_be_about_access(words).then_some(Uncertainty::Setting),
        });
    }
}

/// The stored setting that a failure is about. Any other failure is about a credential or a setting
/// that the rehearsal lacks, and `Configure` shows whether the plugin can do without it.
fn refused_key(failure: &CheckFailure, settings: &Settings) -> Option<String> {
    let is_unknown_key = REHEARSAL.says_unknown_key(&failure.reason);
    if failure.property.is_empty() && !is_unknown_key {
        return None;
    }
    let key =
        path::named_by(failure, settings.kept.keys().map(String::as_str)).into_iter().next()?;
    let is_as_stored = !settings.withheld.contains(&key);
    (settings.kept.contains_key(&key) && (is_as_stored || is_unknown_key)).then_some(key)
}

/// The URN and the type.
fn provider(package: &str) -> (String, String) {
    let token = format!("{PROVIDER_PREFIX}{package}");
    (format!("urn:pulumi:rehearsal::rehearsal::{token}::{NAME}"), token)
}

/// A plugin marks the stand-ins for its credentials as secret.
fn without_secret_marks(values: &Object) -> Object {
    rewritten(values, &|object| {
        for value in object.values_mut().filter(|it| it[SIGNATURE] == SECRET) {
            *value = value["value"].take();
        }
    })
}
