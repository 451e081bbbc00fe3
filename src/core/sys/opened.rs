//! Tracks the files that a run has read, to prevent its output from overwriting them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::decode::Stream;
use super::parallel::lock;

/// The files and streams that have been read. Clones share the same data.
#[derive(Debug, Clone, Default)]
pub struct OpenedFiles(Arc<Mutex<OpenedInputs>>);

#[derive(Debug, Default)]
struct OpenedInputs {
    paths: Vec<PathBuf>,
    stream_sizes: Vec<Arc<AtomicU64>>,
}

impl OpenedFiles {
    pub(super) fn add(&self, absolute_path: &Path) {
        lock(&self.0).paths.push(absolute_path.into());
    }

    /// Wraps a stream to count the bytes read from it. The count stops stackscan from overwriting a
    /// file that was piped in: a pipe does not reveal the file's name, so stackscan refuses to
    /// replace any file that has exactly that many bytes.
    pub fn track_stream_size<'a>(&self, inner: Stream<'a>) -> Stream<'a> {
        let size = Arc::new(AtomicU64::new(0));
        lock(&self.0).stream_sizes.push(size.clone());
        Box::new(CountingReader { inner, bytes_read: size })
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        lock(&self.0).paths.clone()
    }

    pub(super) fn matches_size_of_piped_input(&self, size: u64) -> bool {
        size > 0 && lock(&self.0).stream_sizes.iter().any(|it| it.load(Ordering::Relaxed) == size)
    }
}

struct CountingReader<'a> {
    inner: Stream<'a>,
    bytes_read: Arc<AtomicU64>,
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
