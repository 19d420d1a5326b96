//! A simulated cluster that runs the real planner, the real pass and an engine's real launch rules.
//!
//! [`scenarios!`] plays scripts on it and checks the invariants after every step. [`conformance!`] does so in every
//! order of events, with faults among them. [`bad_input`] feeds it specs, records and replies that nobody should send.

pub mod bad_input;
mod certificates;
pub mod explore;
mod invariants;
#[doc(hidden)]
pub mod large;
#[doc(hidden)]
pub mod preview;
pub mod scenario;
mod simulation;
mod stage;
mod world;
