//! Which of the operations that have begun has the turn, and what it asks of a member.

use super::member::Member;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::stored::record::Record;
use crate::stored::slot::SlotAction;

/// The oldest, unless another replaces a broken member: the older ones may be waiting for that very member.
pub(super) fn current<'a>(record: &'a Record, members: &[Member]) -> Option<(&'a String, &'a OperationRecord)> {
    let replaced = record.slot.as_ref().filter(|slot| slot.action == SlotAction::Replace).map(|slot| &slot.member);
    let holds_slot = |entry: &OperationRecord| {
        entry.kind == OperationType::Replace && replaced.is_some_and(|name| entry.open_work_on(name).is_some())
    };
    let open = record.operations.iter().filter(|(_, entry)| entry.is_open() && entry.kind != OperationType::Unlock);
    open.min_by_key(|(_, entry)| (!holds_slot(entry), !cures(entry, members), entry.overtook, entry.started_at))
}

/// Whether it has yet to replace a member that is broken.
pub(crate) fn cures(entry: &OperationRecord, members: &[Member]) -> bool {
    let is_due =
        |member: &Member| entry.open_work_on(member.name).is_some_and(|work| is_untouched(entry, work, member));
    entry.kind == OperationType::Replace
        && !entry.cancelled
        && members.iter().any(|member| member.is_broken() && is_due(member))
}

/// What an operation of this type does away with: the member's pod, or its volume.
pub(crate) fn to_be_renewed<'a>(kind: &OperationType, member: &Member<'a>) -> Option<&'a String> {
    match kind {
        OperationType::Restart => member.live_pod().map(|pod| &pod.meta.uid),
        OperationType::Replace => member.entry.volume.as_ref(),
        OperationType::Unlock | OperationType::Task(_) => None,
    }
}

/// The member still has what the operation is to do away with.
pub(crate) fn is_untouched(entry: &OperationRecord, work: &Work, member: &Member) -> bool {
    work.old.is_some() && work.old.as_ref() == to_be_renewed(&entry.kind, member)
}
