//! `packages:` in Pulumi.yaml, which is all that YAML and Java programs show.

use super::program::Program;
use super::record::Record;
use crate::read::project::plugins::{is_local, source_of};
use crate::sys::yaml::Node;

pub fn read(program: &mut Program, root: &Node) {
    let file = program.project.file.clone();
    for (name, _, package) in root.get("packages").into_iter().flat_map(Node::entries) {
        let Some((source, version)) = source_of(package).filter(|(s, _)| !is_local(s)) else {
            continue;
        };
        let host = source.split('/').next().unwrap_or_default();
        let is_git = source.contains("://") || host.contains('.');
        let parameters = package.get("parameters").map(Node::items).unwrap_or_default();
        let generated = Record {
            name: Some(name.into()),
            version: parameters.last().and_then(Node::text).map(str::to_owned),
            ..Record::default()
        };
        let record = Record {
            name: Some(
                if is_git { name } else { source.rsplit('/').next().unwrap_or(name) }.into(),
            ),
            version: version.map(str::to_owned),
            server: if is_git {
                Some(format!("git://{}", source.split_once("://").map_or(source, |(_, rest)| rest)))
            } else {
                package.text_at(&["pluginDownloadURL"]).map(str::to_owned)
            },
            parameterization: (!parameters.is_empty()).then(|| Box::new(generated)),
            resource: true,
        };
        match record.sdk(None, None, &file) {
            None => program.unknown(&format!("`packages:` gives {name} no version")),
            // Without a version of its own, a generated package says nothing about the state's.
            Some(mut sdk) => {
                if !parameters.is_empty() && sdk.package_version == sdk.plugin_version {
                    sdk.package.clone_from(&sdk.plugin);
                }
                program.add(Some(sdk));
            }
        }
    }
}
