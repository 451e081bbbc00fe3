//! The resource types and inputs that each major version of a provider removes or changes.
//! `examples/refresh_majors.rs` generates this data from the provider's SDKs. There is one file for
//! each major version, which is parsed on first use.

use std::collections::HashMap;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use crate::core::knowledge::embedded::EmbeddedFiles;
use crate::core::{Version, urn};
use crate::state::facts::{InputMismatchKind, SchemaMismatchKind, ValueShape};
use crate::state::knowledge::{QueryCondition, StateQuery, ValueTest};

const SDK_CHANGE_FILES: EmbeddedFiles = include!(concat!(env!("OUT_DIR"), "/sdk_changes.rs"));
/// Each kind of value, its name in the data files, and the test that finds such a value in a state.
const VALUE_SHAPE_NAMES: [(ValueShape, &str, ValueTest); 3] = [
    (ValueShape::Scalar, "scalar", ValueTest::Scalar),
    (ValueShape::List, "list", ValueTest::NonEmptyList),
    (ValueShape::Object, "object", ValueTest::Map),
];

static SDK_CHANGE_LISTS: LazyLock<Vec<SdkChangeList>> = LazyLock::new(|| {
    let parse = |&(_, text): &(&str, &'static str)| {
        SdkChangeList::parse(text).expect("the built-in SDK change lists should be valid")
    };
    SDK_CHANGE_FILES.iter().map(parse).collect()
});

/// The SDK differences between the last release of one major version and a release of the next
/// major version.
pub struct SdkChangeList {
    /// The list's ID, such as `aws 6.83.4 to 7.48.0`, from the first line of its data file. A
    /// snapshot (the file in which stackscan saves what it has read) stores this ID to record that
    /// the saved stacks were checked for the changes in this list.
    pub id: &'static str,
    pub package: &'static str,
    /// The version of the older of the two SDKs that were compared.
    pub old_sdk_version: Version,
    pub new_sdk_version: Version,
    unparsed_rows: &'static str,
    changes_by_type: OnceLock<HashMap<String, Vec<SdkChange>>>,
}

/// One line of an `sdk_changes` data file.
#[derive(Debug, PartialEq)]
pub struct SdkChangeRow {
    pub type_token: String,
    pub change: SchemaChange,
}

/// How a resource type differs between two versions of an SDK.
#[derive(Debug, PartialEq)]
pub enum SchemaChange {
    Removed,
    Renamed {
        to: String,
    },
    /// A changed input, with a path such as `rules[].port`.
    Input {
        path: String,
        problem: InputMismatchKind,
    },
}

/// One change in an SDK, with a query that finds the affected resources in a state.
pub struct SdkChange {
    /// The change's ID. It is the key in `StackState::affected_resources_by_query_id` for the
    /// resources that match `state_query`.
    pub id: String,
    pub state_query: StateQuery,
    pub kind: SchemaMismatchKind,
}

pub fn all_sdk_change_lists() -> &'static [SdkChangeList] {
    &SDK_CHANGE_LISTS
}

pub fn sdk_change_lists_for_package(
    package: &str,
) -> impl Iterator<Item = &'static SdkChangeList> + Clone {
    SDK_CHANGE_LISTS.iter().filter(move |list| list.package == package)
}

impl SdkChangeList {
    pub fn format_change_list_file(
        package: &str,
        from: &Version,
        to: &Version,
        rows: &[SdkChangeRow],
    ) -> String {
        let rows: String = rows.iter().map(|row| format!("{row}\n")).collect();
        format!("{package} {from} to {to}\n{rows}")
    }

