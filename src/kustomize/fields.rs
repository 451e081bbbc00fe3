//! The top-level fields of a kustomization, which kustomize matches in any letter case.

use crate::core::sys::yaml::YamlNode;

/// Kustomization fields that can modify the Kubernetes objects that a directory produces. If those
/// objects configure plugins, stackscan cannot predict their final content without running
/// kustomize.
pub const FIELDS_THAT_MODIFY_RESOURCES: [&str; 8] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "commonAnnotations",
    "replacements",
    "generators",
    "transformers",
    "components",
];
/// Kustomization fields that change the names or namespaces of the objects that a directory
/// produces.
pub const OBJECT_RENAMING_FIELDS: [&str; 3] = ["namePrefix", "nameSuffix", "namespace"];
/// The remaining top-level fields that kustomize accepts, from
/// <https://github.com/kubernetes-sigs/kustomize/blob/kustomize/v5.8.1/api/types/kustomization.go>.
const OTHER_KUSTOMIZATION_FIELDS: &str = "apiVersion bases buildMetadata commonLabels \
    configMapGenerator configurations crds generatorOptions helmChartInflationGenerator helmCharts \
    helmGlobals imageTags images kind labels metadata openapi replicas resources secretGenerator \
    sortOptions validators vars";

pub fn get_field_ignoring_case<'a>(root: &'a YamlNode, field: &str) -> Option<&'a YamlNode> {
    root.entries().find(|(name, ..)| name.eq_ignore_ascii_case(field)).map(|(.., value)| value)
}

pub fn has_any_field(root: &YamlNode, fields: &[&str]) -> bool {
    fields.iter().any(|field| get_field_ignoring_case(root, field).is_some())
}

/// The fields that kustomize rejects as unknown, each with its line number.
pub fn unknown_fields(root: &YamlNode) -> impl Iterator<Item = (&str, usize)> {
    let is_known = |name: &str| {
        let mut known = FIELDS_THAT_MODIFY_RESOURCES
            .into_iter()
            .chain(OBJECT_RENAMING_FIELDS)
            .chain(OTHER_KUSTOMIZATION_FIELDS.split(' '));
        known.any(|field| field.eq_ignore_ascii_case(name))
    };
    root.entries().filter(move |(name, ..)| !is_known(name)).map(|(name, line, _)| (name, line))
}

/// Whether the kustomization sets only `apiVersion` and `kind`. kustomize rejects such a file.
pub fn is_empty_kustomization(root: &YamlNode) -> bool {
    let is_type =
        |name: &str| ["apiVersion", "kind"].iter().any(|it| it.eq_ignore_ascii_case(name));
    root.entries().all(|(name, _, value)| is_type(name) || value.is_null())
}
