//! A stack's outputs, and its references to the outputs of other stacks.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::core::ReferenceStatus;

/// The names of a stack's outputs, each with a hash of its value. The hash is `None` if the value
/// cannot be compared, for example because it is encrypted.
///
/// This type must never be serialized, because a short value can be recovered from its hash.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StackOutputs(pub BTreeMap<String, Option<u64>>);

impl StackOutputs {
    /// The names of the outputs that `other` does not have.
    pub fn output_names_not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.keys().filter(|name| !other.0.contains_key(*name))
    }

    /// The names of the outputs that are known to have a different value in `other`.
    pub fn names_of_changed_outputs<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = &'a String> {
        self.0
            .iter()
            .filter_map(|(name, hash)| ((*hash)? != (*other.0.get(name)?)?).then_some(name))
    }
}

/// A `StackReference` resource. The stack that contains it is the consumer, and the stack that it
/// reads is the producer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StackReference {
    pub urn: String,
    #[serde(rename = "producer")]
    pub referenced_stack: QualifiedStackName,
    pub status: ReferenceStatus,
    /// The outputs that were removed or changed, depending on `status`.
    pub affected_outputs: Vec<String>,
    /// The copy of the referenced stack's outputs that is stored in this `StackReference` resource.
    /// The copy dates from the last update of the stack that contains the resource. `None` if even
    /// the output names are encrypted.
    #[serde(skip)]
    pub cached_referenced_stack_outputs: Option<StackOutputs>,
    /// The file or other input from which the referenced stack's state was read. `None` if that
    /// state was not read.
    #[serde(skip)]
    pub referenced_stack_input_name: Option<String>,
}

/// A stack name in the form `[ORGANIZATION/[PROJECT/]]STACK`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct QualifiedStackName {
    pub organization: Option<String>,
    pub project: Option<String>,
    pub stack: String,
}

impl QualifiedStackName {
    /// The only organization that a self-managed backend has.
    pub const SELF_MANAGED_ORGANIZATION: &str = "organization";

    /// Splits a stack name as Pulumi does. A name with two parts is `ORGANIZATION/STACK`, never
    /// `PROJECT/STACK`.
    pub fn parse(name: &str) -> Self {
        let (organization, project, stack) = match name.splitn(3, '/').collect::<Vec<_>>()[..] {
            [organization, project, stack] => (Some(organization), Some(project), stack),
            [organization, stack] => (Some(organization), None, stack),
            _ => (None, None, name),
        };
        Self {
            organization: organization.map(Into::into),
            project: project.map(Into::into),
            stack: stack.into(),
        }
    }
}

/// Formats the name as reports show it: `project/stack`, without the organization.
impl fmt::Display for QualifiedStackName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.project {
            Some(project) => write!(f, "{project}/{}", self.stack),
            None => f.write_str(&self.stack),
        }
    }
}
