//! The parts of a report that are about plugins.

use crate::core::{Outcome, Severity, Source};
use crate::diagnose::code::PluginStatus;

super::report_part! {
    /// A request for a plugin, or for kustomize one config object.
    pub struct Plugin {
        /// Such as `resource` or `language`; for kustomize, the class of plugin.
        pub kind: String,
        /// The plugin's name; for kustomize, the object's kind.
        pub name: String,
        /// The version asked for.
        pub version: Option<String>,
        /// The stacks that need it.
        pub stacks: Vec<String>,
        /// The resources that use it, over all those stacks.
        pub resources: usize,
        /// The outcome in a word or two, for people.
        pub status: String,
        /// What will run.
        pub resolution: Resolution,
        /// Every copy that was found, in the order of the search.
        pub candidates: Vec<Candidate>,
        /// The components of its package in those stacks, which may name no provider.
        #[serde(skip)]
        pub(crate) components: usize,
        /// The candidates, and the places that had none.
        #[serde(skip)]
        pub(crate) search: Vec<Candidate>,
        /// For a person: the version that will run, or the file and line of a config object.
        #[serde(skip)]
        pub(crate) summary: String,
        #[serde(skip)]
        pub(crate) is_provider: bool,
        /// What `status` says, for renderers to act on.
        #[serde(skip)]
        pub(crate) standing: PluginStatus,
        /// That of the finding behind `status`.
        #[serde(skip)]
        pub(crate) severity: Option<Severity>,
    }

    /// The copy of a plugin that wins.
    pub struct Resolution {
        /// Where it is found.
        pub source: Source,
        /// Its absolute path, with links not followed.
        pub path: Option<String>,
        /// The version that it will report: empty for none, null if unknown.
        pub version: Option<String>,
        /// The warning that Pulumi will print, word for word.
        pub warning: Option<String>,
        /// False if a place that is tried earlier could not be seen.
        pub certain: bool,
    }

    /// One copy of a plugin.
    pub struct Candidate {
        /// Where it lies.
        pub source: Source,
        /// Its absolute path.
        pub path: Option<String>,
        /// Its version; for a cache entry, the one in the entry's name.
        pub version: Option<String>,
        /// Why it wins or loses.
        pub verdict: String,
        /// More about it, such as where a shim leads.
        pub detail: Option<String>,
        /// What `verdict` says, for renderers to act on.
        #[serde(skip)]
        pub(crate) outcome: Outcome,
        /// A shorter name for the path.
        #[serde(skip)]
        pub(crate) label: Option<String>,
    }

    /// A plugin's archive for the report's platform, to carry to a machine with no network.
    pub struct Download {
        /// The plugin's name.
        pub name: String,
        /// Its version. Without one there is no archive to name.
        pub version: Option<String>,
        /// Where to fetch it, in the order that Pulumi tries. Empty if that is not known.
        pub urls: Vec<String>,
        /// The command that installs it from the working directory.
        pub install: Option<String>,
    }

    /// An entry of the plugin cache.
    pub struct CachedPlugin {
        /// Such as `resource`.
        pub kind: String,
        /// The plugin's name.
        pub name: String,
        /// The version in the entry's name.
        pub version: String,
        /// Whether the stacks or the project need it.
        pub needed: bool,
        /// Its size, if known.
        pub bytes: Option<u64>,
        /// Why it is needed, or why it should stay all the same.
        pub keep_because: Option<String>,
        /// The command that removes it, if that is safe as far as was checked.
        pub remove: Option<String>,
    }
}
