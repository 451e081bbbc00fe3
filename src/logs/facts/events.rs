//! The kinds of event that can be found in a log.
//!
//! Most events come from log rules, which are TOML entries that each recognize one message. A rule
//! names its kind of event in its `shows` key. The event's fields are filled from the rule's regex
//! captures, and from the fixed values in the rule's `set` table.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::plugin_file::LoggedPluginExecutable;
use crate::core::Version;
use crate::plugins::facts::{Kind, PluginLookupRequest};

/// The text of each named regex capture in one rule match, keyed by capture name.
pub type NamedCaptures = BTreeMap<String, String>;

/// A struct that holds the fields of one variant of [`Event`].
pub trait EventFields {
    fn from_event(event: &Event) -> Option<&Self>;
}

macro_rules! define_events {
    ($(
        $(#[$doc:meta])*
        $shows:literal => $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? }
    )*) => {
        /// A fact found in a log, such as the CLI version or a failed download. Most events are
        /// built from one match of a `LogRule`, which recognizes a known message.
        #[derive(Debug, Clone, PartialEq, Deserialize)]
        pub enum Event {
            $(#[serde(rename = $shows)] $name($name),)*
        }

        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, Deserialize)]
            #[serde(deny_unknown_fields)]
            pub struct $name {
                $($(#[$attribute])* pub $field: $type,)*
            }

            impl EventFields for $name {
                fn from_event(event: &Event) -> Option<&Self> {
                    if let Event::$name(payload) = event { Some(payload) } else { None }
                }
            }
        )*
    };
}

