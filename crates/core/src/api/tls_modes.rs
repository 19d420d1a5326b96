//! Which TLS modes a database has, and which changes between them are safe.

use super::refusal::Refusal;
use super::tls::TlsMode::{Disabled, Optional, Required};
use super::tls::{TlsMode, TlsSpec};

/// The modes that a database can run in. The first of each list is the default.
#[derive(Clone, Copy, Debug)]
pub struct Modes {
    /// Between members.
    pub peer: &'static [TlsMode],
    /// For clients.
    pub client: &'static [TlsMode],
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

pub(crate) fn check_spec(modes: &Modes, spec: &TlsSpec) -> impl Iterator<Item = Refusal> {
    let unsupported = modes.sides(spec).into_iter().filter(|(_, mode, supported)| !supported.contains(mode));
    unsupported.map(|(field, mode, supported)| {
        let supported: Vec<String> = supported.iter().map(|mode| format!("{mode:?}")).collect();
        Refusal::new(field, format!("this database cannot run in {mode:?}; use {}", supported.join(" or ")))
    })
}

/// A jump would cut off whoever still speaks the old way.
pub(crate) fn check_change(modes: &Modes, present: &TlsSpec, wanted: &TlsSpec) -> impl Iterator<Item = Refusal> {
    let changes = modes.sides(present).into_iter().zip(modes.sides(wanted));
    changes.filter_map(|((field, from, supported), (_, to, _))| {
        let way = match supported.contains(&Optional) {
            true => "set Optional first",
            false => "this database has no mode between them, so revert this",
        };
        let jumps = from != to && from != Optional && to != Optional;
        jumps.then(|| Refusal::new(field, format!("a running cluster cannot go from {from:?} to {to:?}; {way}")))
    })
}
