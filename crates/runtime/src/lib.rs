//! The parts of Rackwright that touch the world: the controller, and the launcher that runs in each pod.
//!
//! It is there for `rackwright-cli`, and may change in any release. No engine needs it.
//!
//! ```text
//!   watches ─> Cache ─> wakes one worker per cluster ─> rackwright_core::pass::run ─> Kubernetes, the pods
//! ```

mod api;
mod apply;
mod authority;
mod cache;
mod controller;
mod edits;
mod health;
mod jobs;
pub mod launcher;
mod lease;
mod metrics;
mod operations;
mod pace;
mod platform;
mod rbac;
mod signals;
mod unknown_kinds;
mod user_secrets;
mod view;
mod watch;
mod worker;
mod writes;

pub use controller::{Controller, Error, Options};
pub use rbac::rules;

/// HTTP clients take their cryptography from the process.
fn install_cryptography() {
    // It fails only if there is a provider already.
    let _ = rackwright_core::secrets::cryptography().install_default();
}
