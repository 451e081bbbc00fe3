//! Why a download fails or will. Pulumi tries GitHub and then its own host, which answers 403 for
//! whatever it lacks, so one status stands for several causes.

use super::{Case, Resolved, known_bad};
use crate::base::{Code, Confidence, Platform, Severity, Version, text};
use crate::facts::{Request, Sign, Symptom};
use crate::knowledge::cli::CLI;
use crate::knowledge::plugins::{FirstBuild, PLUGINS, PULUMIVERSE_SERVER};
use crate::report::{Finding, Fix};

const PULUMI_HOSTS: [&str; 2] = ["https://get.pulumi.com", "https://api.github.com/repos/pulumi"];

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings: Vec<_> =
        case.plugins.iter().filter_map(|plugin| predicted(case, plugin)).collect();
    findings.extend(blocked(case));
    findings.extend(case.paste.all(Sign::GithubRefused).map(|symptom| rate_limited(case, symptom)));
    for error in case.paste.all(Sign::HttpError) {
        findings
            .extend(Attempt::of(case, error).map(|attempt| attempt.causes()).unwrap_or_default());
    }
    findings
}

/// Whether the paste says why this plugin's download failed.
pub fn has_failed(case: &Case, name: &str) -> bool {
    case.paste.about(Sign::HttpError, name).is_some()
        || case.paste.has(Sign::NetworkError)
        || case.paste.has(Sign::GithubRefused)
}

pub fn lacks_build(case: &Case, request: &Request) -> Option<&'static FirstBuild> {
    let first = PLUGINS.first_build(&request.name, case.setup.platform)?;
    let is_older = request.version.as_ref().is_some_and(|version| *version < first.from);
    (case.knows_platform && is_older && request.download_url.is_none()).then_some(first)
}

/// The remark for a version that the state asks for, whatever the program does.
pub fn pinned_in_state(case: &Case, name: &str, version: Option<&Version>) -> Option<String> {
    let version = version?;
    let pasted = case
        .paste
        .all(Sign::PinnedInState)
        .any(|pin| pin.plugin() == Some(name) && pin.wanted().as_ref() == Some(version));
    let stored = case
        .stacks
        .iter()
        .flat_map(|stack| stack.providers_of(name))
        .any(|p| p.plugin_version.as_ref() == Some(version));
    (pasted || stored).then(|| {
        format!("While the state pins {name} {version}, a newer SDK alone does not end the need for it: one full `pulumi up` must move the resources.")
    })
}

fn predicted(case: &Case, plugin: &Resolved) -> Option<Finding> {
    let request = &plugin.request;
    let first = lacks_build(case, request).filter(|_| plugin.lookup.winner.is_none())?;
    let is_needed_now = plugin.lookup.is_missing || request.asked_directly;
    let severity = if is_needed_now { Severity::Error } else { Severity::Warning };
    let message =
        format!("{request} has no build for {}; the first is {}", case.setup.platform, first.from);
    let failures =
        [Sign::NotFound, Sign::InstallFailed].map(|sign| case.paste.about(sign, &request.name));
    let finding = case
        .about(plugin, Code::NoBuildForPlatform, severity, message)
        .cause(request)
        .quoting(failures.into_iter().flatten());
    Some(
        finding.reference(&first.source).fixes(leave_old_release(&request.name, Some(&first.from))),
    )
}

fn leave_old_release(name: &str, first: Option<&Version>) -> [Fix; 2] {
    let release =
        first.map_or("a release that has such a build".into(), |first| format!("{first} or later"));
    [
        Fix::say(format!("Move the {name} SDK to {release}.")),
        Fix::say(
            "If the state still pins the old release, run that one update with an amd64 build of Pulumi.",
        ),
    ]
}

/// The plugin that a line without a name of its own is about.
fn subject<'a>(case: &Case<'a>, symptom: &'a Symptom) -> Option<&'a Symptom> {
    [Sign::InstallFailed, Sign::HttpError]
        .into_iter()
        .find_map(|sign| case.paste.nearest(sign, symptom))
}

