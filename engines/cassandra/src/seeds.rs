//! The seed list. It is written into every member's files first, and then reloaded, with no restart.

use rackwright_core::api::ActionState;
use rackwright_core::cluster::{Cluster, Member, Rack};
use rackwright_core::engine::Chore;
use rackwright_core::launch::Start;
use rackwright_core::roster::MemberState;
use rackwright_core::verdict::Wait;

use crate::command::Request;
use crate::spec::{datacenters, joined_in};
use crate::{Cassandra, Command};

/// The seeds' pod names, separated by spaces.
pub const NOTE: &str = "seeds";
const LOADED_NOTE: &str = "seedsLoaded";
/// Set once the cluster has first had all its members. From then on the list can be frozen.
const SETTLED_NOTE: &str = "seedsSettled";
const PER_DATACENTER: usize = 3;

/// Staying members, one from each rack before a second from any.
pub fn ideal(cluster: &Cluster<Cassandra>) -> String {
    let mut seeds = Vec::new();
    for datacenter in datacenters(cluster) {
        let mut staying: Vec<&Member> = joined_in(cluster, datacenter)
            .filter(|member| member.wanted && member.state != MemberState::Leaving)
            .collect();
        staying.sort_by_key(|member| member.ordinal);
        seeds.extend(staying.iter().take(PER_DATACENTER).map(|member| member.name));
    }
    seeds.join(" ")
}

pub fn noted<'a>(cluster: &'a Cluster<Cassandra>) -> &'a str {
    cluster.roster.notes.get(NOTE).map_or("", String::as_str)
}

pub fn is_frozen(cluster: &Cluster<Cassandra>) -> bool {
    cluster.topology.spec.own.auto_update_seed_list == Some(false) && cluster.roster.notes.contains_key(SETTLED_NOTE)
}

fn is_loaded(cluster: &Cluster<Cassandra>) -> bool {
    cluster.roster.notes.get(LOADED_NOTE).map_or("", String::as_str) == noted(cluster)
}

/// A member that is still starting reads the list as it starts, and holds nothing up.
fn serving<'c, 'a>(cluster: &'c Cluster<'a, Cassandra>) -> impl Iterator<Item = &'c Member<'a>> {
    cluster.members.iter().filter(|member| member.is_joined() && member.is_up())
}

pub fn chore(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let (ideal, seeds) = (ideal(cluster), noted(cluster));
    if !ideal.is_empty() && ideal != seeds && !is_frozen(cluster) {
        return Some(Chore::Remember { key: NOTE.to_owned(), value: ideal });
    }
    if is_loaded(cluster) {
        return None;
    }
    if let Some(behind) = serving(cluster).find(|member| member.staged() != Some(seeds)) {
        let message = format!("{} has yet to write the new seed list; if that lasts, see its log", behind.name);
        return Some(Chore::Wait(Wait::on("seeds-staged", behind.name, message)));
    }
    let members: Vec<String> = serving(cluster).map(|member| member.name.to_owned()).collect();
    let command = Command::to(&members.first()?.clone(), Request::ReloadSeeds { members, seeds: seeds.to_owned() });
    Some(Chore::DoAndRemember { command, key: LOADED_NOTE.to_owned(), value: seeds.to_owned() })
}

pub fn note_settled(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let complete =
        !cluster.members.is_empty() && cluster.members.iter().all(|member| member.state == MemberState::Joined);
    (complete && noted(cluster) == ideal(cluster))
        .then(|| Chore::Remember { key: SETTLED_NOTE.to_owned(), value: "true".to_owned() })
}

pub fn activity(cluster: &Cluster<Cassandra>, rack: &Rack) -> Option<(&'static str, ActionState)> {
    let staged = serving(cluster).all(|member| member.staged() == Some(noted(cluster)));
    let affected = !is_loaded(cluster) && cluster.members_of(rack).any(Member::is_up);
    affected.then_some(("UpdateSeedList", if staged { ActionState::Finalizing } else { ActionState::Configuring }))
}

/// The host names for a member's `cassandra.yaml`. An empty node that is among its own seeds takes tokens and
/// streams nothing, so only the founder is until it has joined.
pub fn for_launch<'a>(start: &Start<'a>) -> Vec<&'a str> {
    let has_data = matches!(start.seat.state, MemberState::Founding | MemberState::Joined);
    let joined = || {
        start.roster.seats.iter().filter(|seat| seat.state.is_joined() && (has_data || seat.name != start.seat.name))
    };
    let listed: Vec<&str> = start.roster.notes.get(NOTE).map(|seeds| seeds.split(' ').collect()).unwrap_or_default();
    let seeds: Vec<&str> =
        joined().filter(|seat| listed.contains(&seat.name.as_str())).map(|seat| seat.host.as_str()).collect();
    // None of a frozen list may be left.
    if seeds.is_empty() { joined().take(PER_DATACENTER).map(|seat| seat.host.as_str()).collect() } else { seeds }
}
