//! `github-api-refused`: a plugin download exceeded GitHub's API rate limit.

use crate::diagnose::checks::CheckContext;
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{EventWithLogQuote, GithubRateLimited, HttpError};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    context
        .log
        .events_of_type()
        .map(|rate_limit_line| rate_limit_finding(context, rate_limit_line))
        .collect()
}

fn rate_limit_finding(
    context: &CheckContext,
    rate_limit_line: EventWithLogQuote<GithubRateLimited>,
) -> Finding {
    let nearest_download_name =
        context.log.guess_plugin_being_downloaded(rate_limit_line.quote).map(|(name, _)| name);
    let name = rate_limit_line.plugin.as_deref().or(nearest_download_name);
    let message = "The plugin download failed because GitHub's rate limit was exceeded";
    let finding = Finding::from_log(Code::GithubApiRefused, rate_limit_line.quote, message)
        .with_role(DeduplicationRole::BlocksAllPluginDownloads)
        .with_plugin(name)
        .mergeable_by_plugin()
        .with_fix_step(
            "Set `GITHUB_TOKEN` to any valid token, or keep the plugin cache between runs.",
        );
    match context
        .log
        .events_of_type::<HttpError>()
        .find(|it| Some(&*it.plugin) == name && it.os.is_some())
    {
        Some(fallback) => finding.with_log_quotes([fallback.quote]).with_evidence(
            "After hitting GitHub's rate limit, Pulumi tried its fallback download server. The \
             HTTP error from the fallback server is only a side effect, not the cause.",
        ),
        None => finding,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn a_github_rate_limit_is_reported() {
        let log = Scenario::from_log("GitHub rate limit exceeded, try again in 20m.");
        assert_eq!(log.finding_summary(check), "error github-api-refused");
    }

    #[test]
    fn a_cloud_api_rate_limit_is_not_reported() {
        assert_eq!(
            Scenario::from_log("ThrottlingException: Rate exceeded").finding_summary(check),
            ""
        );
    }
}
