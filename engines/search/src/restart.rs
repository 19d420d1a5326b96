//! Who restarts first, what must hold before, and the hold on allocation around it.

use std::collections::BTreeSet;

use rackwright_core::api::Check;
use rackwright_core::api::checks::SAFE_TOGETHER;
use rackwright_core::engine::{Chore, Restarts, quorum};
use rackwright_core::view::{Checks, Cluster, Member, Progress, Wait};

use crate::checks::{
    COPIES_ELSEWHERE, DATA_TIER_ORDER, ELECTED_MANAGER_LAST, GREEN_OR_UPGRADING, MANAGERS_LAST, NOT_RED,
    SETTINGS_VISIBLE, SHARDS_KNOWN, SHARDS_SETTLED,
};
use crate::command::Request;
use crate::facts::{ENABLE, State};
use crate::shards::{self, Place, Shard};
use crate::spec::{self, HOT};
use crate::{Command, Product, Search, upgrade, voting};

const OTHERS: u8 = HOT + 1;
const MANAGERS: u8 = HOT + 2;

fn rank<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> u8 {
    let by_role = if member.voter { MANAGERS } else { spec::tier_of(cluster, member).unwrap_or(OTHERS) };
    // Its primaries can have no replica on an older node, so a second restart waits for the upgrade's end.
    let upgraded = cluster.mixed_versions && member.revision.version == cluster.topology.spec.shared.version;
    by_role + u8::from(upgraded) * (MANAGERS + 1)
}

/// Whether each of these could restart alone. They are of one rack, so one speaks for the roles of all.
pub fn checks<P: Product>(cluster: &Cluster<Search<P>>, members: &[&Member]) -> Checks {
    // The others keep no more votes without one that is up, and none waits for its turn longer than the leader.
    let hardness = |it: &&Member| (it.is_up() && it.is_joined(), it.is_healthy() && !it.doomed, it.view.leader);
    let Some(member) = members.iter().copied().max_by_key(hardness) else { return Checks::new() };
    let (state, known) = known_shards(cluster);
    let checks = in_turn(cluster, member).and(quorum::survives_restart(cluster, member)).and(known);
    let Some(state) = state else { return checks };
    let voter = members.iter().copied().find(|member| voting::has_vote(state, member)).unwrap_or(member);
    let hidden = spec::holds_data(cluster, member) && state.settings.transient.contains_key(ENABLE);
    checks
        .and(upgrade::may_restart(cluster, members))
        .and(copies_are_safe(cluster, state, members))
        .and(voting::survives_restart(cluster, state, &[voter]))
        .require(SETTINGS_VISIBLE, !hidden, || {
            format!("a transient {ENABLE} would hide the operator's hold; set it to null")
        })
}

impl<P: Product> Restarts<Self> for Search<P> {
    fn may_go_together(&self, cluster: &Cluster<Self>, round: &[&Member]) -> Checks {
        let (state, known) = known_shards(cluster);
        let checks = quorum::survives_round(cluster, round).and(known);
        let Some(state) = state else { return checks };
        let going: BTreeSet<&str> = round.iter().map(|member| member.name).collect();
        let goes_dark = |shard: &&Shard| shard.copies.len() > 1 && shard.holders().all(|node| going.contains(node));
        let dark = shards::indices(state.all_shards().filter(goes_dark));
        let dark = dark.map(|indices| format!("a shard of {indices} would have no started copy left"));
        checks
            .and(upgrade::may_restart(cluster, round))
            .and(voting::survives_restart(cluster, state, round))
            .unless(SAFE_TOGETHER, dark.map(|why| Wait::new(SAFE_TOGETHER, why)))
    }

    fn rank(&self, cluster: &Cluster<Self>, member: &Member) -> u8 {
        rank(cluster, member)
    }

    /// Without a hold, the cluster would copy the member's replicas anew after a minute. A replacement wants that.
    fn prepare(&self, cluster: &Cluster<Self>, member: &Member) -> Progress<Command> {
        let returns_with_shards = cluster.is_restarting() && member.is_up() && spec::holds_data(cluster, member);
        let state = cluster.facts.state.as_ref().filter(|_| returns_with_shards);
        let state = state.filter(|state| !Request::Hold.settings(&state.settings).is_null());
        state.map_or(Progress::Done, |state| Progress::Do(Command::to(&state.manager, Request::Hold)))
    }

