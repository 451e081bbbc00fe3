//! `state-migration-failed`: a provider cannot read what another release stored.

use super::Case;
use crate::base::{Code, Confidence, text};
use crate::facts::{Sign, urn};
use crate::report::Finding;

pub fn check(case: &Case) -> Vec<Finding> {
    let Some(symptom) = case.paste.first(Sign::MigrationFailed) else { return Vec::new() };
    let header =
        case.paste.all(Sign::FailingResource).rfind(|header| header.position <= symptom.position);
    let header = header.or(case.paste.nearest(Sign::FailingResource, symptom));
    let token = symptom
        .field("type")
        .or(header.and_then(|header| header.field("type")))
        .filter(|token| !token.starts_with("pulumi:"));
    let mut named =
        case.paste.all(Sign::Wants).filter_map(|it| it.plugin()).filter(|name| *name != "pulumi");
    let only_plugin = named.next().filter(|first| named.all(|other| other == *first));
    let name = token.map(urn::package_of).or(only_plugin);
    let version = name.and_then(|name| case.paste.versions_of(name).into_iter().next());
    let subject = name.map_or("A provider".into(), |name| text::versioned(name, version.as_ref()));
    let message = format!(
        "{subject} cannot read what another release stored for {}",
        token.unwrap_or("a resource")
    );
    let finding = Finding::seen(Code::StateMigrationFailed, symptom, message)
        .plugin(name)
        .found(version)
        .confidence(Confidence::Likely)
        .quoting(case.paste.all(Sign::MigrationFailed).next_back())
        .fix("Move to the provider's newest release, or back to the one that wrote the state.")
        .fix("Failing that, take the resource out of the state with `pulumi state delete`, and import it again.")
        .ask(Some("Which release of the provider last updated this stack?"));
    vec![finding]
}
