//! The levels through which TLS between members changes, one rollout each.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::api::tls::TlsMode;

/// How a member talks to its peers. It understands only those on its own level and on the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PeerTls {
    /// Plaintext only.
    Plain,
    /// Takes both, and calls in plaintext.
    Accepts,
    /// Takes both, and calls over TLS.
    Sends,
    /// TLS only.
    Only,
}

impl PeerTls {
    pub(crate) const LADDER: [Self; 4] = [Self::Plain, Self::Accepts, Self::Sends, Self::Only];

    pub(crate) fn of(mode: TlsMode) -> Self {
        match mode {
            TlsMode::Disabled => Self::Plain,
            TlsMode::Optional => Self::Sends,
            TlsMode::Required => Self::Only,
        }
    }

    /// Whether members on these two levels can talk.
    pub fn understands(self, other: Self) -> bool {
        (self as u8).abs_diff(other as u8) <= 1
    }

    /// The level nearest to this one that all of `in_use` understand.
    pub(crate) fn within_reach_of(self, in_use: &BTreeSet<Self>) -> Self {
        let understood = Self::LADDER.into_iter().filter(|level| in_use.iter().all(|other| level.understands(*other)));
        self.nearest(understood)
    }

    pub(crate) fn nearest(self, levels: impl Iterator<Item = Self>) -> Self {
        levels.min_by_key(|level| (*level as u8).abs_diff(self as u8)).unwrap_or(self)
    }
}
