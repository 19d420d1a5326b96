//! An engine's own tasks run on one member at a time, as jobs. No restart, join or removal begins while one runs.

use crate::api::checks::{COMMAND_DONE, WRITE_SUCCEEDS};
use crate::api::operation::WorkState;
use crate::api::refusal::Refusal;
use crate::engine::capabilities::tasks::{Task, TaskType};
use crate::engine::contract::Engine;
use crate::plan::step::Next;
use crate::plan::{decision, jobs};
use crate::stored::job::{JobRecord, Purpose};
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Progress, Wait};

/// What the task still needs on this member.
pub(super) fn need<E: Engine>(
    cluster: &Cluster<E>,
    entry: &OperationRecord,
    member: &Member,
) -> Result<Progress<E::Command>, Refusal> {
    let is_own = |known: &&TaskType| matches!(&entry.kind, OperationType::Task(name) if name == known.name);
    let kind =
        *E::TASKS.types().iter().find(is_own).ok_or(Refusal::new("spec.type", "this release has no such task"))?;
    let work = &entry.members[member.name];
    let (operation, parameters, resumed) = (&entry.name, &entry.parameters, work.sent_from.is_some());
    E::TASKS.next(cluster, member, &Task { operation, kind, parameters, resumed, last: work.last.as_ref() })
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>, uid: &str, entry: &OperationRecord) -> Option<Next<E>> {
    let running = job_of(cluster, uid);
    let member = match running {
        Some(job) => cluster.member(&job.member),
        None => cluster.members.iter().find(|member| entry.open_work_on(member.name).is_some()),
    };
    let member = member.filter(|_| !entry.cancelled && cluster.record.slot.is_none())?;
    let offer = match (member.trouble(), need(cluster, entry, member)) {
        (Some(trouble), _) => Err(trouble),
        (None, Ok(Progress::Do(command))) => {
            jobs::send::next(cluster, Purpose::Operation(uid.to_owned()), member.name, &command)
        }
        (None, Ok(Progress::Wait(wait))) => Err(wait),
        // Neither lasts: `progress` puts them into the record.
        (None, Ok(Progress::Done) | Err(_)) => return None,
    };
    // The checks for sending a job need not hold while it runs.
    Some(offer.map_err(|wait| match running.filter(|_| wait.check != WRITE_SUCCEEDS) {
        Some(job) => decision::in_progress(&job.description, Some(job.member.clone())),
        None => wait,
    }))
}

pub(super) fn progress<E: Engine>(cluster: &Cluster<E>, uid: &str, entry: &OperationRecord, member: &Member) -> Work {
    let work = &entry.members[member.name];
    let with = |state| Work { state, ..work.clone() };
    if job_of(cluster, uid).is_some_and(|job| job.member == member.name) {
        return with(WorkState::Running);
    }
    let is_next = || cluster.members.iter().find(|it| entry.open_work_on(it.name).is_some()).map(|it| it.name);
    if work.state == WorkState::Pending && is_next() != Some(member.name) {
        return work.clone();
    }
    match need(cluster, entry, member) {
        Ok(Progress::Done) => Work { message: work.message.clone(), ..Work::new(WorkState::Done) },
        Err(refusal) => Work::failed(refusal.to_string()),
        Ok(_) if entry.cancelled || work.last.is_none() => with(WorkState::Pending),
        Ok(_) => with(WorkState::Running),
    }
}

fn job_of<'a, E: Engine>(cluster: &Cluster<'a, E>, uid: &str) -> Option<&'a JobRecord> {
    cluster.record.jobs.values().find(|job| matches!(&job.purpose, Purpose::Operation(own) if own == uid))
}

/// A job that is being stopped holds nothing up: it may take a restart to stop it.
pub(in crate::plan) fn holds_turn<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    cluster.record.operations.iter().find_map(|(uid, entry)| {
        let JobRecord { member, .. } = job_of(cluster, uid).filter(|job| job.stop.is_none())?;
        Some(Wait::on(COMMAND_DONE, member, format!("operation {} has yet to finish on {member}", entry.name)))
    })
}
