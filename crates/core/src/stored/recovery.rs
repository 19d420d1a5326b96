//! A `Recover` operation, as the record and the roster carry it to the launchers. This is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// From when the servers are stopped until the operation ends.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Rescue {
    /// The operation's UID.
    pub id: String,
    /// By volume. There are none once the cluster has served again.
    pub parts: BTreeMap<String, Part>,
}

/// What a member does in a recovery. Each first sets a copy of its files aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    /// It starts no server.
    Wait,
    /// The cluster carries on from its data.
    Lead,
    /// It joins that one, with the data that it has.
    Follow,
    /// It votes although it may be empty.
    Vote,
}

/// What a launcher says once it has set a copy of its files aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Prepared {
    /// The recovery's.
    pub id: String,
    /// The greater is the newer.
    pub standing: Vec<u64>,
}

impl Rescue {
    /// Only the refills are left.
    pub(crate) fn over(id: &str) -> Self {
        Self { id: id.to_owned(), parts: BTreeMap::new() }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.parts.is_empty()
    }

    /// Whether the parts have been given out. Until then no member's data has changed.
    pub fn is_cast(&self) -> bool {
        self.parts.values().any(|part| *part != Part::Wait)
    }
}
