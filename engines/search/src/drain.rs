//! All leavers are excluded from allocation together. Each may go once it holds nothing that is needed.

use std::collections::BTreeSet;

use rackwright_core::api::ShutdownStatus::{self, Complete, InProgress, NotStarted, Stalled};
use rackwright_core::engine::Chore;
use rackwright_core::stored::{MemberState, MoveStage};
use rackwright_core::view::{Cluster, Member, Wait};

use crate::checks::DRAINED;
use crate::command::Request;
use crate::facts::{EXCLUDE, EXCLUDED_MARK, Explanation, State};
use crate::shards::Shard;
use crate::{Command, Product, Search, shards, spec};

pub fn exclude_leavers<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Chore<Command>> {
    let state = cluster.facts.state.as_ref()?;
    let (excluded, ours) = (state.settings.names(EXCLUDE), state.settings.names(EXCLUDED_MARK));
    let may_begin = !cluster.is_growing() && !cluster.mixed_versions;
    let drains = |member: &&Member| match member.state {
        MemberState::Planned => false,
        MemberState::Leaving => true,
        // Until its pod has gone, it could be given shards again.
        MemberState::Left => ours.contains(member.name),
        _ => !member.wanted && (may_begin || ours.contains(member.name)),
    };
    let retired = cluster.roster.outsiders().iter().filter(|_| cluster.move_stage() == Some(MoveStage::TakingOver));
    let leavers = cluster.members.iter().filter(drains).map(|member| member.name);
    let names: BTreeSet<&str> = leavers.chain(retired.map(|outsider| outsider.name.as_str())).collect();
    let in_place = names.is_subset(&excluded) && ours.is_subset(&names);
    let request = Request::Drain { names: names.into_iter().map(str::to_owned).collect() };
    (!in_place).then(|| Chore::Do(Command::to(&state.manager, request)))
}

pub fn obstacle<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Option<Wait> {
    let wait = obstacle_of(cluster, member.name, may_hold_shards(cluster, member))?;
    Some(Wait { member: Some(member.name.to_owned()), ..wait })
}

/// The same for any node, by its name.
pub fn obstacle_of<P: Product>(cluster: &Cluster<Search<P>>, name: &str, holds_data: bool) -> Option<Wait> {
    let message = match progress_of(cluster, name, holds_data) {
        Some((Complete, _)) => return None,
        Some((Stalled, why)) => format!("{why}; make room for it, or revert the shrink"),
        Some((_, why)) => why,
        None => "the elected manager does not say where the shards are".to_owned(),
    };
    Some(Wait::new(DRAINED, format!("{name} cannot leave yet: {message}")))
}

pub fn progress<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Option<(ShutdownStatus, String)> {
    progress_of(cluster, member.name, may_hold_shards(cluster, member))
}

fn may_hold_shards<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> bool {
    spec::holds_data(cluster, member) && !cluster.gives_up(member)
}

fn progress_of<P: Product>(
    cluster: &Cluster<Search<P>>,
    name: &str,
    holds_data: bool,
) -> Option<(ShutdownStatus, String)> {
    let state = cluster.facts.state.as_ref()?;
    let is = |status, why: &str| Some((status, why.to_owned()));
    if !state.settings.names(EXCLUDE).contains(name) {
        return is(NotStarted, "it is excluded from allocation once all new members have joined, on one version");
    }
    if !holds_data {
        return is(Complete, "it holds no shards");
    }
    if state.settings.transient.contains_key(EXCLUDE) {
        return is(Stalled, &format!("a transient {EXCLUDE} hides the operator's exclusions"));
    }
    let all = state.shards.as_ref()?;
    if all.iter().flat_map(|shard| &shard.copies).any(|copy| copy.is_in_motion_on(name)) {
        return is(InProgress, "its shards are moving");
    }
    let staying = state.staying(&spec::data_nodes(cluster).collect::<Vec<_>>());
    let is_held_by_zones = state.explanations.get(name).is_some_and(is_held_by_zones);
    // Such an index wants a copy in each rack, and so keeps one in a rack that is to go. The others are all that it needs.
    let is_spare = |shard: &Shard| {
        is_held_by_zones && shard.auto_expands && shard.holders().any(|holder| staying.contains(&holder))
    };
    if all.iter().any(|shard| shard.needed_on(name, staying.iter().copied()).is_some() && !is_spare(shard)) {
        let stall = state.explanations.get(name).and_then(|explanation| stall(state, explanation));
        return stall.map(|why| (Stalled, why)).or(is(InProgress, "its shards wait for their turn to move"));
    }
    // The shards of a node that is down, or has just restarted, show as unassigned and not as its own.
    if state.is_restoring() {
        return is(InProgress, "copies are being restored");
    }
    match shards::indices(all.iter().filter(|shard| shard.is_red())) {
        Some(red) => is(
            Stalled,
            &format!(
                "a shard of {red} has no primary, and may be on this member until the index is restored or deleted"
            ),
        ),
        None => is(Complete, "it holds nothing that is needed"),
    }
}

/// Awareness keeps it from a node that would take it otherwise, and no node takes it.
fn is_held_by_zones(explanation: &Explanation) -> bool {
    let only_awareness = |vetoes: &Vec<(String, String)>| vetoes.iter().all(|(decider, _)| decider == "awareness");
    explanation.vetoes.iter().all(|vetoes| !vetoes.is_empty()) && explanation.vetoes.iter().any(only_awareness)
}

fn stall(state: &State, explanation: &Explanation) -> Option<String> {
    let mut reasons: Vec<&str> = Vec::new();
    for vetoes in &explanation.vetoes {
        // The operator's own hold ends by itself.
        let (_, reason) = vetoes.iter().find(|(decider, _)| decider != "enable" || !state.settings.is_held())?;
        reasons.push(reason);
    }
    reasons.sort_unstable();
    reasons.dedup();
    reasons.truncate(3);
    let reasons = if reasons.is_empty() { "there is no other data node".to_owned() } else { reasons.join("; ") };
    Some(format!("a shard of {} has nowhere to go: {reasons}", explanation.index))
}
