//! Who is added to the configuration or removed from it, and when.

use std::collections::BTreeSet;
use std::fmt;

use rackwright_core::engine::{Chore, Upkeep};
use rackwright_core::stored::{MemberState, MoveStage, Note, Roster};
use rackwright_core::view::{Access, Cluster, Liveness, Member, Progress, Wait};
use serde::{Deserialize, Serialize};

use crate::checks::{JOINER_IN_SYNC, LEADER_ELECTED, REMOVAL_CONFIRMED};
use crate::facts::{Door, MetaRoot};
use crate::membership::Server;
use crate::{ZooKeeper, handover, logins, users};

pub const META_ROOT: &str = "/rackwright";
const META_ROOT_CREATED: Note<bool> = Note::new("metaRootCreated");
/// The last leaver's id, and the configuration's version when it began to leave, as `ID@VERSION`.
const DEPARTURE: Note<String> = Note::new("departure");

/// One write to the ensemble.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub(crate) door: Door,
    /// The configuration that it was planned on. A change is refused under any other.
    pub(crate) version: i64,
    pub(crate) change: Change,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    Add {
        id: u32,
        server: Server,
    },
    Remove {
        id: u32,
        pod: String,
    },
    /// Writes the configuration's version to the metadata root, which it creates if need be.
    Confirm,
    /// Deletes that root.
    Erase,
    /// Puts the operator's own login into the ACLs.
    Grant,
    /// Creates the users' znodes, and those above them.
    Make {
        paths: BTreeSet<String>,
    },
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.change {
            Change::Add { id, server } => write!(formatter, "add {} as server.{id}, {}", server.pod(), server.role()),
            Change::Remove { id, pod } => write!(formatter, "remove {pod}, server.{id}"),
            Change::Confirm => write!(formatter, "write to {META_ROOT}"),
            Change::Erase => write!(formatter, "delete {META_ROOT}"),
            Change::Grant => write!(formatter, "give the operator its own access"),
            Change::Make { .. } => write!(formatter, "create the users' znodes"),
        }
    }
}

pub fn has_meta_root(roster: &Roster) -> bool {
    META_ROOT_CREATED.get(&roster.notes) == Some(true)
}

pub fn needs_meta_root(access: &Access) -> bool {
    match access.roster.open_outside().map(|outside| outside.stage) {
        Some(MoveStage::Scouting) => false,
        Some(MoveStage::TakingOver | MoveStage::Farewell) => true,
        _ => {
            !has_meta_root(&access.roster) || access.roster.seats.iter().any(|seat| seat.state == MemberState::Leaving)
        }
    }
}

pub fn command(cluster: &Cluster<ZooKeeper>, change: Change) -> Option<Command> {
    let version = cluster.facts.leader()?.1.membership.version;
    Some(Command { door: cluster.facts.door(&cluster.roster)?, version, change })
}

pub fn send(cluster: &Cluster<ZooKeeper>, change: Change) -> Progress<Command> {
    command(cluster, change).map_or_else(no_leader, Progress::Do)
}

pub fn no_leader() -> Progress<Command> {
    Progress::Wait(Wait::new(LEADER_ELECTED, "no leader with a quorum answers"))
}

/// ZooKeeper would give a vote to a server that is not there, so the joiner must first be seen in sync.
pub fn join(cluster: &Cluster<ZooKeeper>, member: &Member) -> Progress<Command> {
    match (member.view.listed, cluster.roster.seat(member.name)) {
        (Some(true), _) => Progress::Done,
        (Some(false), Some(seat)) if member.view.liveness == Liveness::Up => {
            send(cluster, Change::Add { id: seat.id, server: Server::of(seat) })
        }
        (Some(false), _) => {
            let message = format!("{} has yet to sync with the leader", member.name);
            Progress::Wait(Wait::on(JOINER_IN_SYNC, member.name, message))
        }
        (None, _) => no_leader(),
    }
}

/// Only a write committed after the removal proves that the ensemble works without the leaver.
pub fn leave(cluster: &Cluster<ZooKeeper>, member: &Member) -> Progress<Command> {
    let (Some((_, leader)), Some(id)) = (cluster.facts.leader(), member.id) else { return no_leader() };
    let Some(began_under) = departure_version(cluster, id) else {
        let message = format!("the record has yet to note that {} is leaving", member.name);
        return Progress::Wait(Wait::on(REMOVAL_CONFIRMED, member.name, message));
    };
    // If it was never added, the request for that may be on its way. Removing it all the same makes a new version of
    // the configuration, under which that request is refused.
    if leader.membership.servers.contains_key(&id) || began_under >= leader.membership.version {
        let remove = || send(cluster, Change::Remove { id, pod: member.name.to_owned() });
        return handover::obstacle(cluster, member).map_or_else(remove, Progress::Wait);
    }
    confirm(cluster, leader.membership.version, Some(member.name))
}

/// Commits a write under this version of the configuration.
pub fn confirm(cluster: &Cluster<ZooKeeper>, version: i64, about: Option<&str>) -> Progress<Command> {
    match cluster.facts.meta_root {
        Some(MetaRoot::Present { confirmed }) if confirmed == Some(version) => Progress::Done,
        Some(_) => send(cluster, Change::Confirm),
        None => {
            let message = format!("the operator cannot open a session to read {META_ROOT}; see the leader's log");
            Progress::Wait(Wait { member: about.map(str::to_owned), ..Wait::new(REMOVAL_CONFIRMED, message) })
        }
    }
}

impl Upkeep<ZooKeeper> for ZooKeeper {
    fn chores(&self, cluster: &Cluster<ZooKeeper>) -> Vec<Chore<Command>> {
        let meta_root = match cluster.facts.meta_root {
            Some(MetaRoot::Missing) => command(cluster, Change::Confirm).map(Chore::Do),
            Some(MetaRoot::Present { .. }) => Some(Chore::Note(META_ROOT_CREATED.set(&true))),
            None => None,
        };
        meta_root
            .into_iter()
            .chain(logins::grant(cluster))
            .chain(users::make_paths(cluster))
            .chain(note_departure(cluster))
            .chain(remove_revenant(cluster))
            .collect()
    }
}

fn note_departure(cluster: &Cluster<ZooKeeper>) -> Option<Chore<Command>> {
    let id = cluster.members.iter().find(|member| member.state == MemberState::Leaving)?.id?;
    let version = cluster.facts.leader()?.1.membership.version;
    let note = || Chore::Note(DEPARTURE.set(&format!("{id}@{version}")));
    departure_version(cluster, id).is_none().then(note)
}

fn departure_version(cluster: &Cluster<ZooKeeper>, id: u32) -> Option<i64> {
    DEPARTURE.text(&cluster.roster.notes)?.strip_prefix(&format!("{id}@"))?.parse().ok()
}

/// A server that comes back into the configuration after its member has gone is a voter that will never vote.
fn remove_revenant(cluster: &Cluster<ZooKeeper>) -> Option<Chore<Command>> {
    let servers = &cluster.facts.leader()?.1.membership.servers;
    let (id, server) =
        servers.iter().find(|(id, server)| cluster.is_retired(**id) && !cluster.roster.is_outsiders(&server.host))?;
    command(cluster, Change::Remove { id: *id, pod: server.pod().to_owned() }).map(Chore::Do)
}
