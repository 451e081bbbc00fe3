//! Runs work in parallel with the `threads` feature, and sequentially without it. The results and
//! their order are the same either way.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use implementation::{drop_in_background, join, map, pipeline, with_threads};

/// Locks a mutex, even if another thread panicked while holding it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(feature = "threads")]
mod implementation {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::mpsc;

    pub use rayon::join;
    use rayon::prelude::*;

    /// Runs `work` with a pool of `count` threads, or one thread per core if `count` is 0.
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
        // Each thread takes the next available item. Splitting the items into chunks, as
        // `into_par_iter` does, would leave one thread idle while another finishes its chunk.
        let numbered = Vec::from_iter(items).into_iter().enumerate().par_bridge();
        let mut done: Vec<_> = numbered.map(|(index, item)| (index, work(item))).collect();
        done.sort_by_cached_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs `work` in parallel for each index in `0..count`. The results are passed to `consume` on
    /// the calling thread, in index order, as soon as they are ready. `background` runs on another
    /// thread at the same time.
    pub fn pipeline<R: Send>(
        count: usize,
        work: impl Fn(usize) -> R + Sync,
        mut consume: impl FnMut(R),
        background: impl FnOnce() + Send,
    ) {
        let next = AtomicUsize::new(0);
        let run_next_item = &|| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            (index < count).then(|| (index, work(index)))
        };
        let (sender, receiver) = mpsc::channel();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| background());
            for sender in vec![sender; rayon::current_num_threads().min(count).saturating_sub(1)] {
                scope.spawn(
                    move |_| while run_next_item().is_some_and(|it| sender.send(it).is_ok()) {},
                );
            }
            let mut ready: Vec<_> = (0..count).map(|_| None).collect();
            for index in 0..count {
                while ready[index].is_none() {
                    // Take a finished result if there is one, or else run the next item on this
                    // thread. Block in `recv` only if no item is left to start. That cannot
                    // deadlock, because another thread has then already started the item that this
                    // thread is waiting for.
                    let done = receiver.try_recv().ok().or_else(run_next_item);
                    let Some((index, result)) = done.or_else(|| receiver.recv().ok()) else {
                        return;
                    };
                    ready[index] = Some(result);
                }
                ready[index].take().map(&mut consume);
            }
        });
    }

    /// Drops a large value in the background, without blocking the caller.
    pub fn drop_in_background(value: impl Send + 'static) {
        rayon::spawn(|| drop(value));
    }
}

/// The single-threaded implementation. Its trait bounds match the threaded implementation, so
/// callers compile with or without the `threads` feature.
#[cfg(not(feature = "threads"))]
mod implementation {
    pub fn with_threads<R: Send>(_: usize, work: impl FnOnce() -> R + Send) -> Result<R, String> {
        Ok(work())
    }

    pub fn map<T: Send, R: Send>(
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        items.into_iter().map(work).collect()
    }

    pub fn join<A: Send, B: Send>(
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        (first(), second())
    }

    pub fn pipeline<R: Send>(
        count: usize,
        work: impl Fn(usize) -> R + Sync,
        consume: impl FnMut(R),
        background: impl FnOnce() + Send,
    ) {
        (0..count).map(work).for_each(consume);
        background();
    }

    pub fn drop_in_background(_: impl Send + 'static) {}
}

#[cfg(all(test, feature = "threads"))]
mod tests {
    use std::sync::{Condvar, Mutex};
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_slow_item_does_not_block_others_or_change_the_order() {
        const ITEM_COUNT: usize = 100;
        let done = Mutex::new(0);
        let changed = Condvar::new();
        let work = |item: usize| {
            let mut done = done.lock().unwrap();
            if item == 0 {
                let others_are_left = |done: &mut usize| *done < ITEM_COUNT - 1;
                let wait =
                    changed.wait_timeout_while(done, Duration::from_secs(60), others_are_left);
                assert_eq!(*wait.unwrap().0, ITEM_COUNT - 1);
            } else {
                *done += 1;
                changed.notify_one();
            }
            item
        };
        assert_eq!(with_threads(2, || map(0..ITEM_COUNT, work)), Ok(Vec::from_iter(0..ITEM_COUNT)));
    }
}
