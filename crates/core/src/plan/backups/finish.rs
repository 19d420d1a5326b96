//! A backup that has begun gets its manifest once every part is stored, or fails.

use jiff::SignedDuration;
use serde_json::Value;

use super::{begin, place};
use crate::api::database::BackupMethod;
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Step};
use crate::stored::backups::{BackupRun, Success};
use crate::stored::errand::{Answer, Duty, Errand};
use crate::stored::manifest::Manifest;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;

/// A member that keeps starting over shows progress for ever.
const LONGEST: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Step<E::Command>> {
    let (run, errand) = (cluster.record.backups.running()?, cluster.record.errand.as_deref()?);
    let (tally, now) = (cluster.tally(), cluster.now());
    let is_sealing = matches!(errand.duty, Duty::Seal { .. });
    if let Some(answer) = tally.answer.filter(|_| is_sealing) {
        return Some(end(cluster, run, errand, Ok(answer.clone())));
    }
    if let Some(failure) = tally.failure.or_else(|| spoiled(cluster, run, errand)) {
        return Some(end(cluster, run, errand, Err(failure)));
    }
    let moved = |errand: Option<Errand>| {
        cluster.write(|record| {
            record.backups.run = Some(BackupRun { mark: tally.mark, progress_at: now, ..run.clone() });
            errand.into_iter().for_each(|errand| record.assign(Some(errand), now));
        })
    };
    if tally.answer.is_some() {
        return Some(moved(Some(seal(cluster, run, errand)?)));
    }
    // Progress is written down only as often as the deadline needs.
    if tally.obstacle.is_none() && tally.mark != run.mark {
        return (cluster.seconds_since(run.progress_at) * 2 >= cluster.deadline_seconds()).then(|| moved(None));
    }
    if cluster.is_overdue(run.progress_at) {
        let cause = tally.obstacle.map(|wait| format!(": {}", wait.message)).unwrap_or_default();
        let failure = format!("it made no progress for {} seconds{cause}", cluster.deadline_seconds());
        return Some(end(cluster, run, errand, Err(failure)));
    }
    let is_for_one = is_sealing || E::INFO.backups != Some(BackupMethod::EveryMember);
    let handed_over = place::handed_over(cluster, errand).filter(|_| is_for_one)?;
    Some(cluster.write(|record| record.assign(Some(handed_over), now)))
}

fn spoiled<E: Engine>(cluster: &Cluster<E>, run: &BackupRun, errand: &Errand) -> Option<String> {
    let request = cluster.snapshot.objects.backups.get(&run.name).filter(|request| request.meta.uid == run.uid);
    let store = cluster.topology.spec.shared.backup.as_ref().map(|backup| &backup.store);
    // Rows could go from a member that has yet to take its part to one that has taken it.
    let is_moving = cluster.disruption().is_some_and(|(action, _)| action != SlotAction::Restart);
    let may_miss_rows = E::INFO.backups == Some(BackupMethod::EveryMember)
        && matches!(errand.duty, Duty::Send { .. })
        && (is_moving || cluster.seats_mark() != run.seats);
    let causes = [
        (request.is_none_or(|request| request.phase().is_final()), "it was called off"),
        (store != Some(&errand.store), "spec.backup was changed while it ran"),
        (may_miss_rows, "a member joined, left or lost its volume while it ran"),
        (cluster.record.rescue.is_some(), "a recovery began while it ran"),
        (cluster.now().duration_since(run.started_at) >= LONGEST, "it has not ended in a week"),
    ];
    let cause = causes.into_iter().find(|(holds, _)| *holds).map(|(_, cause)| cause);
    begin::refusal(cluster).or(cause).map(str::to_owned)
}

fn seal<E: Engine>(cluster: &Cluster<E>, run: &BackupRun, sent: &Errand) -> Option<Errand> {
    let versions = cluster.permitted().map(|member| member.view.version.unwrap_or(member.revision.version));
    let manifest = Manifest {
        id: Manifest::id_at(run.started_at),
        kind: E::INFO.kind.to_owned(),
        cluster: cluster.names.cluster.clone(),
        namespace: cluster.names.namespace.clone(),
        version: versions.max()?,
        start_time: run.started_at,
        spec: Value::Null,
        parts: Vec::new(),
    };
    let (id, members) = (format!("seal-{}", manifest.id), sent.members.iter().take(1).cloned().collect());
    Some(Errand { id, members, duty: Duty::Seal { manifest, senders: sent.members.clone() }, ..sent.clone() })
}

fn end<E: Engine>(
    cluster: &Cluster<E>,
    run: &BackupRun,
    errand: &Errand,
    outcome: Result<Answer, String>,
) -> Step<E::Command> {
    let (id, now) = (Manifest::id_at(run.started_at), cluster.now());
    let failure = outcome.as_ref().err().map(|why| format!("backup {} has failed: {why}", run.name));
    let milestone = match &failure {
        Some(_) => Milestone::new("BackupFailed", format!("backup {id} is given up")),
        None => Milestone::new("BackedUp", format!("backup {id} is complete")),
    };
    let step = cluster.write(|record| {
        if failure.is_none() {
            record.backups.success = Some(Success { started_at: run.started_at, store: errand.store.to_string() });
        }
        record.backups.failure = failure;
        record.backups.run = Some(BackupRun { end: Some((now, outcome)), ..run.clone() });
        record.assign(None, now);
    });
    step.telling(Milestone { members: errand.members.iter().take(1).cloned().collect(), ..milestone })
}
