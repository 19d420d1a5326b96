//! Backups. The planner only declares errands, and the launchers do all the work.
//!
//! ```text
//!   schedule ─> ClusterBackup ─> begin ─> each sends its part ─> one writes the manifest ─> one sweeps
//! ```

pub(crate) mod begin;
pub(super) mod finish;
mod place;
pub(super) mod schedule;
pub(super) mod sweep;
