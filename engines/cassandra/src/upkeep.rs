//! The chores, in their order, and the check that they are done.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use rackwright_core::engine::{Chore, Scheduled, Upkeep};
use rackwright_core::stored::{Note, SlotAction};
use rackwright_core::view::{Checks, Cluster, Member, Wait};

use crate::checks::{SCHEMA_AGREED, UPKEEP_DONE};
use crate::facts::Mode;
use crate::outside::{hosts, parting, spread};
use crate::repair::{due, ledger, snapshots};
use crate::{Cassandra, Command, copies, data, identity, schema, seeds, upgrade, users};

impl Upkeep<Self> for Cassandra {
    fn chores(&self, cluster: &Cluster<Self>) -> Vec<Chore<Command>> {
        let notes = [identity::notes(cluster), data::notes(cluster), ledger::notes(cluster)].into_iter().flatten();
        let notes = notes
            .chain(cluster.facts.definitions.note())
            .chain(upgrade::note_format(cluster))
            .chain(seeds::note_settled(cluster))
            .chain(hosts::note(cluster))
            .chain(parting::forget(cluster));
        let work = seeds::chore(cluster).map(|chore| vec![chore]).or_else(|| has_room(cluster).then(|| next(cluster)));
        notes.map(Chore::Note).chain(users::chore(cluster)).chain(work.into_iter().flatten()).collect()
    }

    fn scheduled(&self, cluster: &Cluster<Self>) -> Scheduled<Command> {
        if cluster.facts.keyspaces.is_some() && is_whole(cluster) {
            due::scheduled(cluster)
        } else {
            Scheduled::Nothing
        }
    }

    fn is_restored(&self, cluster: &Cluster<Self>, member: &Member) -> bool {
        copies::is_restored(cluster, member)
    }

    fn tidy_volume(&self, directory: &Path) -> io::Result<()> {
        snapshots::remove_abandoned(directory, SystemTime::now())
    }

    fn live_note(&self) -> Option<Note<String>> {
        Some(seeds::SEEDS)
    }
}

/// Work on the data is not safe unless every member is up and on one version.
fn is_whole(cluster: &Cluster<Cassandra>) -> bool {
    let mut members = cluster.permitted().peekable();
    !cluster.mixed_versions
        && cluster.absent_outsider().is_none()
        && members.peek().is_some()
        && members.all(|member| member.is_joined() && member.is_up())
}

/// The next work that must not overlap a change of the ring, or be cut short by a restart.
fn next(cluster: &Cluster<Cassandra>) -> Vec<Chore<Command>> {
    if !is_whole(cluster) {
        return Vec::new();
    }
    let Some(keyspaces) = &cluster.facts.keyspaces else {
        // What is due is unknown, as after each change of the schema. One that lasts may need a restart to cure it.
        return Vec::from_iter((!cluster.is_stalled()).then(|| Chore::Wait(disagreement())));
    };
    let for_copies = || {
        let rebuild = || data::next_rebuild(cluster, keyspaces);
        spread::next(cluster, keyspaces).or_else(rebuild).or_else(|| due::urgent(cluster)).map(|chore| vec![chore])
    };
    let work =
        schema::next(cluster, keyspaces).or_else(for_copies).unwrap_or_else(|| data::cleanups(cluster, keyspaces));
    if work.is_empty() {
        parting::next(cluster, keyspaces).into_iter().chain(upgrade::next_stage(cluster)).collect()
    } else {
        work
    }
}

/// A removal or a replacement that has the slot waits for upkeep as well, so that goes on while its member serves.
fn has_room(cluster: &Cluster<Cassandra>) -> bool {
    cluster.disruption().is_none_or(|(action, member)| {
        let mode = cluster.facts.nodes.get(member).map(|node| node.mode);
        matches!(action, SlotAction::Remove | SlotAction::Replace)
            && matches!(mode, Some(Mode::Normal | Mode::DecommissionFailed))
    })
}

pub fn done(cluster: &Cluster<Cassandra>) -> Checks {
    let due = seeds::chore(cluster).or_else(|| next(cluster).into_iter().next()).map(|chore| match chore {
        Chore::Wait(wait) => wait.message,
        Chore::Do(command) | Chore::Attempt(command) | Chore::DoAndNote(command, _) => format!("first: {command}"),
        Chore::Note(_) => "the record is being brought up to date".to_owned(),
    });
    Checks::new().unless(UPKEEP_DONE, due.map(|message| Wait::new(UPKEEP_DONE, message)))
}

pub fn disagreement() -> Wait {
    let message =
        "the members do not agree on the schema yet, or a keyspace has a strategy that the operator does not know";
    Wait::new(SCHEMA_AGREED, message)
}
