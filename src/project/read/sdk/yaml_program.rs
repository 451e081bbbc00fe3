//! A YAML program: its SDK declaration files, and the types and functions that it names.

use std::collections::HashSet;

use super::program::{Own, Program};
use super::record::Record;
use crate::core::sys::system::{FileKind, Next};
use crate::core::sys::yaml::{self, Node};
use crate::core::urn::{PROVIDER_PREFIX, is_plugin_name};
use crate::core::{MachinePath, Version};

const DECLARATION_KEY: &str = "packageDeclarationVersion";
/// Aliases let a small file stand for a vast tree.
const MAX_VISITS: usize = 1_000_000;

/// `pulumi package add` writes one such file for each package, anywhere below the program.
pub fn read_declarations(program: &mut Program) {
    let mut files = Vec::new();
    program.walk_tree(|path, kind| {
        let name = path.file_name();
        if name == "node_modules" {
            return Next::SkipContents;
        }
        if kind != FileKind::Directory && name.ends_with(".yaml") && !name.starts_with("Pulumi.") {
            files.push(path);
        }
        Next::Continue
    });
    for file in files {
        if program.text(&file).is_ok_and(|text| text.contains(DECLARATION_KEY))
            && let Some(root) = first_document(program, &file)
            && root.text_at(&[DECLARATION_KEY]) == Some("1")
        {
            let record = Record {
                server: root.text_at(&["downloadUrl"]).map(str::to_owned),
                parameterization: root.get("parameterization").map(named).map(Box::new),
                ..named(&root)
            };
            program.add(file.file_name(), &record, Own::default(), &file);
        }
    }
}

fn named(node: &Node) -> Record {
    let text = |key| node.text_at(&[key]).map(str::to_owned);
    Record { name: text("name"), version: text("version"), ..Record::implied() }
}

fn first_document(program: &mut Program, file: &MachinePath) -> Option<Node> {
    let parse = |text: &str| yaml::documents(text).map_err(|error| error.to_string());
    program.parse(file, parse)?.into_iter().next()
}

/// Runs last, as a declaration or an entry of `packages:` settles a package's plugin.
pub fn read_resources(program: &mut Program) {
    if program.option("compiler").is_some() {
        return program.unknown("a compiler writes the YAML program");
    }
    let main = program.directory.join("Main.yaml");
    let (file, template) = match first_document(program, &main) {
        Some(template) => (main, template),
        None => (program.project.file.clone(), program.root.clone()),
    };
    let mut settled: HashSet<_> =
        program.project.sdks.iter().map(|it| it.package.clone()).collect();
    settled.extend(program.generated.iter().chain(&["pulumi"]).map(|name| name.to_string()));
    let mut unpinned = HashSet::new();
    let mut pinned = HashSet::new();
    for (token, options) in uses(program, &template) {
        let Some(package) = package_of(token).filter(|name| !settled.contains(*name)) else {
            continue;
        };
        let option = |key| options?.text_at(&[key]);
        let Some(version) = option("version").and_then(Version::tolerant) else {
            unpinned.insert(package);
            continue;
        };
        let server = option("pluginDownloadURL").filter(|url| !url.contains("${"));
        let record = Record { server: server.map(str::to_owned), ..Record::implied() };
        let own = Own { name: Some(package), version: Some(version), ..Own::default() };
        program.add(package, &record, own, &file);
        pinned.insert(package);
    }
    for package in unpinned.difference(&pinned) {
        program.name_unread(package, "the YAML program gives no `options.version`");
    }
}

/// The token and the options of each resource and each call.
fn uses<'n>(program: &mut Program, template: &'n Node) -> Vec<(&'n str, Option<&'n Node>)> {
    let resources = template.get("resources").into_iter().flat_map(Node::entries);
    let mut uses: Vec<_> = resources
        .filter_map(|(.., resource)| Some((resource.text_at(&["type"])?, resource.get("options"))))
        .collect();
    let sections = ["resources", "variables", "outputs"];
    let mut open: Vec<_> = sections.iter().filter_map(|key| template.get(key)).collect();
    let mut visits = 0;
    while let Some(node) = open.pop() {
        let before = open.len();
        open.extend(node.items());
        for (key, _, value) in node.entries() {
            open.push(value);
            match key.strip_prefix("fn::") {
                Some("invoke") => {
                    uses.extend(value.text_at(&["function"]).map(|it| (it, value.get("options"))));
                }
                Some(token) => uses.push((token, None)),
                None => {}
            }
        }
        visits += open.len() - before;
        if visits > MAX_VISITS {
            program.unknown("the YAML program is too large to search for function calls");
            break;
        }
    }
    uses
}

fn package_of(token: &str) -> Option<&str> {
    let package = token.strip_prefix(PROVIDER_PREFIX).or(Some(token.split_once(':')?.0))?;
    is_plugin_name(package).then_some(package)
}
