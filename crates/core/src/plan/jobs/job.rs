//! One job as this pass sees it: what the record, the call and the server each say of it.

use jiff::Timestamp;
use serde::Deserialize;

use crate::engine::capabilities::jobs::{JobState, Sighting};
use crate::engine::contract::Engine;
use crate::stored::job::{JobId, JobRecord};
use crate::view::calls::{Call, Performed, Request};
use crate::view::cluster::Cluster;

/// A rollout may be given seconds for each member. A job shows its progress far less evenly.
const SHORTEST_DEADLINE_SECONDS: i64 = 600;

pub(super) struct Job<'a, E: Engine> {
    pub id: JobId,
    pub entry: &'a JobRecord,
    /// Unless another release wrote it.
    pub command: Option<E::Command>,
    /// The last that this run of the operator has made.
    pub call: Option<&'a Call>,
    pub sighting: Sighting,
}

pub(super) fn all<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> impl Iterator<Item = Job<'a, E>> + 'c {
    cluster.record.jobs.iter().map(|(id, entry)| {
        let command = E::Command::deserialize(&entry.command).ok();
        let sighting = match &command {
            Some(command) => E::JOBS.sight(cluster.facts, command, entry.receipt.as_deref()),
            None => Sighting { state: JobState::Unknown, mark: 0 },
        };
        Job { id: *id, entry, command, call: cluster.snapshot.call(&Request::Job(*id)), sighting }
    })
}

pub(super) fn deadline_seconds<E: Engine>(cluster: &Cluster<E>) -> i64 {
    cluster.deadline_seconds().max(SHORTEST_DEADLINE_SECONDS)
}

impl<E: Engine> Job<'_, E> {
    pub fn is_running(&self) -> bool {
        self.sighting.state == JobState::Running
    }

    pub fn is_called(&self) -> bool {
        self.call.is_some_and(Call::is_open)
    }

    /// Neither the server nor a call has it in hand, as far as is known.
    pub fn is_at_rest(&self) -> bool {
        !self.is_called() && matches!(self.sighting.state, JobState::Idle | JobState::Ended(_))
    }

    /// Its mark of progress is known, and is not the one in the record.
    pub fn has_moved(&self) -> bool {
        self.is_watched() && self.sighting.mark != self.entry.mark
    }

    pub fn is_hung(&self, cluster: &Cluster<E>) -> bool {
        self.is_watched() && !self.has_moved() && cluster.seconds_since(self.quiet_since()) >= deadline_seconds(cluster)
    }

    fn is_watched(&self) -> bool {
        self.is_running() || (self.is_called() && self.sighting.state == JobState::Idle)
    }

    pub fn quiet_since(&self) -> Timestamp {
        self.call.map_or(self.entry.progress_at, |call| call.since.max(self.entry.progress_at))
    }

    pub fn answer(&self) -> Option<String> {
        let Some(Ok(Performed::Told(answer))) = &self.call?.result else { return None };
        Some(answer.clone())
    }

    pub fn stop_command(&self) -> Option<E::Command> {
        E::JOBS.stop(self.command.as_ref()?)
    }
}
