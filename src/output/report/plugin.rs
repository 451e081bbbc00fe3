//! The report types that describe required plugins, the copies of them that were found, plugin
//! downloads and the plugin cache.

use crate::core::{PluginSearchOutcome, Severity, Source};
use crate::diagnose::code::PluginStatus;

super::report_part! {
    /// A required plugin. In a `kustomize` report, this is one plugin configuration object.
    pub struct Plugin {
        /// The kind of plugin, such as `resource`, `language` or, for kustomize, `exec-function`.
        pub kind: String,
        /// The plugin's name. For a kustomize plugin, this is the `kind` of the object that
        /// configures it.
        pub name: String,
        /// The version of the plugin that Pulumi will look for. Null if no particular version is
        /// required.
        pub version: Option<String>,
        /// The stacks that need this plugin.
        pub stacks: Vec<String>,
        /// The number of resources that use this plugin, across all stacks.
        pub resources: usize,
        /// The plugin's status for display, such as `ok` or `shadowed`.
        pub status: String,
        /// The copy of the plugin that Pulumi will run.
        pub resolution: Resolution,
        /// Every copy of the plugin that was found, in Pulumi's search order.
        pub candidates: Vec<Candidate>,
        /// The number of component resources from the plugin's package. These may have no provider.
        #[serde(skip)]
        pub(crate) component_count: usize,
        /// Whether the plugin is installed, but no known stack or program requires it.
        #[serde(skip)]
        pub(crate) is_only_installed: bool,
        /// Every location that was searched, including those that do not have the plugin.
        #[serde(skip)]
        pub(crate) searched_locations: Vec<Candidate>,
        /// A short description to display next to the plugin's name. For a Pulumi plugin, it gives
        /// the version that will run. For a kustomize plugin, it gives the file and line where the
        /// plugin is configured.
        #[serde(skip)]
        pub(crate) summary: String,
        #[serde(skip)]
        pub(crate) is_provider: bool,
        /// The plugin's `status` as an enum, so that renderers need not compare strings.
        #[serde(skip)]
        pub(crate) status_kind: PluginStatus,
        /// The severity of the finding that `status` comes from.
        #[serde(skip)]
        pub(crate) severity: Option<Severity>,
    }

    /// The copy of a plugin that Pulumi will run.
    pub struct Resolution {
        /// The kind of location that the plugin is found in, such as PATH or the cache.
        pub source: Source,
        /// The plugin's absolute path. Symlinks are not resolved.
        pub path: Option<String>,
        /// The version that the plugin will report. Empty if it reports none, and null if unknown.
        pub version: Option<String>,
        /// The warning that Pulumi will print, word for word.
        pub warning: Option<String>,
        /// Whether it is certain that Pulumi will run this copy of the plugin. False if a location
        /// that Pulumi searches earlier could not be checked, because that location may have
        /// another copy.
        pub certain: bool,
    }

    /// One copy of a plugin.
    pub struct Candidate {
        /// The kind of location where this copy of the plugin was found, such as PATH or the plugin
        /// cache.
        pub source: Source,
        /// The absolute path of this copy of the plugin.
        pub path: Option<String>,
        /// The version of this copy of the plugin. For a plugin in the cache, the version comes
        /// from the directory name.
        pub version: Option<String>,
        /// Why Pulumi uses or skips this copy of the plugin.
        pub verdict: String,
        /// More information about this copy of the plugin. For example, if the file is a shim that
        /// only starts another program, this names that program.
        pub detail: Option<String>,
        /// Whether Pulumi uses or skips this copy of the plugin. `verdict` has the same information
        /// as text.
        #[serde(skip)]
        pub(crate) outcome: PluginSearchOutcome,
        /// A short label to display instead of the full path.
        #[serde(skip)]
        pub(crate) label: Option<String>,
    }

    /// A plugin archive to download, for installing the plugin on a machine with no network.
    pub struct Download {
        /// The plugin's name.
        pub name: String,
        /// The plugin's version. Null if no version is pinned, in which case the archive's download
        /// URL is unknown.
        pub version: Option<String>,
        /// The download URLs, in the order that Pulumi tries them. Empty if they are not known.
        pub urls: Vec<String>,
        /// The command that installs the plugin from an archive in the working directory.
        pub install: Option<String>,
    }

    /// One plugin version in the plugin cache.
    pub struct CachedPlugin {
        /// The kind of plugin, such as `resource`.
        pub kind: String,
        /// The plugin's name.
        pub name: String,
        /// The version in the name of the cache directory.
        pub version: String,
        /// Whether the stacks or the project need this plugin.
        pub needed: bool,
        /// The size of the cache entry in bytes, if known.
        pub bytes: Option<u64>,
        /// The reason to keep this cache entry. Null if it is unused.
        pub keep_because: Option<String>,
        /// The command that removes this cache entry. Set only if there is no known reason to keep
        /// the entry.
        pub remove: Option<String>,
    }
}
