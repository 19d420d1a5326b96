//! `spec.backup`, `spec.bootstrap` and `status.backup`. The doc comments are what `kubectl explain` prints.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::DNS_LABEL;
use super::refusal::Refusal;
use super::schedule::Schedule;
use super::store::StoreSpec;
use crate::api::join::JoinSpec;

/// Where backups go, when they are taken, and how long they stay.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackupSpec {
    /// Where they go.
    #[serde(flatten)]
    pub store: StoreSpec,
    /// When to take one: a cron line of five fields, as in a CronJob. Default: only when a ClusterBackup asks.
    #[schemars(length(max = 256))]
    pub schedule: Option<String>,
    /// The schedule's, such as Europe/Berlin. Default: UTC.
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
    /// A backup stays while either of these holds, and the newest always does. Default: all stay.
    #[serde(default)]
    pub keep: Keep,
}

/// Which backups stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Keep {
    /// This many of the newest.
    #[schemars(range(min = 1))]
    pub last: Option<u32>,
    /// Those of this many days.
    #[schemars(range(min = 1, max = 36500))]
    pub days: Option<u32>,
}

/// How the cluster begins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Bootstrap {
    /// With the data of a backup.
    pub restore: Option<RestoreSpec>,
    /// As more members of a cluster that runs elsewhere. Until a TakeOver, deleting this resource has them leave it.
    pub join: Option<JoinSpec>,
}

/// The backup that a cluster is founded from.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct RestoreSpec {
    /// Where it is.
    #[serde(flatten)]
    pub store: StoreSpec,
    /// The name of the cluster that was backed up. Default: this one's.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub cluster: Option<String>,
    /// That cluster's namespace. It is needed only if clusters of that name in several have backups in the store.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub namespace: Option<String>,
    /// A backup's id, or `latest`, which is the default.
    #[schemars(pattern("^(latest|[0-9]{8}-[0-9]{6})$"))]
    pub id: Option<String>,
}

/// What status says of backups.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BackupSummary {
    /// When the last backup that succeeded began. It has every write that was acknowledged before then.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_success_time: Option<Timestamp>,
    /// Its id.
    pub last_id: Option<String>,
    /// When the schedule asks for the next.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub next_time: Option<Timestamp>,
}

impl BackupSpec {
    pub(crate) fn schedule(&self) -> Result<Option<Schedule>, Refusal> {
        let parse = |line: &String| Schedule::parse("spec.backup", line, self.time_zone.as_deref());
        self.schedule.as_ref().map(parse).transpose()
    }

    /// When the schedule next asks for one.
    pub(crate) fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.schedule().ok()??.next_after(time)
    }

    pub(crate) fn check(&self) -> impl Iterator<Item = Refusal> {
        let of_schedule = match self.schedule() {
            Ok(Some(schedule)) if schedule.next_after(Timestamp::UNIX_EPOCH).is_none() => {
                Some(Refusal::new("spec.backup.schedule", "never comes"))
            }
            Ok(None) if self.time_zone.is_some() => Some(Refusal::new("spec.backup.timeZone", "needs `schedule` too")),
            read => read.err(),
        };
        self.store.check("spec.backup").into_iter().chain(of_schedule)
    }
}
