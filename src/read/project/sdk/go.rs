//! Go modules, from `go.mod` and whichever copies of them are on disk.

use super::program::Program;
use super::record::Record;
use crate::base::{MachinePath, Version};

#[derive(Debug, Default, PartialEq)]
pub struct GoMod<'a> {
    /// Module paths with their versions.
    requires: Vec<(&'a str, &'a str)>,
    /// The words on each side of `=>`.
    replaces: Vec<(Vec<&'a str>, Vec<&'a str>)>,
}

pub fn read(program: &mut Program) {
    let Some(file) = program.nearest(&["go.mod"]) else {
        return program.unknown("no go.mod was found");
    };
    let Some(text) = program.parse(&file, |text| parse(text).map(|_| text.to_owned())) else {
        return;
    };
    let go_mod = parse(&text).unwrap_or_default();
    for &(module, version) in go_mod.requires.iter().filter(|(module, _)| module.contains("pulumi"))
    {
        let replaces = |old: &[&str]| old == [module] || old == [module, version];
        let replacement =
            go_mod.replaces.iter().find(|(old, _)| replaces(old)).map(|(_, new)| &new[..]);
        let (source, version) = match replacement {
            Some(&[directory]) => {
                (Some(file.parent().resolve(directory, &program.host.platform)), version)
            }
            Some(&[other, version]) => (in_module_cache(program, other, version), version),
            _ => (in_module_cache(program, module, version), version),
        };
        let vendored = file.parent().join("vendor").resolve(module, &program.host.platform);
        let record =
            [vendored].into_iter().chain(source).find_map(|directory| record(program, &directory));
        match (record, plugin_name(module)) {
            (Some(record), name) => program.add(record.sdk(name, release_of(version), &file)),
            (None, Some(name)) => program.guess(name, release_of(version), &file),
            (None, None) => {}
        }
    }
}

pub fn parse(text: &str) -> Result<GoMod<'_>, String> {
    let mut go_mod = GoMod::default();
    // The verb of the block that is open, and its line.
    let mut block = None;
    for (index, line) in text.lines().enumerate() {
        let code = line.split("//").next().unwrap_or_default();
        let mut words: Vec<_> =
            code.split_whitespace().map(|word| word.trim_matches('"')).collect();
        if let Some((verb, _)) = block
            && !words.is_empty()
            && words != [")"]
        {
            words.insert(0, verb);
        }
        match words[..] {
            [")"] => block = None,
            [verb, "("] => block = Some((verb, index + 1)),
            ["require", module, version] => go_mod.requires.push((module, version)),
            ["require", "()"] => {}
            ["require", ..] => {
                return Err(format!(
                    "line {}: a requirement needs a module and a version",
                    index + 1
                ));
            }
            ["replace", ref rest @ ..] => {
                let mut sides = rest.split(|word| *word == "=>").map(<[_]>::to_vec);
                go_mod.replaces.extend(sides.next().zip(sides.next()));
            }
            _ => {}
        }
    }
    block.map_or(Ok(go_mod), |(_, line)| Err(format!("line {line}: the block is never closed")))
}

fn in_module_cache(program: &Program, module: &str, version: &str) -> Option<MachinePath> {
    let host = program.host;
    let cache =
        host.non_empty_variable("GOMODCACHE").map(|cache| host.absolute(cache)).or_else(|| {
            let gopath = host.non_empty_variable("GOPATH").map(|gopath| host.absolute(gopath));
            Some(
                gopath
                    .or(host.home_variable().map(|home| home.join("go")))?
                    .join("pkg")
                    .join("mod"),
            )
        })?;
    let escape = |c: char| {
        if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() }
    };
    Some(cache.resolve(
        &format!("{module}@{version}").chars().map(escape).collect::<String>(),
        &host.platform,
    ))
}

fn record(program: &mut Program, module: &MachinePath) -> Option<Record> {
    let below = |dir: &MachinePath| -> Vec<_> {
        program.host.names(dir).unwrap_or_default().iter().map(|name| dir.join(name)).collect()
    };
    let places =
        [vec![module.clone(), module.join("go")], below(&module.join("go")), below(module)];
    places.concat().iter().find_map(|place| program.json(&place.join("pulumi-plugin.json")))
}

/// `github.com/<owner>/pulumi-<name>/sdk`, or a service of the split Azure SDK.
fn plugin_name(module: &str) -> Option<&str> {
    let mut segments = module.split('/').skip(2);
    match segments.next()?.strip_prefix("pulumi-")? {
        "azure-native-sdk" => Some("azure-native"),
        name => (segments.next() == Some("sdk")).then_some(name),
    }
}

/// A pseudo-version stands for the release before it.
pub fn release_of(version: &str) -> Option<Version> {
    let version = version.trim_end_matches("+incompatible");
    let is_hash =
        |part: &str| part.len() == 12 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let Some((rest, _)) = version.rsplit_once('-').filter(|(_, last)| is_hash(last)) else {
        return Version::tolerant(version);
    };
    if let Some((prerelease, _)) = rest.rsplit_once(".0.").filter(|(start, _)| start.contains('-'))
    {
        return Version::tolerant(prerelease);
    }
    let (minor, patch) = rest.split_once("-0.")?.0.rsplit_once('.')?;
    Version::tolerant(&format!("{minor}.{}", patch.parse::<u64>().ok()?.checked_sub(1)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pseudo_version_is_the_release_before_it() {
        let release = |text| release_of(text).map(|version| version.to_string());
        assert_eq!(release("v6.1.1-0.20240101000000-0123456789ab").unwrap(), "6.1.0");
        assert_eq!(release("v7.0.0-rc.1.0.20240101000000-0123456789ab").unwrap(), "7.0.0-rc.1");
        assert_eq!(release("v0.0.0-20240101000000-0123456789ab"), None);
    }
}
