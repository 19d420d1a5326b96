//! Who the outsiders are: the hosts of the ring in any datacenter that has never had a member.

use std::collections::BTreeSet;

use rackwright_core::api::Endpoint;
use rackwright_core::stored::{MoveStage, Note, NoteChange, Outsider, Roster};
use rackwright_core::view::{Cluster, Liveness};

use crate::facts::{Facts, Gossip};
use crate::spec::datacenter_of;
use crate::{Cassandra, PEERS};

pub const OWN_DATACENTERS: Note<BTreeSet<String>> = Note::new("ownDatacenters");

pub fn note(cluster: &Cluster<Cassandra>) -> Option<NoteChange> {
    cluster.roster.open_outside()?;
    let mut own = OWN_DATACENTERS.get(&cluster.roster.notes).unwrap_or_default();
    own.extend(cluster.permitted().map(|member| datacenter_of(cluster, member).to_owned()));
    Some(OWN_DATACENTERS.set(&own))
}

/// `None` until the record has the members' own datacenters.
pub fn outsiders(facts: &Facts, roster: &Roster, gossips: &[&Gossip]) -> Option<Vec<(Outsider, Liveness)>> {
    let is_scouting = roster.open_outside()?.stage == MoveStage::Scouting;
    let own = OWN_DATACENTERS.get(&roster.notes).or(is_scouting.then(BTreeSet::new)).filter(|_| !gossips.is_empty())?;
    let outside = facts.datacenters.iter().filter(|(_, datacenter)| !own.contains(*datacenter));
    let listed = outside.filter_map(|(host, datacenter)| {
        let address = gossips.iter().find_map(|gossip| gossip.hosts.get(host))?;
        let all_say = |says: &dyn Fn(&Gossip) -> bool| gossips.iter().all(|gossip| says(gossip));
        let liveness = if all_say(&|gossip| !gossip.live.contains(address)) {
            Liveness::Down
        } else if all_say(&|gossip| gossip.live.contains(address) && !gossip.joining.contains(address)) {
            Liveness::Up
        } else {
            Liveness::Unknown
        };
        let (address, group) = (Endpoint { host: address.clone(), port: PEERS.number }, Some(datacenter.clone()));
        Some((
            Outsider { name: host.clone(), id: host.clone(), address, voter: false, group, own: String::new() },
            liveness,
        ))
    });
    Some(listed.collect())
}

pub fn datacenters(roster: &Roster) -> BTreeSet<&str> {
    roster.outsiders().iter().filter_map(|outsider| outsider.group.as_deref()).collect()
}

pub fn in_datacenter<'a>(roster: &'a Roster, datacenter: &'a str) -> impl Iterator<Item = &'a Outsider> {
    roster.outsiders().iter().filter(move |outsider| outsider.group.as_deref() == Some(datacenter))
}

/// Whether the ring was there before the members.
pub fn came_first(roster: &Roster) -> bool {
    roster.outside.as_ref().is_some_and(|outside| outside.is_older)
}
