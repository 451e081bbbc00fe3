//! Reads a zip or tar archive as an in-memory directory, without writing to disk.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::decode::{GZIP_MAGIC, MAX_DECOMPRESSED_BYTES, ZSTD_MAGIC, read_up_to};
use super::memory::InMemorySystem;

const MAX_ARCHIVE_ENTRIES: usize = 100_000;
const MAX_BYTES_IN_MEMORY: u64 = 1 << 30;
/// Files in an archive are read in blocks of this size. A file smaller than one block is kept in
/// memory uncompressed.
const READ_BLOCK_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ArchiveFormat {
    Zip,
    Tar,
    /// An unsupported archive format, such as 7z.
    Other,
}

/// Detects the archive format from the first bytes of a file. The bytes are already decompressed,
/// so a tar.gz is detected as a tar.
pub fn detect_archive_format(head: &[u8]) -> Option<ArchiveFormat> {
    let has_signature_at =
        |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|it| it.starts_with(magic));
    let unsupported_signatures: [&[u8]; 4] =
        [b"\xfd7zXZ\0", b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18"];
    let is_bzip2 = has_signature_at(0, b"BZh") && has_signature_at(4, b"1AY&SY");
    if has_signature_at(0, b"PK\x03\x04") {
        Some(ArchiveFormat::Zip)
    } else if has_signature_at(257, b"ustar\0") || has_signature_at(257, b"ustar  \0") {
        Some(ArchiveFormat::Tar)
    } else {
        (is_bzip2 || unsupported_signatures.iter().any(|magic| has_signature_at(0, magic)))
            .then_some(ArchiveFormat::Other)
    }
}

pub struct Archive {
    /// The archive's files. Each file's path is the `root` field joined with the file's name in the
    /// archive.
    pub files: InMemorySystem,
    pub root: PathBuf,
    /// The archive entries that are links or devices.
    pub links_and_devices: Vec<PathBuf>,
    /// The error that stopped reading, if any. `files` still has the files that were read before
    /// the error.
    pub error: Option<String>,
}

/// Reads every file in the archive into memory, gzip-compressing large files to save space. Callers
/// can ignore the compression, because all of stackscan's readers decompress gzip automatically.
pub fn read_archive(source: impl Read, format: ArchiveFormat, root: &Path) -> Archive {
    let mut reader = ArchiveReader {
        root,
        files: Vec::new(),
        skipped_link_and_device_paths: Vec::new(),
        entry_count: 0,
        bytes_read: 0,
        bytes_in_memory: 0,
    };
    let outcome = match format {
        ArchiveFormat::Zip => reader.add_zip(source),
        ArchiveFormat::Tar => reader.add_concatenated_tars(BufReader::new(source)),
        ArchiveFormat::Other => {
            Err(ArchiveError("this archive format is not supported; unpack it first"))
        }
    };
    let error = outcome
        .and_then(|()| reader.reject_duplicate_names())
        .err()
        .map(|ArchiveError(why)| why.into());
    Archive {
        files: InMemorySystem::new(reader.files),
        root: root.into(),
        links_and_devices: reader.skipped_link_and_device_paths,
        error,
    }
}

/// Why an archive could not be read to its end.
struct ArchiveError(&'static str);

impl From<io::Error> for ArchiveError {
    fn from(_: io::Error) -> Self {
        DAMAGED_ERROR
    }
}

impl From<zip::result::ZipError> for ArchiveError {
    fn from(error: zip::result::ZipError) -> Self {
        match error {
            zip::result::ZipError::Io(_) | zip::result::ZipError::InvalidArchive(_) => {
                DAMAGED_ERROR
            }
            _ => UNSUPPORTED_ZIP_ERROR,
        }
    }
}

struct ArchiveReader<'a> {
    root: &'a Path,
    files: Vec<(PathBuf, Vec<u8>)>,
    skipped_link_and_device_paths: Vec<PathBuf>,
    entry_count: usize,
    bytes_read: u64,
    bytes_in_memory: u64,
}

const DAMAGED_ERROR: ArchiveError = ArchiveError(
    "the archive is truncated or damaged, or exceeds the limit of 4 GiB; copy it again",
);
const TOO_LARGE_ERROR: ArchiveError =
    ArchiveError("the archive exceeds the limit of 1 GiB compressed; unpack it first");
const UNSUPPORTED_ZIP_ERROR: ArchiveError = ArchiveError(
    "the archive is encrypted, or uses a compression method other than deflate, such as bzip2; \
     unpack it first",
);
const DUPLICATE_NAME_ERROR: ArchiveError = ArchiveError(
    "the archive has several files with the same name, and only the last was read; extract those \
     files and give each a different name",
);

