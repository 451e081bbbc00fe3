//! What the readers of all languages share.

use serde::de::DeserializeOwned;

use super::record::Record;
use crate::base::{MachinePath, Version};
use crate::facts::{Project, Sdk};
use crate::knowledge::plugins::PLUGINS;
use crate::read::{Failure, json_problem};
use crate::sys::{self, Host};

/// The program's files, and where what they show is collected.
pub struct Program<'a> {
    pub host: &'a Host,
    pub directory: MachinePath,
    pub project: &'a mut Project,
    pub failures: &'a mut Vec<Failure>,
}

impl Program<'_> {
    /// The nearest file of one of these names, at or above the program.
    pub fn nearest(&self, names: &[&str]) -> Option<MachinePath> {
        let mut files =
            self.directory.ancestors().flat_map(|dir| names.iter().map(move |n| dir.join(n)));
        files.find(|file| self.host.is_file(file))
    }

    /// `None` for a file that is absent, and also for a malformed one, which is reported.
    pub fn parse<T>(
        &mut self,
        file: &MachinePath,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = self.host.is_file(file).then(|| self.host.read_text(file))?;
        let parsed = text
            .map_err(|error| sys::describe(&error))
            .and_then(|text| parse(&text.replace("\r\n", "\n").replace('\r', "\n")));
        parsed.map_err(|why| self.failures.push(Failure::new(file, why))).ok()
    }

    pub fn json<T: DeserializeOwned>(&mut self, file: &MachinePath) -> Option<T> {
        self.parse(file, |text| serde_json::from_str(text).map_err(|error| json_problem(&error)))
    }

    pub fn add(&mut self, sdk: Option<Sdk>) {
        let same = |a: &Sdk, b: &Sdk| {
            (&a.package, &a.package_version, &a.core) == (&b.package, &b.package_version, &b.core)
        };
        if let Some(sdk) = sdk.filter(|sdk| !self.project.sdks.iter().any(|other| same(sdk, other)))
        {
            self.project.sdks.push(sdk);
        }
    }

    /// Adds a package that is only known by its name.
    pub fn guess(&mut self, name: &str, version: Option<Version>, file: &MachinePath) {
        if !PLUGINS.libraries.has(name) {
            let sdk = Record::implied().sdk(Some(name), version, file);
            self.add(sdk.map(|sdk| Sdk { guessed: true, ..sdk }));
        }
    }

    pub fn unknown(&mut self, why: &str) {
        self.project.gaps.push(format!("The plugins that the program's SDKs ask for: {why}."));
    }
}
