//! Tells from the start of a file what kind of file it is.

use std::io::{self, Cursor, Read};

use super::archive;
use super::decode::{Stream, decode};

const HEAD: usize = 4096;

pub const IMAGE_NOT_READ: &str =
    "it is an image, and stackscan reads only text; copy the text that it shows";

#[derive(Clone, Copy)]
pub enum Form {
    Archive(archive::Format),
    /// People send screenshots in place of a log.
    Image,
    Binary,
    Text,
}

/// A file that is decompressed and decoded, and whose start has been read.
pub struct Peeked<'a> {
    pub head: Vec<u8>,
    rest: Stream<'a>,
}

impl<'a> Peeked<'a> {
    pub fn of(source: Stream<'a>) -> io::Result<Self> {
        let (mut rest, mut head) = (decode(source)?, Vec::with_capacity(HEAD));
        rest.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
        Ok(Self { head, rest })
    }

    pub fn form(&self) -> Form {
        match archive::format(&self.head) {
            Some(format) => Form::Archive(format),
            None if is_image(&self.head) => Form::Image,
            None if self.head.contains(&0) => Form::Binary,
            None => Form::Text,
        }
    }

    pub fn whole(self) -> Stream<'a> {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }
}

/// Whether a file starts as a PNG, JPEG, GIF, WebP or HEIC image does.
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
