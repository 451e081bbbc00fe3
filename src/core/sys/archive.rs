//! Reads a zip or a tar as the directory that it holds, with nothing written to disk.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::decode::MAX_DECOMPRESSED;
use super::memory::InMemory;

const MAX_ENTRIES: usize = 100_000;
const MAX_HELD: u64 = 1 << 30;
/// A smaller member is not worth packing.
const SMALL: u64 = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Zip,
    Tar,
    /// One that is not read, such as 7z.
    Other,
}

/// `head` is already decompressed, so this finds a tar.gz too.
pub fn format(head: &[u8]) -> Option<Format> {
    let has_at =
        |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|it| it.starts_with(magic));
    let others: [&[u8]; 4] =
        [b"\xfd7zXZ\0", b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18"];
    let is_bzip2 = has_at(0, b"BZh") && has_at(4, b"1AY&SY");
    if has_at(0, b"PK\x03\x04") {
        Some(Format::Zip)
    } else if has_at(257, b"ustar\0") || has_at(257, b"ustar  \0") {
        Some(Format::Tar)
    } else {
        (is_bzip2 || others.iter().any(|magic| has_at(0, magic))).then_some(Format::Other)
    }
}

pub struct Archive {
    /// The members, below `root`.
    pub files: InMemory,
    pub root: PathBuf,
    /// The members that are links or devices.
    pub not_files: Vec<PathBuf>,
    /// Why the rest could not be read. What came before is in `files`.
    pub fault: Option<String>,
}

/// Each member streams by once, and is held packed, as every reader unpacks gzip by itself.
pub fn read(source: impl Read, format: Format, root: &Path) -> Archive {
    let mut members =
        Members { root, files: Vec::new(), not_files: Vec::new(), entries: 0, read: 0, held: 0 };
    let outcome = match format {
        Format::Zip => members.add_zip(source),
        Format::Tar => members.add_tars(BufReader::new(source)),
        Format::Other => {
            Err(Fault::Said("it is an archive of a kind that is not read; unpack it first"))
        }
    };
    let fault = outcome.and_then(|()| members.check_names()).err().map(|fault| match fault {
        Fault::Said(why) => why.into(),
        Fault::Damaged => {
            "the archive is cut short or damaged, or passes the limit of 4 GiB; copy it again"
                .into()
        }
    });
    Archive {
        files: InMemory::new(members.files),
        root: root.into(),
        not_files: members.not_files,
        fault,
    }
}

enum Fault {
    Said(&'static str),
    Damaged,
}

impl From<io::Error> for Fault {
    fn from(_: io::Error) -> Self {
        Self::Damaged
    }
}

impl From<zip::result::ZipError> for Fault {
    fn from(error: zip::result::ZipError) -> Self {
        match error {
            zip::result::ZipError::Io(_) | zip::result::ZipError::InvalidArchive(_) => {
                Self::Damaged
            }
            _ => UNSUPPORTED,
        }
    }
}

struct Members<'a> {
    root: &'a Path,
    files: Vec<(PathBuf, Vec<u8>)>,
    not_files: Vec<PathBuf>,
    entries: usize,
    read: u64,
    held: u64,
}

const TOO_LARGE: Fault =
    Fault::Said("the archive passes the limit of 1 GiB packed; unpack it first");
const UNSUPPORTED: Fault = Fault::Said(
    "the archive is encrypted, or compressed by a method other than deflate, such as bzip2; unpack it first",
);
const SAME_NAME: Fault = Fault::Said(
    "the archive has several members with one name, and only the last was read; unpack them under \
     different names",
);

