//! The top-level fields of a kustomization, which kustomize matches in any letter case.

use crate::core::sys::yaml::Node;

/// Fields by which a directory of configs can change them in ways that only a build shows.
pub const REWRITERS: [&str; 8] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "commonAnnotations",
    "replacements",
    "generators",
    "transformers",
    "components",
];
/// Fields that give the configs of a directory new identities.
pub const RENAMERS: [&str; 3] = ["namePrefix", "nameSuffix", "namespace"];
/// The rest of `Kustomization` in
/// <https://github.com/kubernetes-sigs/kustomize/blob/kustomize/v5.8.1/api/types/kustomization.go>.
const OTHERS: &str = "apiVersion bases buildMetadata commonLabels configMapGenerator \
    configurations crds generatorOptions helmChartInflationGenerator helmCharts helmGlobals \
    imageTags images kind labels metadata openapi replicas resources secretGenerator sortOptions \
    validators vars";

pub fn get<'a>(root: &'a Node, field: &str) -> Option<&'a Node> {
    root.entries().find(|(name, ..)| name.eq_ignore_ascii_case(field)).map(|(.., value)| value)
}

pub fn has_any(root: &Node, fields: &[&str]) -> bool {
    fields.iter().any(|field| get(root, field).is_some())
}

/// The fields that kustomize refuses, each with its line.
pub fn unknown(root: &Node) -> impl Iterator<Item = (&str, usize)> {
    let is_known = |name: &str| {
        let mut known = REWRITERS.into_iter().chain(RENAMERS).chain(OTHERS.split(' '));
        known.any(|field| field.eq_ignore_ascii_case(name))
    };
    root.entries().filter(move |(name, ..)| !is_known(name)).map(|(name, line, _)| (name, line))
}

/// Whether it sets nothing but its own type, which kustomize refuses.
pub fn is_empty(root: &Node) -> bool {
    let is_type =
        |name: &str| ["apiVersion", "kind"].iter().any(|it| it.eq_ignore_ascii_case(name));
    root.entries().all(|(name, _, value)| is_type(name) || value.is_null())
}
