//! A sweep follows each backup, however that ended, and each change of the store, its keys or `keep`.

use jiff::SignedDuration;

use super::{begin, place};
use crate::api::backup::BackupSpec;
use crate::api::checks::BACKUP_DONE;
use crate::engine::contract::Engine;
use crate::plan::step::{Next, Step};
use crate::stored::errand::Duty;
use crate::stored::expiry::Expiry;
use crate::stored::manifest::Manifest;
use crate::stored::store_keys::StoreRole;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// Its waits are told to nobody. They only say that the cluster is not at rest.
pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    if cluster.is_restoring() || cluster.controls.paused {
        return None;
    }
    let busy = || Err(Wait::new(BACKUP_DONE, "there is work in the backup store"));
    let step = cluster.record.backups.running().map_or_else(|| step(cluster), |_| None);
    step.map(Ok).or_else(|| (cluster.record.errand.is_some() || !begin::queue(cluster).is_empty()).then(busy))
}

fn step<E: Engine>(cluster: &Cluster<E>) -> Option<Step<E::Command>> {
    let assign = |errand| cluster.write(|record| record.assign(errand, cluster.now()));
    let spec = cluster.topology.spec.shared.backup.as_ref().filter(|_| !cluster.record.stopped);
    let due = spec.and_then(|spec| due(cluster, spec));
    let Some(errand) = &cluster.record.errand else {
        let (id, expiry) = due?;
        let member = place::one_member(cluster).ok()?;
        return Some(assign(Some(place::errand(cluster, id, &[member], &spec?.store, Duty::Sweep(expiry)))));
    };
    if due.is_none_or(|(id, _)| id != errand.id) {
        return Some(assign(None));
    }
    if cluster.tally().answer.is_none() {
        return Some(assign(Some(place::handed_over(cluster, errand)?)));
    }
    Some(cluster.write(|record| {
        record.backups.swept = Some(errand.id.clone());
        record.assign(None, cluster.now());
    }))
}

fn due<E: Engine>(cluster: &Cluster<E>, spec: &BackupSpec) -> Option<(String, Expiry)> {
    // Backups expire by whole days, so that the clock alone asks for one sweep a day.
    let first_day = |days: u32| cluster.now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok();
    let expiry = Expiry {
        up_to: cluster.record.backups.run.as_ref().map(|run| Manifest::id_at(run.started_at)).unwrap_or_default(),
        base: place::base(cluster, &spec.store),
        last: spec.keep.last,
        since: spec.keep.days.and_then(first_day).map(|day| day.strftime("%Y%m%d").to_string()),
    };
    let bundle = cluster.secrets()?;
    let keys = bundle.digest_of(&(StoreRole::Backup.keys(bundle), StoreRole::Backup.authority(bundle)));
    let id = format!("sweep-{}", json::hash(&(&spec.store, &expiry, keys)));
    (cluster.record.backups.swept.as_ref() != Some(&id)).then_some((id, expiry))
}
