//! Explains HTTP errors from plugin downloads. Pulumi tries GitHub and then get.pulumi.com, which
//! returns 403 for any missing file, so one status code can have several causes.

use percent_encoding::percent_decode_str;

use crate::core::Confidence::{self, Certain, Likely, Possible};
use crate::core::knowledge::CliBehavior;
use crate::core::knowledge::catalogue::{self, DownloadSource, PublishedPackage};
use crate::core::knowledge::cli::CLI_VERSION_HISTORY;
use crate::core::knowledge::plugins::{FirstPluginRelease, KNOWN_PLUGINS, PULUMIVERSE_SERVER};
use crate::core::{Platform, Version, redact, text};
use crate::diagnose::advice::Command;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::fix_steps;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{EventWithLogQuote, GithubRateLimited, HttpError, InstallFailed};
use crate::plugins::facts::{Kind, PluginLookupRequest};

const GITHUB_API_URL: &str = "https://api.github.com";

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let downloads = context
        .log
        .events_of_type()
        .filter_map(|error| FailedDownload::from_http_error(context, error));
    downloads.flat_map(|download| download.diagnose_download_failure()).collect()
}

fn hint_about_unpublished_version(name: &str, version: &Version) -> Option<String> {
    let package = catalogue::find_published_package(name)?;
    Some(match (version.is_prerelease(), package.newest_version_in_major(version.major())) {
        (true, _) => {
            format!("{version} is a pre-release, and pre-releases often have an SDK but no plugin.")
        }
        (_, Some(newest)) if newest < *version => {
            format!("The latest known version with the same major version is {newest}.")
        }
        (_, None) if !catalogue::is_likely_published(name, version) => {
            format!("The latest known version is {}.", package.newest_version()?)
        }
        _ => return None,
    })
}

/// A plugin download that failed with an HTTP error.
struct FailedDownload<'a> {
    context: &'a CheckContext<'a>,
    error: EventWithLogQuote<'a, HttpError>,
    request: PluginLookupRequest,
    platform: Option<Platform>,
}

impl<'a> FailedDownload<'a> {
    /// Returns `None` if another check explains the HTTP error. That is the case if the plugin
    /// ships with the CLI (no server hosts such a plugin), or if the download had already hit
    /// GitHub's rate limit.
    fn from_http_error(
        context: &'a CheckContext<'a>,
        error: EventWithLogQuote<'a, HttpError>,
    ) -> Option<Self> {
        let log = context.log;
        let name = &*error.event.plugin;
        let is_rate_limited = log
            .events_of_type::<GithubRateLimited>()
            .any(|it| it.plugin.as_ref().is_none_or(|plugin| plugin == name));
        if is_rate_limited
            || CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(error.kind, name)
            || CLI_VERSION_HISTORY.was_ever_bundled_and_not_downloadable(Kind::Language, name)
        {
            return None;
        }
        let version = error
            .wanted
            .clone()
            .or_else(|| log.first_event_for_plugin::<InstallFailed>(name)?.wanted.clone());
        let platform = error.os.as_ref().zip(error.arch.as_ref());
        Some(Self {
            context,
            error,
            request: PluginLookupRequest::new_needed_regardless_of_state(error.kind, name, version),
            platform: platform.map(|(os, arch)| Platform::new(os, arch)),
        })
    }

    /// Returns a finding for each possible cause, most likely first.
    fn diagnose_download_failure(&self) -> Vec<Finding> {
        let first_build = self
            .platform
            .as_ref()
            .and_then(|it| KNOWN_PLUGINS.first_build_for_platform(&self.request.name, it));
        let predates_build = |first_build: &&FirstPluginRelease| {
            self.request.version.as_ref().is_some_and(|version| *version < first_build.version)
        };
        match (&*self.error.status, first_build.filter(predates_build)) {
            ("401" | "403" | "429", _) if self.is_github_api_url() => {
                vec![self.github_rejection_finding()]
            }
            ("407" | "429" | "500" | "502" | "503" | "504", _) => vec![self.server_error_finding()],
            (_, Some(first_build)) => {
                vec![self.no_build_for_platform_finding(Some(first_build), Certain)]
            }
            (_, None) => self.findings_for_missing_archive(first_build.is_some()),
        }
    }

