//! Until a `TakeOver`, deleting the resource calls the move off. Members that simply vanished could take the old
//! cluster's quorum or its only copies along, so a finalizer holds the deletion while they leave.

use crate::api::checks::MOVE_CALLED_OFF;
use crate::api::names::{LEAVE_FINALIZER, Names};
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Next};
use crate::plan::{checks, command};
use crate::stored::outside::MoveStage;
use crate::stored::record::Record;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::snapshot::{Resource, Snapshot};
use crate::view::verdict::{Progress, Wait};

/// Kubernetes deletes the pods at once under this one. They are made again when it has gone.
const FOREGROUND: &str = "foregroundDeletion";

pub(super) fn is_guarded(resource: &Resource) -> bool {
    resource.finalizers.iter().any(|finalizer| finalizer == LEAVE_FINALIZER)
}

pub(in crate::plan) fn needs_finalizer(record: &Record) -> bool {
    let may_leave = |stage| !matches!(stage, MoveStage::TakingOver | MoveStage::TakenOver);
    record.outside.as_ref().is_some_and(|outside| outside.is_older && may_leave(outside.stage))
}

/// Whether the planner goes on for a resource that is being deleted.
pub(in crate::plan) fn is_under_way(names: &Names, snapshot: &Snapshot) -> bool {
    let record = snapshot.objects.record(names).or(snapshot.objects.record_copy.as_ref());
    let Some((record, outside)) = record.and_then(|record| Some((record, record.outside.as_ref()?))) else {
        return false;
    };
    let has_work = match outside.stage {
        MoveStage::Joined => !outside.members.is_empty(),
        MoveStage::Leaving | MoveStage::Farewell => true,
        MoveStage::Left => !record.members.is_empty(),
        MoveStage::Scouting | MoveStage::TakingOver | MoveStage::TakenOver => false,
    };
    has_work && outside.is_older && is_guarded(&snapshot.resource)
}

pub(in crate::plan) fn awaits_collector(resource: &Resource) -> Option<Wait> {
    let message = "Kubernetes deletes the pods first; the members then start again, to leave one by one";
    resource.finalizers.iter().any(|finalizer| finalizer == FOREGROUND).then(|| Wait::new(MOVE_CALLED_OFF, message))
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    (cluster.move_stage() == Some(MoveStage::Farewell)).then(|| farewell(cluster))
}

/// The gate asks for this last, since any other wait says more.
pub(in crate::plan) fn awaited<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    cluster.is_called_off().then(|| Wait::new(MOVE_CALLED_OFF, "the members leave the cluster that they joined"))
}

fn farewell<E: Engine>(cluster: &Cluster<E>) -> Next<E> {
    let trouble = cluster.members.iter().find_map(Member::pod_trouble);
    trouble.or_else(|| checks::unplanned(cluster)).map_or(Ok(()), Err)?;
    match E::JOINING.farewell(cluster) {
        Progress::Do(command) => Ok(command::send(command, None, None)),
        Progress::Wait(wait) => Err(wait),
        Progress::Done => {
            let milestone = Milestone::new("CalledOff", "the members have left, and the old cluster is as it was");
            Ok(cluster.advance(|record| record.move_to(MoveStage::Left)).telling(milestone))
        }
    }
}