impl Members<'_> {
    /// A zip lists its members at its end, so it is held whole.
    fn add_zip(&mut self, source: impl Read) -> Result<(), Fault> {
        let mut bytes = Vec::new();
        if source.take(MAX_HELD + 1).read_to_end(&mut bytes)? as u64 > MAX_HELD {
            return Err(TOO_LARGE);
        }
        let mut zip = zip::ZipArchive::new(Cursor::new(&bytes))?;
        for index in 0..zip.len() {
            let method = zip.by_index_raw(index)?.compression();
            if ![zip::CompressionMethod::STORE, zip::CompressionMethod::DEFLATE].contains(&method) {
                return Err(UNSUPPORTED);
            }
            let member = zip.by_index(index)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            let size = (!member.is_symlink()).then(|| member.size());
            self.count()?;
            if !member.is_dir() {
                self.add(&name, size, member)?;
            }
        }
        if zip.offset() > 0 {
            return Err(Fault::Said(
                "it is several zips joined together, and only the last was read; name each by itself",
            ));
        }
        // The zip reader shows just one member of each name.
        let listing = bytes.get(zip.central_directory_start() as usize..).unwrap_or_default();
        if count_zip_members(listing) > zip.len() { Err(SAME_NAME) } else { Ok(()) }
    }

    /// `cat` joins tars with the first one's padding between them.
    fn add_tars(&mut self, mut source: impl BufRead) -> Result<(), Fault> {
        self.add_tar(&mut source)?;
        loop {
            match source.fill_buf()? {
                [] => return Ok(()),
                rest @ [0, ..] => {
                    let padding = rest.iter().take_while(|byte| **byte == 0).count();
                    source.consume(padding);
                }
                _ => self.add_tar(&mut source)?,
            }
        }
    }

    fn check_names(&self) -> Result<(), Fault> {
        let names: HashSet<_> = self.files.iter().map(|(path, _)| path).collect();
        if names.len() < self.files.len() { Err(SAME_NAME) } else { Ok(()) }
    }

    fn add_tar(&mut self, source: impl Read) -> Result<(), Fault> {
        let mut tar = tar::Archive::new(source);
        for member in tar.entries()? {
            let member = member?;
            let (kind, name) = (
                member.header().entry_type(),
                String::from_utf8_lossy(&member.path_bytes()).into_owned(),
            );
            self.count()?;
            if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.add(&name, kind.is_file().then(|| member.size()), member)?;
            }
        }
        // A whole tar ends in two empty blocks, and only the first has been read.
        Ok(tar.into_inner().read_exact(&mut [0])?)
    }

    fn count(&mut self) -> Result<(), Fault> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            Err(Fault::Said("the archive passes the limit of 100,000 entries"))
        } else {
            Ok(())
        }
    }

    /// `size` is `None` for what is no regular file.
    fn add(&mut self, name: &str, size: Option<u64>, content: impl Read) -> Result<(), Fault> {
        let names: Vec<_> = name
            .split(['/', '\\'])
            .filter(|it| !matches!(*it, "" | "." | "..") && !it.ends_with(':'))
            .collect();
        // macOS adds one of these for each file, with its attributes.
        if names.is_empty() || names.iter().any(|it| it.starts_with("._") || *it == "__MACOSX") {
            return Ok(());
        }
        let path = self.root.join(names.join("/"));
        let Some(size) = size else {
            self.not_files.push(path);
            return Ok(());
        };
        self.read = self.read.saturating_add(size);
        if self.read > MAX_DECOMPRESSED {
            return Err(Fault::Said("its data runs past the limit of 4 GiB"));
        }
        let bytes = packed(&mut content.take(size.saturating_add(1)), size, MAX_HELD - self.held)?;
        self.held += bytes.len() as u64;
        self.files.push((path, bytes));
        Ok(())
    }
}

/// Each record of a zip's central directory has 46 fixed bytes, which give the lengths of the name,
/// the extra field and the comment that follow.
fn count_zip_members(mut listing: &[u8]) -> usize {
    let mut count = 0;
    while listing.starts_with(b"PK\x01\x02") && listing.len() >= 46 {
        let length_at = |at: usize| usize::from(u16::from_le_bytes([listing[at], listing[at + 1]]));
        let length = 46 + length_at(28) + length_at(30) + length_at(32);
        (listing, count) = (listing.get(length..).unwrap_or_default(), count + 1);
    }
    count
}

fn packed(content: &mut impl Read, size: u64, room: u64) -> Result<Vec<u8>, Fault> {
    let mut block = Vec::new();
    let mut next =
        |block: &mut Vec<u8>| content.by_ref().take(SMALL).read_to_end(block).map(|it| it as u64);
    let mut read = next(&mut block)?;
    let is_packed = block.starts_with(b"\x1f\x8b") || block.starts_with(b"\x28\xb5\x2f\xfd");
    let mut packer =
        (read == SMALL && !is_packed).then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    loop {
        if let Some(packer) = &mut packer {
            packer.write_all(&std::mem::take(&mut block))?;
        }
        if packer.as_ref().map_or(block.len(), |it| it.get_ref().len()) as u64 + SMALL > room {
            return Err(TOO_LARGE);
        }
        match next(&mut block)? {
            0 if read == size => return Ok(packer.map_or(Ok(block), GzEncoder::finish)?),
            0 => return Err(Fault::Damaged),
            count => read += count,
        }
    }
}
