//! Who may go. Every step passes here, and the first that any rule offers is the one that is taken.
//!
//! Each is safe by its own rule's checks, whatever the rules before it wait for. So work that only waits holds
//! nothing up, and what must not overlap is kept apart by the slot and by [`is_held_up`].

use std::iter::{empty, once};

use super::bootstrap::restore;
use super::decision::Decision;
use super::operations::{recover, replace, task};
use super::outside::{call_off, take_over};
use super::step::{Next, Offers};
use super::{
    accept, addresses, agenda, backups, checks, deletion, found, grow, heal, jobs, labels, lost_nodes, moves, objects,
    refill, restart, secrets, shrink, stop, tidy, upkeep, volumes,
};
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::stored::operation::OperationType;
use crate::stored::outside::MoveStage;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

#[derive(Clone, Copy, PartialEq)]
enum Tier {
    /// The objects that everything else needs, as the record describes them.
    Foundation,
    /// Members that are broken, or have lost their volumes.
    Healing,
    /// What has begun, and the chores that follow from it.
    Finishing,
    /// A backup begins between two steps, so that no rollout starves it. It tells of its waits in its own status.
    Backups,
    /// The next step towards the spec. A requested restart takes its turn with the others.
    Spec,
    Requested,
    /// Work that comes round by the clock.
    Scheduled,
    /// What is left to do when nothing else is.
    Upkeep,
}

const ORDER: [Tier; 8] = [
    Tier::Foundation,
    Tier::Healing,
    Tier::Finishing,
    Tier::Backups,
    Tier::Spec,
    Tier::Requested,
    Tier::Scheduled,
    Tier::Upkeep,
];

pub(super) fn admit<E: Engine>(cluster: &Cluster<E>, refusals: &[Refusal]) -> Decision<E> {
    let (snapshot, finalizer) = (cluster.snapshot, deletion::finalizer(cluster));
    // Nothing may follow from a record that is not stored.
    let first = if cluster.is_stored { accept::revert(cluster, refusals) } else { Some(accept::store(cluster)) };
    let mut decision = Decision::among(snapshot, finalizer.into_iter().chain(first).map(Ok));
    for tier in ORDER.into_iter().filter(|_| cluster.is_stored) {
        let wait = decision.consider(snapshot, offers(cluster, tier));
        match tier {
            Tier::Requested => decision.operation_wait = wait,
            Tier::Backups | Tier::Scheduled => decision.has_scheduled_work |= wait.is_some(),
            _ => decision.wait = decision.wait.take().or(wait),
        }
    }
    decision
}

fn offers<'c, E: Engine>(cluster: &'c Cluster<E>, tier: Tier) -> Offers<'c, E> {
    // A rule is asked only if none before it has a step.
    let always = || once(cluster);
    let unless_stopped = || once(cluster).filter(|cluster| !stop::holds(cluster));
    match tier {
        Tier::Foundation => Box::new(
            (always().flat_map(secrets::next))
                .chain(always().flat_map(objects::next))
                .chain(always().flat_map(stop::next))
                .chain(always().flat_map(tidy::next)),
        ),
        Tier::Healing => Box::new(
            (unless_stopped().flat_map(recover::next))
                .chain(unless_stopped().flat_map(heal::next))
                .chain(unless_stopped().flat_map(lost_nodes::next))
                .chain(unless_stopped().flat_map(refill::next))
                .chain(unless_stopped().flat_map(urgent_replacement)),
        ),
        Tier::Finishing => Box::new(
            (unless_stopped().flat_map(restore::next))
                .chain(unless_stopped().filter(|cluster| restore::is_fetched(cluster)).flat_map(found::next))
                .chain(unless_stopped().flat_map(call_off::next))
                .chain(unless_stopped().flat_map(jobs::stop::next))
                .chain(unless_stopped().filter(|cluster| upkeep::is_welcome(cluster)).flat_map(upkeep::next))
                .chain(unless_stopped().flat_map(carry_on)),
        ),
        Tier::Backups => Box::new(
            (always().flat_map(backups::finish::next))
                .chain(always().flat_map(backups::schedule::next))
                .chain(always().flat_map(backups::begin::next))
                .map(Ok)
                .chain(
                    always()
                        .filter(|cluster| backups::begin::awaits_move(cluster).is_none())
                        .flat_map(backups::sweep::next),
                ),
        ),
        Tier::Spec => Box::new(
            (unless_stopped().flat_map(begin))
                .chain(unless_stopped().flat_map(upkeep::nudge))
                .chain(always().flat_map(volumes::next))
                .chain(unless_stopped().flat_map(moves::next)),
        ),
        Tier::Requested => Box::new(unless_stopped().flat_map(requested)),
        Tier::Scheduled => Box::new(
            (unless_stopped().flat_map(jobs::stop::scheduled)).chain(unless_stopped().flat_map(upkeep::scheduled)),
        ),
        Tier::Upkeep => Box::new(
            (always().flat_map(jobs::send::withdraw_unsent))
                .chain(always().flat_map(objects::open_budget))
                .chain(always().flat_map(labels::next))
                .chain(unless_stopped().flat_map(jobs::stop::ask_again))
                .chain(unless_stopped().flat_map(restore::awaited).map(Err))
                .chain(always().flat_map(call_off::awaited).map(Err))
                .chain(unless_stopped().flat_map(secrets::changeover::awaited).map(Err)),
        ),
    }
}

