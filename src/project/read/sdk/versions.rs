//! Compares the installed, locked and required versions of a Node or Python program's packages.

use std::collections::BTreeMap;

use crate::core::{MachinePath, Version, VersionRange};
use crate::project::facts::DependencyProblem;

/// The installed packages, by name. The version is recorded only for Pulumi packages.
pub type InstalledPackages = BTreeMap<String, Option<Version>>;

pub struct PackageVersions<'a> {
    installed: &'a InstalledPackages,
    /// A lock file may have several versions of a package, such as one for each Python version.
    locked: BTreeMap<&'a str, Vec<Version>>,
}

impl<'a> PackageVersions<'a> {
    pub fn new(
        installed: &'a InstalledPackages,
        locked_packages: impl IntoIterator<Item = (&'a str, Version)>,
    ) -> Self {
        let mut locked = BTreeMap::<_, Vec<_>>::new();
        for (name, version) in locked_packages {
            locked.entry(name).or_default().push(version);
        }
        Self { installed, locked }
    }

    /// Returns a problem for each package whose installed version is not in the lock file.
    pub fn differences_from_lock(&self, lock: &MachinePath) -> Vec<DependencyProblem> {
        let compare = |(package, installed): (&String, &Option<Version>)| {
            let locked = self.locked.get(package.as_str())?;
            Some(DependencyProblem::DiffersFromLockFile {
                package: package.clone(),
                installed: installed.clone().filter(|it| !locked.contains(it))?,
                locked: locked.iter().max()?.clone(),
                lock: lock.clone(),
            })
        };
        self.installed.iter().filter_map(compare).collect()
    }

    /// Returns a problem if none of a package's versions is in the required range. One matching
    /// version is enough, because the others may belong to the program's indirect dependencies.
    pub fn check_range(
        &self,
        package: &str,
        (range, allowed): (&str, &VersionRange),
        manifest: &MachinePath,
    ) -> Option<DependencyProblem> {
        // Check the locked versions if there are any. An installed version that differs from the
        // lock file is reported separately.
        let versions = match self.locked.get(package) {
            Some(locked) => locked,
            None => self.installed.get(package)?.as_slice(),
        };
        if versions.iter().any(|version| allowed.allows(version)) {
            return None;
        }
        Some(DependencyProblem::OutOfRange {
            package: package.into(),
            range: range.into(),
            manifest: manifest.clone(),
            found: versions.iter().max()?.clone(),
        })
    }
}
