//! The stacks that a scan with no input reads: those of the project, if its backend is a directory.

use std::path::Path;

use super::content::Content;
use super::directory;
use super::live::Pulumi;
use super::loaded::Loaded;
use crate::core::Failure;

/// Any other backend is left alone, because reaching it takes the network.
pub fn find(pulumi: &Pulumi, loaded: &mut Loaded) -> Vec<(String, Content)> {
    let (system, login) = (pulumi.system, pulumi.login());
    let is_one_name = |name: &&String| Path::new(name).file_name() == Some(name.as_ref());
    let project = login.project_name.as_ref().filter(is_one_name);
    let Some((project, url)) = project.zip(login.backend_url.as_ref()) else { return Vec::new() };
    if let Some(root) = login.root(url).filter(|root| !system.is_directory(root)) {
        let why = "Pulumi is set to use this directory as its backend, but it does not exist";
        loaded.failures.push(Failure::new(root.display(), why));
    }
    let Some(store) = pulumi.store() else { return Vec::new() };
    directory::search(system, &store.join("stacks").join(project), loaded, &mut Vec::new())
}
