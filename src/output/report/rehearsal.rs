//! The tally of each plugin that was rehearsed.

use std::collections::BTreeMap;

use crate::state::facts;

super::report_part! {
    /// How one release of one plugin fared with the stored resources.
    pub struct Rehearsal {
        /// The plugin.
        pub plugin: String,
        /// The release that was asked, or that was wanted and could not be.
        pub version: Option<String>,
        /// The resources that it answered for. A crash counts, and a hang does not.
        pub asked: usize,
        /// Those of them that it would leave as they are.
        pub unchanged: usize,
        /// Those of them whose answer may have been decided by a stand-in, a missing file or a
        /// failure that the pinned release shares. They do not count as unchanged.
        pub inconclusive: usize,
        /// Their URNs.
        pub inconclusive_resources: Vec<String>,
        /// The resources that could not be put to it. `errors` says why.
        pub not_asked: usize,
        /// Their URNs, where the input has them.
        pub not_asked_resources: Vec<String>,
    }
}

pub(super) fn tally(stacks: &[facts::Stack]) -> Vec<Rehearsal> {
    let mut by_release = BTreeMap::<_, Rehearsal>::new();
    for part in stacks.iter().flat_map(|stack| &stack.rehearsals) {
        let whole = by_release.entry((&part.plugin, &part.version)).or_insert_with(|| Rehearsal {
            plugin: part.plugin.clone(),
            version: part.version.as_ref().map(ToString::to_string),
            ..Rehearsal::default()
        });
        whole.asked += part.asked();
        whole.unchanged += part.unchanged();
        whole.inconclusive += part.inconclusive().len();
        whole.inconclusive_resources.extend(part.inconclusive().iter().map(|(urn, _)| urn.clone()));
        whole.not_asked += part.left_out();
        whole.not_asked_resources.extend(part.not_asked.iter().flat_map(|it| it.urns.clone()));
    }
    by_release.into_values().collect()
}
