//! Who restarts together. With `rollout.strategy: Rack` that is as many of one rack as the engine shows to be safe.

use super::operations::unlock;
use super::step::Milestone;
use super::{agenda, checks};
use crate::api::checks::{ROLLOUT_LIMIT, SAFE_TOGETHER};
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Wait};

pub(super) struct Round<'c, 'a> {
    pub members: Vec<&'c Member<'a>>,
    /// Why the rest of the rack waits for another round.
    pub left_out: Option<String>,
}

/// Whether it may restart alone.
pub(crate) fn may_restart<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Checks {
    let is_safe = checks::others_healthy(cluster, member).and(E::may_restart(cluster, &[member]));
    is_allowed(cluster, &[member]).and(is_safe).skipping(&unlock::checks(cluster, member))
}

/// What the user has asked of restarts, and has done to these members' claims.
fn is_allowed<E: Engine>(cluster: &Cluster<E>, round: &[&Member]) -> Checks {
    let early = round.iter().any(|member| due::awaits_window(cluster, member));
    let obstacles = early.then(|| checks::closed_window(cluster)).flatten().into_iter();
    let obstacles = obstacles.chain(round.iter().filter_map(|member| cluster.endangered_volume(member)));
    // Few clusters meet either, so they are not listed among the checks that passed.
    obstacles
        .fold(Checks::new(), |checks, wait| checks.unless(wait.check, Some(wait)))
        .and(within_limit(cluster, round))
}

fn within_limit<E: Engine>(cluster: &Cluster<E>, round: &[&Member]) -> Checks {
    let restarted = &cluster.record.restarted;
    let mut updated = round.iter().filter(|member| due::needs_update(cluster, member)).peekable();
    let Some(limit) = cluster.topology.spec.shared.rollout.limit.filter(|_| updated.peek().is_some()) else {
        return Checks::new();
    };
    let room = (limit as usize).saturating_sub(restarted.len());
    let beyond = updated.filter(|member| !restarted.contains(member.name)).nth(room);
    let message = || format!("spec.rollout.limit is {limit}; raise or remove it to go on");
    Checks::new().unless(ROLLOUT_LIMIT, beyond.map(|member| Wait::on(ROLLOUT_LIMIT, member.name, message())))
}

/// The round that can begin now with `first`.
pub(super) fn led_by<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    first: &'c Member<'a>,
) -> Result<Round<'c, 'a>, Wait> {
    if first.doomed && may_share(cluster, first) {
        // Requests that stop these may be on their way, so nobody else goes with them, and none waits for another.
        let is_of_rack = |other: &&Member| other.rack == first.rack && other.name != first.name;
        let others = cluster.doomed().filter(is_of_rack).filter(|other| may_share(cluster, other));
        let members: Vec<&Member> = [first].into_iter().chain(others).collect();
        if members.len() > 1 && may_go(cluster, &members, &members).verdict().is_ok() {
            return Ok(Round { members, left_out: None });
        }
    }
    may_restart(cluster, first).verdict()?;
    if first.doomed || !cluster.rolls_by_rack() || !first.is_healthy() || !may_share(cluster, first) {
        return Ok(Round { members: vec![first], left_out: None });
    }
    Ok(gather(cluster, first))
}

/// Adds to `first` each member of its rack with which the round is still safe.
///
/// Asking once for each member takes a large rack far longer than asking once for all. So they are tried in batches,
/// which halve on a refusal and double otherwise.
fn gather<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>, first: &'c Member<'a>) -> Round<'c, 'a> {
    let (waiting, rank) = (agenda::restarts(cluster), E::RESTARTS.rank(cluster, first));
    let of_its_rank = waiting.clone().filter(|member| E::RESTARTS.rank(cluster, member) == rank).count();
    let others = waiting.filter(|other| other.name != first.name && agenda::may_share_round(cluster, first, other));
    let others = Vec::from_iter(others.filter(|other| other.is_healthy() && may_share(cluster, other)));
    let mut round = Round { members: vec![first], left_out: None };
    let (mut rest, mut size) = (&others[..], others.len());
    while !rest.is_empty() {
        let ((batch, later), before) = (rest.split_at(size.min(rest.len())), round.members.len());
        for other in batch {
            let is_early_leader = other.view.leader && round.members.len() + 1 < of_its_rank;
            round.members.extend((!is_early_leader).then_some(other));
        }
        let Err(wait) = admit(cluster, &round.members, &round.members[before..]) else {
            (rest, size) = (later, batch.len() * 2);
            continue;
        };
        round.members.truncate(before);
        size = batch.len().div_ceil(2);
        if batch.len() == 1 {
            round.left_out.get_or_insert(wait.message);
            rest = later;
        }
    }
    round
}

/// Whether a round is still safe with its `new` members.
fn admit<E: Engine>(cluster: &Cluster<E>, round: &[&Member], new: &[&Member]) -> Result<(), Wait> {
    if new.is_empty() {
        return Ok(());
    }
    is_allowed(cluster, round).and(together(cluster, round)).verdict()?;
    E::may_restart(cluster, new).verdict().map(drop)
}

/// An unlock is good for one member's step.
fn may_share<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    unlock::checks(cluster, member).is_empty()
}

/// Whether those of a round that are still in their old pods may be taken down now.
pub(super) fn may_go<E: Engine>(cluster: &Cluster<E>, round: &[&Member], standing: &[&Member]) -> Checks {
    if let [member] = round {
        return may_restart(cluster, member);
    }
    // Once some are down, what holds for one member of a whole cluster holds no longer, and need not.
    let under_way = standing.len() < round.len() || standing.iter().any(|member| member.doomed && !member.is_healthy());
    let checks = match under_way {
        true => checks::healthy_besides(cluster, round),
        false => checks::healthy_besides(cluster, &[]).and(E::may_restart(cluster, round)),
    };
    is_allowed(cluster, standing).and(checks).and(together(cluster, round))
}

fn together<E: Engine>(cluster: &Cluster<E>, round: &[&Member]) -> Checks {
    let group = &cluster.rack_of(round[0]).entry.group;
    let racks = cluster.racks.iter().filter(|rack| rack.entry.group == *group);
    let mut in_group = racks.flat_map(|rack| cluster.members_of(rack)).filter(|member| member.is_joined());
    let whole_group = || format!("no member of the group {group} would be left to serve");
    Checks::new()
        .require(SAFE_TOGETHER, in_group.nth(round.len()).is_some(), whole_group)
        .and(E::RESTARTS.may_go_together(cluster, round))
}

/// `None` for a member that goes alone, and holds nobody back.
pub(super) fn milestone(round: &[&Member], left_out: Option<&str>) -> Option<Milestone> {
    let members: Vec<String> = round.iter().map(|member| member.name.to_owned()).collect();
    let rest = left_out.map(|why| format!(", and no more of the rack, because {why}")).unwrap_or_default();
    let message = format!("this round restarts {}{rest}", members.join(", "));
    (members.len() > 1 || left_out.is_some()).then(|| Milestone { members, ..Milestone::new("Round", message) })
}
