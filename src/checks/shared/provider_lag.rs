//! Providers that the state pins at an older version than the program's SDK asks for.

use crate::base::Version;
use crate::checks::CheckContext;
use crate::facts::{Provider, Sdk, StackId};

/// A provider that the next full update moves to the SDK's version.
pub struct Lag<'a> {
    pub stack: StackId,
    pub provider: &'a Provider,
    pub pinned: &'a Version,
    pub sdk: &'a Sdk,
}

pub fn lags<'a>(context: &CheckContext<'a>) -> Vec<Lag<'a>> {
    let sdks = context.project.map_or(&[][..], |project| &project.sdks);
    let lag = |stack, provider: &'a Provider| {
        let pinned = provider.package_version.as_ref()?;
        let mut copies = sdks.iter().filter(|sdk| sdk.package == provider.package);
        let sdk = copies.clone().max_by_key(|sdk| &sdk.package_version)?;
        // A nested copy of the SDK may still ask for the old version.
        let is_wanted = copies.any(|sdk| sdk.package_version == *pinned);
        let is_behind = *pinned < sdk.package_version && !is_wanted;
        is_behind.then_some(Lag { stack, provider, pinned, sdk })
    };
    (context.project_stacks())
        .flat_map(|(id, stack)| stack.providers.iter().filter_map(move |it| lag(id, it)))
        .collect()
}