    fn parse(text: &'static str) -> Option<Self> {
        let (id, rows) = text.split_once('\n')?;
        let [package, from, "to", to] = id.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            id: id.trim_end(),
            package,
            old_sdk_version: from.parse().ok()?,
            new_sdk_version: to.parse().ok()?,
            unparsed_rows: rows,
            changes_by_type: OnceLock::new(),
        })
    }

    /// Whether the changes in this list apply to an upgrade from version `from` to version `to`.
    /// They apply if the upgrade starts below the major version of `new_sdk_version`, and ends at
    /// or above that major version. If `from` is unknown, it is assumed to be below.
    pub fn applies_to_upgrade(&self, from: Option<&Version>, to: &Version) -> bool {
        from.is_none_or(|from| from.major() < self.new_sdk_version.major())
            && self.new_sdk_version.major() <= to.major()
    }

    pub fn changes_for_type(&self, type_token: &str) -> &[SdkChange] {
        self.changes_by_type().get(type_token).map_or(&[], Vec::as_slice)
    }

    /// Like `changes_for_type`, but also accepts the short type name that the Pulumi CLI prints in
    /// logs.
    pub fn changes_for_type_in_log(&self, shown: &str) -> impl Iterator<Item = &SdkChange> {
        let is_match = move |token: &str| token == shown || urn::short_type_token(token) == shown;
        self.changes_by_type()
            .iter()
            .filter(move |(token, _)| is_match(token))
            .flat_map(|(_, changes)| changes)
    }

    fn changes_by_type(&self) -> &HashMap<String, Vec<SdkChange>> {
        self.changes_by_type.get_or_init(|| {
            let mut changes_by_type = HashMap::<_, Vec<_>>::new();
            for line in self.unparsed_rows.lines() {
                let row = SdkChangeRow::parse(line).expect("the embedded knowledge is tested");
                let id = format!("{} {}", self.prefix_of_change_ids(), line.replace('\t', " "));
                changes_by_type
                    .entry(row.type_token)
                    .or_default()
                    .push(row.change.into_sdk_change(id));
            }
            changes_by_type
        })
    }

    /// Whether `id` is the ID of a change in this file.
    pub fn contains_change_with_id(&self, id: &str) -> bool {
        id.split_once(' ').is_some_and(|(prefix, _)| prefix == self.prefix_of_change_ids())
    }

    /// The prefix of every change ID in this file, such as `aws-7`.
    pub fn prefix_of_change_ids(&self) -> String {
        format!("{}-{}", self.package, self.new_sdk_version.major())
    }
}

impl SchemaChange {
    fn into_sdk_change(self, id: String) -> SdkChange {
        let (kind, when) = match self {
            Self::Removed => (SchemaMismatchKind::TypeRemoved, None),
            Self::Renamed { to } => (SchemaMismatchKind::TypeRenamed { to }, None),
            Self::Input { path, problem } => {
                let is = match problem {
                    InputMismatchKind::RequiredButMissing => Some(ValueTest::Absent),
                    InputMismatchKind::WrongValueShape { actual: stored, .. } => {
                        VALUE_SHAPE_NAMES.iter().find(|it| it.0 == stored).map(|it| it.2)
                    }
                    InputMismatchKind::Removed | InputMismatchKind::Deprecated => {
                        Some(ValueTest::Set)
                    }
                };
                let kind = SchemaMismatchKind::InputMismatch {
                    property: path.replace("[]", ""),
                    problem,
                    is_in_ignore_changes: false,
                };
                (kind, Some(QueryCondition { path: format!("inputs.{path}"), is, lacks: None }))
            }
        };
        SdkChange {
            id,
            kind,
            state_query: StateQuery { when: Vec::from_iter(when), ..StateQuery::default() },
        }
    }
}

impl SdkChangeRow {
    fn parse(line: &str) -> Option<Self> {
        let shape = |name| VALUE_SHAPE_NAMES.iter().find(|it| it.1 == name).map(|it| it.0);
        let input = |path: &str, problem| SchemaChange::Input { path: path.into(), problem };
        let columns: Vec<_> = line.split('\t').collect();
        let change = match columns[1..] {
            ["removed"] => SchemaChange::Removed,
            ["renamed", to] => SchemaChange::Renamed { to: to.into() },
            ["removed", path] => input(path, InputMismatchKind::Removed),
            ["required", path] => input(path, InputMismatchKind::RequiredButMissing),
            ["reshaped", path, stored, expected] => input(
                path,
                InputMismatchKind::WrongValueShape {
                    actual: shape(stored)?,
                    expected: shape(expected)?,
                },
            ),
            _ => return None,
        };
        Some(Self { type_token: columns[0].into(), change })
    }
}

impl fmt::Display for SdkChangeRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |shape: &ValueShape| {
            VALUE_SHAPE_NAMES.iter().find(|it| it.0 == *shape).map_or("", |it| it.1)
        };
        write!(f, "{}\t", self.type_token)?;
        match &self.change {
            SchemaChange::Removed => write!(f, "removed"),
            SchemaChange::Renamed { to } => write!(f, "renamed\t{to}"),
            SchemaChange::Input { path, problem: InputMismatchKind::RequiredButMissing } => {
                write!(f, "required\t{path}")
            }
            SchemaChange::Input {
                path,
                problem: InputMismatchKind::WrongValueShape { actual: stored, expected },
            } => {
                write!(f, "reshaped\t{path}\t{}\t{}", name(stored), name(expected))
            }
            SchemaChange::Input { path, .. } => write!(f, "removed\t{path}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_round_trips_and_every_file_is_named_after_its_major_version() {
        for (list, (name, _)) in all_sdk_change_lists().iter().zip(SDK_CHANGE_FILES) {
            assert_eq!(list.prefix_of_change_ids(), *name);
            assert_eq!(list.old_sdk_version.major() + 1, list.new_sdk_version.major(), "{name}");
            for line in list.unparsed_rows.lines() {
                assert_eq!(SdkChangeRow::parse(line).unwrap().to_string(), line);
            }
        }
    }
}
