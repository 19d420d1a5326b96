//! A job that is to stop is stopped on its server. Where that cannot be done, its member is due for a restart.

use super::job::{self, Job};
use crate::api::checks::{JOB_PROGRESS, JOB_STOPPED};
use crate::engine::contract::Engine;
use crate::plan::command;
use crate::plan::step::Next;
use crate::stored::job::{JobRecord, Purpose, StopReason};
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let offer = |job: Job<E>| {
        let offer = stop(cluster, &job).or_else(|| hang(cluster, &job).map(Err));
        offer.filter(|_| job.entry.purpose != Purpose::Scheduled)
    };
    job::all(cluster).filter_map(offer).collect()
}

/// Nothing waits for these, so the gate asks for them apart.
pub(in crate::plan) fn scheduled<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let scheduled = job::all(cluster).filter(|job| job.entry.purpose == Purpose::Scheduled);
    scheduled.filter_map(|job| stop(cluster, &job)).collect()
}

fn stop<E: Engine>(cluster: &Cluster<E>, job: &Job<E>) -> Option<Next<E>> {
    let JobRecord { member, description, .. } = job.entry;
    let stop = job.entry.stop.as_ref()?;
    let message = format!("the job to {description} is being stopped, because {}", stop.reason.explanation());
    let Some(command) = job.stop_command().filter(|_| job.is_running() && !stop.by_restart) else {
        // The restart has waits of its own to tell.
        return (!stop.by_restart || cluster.record.slot.as_ref().is_some_and(|slot| !slot.has(member)))
            .then(|| Err(Wait::on(JOB_STOPPED, member, message)));
    };
    let mut step = command::send(command, Some(member), None);
    if let Some(milestone) = step.milestone.as_mut().filter(|_| stop.reason == StopReason::Hung) {
        milestone.warning = Some(message);
    }
    step.milestone.take_if(|_| stop.reason == StopReason::GivesWay);
    Some(Ok(step))
}

/// The restart may have to wait, even for a replacement that the job holds up. So the server is still asked.
pub(in crate::plan) fn ask_again<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let ignored =
        job::all(cluster).filter(|job| job.is_running() && job.entry.stop.as_ref().is_some_and(|it| it.by_restart));
    ignored.filter_map(|job| Some(Ok(command::send(job.stop_command()?, Some(&job.entry.member), None)))).collect()
}

fn hang<E: Engine>(cluster: &Cluster<E>, job: &Job<E>) -> Option<Wait> {
    let JobRecord { member, description, purpose, .. } = job.entry;
    (*purpose == Purpose::Step && job.is_hung(cluster)).then(|| {
        let seconds = job::deadline_seconds(cluster);
        let message = format!(
            "the job to {description} has made no progress for {seconds} seconds; see the log of {member}, and delete \
             that pod to start the job again"
        );
        Wait::on(JOB_PROGRESS, member, message)
    })
}
