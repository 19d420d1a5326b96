//! A simulated cluster that runs the real planner, the real pass and an engine's real launch rules.
//!
//! It is there for `rackwright plan` and for `rackwright-testkit`, and may change in any release.

#![expect(missing_docs, reason = "no engine uses this crate")]

mod calls;
pub mod certificates;
pub mod invariants;
pub mod large;
mod leap;
mod outsiders;
mod platform;
pub mod preview;
pub mod simulation;
pub mod state;
mod turn;
pub mod world;