/// What it waits for is told with the other operations.
fn urgent_replacement<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    cluster.has_urgent_replacement().then(|| replace::next(cluster)).flatten().filter(Result::is_ok)
}

/// The step in the slot.
fn carry_on<'c, E: Engine>(cluster: &'c Cluster<E>) -> Offers<'c, E> {
    let Some((slot, member)) =
        cluster.record.slot.as_ref().and_then(|slot| Some((slot, cluster.member(&slot.member)?)))
    else {
        return Box::new(empty());
    };
    Box::new(once(match slot.action {
        SlotAction::Join => grow::carry_on(cluster, member),
        SlotAction::Remove => shrink::carry_on(cluster, slot, member),
        SlotAction::Replace => replace::carry_on(cluster, slot, member),
        SlotAction::Restart => return restart::carry_on(cluster, slot),
    }))
}

/// The step that is to take the free slot.
fn begin<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let is_founding = cluster.record.founders.is_empty() && cluster.record.outside.is_none();
    if is_founding || cluster.move_stage() == Some(MoveStage::Farewell) || cluster.record.slot.is_some() {
        return None;
    }
    let Some((action, member)) = agenda::current(cluster) else {
        let trouble = cluster.permitted().find_map(Member::trouble).or(checks::unplanned(cluster));
        let flaw = |member| checks::wrong_version(member).or_else(|| addresses::awaited(cluster, member));
        return trouble.or_else(|| cluster.permitted().find_map(flaw)).map(Err);
    };
    if is_held_up(cluster) {
        // `tidy` tells of its own waits.
        return holder(cluster).map(Err);
    }
    Some(match action {
        SlotAction::Join => grow::start(cluster, member),
        SlotAction::Remove => shrink::start(cluster, member),
        SlotAction::Restart => restart::start(cluster, member),
        SlotAction::Replace => replace::start(cluster, member),
    })
}

fn requested<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let (uid, entry) = cluster.operation?;
    match entry.kind {
        OperationType::Replace if cluster.has_urgent_replacement() => replace::next(cluster),
        OperationType::Replace => holder(cluster).map(Err).or_else(|| replace::next(cluster)),
        OperationType::TakeOver => cluster.is_asked_to_take_over().then(|| take_over::next(cluster)),
        OperationType::Task(_) => task::next(cluster, uid, entry),
        OperationType::Restart | OperationType::Unlock | OperationType::Recover => None,
    }
}

/// The work that takes no slot, and that a step would spoil.
fn holder<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    task::holds_turn(cluster).or_else(|| backups::begin::holds_turn(cluster))
}

/// The spec's next step waits for that, and for the last leaver's pod and claim to go unless they are stuck.
pub(super) fn is_held_up<E: Engine>(cluster: &Cluster<E>) -> bool {
    let is_tidying = || cluster.members.iter().any(|member| member.state == MemberState::Left) && !cluster.is_stalled();
    holder(cluster).is_some() || is_tidying()
}
