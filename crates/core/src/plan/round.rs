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
    let admit = |round: &[&Member], new: &[&Member]| {
        is_allowed(cluster, round).and(together(cluster, round)).and(E::may_restart(cluster, new))
    };
    // Asking once for each member takes a large rack far longer than asking once for all.
    let whole = gather(cluster, first, |_| Checks::new());
    if whole.members.len() == 1 || admit(&whole.members, &whole.members[1..]).verdict().is_ok() {
        return Ok(whole);
    }
    Ok(gather(cluster, first, |round| admit(round, &round[round.len() - 1..])))
}

/// Adds to `first` each member of its rack with which the round still passes `checks`.
fn gather<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    first: &'c Member<'a>,
    checks: impl Fn(&[&Member]) -> Checks,
) -> Round<'c, 'a> {
    let mut round = Round { members: vec![first], left_out: None };
    let (waiting, rank) = (agenda::restarts(cluster), E::RESTARTS.rank(cluster, first));
    let of_its_rank = waiting.clone().filter(|member| E::RESTARTS.rank(cluster, member) == rank).count();
    for other in waiting.filter(|other| other.name != first.name && agenda::may_share_round(cluster, first, other)) {
        let is_early_leader = other.view.leader && round.members.len() + 1 < of_its_rank;
        if is_early_leader || !other.is_healthy() || !may_share(cluster, other) {
            continue;
        }
        round.members.push(other);
        if let Err(wait) = checks(&round.members).verdict() {
            round.members.pop();
            round.left_out.get_or_insert(wait.message);
        }
    }
    round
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
    let in_group = cluster.members.iter().filter(|it| it.is_joined() && cluster.rack_of(it).entry.group == *group);
    let whole_group = || format!("no member of the group {group} would be left to serve");
    Checks::new()
        .require(SAFE_TOGETHER, in_group.count() > round.len(), whole_group)
        .and(E::RESTARTS.may_go_together(cluster, round))
}

/// `None` for a member that goes alone, and holds nobody back.
pub(super) fn milestone(round: &[&Member], left_out: Option<&str>) -> Option<Milestone> {
    let members: Vec<String> = round.iter().map(|member| member.name.to_owned()).collect();
    let rest = left_out.map(|why| format!(", and no more of the rack, because {why}")).unwrap_or_default();
    let message = format!("this round restarts {}{rest}", members.join(", "));
    (members.len() > 1 || left_out.is_some()).then(|| Milestone { members, ..Milestone::new("Round", message) })
}
