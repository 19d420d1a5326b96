//! Each `ClusterBackup`'s status, and what the cluster's says of backups. Both follow the stored record.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::basis::whole_seconds;
use crate::api::backup::BackupSummary;
use crate::api::checks::STORE_USABLE;
use crate::api::cluster_backup::{BackupPhase, BackupStatus};
use crate::engine::capabilities::reports::Advisory;
use crate::engine::contract::Engine;
use crate::plan::backups::begin;
use crate::plan::step::BackupWrite;
use crate::stored::backups::{BackupRun, Success};
use crate::stored::errand::{Answer, Duty};
use crate::stored::manifest::Manifest;
use crate::view::cluster::Cluster;
use crate::view::snapshot::{BackupRequest, Objects, Snapshot};

/// Of those that the schedule has made and that have ended, this many stay.
const HISTORY: usize = 10;
/// One waits for this many progress deadlines to begin, since the next chance may be a day away.
const PATIENCE: i64 = 6;

pub(crate) fn writes<E: Engine>(snapshot: &Snapshot, cluster: Option<&Cluster<E>>) -> Vec<BackupWrite> {
    if snapshot.resource.deleting {
        return without_their_cluster(&snapshot.objects, snapshot.now);
    }
    each(&snapshot.objects, |request| match cluster {
        Some(cluster) if cluster.is_stored => status(cluster, request),
        _ if request.phase() == BackupPhase::Running => request.status.clone().unwrap_or_default(),
        Some(cluster) if cluster.controls.paused => pending("waiting for the cluster to be resumed".to_owned()),
        Some(_) => request.status.clone().unwrap_or_default(),
        None => pending("waiting for the cluster, whose status says why".to_owned()),
    })
}

/// They fail, so that none lies in wait for a later cluster of that name.
pub fn without_their_cluster(objects: &Objects, now: Timestamp) -> Vec<BackupWrite> {
    each(objects, |request| {
        let cluster = &request.spec.cluster;
        failed(
            request,
            now,
            format!("spec.cluster.name: {} {} does not exist in this namespace", cluster.kind, cluster.name),
        )
    })
}

/// A final status never changes.
fn each(objects: &Objects, status_of: impl Fn(&BackupRequest) -> BackupStatus) -> Vec<BackupWrite> {
    let (mut ended, open): (Vec<_>, Vec<_>) =
        objects.backups.iter().partition(|(_, request)| request.phase().is_final());
    ended.retain(|(_, request)| request.is_scheduled && !request.meta.terminating);
    ended.sort_by_key(|(_, request)| Reverse(request.created));
    let old = ended.into_iter().skip(HISTORY).map(|(name, request)| (name, request, None));
    let open = open.into_iter().map(|(name, request)| (name, request, Some(status_of(request))));
    let changed = open.chain(old).filter(|(_, request, status)| request.status != *status);
    changed
        .map(|(name, request, status)| BackupWrite { name: name.clone(), seen: request.meta.clone(), status })
        .collect()
}

fn pending(message: String) -> BackupStatus {
    BackupStatus { message: Some(message), ..BackupStatus::default() }
}

fn failed(request: &BackupRequest, now: Timestamp, message: String) -> BackupStatus {
    let (before, end_time) = (request.status.clone().unwrap_or_default(), Some(whole_seconds(now)));
    BackupStatus { phase: BackupPhase::Failed, message: Some(message), end_time, ..before }
}

fn status<E: Engine>(cluster: &Cluster<E>, request: &BackupRequest) -> BackupStatus {
    let (last, now) = (cluster.record.backups.run.as_ref(), cluster.now());
    if let Some(run) = last.filter(|run| run.uid == request.meta.uid) {
        return begun(cluster, run);
    }
    if request.phase() == BackupPhase::Running {
        let message = "the cluster's record does not have it: the cluster was made anew, or its record restored";
        return failed(request, now, message.to_owned());
    }
    if let Some(refusal) = begin::refusal(cluster) {
        return failed(request, now, refusal.to_owned());
    }
    let Err(wait) = begin::senders(cluster) else {
        let cause = if cluster.controls.paused { "the cluster to be resumed" } else { "its turn" };
        return pending(format!("waiting for {cause}"));
    };
    let since = cluster.record.errand_at.into_iter().fold(request.created.max(cluster.record.progress_at), Ord::max);
    let patience = PATIENCE * cluster.deadline_seconds();
    match begin::ahead(cluster).is_none() && cluster.seconds_since(since) >= patience {
        true => failed(request, now, format!("it could not begin for {patience} seconds: {}", wait.message)),
        false => pending(format!("waiting for {}: {}", wait.check.name, wait.message)),
    }
}

