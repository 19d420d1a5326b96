//! Plumbing that knows nothing of clusters.

pub(crate) mod ascending;
pub(crate) mod copy_on_write;
pub(crate) mod json;
pub(crate) mod memo;
