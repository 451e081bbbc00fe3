//! Determines which version a Go plugin will report to Pulumi, by reading the linker flags in the
//! binary's build info.

use memchr::memmem;

use crate::core::{MaybeKnown, Version};

const BUILD_INFO_MAGIC: &[u8] = b"\xff Go buildinf:";
const BUILD_INFO_HEADER_LEN: usize = 32;
/// A flag in the Go build info header which says that the strings directly follow the header. Go
/// 1.18 and later set the flag.
const INLINE_STRINGS_FLAG: u8 = 2;
/// The length of the marker bytes that Go writes before and after the module info.
const MODULE_INFO_MARKER_LEN: usize = 16;

/// The Go variables that store the version of a Pulumi language host. They are listed here because
/// they are defined outside the language host's own Go module.
const LANGUAGE_HOST_VERSION_SYMBOLS: [&str; 2] = [
    "github.com/pulumi/pulumi/pkg/v3/version.Version",
    "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
];

/// Returns the version that linker flags set in a Go binary. `Known::Is(None)` means that no flag
/// sets the version, so the plugin most likely reports an empty version.
pub fn version_from_linker_flags(
    section: &[u8],
    is_language_host: bool,
) -> MaybeKnown<Option<Version>> {
    let Some(text) = read_go_module_info(section) else {
        return MaybeKnown::unknown("the binary has no Go build info that records a version");
    };
    let field = |prefix: &str| text.lines().find_map(|line| line.strip_prefix(prefix));
    let module = field("mod\t").and_then(|rest| rest.split('\t').next());
    let Some(flags) = field("build\t-ldflags=") else {
        return if field("build\t-trimpath=") == Some("true") {
            MaybeKnown::unknown("the binary was built with `-trimpath`, which hides the version")
        } else if field("build\t").is_none() {
            MaybeKnown::unknown(
                "the binary's Go build info has no linker flags to read the version from",
            )
        } else {
            MaybeKnown::Is(None)
        };
    };
    // Unquote the linker flags as a JSON string. Go's string quoting is close enough to JSON's.
    let flags = serde_json::from_str(flags).unwrap_or_else(|_| flags.to_owned());
    let words = shlex::split(&flags).unwrap_or_default();
    let mut linker_version = MaybeKnown::Is(None);
    for (symbol, value) in parse_linker_symbol_assignments(&words) {
        let is_own_symbol = module.is_none_or(|module| is_symbol_in_module(symbol, module));
        if is_own_symbol && symbol.ends_with("/version.Version")
            || is_language_host && LANGUAGE_HOST_VERSION_SYMBOLS.contains(&symbol)
        {
            linker_version = match Version::parse_tolerant(value) {
                Some(version) => MaybeKnown::Is(Some(version)),
                None if value.is_empty() => MaybeKnown::Is(None),
                None => MaybeKnown::unknown("the binary's linker flags set an invalid version"),
            };
        } else if linker_version == MaybeKnown::Is(None)
            && (is_own_symbol || symbol.starts_with("main."))
            && symbol.to_lowercase().ends_with(".version")
        {
            linker_version = MaybeKnown::unknown(
                "the binary's linker flags set a version in a non-standard variable",
            );
        }
    }
    linker_version
}

/// Returns the symbol and value of each `-X symbol=value` linker flag.
fn parse_linker_symbol_assignments(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    previous.zip(words).filter_map(|(previous, word)| {
        let assignment = word.strip_prefix("-X=").or((previous == "-X").then_some(word))?;
        assignment.split_once('=')
    })
}

/// Whether the Go symbol `symbol` belongs to `module`. A major version suffix makes a different
/// module, so `example.com/a/v4/pkg` is not in `example.com/a`. This matters because the linker
/// ignores an `-X symbol=value` flag whose symbol has the wrong suffix, so that flag does not set
/// the plugin's version.
fn is_symbol_in_module(symbol: &str, module: &str) -> bool {
    let Some(rest) = symbol.strip_prefix(module).filter(|rest| rest.starts_with(['/', '.'])) else {
        return false;
    };
    let next = rest[1..].split('/').next().unwrap_or_default();
    next.strip_prefix('v').is_none_or(|major| major.parse::<u32>().is_err())
}