    fn findings_for_missing_archive(&self, has_known_build: bool) -> Vec<Finding> {
        let url = &*self.error.url;
        let is_pulumi_download_url = self.error.is_pulumi_download_url();
        let is_prerelease = self.request.version.as_ref().is_some_and(Version::is_prerelease);
        let is_non_amd64 =
            self.platform.as_ref().is_some_and(|platform| platform.arch() != "amd64");
        let build_may_be_missing = is_non_amd64 && !has_known_build && !is_prerelease;
        let no_build =
            build_may_be_missing.then(|| self.no_build_for_platform_finding(None, Possible));
        let name = &self.request.name;
        let is_first_party = KNOWN_PLUGINS.first_party.contains(name)
            || catalogue::find_published_package(name)
                .is_some_and(|it| it.download_source == DownloadSource::Pulumi);
        let is_hosted_by_pulumi =
            is_first_party && !KNOWN_PLUGINS.packages_without_plugin.contains(name);
        // Pulumi tries GitHub first, and falls back to get.pulumi.com. Plugins other than providers
        // are sometimes published only on GitHub, so if get.pulumi.com does not have one, the
        // likely cause is that GitHub rejected the first attempt.
        let is_non_provider = self.request.kind != Kind::Resource;
        let causes = if is_pulumi_download_url && is_non_provider && !self.is_github_api_url() {
            vec![
                Some(self.suspected_github_rejection_finding(Likely)),
                Some(self.unpublished_version_finding(Possible)),
                no_build,
            ]
        } else if is_pulumi_download_url && !is_hosted_by_pulumi {
            vec![
                Some(self.wrong_download_source_finding(Likely)),
                Some(self.unpublished_version_finding(Possible)),
                no_build,
            ]
        } else if is_pulumi_download_url {
            let unpublished = self.unpublished_version_finding(if build_may_be_missing {
                Possible
            } else {
                Likely
            });
            let silent_github = (!self.is_github_api_url())
                .then(|| self.suspected_github_rejection_finding(Possible));
            vec![no_build, Some(unpublished), silent_github]
        } else if let Some(expanded_url) = self.url_with_placeholders_expanded() {
            vec![Some(self.unexpanded_placeholder_finding(expanded_url))]
        } else if url.contains("VERSION")
            || self.error.status == "401"
            || self.is_published_in_other_repository()
        {
            vec![Some(self.wrong_download_source_finding(Likely))]
        } else if is_prerelease {
            vec![
                Some(self.unpublished_version_finding(Likely)),
                Some(self.wrong_download_source_finding(Possible)),
            ]
        } else {
            vec![
                no_build,
                Some(self.unpublished_version_finding(Possible)),
                Some(self.wrong_download_source_finding(Possible)),
            ]
        };
        let question = format!(
            "Does the publisher's release page list {}{}?",
            self.request,
            self.platform.as_ref().map(|it| format!(" for {it}")).unwrap_or_default()
        );
        let add_default_question = |finding: Finding| {
            if finding.follow_up_question.is_none() {
                finding.with_follow_up_question(Some(&question))
            } else {
                finding
            }
        };
        causes.into_iter().flatten().map(add_default_question).collect()
    }

    /// Returns the URL with `${VERSION}` and `${NAME}` expanded, if it contains either. A CLI that
    /// is too old to support a placeholder sends it unexpanded.
    fn url_with_placeholders_expanded(&self) -> Option<String> {
        let url = percent_decode_str(&self.error.url).decode_utf8_lossy();
        let version = self.request.version.as_ref()?.to_string();
        let expanded_url =
            url.replace("${VERSION}", &version).replace("${NAME}", &self.request.name);
        (expanded_url != url).then_some(expanded_url)
    }

    /// Whether the plugin is published in a different GitHub repository from the one Pulumi tried.
    /// If the URL has only an organization, Pulumi guesses the repository from the plugin's name.
    fn is_published_in_other_repository(&self) -> bool {
        let owner = self.error.url.strip_prefix("https://api.github.com/repos/");
        let name = &self.request.name;
        owner.zip(catalogue::find_published_package(name)).is_some_and(|(owner, package)| {
            !package
                .repository
                .eq_ignore_ascii_case(&format!("https://github.com/{owner}/pulumi-{name}"))
        })
    }

