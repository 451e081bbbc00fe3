//! Work on several threads with the `threads` feature, and in turn without it. Results are the
//! same, and in the same order.

pub use chosen::{join, map, with_threads};

#[cfg(feature = "threads")]
mod chosen {
    use rayon::prelude::*;

    /// Runs `work` with a pool of `count` threads, or of one for each core if that is 0.
    pub fn with_threads<R: Send>(
        count: usize,
        work: impl FnOnce() -> R + Send,
    ) -> Result<R, String> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
        Ok(pool.map_err(|error| error.to_string())?.install(work))
    }

    pub fn map<T: Send, R: Send>(
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        Vec::from_iter(items).into_par_iter().map(work).collect()
    }

    pub fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
        rayon::join(first, second);
    }
}

/// The bounds are those above, so that what compiles here compiles with threads too.
#[cfg(not(feature = "threads"))]
mod chosen {
    pub fn with_threads<R: Send>(_: usize, work: impl FnOnce() -> R + Send) -> Result<R, String> {
        Ok(work())
    }

    pub fn map<T: Send, R: Send>(
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        items.into_iter().map(work).collect()
    }

    pub fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
        first();
        second();
    }
}
