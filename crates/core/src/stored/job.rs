//! What the record says of a job: a command that can take hours, and goes on in the server without the operator.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::notes::NoteChange;

/// Each request gets the next, so that no result can be taken for another request's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobId(pub u32);

impl JobId {
    pub(super) fn is_none_yet(&self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobRecord {
    pub purpose: Purpose,
    /// The member that runs it.
    pub member: String,
    /// That member's pod, by UID. The job ends with it.
    pub pod: String,
    /// The engine's command.
    pub command: Value,
    /// The same, for a person.
    pub description: String,
    pub requested_at: Timestamp,
    /// What the server calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
    /// The engine's mark of progress, as of `progress_at`.
    pub mark: u32,
    pub progress_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
}

/// Who asked for a command, and so what its result decides.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    /// The step in the slot, whose end is observed.
    Step,
    /// The operation with this UID.
    Operation(String),
    /// The engine's upkeep.
    Chore {
        /// Made when it succeeds.
        note: Option<NoteChange>,
        /// That note's value when it was asked for. It is of use only while the note still has that.
        note_was: Option<String>,
    },
    /// A piece of the engine's upkeep that is tried once.
    Attempt,
    /// The same, for upkeep that yields to all other work.
    Scheduled,
    /// Nobody any longer. It may run to its end.
    Obsolete,
}

impl Purpose {
    /// Whether the engine is told how it ended, and decides what comes next.
    pub(crate) fn is_tried_once(&self) -> bool {
        matches!(self, Self::Attempt | Self::Scheduled)
    }
}

/// How a job has ended.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished<Command> {
    /// What was asked for.
    pub command: Command,
    /// When it was asked for.
    pub began_at: Timestamp,
    /// When it was seen to have ended.
    pub ended_at: Timestamp,
    /// Why it failed, or was stopped as hung.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Finished<Value> {
    /// `None` if another release wrote it.
    pub(crate) fn read<Command: DeserializeOwned>(&self) -> Option<Finished<Command>> {
        let Self { began_at, ended_at, .. } = *self;
        Some(Finished {
            command: Command::deserialize(&self.command).ok()?,
            began_at,
            ended_at,
            error: self.error.clone(),
        })
    }
}

/// A job is to end early.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub reason: StopReason,
    pub since: Timestamp,
    /// Nothing short of a restart of its member ends it.
    pub by_restart: bool,
    /// The members that it was waiting for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck_on: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StopReason {
    Cancelled,
    Hung,
    Yields,
    GivesWay,
}

impl StopReason {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Cancelled => "its operation is cancelled",
            Self::Hung => "it makes no progress",
            Self::Yields => "a member that is down is replaced first",
            Self::GivesWay => "other work goes first",
        }
    }
}
