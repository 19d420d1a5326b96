//! Whose turn it is. The order is: finish what has begun, grow, shrink, restart.

use std::cmp::Reverse;

use crate::api::status::ShutdownStatus;
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::observation::Liveness;

pub(crate) type Turn<'c, 'a> = (SlotAction, &'c Member<'a>);

/// The step in the slot, or else the one that is to take it.
pub(crate) fn current<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<Turn<'c, 'a>> {
    if let Some(slot) = &cluster.record.slot {
        return Some((slot.action, cluster.member(&slot.member)?));
    }
    if let Some(unfinished) = cluster.members.iter().find(|member| member.is_half_in()) {
        return Some((if unfinished.stays() { SlotAction::Join } else { SlotAction::Remove }, unfinished));
    }
    let restart = restarts(cluster).next().map(|member| (SlotAction::Restart, member));
    let dropped = cluster.members.iter().find(|member| member.wanted && must_rejoin(cluster, member));
    let (resize, stuck) = match (dropped, joiners(cluster).first(), leavers(cluster).first().copied()) {
        (Some(dropped), ..) => ((SlotAction::Join, dropped), false),
        (None, Some(joiner), _) => ((SlotAction::Join, *joiner), cannot_start(cluster, joiner)),
        (None, None, Some(leaver)) => {
            let stalled = matches!(E::REPORTS.departure(cluster, leaver), Some((ShutdownStatus::Stalled, _)));
            ((SlotAction::Remove, leaver), stalled)
        }
        (None, None, None) => return restart,
    };
    // A job that only a restart can stop may be what the joiner or the leaver waits for.
    let stops_job = |member| cluster.restarts_to_stop_job(member) && cluster.permitted().all(Member::is_healthy);
    restart.filter(|(_, member)| cluster.mixed_versions || stuck || stops_job(member)).or(Some(resize))
}

/// The database has dropped it, either as a member or before a refill that it has since finished.
fn must_rejoin<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let runs_unlisted = member.view.listed == Some(false) && member.view.liveness == Liveness::Up;
    member.is_dropped() || (member.state == MemberState::Replacing && runs_unlisted && cluster.is_stalled())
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

/// Members leave in the reverse of the order in which they join.
pub(super) fn leavers<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    let mut leavers: Vec<_> = cluster.permitted().filter(|member| !member.wanted).collect();
    leavers.sort_by_key(|member| Reverse(place(cluster, member)));
    leavers
}

/// After one that has begun, one that stops a job and those that wait for no window, the engine's rank comes first,
/// then the leader is last, then racks go in declared order. Where a rack restarts together, the leader's rack is last
/// with it.
pub(super) fn restarts<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> impl Iterator<Item = &'c Member<'a>> + Clone {
    cluster.restart_order.get_or_init(|| restart_order(cluster)).iter().map(|at| &cluster.members[*at])
}

fn restart_order<E: Engine>(cluster: &Cluster<E>) -> Vec<usize> {
    let members = &cluster.members;
    let mut order: Vec<usize> = (0..members.len()).filter(|at| due::needs_restart(cluster, &members[*at])).collect();
    let leader = order.iter().map(|at| &members[*at]).find(|member| member.view.leader);
    order.sort_by_cached_key(|at| {
        let member = &members[*at];
        let is_last = member.view.leader || leader.is_some_and(|leader| may_share_round(cluster, leader, member));
        (
            !member.doomed,
            !cluster.restarts_to_stop_job(member),
            due::awaits_window(cluster, member),
            E::RESTARTS.rank(cluster, member),
            is_last,
            member.rack,
            member.view.leader,
            member.ordinal,
        )
    });
    order
}

/// Whether the two would restart together, if that is safe.
pub(super) fn may_share_round<E: Engine>(cluster: &Cluster<E>, one: &Member, other: &Member) -> bool {
    cluster.may_share_round(one, other) && E::RESTARTS.rank(cluster, one) == E::RESTARTS.rank(cluster, other)
}

/// One of these goes first only because its restart has begun, so it must not come back ahead of the rollout.
pub(super) fn is_out_of_turn<E: Engine>(cluster: &Cluster<E>, round: &[&Member]) -> bool {
    let rank = |member| due::needs_update(cluster, member).then(|| E::RESTARTS.rank(cluster, member));
    let latest = round.iter().copied().filter(|member| member.doomed).filter_map(rank).max();
    latest.is_some_and(|latest| cluster.members.iter().filter_map(rank).any(|other| other < latest))
}

fn cannot_start<E: Engine>(cluster: &Cluster<E>, joiner: &Member) -> bool {
    let since = joiner.pod.map_or(cluster.record.progress_at, |pod| pod.since);
    // The newest spec may be its cure, and repair comes first.
    let beyond_repair = joiner.fault().is_some() && !due::is_out_of_date(cluster, joiner);
    beyond_repair || (joiner.idle_volume().is_none() && cluster.is_overdue(since))
}
