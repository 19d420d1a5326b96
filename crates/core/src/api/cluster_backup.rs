//! `ClusterBackup`: a request for one backup. The doc comments are what `kubectl explain` prints.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::operation::ClusterReference;
use crate::support::json;

pub const BACKUP_KIND: &str = "ClusterBackup";
pub const BACKUP_PLURAL: &str = "clusterbackups";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BackupRequestSpec {
    /// The cluster, which must be in the same namespace and have `spec.backup`.
    pub cluster: ClusterReference,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BackupStatus {
    /// Succeeded and Failed are final.
    pub phase: BackupPhase,
    /// What a restore names it by.
    pub id: Option<String>,
    /// What it waits for, or why it failed.
    pub message: Option<String>,
    /// When it began. It has every write that was acknowledged before then.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub start_time: Option<Timestamp>,
    /// When it ended.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub end_time: Option<Timestamp>,
    /// How much of it is in the store, in steps of 5.
    pub percent_done: Option<u32>,
    /// Its size: what a restore reads.
    #[schemars(with = "Option<i64>")]
    pub bytes_stored: Option<u64>,
    /// How much of that was new.
    #[schemars(with = "Option<i64>")]
    pub bytes_sent: Option<u64>,
    /// How much the store had from earlier backups.
    #[schemars(with = "Option<i64>")]
    pub bytes_reused: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum BackupPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

impl BackupPhase {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

impl BackupStatus {
    /// The status as the API server stores it.
    pub fn to_json(&self) -> Value {
        json::without_nulls(json::value(self))
    }
}
