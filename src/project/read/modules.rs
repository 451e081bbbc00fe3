//! Checks that the Node modules required by the dynamic providers in a state still exist. Modules
//! are resolved from the program's directory, as Node does.

use std::collections::{BTreeSet, HashMap};

use crate::core::MachinePath;
use crate::core::sys::{self, HostSystem};
use crate::state::facts::{DynamicResourceGroup, MissingModule};

const MODULE_EXTENSIONS: [&str; 5] = ["", ".js", ".json", ".node", ".ts"];

/// Records the missing modules of each dynamic provider. Records nothing if there is no
/// `node_modules` directory.
pub fn record_missing_modules(
    host: &HostSystem,
    directory: &MachinePath,
    dynamic_providers: Vec<&mut DynamicResourceGroup>,
) {
    let node_modules_dirs = directory.ancestors().map(|it| it.join("node_modules"));
    let node_modules_dirs: Vec<_> =
        node_modules_dirs.filter(|node_modules| host.is_directory(node_modules)).collect();
    if node_modules_dirs.is_empty() {
        return;
    }
    let mut exists_by_module = HashMap::new();
    for provider in dynamic_providers {
        let mut absent = BTreeSet::new();
        for module in &provider.required_modules {
            let look = || module_may_exist(host, directory, &node_modules_dirs, module);
            if !*exists_by_module.entry(module.clone()).or_insert_with(look) {
                let package = innermost_package_name(host, module).map(str::to_owned);
                absent.insert(package.map_or(MissingModule::File, MissingModule::InNpmPackage));
            }
        }
        provider.missing_modules = Some(absent);
    }
}

fn module_may_exist(
    host: &HostSystem,
    directory: &MachinePath,
    node_modules_dirs: &[MachinePath],
    module: &str,
) -> bool {
    let is_below = |base: &MachinePath| {
        MODULE_EXTENSIONS.iter().any(|ending| {
            let path = base.resolve(&format!("{module}{ending}"), &host.platform);
            host.is_directory(&path)
                || !host.file_size(&path).is_err_and(|it| sys::is_not_found(&it))
        })
    };
    if is_file_path(host, module) {
        return is_below(directory);
    }
    // A package with `exports` can map a subpath to any file, so assume that the module exists.
    let has_exports = |node_modules: &MachinePath| {
        let manifest =
            node_modules.resolve(leading_package_name(module), &host.platform).join("package.json");
        host.read_text(&manifest).is_ok_and(|text| text.contains("\"exports\""))
    };
    node_modules_dirs.iter().any(|node_modules| is_below(node_modules) || has_exports(node_modules))
}

fn is_file_path(host: &HostSystem, module: &str) -> bool {
    matches!(module.split('/').next(), Some("." | ".." | ""))
        || MachinePath::is_absolute(module, &host.platform)
        || module.get(1..2) == Some(":")
}

/// Returns the package name at the start of a module path: `a` for `a/b.js`, and `@a/b` for
/// `@a/b/c.js`.
fn leading_package_name(module: &str) -> &str {
    let end = module.match_indices('/').nth(usize::from(module.starts_with('@')));
    end.map_or(module, |(at, _)| &module[..at])
}

/// Returns the name of the package that contains a module: the name after the last `node_modules/`
/// in the module's path.
fn innermost_package_name<'a>(host: &HostSystem, module: &'a str) -> Option<&'a str> {
    let inner = module.rsplit_once("node_modules/").map(|(_, inner)| inner);
    inner.or((!is_file_path(host, module)).then_some(module)).map(leading_package_name)
}
