//! Keeps the record's operations up to date: what has been done, what is no longer wanted, and whose turn has come.

use super::{recover, replace, request, task, unlock};
use crate::api::operation::WorkState;
use crate::engine::contract::Engine;
use crate::plan::outside::take_over;
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::stored::record::Record;
use crate::stored::recovery::Rescue;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::queue;
use crate::view::snapshot::Operation;

pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let unfinished = cluster.snapshot.unfinished_operations();
    record.operations.retain(|uid, entry| {
        let live = unfinished.iter().map(|(_, operation)| operation).find(|operation| operation.meta.uid == *uid);
        if !entry.is_open() {
            return live.is_some();
        }
        let wanted = live.is_some_and(|operation| !operation.spec.cancel) && !replace::is_uncalled_for(cluster, entry);
        if !wanted && !entry.cancelled {
            entry.cancelled = true;
        } else if entry.kind == OperationType::Unlock {
            unlock::follow(cluster, entry);
        } else if entry.kind == OperationType::TakeOver {
            take_over::follow(cluster, entry);
        } else if entry.kind == OperationType::Recover && recover::ends_early(cluster, uid, entry) {
            entry.end(cluster.now());
        } else {
            follow(cluster, uid, entry);
        }
        true
    });
    record.rescue.take_if(|rescue| record.operations.get(&rescue.id).is_none_or(|entry| !entry.is_open()));
    if cluster.has_formed() && !cluster.controls.stopped && !cluster.record.stopped {
        unfinished.into_iter().for_each(|(name, operation)| begin(cluster, name, operation, record));
    }
}

fn begin<E: Engine>(cluster: &Cluster<E>, name: &str, operation: &Operation, record: &mut Record) {
    // One that is running already began on an earlier cluster of this name.
    if operation.spec.cancel || operation.is_running() || record.operations.contains_key(&operation.meta.uid) {
        return;
    }
    // One that is refused needs no record: its status says so, and then it has ended.
    let Ok(kind) = request::kind::<E>(&operation.spec) else { return };
    let has_turn = |entry: &OperationRecord| entry.is_open() && entry.kind != OperationType::Unlock;
    let overtook = kind != OperationType::Unlock && record.operations.values().any(has_turn);
    let is_recovering = record.operations.values().any(|entry| has_turn(entry) && entry.kind == OperationType::Recover);
    let may_overtake = match kind {
        OperationType::Recover => !is_recovering,
        OperationType::Replace => !is_recovering || record.rescue.as_ref().is_some_and(Rescue::is_over),
        _ => false,
    };
    if overtook && !may_overtake {
        return;
    }
    let Ok(entry) = request::admit(cluster, name, &operation.spec) else { return };
    if overtook && kind == OperationType::Replace && !queue::cures(&entry, &cluster.members) {
        return;
    }
    if kind != OperationType::Unlock {
        record.progress_at = cluster.now();
    }
    record.operations.insert(operation.meta.uid.clone(), OperationRecord { overtook, ..entry });
}

fn follow<E: Engine>(cluster: &Cluster<E>, uid: &str, entry: &mut OperationRecord) {
    let open = entry.members.iter().filter(|(_, work)| work.state.is_open());
    let judged = open.map(|(name, work)| {
        let work = match cluster.member(name).filter(|member| request::can_take(&entry.kind, member)) {
            Some(member) if matches!(entry.kind, OperationType::Task(_)) => task::progress(cluster, uid, entry, member),
            Some(member) => Work { state: renewal(cluster, entry, work, member), ..work.clone() },
            None => {
                Work { message: Some("it is no longer a staying member".to_owned()), ..Work::new(WorkState::Cancelled) }
            }
        };
        (name.clone(), work)
    });
    entry.members.extend(judged.collect::<Vec<_>>());

    let failed = entry.members.iter().find(|(_, work)| work.state == WorkState::Failed);
    entry.failure = failed.map(|(name, work)| format!("{name}: {}", work.message.as_deref().unwrap_or_default()));
    let any = |state| entry.members.values().any(|work| work.state == state);
    let is_rescuing = cluster.record.rescue.as_ref().is_some_and(|rescue| rescue.id == uid && !rescue.is_over());
    if !is_rescuing
        && !any(WorkState::Running)
        && (entry.cancelled || entry.failure.is_some() || !any(WorkState::Pending))
    {
        entry.end(cluster.now());
    }
}

/// A member is done when it is well on a new pod or volume, whoever gave it that.
fn renewal<E: Engine>(cluster: &Cluster<E>, entry: &OperationRecord, work: &Work, member: &Member) -> WorkState {
    let in_slot = cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name) && slot.begun);
    if !in_slot && queue::is_untouched(entry, work, member) {
        // A volume that is back leaves nothing to give up, and a later loss is for another operation to accept.
        let is_back = entry.kind == OperationType::Recover && member.is_healthy();
        if is_back { WorkState::Cancelled } else { WorkState::Pending }
    } else if !in_slot && member.state == MemberState::Joined && member.is_healthy() {
        match entry.kind == OperationType::Restart || E::UPKEEP.is_restored(cluster, member) {
            true => WorkState::Done,
            false if entry.cancelled => WorkState::Cancelled,
            false => WorkState::Running,
        }
    } else if !member.stays() && !queue::is_untouched(entry, work, member) {
        // Its loss is made good as far as it will be, and its removal may take any time.
        WorkState::Cancelled
    } else if entry.cancelled && (cluster.is_stalled() || member.is_faulty()) {
        // A member that does not come back must not keep the operation that would cure it waiting.
        WorkState::Cancelled
    } else {
        WorkState::Running
    }
}
