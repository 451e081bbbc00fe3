//! Writes `pulumi plugin install`, whose sources and quirks differ by release.

use super::command::Install;
use super::terminal::Terminal;
use crate::core::Shell;
use crate::core::knowledge::CliRule;
use crate::core::knowledge::plugins::{PLUGINS, PULUMIVERSE_SERVER};
use crate::plugins::facts::Kind;

/// Where the command has Pulumi fetch a plugin.
enum Origin {
    /// Pulumi's own choice.
    Default,
    Server(String),
    /// A kind of address that this CLI cannot read.
    Unreadable,
}

impl Terminal<'_> {
    pub(super) fn install(&self, install: &Install) -> Option<String> {
        // Pulumi would take it for a flag.
        if install.name.starts_with('-') {
            return None;
        }
        let kind = install.kind.to_string();
        let version = install.version.as_ref().map(ToString::to_string);
        let mut words = vec!["pulumi", "plugin", "install", &kind, &install.name];
        words.extend(version.as_deref());
        let source = if install.from_file {
            Some(("--file", self.archive(install)?))
        } else {
            match self.origin(install) {
                Origin::Default => None,
                Origin::Server(url) => Some(("--server", url)),
                Origin::Unreadable => return None,
            }
        };
        words.extend(source.iter().flat_map(|(flag, value)| [*flag, value]));
        words.extend(install.again.then_some("--reinstall"));
        if self.project_would_override(install) {
            words.extend(["--cwd", if self.shell() == Shell::Posix { "/" } else { "\\" }]);
        }
        self.words(&words)
    }

    pub(super) fn remark_on_install(&self, install: &Install) -> Option<String> {
        let name = &install.name;
        if install.from_file {
            return None;
        }
        match self.origin(install) {
            Origin::Unreadable => Some(format!(
                "This CLI cannot read the address that {name} comes from, so upgrade it first."
            )),
            Origin::Server(_) if install.server_is_masked => {
                Some("The URL's credentials are left out here, so put them back.".into())
            }
            _ if self.project_would_override(install) => Some(
                "The command runs outside the project, as `packages:` would decide the version \
                 inside it."
                    .into(),
            ),
            Origin::Default if install.kind == Kind::Resource && !PLUGINS.is_published(name) => {
                Some(format!(
                    "If {name} is a third party's, add `--server` with its publisher's download URL."
                ))
            }
            _ => None,
        }
    }

    fn origin(&self, install: &Install) -> Origin {
        let name = &install.name;
        let needs_pointing = install.kind == Kind::Resource
            && PLUGINS.pulumiverse.has(name)
            && !self.rules.finds_publisher_of(name);
        let Some(server) =
            install.server.as_deref().or(needs_pointing.then_some(PULUMIVERSE_SERVER))
        else {
            return Origin::Default;
        };
        let rule = match server.split_once("://") {
            Some(("github", _)) => CliRule::ReadsGithubUrls,
            Some(("gitlab", _)) => CliRule::ReadsGitlabUrls,
            Some(("git", _)) => CliRule::GitPlugins,
            _ => return Origin::Server(server.into()),
        };
        if self.rules.has(rule) {
            return Origin::Server(server.into());
        }
        github_release_url(server, install).map_or(Origin::Unreadable, Origin::Server)
    }

    fn project_would_override(&self, install: &Install) -> bool {
        install.kind == Kind::Resource
            && !install.from_file
            && self.rules.has(CliRule::InstallsAsProjectSays)
            && self
                .project
                .is_some_and(|it| it.keys.iter().any(|setting| setting.key == "packages"))
    }

    /// The name that every publisher gives a release's archive.
    pub(super) fn archive(&self, Install { kind, name, version, .. }: &Install) -> Option<String> {
        Some(format!("pulumi-{kind}-{name}-v{}-{}.tar.gz", version.as_ref()?, self.platform))
    }
}

/// The plain address of the same release, for a CLI that is older than `github://`.
pub(super) fn github_release_url(server: &str, install: &Install) -> Option<String> {
    let path = server.strip_prefix("github://api.github.com/")?.trim_end_matches('/');
    let repository =
        if path.contains('/') { path.into() } else { format!("{path}/pulumi-{}", install.name) };
    Some(format!(
        "https://github.com/{repository}/releases/download/v{}",
        install.version.as_ref()?
    ))
}
