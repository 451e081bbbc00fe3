//! Decodes input to UTF-8. Detects gzip and zstd by their magic bytes, and UTF-16 by its byte-order
//! mark.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::string::FromUtf8Error;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
pub const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// The limit on decompressed data. It is far larger than any real state, but small enough to stop a
/// decompression bomb or an endless stream within seconds.
pub const MAX_DECOMPRESSED_BYTES: u64 = 4 << 30;
/// The size limit for files that are read fully into memory: project files, lock files, schemas and
/// kustomize YAML.
const MAX_TEXT_FILE_BYTES: u64 = 512 << 20;

pub fn decompress_and_decode<'a>(source: impl Read + Send + 'a) -> io::Result<Stream<'a>> {
    // Buffering lets one system call serve the several small reads at the start of a file.
    let decompressed = decompress(BufReader::with_capacity(512, source), MAX_DECOMPRESSED_BYTES)?;
    Ok(Box::new(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(decompressed),
    ))
}

/// Reads to the end of `source`, but no more than `limit` bytes.
pub fn read_up_to(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a whole file as text.
pub fn read_text(file: impl Read + Send) -> io::Result<String> {
    let bytes = read_up_to(decompress_and_decode(file)?, MAX_TEXT_FILE_BYTES + 1)?;
    if bytes.len() as u64 > MAX_TEXT_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 512 MiB"));
    }
    let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
    Ok(String::from_utf8(bytes).unwrap_or_else(lossy))
}

fn decompress<'a>(mut source: impl Read + Send + 'a, limit: u64) -> io::Result<Stream<'a>> {
    let magic = read_up_to(&mut source, 4)?;
    let whole_input = Cursor::new(magic.clone()).chain(source);
    let (format, inner): (_, Stream) = if magic.starts_with(GZIP_MAGIC) {
        ("gzip", Box::new(MultiGzDecoder::new(BufReader::new(whole_input))))
    } else if magic.starts_with(ZSTD_MAGIC) {
        ("zstd", Box::new(MultiFrameZstdReader::new(BufReader::new(whole_input))))
    } else {
        return Ok(Box::new(SizeLimitedReader { inner: whole_input, remaining: limit }));
    };
    Ok(Box::new(SizeLimitedReader {
        inner: DecompressingReader { format, inner },
        remaining: limit,
    }))
}

struct SizeLimitedReader<R> {
    inner: R,
    remaining: u64,
}

impl<R: Read> Read for SizeLimitedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let remaining = self.remaining.checked_sub(count as u64);
        self.remaining =
            remaining.ok_or_else(|| io::Error::other("its data exceeds the limit of 4 GiB"))?;
        Ok(count)
    }
}

/// A decompressing reader that includes the compression format in its errors.
struct DecompressingReader<'a> {
    format: &'static str,
    inner: Stream<'a>,
}

impl Read for DecompressingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let format = self.format;
        self.inner.read(buffer).map_err(|_| {
            let why = format!("its {format} data is truncated or damaged; copy it again");
            io::Error::new(io::ErrorKind::InvalidData, why)
        })
    }
}

/// Reads all frames of a zstd stream. ruzstd's own reader stops silently after the first frame.
struct MultiFrameZstdReader<R> {
    source: R,
    frame_decoder: Box<FrameDecoder>,
}

impl<R> MultiFrameZstdReader<R> {
    fn new(source: R) -> Self {
        Self { source, frame_decoder: Box::new(FrameDecoder::new()) }
    }
}

impl<R: BufRead> Read for MultiFrameZstdReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame_decoder.can_collect() == 0 {
            if !self.frame_decoder.is_finished() {
                let step = BlockDecodingStrategy::UptoBlocks(1);
                self.frame_decoder
                    .decode_blocks(&mut self.source, step)
                    .map_err(io::Error::other)?;
                continue;
            }
            let stored_checksum = self.frame_decoder.get_checksum_from_data();
            if stored_checksum.is_some()
                && stored_checksum != self.frame_decoder.get_calculated_checksum()
            {
                return Err(io::ErrorKind::InvalidData.into());
            }
            if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.frame_decoder.reset(&mut self.source).map_err(io::Error::other)?;
        }
        self.frame_decoder.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn zstd(bytes: &[u8]) -> Vec<u8> {
        compress_to_vec(bytes, CompressionLevel::Fastest)
    }

    fn unpack(bytes: &[u8], limit: u64) -> Result<String, String> {
        io::read_to_string(decompress(bytes, limit).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn every_frame_of_a_compressed_stream_is_read() {
        for pack in [gzip, zstd] {
            assert_eq!(unpack(&[pack(b"one "), pack(b"two")].concat(), 99).unwrap(), "one two");
        }
    }

    #[test]
    fn data_over_the_size_limit_is_rejected() {
        for pack in [gzip, zstd, <[u8]>::to_vec] {
            let packed = pack(&[b' '; 1000]);
            assert_eq!(unpack(&packed, 1000).unwrap().len(), 1000);
            assert!(unpack(&packed, 999).unwrap_err().contains("exceeds the limit"));
        }
    }

    #[test]
    fn the_error_for_truncated_data_includes_the_format() {
        assert!(
            unpack(&gzip(b"some text")[..14], 99).unwrap_err().contains("gzip data is truncated")
        );
        assert!(
            unpack(&zstd(b"some text")[..12], 99).unwrap_err().contains("zstd data is truncated")
        );
    }
}
