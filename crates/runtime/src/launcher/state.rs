//! Who a launcher is, and what it tells the operator and the kubelet.

use std::net::IpAddr;

use rackwright_core::internal::Prepared;
use rackwright_core::stored::{Seat, Stamp};

/// Who the launcher is, from the downward API.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Its pod's name.
    pub name: String,
    /// Its pod's UID.
    pub uid: String,
    /// Its pod's IP address.
    pub address: IpAddr,
}

#[derive(Clone)]
pub struct State {
    pub stamp: Stamp,
    /// Set once the server runs.
    pub seat: Option<Seat>,
    /// The seat's address, as the server has read it.
    pub address: Option<String>,
    pub live_note: Option<String>,
    /// The edition of the bundle that its server has loaded.
    pub bundle: Option<String>,
    /// The serial of the record that the volume has a copy of.
    pub record: Option<u64>,
    pub prepared: Option<Prepared>,
}

impl State {
    pub fn idle(stamp: Stamp, record: Option<u64>) -> Self {
        Self { stamp, seat: None, address: None, live_note: None, bundle: None, record, prepared: None }
    }
}
