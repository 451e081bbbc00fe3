//! Builds the `pulumi plugin install` command for a fix. Where that command downloads from, and how
//! it behaves, depend on the CLI version.

use super::command::PluginInstall;
use super::command_writer::ShellCommandWriter;
use crate::core::Shell;
use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::plugins::{KNOWN_PLUGINS, PULUMIVERSE_SERVER};
use crate::plugins::facts::Kind;

/// Where the install command tells Pulumi to download a plugin from.
enum DownloadOrigin {
    /// Pulumi chooses the download location.
    Default,
    ServerUrl(String),
    /// The user's Pulumi version does not support the scheme of the download URL.
    Unsupported,
}

impl ShellCommandWriter<'_> {
    pub(super) fn install_command(&self, install: &PluginInstall) -> Option<String> {
        // Print no command for a name that starts with `-`, because Pulumi would parse the name as
        // a flag.
        if install.name.starts_with('-') {
            return None;
        }
        if !self.deployment_tool.is_pulumi() {
            return self.sst_install_command(install);
        }
        let kind = install.kind.to_string();
        let version = install.version.as_ref().map(ToString::to_string);
        let mut words = vec!["pulumi", "plugin", "install", &kind, &install.name];
        words.extend(version.as_deref());
        let source = if install.installs_from_archive {
            Some(("--file", self.archive_file_name(install)?))
        } else {
            match self.download_origin(install) {
                DownloadOrigin::Default => None,
                DownloadOrigin::ServerUrl(url) => Some(("--server", url)),
                DownloadOrigin::Unsupported => return None,
            }
        };
        words.extend(source.iter().flat_map(|(flag, value)| [*flag, value]));
        words.extend(install.reinstall.then_some("--reinstall"));
        if self.project_overrides_plugin_version(install) {
            words.extend(["--cwd", if self.shell() == Shell::Posix { "/" } else { "\\" }]);
        }
        self.shell_command(&words)
    }

    pub(super) fn note_for_install_command(&self, install: &PluginInstall) -> Option<String> {
        let name = &install.name;
        if !self.deployment_tool.is_pulumi() {
            return Some(Self::note_for_sst_install(install).into());
        }
        if install.installs_from_archive {
            return None;
        }
        match self.download_origin(install) {
            DownloadOrigin::Unsupported => Some(format!(
                "This Pulumi version does not support the download URL of {name}, so upgrade the \
                 CLI first."
            )),
            DownloadOrigin::ServerUrl(_) if install.server_credentials_were_removed => Some(
                "The credentials were removed from this URL. Add them back before you run the \
                 command."
                    .into(),
            ),
            _ if self.project_overrides_plugin_version(install) => Some(
                "The command uses `--cwd` to run outside the project, because inside it Pulumi \
                 would use the plugin version from `packages:` in the project file instead of the \
                 requested version."
                    .into(),
            ),
            DownloadOrigin::Default
                if install.kind == Kind::Resource && !KNOWN_PLUGINS.is_published(name) =>
            {
                Some(format!(
                    "If {name} is a third-party plugin, add `--server` with its publisher's \
                     download URL."
                ))
            }
            _ => None,
        }
    }

    fn download_origin(&self, install: &PluginInstall) -> DownloadOrigin {
        let name = &install.name;
        let needs_explicit_server = install.kind == Kind::Resource
            && KNOWN_PLUGINS.pulumiverse_plugins.contains(name)
            && !self.cli_behaviors.can_download_without_url(name);
        let Some(server) =
            install.server_url.as_deref().or(needs_explicit_server.then_some(PULUMIVERSE_SERVER))
        else {
            return DownloadOrigin::Default;
        };
        let rule = match server.split_once("://") {
            Some(("github", _)) => CliBehavior::ReadsGithubUrls,
            Some(("gitlab", _)) => CliBehavior::ReadsGitlabUrls,
            Some(("git", _)) => CliBehavior::GitPlugins,
            _ => return DownloadOrigin::ServerUrl(server.into()),
        };
        if self.cli_behaviors.has_behavior(rule) {
            return DownloadOrigin::ServerUrl(server.into());
        }
        github_release_url(server, install)
            .map_or(DownloadOrigin::Unsupported, DownloadOrigin::ServerUrl)
    }

    fn project_overrides_plugin_version(&self, install: &PluginInstall) -> bool {
        install.kind == Kind::Resource
            && !install.installs_from_archive
            && self.cli_behaviors.has_behavior(CliBehavior::PluginInstallUsesProjectPackages)
            && self.project.is_some_and(|it| {
                it.cli_version_dependent_keys.iter().any(|setting| setting.key == "packages")
            })
    }

    /// The standard file name of a plugin's release archive, which all publishers use.
    pub(super) fn archive_file_name(
        &self,
        PluginInstall { kind, name, version, .. }: &PluginInstall,
    ) -> Option<String> {
        Some(format!("pulumi-{kind}-{name}-v{}-{}.tar.gz", version.as_ref()?, self.platform))
    }
}

/// Converts a `github://` download URL to the HTTPS URL of the GitHub release, for CLI versions
/// that do not support `github://`.
pub(super) fn github_release_url(server: &str, install: &PluginInstall) -> Option<String> {
    let path = server.strip_prefix("github://api.github.com/")?.trim_end_matches('/');
    let repository =
        if path.contains('/') { path.into() } else { format!("{path}/pulumi-{}", install.name) };
    Some(format!(
        "https://github.com/{repository}/releases/download/v{}",
        install.version.as_ref()?
    ))
}
