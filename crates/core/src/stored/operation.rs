//! What the record says of an operation.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::Finished;
use crate::api::operation::WorkState;

/// It is stored as the operator spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OperationType {
    Restart,
    Replace,
    Unlock,
    Recover,
    TakeOver,
    /// One of the engine's own.
    #[serde(untagged)]
    Task(String),
}

/// All that is needed to end an operation, even if its resource is deleted.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OperationRecord {
    pub name: String,
    pub kind: OperationType,
    pub parameters: BTreeMap<String, String>,
    pub members: BTreeMap<String, Work>,
    pub cancelled: bool,
    /// It began before an older operation had ended, to replace a broken member.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overtook: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
}

/// An operation's work on one member.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub state: WorkState,
    /// The pod that a restart is to end, or the volume that a replacement is. So neither can happen twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// When a task's first job was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_from: Option<Timestamp>,
    /// The last of a task's jobs that has succeeded, while it has more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Finished<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Work {
    pub(crate) fn failed(message: String) -> Self {
        Self { message: Some(message), ..Self::new(WorkState::Failed) }
    }

    pub(crate) fn new(state: WorkState) -> Self {
        Self { state, old: None, sent_from: None, last: None, message: None }
    }
}

impl OperationRecord {
    pub(crate) fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }

    pub(crate) fn open_work_on(&self, member: &str) -> Option<&Work> {
        self.members.get(member).filter(|work| work.state.is_open())
    }

    /// Its work that is still open is cancelled.
    pub(crate) fn end(&mut self, now: Timestamp) {
        let open = self.members.values_mut().filter(|work| work.state.is_open());
        open.for_each(|work| work.state = WorkState::Cancelled);
        self.ended_at = Some(now);
    }
}
