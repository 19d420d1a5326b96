//! What planning derives from the specs alone, kept from pass to pass. Losing it costs time and nothing else.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One cluster's.
#[derive(Debug, Default)]
pub struct Memo {
    /// Random, so that nobody can write two specs with one key.
    keys: RandomState,
    entries: Mutex<HashMap<u64, Entry>>,
}

#[derive(Debug)]
struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    used: bool,
}

impl Memo {
    /// Drops what has not been asked for since the last call.
    pub fn forget_unused(&self) {
        self.entries().retain(|_, entry| std::mem::take(&mut entry.used));
    }

    /// For a cluster that is not going to be planned for a while.
    pub fn forget_all(&self) {
        *self.entries() = HashMap::new();
    }

    pub(crate) fn key(&self, inputs: impl Hash) -> u64 {
        self.keys.hash_one(inputs)
    }

    /// `inputs` must hold all that `derive` reads.
    pub(crate) fn get<T: Any + Send + Sync>(&self, inputs: impl Hash, derive: impl FnOnce() -> T) -> Arc<T> {
        let key = self.key((TypeId::of::<T>(), inputs));
        let known = self.entries().get_mut(&key).map(|entry| {
            entry.used = true;
            entry.value.clone()
        });
        known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(derive());
            self.entries().insert(key, Entry { value: value.clone(), used: true });
            value
        })
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<u64, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_kept_for_as_long_as_it_is_asked_for() {
        let memo = Memo::default();
        assert_eq!((*memo.get("a", || 1), *memo.get("b", || 2)), (1, 2));
        memo.forget_unused();
        assert_eq!(*memo.get("a", || 3), 1);
        memo.forget_unused();
        assert_eq!((*memo.get("a", || 4), *memo.get("b", || 5)), (1, 5));
    }
}
