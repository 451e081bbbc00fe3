//! The operating system and general file formats. Only readers use this layer.

pub mod decode;
mod disk;
pub mod process;
pub mod yaml;

pub use disk::Disk;

use std::io::{self, Write};
use std::path::Path;

/// Writes the whole file or leaves what was there.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let mut file = tempfile::NamedTempFile::new_in(directory.unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// An I/O error in words, without the system's number for it.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or directory".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
}
