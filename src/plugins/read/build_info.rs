//! The version that a Go plugin will report, from the linker flags in its build info.

use memchr::memmem;

use crate::core::Version;

const MAGIC: &[u8] = b"\xff Go buildinf:";
const HEADER: usize = 32;
/// The flag for strings that follow the header, which Go sets from 1.18.
const INLINE_STRINGS: u8 = 2;
/// The module text has a marker of this length at each end.
const FRAME: usize = 16;

/// Pulumi's own hosts take their version from outside their module.
const HOST_SYMBOLS: [&str; 2] = [
    "github.com/pulumi/pulumi/pkg/v3/version.Version",
    "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
];

#[derive(Debug, PartialEq)]
pub enum Stamp {
    Version(Version),
    /// No linker flag sets it, so it is most likely empty.
    Missing,
    /// Why it cannot be told.
    Hidden(&'static str),
}

pub fn stamp(section: &[u8], is_language_host: bool) -> Stamp {
    let Some(text) = module_text(section) else {
        return Stamp::Hidden("it has no Go build info that records one");
    };
    let field = |prefix: &str| text.lines().find_map(|line| line.strip_prefix(prefix));
    let module = field("mod\t").and_then(|rest| rest.split('\t').next());
    let Some(flags) = field("build\t-ldflags=") else {
        return if field("build\t-trimpath=") == Some("true") {
            Stamp::Hidden("it was built with -trimpath, which hides it")
        } else if field("build\t").is_none() {
            Stamp::Hidden("its build recorded no linker flags")
        } else {
            Stamp::Missing
        };
    };
    // A Go quoted string is close enough to JSON's for flags.
    let flags = serde_json::from_str(flags).unwrap_or_else(|_| flags.to_owned());
    let words = shlex::split(&flags).unwrap_or_default();
    let mut stamp = Stamp::Missing;
    for (symbol, value) in assignments(&words) {
        let is_own = module.is_none_or(|module| lies_under(symbol, module));
        if is_own && symbol.ends_with("/version.Version")
            || is_language_host && HOST_SYMBOLS.contains(&symbol)
        {
            stamp = match Version::tolerant(value) {
                Some(version) => Stamp::Version(version),
                None if value.is_empty() => Stamp::Missing,
                None => Stamp::Hidden("its linker flags set something that is no version"),
            };
        } else if stamp == Stamp::Missing
            && (is_own || symbol.starts_with("main."))
            && symbol.to_lowercase().ends_with(".version")
        {
            stamp = Stamp::Hidden("its linker flags set a version in an unusual place");
        }
    }
    stamp
}

/// The `symbol=value` of each `-X`.
fn assignments(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    previous.zip(words).filter_map(|(previous, word)| {
        let assignment = word.strip_prefix("-X=").or((previous == "-X").then_some(word))?;
        assignment.split_once('=')
    })
}

/// `example.com/a/v4/pkg` is in another module than `example.com/a`, and the linker ignores it.
fn lies_under(symbol: &str, module: &str) -> bool {
    let Some(rest) = symbol.strip_prefix(module).filter(|rest| rest.starts_with(['/', '.'])) else {
        return false;
    };
    let next = rest[1..].split('/').next().unwrap_or_default();
    next.strip_prefix('v').is_none_or(|major| major.parse::<u32>().is_err())
}

fn module_text(section: &[u8]) -> Option<&str> {
    memmem::find_iter(section, MAGIC).filter(|at| at % 16 == 0).find_map(|at| {
        let (header, rest) = section[at..].split_at_checked(HEADER)?;
        if header[15] & INLINE_STRINGS == 0 {
            return None;
        }
        let (_go_version, rest) = length_prefixed(rest)?;
        let (framed, _) = length_prefixed(rest)?;
        str::from_utf8(framed.get(FRAME..framed.len().checked_sub(FRAME)?)?).ok()
    })
}

/// Bytes behind an unsigned varint length, as in build info and protobuf, and what follows them.
fn length_prefixed(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let width = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
    let length =
        bytes[..width].iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
    bytes[width..].split_at_checked(length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn section(module: &str, setting: &str) -> Vec<u8> {
        let frame = "#".repeat(FRAME);
        let text = format!(
            "{frame}mod\t{module}\t(devel)\t\nbuild\t-compiler=gc\nbuild\t{setting}\n{frame}"
        );
        let length = [text.len() as u8 | 0x80, (text.len() >> 7) as u8];
        [MAGIC, &[8, INLINE_STRINGS], &[0; 16], b"\x04go1.", &length, text.as_bytes()].concat()
    }

    fn of_flags(module: &str, flags: &str) -> Stamp {
        stamp(&section(module, &format!("-ldflags={flags:?}")), false)
    }

    #[test]
    fn the_flag_under_the_module_is_the_version() {
        let flags = "-s -X up/version.ProviderVersion=9.0.0 -X=a/v5/pkg/version.Version=v5.1.0";
        assert_eq!(of_flags("a/v5", flags), Stamp::Version(Version::new(5, 1, 0)));
    }

    #[test]
    fn a_flag_for_another_major_version_has_no_effect() {
        for module in ["a", "a/v5"] {
            assert_eq!(of_flags(module, "-X a/v4/pkg/version.Version=v5.1.0"), Stamp::Missing);
        }
    }

    #[test]
    fn trimpath_and_unusual_symbols_are_unknown_not_empty() {
        assert!(matches!(stamp(&section("a", "-trimpath=true"), false), Stamp::Hidden(_)));
        assert!(matches!(of_flags("a", "-X 'main.version=1.0.0'"), Stamp::Hidden(_)));
    }

    #[test]
    fn a_language_host_has_the_version_of_the_cli() {
        let host = section("host", &format!("-ldflags=\"-X {}=v3.109.0\"", HOST_SYMBOLS[0]));
        assert_eq!(stamp(&host, true), Stamp::Version(Version::new(3, 109, 0)));
        assert_eq!(stamp(&host, false), Stamp::Missing);
    }

    proptest! {
        #![proptest_config(crate::core::seeded(512))]

        #[test]
        fn damage_before_the_flags_never_changes_the_version(at in 0..70_usize, byte: u8, cut in 0..400_usize) {
            let mut bytes = section("a", "-ldflags=\"-X a/version.Version=1.2.3\"");
            bytes[at] = byte;
            bytes.truncate(cut);
            if let Stamp::Version(version) = stamp(&bytes, false) {
                prop_assert_eq!(version, Version::new(1, 2, 3));
            }
        }
    }
}