fn begun<E: Engine>(cluster: &Cluster<E>, run: &BackupRun) -> BackupStatus {
    let status = BackupStatus {
        phase: BackupPhase::Running,
        id: Some(Manifest::id_at(run.started_at)),
        start_time: Some(run.started_at),
        end_time: run.end.as_ref().map(|(time, _)| whole_seconds(*time).max(run.started_at)),
        ..BackupStatus::default()
    };
    match run.end.as_ref().map(|(_, outcome)| outcome) {
        Some(Ok(Answer::Sealed { bytes, sent })) => BackupStatus {
            phase: BackupPhase::Succeeded,
            percent_done: Some(100),
            bytes_stored: Some(*bytes),
            bytes_sent: Some(*sent),
            bytes_reused: Some(bytes.saturating_sub(*sent)),
            ..status
        },
        Some(outcome) => BackupStatus { phase: BackupPhase::Failed, message: outcome.clone().err(), ..status },
        None => {
            let tally = cluster.tally();
            let is_sealing = cluster.record.errand.as_ref().is_some_and(|it| matches!(it.duty, Duty::Seal { .. }));
            let message = tally.obstacle.map(|wait| format!("waiting for {}: {}", wait.check.name, wait.message));
            BackupStatus { message, percent_done: Some(if is_sealing { 100 } else { tally.percent }), ..status }
        }
    }
}

fn last_success<'a, E: Engine>(cluster: &Cluster<'a, E>) -> Option<&'a Success> {
    let store = cluster.topology.spec.shared.backup.as_ref()?.store.to_string();
    cluster.record.backups.success.as_ref().filter(|success| success.store == store)
}

pub(super) fn summary<E: Engine>(cluster: &Cluster<E>) -> Option<BackupSummary> {
    let (spec, time) = (cluster.topology.spec.shared.backup.as_ref()?, last_success(cluster).map(|it| it.started_at));
    Some(BackupSummary {
        last_success_time: time,
        last_id: time.map(Manifest::id_at),
        next_time: spec.next_after(cluster.now()),
    })
}

/// A cluster that has never had either field has none of these conditions.
pub(super) fn warnings<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Advisory> {
    let (spec, record) = (&cluster.topology.spec.shared, cluster.record);
    let is_ignored = !record.founders.is_empty() && !cluster.is_restoring() && record.restored_from.is_none();
    let ignored = "the cluster was founded empty, so spec.bootstrap.restore does nothing; restore into a new cluster";
    let all = [
        ("BackupFailing", spec.backup.as_ref().map(|_| failure(cluster))),
        ("BackupOverdue", spec.backup.as_ref().map(|_| overdue(cluster))),
        ("RestoreIgnored", spec.bootstrap.restore.as_ref().map(|_| is_ignored.then(|| ignored.to_owned()))),
    ];
    let has_had = |kind| cluster.snapshot.resource.status.as_ref().is_some_and(|it| it.condition(kind).is_some());
    let shown = all.into_iter().filter(move |(kind, warning)| warning.is_some() || has_had(kind));
    shown.map(|(kind, warning)| Advisory { kind, warning: warning.flatten() })
}

fn failure<E: Engine>(cluster: &Cluster<E>) -> Option<String> {
    let trouble = cluster.tally().obstacle.filter(|wait| wait.check == STORE_USABLE && !cluster.is_restoring());
    trouble.map(|wait| wait.message).or(cluster.record.backups.failure.clone())
}

/// The schedule has come round twice with no backup in between.
fn overdue<E: Engine>(cluster: &Cluster<E>) -> Option<String> {
    let spec = cluster.topology.spec.shared.backup.as_ref().filter(|_| !cluster.record.stopped)?;
    let since = cluster.record.backups.scheduled_since.max(last_success(cluster).map(|it| it.started_at))?;
    let is_overdue = spec.next_after(spec.next_after(since)?)? <= cluster.now();
    is_overdue.then(|| "the schedule has come round twice since the last backup that succeeded".to_owned())
}