    fn unexpanded_placeholder_finding(&self, url: String) -> Finding {
        let message = format!(
            "The download URL of {} has a placeholder that was not filled in",
            self.request.name
        );
        let request = PluginLookupRequest {
            download_url: Some(redact::redact_url(&url)),
            ..self.request.clone()
        };
        self.new_download_finding(Code::WrongDownloadSource, Likely, message)
            .with_fix_command(
                "Install the plugin from the corrected URL, which has the placeholder filled in.",
                Command::install_plugin(&request),
            )
            .with_fix_step(
                "Then upgrade the CLI, or upgrade the SDK to a version that has a different \
                 download URL for the plugin.",
            )
    }

    fn is_github_api_url(&self) -> bool {
        self.error.url.starts_with(GITHUB_API_URL)
    }

    fn new_download_finding(
        &self,
        code: Code,
        confidence: Confidence,
        message: impl Into<String>,
    ) -> Finding {
        Finding::from_log(code, self.error.quote, message)
            .with_confidence(confidence)
            .with_role(DeduplicationRole::PossibleCauseOfHttpError)
            .with_plugin(&*self.request.name)
            .with_expected_version(self.request.version.as_ref())
            .with_cause_id(&self.request.version)
            .with_stacks(fix_steps::stacks_pinning_version(self.context, &self.request))
    }

    fn no_build_for_platform_finding(
        &self,
        first_build: Option<&FirstPluginRelease>,
        confidence: Confidence,
    ) -> Finding {
        let message =
            format!("{} has no build for {}", self.request, text::join_with_and(&self.platform));
        self.new_download_finding(Code::NoBuildForPlatform, confidence, message)
            .with_evidence_sentences(fix_steps::version_pinned_in_state_note(
                self.context,
                &self.request,
            ))
            .with_fix_steps(fix_steps::upgrade_steps_for_missing_build(
                self.context,
                &self.request,
                first_build.map(|it| &it.version),
            ))
            .with_reference_url(first_build.map(|it| &*it.source))
    }

    fn unpublished_version_finding(&self, confidence: Confidence) -> Finding {
        let request = &self.request;
        let name = &request.name;
        let mut logged_versions = self.context.log.versions_of_plugin(name).into_iter();
        let other =
            logged_versions.find(|other| Some(other) != request.version.as_ref()).map(|other| {
                format!(
                    "The log also mentions {name} {other}, so part of the project may be \
                     requesting a different version."
                )
            });
        let message = format!("The plugin for {request} was never published, or was withdrawn");
        self.new_download_finding(Code::VersionNotPublished, confidence, message)
            .with_evidence_sentences(fix_steps::version_pinned_in_state_note(self.context, request))
            .with_evidence_sentences(other)
            .with_evidence_sentences(
                request
                    .version
                    .as_ref()
                    .and_then(|version| hint_about_unpublished_version(name, version)),
            )
            .with_fix_step(format!(
                "Pin the {name} SDK to a version that has a published plugin. The install \
                 command in Pulumi's error message only retries the same download."
            ))
            .with_fix_steps(fix_steps::alternative_steps_to_change_pinned_version(
                self.context,
                request,
                None,
            ))
    }