impl ArchiveReader<'_> {
    /// Adds the files of a zip. The whole zip is read into memory first, because its file list is
    /// at the end.
    fn add_zip(&mut self, source: impl Read) -> Result<(), ArchiveError> {
        let bytes = read_up_to(source, MAX_BYTES_IN_MEMORY + 1)?;
        if bytes.len() as u64 > MAX_BYTES_IN_MEMORY {
            return Err(TOO_LARGE_ERROR);
        }
        let mut zip = zip::ZipArchive::new(Cursor::new(&bytes))?;
        for index in 0..zip.len() {
            let method = zip.by_index_raw(index)?.compression();
            if ![zip::CompressionMethod::STORE, zip::CompressionMethod::DEFLATE].contains(&method) {
                return Err(UNSUPPORTED_ZIP_ERROR);
            }
            let member = zip.by_index(index)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            let size = (!member.is_symlink()).then(|| member.size());
            self.count_entry_against_limit()?;
            if !member.is_dir() {
                self.add_entry(&name, size, member)?;
            }
        }
        if zip.offset() > 0 {
            return Err(ArchiveError(
                "it contains several concatenated zip files, and only the last was read; pass each \
                 one separately",
            ));
        }
        // The zip reader hides entries with duplicate names, so count the entries in the central
        // directory to detect them.
        let central_directory =
            bytes.get(zip.central_directory_start() as usize..).unwrap_or_default();
        if count_zip_entries(central_directory) > zip.len() {
            Err(DUPLICATE_NAME_ERROR)
        } else {
            Ok(())
        }
    }

    /// Reads one or more concatenated tars. Joining tars with `cat` leaves padding between them.
    fn add_concatenated_tars(&mut self, mut source: impl BufRead) -> Result<(), ArchiveError> {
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

    fn reject_duplicate_names(&self) -> Result<(), ArchiveError> {
        let names: HashSet<_> = self.files.iter().map(|(path, _)| path).collect();
        if names.len() < self.files.len() { Err(DUPLICATE_NAME_ERROR) } else { Ok(()) }
    }

    fn add_tar(&mut self, source: impl Read) -> Result<(), ArchiveError> {
        let mut tar = tar::Archive::new(source);
        for member in tar.entries()? {
            let member = member?;
            let kind = member.header().entry_type();
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            self.count_entry_against_limit()?;
            if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.add_entry(&name, kind.is_file().then(|| member.size()), member)?;
            }
        }
        // A complete tar ends in two empty blocks, and the tar reader consumes only the first. Read
        // one more byte to detect a truncated file.
        Ok(tar.into_inner().read_exact(&mut [0])?)
    }

    fn count_entry_against_limit(&mut self) -> Result<(), ArchiveError> {
        self.entry_count += 1;
        if self.entry_count > MAX_ARCHIVE_ENTRIES {
            Err(ArchiveError("the archive exceeds the limit of 100,000 entries"))
        } else {
            Ok(())
        }
    }

    /// Adds one archive entry. `size` is `None` if the entry is not a regular file.
    fn add_entry(
        &mut self,
        name: &str,
        size: Option<u64>,
        content: impl Read,
    ) -> Result<(), ArchiveError> {
        let names: Vec<_> = name
            .split(['/', '\\'])
            .filter(|it| !matches!(*it, "" | "." | "..") && !it.ends_with(':'))
            .collect();
        // Skip the `._*` and `__MACOSX` entries, in which macOS stores file attributes.
        if names.is_empty() || names.iter().any(|it| it.starts_with("._") || *it == "__MACOSX") {
            return Ok(());
        }
        let path = self.root.join(names.join("/"));
        let Some(size) = size else {
            self.skipped_link_and_device_paths.push(path);
            return Ok(());
        };
        self.bytes_read = self.bytes_read.saturating_add(size);
        if self.bytes_read > MAX_DECOMPRESSED_BYTES {
            return Err(ArchiveError("its data exceeds the limit of 4 GiB"));
        }
        let bytes = read_and_compress(
            &mut content.take(size.saturating_add(1)),
            size,
            MAX_BYTES_IN_MEMORY.saturating_sub(self.bytes_in_memory),
        )?;
        self.bytes_in_memory += bytes.len() as u64;
        self.files.push((path, bytes));
        Ok(())
    }
}

/// Counts the records in a zip's central directory. Each record has a 46-byte header, followed by a
/// name, an extra field and a comment whose lengths are in the header.
fn count_zip_entries(mut central_directory: &[u8]) -> usize {
    let mut count = 0;
    while central_directory.starts_with(b"PK\x01\x02") && central_directory.len() >= 46 {
        let length_at = |at: usize| {
            usize::from(u16::from_le_bytes([central_directory[at], central_directory[at + 1]]))
        };
        let length = 46 + length_at(28) + length_at(30) + length_at(32);
        central_directory = central_directory.get(length..).unwrap_or_default();
        count += 1;
    }
    count
}

/// Reads an archive entry of `size` bytes, and gzip-compresses it unless it is small or already
/// compressed. Fails if the result would use more than `available_bytes` of memory.
fn read_and_compress(
    content: &mut impl Read,
    size: u64,
    available_bytes: u64,
) -> Result<Vec<u8>, ArchiveError> {
    let mut block = Vec::new();
    let mut read_block = |block: &mut Vec<u8>| {
        content.by_ref().take(READ_BLOCK_BYTES).read_to_end(block).map(|it| it as u64)
    };
    let mut bytes_read = read_block(&mut block)?;
    let is_compressed = block.starts_with(GZIP_MAGIC) || block.starts_with(ZSTD_MAGIC);
    let mut encoder = (bytes_read == READ_BLOCK_BYTES && !is_compressed)
        .then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    loop {
        if let Some(encoder) = &mut encoder {
            encoder.write_all(&std::mem::take(&mut block))?;
        }
        if encoder.as_ref().map_or(block.len(), |it| it.get_ref().len()) as u64 + READ_BLOCK_BYTES
            > available_bytes
        {
            return Err(TOO_LARGE_ERROR);
        }
        match read_block(&mut block)? {
            0 if bytes_read == size => return Ok(encoder.map_or(Ok(block), GzEncoder::finish)?),
            0 => return Err(DAMAGED_ERROR),
            count => bytes_read += count,
        }
    }
}
