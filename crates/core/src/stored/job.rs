//! What the record says of a job: a command that can take hours, and goes on in the server without the operator.

use jiff::Timestamp;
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
    /// Nobody any longer. It may run to its end.
    Obsolete,
}

/// A job is to end early.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    pub reason: StopReason,
    pub since: Timestamp,
    /// Nothing short of a restart of its member ends it.
    pub by_restart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StopReason {
    Cancelled,
    Hung,
    Yields,
}

impl StopReason {
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Cancelled => "its operation is cancelled",
            Self::Hung => "it makes no progress",
            Self::Yields => "a member that is down is replaced first",
        }
    }
}
