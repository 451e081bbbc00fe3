//! `download-blocked`: a plugin download failed before it reached a server.

use crate::core::Confidence;
use crate::diagnose::advice::Step;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::shared::{fix_steps, plugin_steps};
use crate::diagnose::code::Code;
use crate::diagnose::finding::{DeduplicationRole, Finding};
use crate::logs::facts::{
    EventWithLogQuote, HttpError, InstallFailed, InstallStarted, NetworkError, NetworkErrorCause,
};
use crate::plugins::facts::{Kind, PluginLookupRequest};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let errors = context.log.events_of_type::<NetworkError>();
    let has_reason =
        |error: &EventWithLogQuote<NetworkError>| error.cause != NetworkErrorCause::Unknown;
    let has_more_specific_error =
        errors.clone().any(|it| has_reason(&it)) || context.log.has_event_of_type::<HttpError>();
    let errors_to_report = errors.filter(|error| has_reason(error) || !has_more_specific_error);
    errors_to_report.map(|error| network_error_finding(context, error)).collect()
}

/// Whether the state sets a download URL for the plugin. Such a URL may need to be replaced,
/// because a third-party server can be shut down permanently.
fn has_custom_download_url(context: &CheckContext, request: &PluginLookupRequest) -> bool {
    context.providers_of_package(&request.name).any(|provider| provider.download_url.is_some())
}

fn network_error_finding(
    context: &CheckContext,
    error: EventWithLogQuote<NetworkError>,
) -> Finding {
    let (name, version) = context.log.guess_plugin_being_downloaded(error.quote).unzip();
    let fix = match error.cause {
        NetworkErrorCause::Proxy => {
            "Correct `HTTPS_PROXY` and `NO_PROXY`, or configure the proxy to allow the download \
             host."
        }
        NetworkErrorCause::Certificate => {
            "Add the certificate of your proxy or server to the system's trust store, or set \
             `SSL_CERT_FILE` to the certificate's path."
        }
        NetworkErrorCause::Dns => {
            "Check the machine's DNS settings, or set `HTTPS_PROXY` if the machine reaches the \
             internet through a proxy."
        }
        NetworkErrorCause::Connection | NetworkErrorCause::Unknown => {
            "Check that the machine can reach get.pulumi.com and api.github.com, through \
             `HTTPS_PROXY` if necessary."
        }
    };
    let message = format!("{} cannot be downloaded: {}", name.unwrap_or("A plugin"), error.means);
    let kind_from_install_start = name
        .and_then(|name| context.log.first_event_for_plugin::<InstallStarted>(name))
        .map(|it| it.kind);
    let kind_from_install_failure = name
        .and_then(|name| context.log.first_event_for_plugin::<InstallFailed>(name))
        .map(|it| it.kind);
    let kind = kind_from_install_start.or(kind_from_install_failure).unwrap_or(Kind::Resource);
    let request = name.map(|name| {
        PluginLookupRequest::new_needed_regardless_of_state(kind, name, version.flatten().cloned())
    });
    let from_file = request.as_ref().and_then(plugin_steps::alternative_step_to_install_from_file);
    let finding = Finding::from_log(Code::DownloadBlocked, error.quote, message)
        .with_role(DeduplicationRole::BlocksAllPluginDownloads)
        .with_plugin(name)
        .with_cause_id(error.rule_id)
        .with_expected_version(version.flatten())
        .with_fix_step(fix)
        .with_fix_steps([from_file.unwrap_or_else(|| {
            Step::alternative(
                "Or download the plugin archive on another machine, and install it with `pulumi \
                 plugin install --file`.",
            )
        })]);
    let finding = match request.filter(|request| has_custom_download_url(context, request)) {
        Some(request) => (finding
            .with_stacks(fix_steps::stacks_pinning_version(context, &request)))
        .with_fix_steps(fix_steps::alternative_steps_to_set_download_url(context, &request, None)),
        None => finding,
    };
    if error.cause == NetworkErrorCause::Unknown {
        let question = "What do the `Will retry` warnings before the error say?";
        finding.with_confidence(Confidence::Likely).with_follow_up_question(Some(question))
    } else {
        finding
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn the_retry_warning_gives_the_cause_and_the_last_error_adds_nothing() {
        let log = Scenario::from_log(
            "Error downloading plugin: Get \"https://example.com/a\": dial tcp: lookup x\n\
             failed to download plugin: acme-2.4.0: failed all 5 attempts",
        );
        let finding = log.expect_one_finding(check);
        assert_eq!(
            (finding.confidence, finding.plugin.unwrap()),
            (Confidence::Certain, "acme".into())
        );
    }

    #[test]
    fn a_cloud_api_network_error_is_not_reported() {
        let log = "reading bucket: Get \"https://example.com/a\": dial tcp: lookup x";
        assert_eq!(Scenario::from_log(log).finding_summary(check), "");
    }

    #[test]
    fn a_blocked_converter_is_not_installed_as_a_provider() {
        let log = Scenario::from_log(
            "[converter plugin acme-2.4.0] installing\n\
             Error downloading plugin: Get \"https://example.com/a\": dial tcp: lookup x",
        );
        let steps = format!("{:?}", log.expect_one_finding(check).fix);
        assert!(steps.contains("kind: Converter") && !steps.contains("kind: Resource"), "{steps}");
    }
}
