//! The schedule makes a `ClusterBackup` when its time has come. Times that were missed make just one.

use jiff::Timestamp;

use crate::api::cluster_backup::BackupRequestSpec;
use crate::api::operation::ClusterReference;
use crate::engine::contract::Engine;
use crate::plan::agenda;
use crate::plan::step::{Step, Write};
use crate::stored::record::Record;
use crate::view::cluster::Cluster;

/// Starts the schedule's clock once there is something to back up.
pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let spec = cluster.topology.spec.shared.backup.as_ref();
    let runs = spec.is_some_and(|spec| spec.schedule.is_some()) && cluster.has_formed() && !cluster.is_restoring();
    if runs != record.backups.scheduled_since.is_some() {
        let since = runs.then(|| cluster.now());
        (record.backups.scheduled_since, record.backups.scheduled_until) = (since, since);
    }
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Step<E::Command>> {
    let spec = cluster.topology.spec.shared.backup.as_ref().filter(|_| !cluster.record.stopped)?;
    let due = spec.next_after(cluster.record.backups.scheduled_until?).filter(|due| *due <= cluster.now())?;
    // Under this name a late request makes no second one.
    let name = format!("{}-{}", cluster.names.prefix, due.strftime("%Y%m%d-%H%M"));
    let requests = &cluster.snapshot.objects.backups;
    let is_made = requests.contains_key(&name);
    if !is_made && requests.values().any(|it| it.is_scheduled && !it.phase().is_final()) {
        return None;
    }
    if is_made || is_left_out(cluster, due) {
        return Some(cluster.write(|record| record.backups.scheduled_until = Some(cluster.now())));
    }
    let cluster = ClusterReference { kind: E::INFO.kind.to_owned(), name: cluster.names.cluster.clone() };
    Some(Step::new(Write::RequestBackup { name, spec: BackupRequestSpec { cluster } }))
}

/// A time that came during the schedule's last backup is made up for only if that failed, and no step is waiting: backups
/// that follow each other with no pause would hold it up for ever.
fn is_left_out<E: Engine>(cluster: &Cluster<E>, due: Timestamp) -> bool {
    let is_scheduled = |name| cluster.snapshot.objects.backups.get(name).is_some_and(|it| it.is_scheduled);
    let last = cluster.record.backups.run.as_ref().filter(|run| is_scheduled(&run.name) && run.started_at < due);
    last.and_then(|run| run.end.as_ref())
        .is_some_and(|(ended_at, outcome)| due <= *ended_at && (outcome.is_ok() || agenda::current(cluster).is_some()))
}
