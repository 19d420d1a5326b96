//! `Unlock`: the next restart, join or refill skips one named check. The write that begins that step spends the unlock.
//! The steps that delete a volume never ask here.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::checks::with_shared;
use crate::api::operation::WorkState;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::plan::agenda;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::stored::record::Record;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;

pub(super) const PARAMETER: &str = "check";

pub(super) fn validate<E: Engine>(parameters: &BTreeMap<String, String>) -> Result<(), Refusal> {
    let field = format!("spec.parameters.{PARAMETER}");
    let check = parameters
        .get(PARAMETER)
        .ok_or_else(|| Refusal::new(&field, "is required; it is the cluster's status.waiting.check"))?;
    let unlockable = || with_shared(E::CHECKS).filter(|check| check.unlockable).map(|check| check.name);
    if unlockable().any(|name| name == check) {
        return Ok(());
    }
    let refusal = Refusal::not_among(&field, check, unlockable());
    Err(Refusal::new(field, format!("{}; no other check can be unlocked", refusal.message)))
}

fn covers(entry: &OperationRecord, member: &Member) -> bool {
    entry.members.is_empty() || entry.members.contains_key(member.name)
}

/// The UID of the oldest unspent unlock of each check, for a step on this member.
fn available<'a>(record: &'a Record, member: &Member) -> BTreeMap<&'a String, &'a String> {
    let open = |entry: &OperationRecord| entry.kind == OperationType::Unlock && entry.is_open() && !entry.cancelled;
    let mut unlocks: Vec<_> =
        record.operations.iter().filter(|(_, entry)| open(entry) && covers(entry, member)).collect();
    unlocks.sort_by_key(|(_, entry)| (entry.started_at, &entry.name));
    unlocks.into_iter().rev().filter_map(|(uid, entry)| Some((entry.parameters.get(PARAMETER)?, uid))).collect()
}

/// The checks that a restart or join of this member skips.
pub(in crate::plan) fn checks<E: Engine>(cluster: &Cluster<E>, member: &Member) -> BTreeSet<String> {
    let pod = member.live_pod().map(|pod| &pod.meta.uid);
    match cluster
        .record
        .slot
        .as_ref()
        .filter(|slot| slot.begun && slot.has(member.name) && slot.pods.get(member.name) == pod)
    {
        Some(slot) => slot.unlocked.clone(),
        None => available(cluster.record, member).into_keys().cloned().collect(),
    }
}

/// The step spends them whether it needs them or not, so that none lies in wait for a later one.
pub(in crate::plan) fn spend<E: Engine>(
    cluster: &Cluster<E>,
    member: &Member,
    record: &mut Record,
) -> BTreeSet<String> {
    let unlocks = available(cluster.record, member);
    for (_, entry) in record.operations.iter_mut().filter(|(uid, _)| unlocks.values().any(|spent| spent == uid)) {
        entry.members = [(member.name.to_owned(), Work::new(WorkState::Done))].into();
        entry.end(cluster.now());
    }
    unlocks.into_keys().cloned().collect()
}

pub(in crate::plan) fn warning(member: &str, unlocked: &BTreeSet<String>) -> Option<String> {
    let checks: Vec<&str> = unlocked.iter().map(String::as_str).collect();
    (!checks.is_empty()).then(|| format!("an unlock lets {member} go ahead without {}", checks.join(", ")))
}

/// Ends an unlock that is cancelled, or whose step turns out to be one that deletes a volume.
pub(super) fn follow<E: Engine>(cluster: &Cluster<E>, entry: &mut OperationRecord) {
    let loses_volume = match agenda::current(cluster) {
        Some((action, member)) => matches!(action, SlotAction::Remove | SlotAction::Replace).then_some(member),
        None => cluster.next_to_replace(),
    };
    if let Some(member) =
        loses_volume.filter(|member| covers(entry, member) && !member.has_lost_volume() && !entry.cancelled)
    {
        entry.failure = Some(format!(
            "spec.parameters.{PARAMETER}: the next step gives up the volume of {}, so none of its checks can be unlocked",
            member.name
        ));
    }
    if entry.cancelled || entry.failure.is_some() {
        entry.end(cluster.now());
    }
}
