//! Members are known by host ID. An address is only where a member happens to be.

use std::collections::BTreeSet;

use rackwright_core::cluster::{Cluster, Member};
use rackwright_core::engine::Chore;
use rackwright_core::roster::{MemberState, Roster, Seat};

use crate::{Cassandra, Command, upgrade};

/// A note about one member, under its id, so that a later member of the same name does not inherit it.
fn key(topic: &str, id: u32) -> String {
    format!("{topic}/{id}")
}

pub fn noted_host_id<'a>(roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
    roster.notes.get(&key("host", seat.id)).map(String::as_str)
}

/// The address under which the ring has the node that this member's empty volume replaces.
pub fn replaced_address<'a>(roster: &'a Roster, seat: &Seat) -> Option<&'a str> {
    roster.notes.get(&key("replaces", seat.id)).map(String::as_str)
}

pub fn chores(cluster: &Cluster<Cassandra>) -> Vec<Chore<Command>> {
    let mut chores: Vec<Chore<Command>> = upgrade::note_format(cluster).into_iter().collect();
    let is_replacing = cluster.roster.notes.keys().any(|key| key.starts_with("replaces/"));
    for member in cluster.permitted() {
        chores.extend(note_host_id(cluster, member));
        if is_replacing || member.has_lost_volume() {
            chores.extend(note_replacement(cluster, member));
        }
    }
    let ids: BTreeSet<u32> = cluster.roster.seats.iter().map(|seat| seat.id).collect();
    let departed = cluster.roster.notes.keys().filter(|key| {
        let id =
            key.split_once('/').filter(|(topic, _)| ["host", "replaces", "cleaned"].contains(topic)).map(|(_, id)| id);
        id.is_some_and(|id| !id.parse().is_ok_and(|id| ids.contains(&id)))
    });
    chores.extend(departed.map(|key| Chore::Forget { key: key.clone() }));
    chores
}

/// A replacement has a new host ID, which counts only once the ring has it in place of the old one.
fn note_host_id(cluster: &Cluster<Cassandra>, member: &Member) -> Option<Chore<Command>> {
    let seat = cluster.roster.seat(member.name)?;
    let value = cluster.facts.nodes.get(member.name)?.host_id.as_deref()?;
    let old = noted_host_id(&cluster.roster, seat);
    let old_is_gone =
        old.is_none() || member.view.listed == Some(true) || replaced_address(&cluster.roster, seat).is_none();
    (old_is_gone && old != Some(value)).then(|| Chore::Remember { key: key("host", seat.id), value: value.to_owned() })
}

/// What must be noted before a member that has lost its volume may start: without it, it would join as one more.
pub fn note_replacement(cluster: &Cluster<Cassandra>, member: &Member) -> Option<Chore<Command>> {
    let seat = cluster.roster.seat(member.name)?;
    let (key, noted) = (key("replaces", seat.id), replaced_address(&cluster.roster, seat));
    if !member.has_lost_volume() {
        return (member.state == MemberState::Joined && noted.is_some()).then_some(Chore::Forget { key });
    }
    let host = noted_host_id(&cluster.roster, seat).filter(|_| member.view.listed == Some(true))?;
    let address = cluster.facts.witnesses(&cluster.roster, member.name).find_map(|node| node.gossip.hosts.get(host))?;
    (noted != Some(address)).then(|| Chore::Remember { key, value: address.clone() })
}

/// A node does not start at an address that the ring has under another's host ID. A new pod gets another.
pub fn address_collision(cluster: &Cluster<Cassandra>, member: &Member) -> Option<String> {
    let (seat, address) = (cluster.roster.seat(member.name)?, member.address()?);
    let own = [cluster.facts.host_id(&cluster.roster, seat), noted_host_id(&cluster.roster, seat)];
    // A joiner's own host ID may be in the ring before the operator has heard it, so only another member's counts.
    let others = cluster.roster.seats.iter().filter(|other| other.name != seat.name);
    let mut others = others.filter_map(|other| Some((&other.name, noted_host_id(&cluster.roster, other)?)));
    let witnesses = cluster.facts.witnesses(&cluster.roster, member.name);
    let (holder, _) = others.find(|(_, host)| {
        let mut says = witnesses.clone().map(|node| node.gossip.hosts.get(*host).is_some_and(|held| held == address));
        !own.contains(&Some(*host)) && says.next() == Some(true) && says.all(|same| same)
    })?;
    Some(format!(
        "{} has the address under which the ring knows {holder}, and is made again to get another",
        member.name
    ))
}
