//! A stack's providers, resources and broken references. Only the HTML report shows these.

use crate::core::Version;
use crate::core::urn::{Urn, resource_name_from_urn, short_type_token};
use crate::state::facts::{self, IntegrityError, IntegrityErrorKind, StateSize};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StackProvidersAndResources {
    /// The providers in the state, followed by those that the engine adds when it loads the state.
    pub providers: Vec<StackProvider>,
    /// The resources, grouped by provider and type. `None` if the list of resources is not
    /// available, for example because the input is a stackscan snapshot.
    pub resources_by_type_and_provider: Option<Vec<ResourcesOfTypeAndProvider>>,
    pub broken_references: Vec<BrokenReference>,
    pub state_size: Option<StateSize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StackProvider {
    /// The URN of the provider in the state. `None` if the provider is not stored, and the engine
    /// adds it when it loads the state.
    pub urn_in_state: Option<ResourceUrn>,
    pub package: String,
    pub version: Option<Version>,
    /// The name and version of the provider's plugin. `None` for the provider built into the
    /// engine.
    pub plugin_name_and_version: Option<(String, Option<Version>)>,
    pub resource_count: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResourcesOfTypeAndProvider {
    /// The index of the group's provider in the stack's list of providers.
    pub provider_index: Option<usize>,
    pub type_name: String,
    pub resources: Vec<ResourceUrn>,
}

/// A resource's URN, with methods that extract its name and type for display.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceUrn {
    pub urn: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BrokenReference {
    pub from: ResourceUrn,
    pub reference_kind: ReferenceKind,
    pub target_urn: ResourceUrn,
    /// True if the referenced resource exists, but is listed after the one that refers to it.
    pub is_target_later_in_state: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReferenceKind {
    Provider,
    Parent,
    Dependency,
}

impl StackProvidersAndResources {
    pub(super) fn from_stack(stack: &facts::StackState) -> Self {
        let provider = |it: &facts::StoredProvider| StackProvider {
            urn_in_state: (!it.urn.is_empty()).then(|| ResourceUrn::from_urn(&it.urn)),
            package: it.package.clone(),
            version: it.package_version.clone(),
            plugin_name_and_version: it
                .plugin_name
                .clone()
                .map(|name| (name, it.plugin_version.clone())),
            resource_count: it.resource_count,
        };
        let group = |it: &facts::ResourcesOfTypeAndProvider| ResourcesOfTypeAndProvider {
            provider_index: it.provider_index,
            type_name: short_type_token(&it.type_token),
            resources: it.urns.iter().map(|urn| ResourceUrn::from_urn(urn)).collect(),
        };
        Self {
            providers: stack.all_providers().map(provider).collect(),
            resources_by_type_and_provider: stack
                .resources_by_type_and_provider
                .as_ref()
                .map(|all| all.iter().map(group).collect()),
            broken_references: stack
                .integrity_errors
                .iter()
                .filter_map(BrokenReference::from_integrity_error)
                .collect(),
            state_size: stack.health.as_ref().and_then(|health| health.state_size.clone()),
        }
    }
}

impl ResourceUrn {
    fn from_urn(urn: &str) -> Self {
        Self { urn: urn.into() }
    }

    /// The resource's name, or the whole URN if it cannot be parsed.
    pub fn name(&self) -> &str {
        resource_name_from_urn(&self.urn)
    }

    pub fn type_name(&self) -> Option<String> {
        self.type_token().map(short_type_token)
    }

    pub fn type_token(&self) -> Option<&str> {
        Urn::parse(&self.urn).map(|urn| urn.type_without_parents())
    }

    pub fn provider_package(&self) -> Option<&str> {
        Urn::parse(&self.urn)?.provider_package()
    }
}

impl BrokenReference {
    fn from_integrity_error(error: &IntegrityError) -> Option<Self> {
        let reference_kind = match error.kind {
            IntegrityErrorKind::UnknownProvider => ReferenceKind::Provider,
            IntegrityErrorKind::UnknownParent => ReferenceKind::Parent,
            IntegrityErrorKind::UnknownDependency => ReferenceKind::Dependency,
            _ => return None,
        };
        Some(Self {
            from: ResourceUrn::from_urn(error.urn.as_ref()?),
            reference_kind,
            target_urn: ResourceUrn::from_urn(error.target.as_ref()?),
            is_target_later_in_state: error.target_comes_later,
        })
    }
}
