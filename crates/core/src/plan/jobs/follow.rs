//! Keeps the record's jobs up to date: how far each is, whether it is to be stopped, and how it has ended.

use super::job::{self, Job};
use super::send;
use crate::engine::capabilities::jobs::JobState;
use crate::engine::contract::Engine;
use crate::stored::job::{JobRecord, Purpose, Stop, StopReason};
use crate::stored::operation::Work;
use crate::stored::record::Record;
use crate::view::calls::{Call, Performed};
use crate::view::cluster::Cluster;

/// How long a call is waited for whose job is to stop, and is not seen to run.
const CALL_GRACE_SECONDS: i64 = 30;

enum Ending {
    Succeeded,
    Failed(String),
    /// It was stopped, or its server was. It is asked for again if it is still due.
    CutShort,
}

pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    for job in job::all(cluster) {
        match ending(cluster, &job) {
            Some(ending) => end(cluster, &job, ending, record),
            None => record.jobs.extend([(job.id, followed(cluster, &job))]),
        }
    }
}

fn ending<E: Engine>(cluster: &Cluster<E>, job: &Job<E>) -> Option<Ending> {
    let result = job.call.and_then(|call| call.result.as_ref());
    if job.call.is_some_and(Call::has_succeeded) || job.sighting.state == JobState::Ended(Ok(())) {
        return Some(Ending::Succeeded);
    }
    // One that is only cut off from its peers is down to them, and runs its job all the same.
    let pod =
        cluster.member(&job.entry.member).and_then(|it| if job.is_running() { it.live_pod() } else { send::host(it) });
    if job.command.is_none() || pod.is_none_or(|pod| pod.meta.uid != job.entry.pod) {
        return Some(Ending::CutShort);
    }
    if job.is_running() || new_receipt(job).is_some() {
        return None;
    }
    // The server shows no sign of it, so the call may never have arrived. The step makes another.
    if job.entry.purpose == Purpose::Step && job.is_hung(cluster) {
        return Some(Ending::CutShort);
    }
    if let Some(stop) = &job.entry.stop {
        let patience =
            if job.sighting.state == JobState::Unknown { job::deadline_seconds(cluster) } else { CALL_GRACE_SECONDS };
        return (job.is_at_rest() || cluster.seconds_since(stop.since) >= patience).then_some(Ending::CutShort);
    }
    // An operation runs once. Any other job is sent again, for as long as its rule asks for it.
    match (&job.entry.purpose, result, &job.sighting.state) {
        (Purpose::Operation(_), Some(Err(error)), _) | (Purpose::Operation(_), _, JobState::Ended(Err(error))) => {
            Some(Ending::Failed(error.clone()))
        }
        _ => None,
    }
}

fn end<E: Engine>(cluster: &Cluster<E>, job: &Job<E>, ending: Ending, record: &mut Record) {
    let entry = job.entry;
    record.jobs.remove(&job.id);
    match (&entry.purpose, ending) {
        (Purpose::Chore { note: Some(note), .. }, Ending::Succeeded) if !is_obsolete(cluster, entry) => {
            record.note(note, cluster.now());
            record.progress_at = cluster.now();
        }
        (Purpose::Operation(uid), ending) => {
            let operation = record.operations.get_mut(uid).filter(|operation| operation.is_open());
            let Some(work) = operation.and_then(|operation| operation.members.get_mut(&entry.member)) else { return };
            let has_hung = entry.stop.as_ref().is_some_and(|stop| stop.reason == StopReason::Hung);
            match ending {
                Ending::Succeeded => work.finished.push(entry.description.clone()),
                Ending::Failed(error) => *work = Work::failed(error),
                Ending::CutShort if has_hung => {
                    let seconds = job::deadline_seconds(cluster);
                    *work = Work::failed(format!("it made no progress for {seconds} seconds, and was stopped"));
                }
                Ending::CutShort => {}
            }
            work.sent_from.get_or_insert(entry.requested_at);
        }
        _ => {}
    }
}

fn followed<E: Engine>(cluster: &Cluster<E>, job: &Job<E>) -> JobRecord {
    let (mut entry, now) = (job.entry.clone(), cluster.now());
    if let Some(receipt) = new_receipt(job) {
        (entry.receipt, entry.progress_at) = (Some(receipt.clone()), now);
    }
    // Progress is written down only as often as the deadline needs.
    if job.has_moved() && cluster.seconds_since(entry.progress_at) * 2 >= job::deadline_seconds(cluster) {
        (entry.mark, entry.progress_at) = (job.sighting.mark, now);
    }
    if is_obsolete(cluster, &entry) {
        entry.purpose = Purpose::Obsolete;
    }
    match &mut entry.stop {
        None => entry.stop = reason_to_stop(cluster, job).map(|reason| Stop { reason, since: now, by_restart: false }),
        Some(stop) => {
            let is_ignored = cluster.seconds_since(stop.since) >= job::deadline_seconds(cluster);
            stop.by_restart |= job.is_running() && (is_ignored || job.stop_command().is_none());
        }
    }
    entry
}

fn new_receipt<'a, E: Engine>(job: &Job<'a, E>) -> Option<&'a String> {
    let Some(Ok(Performed::Begun(receipt))) = &job.call?.result else { return None };
    Some(receipt).filter(|receipt| job.entry.receipt.as_ref() != Some(receipt))
}

/// What it would note rests on a value that the note no longer has.
fn is_obsolete<E: Engine>(cluster: &Cluster<E>, entry: &JobRecord) -> bool {
    let Purpose::Chore { note: Some(note), note_was } = &entry.purpose else { return false };
    cluster.record.notes.before(note) != note_was.as_ref()
}

fn reason_to_stop<E: Engine>(cluster: &Cluster<E>, job: &Job<E>) -> Option<StopReason> {
    let is_wanted = |uid| cluster.record.operations.get(uid).is_some_and(|entry| entry.is_open() && !entry.cancelled);
    match &job.entry.purpose {
        // A join or a removal is carried through, and parts of it may show no progress.
        Purpose::Step => None,
        Purpose::Operation(uid) if !is_wanted(uid) => Some(StopReason::Cancelled),
        _ if job.is_hung(cluster) => Some(StopReason::Hung),
        _ => (cluster.has_urgent_replacement() && job.stop_command().is_some()).then_some(StopReason::Yields),
    }
}
