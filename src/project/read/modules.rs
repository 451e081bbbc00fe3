//! Looks for the modules that stored dynamic providers require, as Node would from the program's
//! directory.

use std::collections::{BTreeSet, HashMap};

use crate::core::MachinePath;
use crate::core::sys::{self, Host};
use crate::state::facts::{AbsentModule, DynamicCode};

const ENDINGS: [&str; 5] = ["", ".js", ".json", ".node", ".ts"];

/// With no `node_modules`, nothing is known to be gone.
pub fn look_for(host: &Host, directory: &MachinePath, all: Vec<&mut DynamicCode>) {
    let stores = directory.ancestors().map(|it| it.join("node_modules"));
    let stores: Vec<_> = stores.filter(|store| host.is_directory(store)).collect();
    if stores.is_empty() {
        return;
    }
    let mut known = HashMap::new();
    for code in all {
        let mut absent = BTreeSet::new();
        for module in &code.modules {
            let look = || may_exist(host, directory, &stores, module);
            if !*known.entry(module.clone()).or_insert_with(look) {
                let package = package_of(host, module).map(str::to_owned);
                absent.insert(package.map_or(AbsentModule::File, AbsentModule::OfPackage));
            }
        }
        code.absent = Some(absent);
    }
}

fn may_exist(host: &Host, directory: &MachinePath, stores: &[MachinePath], module: &str) -> bool {
    let is_below = |base: &MachinePath| {
        ENDINGS.iter().any(|ending| {
            let path = base.resolve(&format!("{module}{ending}"), &host.platform);
            host.is_directory(&path) || !host.file_size(&path).is_err_and(|it| sys::is_absence(&it))
        })
    };
    if is_path(host, module) {
        return is_below(directory);
    }
    // A package with `exports` names its parts as it likes.
    let maps_its_parts = |store: &MachinePath| {
        let manifest = store.resolve(first_package(module), &host.platform).join("package.json");
        host.read_text(&manifest).is_ok_and(|text| text.contains("\"exports\""))
    };
    stores.iter().any(|store| is_below(store) || maps_its_parts(store))
}

fn is_path(host: &Host, module: &str) -> bool {
    matches!(module.split('/').next(), Some("." | ".." | ""))
        || MachinePath::is_absolute(module, &host.platform)
        || module.get(1..2) == Some(":")
}

/// `a` of `a/b.js`, and `@a/b` of `@a/b/c.js`.
fn first_package(module: &str) -> &str {
    let end = module.match_indices('/').nth(usize::from(module.starts_with('@')));
    end.map_or(module, |(at, _)| &module[..at])
}

/// The innermost package on the module's path.
fn package_of<'a>(host: &Host, module: &'a str) -> Option<&'a str> {
    let inner = module.rsplit_once("node_modules/").map(|(_, inner)| inner);
    inner.or((!is_path(host, module)).then_some(module)).map(first_package)
}
