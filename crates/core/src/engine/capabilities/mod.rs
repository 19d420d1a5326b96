//! What an engine can do besides the required. Every method has a default.

pub(crate) mod accounts;
pub(crate) mod admission;
pub(crate) mod backups;
pub(crate) mod healing;
pub(crate) mod jobs;
pub(crate) mod joining;
pub(crate) mod layout;
pub(crate) mod recovery;
pub(crate) mod reports;
pub(crate) mod restarts;
pub(crate) mod tasks;
pub(crate) mod upkeep;
