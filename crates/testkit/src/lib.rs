//! An engine's tests on the simulator, which runs the real planner, the real pass and its real launch rules.
//!
//! [`scenarios!`] plays scripts on it and checks the invariants after every step. [`conformance!`] does so in every
//! order of events, with faults among them. [`bad_input`] feeds it specs, records and replies that nobody should send.

pub mod bad_input;
pub mod explore;
pub mod jvm;
pub mod leaps;
pub mod scenario;
pub mod stored;
