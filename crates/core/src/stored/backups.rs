//! What the record says of backups, and of the restore that the cluster begins with. This is a stored format.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::errand::Answer;
use crate::api::store::StoreSpec;

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BackupLog {
    /// The last that has begun.
    pub run: Option<BackupRun>,
    /// The last that has succeeded.
    pub success: Option<Success>,
    /// Why the last one failed.
    pub failure: Option<String>,
    /// Since when there has been a schedule.
    pub scheduled_since: Option<Timestamp>,
    /// The schedule's times up to this one have been dealt with.
    pub scheduled_until: Option<Timestamp>,
    /// The id of the last sweep that came to its end.
    pub swept: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupRun {
    /// The name of its `ClusterBackup`.
    pub name: String,
    pub uid: String,
    /// Its id follows from this, which is later than any other's.
    pub started_at: Timestamp,
    /// Stands for the members and their volumes as it began.
    pub seats: String,
    /// How far the launchers were, as of `progress_at`.
    pub mark: u64,
    pub progress_at: Timestamp,
    pub end: Option<(Timestamp, Result<Answer, String>)>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Success {
    pub started_at: Timestamp,
    /// Where it is.
    pub store: String,
}

/// A restore, from when the spec asks for it until the cluster has all the data.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    /// Where the backup is.
    pub store: StoreSpec,
    /// When it was asked for.
    pub since: Timestamp,
    /// Known before any server starts.
    pub source: Option<RestoreSource>,
    /// The key of the spec that it was planned for.
    pub(crate) spec: u32,
    /// Stands for the members and their volumes as the loading began.
    pub(crate) seats: Option<String>,
}

/// The backup that is restored.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RestoreSource {
    /// Its cluster's folder in the store.
    pub folder: String,
    /// Its id.
    pub backup: String,
    /// The id of the errand that fetches it. Other shares would have another.
    pub fetch: String,
    /// Who gets what.
    pub shares: Shares,
}

/// How a backup is dealt out to the members of the cluster that it founds.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Shares {
    /// By member, the places of its parts among the manifest's.
    pub parts: BTreeMap<String, Vec<usize>>,
    /// What else the engine needs to know in the pods.
    pub own: Value,
}

impl BackupLog {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn running(&self) -> Option<&BackupRun> {
        self.run.as_ref().filter(|run| run.end.is_none())
    }
}
