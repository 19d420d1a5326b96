//! Full repair, a segment at a time: on a schedule, wherever copies are in doubt, and on request.

pub mod due;
pub mod ledger;
pub mod report;
pub mod segment;
pub mod sessions;
pub mod settings;
pub mod snapshots;
mod sweep;
