//! Detects a file's type from its first bytes. Every command classifies its inputs here.

use std::io::{self, Cursor, Read};

use crate::core::sys::archive;
use crate::core::sys::decode::{Stream, decompress_and_decode};
use crate::state::read::detect;

const TYPE_DETECTION_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum FileType {
    Archive(archive::ArchiveFormat),
    /// The file starts like an export or a checkpoint.
    State,
    /// An image. Images are detected because people sometimes pass a screenshot instead of a log.
    Image,
    Binary,
    /// The file starts like JSON, but not like a state.
    OtherJson,
    /// Text that does not start like a state or like other JSON, such as a log. A state may still
    /// appear later in the file. `starts_with_brace` is true if the text starts with `{` but does
    /// not continue like JSON.
    Text {
        starts_with_brace: bool,
    },
}

/// Returns the file's type, and a stream of the whole file, decompressed and decoded.
pub fn detect_file_type(source: Stream<'_>) -> io::Result<(FileType, Stream<'_>)> {
    let mut rest = decompress_and_decode(source)?;
    let mut head = Vec::with_capacity(TYPE_DETECTION_BYTES);
    rest.by_ref().take(TYPE_DETECTION_BYTES as u64).read_to_end(&mut head)?;
    let file_type = match archive::detect_archive_format(&head) {
        Some(format) => FileType::Archive(format),
        None if detect::starts_like_state_file(&head) => FileType::State,
        None if is_image(&head) => FileType::Image,
        None if head.contains(&0) => FileType::Binary,
        None if detect::is_json_but_not_state(&head) => FileType::OtherJson,
        None => FileType::Text { starts_with_brace: head.trim_ascii_start().starts_with(b"{") },
    };
    Ok((file_type, Box::new(Cursor::new(head).chain(rest))))
}

/// Whether the bytes are the start of a PNG, JPEG, GIF, WebP or HEIC image.
fn is_image(head: &[u8]) -> bool {
    let signatures: [(usize, &[u8]); 6] = [
        (0, b"\x89PNG\r\n"),
        (0, b"\xff\xd8\xff"),
        (0, b"GIF87a"),
        (0, b"GIF89a"),
        (8, b"WEBPVP8"),
        (4, b"ftypheic"),
    ];
    let has = |(offset, bytes): &(usize, &[u8])| {
        head.get(*offset..).is_some_and(|it| it.starts_with(bytes))
    };
    signatures.iter().any(has)
}
