//! The settings file of each stack, `Pulumi.STACK.yaml`.

use crate::core::MachinePath;
use crate::core::sys::{HostSystem, yaml};
use crate::project::facts::Project;
use crate::state::facts::graph::IdHash;
use crate::state::facts::{PassphraseSaltComparison, StackState};

const SETTINGS_FILE_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The directory of the stack settings files. `root` is the content of `project_file`.
pub fn stack_settings_directory(
    host: &HostSystem,
    project_file: &MachinePath,
    root: &yaml::YamlNode,
) -> MachinePath {
    // Before `stackConfigDir` existed, a string value of `config` specified the directory.
    let named = root.text_at(&["stackConfigDir"]).or(root.text_at(&["config"]));
    project_file.parent().resolve(named.unwrap_or("."), &host.platform)
}

/// Records the directory of the stack settings files, and which stacks have such a file.
pub fn record_stack_names(host: &HostSystem, root: &yaml::YamlNode, project: &mut Project) {
    let directory = stack_settings_directory(host, &project.file, root);
    let stack_of = |file: &String| {
        let (stack, extension) = file.strip_prefix("Pulumi.")?.rsplit_once('.')?;
        // `Pulumi.STACK.deploy.yaml` contains a stack's settings for Pulumi Deployments.
        SETTINGS_FILE_EXTENSIONS
            .contains(&extension)
            .then(|| stack.trim_end_matches(".deploy").to_owned())
    };
    project.stack_names =
        host.list_directory(&directory).unwrap_or_default().iter().filter_map(stack_of).collect();
    project.stack_names.sort();
    project.stack_names.dedup();
    project.stack_settings_directory = Some(directory);
}

fn find_settings_file(host: &HostSystem, project: &Project, stack: &str) -> Option<MachinePath> {
    let directory = project.stack_settings_directory.as_ref()?;
    project.stack_names.binary_search_by(|name| name.as_str().cmp(stack)).ok()?;
    let files = SETTINGS_FILE_EXTENSIONS
        .map(|extension| directory.join(&format!("Pulumi.{stack}.{extension}")));
    files.into_iter().find(|file| host.is_file(file))
}

/// Compares the encryption salt in a stack's settings file with the salt in its state. This does
/// not need the passphrase.
pub fn compare_encryption_salt(host: &HostSystem, project: &Project, stack: &mut StackState) {
    let (Some(name), Some(health)) = (&stack.name, &mut stack.health) else { return };
    let Some(in_state) = health.secrets.salt_hash else { return };
    let Some(file) = find_settings_file(host, project, name) else { return };
    let Ok(documents) = host.read_yaml(&file) else {
        health.secrets.salt_check = PassphraseSaltComparison::Unreadable;
        return;
    };
    let in_settings = documents.first().and_then(|settings| settings.text_at(&["encryptionsalt"]));
    if in_settings.is_some_and(|salt| !salt.is_empty() && IdHash::new(salt) != in_state) {
        health.secrets.salt_check = PassphraseSaltComparison::Differs;
        health.secrets.settings_file_with_conflicting_salt = Some(file);
    }
}
