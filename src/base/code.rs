//! The catalogue of finding codes.

use std::fmt;
use std::str::FromStr;

use super::ParseError;

/// Which commands can raise a code without a pasted log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Scan,
    Upgrade,
    Kustomize,
    LogOnly,
}

macro_rules! codes {
    ($($variant:ident, $name:literal, $area:ident, $summary:literal, $explanation:literal;)*) => {
        /// The cause that a finding names. Names are stable, and more may be added.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in reports and flags, such as `plugin-shadowed`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The cause in one line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary),* }
            }

            /// How it comes about, how it is graded and what cures it.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $explanation),* }
            }

            pub(crate) fn area(self) -> Area {
                match self { $(Self::$variant => Area::$area),* }
            }
        }
    };
}

codes! {
    PluginShadowed, "plugin-shadowed", Scan,
    "Another copy of a plugin runs instead of the cached one",
    "Pulumi tries an attached process, the project's entries and PATH before its cache, and takes \
     the first copy whatever its version. That is an error when the copy is older than wanted, a \
     warning when it is newer or its version is unknown or empty, and a note when it is the wanted \
     version or none is pinned. Remove the copy, not the cache entry that it may point to.";

    PluginMisreportsVersion, "plugin-misreports-version", Scan,
    "A cached binary is not the version that its entry is named for",
    "Pulumi picks a cache entry by its directory name and asks the binary afterwards. An older \
     release in the entry is an error: reinstall it. An empty version, a placeholder such as 0.0.1 \
     or a newer one is a warning. A release that was built without its version still works.";

    PluginMissing, "plugin-missing", Scan,
    "A plugin is not installed",
    "Only a cache entry of exactly the pinned version counts. This is a note while Pulumi can \
     download the plugin by itself, and an error when it cannot. Install it with `pulumi plugin \
     install`.";

    PluginBroken, "plugin-broken", Scan,
    "A plugin is found but cannot start",
    "The first hit is final, so Pulumi neither tries another copy nor downloads one. Empty or \
     linked cache entries, files that are cut short or not executable, shims without a target and \
     faulty project entries all end here. Reinstall a cache entry; remove or rebuild anything else.";

    PluginWrongPlatform, "plugin-wrong-platform", Scan,
    "A plugin was built for another OS, CPU or C library",
    "This follows from copying a cache between machines, or from running a glibc build on Alpine. \
     It is an error, or a warning where the system emulates the CPU. Reinstall the plugin on the \
     machine that runs it.";

    HomeInsidePackageManager, "home-inside-package-manager", Scan,
    "The plugin cache lies where Chocolatey puts programs on PATH",
    "Each time Chocolatey installs or upgrades a package, it makes a shim for every .exe under that \
     package's folder. With PULUMI_HOME there, one version of each plugin lands on PATH and hides \
     all others. Move PULUMI_HOME and delete the shims.";

    BundledPluginMissing, "bundled-plugin-missing", Scan,
    "A plugin that ships with the CLI is not beside it",
    "Language hosts and the dynamic providers come in the CLI's own archive and cannot be \
     downloaded, even where Pulumi's message suggests `pulumi plugin install`. Install the whole \
     archive, not the `pulumi` file alone.";

    LanguageHostMismatch, "language-host-mismatch", Scan,
    "The language host is from another release than the CLI",
    "The Node, Python and Go hosts are built with the CLI and expect their own release. A second \
     installation earlier on PATH, or an upgrade that replaced only some files, mixes them. It is \
     an error for a pair that is known to fail, and otherwise a warning.";

    CliTooOld, "cli-too-old", Scan,
    "The project, the state or an SDK call needs another CLI release",
    "An older CLI refuses some runtime options, project keys and state features, which is an error. \
     It ignores others, or drops them from the state at its next write, which is a warning. Version \
     1 of the Kubernetes operator runs the CLI in its image, whatever is on your own machine.";

    CoreSdkMismatch, "core-sdk-mismatch", Scan,
    "The core Pulumi SDK is too old for a provider SDK, or installed in clashing versions",
    "A provider SDK calls into the core SDK and states the oldest one that will do. Upgrade the \
     core SDK, and make sure that only one major version of it is installed.";

    NoBuildForPlatform, "no-build-for-platform", Scan,
    "That plugin release has no build for this platform",
    "Releases from before 2021 mostly lack darwin-arm64, and the download host answers 403. If the \
     state pins such a release, a newer SDK does not help until one update has run where the old \
     plugin can start.";

    VersionNotPublished, "version-not-published", Scan,
    "That plugin release was withdrawn or never published",
    "An SDK can reach its registry without the plugin, and a faulty plugin can be withdrawn. The \
     download host then answers 403 or 404. Move to a release that exists.";

    WrongDownloadSource, "wrong-download-source", LogOnly,
    "Pulumi asks a server that does not have the plugin",
    "With no download URL, Pulumi looks among its own plugins. A third-party provider needs its \
     `--server`. A library whose name merely looks like a provider's has no plugin anywhere.";

    GithubApiRefused, "github-api-refused", LogOnly,
    "GitHub's API refused the download",
    "Pulumi asks GitHub first and its own host second, so a final 403 can hide a rate limit or a \
     bad token at the first. Set a valid GITHUB_TOKEN.";

    DownloadBlocked, "download-blocked", LogOnly,
    "The download never reached a server",
    "A proxy, DNS, a time-out or an untrusted certificate stopped it. The cause is in the retry \
     warnings, not in the last error. Mend the network path, or install from a file.";

    BackendLayoutRefused, "backend-layout-refused", Scan,
    "The CLI refuses a self-managed backend in the legacy layout",
    "From 3.257.0 every command fails on a backend whose stacks are not filed by project. It is a \
     warning while the CLI's release is only a guess. `pulumi state upgrade` converts the backend.";

    ProviderCrash, "provider-crash", Scan,
    "A provider panics",
    "The connection errors on resources are the effect, and the panic is the cause. It is a bug in \
     the provider: move to a release that has the fix, or back to the last one that worked.";

    StateMigrationFailed, "state-migration-failed", Scan,
    "A provider cannot read what another release stored",
    "A property changed its shape between releases and the provider does not convert it. Use a \
     release that does, or go back to the one that wrote the state.";

    KnownBadRelease, "known-bad-release", Scan,
    "A recorded upstream bug applies",
    "The release and, where the record says so, the stack's resources match a public bug report, \
     which the finding links. The fix names the nearest release that no other record rules out for \
     the same stacks.";

    StateBehindProgram, "state-behind-program", Scan,
    "The state pins an older provider than the program's SDK asks for",
    "`refresh` and `destroy` take their providers from the state, so they run the old plugin until \
     one full `pulumi up` has moved the resources.";

    TargetAcrossProviderChange, "target-across-provider-change", Scan,
    "`--target` is used while the default provider changes",
    "A targeted update leaves other resources on a default provider that the program no longer \
     registers, and the engine stops. Run one update without `--target`. Before it has happened, \
     this is a note.";

    ProviderUnpinned, "provider-unpinned", Scan,
    "A provider has no version in the state",
    "That is legal. Pulumi then takes the highest version in the cache, so two machines may run \
     different ones. A version in the provider's name is only a label.";

    ProviderSeveralVersions, "provider-several-versions", Scan,
    "One stack uses several versions of a provider",
    "That is legal. Components bring their own SDKs, and a partial update leaves resources on the \
     old provider. Each version needs its own plugin.";

    DanglingProvider, "dangling-provider", Scan,
    "A resource refers to a provider that does not come before it in the state",
    "Pulumi checks references when it loads a state, and refuses this one. Point the resources at a \
     provider that exists, or restore the missing one from an earlier export.";

    StateIntegrity, "state-integrity", Scan,
    "Pulumi refuses the state",
    "A parent or dependency is missing or out of order, a URN is there twice, or a field is \
     malformed. `pulumi state repair` mends order and references; the rest needs an edited export.";

    PendingOperations, "pending-operations", Scan,
    "An operation was started and has no recorded result",
    "An update is running or was interrupted, so the cloud may hold something that the state does \
     not. `pulumi refresh` settles it.";

    StackLocked, "stack-locked", Scan,
    "The backend holds a lock on the stack",
    "Either an update is running, or one was killed and left its lock. Once you know that none is \
     running, `pulumi cancel` removes it.";

    MajorUpgrade, "major-upgrade", Upgrade,
    "The move crosses a major version of a provider",
    "Major releases remove and rename types and inputs. The finding gives the provider's own steps \
     where they are known. Pass the target's schema for a check of every stored resource.";

    ProviderDowngrade, "provider-downgrade", Upgrade,
    "The target is older than the provider in the state",
    "Providers convert stored state forwards only, so an older release may refuse or misread what a \
     newer one wrote.";

    ResourceTypeRemoved, "resource-type-removed", Upgrade,
    "The target no longer has a resource type that the stack uses",
    "Move those resources to a successor, or take them out of the state, while the old provider \
     still manages them. From a schema alone this is a warning, as the program may hold an alias.";

    ResourceTypeRenamed, "resource-type-renamed", Upgrade,
    "The target has a new name for a resource type that the stack uses",
    "The provider knows the old name as an alias, so the program needs an edit and nothing is \
     replaced.";

    InputIncompatible, "input-incompatible", Upgrade,
    "A stored input does not fit the target",
    "The input was removed, changed its shape or became required, so the program needs an edit. \
     Under `ignoreChanges` the stored value is what the new provider receives.";

    KustomizeNotAPluginConfig, "kustomize-not-a-plugin-config", Kustomize,
    "An ordinary Kubernetes object is listed as a plugin",
    "kustomize takes every object under `generators`, `transformers` and `validators` for a \
     plugin's configuration. It is the usual cause of `unable to find plugin root`. Move the object \
     to `resources`.";

    KustomizeBadFunctionAnnotation, "kustomize-bad-function-annotation", Kustomize,
    "kustomize cannot see or read the function annotation",
    "The key must be `config.kubernetes.io/function` under `metadata.annotations`, and its value a \
     string that holds YAML. With any other shape kustomize looks for a legacy plugin instead.";

    KustomizeFlagMissing, "kustomize-flag-missing", Kustomize,
    "A plugin needs a flag that the build lacks",
    "Every external plugin needs `--enable-alpha-plugins`. An exec function also needs \
     `--enable-exec`; without it the function is skipped and the build still succeeds.";

    KustomizePluginNotFound, "kustomize-plugin-not-found", Kustomize,
    "A legacy or builtin plugin is not where kustomize looks",
    "Of the four plugin roots, only the first that exists is searched. The executable must be at \
     `ROOT/apiVersion/kind/Kind`, with the directory in lower case and no extension.";

    KustomizeExecMissing, "kustomize-exec-missing", Kustomize,
    "A function's executable does not exist",
    "A relative path starts at the kustomization that lists the function, not at its config file. A \
     name without a slash is searched on PATH only. `~` and variables are not expanded.";

    KustomizeExecNotExecutable, "kustomize-exec-not-executable", Kustomize,
    "A plugin's file cannot be executed",
    "It has no execute permission, or it is a directory. Git keeps the permission only if it was \
     set when the file was committed.";

    KustomizeExecBadInterpreter, "kustomize-exec-bad-interpreter", Kustomize,
    "A plugin script's first line names nothing that can run",
    "The system reports a missing interpreter as if the script were missing. Windows line endings \
     have the same effect, and a script without a `#!` line gives `exec format error`.";
}

impl FromStr for Code {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        let codes = || Self::ALL.iter().copied();
        codes().find(|code| code.name() == name).ok_or_else(|| {
            let hint = codes()
                .find(|code| strsim::levenshtein(code.name(), name) <= 3)
                .map_or("`stackscan codes` lists them".into(), |c| format!("did you mean `{c}`?"));
            ParseError(format!("`{name}` is not a finding code; {hint}"))
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

super::serde_as_text!(Code);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_its_own_name_and_explanation() {
        for &code in Code::ALL {
            assert_eq!(code.name().parse(), Ok(code));
            assert!(code.explanation().len() > code.summary().len(), "{code}");
            let twins = Code::ALL.iter().filter(|other| other.explanation() == code.explanation());
            assert_eq!(twins.count(), 1, "{code}");
        }
    }
}
