//! Decides what the answers about one resource prove. Every observation becomes a remark, and one
//! that a real preview might not make leaves the resource inconclusive.

use crate::upgrade::facts::{
    Conclusion, Control, ControlPlugin, Reaction, Remark, Said, Uncertainty,
};

/// One thing that a plugin said.
#[derive(Clone, PartialEq)]
pub struct Observation {
    pub said: Said,
    /// What the plugin lacked, if its words or the property that it names point at that.
    pub rests_on: Option<Uncertainty>,
}

impl From<Said> for Observation {
    fn from(said: Said) -> Self {
        Self { said, rests_on: None }
    }
}

/// All that one release said of a resource, given one choice of stand-ins.
#[derive(Clone, Default)]
pub struct Trial {
    pub observations: Vec<Observation>,
    pub has_secret_stand_in: bool,
    pub has_file_stand_in: bool,
}

impl Trial {
    fn says(&self, said: &Said) -> bool {
        self.observations.iter().any(|it| it.said.is_like(said))
    }

    fn replaces_over_a_secret(&self) -> bool {
        let is_one = |it: &Observation| {
            it.said.kind == Reaction::Replaces && it.rests_on == Some(Uncertainty::Secret)
        };
        self.observations.iter().any(is_one)
    }

    /// The pinned release can excuse what the target says, or show that it treats a secret otherwise.
    pub fn needs_control(&self) -> bool {
        !self.observations.is_empty() || self.has_secret_stand_in
    }

    /// The real secret passed the pinned release, so a stand-in that fails both has the wrong form.
    pub fn has_wrong_stand_in(&self, control: &Self) -> bool {
        let is_shared_failure =
            |it: &Observation| it.said.kind.is_failure() && control.says(&it.said);
        self.has_secret_stand_in && self.observations.iter().any(is_shared_failure)
    }

    /// Whether a second stand-in could prove one of the observations.
    pub fn needs_second_stand_in(&self) -> bool {
        self.has_secret_stand_in
            && self.observations.iter().any(Observation::is_about_a_plain_value)
    }
}

impl Observation {
    fn is_about_a_plain_value(&self) -> bool {
        matches!(self.said.kind, Reaction::Replaces | Reaction::Refuses)
            && self.said.property.is_some()
            && self.rests_on.is_none()
    }
}

pub struct Evidence<'a> {
    pub urn: &'a str,
    pub ignores_changes: bool,
    pub target: Trial,
    /// The target again, with empty stand-ins.
    pub second: Option<Trial>,
    pub control_plugin: &'a ControlPlugin,
    /// With the same stand-ins as `target`.
    pub control: Option<Trial>,
}

impl Evidence<'_> {
    pub fn remarks(&self) -> Vec<Remark> {
        self.target.observations.iter().map(|it| self.remark(it)).collect()
    }

    pub fn conclude(&self) -> Conclusion {
        let remarks = self.remarks();
        let settles_it = |it: &Remark| {
            use Reaction::*;
            let is_error = matches!(it.said.kind, Replaces | FailsDiff | DiesInDiff | LacksType);
            is_error && it.uncertainty.is_none() && it.control != Control::Agrees
        };
        // Equal stand-ins would hide that one release stores a secret's hash, and the other does not.
        let treats_secret_otherwise =
            self.control.as_ref().is_some_and(Trial::replaces_over_a_secret);
        let uncertainty = (remarks.iter().find_map(|it| it.uncertainty))
            .or(treats_secret_otherwise.then_some(Uncertainty::Secret));
        match uncertainty {
            Some(it) if !remarks.iter().any(settles_it) => Conclusion::Inconclusive(it, remarks),
            _ if remarks.is_empty() => Conclusion::Unchanged,
            _ => Conclusion::Changed(remarks),
        }
    }

    fn remark(&self, observation: &Observation) -> Remark {
        let said = observation.said.clone();
        let control = match (self.control_plugin, &self.control) {
            (ControlPlugin::NoMove, _) => Control::NoMove,
            (ControlPlugin::Itself, _) => Control::Agrees,
            (_, None) => Control::Absent,
            (_, Some(trial)) if trial.says(&said) => Control::Agrees,
            (_, Some(_)) => Control::Differs,
        };
        let is_shared_failure = said.kind.is_failure() && control == Control::Agrees;
        let uncertainty = self
            .uncertainty_of(observation)
            .or(is_shared_failure.then_some(Uncertainty::SharedFailure));
        Remark {
            urn: self.urn.into(),
            said,
            control,
            uncertainty,
            ignores_changes: self.ignores_changes,
        }
    }

    fn uncertainty_of(&self, observation: &Observation) -> Option<Uncertainty> {
        let Observation { said, rests_on } = observation;
        let is_of_whole_check = matches!(said.kind, Reaction::DiesInCheck | Reaction::Refuses)
            && said.property.is_none();
        match said.kind {
            // No value bears on the first two. With the real value, an update is at most an update.
            Reaction::LacksType | Reaction::IsTainted | Reaction::Updates => None,
            _ if rests_on.is_some() => *rests_on,
            _ if self.target.has_secret_stand_in && !self.holds_for_any_secret(observation) => {
                Some(Uncertainty::Secret)
            }
            // Only `Check` gets a file's contents. `Diff` gets the stored hash.
            _ => (is_of_whole_check && self.target.has_file_stand_in).then_some(Uncertainty::File),
        }
    }

    /// A failure may always be that of a secret which does not parse, and a replacement that a
    /// stand-in forces may name other properties too.
    fn holds_for_any_secret(&self, observation: &Observation) -> bool {
        self.second.as_ref().is_some_and(|second| {
            let is_forced = observation.said.kind == Reaction::Replaces
                && self.target.replaces_over_a_secret()
                && second.replaces_over_a_secret();
            observation.is_about_a_plain_value() && second.says(&observation.said) && !is_forced
        })
    }
}

