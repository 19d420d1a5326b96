//! A job is first written into the record. It is sent only while its rule asks for it and its server is not running it.

use std::mem::discriminant;

use super::job::{self, Job};
use crate::api::checks::{COMMAND_SUCCEEDS, MEMBER_UP};
use crate::engine::capabilities::jobs::JobState;
use crate::engine::contract::Engine;
use crate::plan::step::Next;
use crate::plan::{command, decision};
use crate::stored::job::{JobRecord, Purpose};
use crate::support::json;
use crate::view::calls::Request;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::snapshot::Pod;
use crate::view::verdict::Wait;

/// How long a job that its server reports as failed is left alone.
const RETRY_SECONDS: i64 = 30;

/// What a rule's request for this job comes to.
pub(in crate::plan) fn next<E: Engine>(
    cluster: &Cluster<E>,
    purpose: Purpose,
    member: &str,
    command: &E::Command,
) -> Next<E> {
    let is_in_the_way = |job: &Job<E>| is_in_the_way(&job.entry.purpose, &purpose);
    let Some(job) = job::all(cluster).find(is_in_the_way) else { return request(cluster, purpose, member, command) };
    let entry = job.entry;
    let is_this = entry.purpose == purpose && entry.description == command.to_string() && entry.stop.is_none();
    match &job.sighting.state {
        _ if !is_this || !job.is_at_rest() => {
            Err(decision::in_progress(&entry.description, Some(entry.member.clone())))
        }
        JobState::Ended(Err(error)) if cluster.seconds_since(entry.progress_at) < RETRY_SECONDS => {
            Err(decision::failed(COMMAND_SUCCEEDS, &entry.description, error))
        }
        _ => {
            let may_have_been_sent = entry.requested_at < cluster.snapshot.remembers_from;
            let command = if may_have_been_sent { E::JOBS.again(command.clone()) } else { command.clone() };
            let about = matches!(purpose, Purpose::Step | Purpose::Operation(_)).then_some(member);
            let mut step = command::perform(command, about, Request::Job(job.id));
            // It goes on for ever, and its events would bury all others.
            step.milestone.take_if(|_| purpose == Purpose::Scheduled);
            Ok(step)
        }
    }
}

/// Rules of one kind have one job at a time, and scheduled work runs beside no other.
fn is_in_the_way(present: &Purpose, next: &Purpose) -> bool {
    let is_chore = |purpose: &Purpose| matches!(purpose, Purpose::Chore { .. } | Purpose::Attempt);
    discriminant(present) == discriminant(next)
        || (is_chore(present) && is_chore(next))
        || *present == Purpose::Obsolete
        || *next == Purpose::Scheduled
}

fn request<E: Engine>(cluster: &Cluster<E>, purpose: Purpose, name: &str, command: &E::Command) -> Next<E> {
    let description = command.to_string();
    // The database gets a moment to show what the last such job did.
    if purpose == Purpose::Step
        && cluster.snapshot.calls.iter().any(|call| call.key == description && call.has_succeeded())
    {
        return Err(decision::in_progress(&description, Some(name.to_owned())));
    }
    let Some(pod) = cluster.member(name).and_then(host) else {
        return Err(Wait::on(MEMBER_UP, name, format!("{name} must be up to {description}")));
    };
    let now = cluster.now();
    let entry = JobRecord {
        purpose,
        member: name.to_owned(),
        pod: pod.meta.uid.clone(),
        command: json::value(command),
        description,
        requested_at: now,
        receipt: None,
        mark: 0,
        progress_at: now,
        stop: None,
    };
    Ok(cluster.write(|record| {
        record.last_job.0 = record.last_job.0.wrapping_add(1);
        record.jobs.insert(record.last_job, entry);
    }))
}

/// The pod in which a member's server may be running jobs.
pub(super) fn host<'a>(member: &Member<'a>) -> Option<&'a Pod> {
    member.live_pod().filter(|_| member.may_be_running() && !member.is_down())
}

/// A rule that still wanted one of these would have sent it, or be backing off from its failure.
pub(in crate::plan) fn withdraw_unsent<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let is_backing_off = |job: &Job<E>| match job.sighting.state {
        JobState::Ended(Err(_)) => cluster.seconds_since(job.entry.progress_at) < RETRY_SECONDS,
        _ => cluster.snapshot.failures.contains_key(&job.entry.description),
    };
    let unsent = job::all(cluster).find(|job| job.is_at_rest() && !is_backing_off(job))?;
    Some(Ok(cluster.write(|record| drop(record.jobs.remove(&unsent.id)))))
}
