//! Operations run one at a time, oldest first; an unlock applies at once. Their progress is in the record,
//! so each runs once whatever happens to the operator or to its status.

pub(super) mod new_volume;
pub(crate) mod request;
pub(super) mod task;
pub(super) mod unlock;

use super::Next;
use crate::Engine;
use crate::api::WorkState;
use crate::cluster::{Cluster, Member};
use crate::record::{OperationRecord, Record, Work};
use crate::roster::MemberState;
use crate::snapshot::{Operation, Snapshot};

pub(crate) const RESTART: &str = "Restart";
pub(crate) const REPLACE: &str = "Replace";
pub(crate) const UNLOCK: &str = "Unlock";

/// The operation whose turn it is, with its UID.
pub(crate) fn running(record: &Record) -> Option<(&String, &OperationRecord)> {
    record.operations.iter().find(|(_, entry)| entry.ended_at.is_none() && entry.kind != UNLOCK)
}

/// Those that have not ended, oldest first.
fn unfinished(snapshot: &Snapshot) -> Vec<(&String, &Operation)> {
    let mut all: Vec<_> = snapshot.objects.operations.iter().filter(|(_, operation)| !operation.has_ended()).collect();
    all.sort_by_key(|(_, operation)| operation.created);
    all
}

/// A restart needs no rule here: the agenda takes it up with the others.
pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let (uid, entry) = running(cluster.record)?;
    match entry.kind.as_str() {
        RESTART => None,
        REPLACE => new_volume::next(cluster, entry),
        _ => task::next(cluster, uid, entry),
    }
}

/// The running operation's open work on a member, if it is of this type and is still wanted.
fn asked_of<'a, E: Engine>(cluster: &Cluster<'a, E>, kind: &str, member: &Member) -> Option<&'a Work> {
    let (_, entry) = running(cluster.record).filter(|(_, entry)| entry.kind == kind && !entry.cancelled)?;
    entry.members.get(member.name).filter(|work| work.state.is_open())
}

pub(super) fn wants_restart<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    asked_of(cluster, RESTART, member).is_some_and(|work| is_untouched(RESTART, work, member))
}

/// What an operation of this type does away with.
fn doomed<'a>(kind: &str, member: &Member<'a>) -> Option<&'a String> {
    match kind {
        RESTART => member.live_pod().map(|pod| &pod.meta.uid),
        REPLACE => member.entry.volume.as_ref(),
        _ => None,
    }
}

fn is_untouched(kind: &str, work: &Work, member: &Member) -> bool {
    work.old.is_some() && work.old.as_ref() == doomed(kind, member)
}

/// Brings the record up to date: what has been done, what is no longer wanted, and whose turn has come.
pub(super) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let unfinished = unfinished(cluster.snapshot);
    record.operations.retain(|uid, entry| {
        let live = unfinished.iter().map(|(_, operation)| operation).find(|operation| operation.meta.uid == *uid);
        if entry.ended_at.is_some() {
            return live.is_some();
        }
        let wanted = live.is_some_and(|operation| !operation.spec.cancel);
        if !wanted && !entry.cancelled {
            entry.cancelled = true;
        } else if entry.kind == UNLOCK {
            unlock::follow(cluster, entry);
        } else {
            follow(cluster, entry);
        }
        true
    });
    if !cluster.has_formed() || cluster.controls.stopped || cluster.record.stopped {
        return;
    }
    for (name, operation) in unfinished {
        // One that is running already began on an earlier cluster of this name.
        if operation.spec.cancel || operation.is_running() || record.operations.contains_key(&operation.meta.uid) {
            continue;
        }
        // One that is refused needs no record: its status says so, and then it has ended.
        let Ok(entry) = request::admit(cluster, name, &operation.spec) else { continue };
        if entry.kind == UNLOCK || running(record).is_none() {
            if entry.kind != UNLOCK {
                record.progress_at = cluster.now();
            }
            record.operations.insert(operation.meta.uid.clone(), entry);
        }
    }
}

fn follow<E: Engine>(cluster: &Cluster<E>, entry: &mut OperationRecord) {
    let open = entry.members.iter().filter(|(_, work)| work.state.is_open());
    let judged = open.map(|(name, work)| {
        let work = match cluster.member(name).filter(|member| request::can_take(&entry.kind, member)) {
            Some(member) if [RESTART, REPLACE].contains(&entry.kind.as_str()) => {
                Work { state: progress(cluster, entry, work, member), ..work.clone() }
            }
            Some(member) => task::progress(cluster, entry, work, member),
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
    if !any(WorkState::Running) && (entry.cancelled || entry.failure.is_some() || !any(WorkState::Pending)) {
        end(cluster, entry);
    }
}

fn end<E: Engine>(cluster: &Cluster<E>, entry: &mut OperationRecord) {
    entry.members.values_mut().filter(|work| work.state.is_open()).for_each(|work| work.state = WorkState::Cancelled);
    entry.ended_at = Some(cluster.now());
}

/// A member is done when it is well on a new pod or volume, whoever gave it that.
fn progress<E: Engine>(cluster: &Cluster<E>, entry: &OperationRecord, work: &Work, member: &Member) -> WorkState {
    let in_slot = cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name) && slot.begun);
    if !in_slot && is_untouched(&entry.kind, work, member) {
        WorkState::Pending
    } else if !in_slot && member.state == MemberState::Joined && member.is_healthy() {
        WorkState::Done
    } else if entry.cancelled && (cluster.is_stalled() || member.is_faulty()) {
        // A member that does not come back must not keep the operation that would cure it waiting.
        WorkState::Cancelled
    } else {
        WorkState::Running
    }
}
