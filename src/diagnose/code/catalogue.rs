//! Every finding code, with its properties and its help text.

use super::properties::{BlockedCommands, CheckCategory, FixCategory, PluginStatus};

macro_rules! catalogue {
    ($($variant:ident {
        name: $name:literal,
        category: $category:ident, fix_category: $fix_category:ident,
        blocks: $blocks:expr, plugin_status: $plugin_status:expr,
        summary: $summary:literal,
        explanation: $explanation:literal,
        example: $example:literal,
        fix: $fix:literal,
    })*) => {
        /// The kind of problem that a finding reports. Names are stable, and more may be added.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
        }

        impl Code {
            /// Every finding code that stackscan can report.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in reports and flags, such as `plugin-shadowed`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// A one-line description of the problem.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary),* }
            }

            /// Why the problem happens, and how its severity is decided.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $explanation),* }
            }

            /// An example message for this problem, from either Pulumi or a stackscan finding.
            pub fn example(self) -> &'static str {
                match self { $(Self::$variant => $example),* }
            }

            /// How the problem is usually fixed. A finding has the exact steps.
            pub fn usual_fix(self) -> &'static str {
                match self { $(Self::$variant => $fix),* }
            }

            pub(crate) fn check_category(self) -> CheckCategory {
                match self { $(Self::$variant => CheckCategory::$category),* }
            }

            pub(crate) fn fix_category(self) -> FixCategory {
                match self { $(Self::$variant => FixCategory::$fix_category),* }
            }

            /// The Pulumi commands that fail until an error or a warning with this code is fixed.
            pub(crate) fn blocked_commands(self) -> Option<BlockedCommands> {
                match self { $(Self::$variant => $blocks),* }
            }

            /// The status, such as "missing" or "shadowed", that the report shows for a plugin that
            /// has a finding with this code. `None` if such a finding does not affect the plugin's
            /// status.
            pub(crate) fn plugin_status(self) -> Option<PluginStatus> {
                match self { $(Self::$variant => $plugin_status),* }
            }
        }
    };
}