#[cfg(test)]
mod tests {
    use Reaction::*;

    use super::*;

    /// The property `password` is a secret.
    fn trial(has_secret: bool, said: &[(Reaction, &str)]) -> Trial {
        let observation = |&(kind, property): &(Reaction, &str)| Observation {
            said: Said {
                property: (!property.is_empty()).then(|| property.into()),
                ..Said::new(kind)
            },
            rests_on: (property == "password").then_some(Uncertainty::Secret),
        };
        let observations = said.iter().map(observation).collect();
        Trial { observations, has_secret_stand_in: has_secret, has_file_stand_in: false }
    }

    /// What the target, the target with empty stand-ins, and the pinned release say.
    fn outcome(has_secret: bool, said: [&[(Reaction, &str)]; 3]) -> String {
        let [target, second, control] = said.map(|it| trial(has_secret, it));
        let (second, control, control_plugin) =
            (Some(second), Some(control), &ControlPlugin::Absent);
        match (Evidence {
            urn: "",
            ignores_changes: false,
            target,
            second,
            control_plugin,
            control,
        })
        .conclude()
        {
            Conclusion::Unchanged => "unchanged".into(),
            Conclusion::Changed(_) => "changed".into(),
            Conclusion::Inconclusive(why, _) => format!("{why:?}"),
        }
    }

    #[test]
    fn without_stand_ins_only_a_shared_failure_is_inconclusive() {
        let (fails, replaces) = (&[(FailsDiff, "")][..], &[(Replaces, "size")][..]);
        assert_eq!(outcome(false, [&[], &[], fails]), "unchanged");
        assert_eq!(outcome(false, [fails, &[], &[]]), "changed");
        assert_eq!(outcome(false, [replaces, &[], replaces]), "changed");
        assert_eq!(outcome(false, [fails, &[], fails]), "SharedFailure");
        let refuses = (Refuses, "name");
        assert_eq!(outcome(false, [&[refuses, replaces[0]], &[], &[refuses]]), "changed");
    }

    #[test]
    fn beside_a_secret_only_what_two_stand_ins_say_of_a_plain_value_is_proven() {
        let (size, password) = (&[(Replaces, "size")][..], &[(Replaces, "password")][..]);
        let (both, fails) = (&[size[0], password[0]][..], &[(FailsDiff, "")][..]);
        for (said, expected) in [
            ([&[][..], &[], &[]], "unchanged"),
            ([size, size, &[]], "changed"),
            ([both, size, &[]], "changed"),
            ([size, &[], &[]], "Secret"),
            ([both, both, &[]], "Secret"),
            ([password, password, &[]], "Secret"),
            ([fails, fails, &[]], "Secret"),
            ([&[], &[], password], "Secret"),
        ] {
            assert_eq!(outcome(true, said), expected, "{said:?}");
        }
    }
}
