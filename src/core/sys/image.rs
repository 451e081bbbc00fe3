//! Recognises screenshots, which people send in place of a log.

pub const NOT_READ: &str =
    "it is an image, and stackscan reads only text; copy the text that it shows";

/// Whether a file starts as a PNG, JPEG, GIF, WebP or HEIC image does.
pub fn is_image(head: &[u8]) -> bool {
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
