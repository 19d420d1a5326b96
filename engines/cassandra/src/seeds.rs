//! The seed list. It is written into every member's files first, and then reloaded, with no restart.

use rackwright_core::api::ActionState;
use rackwright_core::engine::{Chore, Start};
use rackwright_core::stored::{MemberState, Note, NoteChange};
use rackwright_core::view::{Cluster, Member, Rack, Wait};

use crate::checks::SEEDS_STAGED;
use crate::command::Request;
use crate::outside::hosts;
use crate::spec::{datacenters, joined_in};
use crate::{Cassandra, Command};

/// The seeds' pod names, separated by spaces.
pub const SEEDS: Note<String> = Note::new("seeds");
const LOADED: Note<String> = Note::new("seedsLoaded");
/// Set once the cluster has first had all its members. From then on the list can be frozen.
const SETTLED: Note<bool> = Note::new("seedsSettled");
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
    SEEDS.text(&cluster.roster.notes).unwrap_or_default()
}

pub fn is_frozen(cluster: &Cluster<Cassandra>) -> bool {
    cluster.topology.spec.own.auto_update_seed_list == Some(false) && is_settled(cluster)
}

fn is_settled(cluster: &Cluster<Cassandra>) -> bool {
    SETTLED.get(&cluster.roster.notes) == Some(true)
}

fn is_loaded(cluster: &Cluster<Cassandra>) -> bool {
    LOADED.text(&cluster.roster.notes).unwrap_or_default() == noted(cluster)
}

/// A member that is still starting reads the list as it starts, and holds nothing up.
fn serving<'c, 'a>(cluster: &'c Cluster<'a, Cassandra>) -> impl Iterator<Item = &'c Member<'a>> {
    cluster.members.iter().filter(|member| member.is_joined() && member.is_up())
}

pub fn chore(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let (ideal, seeds) = (ideal(cluster), noted(cluster));
    if !ideal.is_empty() && ideal != seeds && !is_frozen(cluster) {
        return Some(Chore::Note(SEEDS.set(&ideal)));
    }
    if is_loaded(cluster) {
        return None;
    }
    if let Some(behind) = serving(cluster).find(|member| member.live_note() != Some(seeds)) {
        let message = format!("{} has yet to write the new seed list", behind.name);
        return Some(Chore::Wait(Wait::on(SEEDS_STAGED, behind.name, message)));
    }
    let members: Vec<String> = serving(cluster).map(|member| member.name.to_owned()).collect();
    let command = Command::to(&members.first()?.clone(), Request::ReloadSeeds { members, seeds: seeds.to_owned() });
    Some(Chore::DoAndNote(command, LOADED.set(&seeds.to_owned())))
}

/// For when the outsiders have left the members' files.
pub fn reload() -> NoteChange {
    LOADED.unset()
}

pub fn note_settled(cluster: &Cluster<Cassandra>) -> Option<NoteChange> {
    let complete =
        !cluster.members.is_empty() && cluster.members.iter().all(|member| member.state == MemberState::Joined);
    (complete && !is_settled(cluster) && noted(cluster) == ideal(cluster)).then(|| SETTLED.set(&true))
}

pub fn activity(cluster: &Cluster<Cassandra>, rack: &Rack) -> Option<(&'static str, ActionState)> {
    let seeds = Some(noted(cluster));
    let is_written = || serving(cluster).all(|member| member.live_note() == seeds);
    let affected = !is_loaded(cluster) && cluster.members_of(rack).any(Member::is_up);
    affected.then(|| ("UpdateSeedList", if is_written() { ActionState::Finalizing } else { ActionState::Configuring }))
}

/// The host names for a member's `cassandra.yaml`. An empty node that is among its own seeds takes tokens and
/// streams nothing, so only the founder is until it has joined.
pub fn for_launch<'a>(start: &Start<'a>) -> Vec<&'a str> {
    let has_data = matches!(start.seat.state, MemberState::Founding | MemberState::Joined);
    let joined = || {
        start.roster.seats.iter().filter(|seat| seat.state.is_joined() && (has_data || seat.name != start.seat.name))
    };
    let listed: Vec<&str> = SEEDS.text(&start.roster.notes).map(|seeds| seeds.split(' ').collect()).unwrap_or_default();
    let seeds: Vec<&str> =
        joined().filter(|seat| listed.contains(&seat.name.as_str())).map(|seat| seat.host.as_str()).collect();
    // None of a frozen list may be left.
    let own =
        if seeds.is_empty() { joined().take(PER_DATACENTER).map(|seat| seat.host.as_str()).collect() } else { seeds };
    let outside = hosts::datacenters(start.roster)
        .into_iter()
        .flat_map(|it| hosts::in_datacenter(start.roster, it).take(PER_DATACENTER));
    // This pod may have the address that an outsider had.
    let outside = outside.map(|outsider| outsider.address.host.as_str()).filter(|address| *address != start.address);
    own.into_iter().chain(outside).collect()
}
