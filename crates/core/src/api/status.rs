//! The status that every engine shares. It is only a report: no decision reads it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::backup::BackupSummary;
use super::repair::RepairStatus;
use crate::api::join::OutsiderStatus;
use crate::support::json;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// Rolled up from the racks' phases.
    pub phase: Phase,
    /// Ready, Available, Accepted, Progressing, PodsReady, Upgrading, Error, Paused, and warnings.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many members there are, ready or not.
    pub replicas: u32,
    /// How many members are ready.
    pub ready_replicas: u32,
    /// Ready members of desired ones, as `kubectl get` shows them.
    pub ready_of_desired: String,
    /// The members' pod names.
    pub members: MemberNames,
    /// The last version that every member ran.
    pub current_version: Option<String>,
    /// The version that the cluster is moving to, during a version change.
    pub target_version: Option<String>,
    /// Where clients inside Kubernetes connect.
    pub internal_client_endpoint: Option<String>,
    /// The address of the first extra Service that has an external one.
    pub external_client_endpoint: Option<String>,
    /// When the first of the certificates in use expires.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub certificates_expire_at: Option<Timestamp>,
    /// Each group with its racks and members.
    pub groups: Vec<GroupStatus>,
    /// The database's members that the operator does not manage.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outsiders: Vec<OutsiderStatus>,
    /// Rolled up from the racks' actions.
    pub last_action: Option<LastAction>,
    /// The members that are joining, restarting or leaving.
    pub in_progress: InProgress,
    /// The long work that the database is doing for the operator, such as a cleanup.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<JobStatus>,
    /// Where the database needs repair: how recently it has had it.
    pub repair: Option<RepairStatus>,
    /// Where the spec has `backup`: the last one, and the next.
    pub backup: Option<BackupSummary>,
    /// The backup that the cluster was founded from.
    pub restored_from: Option<String>,
    /// What the operator is waiting for.
    pub waiting: Option<Waiting>,
    /// The engine's own fields.
    #[serde(flatten)]
    #[schemars(skip)]
    pub own: Map<String, Value>,
}

impl ClusterStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == ConditionStatus::True)
    }

    /// The status as the API server stores it.
    pub fn to_json(&self) -> Value {
        json::without_nulls(json::value(self))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Initializing,
    Running,
    Degraded,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// Why, in one word.
    pub reason: String,
    /// Why, for a person.
    pub message: String,
    /// The generation of the spec that was judged.
    pub observed_generation: i64,
    /// When `status` last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
    /// When `status`, `reason` or `message` last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_update_time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MemberNames {
    /// Those whose pod is ready.
    pub ready: Vec<String>,
    /// The others.
    pub unready: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GroupStatus {
    /// The group's name.
    pub name: String,
    /// Its racks, in declared order.
    pub racks: Vec<RackStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RackStatus {
    /// The rack's name.
    pub name: String,
    /// `Initializing` until the rack has first come up.
    pub phase: Phase,
    /// What the operator does, or last did, in this rack.
    pub last_action: Option<LastAction>,
    /// Its members, by ordinal.
    pub members: Vec<MemberStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MemberStatus {
    /// The member's pod name.
    pub name: String,
    /// Where it stands in the cluster.
    pub state: MemberPhase,
    /// Its role, as the database reports it.
    pub role: Option<String>,
    /// The version that it runs.
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MemberPhase {
    Pending,
    Joining,
    Joined,
    Replacing,
    Leaving,
    Left,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastAction {
    /// Such as Initialize, ScaleUp, ScaleDown, UpdateVersion, UpdateResources, UpdateConfig or CorrectConfig.
    pub name: String,
    /// How far it is.
    pub state: ActionState,
    /// When it began.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub start_time: Option<Timestamp>,
    /// When it ended.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub end_time: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ActionState {
    ToDo,
    Configuring,
    Ongoing,
    Finalizing,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InProgress {
    /// The members that have yet to join.
    pub upscale: Option<Report<UpscaleNode>>,
    /// The members that have yet to restart.
    pub upgrade: Option<Report<UpgradeNode>>,
    /// The members that have yet to leave.
    pub downscale: Option<DownscaleReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report<Node> {
    /// When the list last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_updated_time: Timestamp,
    /// The members, sorted by name.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DownscaleReport {
    #[serde(flatten)]
    pub report: Report<DownscaleNode>,
    /// True while any member's departure is stalled.
    pub stalled: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UpscaleNode {
    /// The member's pod name.
    pub name: String,
    /// `Pending` has no permit yet. `Expected` has one, and has not joined.
    pub status: UpscaleStatus,
    /// What it waits for.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UpscaleStatus {
    Pending,
    Expected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UpgradeNode {
    /// The member's pod name.
    pub name: String,
    /// `Pending` still runs its old pod. `Deleted` is on its way back.
    pub status: UpgradeStatus,
    /// The check that holds its restart.
    pub predicate: Option<String>,
    /// Why that check fails.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UpgradeStatus {
    Pending,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DownscaleNode {
    /// The member's pod name.
    pub name: String,
    /// How far it has handed over its data and its vote.
    pub shutdown_status: ShutdownStatus,
    /// What it waits for.
    pub explanation: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ShutdownStatus {
    NotStarted,
    InProgress,
    Stalled,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    /// The check that does not pass.
    pub check: String,
    /// The member that it is about.
    pub member: Option<String>,
    /// The cause.
    pub message: String,
    /// What to try, once the wait has lasted longer than a healthy step's.
    pub advice: Option<String>,
    /// When it will end, if that is known.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
    /// When this check began to hold things up.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobStatus {
    /// No other job of this cluster has had this number.
    pub id: i64,
    /// The member that runs it.
    pub member: String,
    /// What it does.
    pub description: String,
    /// When it was asked for.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start_time: Timestamp,
    /// When its progress was last written down. That is done about twice in each deadline.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_progress_time: Timestamp,
    /// Why it is being stopped, if it is.
    pub stopping: Option<String>,
}
