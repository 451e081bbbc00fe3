//! The packages and releases that a text names.

use super::words::{Found, Word};
use crate::core::Version;
use crate::core::knowledge::catalogue;
use crate::logs::facts::{CliInProse, Event, Mentioned};

const SDK_PREFIXES: [&str; 8] = [
    "pulumi/pulumi-",
    "pulumi/",
    "pulumiverse/",
    "pulumi-resource-",
    "pulumi-",
    "pulumi_",
    "pulumiverse_",
    "pulumi.",
];
/// These may stand between a name and its version.
const FILLERS: &str = "provider plugin package sdk version versions release to at is -";
const OTHER_SOFTWARE: &str = "node nodejs node.js python go golang dotnet .net java npm yarn pnpm bun pip uv poetry sst \
    terraform tofu opentofu helm kubectl operator action typescript macos ubuntu debian alpine chart";

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Cli,
    Package(&'static str),
    Other,
}

pub fn read(words: &[Word]) -> Vec<Found> {
    let sentences = words.chunk_by(|_, next| !next.starts_sentence);
    let named = (0..words.len()).filter_map(|at| {
        let plugin = named_package(&words[at], words.get(at + 1))?.into();
        Some(words[at].shows(Event::Mentioned(Mentioned { plugin, found: None })))
    });
    sentences.flat_map(releases_in).chain(named).collect()
}

/// The versions that directly follow a name. Where a second version follows with no name of its own,
/// as in "aws 5.1.0 works but 5.4.1 fails", nothing shows which of the two is in use.
fn releases_in(sentence: &[Word]) -> Vec<Found> {
    let (mut found, mut subject) = (Vec::new(), None);
    let mut follows_release = false;
    for (at, word) in sentence.iter().enumerate() {
        let Some(version) = version_in(word) else {
            let mut rest = sentence[at + 1..].iter().filter(|it| !it.is_any(FILLERS));
            let is_of_version = rest.next().is_some_and(|it| version_in(it).is_some());
            let named = subject_in(word, sentence.get(at + 1), is_of_version);
            subject = named.or(subject.filter(|_| word.is_any(FILLERS)));
            continue;
        };
        if subject.is_none() && follows_release {
            found.pop();
        }
        let event = subject.take().filter(|_| !word.is_bound).and_then(|it| release(it, version));
        follows_release = event.is_some();
        found.extend(event.map(|event| word.shows(event)));
    }
    found
}

fn release(subject: Subject, found: Version) -> Option<Event> {
    match subject {
        Subject::Cli if matches!(found.major(), 2 | 3) => {
            Some(Event::CliInProse(CliInProse { found }))
        }
        Subject::Package(name) if catalogue::has_release(name, &found) => {
            Some(Event::Mentioned(Mentioned { plugin: name.into(), found: Some(found) }))
        }
        _ => None,
    }
}

fn version_in(word: &Word) -> Option<Version> {
    let numbers = word.lower.trim_start_matches('v').trim_end_matches('+');
    semver::Version::parse(numbers).ok().and_then(|_| Version::tolerant(numbers))
}

/// Many packages are named by a common word, which counts only in lower case and before a version.
fn subject_in(word: &Word, next: Option<&Word>, is_of_version: bool) -> Option<Subject> {
    let is_requirement = next.is_some_and(|it| it.after == b'=' || it.after == b'@');
    if let Some(name) = named_package(word, next) {
        Some(Subject::Package(name))
    } else if word.is_any("pulumi/pulumi") || word.is_any("pulumi") && is_requirement {
        // The core SDK.
        Some(Subject::Other)
    } else if !is_of_version {
        None
    } else if word.is_any("cli pulumi pulumi-cli") {
        Some(Subject::Cli)
    } else if word.is_any(OTHER_SOFTWARE) {
        Some(Subject::Other)
    } else if catalogue::has_package(word.text) {
        catalogue::spelling_of(word.text).map(Subject::Package)
    } else {
        catalogue::has_package(&word.lower).then_some(Subject::Other)
    }
}

/// As an SDK, in a type token, or before the word `provider`.
fn named_package(word: &Word, next: Option<&Word>) -> Option<&'static str> {
    let of_sdk = SDK_PREFIXES.iter().find_map(|prefix| word.lower.strip_prefix(prefix));
    let of_type = word.lower.split_once(':').filter(|(_, rest)| rest.contains(':')).map(|it| it.0);
    let is_provider = next.is_some_and(|it| it.is_any("provider plugin"));
    let name = of_sdk
        .or(of_type)
        .or(word.lower.strip_suffix(".provider"))
        .or(is_provider.then_some(&word.lower))?;
    let is_common = of_sdk.is_none()
        && of_type.is_none()
        && word.is_any("terraform local external package cloud");
    catalogue::spelling_of(name).filter(|_| !is_common)
}

#[cfg(test)]
mod tests {
    use crate::logs::read::of_sample;

    #[test]
    fn only_a_version_that_follows_a_name_is_a_release_in_use() {
        for (text, expected) in [
            ("We use @pulumi/aws 5.4.1 with Node 18.1.0.", "5.4.1"),
            ("pulumi-aws==5.4.1", "5.4.1"),
            ("With aws 5.1.0 it works, and 5.4.1 fails.", ""),
            ("After we moved pulumi-aws from 5.1.0 to 5.4.1, it fails.", ""),
            ("It works with pulumi-aws<6.0.0", ""),
            ("pulumi-aws >= 5.4.1", ""),
        ] {
            let found = of_sample(text).versions_of("aws");
            assert_eq!(
                found.first().map(ToString::to_string).unwrap_or_default(),
                expected,
                "{text}"
            );
        }
    }
}
