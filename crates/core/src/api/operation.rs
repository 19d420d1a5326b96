//! `ClusterOperation`: a request that runs once. The doc comments are what `kubectl explain` prints.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::patterns::OBJECT_NAME;
use crate::support::json;

pub const OPERATION_KIND: &str = "ClusterOperation";
pub const OPERATION_PLURAL: &str = "clusteroperations";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperationSpec {
    /// The cluster, which must be in the same namespace.
    pub cluster: ClusterReference,
    /// Restart, Replace, Unlock, Recover, TakeOver, or one of the engine's tasks. Case does not matter.
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    /// Only this group's members.
    #[schemars(length(max = 63))]
    pub group: Option<String>,
    /// Only this rack's members.
    #[schemars(length(max = 63))]
    pub rack: Option<String>,
    /// Only these members, by their pods' names.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 63)))]
    pub members: Option<Vec<String>>,
    /// What the type takes, such as Unlock's `check`.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 16, "additionalProperties" = {"type": "string", "maxLength": 4096}))]
    pub parameters: BTreeMap<String, String>,
    /// Ends the operation. A task is stopped on the server; a restart or a replacement that has begun finishes first.
    #[serde(default)]
    pub cancel: bool,
    /// Deletes the operation this long after its end. Default: never, since Git would bring it back to run again.
    pub ttl_seconds_after_finished: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ClusterReference {
    /// The cluster's kind.
    #[schemars(length(max = 63))]
    pub kind: String,
    /// The cluster's name.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct OperationStatus {
    /// Succeeded, Failed and Cancelled are final.
    pub phase: OperationPhase,
    /// What it waits for, or why it failed.
    pub message: Option<String>,
    /// The members that it acts on, sorted by name.
    pub members: Vec<OperationMember>,
    /// When its turn came.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub start_time: Option<Timestamp>,
    /// When it ended.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub end_time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OperationPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OperationMember {
    /// The member's pod name.
    pub name: String,
    /// How far the operation is on it.
    pub state: WorkState,
    /// Why it failed, or was passed over.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum WorkState {
    Pending,
    Running,
    Done,
    Failed,
    Cancelled,
}

impl OperationPhase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

impl WorkState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

impl OperationStatus {
    /// The status as the API server stores it.
    pub fn to_json(&self) -> Value {
        json::without_nulls(json::value(self))
    }
}
