//! Lists the download URLs of a plugin's archive. If Pulumi cannot download the plugin on some
//! machine, the user can use these URLs to fetch the archive by hand.

use super::command::{Command, PluginInstall};
use super::command_writer::ShellCommandWriter;
use super::install::github_release_url;
use crate::core::knowledge::catalogue::{self, DownloadSource};
use crate::core::knowledge::plugins::{KNOWN_PLUGINS, PULUMIVERSE_SERVER};

pub struct PluginArchive {
    pub name: String,
    pub version: Option<String>,
    /// The download URLs, in the order that Pulumi tries them.
    pub urls: Vec<String>,
    /// The command that installs the archive from the working directory.
    pub install_command: Option<String>,
}

impl ShellCommandWriter<'_> {
    /// The archive that an install command would download.
    pub fn plugin_archive_for(&self, command: &Command) -> Option<PluginArchive> {
        let Command::InstallPlugin(install) = command else { return None };
        let urls = self.download_urls(install).unwrap_or_default();
        Some(PluginArchive {
            name: install.name.clone(),
            version: install.version.as_ref().map(ToString::to_string),
            install_command: self
                .install_command(&PluginInstall { installs_from_archive: true, ..install.clone() }),
            urls,
        })
    }

    fn download_urls(&self, install: &PluginInstall) -> Option<Vec<String>> {
        let name = &*install.name;
        let version = install.version.as_ref()?;
        let server_in_catalogue = catalogue::find_published_package(name).and_then(|package| {
            match package.download_source {
                DownloadSource::PublisherUrl(server) => Some(server),
                _ => None,
            }
        });
        let pulumiverse_server =
            KNOWN_PLUGINS.pulumiverse_plugins.contains(name).then_some(PULUMIVERSE_SERVER);
        let base_urls =
            match install.server_url.as_deref().or(pulumiverse_server).or(server_in_catalogue) {
                Some(server) => vec![self.download_base_url(server, install)?],
                None if KNOWN_PLUGINS.is_published(name) => vec![
                    format!("https://github.com/pulumi/pulumi-{name}/releases/download/v{version}"),
                    "https://get.pulumi.com/releases/plugins".into(),
                ],
                None => return None,
            };
        let file = self.archive_file_name(install)?;
        // Pulumi escapes the `+` of a version, which some servers would read as a space.
        let version = version.to_string();
        let escaped = version.replace('+', "%2B");
        let url = |base_url: &String| format!("{}/{file}", base_url.trim_end_matches('/'));
        Some(base_urls.iter().map(|base_url| url(base_url).replace(&version, &escaped)).collect())
    }

    fn download_base_url(&self, server: &str, install: &PluginInstall) -> Option<String> {
        let version = install.version.as_ref()?.to_string();
        match server.split_once("://")? {
            ("github", _) => github_release_url(server, install),
            ("gitlab", address) => {
                let (host, project) = address.trim_end_matches('/').split_once('/')?;
                Some(format!(
                    "https://{host}/api/v4/projects/{project}/releases/v{version}/downloads"
                ))
            }
            ("http" | "https", _) => Some(
                (server.replace("${NAME}", &install.name).replace("${VERSION}", &version))
                    .replace("${OS}", self.platform.os())
                    .replace("${ARCH}", self.platform.arch()),
            ),
            _ => None,
        }
    }
}
