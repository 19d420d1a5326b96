//! Each operation's status. It follows the stored record, so it never tells of what a crash could undo.

use jiff::{SignedDuration, Timestamp};

use super::basis;
use crate::api::names::Names;
use crate::api::operation::{OperationMember, OperationPhase, OperationStatus, WorkState};
use crate::engine::contract::Engine;
use crate::plan::operations::request;
use crate::plan::step::OperationWrite;
use crate::stored::operation::{OperationRecord, OperationType};
use crate::view::cluster::Cluster;
use crate::view::snapshot::{Objects, Operation, Snapshot};
use crate::view::verdict::Wait;

/// `wait` is what holds the running operation up, or else the cluster.
pub(crate) fn writes<E: Engine>(
    snapshot: &Snapshot,
    cluster: Option<&Cluster<E>>,
    wait: Option<&Wait>,
) -> Vec<OperationWrite> {
    if snapshot.resource.deleting {
        return without_their_cluster(&snapshot.objects, snapshot.now);
    }
    let stored = snapshot.objects.record(&Names::new::<E>(&snapshot.resource.name, &snapshot.resource.namespace));
    let waiting = wait.map(|wait| format!("waiting for {}: {}", wait.check.name, wait.message));
    let ahead = cluster.and_then(|cluster| cluster.operation);
    let behind = |entry: &OperationRecord| Some(format!("waiting for operation {} to end", entry.name));
    let is_unlock = |operation: &Operation| request::kind::<E>(&operation.spec) == Ok(OperationType::Unlock);
    let has_begun =
        |operation: &Operation| stored.is_some_and(|record| record.operations.contains_key(&operation.meta.uid));
    let queue = snapshot.unfinished_operations().into_iter().filter(|(_, it)| !has_begun(it) && !is_unlock(it));
    let next_in_line = queue.map(|(name, _)| name).next();
    each(&snapshot.objects, snapshot.now, |name, operation| {
        if let Some(entry) = stored.and_then(|record| record.operations.get(&operation.meta.uid)) {
            let overtaker = ahead.filter(|(uid, _)| **uid != operation.meta.uid && !is_unlock(operation));
            return begun(entry, overtaker.map_or(waiting.clone(), |(_, other)| behind(other)));
        }
        let ended = |phase, message| OperationStatus {
            phase,
            message,
            end_time: Some(snapshot.now),
            ..OperationStatus::default()
        };
        let formed = cluster.filter(|cluster| cluster.has_formed());
        let refusal = match formed {
            Some(cluster) => request::admit(cluster, name, &operation.spec).err(),
            None => request::kind::<E>(&operation.spec).err(),
        };
        if let Some(before) = operation.status.clone().filter(|_| operation.is_running()) {
            let message = "the cluster's record does not have it: the cluster was made anew, or its record restored";
            return match stored {
                Some(_) => ended(OperationPhase::Failed, Some(message.to_owned())),
                // Without a record that can be read, nothing is known of it.
                None => OperationStatus { message: waiting.clone(), ..before },
            };
        }
        if operation.spec.cancel {
            return ended(OperationPhase::Cancelled, None);
        }
        if let Some(refusal) = refusal {
            return ended(OperationPhase::Failed, Some(refusal.to_string()));
        }
        let ahead = ahead.filter(|(uid, _)| **uid != operation.meta.uid && !is_unlock(operation));
        let message = match (formed, ahead) {
            // Only the next in line says more, or each step of the cluster would be a write to every operation.
            _ if !is_unlock(operation) && next_in_line.is_some_and(|next| next != name) => {
                Some("waiting for older operations to end".to_owned())
            }
            (Some(cluster), _) if cluster.controls.stopped => Some("waiting for the cluster to be started".to_owned()),
            (Some(_), Some((_, ahead))) => behind(ahead),
            (Some(_), None) => waiting.clone(),
            (None, _) => waiting.clone().or(Some("waiting for the cluster to come up".to_owned())),
        };
        OperationStatus { message, ..OperationStatus::default() }
    })
}

fn begun(entry: &OperationRecord, waiting: Option<String>) -> OperationStatus {
    let cut_short = entry.members.is_empty() || entry.members.values().any(|work| work.state != WorkState::Done);
    let (phase, message) = match (entry.ended_at, &entry.failure) {
        (None, _) if entry.kind == OperationType::Unlock => {
            (OperationPhase::Running, waiting.or(Some("waiting for the next restart, join or refill".to_owned())))
        }
        (None, _) => (OperationPhase::Running, waiting),
        (Some(_), Some(failure)) => (OperationPhase::Failed, Some(failure.clone())),
        (Some(_), None) if entry.cancelled && cut_short => (OperationPhase::Cancelled, None),
        (Some(_), None) => (OperationPhase::Succeeded, None),
    };
    let members = entry.members.iter().map(|(name, work)| OperationMember {
        name: name.clone(),
        state: work.state,
        message: work.message.clone(),
    });
    OperationStatus {
        phase,
        message,
        members: members.collect(),
        start_time: Some(entry.started_at),
        end_time: entry.ended_at,
    }
}

/// For the operations of a cluster that does not exist, or is going. They fail, so that none lies in wait for a later one.
pub fn without_their_cluster(objects: &Objects, now: Timestamp) -> Vec<OperationWrite> {
    each(objects, now, |_, operation| {
        let (cluster, mut status) = (&operation.spec.cluster, operation.status.clone().unwrap_or_default());
        status
            .members
            .iter_mut()
            .filter(|member| member.state.is_open())
            .for_each(|member| member.state = WorkState::Cancelled);
        let message =
            Some(format!("spec.cluster.name: {} {} does not exist in this namespace", cluster.kind, cluster.name));
        OperationStatus { phase: OperationPhase::Failed, message, end_time: Some(now), ..status }
    })
}

/// A final status never changes.
fn each(
    objects: &Objects,
    now: Timestamp,
    status_of: impl Fn(&str, &Operation) -> OperationStatus,
) -> Vec<OperationWrite> {
    let write = |(name, operation): (&String, &Operation)| {
        let with = |status| OperationWrite { name: name.clone(), seen: operation.meta.clone(), status };
        if operation.has_ended() {
            let time_to_live = SignedDuration::from_secs(operation.spec.ttl_seconds_after_finished?.into());
            let expired = now.duration_since(operation.status.as_ref()?.end_time?) >= time_to_live;
            return (expired && !operation.meta.terminating).then(|| with(None));
        }
        let status = status_of(name, operation);
        let status = OperationStatus {
            start_time: status.start_time.map(basis::whole_seconds),
            end_time: status.end_time.map(basis::whole_seconds),
            ..status
        };
        (operation.status.as_ref() != Some(&status)).then(|| with(Some(status)))
    };
    objects.operations.iter().filter_map(write).collect()
}