    fn wrong_download_source_finding(&self, confidence: Confidence) -> Finding {
        let name = &*self.request.name;
        let url = &self.error.url;
        let finding = |message: String| {
            self.new_download_finding(Code::WrongDownloadSource, confidence, message)
        };
        if KNOWN_PLUGINS.packages_without_plugin.contains(name) {
            return finding(format!(
                "pulumi-{name} is a library, but Pulumi mistakes it for a provider"
            ))
            .with_fix_step(
                "Upgrade the CLI and the library. Newer versions declare that the library has no \
                 plugin.",
            );
        }
        let finding = finding(format!(
            "Pulumi tries to download {name} from {url}, but the plugin is not published there"
        ));
        if KNOWN_PLUGINS.pulumiverse_plugins.contains(name) {
            let request = PluginLookupRequest {
                download_url: Some(PULUMIVERSE_SERVER.into()),
                ..self.request.clone()
            };
            let url = self
                .context
                .cli_has_behavior(CliBehavior::ReadsGithubUrls)
                .then_some(PULUMIVERSE_SERVER);
            return finding
                .with_fix_command(
                    "Install the plugin from its publisher.",
                    Command::install_plugin(&request),
                )
                .with_fix_steps(fix_steps::alternative_steps_to_set_download_url(
                    self.context,
                    &request,
                    url,
                ));
        }
        if let Some(
            package @ PublishedPackage {
                download_source: DownloadSource::PublisherUrl(server), ..
            },
        ) = catalogue::find_published_package(name)
        {
            let request = PluginLookupRequest {
                download_url: Some((*server).into()),
                ..self.request.clone()
            };
            return finding
                .with_evidence(format!(
                    "{} publishes the plugin at {}.",
                    package.publisher, package.repository
                ))
                .with_fix_command(
                    "Install the plugin from the releases of the publisher's repository, or from \
                     the location given in its README.",
                    Command::install_plugin(&request),
                )
                .with_fix_steps(fix_steps::alternative_steps_to_set_download_url(
                    self.context,
                    &request,
                    None,
                ));
        }
        finding
            .with_fix_step(
                "Install the plugin with `--server` set to the publisher's download URL. Also \
                 check the `pluginDownloadURL` in the provider's SDK and in the state.",
            )
            .with_fix_step(
                "If the package is your own library and not a provider, rename it or add a \
                 `pulumi-plugin.json` with `\"resource\": false`.",
            )
            .with_fix_steps(fix_steps::alternative_steps_to_set_download_url(
                self.context,
                &self.request,
                None,
            ))
            .with_follow_up_question(Some(format!(
                "Is {name} a third-party provider, or a package that is only named like a \
                 provider?"
            )))
    }

    fn github_rejection_finding(&self) -> Finding {
        let message = format!("GitHub's API rejected the download with HTTP {}", self.error.status);
        self.github_token_finding(Likely, &message).with_follow_up_question(Some(
            "Is `GITHUB_TOKEN` set where Pulumi runs, and is the token still valid?",
        ))
    }

    /// Reports that GitHub may have rejected the download, although the log shows only the error
    /// from Pulumi's fallback server.
    fn suspected_github_rejection_finding(&self, confidence: Confidence) -> Finding {
        let message = "Pulumi's fallback server does not have the plugin, which suggests that \
            GitHub rejected the first download attempt (the log does not show that attempt)";
        self.github_token_finding(confidence, message).with_follow_up_question(Some(
            "Does the same download succeed if you retry later, or with `GITHUB_TOKEN` set?",
        ))
    }

    fn github_token_finding(&self, confidence: Confidence, message: &str) -> Finding {
        self.new_download_finding(Code::GithubApiRefused, confidence, message).with_fix_step(
            "Set `GITHUB_TOKEN` to a valid token, or unset it if the token has expired.",
        )
    }

    fn server_error_finding(&self) -> Finding {
        let message = format!(
            "{} cannot be downloaded: the server or a proxy returned HTTP {}",
            self.request, self.error.status
        );
        self.new_download_finding(Code::DownloadBlocked, Likely, message)
            .with_fix_step("Try again later, and check your proxy if you use one.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    fn summary_for_http_error(status: u16, archive: &str) -> String {
        let url = format!("https://get.pulumi.com/releases/plugins/pulumi-{archive}.tar.gz");
        Scenario::from_log(&format!("{status} HTTP error fetching plugin from {url}"))
            .finding_summary(check)
    }

    #[test]
    fn the_cause_depends_on_name_platform_and_status() {
        assert!(
            summary_for_http_error(403, "resource-other-v1.0.0-linux-amd64")
                .starts_with("error wrong-download")
        );
        assert!(
            summary_for_http_error(403, "resource-aws-v9.0.0-linux-amd64")
                .starts_with("error version-not")
        );
        assert_eq!(
            summary_for_http_error(403, "resource-aws-v3.0.0-darwin-arm64"),
            "error no-build-for-platform"
        );
        assert_eq!(
            summary_for_http_error(503, "resource-aws-v6.0.0-linux-amd64"),
            "error download-blocked"
        );
    }

    #[test]
    fn a_library_has_no_plugin_even_under_a_first_party_name() {
        let found = summary_for_http_error(403, "resource-kubernetesx-v0.1.6-linux-amd64");
        assert!(found.starts_with("error wrong-download"), "{found}");
    }

    #[test]
    fn a_failed_download_of_a_bundled_plugin_is_not_reported() {
        assert_eq!(summary_for_http_error(403, "language-nodejs-v3.0.0-linux-amd64"), "");
    }
}
