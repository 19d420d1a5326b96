//! The part of Rackwright that decides. It has no client, no clock and no I/O.
//!
//! ```text
//!   Kubernetes ──────┐                          ┌─> Step ──> one write
//!                    ├─> Snapshot ─> plan() ────┤
//!   Engine::observe ─┘  (plain data)  (pure)    └─> status and events
//! ```
//!
//! A database is added by implementing [`Engine`] and [`model::Model`]. The controller and the simulator drive the
//! same pass, so what is tested is what runs.
//!
//! What is hidden from this documentation is there for Rackwright's other crates, and may change in any release.

pub mod api;
pub mod cluster;
pub mod engine;
pub mod group_list;
pub mod jvm;
pub mod launch;
pub mod layer;
pub mod model;
pub mod names;
pub mod observation;
pub mod quorum;
pub mod roster;
pub mod secrets;
pub mod tls;
pub mod topology;
pub mod verdict;
pub mod version;

#[doc(hidden)]
pub mod memo;
#[doc(hidden)]
pub mod pass;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod step;

mod json;
mod report;
mod revision;
mod validate;

pub use engine::Engine;
pub use revision::Revision;
