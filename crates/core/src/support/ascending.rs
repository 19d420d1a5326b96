//! Joining maps by member name in one walk over each. A search for each name takes several times as long.

use std::collections::{BTreeMap, btree_map};
use std::iter::Peekable;

/// Finds a map's values, when their keys are asked for in ascending order.
pub(crate) struct Ascending<'a, Value>(Peekable<btree_map::Iter<'a, String, Value>>);

impl<'a, Value> Ascending<'a, Value> {
    pub fn over(map: &'a BTreeMap<String, Value>) -> Self {
        Self(map.iter().peekable())
    }

    pub fn get(&mut self, key: &str) -> Option<&'a Value> {
        while self.0.next_if(|(next, _)| next.as_str() < key).is_some() {}
        self.0.next_if(|(next, _)| *next == key).map(|(_, value)| value)
    }
}

/// The entries whose keys begin with this, found without a walk over the others.
pub(crate) fn with_prefix<Value>(
    map: &BTreeMap<String, Value>,
    prefix: String,
) -> impl Iterator<Item = (&String, &Value)> {
    map.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_be_missing_on_either_side() {
        let map = BTreeMap::from([("a-0", 0), ("a-1", 1), ("a-10", 10), ("b-0", 2)].map(|(key, it)| (key.into(), it)));
        let mut ascending = Ascending::over(&map);
        for key in ["", "a-10", "a-2", "b-0", "c-0"] {
            assert_eq!(ascending.get(key), map.get(key), "{key}");
        }
    }
}
