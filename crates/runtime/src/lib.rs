//! The parts of Rackwright that touch the world: the controller, and the launcher that runs in each pod.
//!
//! It is there for `rackwright-cli`, and may change in any release. No engine needs it.
//!
//! ```text
//!   watches ─> Cache ─┬─> wakes one worker per cluster ─> the core's pass ─> Kubernetes, the pods
//!   the launchers ────┘
//! ```

mod api;
mod apply;
mod authority;
mod cache;
mod calls;
mod controller;
mod crd_guard;
mod cryptography;
mod edits;
mod health;
pub mod launcher;
mod lease;
mod lookouts;
mod metrics;
mod nodes;
mod pace;
mod platform;
mod rbac;
mod requests;
mod shared;
mod signals;
mod steps;
mod unknown_kinds;
mod user_secrets;
mod view;
mod watch;
mod worker;
mod writes;

pub use controller::{Controller, Error};
pub use rbac::rules;
pub use shared::Options;
