//! Which TLS modes a cluster has, and how it gets from one to another.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::api::TlsMode::{self, Disabled, Optional, Required};
use crate::api::TlsSpec;
use crate::verdict::Refusal;

/// The modes that a database can run in. The first of each list is the default.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    /// Between members.
    pub peer: &'static [TlsMode],
    /// For clients.
    pub client: &'static [TlsMode],
}

/// How a member talks to its peers. It understands only those on its own rung and on the next.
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

impl Modes {
    /// Every mode, with TLS between members and none for clients by default.
    pub const ALL: Self = Self { peer: &[Required, Optional, Disabled], client: &[Disabled, Optional, Required] };

    pub(crate) fn of_peers(&self, spec: &TlsSpec) -> TlsMode {
        spec.peer.mode.unwrap_or(self.peer[0])
    }

    pub(crate) fn of_clients(&self, spec: &TlsSpec) -> TlsMode {
        spec.client.mode.unwrap_or(self.client[0])
    }

    fn sides(&self, spec: &TlsSpec) -> [(&'static str, TlsMode, &'static [TlsMode]); 2] {
        [
            ("spec.tls.peer.mode", self.of_peers(spec), self.peer),
            ("spec.tls.client.mode", self.of_clients(spec), self.client),
        ]
    }
}

impl PeerTls {
    pub(crate) const LADDER: [Self; 4] = [Self::Plain, Self::Accepts, Self::Sends, Self::Only];

    pub(crate) fn of(mode: TlsMode) -> Self {
        match mode {
            Disabled => Self::Plain,
            Optional => Self::Sends,
            Required => Self::Only,
        }
    }

    #[doc(hidden)]
    pub fn understands(self, other: Self) -> bool {
        (self as u8).abs_diff(other as u8) <= 1
    }

    /// The rung nearest to this one that all of `in_use` understand.
    pub(crate) fn within_reach_of(self, in_use: &BTreeSet<Self>) -> Self {
        let understood = Self::LADDER.into_iter().filter(|rung| in_use.iter().all(|other| rung.understands(*other)));
        self.nearest(understood)
    }

    pub(crate) fn nearest(self, rungs: impl Iterator<Item = Self>) -> Self {
        rungs.min_by_key(|rung| (*rung as u8).abs_diff(self as u8)).unwrap_or(self)
    }
}

pub(crate) fn check_spec<E: Engine>(spec: &TlsSpec) -> impl Iterator<Item = Refusal> {
    let unsupported = E::INFO.tls.sides(spec).into_iter().filter(|(_, mode, supported)| !supported.contains(mode));
    unsupported.map(|(field, mode, supported)| {
        let supported: Vec<String> = supported.iter().map(|mode| format!("{mode:?}")).collect();
        Refusal::new(field, format!("this database cannot run in {mode:?}; use {}", supported.join(" or ")))
    })
}

/// A jump would cut off whoever still speaks the old way.
pub(crate) fn check_change<E: Engine>(present: &TlsSpec, wanted: &TlsSpec) -> impl Iterator<Item = Refusal> {
    let changes = E::INFO.tls.sides(present).into_iter().zip(E::INFO.tls.sides(wanted));
    changes.filter_map(|((field, from, supported), (_, to, _))| {
        let way = match supported.contains(&Optional) {
            true => "set Optional first",
            false => "this database has no mode between them, so revert this",
        };
        let jumps = from != to && from != Optional && to != Optional;
        jumps.then(|| Refusal::new(field, format!("a running cluster cannot go from {from:?} to {to:?}; {way}")))
    })
}