fn blocked(case: &Case) -> Vec<Finding> {
    let has_reason = |symptom: &&Symptom| symptom.field("cause") != Some("unknown");
    let is_explained = case.paste.all(Sign::NetworkError).any(|s| has_reason(&s))
        || case.paste.has(Sign::HttpError);
    let errors =
        case.paste.all(Sign::NetworkError).filter(|symptom| has_reason(symptom) || !is_explained);
    let finding = |symptom: &Symptom| {
        let subject = subject(case, symptom);
        let name = subject.and_then(Symptom::plugin).or(symptom.plugin());
        let fix = match symptom.field("cause") {
            Some("proxy") => {
                "Correct HTTPS_PROXY and NO_PROXY, or have the proxy allow the download host."
            }
            Some("certificate") => {
                "Add the certificate of your proxy or server to the system's trust store, or name it in SSL_CERT_FILE."
            }
            Some("dns") => {
                "Check the machine's DNS, or set HTTPS_PROXY if it reaches the internet through a proxy."
            }
            _ => {
                "Check that the machine can reach get.pulumi.com and api.github.com, if need be through HTTPS_PROXY."
            }
        };
        let message =
            format!("{} cannot be downloaded: {}", name.unwrap_or("A plugin"), symptom.means());
        Finding::seen(Code::DownloadBlocked, symptom, message)
            .plugin(name)
            .wanted(subject.and_then(Symptom::wanted))
            .confidence(if has_reason(&symptom) { Confidence::Certain } else { Confidence::Likely })
            .fix(fix)
            .fix("Or fetch the archive elsewhere, and give it to `pulumi plugin install --file`.")
            .ask(
                (!has_reason(&symptom))
                    .then_some("What do the `Will retry` warnings before the error say?"),
            )
    };
    errors.map(finding).collect()
}

fn rate_limited(case: &Case, symptom: &Symptom) -> Finding {
    let name = symptom.plugin().or(subject(case, symptom).and_then(Symptom::plugin));
    let fallback = case
        .paste
        .all(Sign::HttpError)
        .find(|error| error.plugin() == name && error.field("os").is_some());
    Finding::seen(Code::GithubApiRefused, symptom, "GitHub's rate limit stops the plugin download")
        .plugin(name)
        .cause("")
        .quoting(fallback)
        .evidence(fallback.map(|_| "The later error comes from the host that Pulumi falls back to, and is not the cause."))
        .fix("Set GITHUB_TOKEN to any valid token, or keep the plugin cache between runs.")
}

/// A download that got an HTTP error.
struct Attempt<'a> {
    case: &'a Case<'a>,
    error: &'a Symptom,
    request: Request,
    url: &'a str,
    status: &'a str,
    platform: Option<Platform>,
}

impl<'a> Attempt<'a> {
    fn of(case: &'a Case<'a>, error: &'a Symptom) -> Option<Self> {
        let name = error.plugin()?;
        let version =
            error.wanted().or_else(|| case.paste.about(Sign::InstallFailed, name)?.wanted());
        let request = Request::direct(error.kind(), name, version);
        let limited = case
            .paste
            .all(Sign::GithubRefused)
            .any(|limit| limit.plugin().is_none_or(|plugin| plugin == name));
        let is_bundled =
            CLI.ships(request.kind, name) || CLI.ships(crate::facts::Kind::Language, name);
        let platform =
            error.field("os").zip(error.field("arch")).map(|(os, arch)| Platform::new(os, arch));
        let (url, status) = (error.field("url")?, error.field("status")?);
        (!limited && !is_bundled && !known_bad::is_withdrawn(case, &request)).then_some(Self {
            case,
            error,
            request,
            url,
            status,
            platform,
        })
    }

    /// The causes that the evidence leaves open, the likeliest first.
    fn causes(&self) -> Vec<Finding> {
        use Confidence::{Certain, Likely, Possible};
        let name = &*self.request.name;
        let at_github = self.url.starts_with("https://api.github.com");
        let at_pulumi = self.url.starts_with(PULUMI_HOSTS[0]) || self.url == PULUMI_HOSTS[1];
        let first = self.platform.as_ref().and_then(|platform| PLUGINS.first_build(name, platform));
        let too_early = first.filter(|first| {
            self.request.version.as_ref().is_some_and(|version| *version < first.from)
        });
        let is_prerelease = self.request.version.as_ref().is_some_and(Version::is_prerelease);
        let rare_platform =
            self.platform.as_ref().is_some_and(|platform| platform.arch() != "amd64")
                && first.is_none();
        let no_build = (rare_platform && !is_prerelease).then(|| self.no_build(None, Possible));
        let causes = match self.status {
            "401" | "403" | "429" if at_github => return vec![self.github_refused(Likely)],
            "407" | "429" | "500" | "502" | "503" | "504" => return vec![self.server_failed()],
            _ if too_early.is_some() => return vec![self.no_build(too_early, Certain)],
            _ if at_pulumi && !PLUGINS.first_party.has(name) => {
                vec![Some(self.wrong_source(Likely)), Some(self.unpublished(Possible)), no_build]
            }
            _ if at_pulumi => {
                let confidence = if no_build.is_some() { Possible } else { Likely };
                vec![
                    no_build,
                    Some(self.unpublished(confidence)),
                    (!at_github).then(|| self.github_refused(Possible)),
                ]
            }
            _ if self.url.contains("VERSION") || self.status == "401" => {
                vec![Some(self.wrong_source(Likely))]
            }
            _ => {
                vec![no_build, Some(self.unpublished(Possible)), Some(self.wrong_source(Possible))]
            }
        };
        let question = format!(
            "Does the publisher's release page list {}{}?",
            self.request,
            self.platform.as_ref().map(|p| format!(" for {p}")).unwrap_or_default()
        );
        let ask = |finding: Finding| {
            if finding.ask.is_none() { finding.ask(Some(&question)) } else { finding }
        };
        causes.into_iter().flatten().map(ask).collect()
    }

