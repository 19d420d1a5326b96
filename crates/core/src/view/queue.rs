//! Which of the operations that have begun has the turn, and what it asks of a member.

use super::member::Member;
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::stored::record::Record;
use crate::stored::recovery::Rescue;
use crate::stored::slot::SlotAction;

/// A recovery, or else the oldest. The replacement of a broken member goes first, since they may be waiting for that
/// very member.
pub(super) fn current<'a>(record: &'a Record, members: &[Member]) -> Option<(&'a String, &'a OperationRecord)> {
    let replaced = record.slot.as_ref().filter(|slot| slot.action == SlotAction::Replace).map(|slot| &slot.member);
    let holds_slot = |entry: &OperationRecord| {
        entry.kind == OperationType::Replace && replaced.is_some_and(|name| entry.open_work_on(name).is_some())
    };
    let open = record.operations.iter().filter(|(_, entry)| entry.is_open() && entry.kind != OperationType::Unlock);
    let recovery = open.clone().map(|(_, entry)| entry).find(|entry| entry.kind == OperationType::Recover);
    // Until the cluster serves, or for a member that is given up, it is the replacement that waits for the recovery.
    let is_refilling = record.rescue.as_ref().is_some_and(Rescue::is_over);
    let frees_recovery = |entry: &OperationRecord| {
        let is_given_up =
            |it: &Member| entry.open_work_on(it.name).is_some() && recovery.is_some_and(|entry| is_due(entry, it));
        is_refilling && (holds_slot(entry) || cures(entry, members)) && !members.iter().any(is_given_up)
    };
    // A refilled member may not be made whole while stopped outsiders are in the cluster, and only a TakeOver removes those.
    let has_refilled = || {
        let is_refilled =
            |it: &Member| it.state != MemberState::Replacing && recovery.is_none_or(|entry| !is_due(entry, it));
        is_refilling && replaced.is_none() && members.iter().all(is_refilled)
    };
    open.min_by_key(|(_, entry)| {
        let goes_on = frees_recovery(entry) || (entry.kind == OperationType::TakeOver && has_refilled());
        let beside_recovery = (!goes_on, entry.kind != OperationType::Recover);
        (beside_recovery, !holds_slot(entry), !cures(entry, members), entry.overtook, entry.started_at)
    })
}

/// Whether it has yet to give the member a new pod or volume.
pub(crate) fn is_due(entry: &OperationRecord, member: &Member) -> bool {
    entry.open_work_on(member.name).is_some_and(|work| is_untouched(entry, work, member))
}

/// Whether it has yet to replace a member that is broken.
pub(crate) fn cures(entry: &OperationRecord, members: &[Member]) -> bool {
    entry.kind == OperationType::Replace
        && !entry.cancelled
        && members.iter().any(|member| member.is_broken() && is_due(entry, member))
}

/// What an operation of this type does away with: the member's pod, or its volume.
pub(crate) fn to_be_renewed<'a>(kind: &OperationType, member: &Member<'a>) -> Option<&'a String> {
    match kind {
        OperationType::Restart => member.live_pod().map(|pod| &pod.meta.uid),
        OperationType::Replace | OperationType::Recover => member.entry.volume.as_ref(),
        OperationType::Unlock | OperationType::TakeOver | OperationType::Task(_) => None,
    }
}

/// The member still has what the operation is to do away with.
pub(crate) fn is_untouched(entry: &OperationRecord, work: &Work, member: &Member) -> bool {
    work.old.is_some() && work.old.as_ref() == to_be_renewed(&entry.kind, member)
}