// Each entry has the form `"name" => Struct { fields }`. A log rule produces that event by setting
// `shows = "name"` in its TOML file.
//
// Three field names have the same meaning in all the event structs below. `wanted` is a requested
// version, and `found` is a version that is present. `means` describes what happened. Its text
// comes from the log rule that matched, and is only used for display.
define_events! {
    // The following events record details of the user's setup, such as the platform, the CLI
    // version and the program's language.

    /// The CLI version in the output of `pulumi about`.
    "about" => AboutCliVersion { found: Version }
    /// The CLI version, printed anywhere other than `pulumi about`.
    "cli-version" => CliVersion { found: Version }
    /// The OS and CPU in the output of `pulumi about`.
    "host" => AboutOsAndCpu { os: String, arch: String }
    /// The platform on which the failure happened, from a crash banner or a plugin archive's name.
    "failing-platform" => FailingPlatform { os: String, arch: String }
    /// The log shows that Pulumi was run by the Pulumi Kubernetes Operator.
    "operator" => RunByKubernetesOperator { found: Option<Version> }
    /// The log shows that Pulumi was run by SST.
    "sst" => RunBySst { found: Option<Version> }
    /// The header of `pulumi plugin ls`.
    "cache-listing" => PluginLsHeader {}
    /// A row of `pulumi plugin ls`.
    "cached" => PluginLsRow { plugin: String, kind: Kind, found: Version, size: String }
    /// The program depends on a provider package, at version `wanted` if the log shows it.
    "wants" => ProgramRequiresProvider { plugin: String, wanted: Option<Version> }
    /// A plugin version that the state pins, taken from a default provider's name.
    "pinned-in-state" => PinnedInState { plugin: String, wanted: Version }
    /// The installed version of the core Pulumi SDK, such as `@pulumi/pulumi`.
    "core-sdk" => CoreSdk { found: Version }
    /// A runtime option from a Pulumi.yaml whose contents appear in the log text.
    "runtime-option" => RuntimeOption { option: String, value: String }
    /// The version of a plugin that ran, taken from a path inside the plugin cache or from the
    /// `provider=NAME@VERSION` suffix of an error.
    "plugin-path" => PluginVersionInUse { plugin: String, wanted: Version }
    /// A Pulumi command that was run. `is_header` is true if the command was inferred from an
    /// output header, such as `Updating (dev):`, and false if the user typed it.
    "command" => Command { command: String, is_header: bool, has_refresh_flag: bool }
    /// A CLI version mentioned in free text, for example "pulumi v3.100.0".
    "cli-mentioned" => CliVersionInProse { found: Version }
    /// A provider version mentioned in free text, for example "pulumi-aws 6.0.0".
    "mentioned" => ProviderVersionInProse { plugin: String, found: Version }
    /// The language of the program.
    "runtime" => ProgramRuntime { name: String }

    // Go stack traces.

    /// A Go program panicked.
    "panic" => Panic { #[serde(default)] at_start: bool }
    /// A stack frame in a provider's own code.
    "provider-frame" => ProviderFrame { plugin: String }
    /// The RPC method that a provider was handling.
    "provider-call" => ProviderRpcFrame { method: String }
    /// A Go stack frame in `GetRequiredPlugins`, the language host method that lists the plugins
    /// that a program needs.
    "host-call" => LanguageHostFrame { plugin: String }

    // The following events are about finding, downloading and starting plugins.

    /// The `is expected to have version` warning. `found` is `None` if the plugin reported an empty
    /// version.
    "version-warning" => VersionWarning {
        plugin: String,
        wanted: Version,
        found: Option<Version>,
    }
    /// Pulumi uses a plugin from PATH.
    "on-path" => OnPath { #[serde(rename = "path")] file: LoggedPluginExecutable }
    /// Pulumi cannot find a plugin. `wanted` holds the requested version. Some CLI versions word
    /// the error differently, and the requested version is then captured in `found` instead.
    "not-found" => NotFound {
        #[serde(default)] kind: Kind,
        plugin: String,
        wanted: Option<Version>,
        found: Option<Version>,
    }
    /// A plugin install started. The event is not a problem, but identifies the plugin that the
    /// following errors are about.
    "install-started" => InstallStarted { kind: Kind, plugin: String, wanted: Version }
    /// A plugin install failed, and the log line does not say why.
    "install-failed" => InstallFailed {
        #[serde(default)] kind: Kind,
        plugin: String,
        wanted: Option<Version>,
    }
    /// A server returned an HTTP error for a plugin download.
    "http-error" => HttpError {
        status: String,
        url: String,
        #[serde(default)] kind: Kind,
        plugin: String,
        /// The plugin's name as it is written in the download URL, in its original letter case.
        #[serde(rename = "spelt")] plugin_name_in_url: Option<String>,
        wanted: Option<Version>,
        os: Option<String>,
        arch: Option<String>,
    }
    /// A download hit GitHub's rate limit.
    "github-refused" => GithubRateLimited { plugin: Option<String> }
    /// A download failed with a network error.
    "network-error" => NetworkError {
        url: Option<String>,
        means: String,
        cause: NetworkErrorCause,
    }
    /// The system could not start a plugin, or Pulumi could not talk to it.
    "cannot-start" => CannotStart {
        #[serde(rename = "path")] file: Option<LoggedPluginExecutable>,
        means: String,
        advice: Option<String>,
    }
    /// A plugin was built for another platform. If the log does not prove the mismatch, `doubt`
    /// holds a question that the user can answer to confirm it.
    "wrong-platform" => WrongPlatform {
        #[serde(rename = "path")] file: LoggedPluginExecutable,
        means: String,
        #[serde(rename = "doubt")] confirmation_question: Option<String>,
        #[serde(default)] lacks_c_library: bool,
    }
    /// A shim (a small launcher for a plugin) points to a file that no longer exists.
    "dangling-shim" => DanglingShim { target: LoggedPluginExecutable }
    /// A plugin exited before it printed its port.
    "died-at-start" => PluginExitedAtStartup {
        #[serde(rename = "path")] file: LoggedPluginExecutable,
        #[serde(default)] printed_usage: bool,
    }
    /// A plugin exited in the middle of a run.
    "died-later" => PluginExitedDuringRun { #[serde(rename = "path")] file: LoggedPluginExecutable }
    /// The engine lost its connection to a provider.
    "connection-lost" => ConnectionLost {
        plugin: Option<String>,
        #[serde(rename = "type")] type_token: Option<String>,
    }

    // The following events are about incompatible versions of the Pulumi CLI and the SDKs.

    /// A Go program was given a flag that it does not recognize.
    "unknown-flag" => UnknownFlag { flag: String }
    /// The program, an SDK or the state needs a newer CLI.
    ///
    /// The required version is in `wanted`, if it is known. Otherwise it is worked out from what
    /// the CLI did not support: the state features in `features`, the `Pulumi.yaml` key in `key`,
    /// or the required version range in `range`.
    "needs-cli" => NeedsNewerCli {
        means: String,
        wanted: Option<Version>,
        found: Option<Version>,
        features: Option<String>,
        key: Option<String>,
        range: Option<String>,
        /// Whether the message that asks for a newer CLI came from the core Pulumi SDK, such as
        /// `@pulumi/pulumi`. If so, the real cause may be that the program has two copies of that
        /// SDK.
        #[serde(default)] by_sdk: bool,
    }
    /// The core SDK is incompatible with the provider SDKs.
    "core-mismatch" => CoreSdkIncompatible {
        means: String,
        runtime: Option<SdkRuntime>,
        /// Whether the program has copies of the core SDK with different major versions.
        #[serde(default)] has_several_majors: bool,
        wanted: Option<Version>,
        found: Option<Version>,
    }

    // The following events are about a stack's state and the operations that use it.

    /// A provider cannot read a resource's stored state.
    "migration-failed" => MigrationFailed {
        #[serde(rename = "type")] type_token: Option<String>,
        property: Option<String>,
    }
    /// The state records an older provider version than the one that the program uses.
    "state-behind" => StateHasOlderProviderVersion { plugin: String, wanted: Version, found: Version }
    /// An operation with `--target` failed because the default provider changed.
    "target-across-change" => TargetFailedOnProviderChange { plugin: Option<String> }
    /// A resource refers to a provider that is not in the state.
    "unknown-provider" => UnknownProvider { plugin: String, wanted: Option<Version> }
    /// The state failed Pulumi's integrity check, for a reason that no more specific event type
    /// covers.
    "integrity" => IntegrityCheckFailed {}
    /// A `pulumi state` command stopped because its edit would have failed the integrity check.
    "edit-given-up" => StateEditAborted {}
    /// The log names the stack that a Pulumi operation runs on.
    "stack-in-use" => StackInUse { stack: String, project: Option<String> }
    /// The last line that a Pulumi operation prints.
    "operation-ended" => OperationEnded {}
    /// The state has pending operations.
    "pending" => PendingOperationsReported {}
    /// The stack is locked.
    "locked" => StackLockedError {}
    /// The CLI rejects a backend's legacy layout.
    "legacy-backend" => LegacyBackendRejected {}
    /// Pulumi plans to replace a resource, or has replaced it.
    "replacement" => Replacement { #[serde(rename = "type")] type_token: String }

    /// A match of a log rule that has no `shows` key in its TOML file, and so has no event type of
    /// its own.
    ///
    /// `is_problem` is true if the rule reports a finding, or if it attributes the matched error to
    /// a component such as a provider or the user's program.
    "matched" => GenericRuleMatch { captures: NamedCaptures, is_problem: bool }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NetworkErrorCause {
    Proxy,
    Certificate,
    Dns,
    Connection,
    Unknown,
}

/// The language of a core Pulumi SDK that is mentioned in a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SdkRuntime {
    Nodejs,
    Python,
}

/// A log event that may name the plugin that it is about.
pub trait HasPluginName {
    fn plugin(&self) -> Option<&str>;
}

macro_rules! impl_has_plugin_name {
    ($($($name:ident),+ => |$event:ident| $plugin:expr;)*) => {$($(
        impl HasPluginName for $name {
            fn plugin(&self) -> Option<&str> {
                let $event = self;
                $plugin
            }
        }
    )+)*};
}

impl_has_plugin_name! {
    VersionWarning, NotFound, InstallStarted, InstallFailed, HttpError, UnknownProvider
        => |it| Some(&it.plugin);
    OnPath, WrongPlatform, PluginExitedAtStartup, PluginExitedDuringRun => |it| it.file.plugin_name.as_deref();
    CannotStart => |it| it.file.as_ref()?.plugin_name.as_deref();
    DanglingShim => |it| it.target.plugin_name.as_deref();
}

impl HttpError {
    pub fn is_pulumi_download_url(&self) -> bool {
        self.url.starts_with("https://get.pulumi.com")
            || self.url == "https://api.github.com/repos/pulumi"
    }
}

impl Event {
    /// Whether the event only gives background information, such as a version or a platform, and
    /// does not indicate a problem.
    pub fn is_only_informational(&self) -> bool {
        use Event::*;
        matches!(
            self,
            AboutCliVersion(_)
                | CliVersion(_)
                | AboutOsAndCpu(_)
                | FailingPlatform(_)
                | RunByKubernetesOperator(_)
                | RunBySst(_)
                | PluginLsHeader(_)
                | PluginLsRow(_)
                | ProgramRequiresProvider(_)
                | PinnedInState(_)
                | CoreSdk(_)
                | RuntimeOption(_)
                | PluginVersionInUse(_)
                | Command(_)
                | CliVersionInProse(_)
                | ProgramRuntime(_)
                | ProviderVersionInProse(_)
                | StackInUse(_)
                | GenericRuleMatch(self::GenericRuleMatch { is_problem: false, .. })
        )
    }

    /// The plugin that the event is about, with its version if known.
    pub fn plugin_and_version(&self) -> Option<(&str, Option<&Version>)> {
        Some(match self {
            Self::ProgramRequiresProvider(ProgramRequiresProvider { plugin, wanted })
            | Self::NotFound(NotFound { plugin, wanted, found: None, .. })
            | Self::NotFound(NotFound { plugin, found: wanted, .. })
            | Self::InstallFailed(InstallFailed { plugin, wanted, .. })
            | Self::HttpError(HttpError { plugin, wanted, .. }) => (plugin, wanted.as_ref()),
            Self::PinnedInState(PinnedInState { plugin, wanted })
            | Self::ProviderVersionInProse(ProviderVersionInProse { plugin, found: wanted })
            | Self::InstallStarted(InstallStarted { plugin, wanted, .. })
            | Self::PluginVersionInUse(PluginVersionInUse { plugin, wanted })
            | Self::VersionWarning(VersionWarning { plugin, wanted, .. }) => (plugin, Some(wanted)),
            _ => (
                self.plugin_file()?.plugin_name.as_ref()?,
                self.plugin_file()?.cache_directory_version.as_ref(),
            ),
        })
    }

    /// The plugin's executable, if the event includes its path.
    pub fn plugin_file(&self) -> Option<&LoggedPluginExecutable> {
        match self {
            Self::OnPath(OnPath { file })
            | Self::WrongPlatform(WrongPlatform { file, .. })
            | Self::PluginExitedAtStartup(PluginExitedAtStartup { file, .. })
            | Self::PluginExitedDuringRun(PluginExitedDuringRun { file }) => Some(file),
            Self::CannotStart(CannotStart { file, .. }) => file.as_ref(),
            _ => None,
        }
    }

    /// The requested plugin, if the event is a failure to find or start one.
    pub fn failed_plugin_request(&self) -> Option<PluginLookupRequest> {
        let (kind, name, version) = match self {
            Self::VersionWarning(it) => (Kind::Resource, &it.plugin, Some(&it.wanted)),
            Self::NotFound(it) => (it.kind, &it.plugin, it.wanted.as_ref().or(it.found.as_ref())),
            Self::InstallFailed(it) => (it.kind, &it.plugin, it.wanted.as_ref()),
            Self::HttpError(it) => (it.kind, &it.plugin, it.wanted.as_ref()),
            Self::CannotStart(_) | Self::PluginExitedAtStartup(_) | Self::WrongPlatform(_) => {
                let file = self.plugin_file()?;
                (file.kind, file.plugin_name.as_ref()?, file.cache_directory_version.as_ref())
            }
            _ => return None,
        };
        Some(PluginLookupRequest::new_needed_regardless_of_state(kind, name, version.cloned()))
    }
}
