//! What a report starts from.

use jiff::Timestamp;

use crate::api::refusal::Refusal;
use crate::api::status::ClusterStatus;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

pub(super) struct Basis<'a> {
    pub snapshot: &'a Snapshot,
    pub previous: &'a ClusterStatus,
    pub refusals: &'a [Refusal],
    pub wait: Option<&'a Wait>,
    /// The keys of the wanted writes that have failed.
    pub failing: &'a [String],
    pub step_pending: bool,
    /// In whole seconds.
    pub now: Timestamp,
}

/// As the API server stores times.
pub(super) fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
