//! Writes and removes output files, without overwriting a file that was read as an input.

use std::io::{self, BufWriter, ErrorKind, Read};
use std::path::Path;

use same_file::Handle;

use super::temporary;
use crate::core::sys::opened::OpenedFiles;

pub fn write(path: &Path, content: &mut dyn Read, opened: &OpenedFiles) -> io::Result<()> {
    if let Some(why) = reason_not_to_replace(path, opened)? {
        return Err(io::Error::new(ErrorKind::InvalidInput, why));
    }
    log::debug!("writing {}", path.display());
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let create = || tempfile::NamedTempFile::new_in(directory.unwrap_or(Path::new(".")));
    // Keep only the error kind, because tempfile's message would include the temporary file's name.
    let (mut file, _cleanup_guard) =
        temporary::create_and_register_temporary_path(create).map_err(|error| error.kind())?;
    let mut buffered = BufWriter::with_capacity(1 << 20, file.as_file_mut());
    io::copy(content, &mut buffered)?;
    buffered.into_inner()?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub fn remove_regular_file_unless_input(path: &Path, opened: &OpenedFiles) -> io::Result<bool> {
    if !path.is_file() || reason_not_to_replace(path, opened)?.is_some() {
        return Ok(false);
    }
    std::fs::remove_file(path).map(|()| true)
}

fn reason_not_to_replace(path: &Path, opened: &OpenedFiles) -> io::Result<Option<&'static str>> {
    let existing = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    Ok(if path.is_file() && was_read_as_input(path, opened) {
        Some("it is one of this command's inputs, and would be overwritten")
    } else if existing.is_symlink() {
        Some("it is a symlink, and writing the output would replace the link")
    } else if !existing.is_file() {
        Some("it is not a regular file")
    } else if opened.matches_size_of_piped_input(existing.len()) {
        Some("it has the same size as the piped input, so it may be the same file")
    } else {
        None
    })
}

/// Whether the file was read as an input. Compares file identity rather than names, which detects
/// both symbolic and hard links.
fn was_read_as_input(path: &Path, opened: &OpenedFiles) -> bool {
    // If the file cannot be opened to get its identity, compare canonical paths instead, because
    // even an unreadable file may have been passed as an input.
    let Ok(target) = Handle::from_path(path) else {
        let real = path.canonicalize().ok();
        return opened.paths().iter().any(|read| read.canonicalize().ok() == real);
    };
    // Only compare regular files, because opening a pipe a second time would block.
    let files = opened.paths().into_iter().filter(|read| read.is_file());
    files.map(Handle::from_path).chain([Handle::stdin()]).flatten().any(|read| read == target)
}
