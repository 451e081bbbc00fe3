//! Detects shims and symlinks: files that only run another program.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::core::MachinePath;
use crate::core::sys::HostSystem;
use crate::core::text::compile_bytes_regex;
use crate::plugins::facts::{Shim, ShimKind};

/// Shims are small, so a file of at least this many bytes is not searched for a shim target.
const MAX_SHIM_BYTES: u64 = 1 << 20;

pub fn detect_shim(host: &HostSystem, path: &MachinePath) -> Option<Shim> {
    let resolve_target = |target: &str| Some(path.parent().resolve(target, &host.platform));
    if let Some(target) = read_scoop_shim_file_target(host, path) {
        return Some(Shim { kind: ShimKind::Scoop, target: resolve_target(&target) });
    }
    let is_small = host.file_size(path).is_ok_and(|size| size < MAX_SHIM_BYTES);
    let bytes = if is_small {
        host.read_first_bytes(path, MAX_SHIM_BYTES).unwrap_or_default()
    } else {
        Vec::new()
    };
    if let Some(target) = parse_chocolatey_shim_target(&bytes) {
        return Some(Shim { kind: ShimKind::Chocolatey, target: resolve_target(&target) });
    }
    if let Some(target) = parse_scoop_batch_shim_target(&bytes)
        .filter(|t| MachinePath::is_absolute(t, &host.platform))
    {
        return Some(Shim { kind: ShimKind::Scoop, target: resolve_target(&target) });
    }
    if bytes.starts_with(b"#!") && memmem::find(&bytes, b"# asdf-plugin: ").is_some() {
        return Some(Shim {
            kind: ShimKind::Asdf,
            target: resolve_asdf_shim_target(host, path, &bytes),
        });
    }
    if !host.is_link(path) {
        return None;
    }
    let target = host.real_path(path)?;
    Some(match target.file_name() {
        "mise" | "mise.exe" => Shim { kind: ShimKind::Mise, target: None },
        _ => Shim { kind: ShimKind::Link, target: Some(target) },
    })
}

/// Reads the target of a Scoop shim `NAME.exe` from the `NAME.shim` file next to it.
fn read_scoop_shim_file_target(host: &HostSystem, path: &MachinePath) -> Option<String> {
    if !host.platform.is_windows() {
        return None;
    }
    let (stem, _) = path.file_name().rsplit_once('.')?;
    let text = host.read_text(&path.parent().join(&format!("{stem}.shim"))).ok()?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let (_, target) = settings.find(|(key, _)| key.trim() == "path")?;
    Some(target.trim().trim_matches('"').into())
}

fn parse_scoop_batch_shim_target(bytes: &[u8]) -> Option<String> {
    let line = bytes.strip_prefix(b"@rem ")?.split(|&byte| byte == b'\n').next()?;
    Some(String::from_utf8_lossy(line).trim().into())
}

/// Reads the path of the program that a Chocolatey shim runs.
///
/// The shim is a .NET executable, and the path is the string literal stored just before the "Cannot
/// find file at" message. .NET stores a literal as a length, UTF-16 text and one flag byte. So the
/// start of the path is found by searching backwards for a matching length.
pub fn parse_chocolatey_shim_target(bytes: &[u8]) -> Option<String> {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    memmem::find(bytes.strip_prefix(b"MZ")?, &utf16("shimgen"))?;
    let message = memmem::find(bytes, &utf16("Cannot find file at '"))?;
    // Two or three bytes separate the path from the "Cannot find file at" text: the flag byte that
    // ends the path's string literal, then the length of that text, which takes one or two bytes.
    [2, 3].into_iter().find_map(|bytes_between| {
        let before = &bytes[..message.checked_sub(bytes_between)?];
        (8..=before.len().min(2048)).step_by(2).find_map(|length| {
            let (head, text) = before.split_at(before.len() - length);
            let stored = length as u16 + 1;
            let long = (stored | 0x8000).to_be_bytes();
            let earlier = head.strip_suffix(&long[usize::from(stored < 0x80)..]);
            let is_start = matches!(earlier, Some([.., 0 | 1]));
            let units = text.chunks_exact(2).map(|unit| u16::from_le_bytes([unit[0], unit[1]]));
            let text = is_start.then(|| String::from_utf16(&units.collect::<Vec<_>>()).ok())??;
            text.to_lowercase().ends_with(".exe").then_some(text)
        })
    })
}

/// Returns the path of the program that an asdf shim runs. The path is known only if exactly one
/// installed version provides the program.
fn resolve_asdf_shim_target(
    host: &HostSystem,
    path: &MachinePath,
    script: &[u8],
) -> Option<MachinePath> {
    static ASDF_PLUGIN_COMMENT: LazyLock<Regex> =
        LazyLock::new(|| compile_bytes_regex(r"# asdf-plugin: (\S+) (\S+)"));
    let candidates: Vec<_> = ASDF_PLUGIN_COMMENT.captures_iter(script).collect();
    let [only] = &candidates[..] else { return None };
    let installs = path.parent().parent().join("installs");
    let root = installs.join(str::from_utf8(&only[1]).ok()?).join(str::from_utf8(&only[2]).ok()?);
    [root.join("bin"), root]
        .map(|dir| dir.join(path.file_name()))
        .into_iter()
        .find(|f| host.is_file(f))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fake_chocolatey_shim(strings: &[&str]) -> Vec<u8> {
        let mut bytes = b"MZ\0".to_vec();
        for text in strings {
            let length = text.encode_utf16().count() as u16 * 2 + 1;
            bytes.extend(&(length | 0x8000).to_be_bytes()[usize::from(length < 0x80)..]);
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes).chain([0]));
        }
        bytes
    }

    proptest! {
        #![proptest_config(crate::core::proptest_config(256))]

        #[test]
        fn the_target_is_read_from_old_and_new_chocolatey_shims(stem in "[a-zé日\\\\. -]{2,150}", older: bool) {
            let target = format!("{stem}.exe");
            let message = format!("Cannot find file at '{}' (", if older { "{0}" } else { &target });
            prop_assert_eq!(parse_chocolatey_shim_target(&fake_chocolatey_shim(&["shimgen-noop", &target, &message])), Some(target));
        }

        #[test]
        fn a_damaged_shim_does_not_panic(cut in 0..120_usize, at in 0..120_usize, byte: u8) {
            let mut bytes = fake_chocolatey_shim(&["shimgen", "a\\b.exe", "Cannot find file at '{0}' (in a longer message)"]);
            bytes[at] = byte;
            prop_assert!(parse_chocolatey_shim_target(&bytes[..cut]).is_none_or(|t| t.to_lowercase().ends_with(".exe")));
        }
    }
}
