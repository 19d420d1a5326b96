//! Asking and using a ZooKeeper ensemble.

mod application;
pub mod client;
mod ensemble;
pub mod manifest;
pub mod membership;
pub mod server;
mod truth;

pub use application::Reconnecting;
pub use ensemble::Ensemble;

pub const CLIENT_PORT: u16 = 2181;
pub const METRICS_PORT: u16 = 7000;
/// Replication and elections.
pub const PEER_PORTS: [u16; 2] = [2888, 3888];
