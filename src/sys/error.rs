//! Words for I/O errors.

use std::io;

/// An I/O error in words, without the system's number for it.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file or directory".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
}
