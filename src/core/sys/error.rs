//! What I/O errors mean, and words for them.

use std::io;

/// Whether it means that no file is there. On Windows none can be, under a name such as `a"b`.
pub fn is_absence(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory)
        || cfg!(windows) && error.kind() == InvalidFilename
}

/// An I/O error in words, without the system's number for it.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or directory".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
}
