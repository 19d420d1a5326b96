//! Whose turn it is. The order is: finish what has begun, grow, shrink, restart.

use std::cmp::Reverse;

use super::{heal, operations, volumes};
use crate::api::ShutdownStatus;
use crate::cluster::{Cluster, Member};
use crate::record::SlotAction;
use crate::roster::MemberState;
use crate::snapshot::Fault;
use crate::{Engine, names};

const FINISH_RESTART: &str = "FinishRestart";

pub(crate) type Turn<'c, 'a> = (SlotAction, &'c Member<'a>);

/// The step in the slot, or else the one that is to take it.
pub(crate) fn current<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<Turn<'c, 'a>> {
    if let Some(slot) = &cluster.record.slot {
        return Some((slot.action, cluster.member(&slot.member)?));
    }
    if let Some(unfinished) = cluster.members.iter().find(|member| is_half_in(member)) {
        let stays = unfinished.wanted && unfinished.state != MemberState::Leaving;
        return Some((if stays { SlotAction::Join } else { SlotAction::Remove }, unfinished));
    }
    let restart = restarts(cluster).first().map(|member| (SlotAction::Restart, *member));
    let (resize, stuck) = match (joiners(cluster).first(), leavers(cluster).first().copied()) {
        (Some(joiner), _) => ((SlotAction::Join, *joiner), cannot_start(cluster, joiner)),
        (None, Some(leaver)) => {
            let stalled = matches!(E::departure(cluster, leaver), Some((ShutdownStatus::Stalled, _)));
            ((SlotAction::Remove, leaver), stalled)
        }
        (None, None) => return restart,
    };
    restart.filter(|_| cluster.mixed_versions || stuck).or(Some(resize))
}

/// Its join or removal was interrupted, or the database has dropped it behind the operator's back.
fn is_half_in(member: &Member) -> bool {
    match member.state {
        MemberState::Joining | MemberState::Leaving => true,
        MemberState::Joined => member.wanted && member.view.listed == Some(false),
        _ => false,
    }
}

/// Groups fill in order. Within one, the rack with the fewest members is next, and the first declared on a tie.
/// Racks fill from ordinal 0, so a member's ordinal is the number that its rack has when its turn comes.
fn place<E: Engine>(cluster: &Cluster<E>, member: &Member) -> (usize, u32, usize) {
    (cluster.rack_of(member).group_index, member.ordinal, member.rack)
}

/// The members without a permit, in the order in which they join.
pub(super) fn joiners<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    let mut joiners: Vec<_> = cluster.members.iter().filter(|member| member.state == MemberState::Planned).collect();
    joiners.sort_by_key(|member| place(cluster, member));
    joiners
}

/// Whether the members without a permit must do without pods. A pending pod would take the host of a member
/// that restarts, and keep it down.
pub(crate) fn joiners_yield<E: Engine>(cluster: &Cluster<E>) -> bool {
    let displaced = |member: &Member| member.wanted && matches!(member.fault(), Some(Fault::Unschedulable(_)));
    cluster.mixed_versions
        || cluster
            .record
            .slot
            .as_ref()
            .is_some_and(|slot| matches!(slot.action, SlotAction::Restart | SlotAction::Replace))
        || cluster.permitted().any(displaced)
}

/// Members leave in the reverse of the order in which they join.
pub(super) fn leavers<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    let mut leavers: Vec<_> = cluster.permitted().filter(|member| !member.wanted).collect();
    leavers.sort_by_key(|member| Reverse(place(cluster, member)));
    leavers
}

/// After one that has begun, the engine's rank comes first, then the leader is last, then racks go in declared order.
/// Where a rack restarts together, the leader's rack is last with it.
pub(super) fn restarts<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    cluster.restart_order.get_or_init(|| restart_order(cluster)).iter().map(|at| &cluster.members[*at]).collect()
}

fn restart_order<E: Engine>(cluster: &Cluster<E>) -> Vec<usize> {
    let members = &cluster.members;
    let mut due: Vec<usize> = (0..members.len()).filter(|at| needs_restart(cluster, &members[*at])).collect();
    let leader = due.iter().map(|at| &members[*at]).find(|member| member.view.leader);
    due.sort_by_cached_key(|at| {
        let member = &members[*at];
        let is_last = member.view.leader || leader.is_some_and(|leader| cluster.may_share_round(leader, member));
        (!member.doomed, E::restart_rank(cluster, member), is_last, member.rack, member.view.leader, member.ordinal)
    });
    due
}

/// One of these goes first only because its restart has begun, so it must not come back ahead of the rollout.
pub(super) fn is_out_of_turn<E: Engine>(cluster: &Cluster<E>, round: &[&Member]) -> bool {
    let rank = |member| needs_update(cluster, member).then(|| E::restart_rank(cluster, member));
    let latest = round.iter().copied().filter(|member| member.doomed).filter_map(rank).max();
    latest.is_some_and(|latest| cluster.members.iter().filter_map(rank).any(|other| other < latest))
}

pub(crate) fn needs_restart<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    needs_update(cluster, member) || other_cause(cluster, member).is_some()
}

/// What a member is to restart for, as status names it.
pub(crate) fn restart_cause<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<&'static str> {
    match needs_update(cluster, member) {
        true => Some(member.revision.action_towards(&cluster.rack_of(member).target.revision)),
        false => other_cause(cluster, member),
    }
}

fn other_cause<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<&'static str> {
    let stays = member.wanted && matches!(member.state, MemberState::Joined | MemberState::Founding);
    if stays && operations::wants_restart(cluster, member) {
        Some(operations::RESTART)
    } else if stays && volumes::needs_new_pod(cluster, member) {
        Some(volumes::ACTION)
    } else {
        (member.doomed && member.state.is_permitted()).then_some(FINISH_RESTART)
    }
}

/// A member that is to leave restarts only to finish a version change, since it cannot leave before that ends.
pub(super) fn needs_update<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let target = &cluster.rack_of(member).target.revision;
    match member.state {
        MemberState::Planned | MemberState::Joining | MemberState::Leaving | MemberState::Left => false,
        _ if member.wanted => member.revision != *target,
        _ => cluster.mixed_versions && member.revision.version != target.version,
    }
}

fn cannot_start<E: Engine>(cluster: &Cluster<E>, joiner: &Member) -> bool {
    let since = joiner.pod.map_or(cluster.record.progress_at, |pod| pod.since);
    // The newest spec may be its cure, and repair comes first.
    let beyond_repair = joiner.fault().is_some() && !heal::is_out_of_date(cluster, joiner);
    beyond_repair || (joiner.idle_volume().is_none() && cluster.is_overdue(since))
}

/// The members that the accepted spec wants and the record has no place for yet.
pub(crate) fn unplanned<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = String> {
    cluster.topology.racks.iter().flat_map(move |plan| {
        let rack = cluster.racks.iter().find(|rack| rack.id == plan.id);
        let members = rack.into_iter().flat_map(|rack| cluster.members_of(rack));
        let mut placed = members.filter(|member| member.state != MemberState::Left).peekable();
        let free = (0..plan.replicas).filter(move |at| placed.next_if(|member| member.ordinal == *at).is_none());
        free.map(|at| names::pod(&plan.id, at))
    })
}
