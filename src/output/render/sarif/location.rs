//! Chooses a file and line for each SARIF result. GitHub rejects an upload if any result has no
//! location.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::core::{InputPaths, MachinePath};
use crate::output::report::{Finding, Report};

const CHARS_TO_ESCAPE_IN_URI_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct FindingLocator<'a> {
    input_paths: &'a InputPaths,
    /// The path of the file that each stack was read from, keyed by stack name.
    state_file_by_stack: HashMap<&'a str, &'a MachinePath>,
}

impl<'a> FindingLocator<'a> {
    pub fn new(report: &'a Report) -> Self {
        let input_paths = &report.input_paths;
        let stacks = report.stacks.iter();
        let stacks = stacks
            .filter_map(|it| Some((&*it.name, input_paths.paths_by_input_name.get(&it.source)?)));
        Self { input_paths, state_file_by_stack: stacks.collect() }
    }

    /// Returns the file URI and the line number at which to report a finding.
    pub fn uri_and_line(&self, finding: &Finding) -> (String, usize) {
        let input_paths = self.input_paths;
        let to_edit = finding.location.as_ref().map(|it| (MachinePath::parse(&it.path), it.line));
        let in_log = (finding.first_quoted_log_line_position)
            .and_then(|(log, line)| Some((input_paths.log_paths.get(log)?.clone()?, line)));
        match in_log.or(to_edit).or_else(|| Some((self.most_relevant_file(finding)?, 1))) {
            Some((path, line)) => (self.path_to_uri(&path), line.max(1)),
            None => (".".into(), 1),
        }
    }

    fn most_relevant_file(&self, finding: &Finding) -> Option<MachinePath> {
        let input_paths = self.input_paths;
        let of_stack =
            finding.stacks.iter().find_map(|name| self.state_file_by_stack.get(name.as_str()));
        let mut paths = finding.paths.iter().map(|path| MachinePath::parse(path));
        (of_stack.map(|&path| path.clone()))
            .or_else(|| input_paths.project_file.clone())
            .or_else(|| paths.clone().find(|path| self.relative_to_root(path).is_some()))
            .or_else(|| input_paths.paths_by_input_name.values().next().cloned())
            .or_else(|| input_paths.log_paths.iter().flatten().next().cloned())
            .or_else(|| paths.next())
    }

    fn relative_to_root<'p>(&self, path: &'p MachinePath) -> Option<&'p str> {
        let root =
            self.input_paths.repository_root.as_ref()?.as_str().trim_end_matches(['/', '\\']);
        path.as_str().strip_prefix(root)?.strip_prefix(['/', '\\'])
    }

    fn path_to_uri(&self, path: &MachinePath) -> String {
        let encode = |path: &str| {
            utf8_percent_encode(&path.replace('\\', "/"), CHARS_TO_ESCAPE_IN_URI_PATH).to_string()
        };
        if let Some(relative) = self.relative_to_root(path) {
            return encode(relative);
        }
        let (is_windows, encoded) = (path.is_windows_style(), encode(path.as_str()));
        if is_windows && let Some(share) = encoded.strip_prefix("//") {
            format!("file://{share}")
        } else if is_windows {
            format!("file:///{}", encoded.replacen("%3A", ":", 1))
        } else if encoded.starts_with('/') {
            format!("file://{encoded}")
        } else {
            encoded
        }
    }
}
