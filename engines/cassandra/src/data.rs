//! Cleanup after growth, and the rebuild of a keyspace in a datacenter that it is new to.

use std::collections::{BTreeSet, HashMap};

use rackwright_core::engine::Chore;
use rackwright_core::stored::{MemberState, NoteChange, NoteFamily};
use rackwright_core::view::{Cluster, Member};
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::keyspaces::{Keyspaces, Replication};
use crate::outside::hosts;
use crate::repair::ledger::{self, Copies};
use crate::spec::{datacenter_in, datacenter_of, datacenters, joined_in};
use crate::{Cassandra, Command};

const HOLDERS: NoteFamily<String, Holders> = NoteFamily::new("keyspace/");
/// By datacenter, the id of its last joiner.
const GROWN: NoteFamily<String, u32> = NoteFamily::new("grown/");
/// By member id, the last joiner after which it was cleaned up.
pub const CLEANED: NoteFamily<u32, u32> = NoteFamily::new("cleaned/");

/// Which datacenters have a keyspace's data. Cassandra does not know: a new one simply answers with nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Holders {
    datacenters: BTreeSet<String>,
    /// The ids of the members that have rebuilt it, in datacenters that do not have all of it yet.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    members: BTreeSet<u32>,
    /// The datacenters that it has yet to be rebuilt in. If it leaves one meanwhile, that changes the note, and so a
    /// rebuild that is running there does not count when it comes back.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    awaited: BTreeSet<String>,
}

impl Holders {
    /// As noted, brought up to the present replication and members.
    fn of(cluster: &Cluster<Cassandra>, keyspace: &str, replication: &Replication) -> Self {
        let placed = placed_in(cluster, replication);
        // One that is first seen in several may have been altered while nobody looked, so only the oldest is trusted.
        let oldest = || {
            placed.iter().min_by_key(|datacenter| {
                let first = joined_in(cluster, datacenter).map(|member| member.id).min();
                (first.is_some() == hosts::came_first(&cluster.roster), first)
            })
        };
        let first_seen = || Self {
            datacenters: oldest().map(|datacenter| (*datacenter).to_owned()).into_iter().collect(),
            ..Self::default()
        };
        let mut holders = HOLDERS
            .of(keyspace)
            .get(&cluster.roster.notes)
            .filter(|noted| !noted.datacenters.is_empty())
            .unwrap_or_else(first_seen);
        let mut partly = BTreeSet::new();
        for datacenter in &placed {
            let ids: BTreeSet<u32> = joined_in(cluster, datacenter).filter_map(|member| member.id).collect();
            // A rebuild streams from one replica, and on 4.1 it skips the ranges that it has ever copied.
            let is_repaired = || ledger::of(cluster, keyspace).is_some_and(|it| it.copies == Copies::Real);
            if ids.is_subset(&holders.members) && is_repaired() {
                holders.datacenters.insert((*datacenter).to_owned());
            } else {
                partly.extend(ids.intersection(&holders.members));
            }
        }
        holders.members = partly;
        let awaited = placed.iter().filter(|datacenter| !holders.datacenters.contains(**datacenter));
        holders.awaited = awaited.map(|datacenter| (*datacenter).to_owned()).collect();
        // The last holder is remembered even if the keyspace has left it, since the data is nowhere else.
        if placed.iter().any(|datacenter| holders.datacenters.contains(*datacenter)) || placed.is_empty() {
            holders.datacenters.retain(|datacenter| placed.contains(&datacenter.as_str()));
        }
        holders
    }

    fn source(&self, replication: &Replication) -> Option<&String> {
        self.datacenters.iter().find(|holder| replication.copies_in(holder) > 0)
    }

    fn lacks(&self, member: &Member) -> bool {
        member.id.is_some_and(|id| !self.members.contains(&id))
    }
}

fn placed_in<'a>(cluster: &'a Cluster<Cassandra>, replication: &Replication) -> Vec<&'a str> {
    datacenters(cluster)
        .into_iter()
        .chain(hosts::datacenters(&cluster.roster))
        .filter(|datacenter| replication.copies_in(datacenter) > 0)
        .collect()
}

/// What must be written down while it can be seen.
pub fn notes(cluster: &Cluster<Cassandra>) -> Vec<NoteChange> {
    let joiners = cluster.members.iter().filter(|member| member.state == MemberState::Joining);
    let mut changes: Vec<NoteChange> =
        joiners.filter_map(|member| Some(GROWN.of(datacenter_of(cluster, member)).set(&member.id?))).collect();
    let Some(keyspaces) = &cluster.facts.keyspaces else { return changes };
    changes.extend(keyspaces.of_users().map(|(name, it)| HOLDERS.of(name).set(&Holders::of(cluster, name, it))));
    let dropped = HOLDERS.all(&cluster.roster.notes).filter(|(name, _)| !keyspaces.0.contains_key(name));
    changes.extend(dropped.map(|(name, _)| HOLDERS.of(name).unset()));
    changes
}

