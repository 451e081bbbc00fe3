//! Caches parsed lock files, because all projects in a workspace share one lock file.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::core::MachinePath;
use crate::core::sys::parallel;

type ParseResult<T> = Result<Arc<T>, String>;
type CacheEntry = OnceLock<ParseResult<dyn Any + Send + Sync>>;

#[derive(Default)]
pub struct LockFileCache(Mutex<BTreeMap<MachinePath, Arc<CacheEntry>>>);

impl LockFileCache {
    /// Returns the parsed file, parsing it on first use. If another thread is already parsing the
    /// file, this waits for that result.
    pub fn get_or_parse<T: Send + Sync + 'static>(
        &self,
        file: &MachinePath,
        parse: impl FnOnce() -> Result<T, String>,
    ) -> ParseResult<T> {
        let slot = Arc::clone(parallel::lock(&self.0).entry(file.clone()).or_default());
        let parsed = slot.get_or_init(|| Ok(Arc::new(parse()?))).clone()?;
        Ok(parsed.downcast().expect("the same file is always parsed into the same type"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_is_parsed_once_even_if_that_fails() {
        let locks = LockFileCache::default();
        let file = MachinePath::parse;
        for (name, first) in [("/a/uv.lock", Ok(1)), ("/b/uv.lock", Err("line 1".to_owned()))] {
            assert_eq!(
                locks.get_or_parse(&file(name), || first.clone()),
                first.clone().map(Arc::new)
            );
            assert_eq!(locks.get_or_parse(&file(name), || Ok(2)), first.map(Arc::new));
        }
    }
}
