//! When a backup may begin. It takes its turn between two steps, and the next step then waits for it.

use jiff::{SignedDuration, Timestamp};

use super::place;
use crate::api::checks::{BACKUP_DONE, CLUSTER_SERVING, ONE_AT_A_TIME, OUTSIDERS_GONE, RESTORE_DONE, TAKE_OVER_READY};
use crate::api::cluster_backup::BackupPhase;
use crate::api::database::BackupMethod;
use crate::engine::contract::Engine;
use crate::plan::checks;
use crate::plan::step::{Milestone, Step};
use crate::stored::backups::BackupRun;
use crate::stored::errand::Duty;
use crate::stored::life::MemberState;
use crate::stored::manifest::Manifest;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::snapshot::BackupRequest;
use crate::view::verdict::Wait;

/// After this, the spec's next step goes ahead.
const LONGEST_HOLD: SignedDuration = SignedDuration::from_hours(6);

/// Those that have yet to begin, oldest first.
pub(crate) fn queue<'a, E: Engine>(cluster: &Cluster<'a, E>) -> Vec<(&'a String, &'a BackupRequest)> {
    let has_begun = |it: &BackupRequest| cluster.record.backups.run.as_ref().is_some_and(|run| run.uid == it.meta.uid);
    let all = cluster.snapshot.objects.backups.iter();
    let mut queue = Vec::from_iter(all.filter(|(_, it)| it.phase() == BackupPhase::Pending && !has_begun(it)));
    queue.sort_by_key(|(_, request)| request.created);
    queue
}

/// Why none can be taken as long as the spec stays as it is.
pub(crate) fn refusal<E: Engine>(cluster: &Cluster<E>) -> Option<&'static str> {
    match &cluster.topology.spec.shared.backup {
        None => Some("the cluster's accepted spec has no `backup`, which says where backups go"),
        Some(_) => cluster.record.stopped.then_some("the cluster is stopped"),
    }
}

/// The backup that goes first. Its place in the record is needed until its status tells of its end.
pub(crate) fn ahead<'a, E: Engine>(cluster: &Cluster<'a, E>) -> Option<&'a BackupRun> {
    let is_untold = |run: &BackupRun| {
        let request = cluster.snapshot.objects.backups.get(&run.name);
        request.is_some_and(|request| request.meta.uid == run.uid && !request.phase().is_final())
    };
    cluster.record.backups.run.as_ref().filter(|run| run.end.is_none() || is_untold(run))
}

/// The members whose launchers take the next backup, if it can begin now.
pub(crate) fn senders<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Result<Vec<&'c Member<'a>>, Wait> {
    let (record, is_from_all) = (cluster.record, E::INFO.backups == Some(BackupMethod::EveryMember));
    if let Some(run) = ahead(cluster) {
        return Err(Wait::new(BACKUP_DONE, format!("backup {} goes first", run.name)));
    }
    if cluster.is_restoring() {
        return Err(Wait::new(RESTORE_DONE, "the cluster is being restored"));
    }
    if let Some(wait) = awaits_move(cluster) {
        return Err(wait);
    }
    if record.rescue.is_some() || cluster.observation.serving != Some(true) {
        return Err(Wait::new(CLUSTER_SERVING, "the database is not seen to serve"));
    }
    // One that fails or lasts holds no backup up.
    let is_young = record.errand_at.is_some_and(|since| !cluster.is_overdue(since));
    if record.errand.is_some() && is_young && cluster.tally().obstacle.is_none() {
        return Err(Wait::new(BACKUP_DONE, "the store is being checked, and expired backups deleted"));
    }
    if let Some(slot) = record.slot.as_ref().filter(|_| is_from_all || !cluster.is_stalled()) {
        return Err(Wait::on(ONE_AT_A_TIME, &slot.member, format!("the step on {} ends first", slot.member)));
    }
    if !is_from_all {
        return Ok(vec![place::one_member(cluster)?]);
    }
    checks::serving(cluster).verdict()?;
    let obstacle = |member: &Member| {
        let is_moving = member.state != MemberState::Joined;
        let moving = || Wait::on(ONE_AT_A_TIME, member.name, format!("{} is joining or leaving", member.name));
        let absence = member.trouble().or_else(|| cluster.absence(member.name, true));
        absence.or_else(|| is_moving.then(moving)).or_else(|| place::lack(cluster, member))
    };
    cluster.permitted().find_map(obstacle).map_or_else(|| Ok(cluster.permitted().collect()), Err)
}

/// A repository is for every node of a cluster, and the outsiders have neither its plugin nor its keys.
pub(in crate::plan) fn awaits_move<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    cluster.roster.open_outside()?;
    if E::INFO.backups == Some(BackupMethod::Repository) || cluster.is_called_off() {
        return Some(Wait::new(OUTSIDERS_GONE, "backups begin once the outsiders have been taken over"));
    }
    (!E::JOINING.has_all_data(cluster))
        .then(|| Wait::new(TAKE_OVER_READY, "the members have yet to get the outsiders' data"))
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Step<E::Command>> {
    let store = &cluster.topology.spec.shared.backup.as_ref().filter(|_| refusal(cluster).is_none())?.store;
    let ((name, request), senders) = (*queue(cluster).first()?, senders(cluster).ok()?);
    // Ids must rise whatever the clock does, since a sweep goes by their order.
    let earliest = cluster.record.backups.run.as_ref().map_or(i64::MIN, |last| last.started_at.as_second() + 1);
    let started_at = Timestamp::from_second(cluster.now().as_second().max(earliest)).ok()?;
    let (backup, now) = (Manifest::id_at(started_at), cluster.now());
    let duty = Duty::Send { backup: backup.clone(), base: place::base(cluster, store) };
    let errand = place::errand(cluster, format!("send-{backup}"), &senders, store, duty);
    let milestone = Milestone {
        members: errand.members.iter().take(1).cloned().collect(),
        ..Milestone::new("BackUp", format!("taking backup {backup} to {store}, for {name}"))
    };
    let (name, uid, seats) = (name.clone(), request.meta.uid.clone(), cluster.seats_mark());
    let step = cluster.write(|record| {
        record.backups.run = Some(BackupRun { name, uid, started_at, seats, mark: 0, progress_at: now, end: None });
        record.assign(Some(errand), now);
    });
    Some(step.telling(milestone))
}

/// What the spec's next step waits for.
pub(in crate::plan) fn holds_turn<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let run =
        cluster.record.backups.running().filter(|run| cluster.now().duration_since(run.started_at) < LONGEST_HOLD)?;
    Some(Wait::new(BACKUP_DONE, format!("backup {} is being taken", run.name)))
}
