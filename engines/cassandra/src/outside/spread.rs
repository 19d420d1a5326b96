//! Gives the outsiders' keyspaces copies on the members. `data` then has those rebuilt, and repaired.

use std::collections::BTreeMap;

use rackwright_core::engine::Chore;
use rackwright_core::stored::{MoveStage, Note};
use rackwright_core::view::Cluster;

use super::hosts;
use crate::command::{Alteration, Command, Request};
use crate::keyspaces::{Keyspaces, Replication};
use crate::spec::{datacenters, joined_in};
use crate::{Cassandra, data};

/// It is done once, so that a keyspace can be taken out again.
const SPREAD: Note<bool> = Note::new("keyspacesSpread");

/// The most copies that any one datacenter of the outsiders has.
pub fn copies_outside(cluster: &Cluster<Cassandra>, replication: &Replication) -> usize {
    hosts::datacenters(&cluster.roster)
        .into_iter()
        .map(|datacenter| replication.copies_in(datacenter))
        .max()
        .unwrap_or(0)
}

pub fn copies_here(cluster: &Cluster<Cassandra>, replication: &Replication) -> usize {
    let placed = |datacenter| joined_in(cluster, datacenter).take(replication.copies_in(datacenter)).count();
    datacenters(cluster).into_iter().map(placed).sum()
}

fn is_due(cluster: &Cluster<Cassandra>) -> bool {
    let is_joined = cluster.move_stage() == Some(MoveStage::Joined) && hosts::came_first(&cluster.roster);
    is_joined && SPREAD.get(&cluster.roster.notes).is_none()
}

/// Once every member has joined, so that each streams only its own share. A `TakeOver` needs every keyspace.
pub fn next(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> Option<Chore<Command>> {
    let (is_due, wants_all) = (is_due(cluster), cluster.is_asked_to_take_over());
    let member = cluster.permitted().next().filter(|_| (is_due || wants_all) && !cluster.is_growing())?;
    let chosen = cluster.topology.spec.own.join_keyspaces.as_ref().filter(|_| !wants_all);
    let alter = |(name, from): (&str, &Replication)| {
        let (Replication::ByDatacenter(factors), copies @ 1..) = (from, copies_outside(cluster, from)) else {
            return None;
        };
        let is_chosen = chosen.is_none_or(|chosen| chosen.iter().any(|it| it == name));
        let own =
            datacenters(cluster).into_iter().map(|it| (it.to_owned(), joined_in(cluster, it).take(copies).count()));
        let to = factors.clone().into_iter().chain(own).collect();
        (is_chosen && copies_here(cluster, from) == 0).then(|| (name.to_owned(), Alteration { from: from.clone(), to }))
    };
    let keyspaces: BTreeMap<String, Alteration> = keyspaces.of_users().filter_map(alter).collect();
    if keyspaces.is_empty() {
        return is_due.then(|| Chore::Note(SPREAD.set(&true)));
    }
    Some(Chore::Do(Command::to(member.name, Request::Alter { keyspaces })))
}

/// Whether the members have the rows of each keyspace that they are to have.
pub fn is_complete(cluster: &Cluster<Cassandra>) -> bool {
    let (own, keyspaces) = (datacenters(cluster), cluster.facts.keyspaces.as_ref());
    let is_rebuilt =
        |keyspaces| data::not_rebuilt(cluster, keyspaces).iter().all(|(_, datacenter)| !own.contains(datacenter));
    !is_due(cluster) && keyspaces.is_some_and(is_rebuilt)
}
