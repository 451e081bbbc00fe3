//! The runtime and the platform, where a text only mentions them.

use super::words::{Found, Word};
use crate::logs::facts::{Event, PlatformInProse, Runtime};

const RUNTIMES: &str = "nodejs python go dotnet java yaml bun";
/// By runtime: words that name it, and parts of paths that only its programs have.
const SIGNS: [(&str, &str, &str); 5] = [
    (
        "nodejs",
        "typescript javascript node.js nodejs npm yarn pnpm",
        "node_modules package.json index.ts",
    ),
    ("python", "python pip poetry traceback", "site-packages __main__.py requirements.txt"),
    ("dotnet", "dotnet .net c# f# nuget", ".csproj .fsproj program.cs"),
    ("go", "golang go.mod", "go.sum"),
    ("java", "java maven gradle kotlin", "pom.xml"),
];

pub fn read(words: &[Word]) -> Vec<Found> {
    runtime(words).into_iter().chain(platform(words)).collect()
}

fn runtime(words: &[Word]) -> Option<Found> {
    let stated = words.windows(2).find_map(|pair| {
        let is_stated = pair[0].is_any("runtime language") && pair[1].is_any(RUNTIMES);
        let is_listed = pair[0].is_any(RUNTIMES) && pair[1].is_any("unknown program");
        is_stated.then_some(&pair[1]).or(is_listed.then_some(&pair[0])).map(|it| (it, &*it.lower))
    });
    let (word, name) = stated.or_else(|| {
        words.iter().find_map(|word| {
            let is_in_path = |parts: &str| parts.split(' ').any(|part| word.lower.contains(part));
            let sign =
                SIGNS.iter().find(|(_, names, parts)| word.is_any(names) || is_in_path(parts))?;
            Some((word, sign.0))
        })
    })?;
    Some(word.shows(Event::Runtime(Runtime { name: name.into() })))
}

fn platform(words: &[Word]) -> Option<Found> {
    words.windows(2).find_map(|pair| {
        let is_apple_silicon = pair[0].is_any("apple") && pair[1].is_any("silicon m1 m2 m3 m4")
            || pair[0].is_any("m1 m2 m3 m4 arm") && pair[1].starts_with_any("mac");
        let (os, arch) = if is_apple_silicon {
            ("darwin", "arm64")
        } else {
            pair[1].lower.split_once(['-', '_', '/'])?
        };
        let is_known =
            matches!(os, "linux" | "darwin" | "windows") && matches!(arch, "amd64" | "arm64");
        is_known.then(|| {
            pair[1]
                .shows(Event::PlatformInProse(PlatformInProse { os: os.into(), arch: arch.into() }))
        })
    })
}
