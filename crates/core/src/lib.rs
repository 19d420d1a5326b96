//! The part of Rackwright that decides. It has no client, no clock and no I/O.
//!
//! ```text
//!   Kubernetes ──────┐                          ┌─> Step ──> one write
//!                    ├─> Snapshot ─> plan() ────┤
//!   Engine::observe ─┘  (plain data)  (pure)    └─> status and events
//! ```
//!
//! A database is added by implementing [`Database`], [`Engine`] and [`engine::model::Model`]. The controller and the
//! simulator drive the same pass, so what is tested is what runs.

// The layers. Each uses only those above it, and an engine sees those that are public.
mod support;

pub mod api;

pub mod stored;

pub mod view;

pub mod engine;

#[expect(missing_docs, reason = "it is public only through `internal`")]
mod render;

#[expect(missing_docs, reason = "it is public only through `internal`")]
mod plan;

mod status;

#[expect(missing_docs, reason = "it is public only through `internal`")]
mod pass;

#[doc(hidden)]
pub mod internal;

pub use self::api::Database;
pub use self::engine::Engine;