    fn finding(&self, code: Code, confidence: Confidence, message: String) -> Finding {
        let (name, version) = (&*self.request.name, self.request.version.as_ref());
        let finding = Finding::seen(code, self.error, message)
            .confidence(confidence)
            .wanted(version)
            .cause(&self.request);
        let is_about_release = matches!(code, Code::NoBuildForPlatform | Code::VersionNotPublished);
        finding.evidence(pinned_in_state(self.case, name, version).filter(|_| is_about_release))
    }

    fn no_build(&self, first: Option<&FirstBuild>, confidence: Confidence) -> Finding {
        let message = format!("{} has no build for {}", self.request, text::list(&self.platform));
        let finding = self.finding(Code::NoBuildForPlatform, confidence, message);
        let finding =
            finding.fixes(leave_old_release(&self.request.name, first.map(|first| &first.from)));
        Finding { reference: first.map(|first| first.source.clone()), ..finding }
    }

    fn unpublished(&self, confidence: Confidence) -> Finding {
        let message =
            format!("The plugin for {} was never published, or was withdrawn", self.request);
        let name = &self.request.name;
        let others = self
            .case
            .paste
            .versions_of(name)
            .into_iter()
            .find(|other| Some(other) != self.request.version.as_ref());
        self.finding(Code::VersionNotPublished, confidence, message)
            .evidence(others.map(|other| format!("The text also names {name} {other}, so the version may not be pinned everywhere.")))
            .fix(format!("Pin the {name} SDK to a release whose plugin exists. Pulumi's own hint repeats the same download."))
    }

    fn wrong_source(&self, confidence: Confidence) -> Finding {
        let (name, request) = (&*self.request.name, &self.request);
        let finding = |message| self.finding(Code::WrongDownloadSource, confidence, message);
        if PLUGINS.libraries.has(name) {
            let finding =
                finding(format!("pulumi-{name} is a library, and Pulumi takes it for a provider"));
            return finding
                .fix("Upgrade the CLI and that package; newer ones say that it has no plugin.");
        }
        let finding =
            finding(format!("Pulumi asks {} for {name}, which is not published there", self.url));
        if PLUGINS.pulumiverse.has(name) {
            let request =
                Request { download_url: Some(PULUMIVERSE_SERVER.into()), ..request.clone() };
            return finding.fixes([self.case.install(
                "Install it from its publisher.",
                &request,
                None,
            )]);
        }
        finding
            .fix("Install it with `--server` and its publisher's download URL, and check the `pluginDownloadURL` in its SDK and in the state.")
            .fix("If it is a library of your own, rename it or give it a `pulumi-plugin.json` with `\"resource\": false`.")
            .ask(Some(format!("Is {name} a third party's provider, or a package that is only named like one?")))
    }

    fn github_refused(&self, confidence: Confidence) -> Finding {
        let message = match confidence {
            Confidence::Possible => "GitHub refused first without a word, and the host that Pulumi falls back to lacks the plugin".into(),
            _ => format!("GitHub's API refuses the download with {}", self.status),
        };
        self.finding(Code::GithubApiRefused, confidence, message)
            .fix("Set GITHUB_TOKEN to a valid token, or unset one that has expired.")
            .ask(Some(match confidence {
                Confidence::Possible => {
                    "Does the same download succeed on a later try, or with GITHUB_TOKEN set?"
                }
                _ => "Is GITHUB_TOKEN set where Pulumi runs, and still valid?",
            }))
    }

    fn server_failed(&self) -> Finding {
        let message = format!(
            "{} cannot be downloaded: the server or a proxy answers {}",
            self.request, self.status
        );
        self.finding(Code::DownloadBlocked, Confidence::Likely, message)
            .fix("Try again later, and check any proxy on the way.")
    }
}