catalogue! {
    PluginShadowed {
        name: "plugin-shadowed",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::ShadowedByAnotherCopy),
        summary: "Another copy of a plugin runs instead of the one in the cache",
        explanation: "Pulumi looks for a plugin in the project and on PATH before it looks in its \
            cache, and runs the first copy that it finds, whatever its version. If that copy is \
            too old, the finding is an error. If the copy is newer than required or its version \
            is unknown, the finding is a warning. If the copy is the required version or no \
            version is pinned, the finding is a note.",
        example: "warning: resource plugin aws is expected to have version >=5.27.0, but has \
            5.9.2; the wrong version may be on your path, or this may be a bug in the plugin",
        fix: "Rename or remove the copy of the plugin that Pulumi finds first, or set \
            `PULUMI_IGNORE_AMBIENT_PLUGINS=true`. If that copy is a shim or a link, do not remove \
            the cache entry that it points to.",
    }

    PluginMisreportsVersion {
        name: "plugin-misreports-version",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: Some(PluginStatus::MisreportsVersion),
        summary: "A cached plugin reports a different version than its directory name says",
        explanation: "Pulumi chooses a cached plugin by its directory name, and only then asks \
            the binary for its version. The finding is an error if the binary reports an older \
            version than required, and a warning if it reports a newer one. A placeholder such as \
            0.0.1, or no version at all, is also a warning, because a plugin that was built \
            without its version number still works.",
        example: "error[plugin-misreports-version]: The binary cached as random 4.16.3 reports \
            version 4.8.2",
        fix: "Reinstall the plugin with `pulumi plugin install --reinstall`. If the reinstalled \
            plugin still reports the wrong version, the published binary or your mirror's copy is \
            faulty, so use another version.",
    }

    PluginMissing {
        name: "plugin-missing",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::Missing),
        summary: "A plugin is not installed",
        explanation: "Pulumi needs exactly the pinned version, so another version in the cache \
            does not help. A missing plugin is reported as an error if Pulumi cannot download it \
            automatically, and otherwise only as a note.",
        example: "error: no resource plugin 'pulumi-resource-command' found in the workspace at \
            version v1.2.1 or on your $PATH",
        fix: "Run `pulumi plugin install`. If downloads are blocked, copy the plugin archive to \
            the machine and install it with `--file`.",
    }

    PluginBroken {
        name: "plugin-broken",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::Broken),
        summary: "A plugin is installed but cannot start",
        explanation: "Pulumi uses the first copy of a plugin that it finds. If that copy cannot \
            start, Pulumi does not try another or download a new one. Typical causes are an empty \
            or symlinked cache directory, a truncated or non-executable file, a shim whose target \
            is gone, and a wrong path in Pulumi.yaml.",
        example: "error: fork/exec \
            /home/dev/.pulumi/plugins/resource-command-v1.2.1/pulumi-resource-command: permission \
            denied",
        fix: "If the plugin is in the cache, reinstall it with `pulumi plugin install \
            --reinstall`. Otherwise, rebuild or remove the broken copy.",
    }

    PluginWrongPlatform {
        name: "plugin-wrong-platform",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::WrongPlatform),
        summary: "A plugin was built for another operating system, CPU or C library",
        explanation: "A plugin ends up on the wrong platform when a cache is copied between \
            machines, or when a glibc build runs on Alpine. The finding is an error, or a warning \
            if the system can emulate the CPU.",
        example: "error: fork/exec \
            /home/dev/.pulumi/plugins/resource-command-v1.2.1/pulumi-resource-command: exec format \
            error",
        fix: "Reinstall the plugin on the machine that runs it. On Apple Silicon, use the arm64 \
            build of the Pulumi CLI.",
    }

    HomeInsidePackageManager {
        name: "home-inside-package-manager",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "The plugin cache is inside Chocolatey's directory, so Chocolatey puts the \
            plugins on PATH",
        explanation: "Whenever Chocolatey installs or upgrades a package, it creates a shim on \
            PATH for every .exe in that package's directory. If `PULUMI_HOME` is in such a \
            directory, one version of each plugin gets a shim. Pulumi prefers PATH to its cache, \
            so it always runs the version that has the shim.",
        example: "warning[home-inside-package-manager]: `PULUMI_HOME` is inside Chocolatey's \
            directory, so Chocolatey puts every cached plugin on PATH",
        fix: "Move `PULUMI_HOME` out of Chocolatey's directory, and rename the plugin shims that \
            Chocolatey put on PATH, so that Pulumi does not find them.",
    }

    BundledPluginMissing {
        name: "bundled-plugin-missing",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::Missing),
        summary: "A plugin that ships with the Pulumi CLI is missing",
        explanation: "Language hosts and dynamic providers are part of the CLI's own archive. \
            These plugins cannot be downloaded separately, even though Pulumi's error suggests \
            `pulumi plugin install`.",
        example: "error[bundled-plugin-missing]: Pulumi cannot find pulumi-language-nodejs, which \
            should be in the same directory as the CLI",
        fix: "Reinstall Pulumi, and keep all the programs from its archive in one directory.",
    }

    LanguageHostMismatch {
        name: "language-host-mismatch",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::VersionDiffersFromCli),
        summary: "The language host and the Pulumi CLI are different versions",
        explanation: "The Node.js, Python and Go language hosts are released with the CLI and must \
            match its version. The versions can differ when another installation comes first on \
            PATH, or when an upgrade replaces only some files. The finding is an error for \
            versions that are known to fail together, and otherwise a warning.",
        example: "error[language-host-mismatch]: The nodejs host is from a different Pulumi \
            version than the CLI",
        fix: "Remove the other installation from PATH, or reinstall Pulumi.",
    }

    CliTooOld {
        name: "cli-too-old",
        category: Scan, fix_category: Cli,
        blocks: Some(BlockedCommands::Everything), plugin_status: None,
        summary: "The project, the state or an SDK needs a different version of the Pulumi CLI",
        explanation: "An older CLI may not support a runtime option, project key or state feature. \
            The finding is an error if the CLI rejects the feature, and a warning if the CLI \
            ignores the feature or drops it from the state. With version 1 of the Kubernetes \
            operator, the CLI that matters is the one in the operator's image, not the one on your \
            machine.",
        example: "error[cli-too-old]: Pulumi 3.109.0, in operator 1.15.0, fails on the runtime \
            option `packagemanager`",
        fix: "Upgrade the CLI or the Kubernetes operator to at least the version shown in the \
            finding.",
    }

    CoreSdkMismatch {
        name: "core-sdk-mismatch",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "The core Pulumi SDK is incompatible with the other installed packages",
        explanation: "Each provider SDK needs a minimum version of the core SDK. A program can \
            also fail if two major versions of the core SDK are installed, or if its dependencies \
            ask for conflicting versions.",
        example: "error[core-sdk-mismatch]: A provider SDK calls a function that the installed \
            core SDK does not have",
        fix: "Upgrade the core SDK and the provider SDKs together, and check that only one major \
            version of the core SDK is installed.",
    }

    NoBuildForPlatform {
        name: "no-build-for-platform",
        category: Scan, fix_category: ProviderVersion,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::Unavailable),
        summary: "This version of the plugin was not built for this platform",
        explanation: "Most plugins released before 2021 have no darwin-arm64 build, and the \
            download fails with a 403. If the state pins a version with no build, upgrading the \
            SDK is not enough, because Pulumi still starts the old plugin.",
        example: "error[no-build-for-platform]: aws 3.32.0 has no build for darwin-arm64; the \
            first version with one is 3.32.1",
        fix: "Upgrade the SDK, and run one update on a platform where the old plugin can start. Or \
            change the pinned version with `stackscan repair --repin`.",
    }

    VersionNotPublished {
        name: "version-not-published",
        category: Scan, fix_category: ProviderVersion,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: Some(PluginStatus::Unavailable),
        summary: "This version of the plugin was withdrawn or never published",
        explanation: "An SDK is sometimes published without its plugin, and a faulty plugin is \
            sometimes withdrawn. The download then fails with a 403 or a 404.",
        example: "error[version-not-published]: The plugin for terraform 1.0.8 was never \
            published, or was withdrawn",
        fix: "Pin the SDK to a version whose plugin exists. If the state pins the missing version, \
            change it with `stackscan repair --repin`.",
    }

    WrongDownloadSource {
        name: "wrong-download-source",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "Pulumi tries to download a plugin from a server that does not have it",
        explanation: "Without a download URL, Pulumi looks only for official Pulumi plugins, so it \
            cannot find a third-party provider. Pulumi can also mistake a library for a provider \
            because of the library's name, and then look for a plugin that does not exist.",
        example: "error[wrong-download-source]: The download URL of upstash has a placeholder that \
            was not filled in",
        fix: "Install the plugin with `--server` and its publisher's URL. If the state has the \
            wrong URL, correct it with `stackscan repair --download-url`.",
    }

    GithubApiRefused {
        name: "github-api-refused",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "GitHub's API rejected a plugin download",
        explanation: "Pulumi first tries to download a plugin from GitHub, and then from \
            get.pulumi.com. When get.pulumi.com returns a 403, the real cause may be a GitHub rate \
            limit or an expired GitHub token.",
        example: "error[github-api-refused]: The plugin download failed because GitHub's rate \
            limit was exceeded",
        fix: "Set `GITHUB_TOKEN` to a valid token, or unset an expired one.",
    }

    DownloadBlocked {
        name: "download-blocked",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "A plugin download failed because of the network",
        explanation: "A proxy, a DNS failure, a timeout or an untrusted certificate stopped the \
            download. The reason is usually in the retry warnings before the final error.",
        example: "error[download-blocked]: random cannot be downloaded: the proxy rejects the \
            request or cannot be reached",
        fix: "Fix the network or proxy settings. Or download the archive elsewhere and install it \
            with `pulumi plugin install --file`.",
    }

    BackendLayoutRefused {
        name: "backend-layout-refused",
        category: Scan, fix_category: Cli,
        blocks: Some(BlockedCommands::Everything), plugin_status: None,
        summary: "The Pulumi CLI rejects a self-managed backend that uses the legacy layout",
        explanation: "From Pulumi 3.257.0, every command fails on a backend that uses the legacy \
            layout, which has no directory for each project. If the CLI's version is unknown, or \
            newer than any that stackscan knows, the finding is a warning instead of an error.",
        example: "error[backend-layout-refused]: Pulumi 3.257.0 and later reject a backend that \
            uses the legacy layout",
        fix: "Back up the backend, and convert it with `pulumi state upgrade`, using a CLI that \
            can still read the legacy layout.",
    }

    ProviderCrash {
        name: "provider-crash",
        category: Scan, fix_category: ProviderVersion,
        blocks: None, plugin_status: Some(PluginStatus::HasKnownBug),
        summary: "A provider crashes",
        explanation: "The provider panics because it has a bug. The connection errors that Pulumi \
            then prints for each resource are only a side effect of the crash.",
        example: "error[provider-crash]: cloudflare 5.1.0 was built without a version number and \
            fails to start",
        fix: "Upgrade to a version that fixes the crash, or go back to the last version that \
            worked. After going back, check that a preview replaces nothing.",
    }

    StateMigrationFailed {
        name: "state-migration-failed",
        category: Scan, fix_category: ProviderVersion,
        blocks: None, plugin_status: Some(PluginStatus::HasKnownBug),
        summary: "A provider cannot read the state that another version wrote",
        explanation: "A property changed its type between provider versions, and the provider does \
            not convert the stored value. The resource itself is unharmed.",
        example: "error[state-migration-failed]: A provider cannot read the state that another \
            version wrote for a resource",
        fix: "Use a provider version that converts the stored value to its new type, or go back \
            to the version that wrote the state. Do not remove the resource from the state.",
    }

    KnownBadRelease {
        name: "known-bad-release",
        category: Scan, fix_category: ProviderVersion,
        blocks: None, plugin_status: Some(PluginStatus::HasKnownBug),
        summary: "This version has a known bug",
        explanation: "A public bug report, which the finding links to, applies to this version of \
            the provider or the CLI. If the bug affects only certain resources, stackscan shows \
            it only for stacks that contain those resources.",
        example: "error[known-bad-release]: Pulumi 3.256.0 cannot write to some S3-compatible \
            backends, such as Cloudflare R2",
        fix: "Use the version that the finding recommends. That is the nearest version with no \
            known bug that affects these stacks.",
    }

    StateBehindProgram {
        name: "state-behind-program",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "The state pins an older provider version than the program uses",
        explanation: "`pulumi refresh` and `pulumi destroy` take their providers from the state. \
            Both commands keep running the old plugin until an update has moved the resources to \
            the new version.",
        example: "warning[state-behind-program]: The program requests random 4.21.6, but the state \
            still pins 4.16.3",
        fix: "Run a preview, and then one full `pulumi up`.",
    }

    TargetAcrossProviderChange {
        name: "target-across-provider-change",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "An update uses `--target` while the default provider is changing",
        explanation: "After a change of default provider, the resources outside `--target` still \
            use the old one. The program no longer creates that provider, so Pulumi stops with an \
            error. A scan shows a note if a stack's resources already use different default \
            providers for the same package.",
        example: "error[target-across-provider-change]: `--target` cannot be used while the \
            default provider is changing",
        fix: "Run a preview and then one update without `--target`.",
    }

    ProviderUnpinned {
        name: "provider-unpinned",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "A provider has no version in the state",
        explanation: "A provider does not need a version. Without one, Pulumi runs the highest \
            version in the plugin cache, so two machines can run different versions. A version \
            number in the provider's resource name does not pin the version.",
        example: "note[provider-unpinned]: aws has no version in the state, so Pulumi uses the \
            highest version in the plugin cache",
        fix: "Nothing has to be done. To pin a version, use an SDK that specifies its plugin \
            version or set the `version` resource option, and update the stack.",
    }

    ProviderSeveralVersions {
        name: "provider-several-versions",
        category: Scan, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "A stack uses several versions of one provider",
        explanation: "Pulumi allows several versions of a provider in one stack. Components can \
            depend on their own SDK versions, and a partial update leaves some resources on the \
            old version. Each version needs its own plugin.",
        example: "note[provider-several-versions]: aws 6.0.4 and 6.9.0 are used in the same stack, \
            and each version needs its own plugin",
        fix: "Nothing has to be done. After an update of the whole stack, the resources that the \
            program itself declares will use the program's current provider version.",
    }

    DanglingProvider {
        name: "dangling-provider",
        category: Scan, fix_category: State,
        blocks: Some(BlockedCommands::CommandsThatLoadState), plugin_status: None,
        summary: "A resource uses a provider that is missing from the state, or listed after it",
        explanation: "Pulumi rejects a state in which a resource refers to a provider that is not \
            listed before that resource. The usual causes are a manual edit or an interrupted \
            update.",
        example: "error[dangling-provider]: A resource refers to a provider for random that is no \
            longer in the state",
        fix: "Run `stackscan repair`. If the provider is listed after its resources, the command \
            moves it before them. If the provider is missing and has exactly one replacement, the \
            command switches the resources to that replacement. Otherwise, restore the provider \
            from an older state with `--restore-from`, or choose another provider with \
            `--repoint`.",
    }

    StateIntegrity {
        name: "state-integrity",
        category: Scan, fix_category: State,
        blocks: Some(BlockedCommands::CommandsThatLoadState), plugin_status: None,
        summary: "Pulumi rejects the state as invalid",
        explanation: "Pulumi rejects a state if a parent or a dependency is missing or out of \
            order, or if a URN appears twice. It also rejects a field of the wrong type, and a \
            malformed field, secret, asset or URN. Other causes are a provider with invalid \
            inputs or no id, a pending operation with missing fields, an `extensionRef` that is \
            not in the state's `extensions`, and an unknown version in the backend's meta.yaml.",
        example: "error[state-integrity]: Pulumi cannot load shop/dev: a pending operation's \
            resource is incomplete",
        fix: "`stackscan repair` fixes the order of resources, broken references, missing \
            components and duplicate entries. Do not run `pulumi state repair` while a parent \
            resource is missing. A checkpoint with a field of the wrong type cannot be exported, \
            so back it up and edit it in place.",
    }

    PendingOperations {
        name: "pending-operations",
        category: Scan, fix_category: State,
        blocks: Some(BlockedCommands::CommandsThatUpdateStack), plugin_status: None,
        summary: "An operation was started, and its result was not recorded",
        explanation: "An update is still running, or it was interrupted. The cloud may have \
            resources or changes that are missing from the state.",
        example: "warning[pending-operations]: project-1/stack-2 has 1 pending operation \
            (creating)",
        fix: "Make sure that no update is running. For a pending create, first check whether the \
            resource exists in the cloud. `pulumi refresh` resolves a pending update or delete.",
    }

    StackLocked {
        name: "stack-locked",
        category: Scan, fix_category: StateMaintenance,
        blocks: Some(BlockedCommands::Everything), plugin_status: None,
        summary: "The stack is locked",
        explanation: "An update is running, or one was killed and left its lock behind. Every \
            command that changes the stack fails until the lock is gone. The finding shows the \
            lock's age, user and host.",
        example: "error: the stack is currently locked by 1 lock(s). Either wait for the other \
            process(es) to end or delete the lock file with `pulumi cancel`.",
        fix: "Make sure that no update is running, and then run `pulumi cancel`.",
    }

    MajorUpgrade {
        name: "major-upgrade",
        category: Upgrade, fix_category: MajorVersionMigration,
        blocks: None, plugin_status: None,
        summary: "The upgrade changes a provider's major version",
        explanation: "Major versions remove and rename resource types and inputs. The finding is \
            a warning if the program needs edits, and otherwise a note. Only the new plugin can \
            tell which resources it will replace. stackscan therefore never calls a major upgrade \
            safe without `--rehearse`, which runs that plugin to ask it.",
        example: "error[major-upgrade]: Upgrading to aws 7 needs a migration step, or the provider \
            may misread resources in the state",
        fix: "Follow the steps in stackscan's report and in the provider's migration guide, and \
            check the upgrade with `--rehearse`.",
    }

    ProviderDowngrade {
        name: "provider-downgrade",
        category: Upgrade, fix_category: ProviderVersion,
        blocks: None, plugin_status: None,
        summary: "The target provider version is older than the version in the state",
        explanation: "Providers only convert state from older versions to newer ones. An older \
            version may reject or misread what a newer one wrote.",
        example: "warning[provider-downgrade]: acme is downgraded from 2.4.0 to 2.1.0, which may \
            not be able to read state written by 2.4.0",
        fix: "Stay on the current version if you can. Otherwise, check the downgrade with \
            `--rehearse` and a preview.",
    }

    ResourceTypeRemoved {
        name: "resource-type-removed",
        category: Upgrade, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "The new provider version no longer has a resource type that the stack uses",
        explanation: "The new version cannot read, update or delete resources of the removed \
            type. If stackscan knows of the removal only from the provider's schema, the finding \
            is just a warning, because the program may already move the resources to another type \
            with an alias.",
        example: "error[resource-type-removed]: The target version does not have the resource type \
            aws:opsworks/stack:Stack",
        fix: "Before you upgrade, use an alias or an import to move the resources to the type \
            that replaces the removed type, or remove them from the stack.",
    }

    ResourceTypeRenamed {
        name: "resource-type-renamed",
        category: Upgrade, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "The new provider version renames a resource type that the stack uses",
        explanation: "The provider has an alias for the old name, so nothing is replaced. The \
            program must use the new name, though.",
        example: "warning[resource-type-renamed]: The target version renames eks:index:VpcCni to \
            eks:index:VpcCniAddon",
        fix: "Use the new resource type in the program, and check with a preview that nothing is \
            replaced.",
    }

    InputIncompatible {
        name: "input-incompatible",
        category: Upgrade, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "An input is not valid for the new provider version",
        explanation: "The new provider version removes the input, changes its type, or makes it \
            required. If the input is listed in `ignoreChanges`, the new provider still receives \
            the stored value.",
        example: "warning[input-incompatible]: `kubeconfig` of eks:index:VpcCni does not exist in \
            the target version",
        fix: "Change the input in the program, as the provider's migration guide describes.",
    }

    KustomizeNotAPluginConfig {
        name: "kustomize-not-a-plugin-config",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "An ordinary Kubernetes object is listed as a kustomize plugin",
        explanation: "kustomize treats every object under `generators`, `transformers` and \
            `validators` as the configuration of a plugin. Listing an ordinary object there is the \
            usual cause of `unable to find plugin root`.",
        example: "error[kustomize-not-a-plugin-config]: Namespace `edge-system` is an ordinary \
            resource, but is listed under `generators`",
        fix: "List the file under `resources` in the kustomization instead.",
    }

    KustomizeBadFunctionAnnotation {
        name: "kustomize-bad-function-annotation",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "kustomize cannot find or parse the `config.kubernetes.io/function` annotation",
        explanation: "Without a valid annotation, kustomize looks for a legacy plugin instead of \
            running the function.",
        example: "error[kustomize-bad-function-annotation]: A function annotation is malformed, so \
            kustomize does not recognize it",
        fix: "Put `config.kubernetes.io/function` under `metadata.annotations`, and make its value \
            a string that contains YAML.",
    }

    KustomizeFlagMissing {
        name: "kustomize-flag-missing",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "A plugin needs a flag that `kustomize build` was not given",
        explanation: "Every external plugin needs `--enable-alpha-plugins`. An exec function also \
            needs `--enable-exec`. Without `--enable-exec`, the function is skipped and the build \
            still succeeds.",
        example: "error[kustomize-flag-missing]: PortRangeGenerator `dev` needs \
            `--enable-alpha-plugins`",
        fix: "Add the flag shown in the finding to the `kustomize build` command.",
    }

    KustomizePluginNotFound {
        name: "kustomize-plugin-not-found",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "A legacy or builtin plugin is not where kustomize looks for it",
        explanation: "kustomize has four possible plugin directories, and searches only the first \
            one that exists.",
        example: "error[kustomize-plugin-not-found]: The plugin for TokenMaker `tokens` cannot be \
            found, because none of kustomize's plugin root directories exists",
        fix: "Put the executable at `ROOT/apiVersion/kind/Kind`, where ROOT is the plugin \
            directory that kustomize searches. Write the `kind` directory in lower case, and give \
            the file no extension.",
    }

    KustomizeExecMissing {
        name: "kustomize-exec-missing",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "The executable of a kustomize function does not exist",
        explanation: "A relative path is resolved from the kustomization that lists the function, \
            not from the function's own file. A name without a slash is searched for only on PATH. \
            `~` and variables are not expanded.",
        example: "error[kustomize-exec-missing]: The executable for Stamper `stamp` is not found",
        fix: "Correct `exec.path`, for example to `./plugins/run.sh`.",
    }

    KustomizeExecNotExecutable {
        name: "kustomize-exec-not-executable",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "A kustomize plugin's file cannot be executed",
        explanation: "The file has no execute permission, or it is a directory. Git keeps the \
            permission only if it was set when the file was committed.",
        example: "error[kustomize-exec-not-executable]: The executable for PortRangeGenerator \
            `dev` has no execute permission",
        fix: "Run `chmod +x` on the file, and commit the change.",
    }

    KustomizeExecBadInterpreter {
        name: "kustomize-exec-bad-interpreter",
        category: Kustomize, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "The `#!` line of a plugin script does not name a program that can run",
        explanation: "The operating system reports a missing interpreter as if the script itself \
            were missing. Windows line endings cause the same error. A script with no `#!` line \
            fails with `exec format error`.",
        example: "error[kustomize-exec-bad-interpreter]: The script for PortRangeGenerator `dev` \
            has Windows line endings",
        fix: "Correct the script's `#!` line, install the interpreter, or convert the file to Unix \
            line endings.",
    }

    ProjectNotReady {
        name: "project-not-ready",
        category: Scan, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "The program cannot start, or its installed packages are not the ones that it \
            asks for",
        explanation: "The runtime or the packages are not installed, or the virtual environment \
            has lost its Python interpreter. Or the installed versions differ from the lock file \
            or the manifest. A scan reports these problems as warnings or notes. It checks the \
            runtime only if it knows the machine's PATH.",
        example: "error: an unhandled error occurred: It looks like the Pulumi SDK has not been \
            installed. Have you run pulumi install?",
        fix: "Install the runtime, and run `pulumi install` in the project directory.",
    }

    StoredProviderConfig {
        name: "stored-provider-config",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "The state has provider settings that expire, or that work on only one machine",
        explanation: "Refreshes and deletes configure a provider from the state, not from the \
            program. A stored session token or federated token can expire, and is reported as a \
            warning. A stored profile, file path or loopback address may not work on another \
            machine, and is reported as a note.",
        example: "warning[stored-provider-config]: The aws provider in the state has a short-lived \
            credential in `token`",
        fix: "With Pulumi 3.160.0 or later, add `--run-program` to `refresh` or `destroy` to use \
            the program's current settings. With an older CLI, run an update to save those \
            settings in the state. To remove a setting from the state, use `stackscan repair \
            --drop-config`.",
    }

    SecretsInClear {
        name: "secrets-in-clear",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "The file contains decrypted secrets or an unencrypted credential",
        explanation: "An export made with `--show-secrets` has every secret in plain text. A \
            provider's credential is also in plain text unless it was set as a secret. The finding \
            shows the names of the keys, never their values.",
        example: "warning[secrets-in-clear]: The aws provider in the state has an unencrypted \
            credential in `secretKey`",
        fix: "Protect or delete the file, mark the credential as a secret, and rotate any secret \
            that others could have read.",
    }

    SecretsProviderFault {
        name: "secrets-provider-fault",
        category: Scan, fix_category: StateMaintenance,
        blocks: Some(BlockedCommands::CommandsThatLoadState), plugin_status: None,
        summary: "The stack's secrets cannot be decrypted",
        explanation: "Pulumi decrypts a state with the settings in its `secrets_providers` block. \
            The finding is an error if the state has encrypted values and that block is missing, \
            incomplete or of an unknown type. It is a warning if a self-managed backend uses \
            Pulumi Cloud's secrets manager, or if the salt in `Pulumi.STACK.yaml` differs from the \
            state's.",
        example: "error: getting stack configuration: get stack secrets manager: incorrect \
            passphrase",
        fix: "Use the right passphrase or key. Restore a lost `secrets_providers` block or salt \
            from an older copy. Do not just delete the block or the salt.",
    }

    PendingDeletes {
        name: "pending-deletes",
        category: Scan, fix_category: StateMaintenance,
        blocks: Some(BlockedCommands::CommandsThatUpdateStack), plugin_status: None,
        summary: "A replacement was interrupted halfway",
        explanation: "The next update deletes every resource marked `delete`, even a protected \
            one, and creates every resource marked `pendingReplacement`. The finding is normally \
            a warning. It is an error if a resource marked `delete` refers to the same object in \
            the cloud as a resource that is not marked for deletion.",
        example: "error[pending-deletes]: shop/dev has 1 pending delete that would delete a cloud \
            object still used by a resource that is not marked for deletion",
        fix: "If a resource marked `delete` has the same ID as another resource, do not \
            update yet, and follow the steps in the report. Otherwise, run a preview, and then an \
            update to finish the replacement.",
    }

    InitFailed {
        name: "init-failed",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "A resource was created but never became ready",
        explanation: "The resource has `initErrors` in the state, and the next update tries again. \
            stackscan does not show the provider's message, because it may contain sensitive \
            values.",
        example: "note[init-failed]: shop/dev has 1 resource that never became ready",
        fix: "Find out why the resource is not ready, for example from its logs, and then run an \
            update.",
    }

    SharedCloudId {
        name: "shared-cloud-id",
        category: Scan, fix_category: StateMaintenance,
        blocks: Some(BlockedCommands::CommandsThatUpdateStack), plugin_status: None,
        summary: "Several resources manage the same cloud object",
        explanation: "The resources have the same type and id, in the same account and region. \
            This happens when an object is imported twice. Deleting or replacing one of these \
            resources deletes the object that the others still manage.",
        example: "warning[shared-cloud-id]: shop/dev has 1 object managed by more than one \
            resource",
        fix: "Confirm in the cloud that the resources are the same object. Then remove all but one \
            of them from both the program and the state, without running an update in between. If \
            a replacement has already deleted the object, run a refresh instead.",
    }

    ProjectMismatch {
        name: "project-mismatch",
        category: Scan, fix_category: State,
        blocks: Some(BlockedCommands::CommandsThatUpdateStack), plugin_status: None,
        summary: "The state's URNs have a different stack or project name than the program",
        explanation: "An update deletes every resource that the program does not register under \
            the same URN. If the state has URNs from another stack, the finding is an error, \
            because `pulumi stack import` rejects them. The other cases are warnings: URNs from \
            another project, a second root resource, a checkpoint stored under another stack or \
            project name, or a project that none of the stacks belongs to.",
        example: "warning[project-mismatch]: The project is named `storefront`, but the stacks \
            belong to `shop`",
        fix: "Do not run an update. Back up the state. Then do one of the following: restore the \
            old project or stack name, use `pulumi stack rename`, or edit the state.",
    }

    StateLarge {
        name: "state-large",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "The state is large enough to slow down updates",
        explanation: "Pulumi saves the whole state after every step. If the uncompressed state is \
            16 MB or more, stackscan reports a note that lists the resource types and properties \
            that take up the most space.",
        example: "error[state-large]: A `Command` resource passes its previous stdout to its next \
            run in an environment variable, and that output exceeds the system's size limit",
        fix: "Store less data in the largest properties, or split the stack.",
    }

    StaleDynamicProvider {
        name: "stale-dynamic-provider",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "A dynamic provider's serialized code in the state needs a module that is no \
            longer installed",
        explanation: "For a dynamic provider, refreshes and deletes run the code that the last \
            update saved in the state. stackscan can look for the modules that this code needs \
            only if the project's packages are installed.",
        example: "warning[stale-dynamic-provider]: shop/dev has 1 dynamic resource whose provider \
            code in the state requires a module that no longer exists",
        fix: "Run an update to save the dynamic provider's current code in the state. Or \
            reinstall the missing module, and keep it until the resource is deleted.",
    }

    CheckpointLost {
        name: "checkpoint-lost",
        category: Scan, fix_category: State,
        blocks: None, plugin_status: None,
        summary: "A checkpoint in a self-managed backend is empty, damaged or missing",
        explanation: "An interrupted write or a manual edit can leave a checkpoint that Pulumi \
            cannot parse. A missing checkpoint is reported only if the stack still has history \
            files, because removing a stack on purpose also removes its history. If a checkpoint \
            has no resources, but the stack had resources after its last update, stackscan \
            reports a warning.",
        example: "error: failed to load checkpoint: place 1: unexpected end of JSON input",
        fix: "Correct the line shown in the finding, or restore the newest intact copy from the \
            `.bak` file, the history or the backups. Never create the stack again, because Pulumi \
            would then create every resource again.",
    }

    ResourceWillBeReplaced {
        name: "resource-will-be-replaced",
        category: UpgradeRehearsal, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "An update would replace a resource",
        explanation: "The update deletes the cloud object and creates a new one, because a changed \
            property cannot be updated in place. The change can come from the program, from \
            another replaced resource, or from a provider version that adds a default or reads a \
            stored value differently. When stackscan checks a preview, the finding is more severe \
            for a resource type that stores data.",
        example: "error[resource-will-be-replaced]: This version of docker-build treats the \
            engine's `__internal` setting as a change, so it replaces the provider and all its \
            resources",
        fix: "Set the changed property to its old value in the program, list it in \
            `ignoreChanges`, or stay on the old provider version. Do not update until a preview \
            shows no replacement.",
    }

    ResourceWillChange {
        name: "resource-will-change",
        category: UpgradeRehearsal, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "A provider version would update a resource in place, although the resource's \
            inputs have not changed",
        explanation: "The usual cause is a new default, or a value that the new version formats \
            differently. The finding is only a note, because the cloud object is kept.",
        example: "note[resource-will-change]: acme 1.5.0 would update acme:index/queue:Queue in \
            place because of `tags`",
        fix: "Run a preview to see the old and new values. To avoid the change, set the property \
            in the program.",
    }

    StateNotImportable {
        name: "state-not-importable",
        category: DetectedOnlyInLogs, fix_category: State,
        blocks: None, plugin_status: None,
        summary: "`pulumi stack import` cannot read the file",
        explanation: "Pulumi can import only a stack export that is UTF-8 with no byte order mark. \
            The import fails with a JSON error if the file is a checkpoint, was saved with \
            PowerShell's `>`, or has log lines before the JSON.",
        example: "error[state-not-importable]: The file is UTF-16 or has a byte-order mark \
            (PowerShell's `>` does this), but Pulumi only reads plain UTF-8",
        fix: "Export again with `pulumi stack export --file`, or convert the file with `stackscan \
            repair`.",
    }

    ResourceProtected {
        name: "resource-protected",
        category: DetectedOnlyInLogs, fix_category: State,
        blocks: None, plugin_status: None,
        summary: "An operation stopped at a protected resource",
        explanation: "Pulumi reads `protect` from the state. Removing `protect` from the program \
            has no effect until an update has saved that change to the state.",
        example: "error[resource-protected]: Pulumi stopped because the state marks a resource as \
            protected",
        fix: "If the resource should be deleted, run `pulumi state unprotect` for its URN. If not, \
            find out why Pulumi wants to delete or replace it.",
    }

    PluginNameWrong {
        name: "plugin-name-wrong",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "No plugin has the requested name or kind",
        explanation: "The requested name may be misspelled: plugin names are in lower case, keep \
            their dashes, and have no `pulumi-` prefix. Or it may be the name of a library, which \
            has no plugin, or of a language host, which is not a provider. Or it may name a \
            package from `pulumi package add`, whose plugin has a different name. Changing the \
            download source does not help.",
        example: "error: failed to get schema: unable to install randm: unable to resolve: \
            registry query error: [404] Not Found",
        fix: "Correct the plugin's name or kind, or add the package with `pulumi package add`.",
    }

    PluginRuntimeMissing {
        name: "plugin-runtime-missing",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: Some(BlockedCommands::CommandsThatStartPlugins), plugin_status: None,
        summary: "A plugin needs a runtime that is not installed",
        explanation: "Some plugins are written in Node.js, Python or another language, which may \
            differ from the language of your project. Such a plugin cannot be installed or started \
            without that language's runtime and package manager.",
        example: "error[plugin-runtime-missing]: The terraform-module provider runs Terraform, \
            which is not on PATH",
        fix: "Install the runtime and put it on PATH. Reinstalling the plugin does not help.",
    }

    InstallRace {
        name: "install-race",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "Two processes installed or started the same plugin at the same time",
        explanation: "One process ran or moved a plugin file that another process was still \
            writing.",
        example: "error[install-race]: One process started or moved a plugin while another process \
            was still writing it",
        fix: "Try again. To prevent the conflict, install the plugins before you start parallel \
            runs, or give each run its own `PULUMI_HOME`.",
    }

    HarmlessMessage {
        name: "harmless-message",
        category: DetectedOnlyInLogs, fix_category: MachineSetup,
        blocks: None, plugin_status: None,
        summary: "The message looks like a failure, but needs no action",
        explanation: "Pulumi, its SDKs and its plugins print some alarming lines that do not \
            affect the run.",
        example: "(node:1) [DEP0040] DeprecationWarning: The `punycode` module is deprecated.",
        fix: "Nothing has to be done. If the run did fail, look for another error in the log.",
    }

    StackReferenceBroken {
        name: "stack-reference-broken",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "A stack reference points to a stack or an output that does not exist",
        explanation: "The referenced stack was removed or renamed, no longer exports the output, \
            or has secrets that the referring stack cannot decrypt. A missing stack is an error. A \
            removed output is a warning, because a state does not show which outputs the program \
            uses.",
        example: "error: Preview failed: unknown stack \"organization/network/dev\"",
        fix: "Correct the stack name in the `StackReference`, or export the output again and \
            update the referenced stack first. Do not create an empty stack with the same name: it \
            has no outputs, so Pulumi may replace the resources that use them.",
    }

    StackReferenceStale {
        name: "stack-reference-stale",
        category: Scan, fix_category: StateMaintenance,
        blocks: None, plugin_status: None,
        summary: "An output of another stack changed after this stack read it",
        explanation: "Pulumi reads a stack reference only during an update or a refresh of the \
            stack that contains it. Until then, that stack's resources keep the old value. Secret \
            outputs are not compared.",
        example: "note[stack-reference-stale]: data/dev changed the output `endpoint` after a \
            stack reference last read that stack",
        fix: "Preview the stack that contains the reference, to see what the new value changes.",
    }

    UsageError {
        name: "usage-error",
        category: DetectedOnlyInLogs, fix_category: Cli,
        blocks: None, plugin_status: None,
        summary: "Pulumi rejected the command",
        explanation: "The command ran in the wrong directory, without a login or a selected stack, \
            or with a name or a flag that Pulumi does not accept. The plugins and the state are \
            not at fault.",
        example: "error: no stack selected; please use `pulumi stack select` or `pulumi stack \
            init` to choose one",
        fix: "Correct the `pulumi` command or its environment, as stackscan's report describes.",
    }

    NotPulumi {
        name: "not-pulumi",
        category: DetectedOnlyInLogs, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "The error comes from the cloud, the program or a package manager",
        explanation: "Some errors come from elsewhere, and Pulumi only passes them on: for example \
            a missing permission, an exceeded quota, a workload that does not start, or a bug in \
            the program. stackscan reports such an error as a note. If there is no other finding, \
            the exit status is 3, because stackscan cannot confirm the cause.",
        example: "error: Missing required configuration variable 'shop:region'",
        fix: "Fix what the error describes. Changing plugins or the state will not help.",
    }

    VersionNotAllowed {
        name: "version-not-allowed",
        category: Scan, fix_category: ProviderVersion,
        blocks: None, plugin_status: None,
        summary: "A provider's version is outside the required range",
        explanation: "The required version range comes from a `[[require]]` entry in \
            stackscan.toml, or from the log of a tool that runs Pulumi for you. A state that pins \
            no version cannot be compared with the range, and is listed under \"Not checked\".",
        example: "error[version-not-allowed]: aws 5.42.0 is outside the required range >=6.0.0 \
            <7.0.0 || >=7.2.0",
        fix: "Switch the provider's SDK to a version in the required range, and update the stack.",
    }

    ResourceLost {
        name: "resource-lost",
        category: Scan, fix_category: State,
        blocks: None, plugin_status: None,
        summary: "A resource is missing from the repaired state",
        explanation: "`stackscan repair` removes the references to a missing resource, unless an \
            older copy of the state has the resource and shows that it was not deleted on \
            purpose. If the program still declares a missing resource, the next update creates it \
            again, and may replace the resources that depend on it.",
        example: "warning[resource-lost]: The state is missing 1 resource. The next update \
            creates any missing resource that the program still declares",
        fix: "If the cloud object still exists, run `stackscan repair` again with \
            `--restore NAME`.",
    }

    AliasMissing {
        name: "alias-missing",
        category: Preview, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "A resource was renamed or moved, and Pulumi will delete it and create it again",
        explanation: "Pulumi identifies a resource by its name, its type and the types of its \
            parents. If any of these changes, the update deletes the old resource and creates a \
            new one, unless an alias links the two. stackscan reports a rename only if the deleted \
            and the created resource have matching inputs, and no other resource is an equally \
            good match.",
        example: "error[alias-missing]: aws:dynamodb:Table `sessions` was renamed to `logins`, so \
            Pulumi will delete it and create it again",
        fix: "Add the `aliases` option from the finding to the resource, and run the preview \
            again. Keep the alias until every stack has been updated.",
    }

    ResourceWillBeDeleted {
        name: "resource-will-be-deleted",
        category: Preview, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "The update deletes a resource",
        explanation: "A delete is reported as an error if the resource type stores data or keys, \
            as a note if the type is routinely recreated, and otherwise as a warning. Components, \
            providers and resources with `retainOnDelete` are not reported.",
        example: "error[resource-will-be-deleted]: aws:rds:Instance `orders` will be deleted",
        fix: "Put the resource back into the program. If the delete is intended, pass the \
            resource's name to `--allow`, or add an `[[ignore]]` entry with a reason to \
            stackscan.toml.",
    }

    ReplacementNameConflict {
        name: "replacement-name-conflict",
        category: Preview, fix_category: Program,
        blocks: None, plugin_status: None,
        summary: "A replacement resource is created with a name that the old resource still uses",
        explanation: "Pulumi creates a replacement before it deletes the old resource. If the \
            program sets a fixed name that must be unique, the create fails. Some APIs overwrite \
            the old resource instead, and Pulumi then deletes the only copy.",
        example: "warning[replacement-name-conflict]: The replacement of aws:iam:Role `deployer` \
            is created while the old resource still exists, and has the same `name`",
        fix: "Change the name, or let Pulumi generate it. For a resource that holds no data, you \
            can also set `deleteBeforeReplace`.",
    }
}
