//! Members are known by host ID. An address is only where a member happens to be.

use std::collections::{HashMap, HashSet};

use rackwright_core::engine::Healing;
use rackwright_core::stored::{MemberState, NoteChange, NoteFamily, Roster, Seat};
use rackwright_core::view::{Cluster, Member};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::facts::{Gossip, Node, STRANGER};
use crate::{Cassandra, data};

// A member's notes are under its id, so that a later member of the same name does not inherit them.
const HOST_ID: NoteFamily<u32, String> = NoteFamily::new("host/");
const REPLACES: NoteFamily<u32, String> = NoteFamily::new("replaces/");

pub fn noted_host_id<'a>(roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
    HOST_ID.of(seat.id).text(&roster.notes)
}

/// The same for every member at once, by id.
pub fn noted_host_ids(roster: &Roster) -> HashMap<u32, &str> {
    HOST_ID.all(&roster.notes).collect()
}

/// The address under which the ring has the node that this member's empty volume replaces.
pub fn replaced_address<'a>(roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
    REPLACES.of(seat.id).text(&roster.notes)
}

/// The same for every member that has one.
pub fn replaced_addresses(roster: &Roster) -> Vec<&str> {
    REPLACES.all(&roster.notes).map(|(_, address)| address).collect()
}

/// The ids of the members whose empty volumes replace a node, from before their permit until they have joined.
pub fn replacements(roster: &Roster) -> Vec<u32> {
    REPLACES.all(&roster.notes).map(|(id, _)| id).collect()
}

pub fn notes(cluster: &Cluster<Cassandra>) -> Vec<NoteChange> {
    let (roster, noted) = (&cluster.roster, noted_host_ids(&cluster.roster));
    let is_replacing = REPLACES.all(&roster.notes).next().is_some();
    let mut changes = Vec::new();
    for member in cluster.permitted() {
        changes.extend(member.id.and_then(|id| note_host_id(cluster, member, noted.get(&id).copied())));
        changes.extend(adopt_stranger(cluster, member));
        if is_replacing || member.has_lost_volume() {
            changes.extend(note_replacement(cluster, member));
        }
    }
    let ids: HashSet<u32> = roster.seats.iter().map(|seat| seat.id).collect();
    changes.extend(departed(&HOST_ID, roster, &ids));
    changes.extend(departed(&REPLACES, roster, &ids));
    changes.extend(departed(&data::CLEANED, roster, &ids));
    changes
}

fn departed<T: Serialize + DeserializeOwned>(
    notes: &NoteFamily<u32, T>,
    roster: &Roster,
    ids: &HashSet<u32>,
) -> Vec<NoteChange> {
    notes.all(&roster.notes).filter(|(id, _)| !ids.contains(id)).map(|(id, _)| notes.of(id).unset()).collect()
}

/// A replacement has a new host ID, which counts only once the ring has it in place of the old one.
fn note_host_id(cluster: &Cluster<Cassandra>, member: &Member, old: Option<&str>) -> Option<NoteChange> {
    let new = cluster.facts.nodes.get(member.name)?.host_id.as_ref().filter(|new| old != Some(new))?;
    let seat = cluster.roster.seat(member.name)?;
    let old_is_gone =
        old.is_none() || member.view.listed == Some(true) || replaced_address(&cluster.roster, seat).is_none();
    old_is_gone.then(|| HOST_ID.of(seat.id).set(new))
}

/// A member can get into the ring and lose its volume before the operator has heard its host ID. It had its permit
/// while there was no stranger, so one that is dead is that member.
fn adopt_stranger(cluster: &Cluster<Cassandra>, member: &Member) -> Option<NoteChange> {
    let [stranger] = &cluster.observation.strangers[..] else { return None };
    // The record can have it as joined before the write with its host ID has landed.
    let is_unnoted = |seat: &Seat| {
        noted_host_id(&cluster.roster, seat).is_none() || replaced_address(&cluster.roster, seat).is_some()
    };
    let is_new = |it: &Member| it.state.is_entering() || cluster.roster.seat(it.name).is_some_and(is_unnoted);
    let may_be_it = |it: &&Member| is_new(it) && it.view.listed != Some(true);
    let is_the_one = member.is_lost() && cluster.permitted().filter(may_be_it).map(|it| it.name).eq([member.name]);
    let host = stranger.strip_prefix(STRANGER).filter(|_| is_the_one)?;
    let is_dead = |node: &Node| {
        let Gossip { hosts, live, joining } = &*node.gossip;
        hosts.get(host).is_some_and(|address| !live.contains(address) && !joining.contains(address))
    };
    cluster.facts.witnesses(member.name).all(is_dead).then_some(HOST_ID.of(member.id?).set(&host.to_owned()))
}

/// What must be noted before a member that has lost its volume may start: without it, it would join as one more.
pub fn note_replacement(cluster: &Cluster<Cassandra>, member: &Member) -> Option<NoteChange> {
    let seat = cluster.roster.seat(member.name)?;
    let (note, noted) = (REPLACES.of(seat.id), replaced_address(&cluster.roster, seat));
    if !member.has_lost_volume() {
        let has_taken_its_place = member.state == MemberState::Joined && member.view.listed == Some(true);
        return (has_taken_its_place && noted.is_some()).then(|| note.unset());
    }
    let host = noted_host_id(&cluster.roster, seat).filter(|_| member.view.listed == Some(true))?;
    let address = cluster.facts.witnesses(member.name).find_map(|node| node.gossip.hosts.get(host))?;
    (noted != Some(address)).then(|| note.set(address))
}

impl Healing<Self> for Cassandra {
    fn replies(&self, cluster: &Cluster<Self>, member: &Member) -> bool {
        cluster.facts.nodes.contains_key(member.name)
    }

    /// A node that was decommissioned refuses to start on its data. One that was removed has missed every write since.
    fn rejoins_empty(&self) -> bool {
        true
    }

    /// A node does not start at an address that the ring has under another's host ID. A new pod gets another.
    fn needs_new_pod(&self, cluster: &Cluster<Self>, member: &Member) -> Option<String> {
        let (seat, address) = (cluster.roster.seat(member.name)?, member.address()?);
        let own = [cluster.facts.host_id(&cluster.roster, seat), noted_host_id(&cluster.roster, seat)];
        let witnesses = cluster.facts.witnesses(member.name);
        let all_agree =
            |host: &str| witnesses.clone().all(|node| node.gossip.hosts.get(host).is_some_and(|held| held == address));
        let at_address = witnesses.clone().next()?.gossip.hosts.iter().filter(|(_, held)| *held == address);
        let hosts = at_address.map(|(host, _)| host.as_str());
        let hosts = Vec::from_iter(hosts.filter(|host| !own.contains(&Some(host)) && all_agree(host)));
        // A whole rack may be starting, and looking up every member's note for each of them is slow.
        if hosts.is_empty() {
            return None;
        }
        // A joiner's own host ID may be in the ring before the operator has heard it, so only another member's counts.
        let has_one = |other: &&Seat| noted_host_id(&cluster.roster, other).is_some_and(|host| hosts.contains(&host));
        let holder = &cluster.roster.seats.iter().filter(|other| other.name != seat.name).find(has_one)?.name;
        Some(format!(
            "{} has the address under which the ring knows {holder}, and is made again to get another",
            member.name
        ))
    }
}
