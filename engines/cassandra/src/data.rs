//! Cleanup after growth, and the rebuild of a keyspace in a datacenter that it is new to.

use std::collections::BTreeSet;

use rackwright_core::cluster::Cluster;
use rackwright_core::engine::Chore;
use rackwright_core::roster::MemberState;
use serde::{Deserialize, Serialize};

use crate::command::Request;
use crate::keyspaces::{Keyspaces, Replication};
use crate::spec::{datacenter_in, datacenter_of, datacenters, joined_in};
use crate::{Cassandra, Command};

const KEYSPACE_NOTE: &str = "keyspace/";

/// Which datacenters have a keyspace's data. Cassandra does not know: a new one simply answers with nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Holders {
    datacenters: BTreeSet<String>,
    /// The ids of the members that have rebuilt it, in datacenters where others have not.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    members: BTreeSet<u32>,
}

impl Holders {
    fn noted(cluster: &Cluster<Cassandra>, keyspace: &str) -> Option<Self> {
        serde_json::from_str(cluster.roster.notes.get(&format!("{KEYSPACE_NOTE}{keyspace}"))?).ok()
    }

    /// As noted, brought up to the present replication and members.
    fn of(cluster: &Cluster<Cassandra>, keyspace: &str, replication: &Replication) -> Self {
        let placed = placed_in(cluster, replication);
        // One that is first seen in several may have been altered while nobody looked, so only the oldest is trusted.
        let oldest =
            || placed.iter().min_by_key(|datacenter| joined_in(cluster, datacenter).map(|member| member.id).min());
        let first_seen = || Self {
            datacenters: oldest().map(|datacenter| (*datacenter).to_owned()).into_iter().collect(),
            ..Self::default()
        };
        let mut holders =
            Self::noted(cluster, keyspace).filter(|noted| !noted.datacenters.is_empty()).unwrap_or_else(first_seen);
        let mut partly = BTreeSet::new();
        for datacenter in &placed {
            let ids: BTreeSet<u32> = joined_in(cluster, datacenter).filter_map(|member| member.id).collect();
            if ids.is_subset(&holders.members) {
                holders.datacenters.insert((*datacenter).to_owned());
            } else {
                partly.extend(ids.intersection(&holders.members));
            }
        }
        holders.members = partly;
        // The last holder is remembered even if the keyspace has left it, since the data is nowhere else.
        if placed.iter().any(|datacenter| holders.datacenters.contains(*datacenter)) || placed.is_empty() {
            holders.datacenters.retain(|datacenter| placed.contains(&datacenter.as_str()));
        }
        holders
    }

    fn note(&self, keyspace: &str) -> (String, String) {
        (format!("{KEYSPACE_NOTE}{keyspace}"), serde_json::json!(self).to_string())
    }
}

fn placed_in<'a>(cluster: &Cluster<'a, Cassandra>, replication: &Replication) -> Vec<&'a str> {
    datacenters(cluster).into_iter().filter(|datacenter| replication.copies_in(datacenter) > 0).collect()
}

/// What must be written down while it can be seen.
pub fn notes(cluster: &Cluster<Cassandra>) -> Vec<Chore<Command>> {
    let joiners = cluster.members.iter().filter(|member| member.state == MemberState::Joining);
    let grown = joiners
        .filter_map(|member| Some((format!("grown/{}", datacenter_of(cluster, member)), member.id?.to_string())));
    let mut chores: Vec<Chore<Command>> = grown.map(|(key, value)| Chore::Remember { key, value }).collect();
    let Some(keyspaces) = &cluster.facts.keyspaces else { return chores };
    for (name, replication) in keyspaces.of_users() {
        let (key, value) = Holders::of(cluster, name, replication).note(name);
        chores.push(Chore::Remember { key, value });
    }
    let dropped = cluster
        .roster
        .notes
        .keys()
        .filter(|key| key.strip_prefix(KEYSPACE_NOTE).is_some_and(|name| !keyspaces.0.contains_key(name)));
    chores.extend(dropped.map(|key| Chore::Forget { key: key.clone() }));
    chores
}

/// Each keyspace with the datacenter that has yet to get its data.
pub fn not_rebuilt<'a>(cluster: &Cluster<'a, Cassandra>, keyspaces: &'a Keyspaces) -> Vec<(&'a str, &'a str)> {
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

pub fn next<'a>(cluster: &Cluster<'a, Cassandra>, keyspaces: &'a Keyspaces) -> Option<Chore<Command>> {
    let mut lacking = not_rebuilt(cluster, keyspaces).into_iter();
    lacking
        .find_map(|(keyspace, datacenter)| rebuild(cluster, keyspace, &keyspaces.0[keyspace], datacenter))
        .or_else(|| clean_up(cluster, keyspaces))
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
    let source = holders.datacenters.iter().find(|holder| replication.copies_in(holder) > 0)?.clone();
    let member =
        joined_in(cluster, datacenter).find(|member| member.id.is_some_and(|id| !holders.members.contains(&id)))?;
    holders.members.extend(member.id);
    let (key, value) = holders.note(keyspace);
    Some(Chore::DoAndRemember {
        command: Command::to(
            member.name,
            Request::Rebuild { keyspace: keyspace.to_owned(), datacenter: datacenter.to_owned(), source },
        ),
        key,
        value,
    })
}

/// Once the growth has ended, and before any shrink: rows that a member kept for ranges that it gave up
/// would come back to life when it gets those ranges again.
fn clean_up(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> Option<Chore<Command>> {
    if cluster.members.iter().any(|member| member.state == MemberState::Planned) {
        return None;
    }
    let notes = &cluster.roster.notes;
    cluster.racks.iter().find_map(|rack| {
        let datacenter = datacenter_in(&rack.plan().settings.own);
        let last_joiner = notes.get(&format!("grown/{datacenter}"))?;
        let mut joined = cluster.members_of(rack).filter(|member| member.state == MemberState::Joined);
        let (name, key) = joined.find_map(|member| {
            let id = member.id.map(|id| id.to_string()).filter(|id| id != last_joiner)?;
            Some((member.name, format!("cleaned/{id}"))).filter(|(_, key)| notes.get(key) != Some(last_joiner))
        })?;
        // A keyspace that has left the datacenter may have its only data here still.
        let local = keyspaces.0.iter().filter(|(_, replication)| replication.may_be_in(datacenter));
        let keyspaces = local.map(|(name, _)| name.clone()).collect();
        let command = Command::to(name, Request::CleanUp { keyspaces, after_member: last_joiner.clone() });
        Some(Chore::DoAndRemember { command, key, value: last_joiner.clone() })
    })
}
