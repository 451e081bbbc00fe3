//! Weighs the two causes of a pasted `expected to have version` warning.

use super::{Case, Resolved};
use crate::base::{Confidence, Version};
use crate::facts::{Kind, LocalPlugin, Sign, Symptom};
use crate::lookup::Found;

pub struct Suspects<'a> {
    pub warning: &'a Symptom,
    pub plugin: &'a str,
    /// The warning reports no version, or a placeholder.
    pub is_placeholder: bool,
    /// A line that shows a copy outside the cache.
    pub outside: Option<&'a Symptom>,
    pub project_entry: Option<&'a LocalPlugin>,
    pub shadowed: Confidence,
    /// `None` when the evidence rules it out.
    pub misreported: Option<Confidence>,
    pub remarks: Vec<String>,
}

/// The pasted warning that this winner accounts for.
pub fn observed<'a>(case: &Case<'a>, plugin: &Resolved, winner: &Found) -> Option<&'a Symptom> {
    case.paste.all(Sign::VersionWarning).find(|warning| {
        warning.plugin() == Some(&plugin.request.name)
            && warning.wanted() == plugin.request.version
            && winner.binary.version.get() == Some(&warning.found())
    })
}

/// The pasted warnings that the machine, if there is one, does not account for.
pub fn unexplained<'a>(case: &Case<'a>) -> Vec<Suspects<'a>> {
    let is_explained = |warning: &Symptom| {
        let mut explained =
            case.winners().filter_map(|(plugin, winner)| observed(case, plugin, winner));
        explained.any(|other| std::ptr::eq(other, warning))
    };
    case.paste
        .all(Sign::VersionWarning)
        .filter(|w| !is_explained(w))
        .filter_map(|w| weigh(case, w))
        .collect()
}

fn weigh<'a>(case: &Case<'a>, warning: &'a Symptom) -> Option<Suspects<'a>> {
    let (plugin, wanted, found) = (warning.plugin()?, warning.wanted(), warning.found());
    let failed_outside =
        [Sign::CannotStart, Sign::DiedAtStart, Sign::DiedLater].into_iter().find_map(|sign| {
            case.paste.about(sign, plugin).filter(|failure| failure.field("entry").is_none())
        });
    let outside = case
        .paste
        .about(Sign::OnPath, plugin)
        .or(failed_outside)
        .or(case.paste.about(Sign::DanglingShim, plugin));
    let project_entry =
        case.setup.local_plugins.iter().find(|entry| {
            entry.name == plugin && (entry.version.is_none() || entry.version == wanted)
        });
    let is_placeholder = found.as_ref().is_none_or(Version::is_placeholder);
    let ran_from_cache =
        case.paste.about(Sign::DiedLater, plugin).is_some_and(|s| s.field("entry").is_some());
    let (shadowed, misreported) = match (outside, project_entry) {
        (Some(_), _) | (_, Some(_)) => (Confidence::Certain, None),
        _ if is_placeholder || ran_from_cache => (Confidence::Possible, Some(Confidence::Likely)),
        _ => (Confidence::Likely, Some(Confidence::Possible)),
    };
    let mut remarks = Vec::new();
    if let (Some(found), Some(cache)) =
        (found.filter(|_| !is_placeholder), case.setup.machine.cache.get())
    {
        let is_cached =
            cache.iter().any(|entry| entry.name == format!("resource-{plugin}-v{found}"));
        remarks.push(if is_cached {
            format!("{found} is in the cache too, but Pulumi never picks an older entry, so removing it will not help.")
        } else {
            format!("{found} is not in the cache, so that binary lies somewhere else.")
        });
    }
    if case.setup.machine.search_path.get().is_some()
        && case.resolved(Kind::Resource, plugin, wanted.as_ref()).is_some()
    {
        remarks.push(
            "The machine that was read would not give this warning; the log may be from another."
                .into(),
        );
    }
    Some(Suspects {
        warning,
        plugin,
        is_placeholder,
        outside,
        project_entry,
        shadowed,
        misreported,
        remarks,
    })
}

impl Suspects<'_> {
    pub fn question(&self, case: &Case) -> Option<String> {
        let command = case.shell().locate(&format!("pulumi-resource-{}", self.plugin));
        self.misreported.map(|_| format!("What does `{command}` print where Pulumi runs?"))
    }
}
