//! Which changes between TLS modes are safe.

use super::database::Database;
use super::parse::Spec;
use super::refusal::Refusal;
use super::tls::TlsMode::{self, Optional};

fn sides<E: Database>(spec: &Spec<E>) -> [(&'static str, TlsMode, &'static [TlsMode]); 2] {
    [
        ("spec.tls.peer.mode", spec.peer_tls(), E::INFO.tls.peer),
        ("spec.tls.client.mode", spec.client_tls(), E::INFO.tls.client),
    ]
}

pub(crate) fn check_spec<E: Database>(spec: &Spec<E>) -> impl Iterator<Item = Refusal> {
    let unsupported = sides(spec).into_iter().filter(|(_, mode, supported)| !supported.contains(mode));
    unsupported.map(|(field, mode, supported)| {
        let supported: Vec<String> = supported.iter().map(|mode| format!("{mode:?}")).collect();
        Refusal::new(field, format!("this database cannot run in {mode:?}; use {}", supported.join(" or ")))
    })
}

/// A jump would cut off whoever still speaks the old way.
pub(crate) fn check_change<E: Database>(present: &Spec<E>, wanted: &Spec<E>) -> impl Iterator<Item = Refusal> {
    let changes = sides(present).into_iter().zip(sides(wanted));
    changes.filter_map(|((field, from, supported), (_, to, _))| {
        let way = match supported.contains(&Optional) {
            true => "set Optional first",
            false => "this database has no mode between them, so revert this",
        };
        let jumps = from != to && from != Optional && to != Optional;
        jumps.then(|| Refusal::new(field, format!("a running cluster cannot go from {from:?} to {to:?}; {way}")))
    })
}
