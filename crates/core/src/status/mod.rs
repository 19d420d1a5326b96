//! Status, derived from the present state. The last status lends it only its timestamps and what is now unknown.

mod actions;
pub(crate) mod backups;
mod basis;
mod conditions;
pub(crate) mod operations;
mod progress;
mod racks;
pub(crate) mod report;
pub(crate) mod warnings;
