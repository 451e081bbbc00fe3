//! Finds the backend that the user's `pulumi` would use, by checking the same settings as Pulumi in
//! the same order.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::stack_location::{StackLocation, is_pulumi_state_directory};
use crate::core::knowledge::sst::sst_directory;
use crate::core::sys::{System, yaml};
use crate::core::{MachinePath, Platform};
use crate::project::read::{PROJECT_FILE_NAMES, SST_CONFIG_FILE_NAME, SstConfig, is_project_file};

/// The current backend and project, which together determine the stack that a name refers to.
pub struct BackendLogin {
    working_directory: PathBuf,
    home_directory: Option<PathBuf>,
    sst_directory: Option<MachinePath>,
    /// The settings in `sst.config.ts`, if the nearest project is an SST app. An SST app does not
    /// use the backend that `pulumi` is logged in to.
    pub sst_app: Option<SstConfig>,
    pub project_name: Option<String>,
    /// The URL of the current backend, which may contain credentials.
    pub backend_url: Option<String>,
    /// Whether Pulumi's credentials file is encrypted. If so, only the Pulumi CLI can report the
    /// current backend.
    pub has_encrypted_credentials: bool,
}

impl BackendLogin {
    pub fn new(system: &dyn System, directory: Option<&Path>) -> Self {
        let directory = system.real_path(directory.unwrap_or(Path::new("."))).unwrap_or_default();
        let mut files =
            directory.ancestors().flat_map(|it| PROJECT_FILE_NAMES.map(|name| it.join(name)));
        let file = files.find(|it| is_project_file(system, it));
        let is_sst = file.as_ref().is_some_and(|it| it.ends_with(SST_CONFIG_FILE_NAME));
        let mut text = file.and_then(|it| system.read_text(&it).ok());
        let sst_app = text.take_if(|_| is_sst).map(|text| SstConfig::parse(&text));
        let project = text.and_then(|text| yaml::parse_documents(&text).ok()?.into_iter().next());
        let setting = |path| project.as_ref()?.text_at(path).filter(|text| !text.is_empty());
        let variables = system.environment_variables();
        let variable =
            |name: &str| variables.get(name).map(String::as_str).filter(|it| !it.is_empty());
        let home = variable("HOME").or(variable("USERPROFILE")).map(PathBuf::from);
        let named = variable("PULUMI_CREDENTIALS_PATH").or(variable("PULUMI_HOME"));
        let pulumi_home = named.map(PathBuf::from).or(home.as_ref().map(|it| it.join(".pulumi")));
        let credentials = || read_credentials(system, &pulumi_home?.join("credentials.json"));
        let named = variable("PULUMI_BACKEND_URL").or(setting(&["backend", "url"]));
        let credentials = if named.is_none() { credentials() } else { None }.unwrap_or_default();
        Self {
            sst_app,
            sst_directory: sst_directory(&Platform::host(), variable),
            project_name: setting(&["name"]).map(String::from),
            backend_url: named
                .map(String::from)
                .or(credentials.current.filter(|it| !it.is_empty())),
            has_encrypted_credentials: credentials.encrypted_credentials_marker.is_some(),
            // Pulumi expands `~` using the account's home directory, not `$HOME`.
            home_directory: system.home_directory_from_passwd().or(home),
            working_directory: directory,
        }
    }

    /// SST's state directory on this machine, if the enclosing SST app keeps its state there.
    pub fn local_sst_state_directory(&self) -> Option<PathBuf> {
        let is_local = self.sst_app.as_ref()?.home.as_deref() == Some("local");
        Some(self.sst_directory.as_ref().filter(|_| is_local)?.join("state").as_str().into())
    }

    /// The directory that a `file://` URL points to.
    pub fn backend_directory(&self, url: &str) -> Option<PathBuf> {
        let path = url.strip_prefix("file://")?.split('?').next()?;
        let path = &*percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        Some(match path.strip_prefix('~') {
            Some(below) => {
                self.home_directory.as_ref()?.join(below.trim_start_matches(['/', '\\']))
            }
            None => self.working_directory.join(path),
        })
    }

    /// The `.pulumi` directory of a `file://` backend.
    pub fn pulumi_directory(&self, system: &dyn System, url: &str) -> Option<PathBuf> {
        let state_directory = system.real_path(&self.backend_directory(url)?.join(".pulumi"));
        state_directory
            .ok()
            .filter(|state_directory| is_pulumi_state_directory(system, state_directory))
    }
}

/// The possible locations of the stack selected by `--stack NAME`, in both backend layouts.
pub fn possible_stack_locations(
    state_directory: &Path,
    name: &str,
    project: Option<&str>,
) -> Vec<StackLocation> {
    let stacks = match name.split('/').collect::<Vec<_>>()[..] {
        [_, project, stack] => vec![Path::new(project).join(stack)],
        [.., stack] => {
            let in_project = project.map(|project| Path::new(project).join(stack));
            in_project.into_iter().chain([stack.into()]).collect()
        }
        [] => Vec::new(),
    };
    stacks
        .into_iter()
        .map(|stack| StackLocation::in_pulumi_backend(state_directory, stack))
        .collect()
}

/// The fields needed from `credentials.json`. The file also contains access tokens, which are never
/// kept.
#[derive(Default, Deserialize)]
struct Credentials {
    /// The URL of the backend that the user is logged in to.
    current: Option<String>,
    #[serde(rename = "$pulumiSecureStore")]
    encrypted_credentials_marker: Option<IgnoredAny>,
}

fn read_credentials(system: &dyn System, file: &Path) -> Option<Credentials> {
    if !system.is_file(file) {
        return None;
    }
    serde_json::from_str(&system.read_text(file).ok()?).ok()
}