/// Each keyspace with the datacenter that has yet to get its data.
pub fn not_rebuilt<'a>(cluster: &'a Cluster<Cassandra>, keyspaces: &'a Keyspaces) -> Vec<(&'a str, &'a str)> {
    let lacking = keyspaces.of_users().flat_map(|(name, replication)| {
        let holders = Holders::of(cluster, name, replication);
        placed_in(cluster, replication)
            .into_iter()
            .filter(move |datacenter| !holders.datacenters.contains(*datacenter))
            .map(move |datacenter| (name, datacenter))
    });
    lacking.collect()
}

/// The keyspaces whose data is in this datacenter and has not been rebuilt in any other.
pub fn held_only_by<'a>(cluster: &Cluster<'a, Cassandra>, datacenter: &str) -> impl Iterator<Item = &'a str> {
    let keyspaces = cluster.facts.keyspaces.iter().flat_map(Keyspaces::of_users);
    let moved = keyspaces.filter(move |(_, replication)| replication.copies_in(datacenter) == 0);
    moved
        .filter(move |(name, replication)| Holders::of(cluster, name, replication).datacenters.iter().eq([datacenter]))
        .map(|(name, _)| name)
}

/// Whether a datacenter has yet to stream the keyspace from another that it can get it from.
pub fn awaits_rebuild(cluster: &Cluster<Cassandra>, keyspace: &str, replication: &Replication) -> bool {
    let holders = Holders::of(cluster, keyspace, replication);
    let mut members = holders.awaited.iter().flat_map(|datacenter| joined_in(cluster, datacenter));
    holders.source(replication).is_some() && members.any(|member| holders.lacks(member))
}

pub fn next_rebuild<'a>(cluster: &Cluster<'a, Cassandra>, keyspaces: &'a Keyspaces) -> Option<Chore<Command>> {
    let mut lacking = not_rebuilt(cluster, keyspaces).into_iter();
    lacking.find_map(|(keyspace, datacenter)| rebuild(cluster, keyspace, &keyspaces.0[keyspace], datacenter))
}

fn rebuild(
    cluster: &Cluster<Cassandra>,
    keyspace: &str,
    replication: &Replication,
    datacenter: &str,
) -> Option<Chore<Command>> {
    let growing = cluster
        .members
        .iter()
        .any(|member| member.state == MemberState::Planned && datacenter_of(cluster, member) == datacenter);
    let mut holders = Some(Holders::of(cluster, keyspace, replication)).filter(|_| !growing)?;
    let source = holders.source(replication)?.clone();
    let member = joined_in(cluster, datacenter).find(|member| holders.lacks(member))?;
    holders.members.extend(member.id);
    let request = Request::Rebuild { keyspace: keyspace.to_owned(), datacenter: datacenter.to_owned(), source };
    Some(Chore::DoAndNote(Command::to(member.name, request), HOLDERS.of(keyspace).set(&holders)))
}

/// Once the growth has ended, and before any shrink: rows that a member kept for ranges that it gave up
/// would come back to life when it gets those ranges again.
pub fn cleanups(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> Vec<Chore<Command>> {
    if cluster.members.iter().any(|member| member.state == MemberState::Planned) {
        return Vec::new();
    }
    let (notes, mut chores) = (&cluster.roster.notes, Vec::new());
    let cleaned: HashMap<u32, u32> =
        CLEANED.all(notes).filter_map(|(id, text)| Some((id, text.parse().ok()?))).collect();
    for rack in &cluster.racks {
        let datacenter = datacenter_in(&rack.plan().settings.own);
        let Some(last_joiner) = GROWN.of(datacenter).get(notes) else { continue };
        // A keyspace that has left the datacenter may have its only data here still.
        let local = keyspaces.0.iter().filter(|(_, replication)| replication.may_be_in(datacenter));
        let is_due = |id: &u32| *id != last_joiner && cleaned.get(id) != Some(&last_joiner);
        for member in cluster.members_of(rack).filter(|member| member.state == MemberState::Joined) {
            let Some(id) = member.id.filter(is_due) else { continue };
            let request = Request::CleanUp { keyspaces: local.clone().map(|(name, _)| name.clone()).collect() };
            chores.push(Chore::DoAndNote(Command::to(member.name, request), CLEANED.of(id).set(&last_joiner)));
        }
    }
    chores
}
