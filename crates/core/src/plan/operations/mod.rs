//! Operations run one at a time, oldest first. An unlock applies at once, and a recovery or the replacement of a broken
//! member goes before the others. Their progress is in the record, so each runs once whatever happens to the operator.

pub(super) mod progress;
pub(crate) mod recover;
pub(crate) mod replace;
pub(crate) mod request;
pub(super) mod task;
pub(super) mod unlock;