    fn warning(&self, cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        let sole =
            shards::indices(cluster.facts.state.as_ref()?.all_shards().filter(|shard| shard.is_only_on(member.name)))?;
        Some(format!("shards of {sole} have their only copy on {}, and are away until it is back", member.name))
    }
}

/// The cluster's state if it has the shards, and the check that says so.
pub fn known_shards<'a, P: Product>(cluster: &Cluster<'a, Search<P>>) -> (Option<&'a State>, Checks) {
    let state = cluster.facts.state.as_ref().filter(|state| state.shards.is_some());
    let message = || "the elected manager does not say where the shards are; see its log".to_owned();
    (state, Checks::new().require(SHARDS_KNOWN, state.is_some(), message))
}

/// The planner goes by rank anyway. This says so in status, and one that is unwell or doomed waits for nobody.
fn in_turn<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Checks {
    let turn = |member: &Member| (rank(cluster, member), member.view.leader);
    let own = turn(member);
    let is_earlier = |other: &&Member| {
        let theirs = turn(other);
        theirs < own && !(theirs.0 == own.0 && cluster.may_share_round(member, other))
    };
    let earlier = cluster.members.iter().filter(is_earlier).find(|other| cluster.awaits_restart(other));
    let check = match (member.view.leader, member.voter) {
        (true, _) => ELECTED_MANAGER_LAST,
        (_, true) => MANAGERS_LAST,
        _ => DATA_TIER_ORDER,
    };
    let earlier = earlier.filter(|_| member.is_healthy() && !member.doomed);
    Checks::new().unless(check, earlier.map(|other| Wait::on(check, other.name, format!("{} goes first", other.name))))
}

fn copies_are_safe<P: Product>(cluster: &Cluster<Search<P>>, state: &State, members: &[&Member]) -> Checks {
    let none = |check: &'static Check, is_wrong: &dyn Fn(&Shard) -> bool, otherwise: &str| {
        let wrong = shards::indices(state.all_shards().filter(|shard| is_wrong(shard)));
        Checks::new().unless(check, wrong.map(|indices| Wait::new(check, format!("a shard of {indices} {otherwise}"))))
    };
    let several = spec::data_nodes(cluster).nth(1).is_some();
    let upgrading = members.iter().all(|member| member.revision.version != cluster.topology.spec.shared.version);
    let copied = || state.all_shards().filter(|shard| several && shard.copies.len() > 1);
    let sole_holders: BTreeSet<&str> = copied().filter_map(Shard::sole_holder).collect();
    let irreplaceable = members.iter().filter(|member| sole_holders.contains(member.name)).find_map(|member| {
        let indices = shards::indices(copied().filter(|shard| shard.is_only_on(member.name)))?;
        let message = format!("a shard of {indices} has its only started copy on {}", member.name);
        Some(Wait::new(COPIES_ELSEWHERE, message))
    });
    let lacks_replica =
        |shard: &Shard| !shard.auto_expands && shard.copies.iter().any(|copy| copy.place == Place::Unassigned);
    none(NOT_RED, &Shard::is_red, "has no primary; bring its node back, or restore or delete the index")
        .unless(SHARDS_SETTLED, state.is_restoring().then(restoring))
        .and(none(
            GREEN_OR_UPGRADING,
            &|shard| several && !upgrading && lacks_replica(shard),
            "has an unassigned replica; ask _cluster/allocation/explain why, or lower number_of_replicas",
        ))
        .unless(COPIES_ELSEWHERE, irreplaceable)
}

fn restoring() -> Wait {
    Wait::new(SHARDS_SETTLED, "lost copies of shards are being restored; _cat/recovery shows how far they are")
}

/// The cluster is not `Ready` before it has its copies back.
pub fn await_recovery<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let whole = cluster.disruption().is_none() && cluster.permitted().all(Member::is_healthy);
    (whole && cluster.facts.state.as_ref()?.is_restoring()).then(|| Chore::Wait(restoring()))
}

pub fn release<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref().filter(|state| state.settings.is_held() && !cluster.is_restarting())?;
    Some(Chore::Do(Command::to(&state.manager, Request::Release)))
}
