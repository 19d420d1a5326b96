//! Keeps the record's jobs up to date: how far each is, whether it is to be stopped, and how it has ended.

use super::job::{self, Job};
use super::send;
use crate::engine::capabilities::jobs::JobState;
use crate::engine::contract::Engine;
use crate::stored::job::{Finished, JobRecord, Purpose, Stop, StopReason};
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
    // The engine makes a new attempt. That is worth no restart, so one that does not stop is left to itself.
    let is_given_up = |stop: &Stop| cluster.seconds_since(stop.since) >= CALL_GRACE_SECONDS;
    if job.entry.purpose.is_tried_once() && job.entry.stop.as_ref().is_some_and(is_given_up) {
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
    // Any other job is sent again, for as long as its rule asks for it.
    let runs_once = job.entry.purpose.is_tried_once() || matches!(job.entry.purpose, Purpose::Operation(_));
    match (result, &job.sighting.state) {
        (Some(Err(error)), _) | (_, JobState::Ended(Err(error))) if runs_once => Some(Ending::Failed(error.clone())),
        _ => None,
    }
}

fn end<E: Engine>(cluster: &Cluster<E>, job: &Job<E>, ending: Ending, record: &mut Record) {
    let (entry, now) = (job.entry, cluster.now());
    record.jobs.remove(&job.id);
    let ending = match (ending, &entry.stop) {
        (Ending::CutShort, Some(stop)) if stop.reason == StopReason::Hung => Ending::Failed(hung(cluster, stop)),
        (ending, _) => ending,
    };
    let finished =
        |error| Finished { command: entry.command.clone(), began_at: entry.requested_at, ended_at: now, error };
    match (&entry.purpose, ending) {
        (Purpose::Chore { note: Some(note), .. }, Ending::Succeeded) if !is_obsolete(cluster, entry) => {
            record.note(note, now);
            record.progress_at = now;
        }
        (Purpose::Attempt, Ending::Succeeded) => {
            (record.last_attempt, record.progress_at) = (Some(finished(None)), now)
        }
        (Purpose::Scheduled, Ending::Succeeded) => record.last_attempt = Some(finished(None)),
        (Purpose::Attempt | Purpose::Scheduled, Ending::Failed(error)) => {
            record.last_attempt = Some(finished(Some(error)))
        }
        (Purpose::Operation(uid), ending) => {
            let operation = record.operations.get_mut(uid).filter(|operation| operation.is_open());
            let Some(work) = operation.and_then(|operation| operation.members.get_mut(&entry.member)) else { return };
            match ending {
                Ending::Succeeded => (work.last, work.message) = (Some(finished(None)), job.answer()),
                Ending::Failed(error) => *work = Work::failed(error),
                Ending::CutShort => {}
            }
            work.sent_from.get_or_insert(entry.requested_at);
        }
        _ => {}
    }
}

fn hung<E: Engine>(cluster: &Cluster<E>, stop: &Stop) -> String {
    let on = if stop.stuck_on.is_empty() { String::new() } else { format!(" on {}", stop.stuck_on.join(", ")) };
    format!("it made no progress{on} for {} seconds, and was stopped", job::deadline_seconds(cluster))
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
        None => {
            let stuck_on = || job.command.iter().flat_map(|command| E::JOBS.stuck_on(cluster.facts, command)).collect();
            let stop = |reason| Stop { reason, since: now, by_restart: false, stuck_on: stuck_on() };
            entry.stop = reason_to_stop(cluster, job).map(stop);
        }
        Some(_) if entry.purpose.is_tried_once() => {}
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
        Purpose::Scheduled if cluster.record.slot.is_some() || cluster.record.jobs.len() > 1 => {
            Some(StopReason::GivesWay)
        }
        _ => (cluster.has_urgent_replacement() && job.stop_command().is_some()).then_some(StopReason::Yields),
    }
}