fn read_go_module_info(section: &[u8]) -> Option<&str> {
    memmem::find_iter(section, BUILD_INFO_MAGIC).filter(|at| at % 16 == 0).find_map(|at| {
        let (header, rest) = section[at..].split_at_checked(BUILD_INFO_HEADER_LEN)?;
        if header[15] & INLINE_STRINGS_FLAG == 0 {
            return None;
        }
        let (_go_version, rest) = read_length_prefixed_bytes(rest)?;
        let (framed, _) = read_length_prefixed_bytes(rest)?;
        str::from_utf8(
            framed
                .get(MODULE_INFO_MARKER_LEN..framed.len().checked_sub(MODULE_INFO_MARKER_LEN)?)?,
        )
        .ok()
    })
}

/// Reads a byte string that is prefixed with its length as an unsigned varint. Returns the string
/// and the remaining bytes.
fn read_length_prefixed_bytes(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let width = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
    let length =
        bytes[..width].iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
    bytes[width..].split_at_checked(length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn build_info_section(module: &str, setting: &str) -> Vec<u8> {
        let frame = "#".repeat(MODULE_INFO_MARKER_LEN);
        let text = format!(
            "{frame}mod\t{module}\t(devel)\t\nbuild\t-compiler=gc\nbuild\t{setting}\n{frame}"
        );
        let length = [text.len() as u8 | 0x80, (text.len() >> 7) as u8];
        [
            BUILD_INFO_MAGIC,
            &[8, INLINE_STRINGS_FLAG],
            &[0; 16],
            b"\x04go1.",
            &length,
            text.as_bytes(),
        ]
        .concat()
    }

    fn version_from_flags(module: &str, flags: &str) -> MaybeKnown<Option<Version>> {
        version_from_linker_flags(
            &build_info_section(module, &format!("-ldflags={flags:?}")),
            false,
        )
    }

    #[test]
    fn the_version_comes_from_the_linker_flag_for_the_plugins_own_module() {
        let flags = "-s -X up/version.ProviderVersion=9.0.0 -X=a/v5/pkg/version.Version=v5.1.0";
        assert_eq!(version_from_flags("a/v5", flags), MaybeKnown::Is(Some(Version::new(5, 1, 0))));
    }

    #[test]
    fn a_flag_for_another_major_version_has_no_effect() {
        for module in ["a", "a/v5"] {
            assert_eq!(
                version_from_flags(module, "-X a/v4/pkg/version.Version=v5.1.0"),
                MaybeKnown::Is(None)
            );
        }
    }

    #[test]
    fn the_version_is_unknown_with_trimpath_or_a_non_standard_variable() {
        assert!(matches!(
            version_from_linker_flags(&build_info_section("a", "-trimpath=true"), false),
            MaybeKnown::Unknown(_)
        ));
        assert!(matches!(
            version_from_flags("a", "-X 'main.version=1.0.0'"),
            MaybeKnown::Unknown(_)
        ));
    }

    #[test]
    fn a_language_host_has_the_version_of_the_cli() {
        let host = build_info_section(
            "host",
            &format!("-ldflags=\"-X {}=v3.109.0\"", LANGUAGE_HOST_VERSION_SYMBOLS[0]),
        );
        assert_eq!(
            version_from_linker_flags(&host, true),
            MaybeKnown::Is(Some(Version::new(3, 109, 0)))
        );
        assert_eq!(version_from_linker_flags(&host, false), MaybeKnown::Is(None));
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(512))]

        #[test]
        fn corrupt_build_info_never_gives_a_wrong_version(at in 0..70_usize, byte: u8, cut in 0..400_usize) {
            let mut bytes = build_info_section("a", "-ldflags=\"-X a/version.Version=1.2.3\"");
            bytes[at] = byte;
            bytes.truncate(cut);
            if let MaybeKnown::Is(Some(version)) = version_from_linker_flags(&bytes, false) {
                prop_assert_eq!(version, Version::new(1, 2, 3));
            }
        }
    }
}
