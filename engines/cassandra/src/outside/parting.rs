//! Takes one side out of the keyspaces that both have: the outsiders in a `TakeOver`, the members if the move is called
//! off.
//!
//! A write that one side has acknowledged at `LOCAL_QUORUM` may be on that side alone. So its clients must have gone,
//! all is repaired after that, and no client may have come back.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rackwright_core::engine::Chore;
use rackwright_core::stored::{MoveStage, Note, NoteChange, Roster};
use rackwright_core::view::{Cluster, Wait};
use serde::{Deserialize, Serialize};

use super::hosts;
use crate::checks::{CLIENTS_MOVED, UPKEEP_DONE};
use crate::command::{Alteration, Command, Request};
use crate::keyspaces::Keyspaces;
use crate::repair::ledger::{self, Copies};
use crate::spec::datacenters;
use crate::{Cassandra, data};

const PARTING: Note<Parting> = Note::new("parting");
const QUIET_SECONDS: i64 = 30;
/// Busy clients would otherwise make each pass a write.
const NOTING_SECONDS: i64 = 10;

#[derive(Serialize, Deserialize)]
struct Parting {
    /// The side that goes.
    datacenters: BTreeSet<String>,
    /// Stands for the requests that it has coordinated, and has not changed `since`.
    requests: Option<u64>,
    since: Timestamp,
    /// The keyspaces whose repair has been asked for meanwhile.
    repaired: BTreeSet<String>,
}

pub fn has_begun(roster: &Roster) -> bool {
    PARTING.get(&roster.notes).is_some()
}

fn going(cluster: &Cluster<Cassandra>) -> BTreeSet<String> {
    let names = match cluster.move_stage() {
        Some(MoveStage::Leaving) => datacenters(cluster),
        _ if cluster.is_asked_to_take_over() => hosts::datacenters(&cluster.roster).into_iter().collect(),
        _ => Vec::new(),
    };
    names.into_iter().map(str::to_owned).collect()
}

/// The keyspaces with copies on both sides.
fn shared(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> BTreeMap<String, Alteration> {
    let going = going(cluster);
    let is_in_ring = |name: &String| {
        datacenters(cluster).contains(&name.as_str()) || hosts::datacenters(&cluster.roster).contains(name.as_str())
    };
    let altered = keyspaces.of_users().filter_map(|(name, from)| {
        let to = from.without(|datacenter| going.contains(datacenter)).filter(|rest| rest.keys().any(is_in_ring))?;
        Some((name.to_owned(), Alteration { from: from.clone(), to }))
    });
    altered.collect()
}

fn noted(cluster: &Cluster<Cassandra>) -> Option<Parting> {
    PARTING.get(&cluster.roster.notes).filter(|parting| parting.datacenters == going(cluster))
}

/// The outsiders are asked for their counts for as long as there is a note.
pub fn forget(cluster: &Cluster<Cassandra>) -> Option<NoteChange> {
    (has_begun(&cluster.roster) && shared(cluster, cluster.facts.keyspaces.as_ref()?).is_empty())
        .then(|| PARTING.unset())
}

pub fn next(cluster: &Cluster<Cassandra>, keyspaces: &Keyspaces) -> Vec<Chore<Command>> {
    let (shared, now) = (shared(cluster, keyspaces), cluster.now());
    let Some(member) = cluster.permitted().next().filter(|_| !shared.is_empty()) else { return Vec::new() };
    let begin = |requests| {
        let parting = Parting { datacenters: going(cluster), requests, since: now, repaired: BTreeSet::new() };
        vec![Chore::Note(PARTING.set(&parting))]
    };
    let Some(parting) = noted(cluster) else { return begin(None) };
    let Some(Ok(requests)) = cluster.facts.requests else { return Vec::new() };
    let seconds = now.duration_since(parting.since).as_secs();
    if parting.requests != Some(requests) {
        return if parting.requests.is_none() || seconds >= NOTING_SECONDS {
            begin(Some(requests))
        } else {
            Vec::new()
        };
    }
    let unrepaired = Vec::from_iter(shared.keys().filter(|name| !parting.repaired.contains(*name)));
    if seconds >= QUIET_SECONDS && !unrepaired.is_empty() {
        let asked = PARTING.set(&Parting { repaired: shared.keys().cloned().collect(), ..parting });
        return unrepaired
            .into_iter()
            .filter_map(|name| ledger::doubt(cluster, name))
            .chain([asked])
            .map(Chore::Note)
            .collect();
    }
    let may_alter = cluster.move_stage() != Some(MoveStage::Joined) && obstacle(cluster).is_none();
    Vec::from_iter(may_alter.then(|| Chore::Do(Command::to(member.name, Request::Alter { keyspaces: shared }))))
}

/// Why the side that goes cannot be taken out of the shared keyspaces yet.
pub fn obstacle(cluster: &Cluster<Cassandra>) -> Option<Wait> {
    let keyspaces = cluster.facts.keyspaces.as_ref()?;
    let shared = Some(shared(cluster, keyspaces)).filter(|shared| !shared.is_empty())?;
    let going = Vec::from_iter(going(cluster)).join(", ");
    if let Some(Err(why)) = &cluster.facts.requests {
        return Some(Wait::new(CLIENTS_MOVED, format!("whether clients still use {going} is unknown: {why}")));
    }
    let is_quiet = |parting: Parting| {
        parting.requests.is_some_and(|noted| cluster.facts.requests == Some(Ok(noted)))
            && shared.keys().all(|name| parting.repaired.contains(name))
    };
    if !noted(cluster).is_some_and(is_quiet) {
        let message = format!(
            "no client may have read or written through {going} for {QUIET_SECONDS} seconds; give each another datacenter as its local one"
        );
        return Some(Wait::new(CLIENTS_MOVED, message));
    }
    let unbuilt = data::not_rebuilt(cluster, keyspaces);
    let is_whole = |name: &&String| {
        unbuilt.iter().all(|(it, _)| it != name)
            && ledger::of(cluster, name).is_some_and(|it| it.copies == Copies::Real && it.restreamed().next().is_none())
    };
    let name = shared.keys().find(|name| !is_whole(name))?;
    Some(Wait::new(UPKEEP_DONE, format!("what only {going} has of {name} is being repaired out")))
}
