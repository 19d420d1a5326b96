//! A value that is shared until it is changed. Most of a large cluster is the same from pass to pass.

use std::collections::{BTreeMap, btree_map};
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Random, so that nobody can write two values with one hash.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// A copy costs nothing, and neither does comparing or hashing it again.
#[derive(Clone, Default)]
pub struct CopyOnWrite<T>(Arc<Hashed<T>>);

#[derive(Clone, Default)]
struct Hashed<T> {
    value: T,
    hash: OnceLock<u64>,
}

impl<T> From<T> for CopyOnWrite<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(Hashed { value, hash: OnceLock::new() }))
    }
}

impl<T> Deref for CopyOnWrite<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Clone> DerefMut for CopyOnWrite<T> {
    fn deref_mut(&mut self) -> &mut T {
        let own = Arc::make_mut(&mut self.0);
        own.hash.take();
        &mut own.value
    }
}

impl<'a, Key, Value> IntoIterator for &'a CopyOnWrite<BTreeMap<Key, Value>> {
    type Item = (&'a Key, &'a Value);
    type IntoIter = btree_map::Iter<'a, Key, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq> PartialEq for CopyOnWrite<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.value == other.0.value
    }
}

impl<T: Hash> Hash for CopyOnWrite<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash.get_or_init(|| HASHER.hash_one(&self.0.value)).hash(hasher);
    }
}

impl<T: fmt::Debug> fmt::Debug for CopyOnWrite<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.value.fmt(formatter)
    }
}

impl<T: Serialize> Serialize for CopyOnWrite<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.value.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for CopyOnWrite<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_reaches_its_hash_and_no_copy() {
        let hash = |value: &CopyOnWrite<Vec<u8>>| HASHER.hash_one(value);
        let original = CopyOnWrite::from(vec![1]);
        let (before, mut copy) = (hash(&original), original.clone());
        copy.push(2);
        assert_eq!((&*original, hash(&original)), (&vec![1], before));
        assert_ne!(hash(&copy), before);
        copy.pop();
        assert_eq!((&copy, hash(&copy)), (&original, before));
    }
}
