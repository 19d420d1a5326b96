//! What the operator asks of Cassandra.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keyspaces::Replication;
use crate::repair::segment::Segment;

const KEYSPACES_NAMED: usize = 5;

/// One request to Cassandra.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// The member that it is sent to.
    pub(crate) member: String,
    pub(crate) request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Sets the operator's role and the administrator's, and shuts the stock one and the former ones out.
    SetRoles {
        former: BTreeSet<String>,
        /// As for `Replicate`.
        lacks_quorum: bool,
    },
    /// Sets these users' passwords and every user's permissions, and drops the former ones.
    SetUsers {
        changed: BTreeSet<String>,
        former: BTreeSet<String>,
    },
    /// Sets the replication of the system keyspaces.
    Replicate {
        copies: BTreeMap<String, usize>,
        /// The datacenters whose copies stay as they are.
        outside: BTreeSet<String>,
        /// The member's datacenter lacks the quorum that a login reads: it has no copy yet, or a dead member was removed.
        lacks_quorum: bool,
    },
    /// Changes users' keyspaces for a move.
    Alter {
        keyspaces: BTreeMap<String, Alteration>,
    },
    /// Goes to an outsider, and takes these datacenters out of every keyspace and drops these roles.
    Farewell {
        datacenters: BTreeSet<String>,
        roles: BTreeSet<String>,
    },
    Repair(Segment),
    RepairRoles {
        copies: usize,
    },
    CleanUp {
        keyspaces: Vec<String>,
    },
    Rebuild {
        keyspace: String,
        datacenter: String,
        source: String,
    },
    /// Goes to all of these members.
    ReloadSeeds {
        members: Vec<String>,
        seeds: String,
    },
    ResumeBootstrap,
    /// `force` skips Cassandra's own count of members against copies, and nothing else.
    Decommission {
        force: bool,
    },
    RemoveDead {
        pod: String,
        host_id: String,
    },
    /// Announces that the node at this address has left, and streams nothing. Cassandra refuses if it is alive.
    Forget {
        pod: String,
        address: String,
    },
    Drain,
    /// Ends all of the member's jobs of one kind, whoever began them, or every member's repairs.
    Stop(Stoppable),
    /// An operation's. With no keyspace, the node's own list is read when it is sent.
    Task {
        operation: String,
        job: Job,
        keyspace: Option<String>,
        tables: Vec<String>,
        datacenter: String,
    },
}

/// It is refused if the keyspace has been changed since it was planned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alteration {
    pub from: Replication,
    pub to: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Job {
    CleanUp,
    Rebuild {
        source: Option<String>,
    },
    UpgradeSsTables,
    ListSnapshots,
    ClearSnapshot {
        name: String,
    },
    /// With `may_exist`, a snapshot of this name is the one that an interrupted attempt took.
    Snapshot {
        name: String,
        may_exist: bool,
    },
}

/// Cassandra has no way to stop a stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stoppable {
    Cleanup,
    Upgrade,
    Repair,
}

impl Request {
    pub fn stoppable(&self) -> Option<Stoppable> {
        match self {
            Self::CleanUp { .. } | Self::Task { job: Job::CleanUp, .. } => Some(Stoppable::Cleanup),
            Self::Task { job: Job::UpgradeSsTables, .. } => Some(Stoppable::Upgrade),
            Self::RepairRoles { .. } | Self::Repair(_) => Some(Stoppable::Repair),
            _ => None,
        }
    }

    pub fn is_rebuild(&self) -> bool {
        matches!(self, Self::Rebuild { .. } | Self::Task { job: Job::Rebuild { .. }, .. })
    }
}

impl Command {
    pub(crate) fn to(member: &str, request: Request) -> Self {
        Self { member: member.to_owned(), request }
    }
}

fn factors(copies: &BTreeMap<String, usize>) -> String {
    Vec::from_iter(copies.iter().map(|(datacenter, copies)| format!("{datacenter}={copies}"))).join(" ")
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let member = &self.member;
        match &self.request {
            Request::SetRoles { .. } => write!(out, "set the administrator's role"),
            Request::SetUsers { .. } => write!(out, "set the users' roles and permissions"),
            Request::Repair(segment) => segment.describe(member, out),
            Request::Replicate { copies, .. } => write!(out, "replicate the system keyspaces as {}", factors(copies)),
            Request::Alter { keyspaces } => {
                let mut each =
                    keyspaces.iter().map(|(name, alteration)| format!("{name} as {}", factors(&alteration.to)));
                let named = Vec::from_iter(each.by_ref().take(KEYSPACES_NAMED)).join(", ");
                write!(out, "replicate {named}{}", each.next().map_or("", |_| " and others"))
            }
            Request::Farewell { .. } => write!(out, "take the members' datacenters and roles out of the ring"),
            Request::RepairRoles { copies } => write!(out, "repair system_auth on {member}, its copy number {copies}"),
            Request::CleanUp { .. } => write!(out, "clean up {member}"),
            Request::Rebuild { keyspace, source, .. } => write!(out, "rebuild {keyspace} from {source} on {member}"),
            Request::ReloadSeeds { seeds, .. } => write!(out, "reload the seeds: {seeds}"),
            Request::ResumeBootstrap => write!(out, "resume the bootstrap of {member}"),
            Request::Decommission { .. } => write!(out, "decommission {member}"),
            Request::RemoveDead { pod, .. } => write!(out, "remove the dead {pod} from the ring"),
            Request::Forget { pod, .. } => write!(out, "take the old address of {pod} out of the ring"),
            Request::Drain => write!(out, "drain {member}"),
            Request::Stop(Stoppable::Cleanup) => write!(out, "stop the cleanup on {member}"),
            Request::Stop(Stoppable::Upgrade) => write!(out, "stop the upgrade of SSTables on {member}"),
            Request::Stop(Stoppable::Repair) => write!(out, "stop the repairs"),
            Request::Task { operation, job, keyspace, .. } => {
                let what = keyspace.as_deref().unwrap_or("every keyspace");
                match job {
                    Job::CleanUp => write!(out, "clean up {what}"),
                    Job::Rebuild { source: Some(source) } => write!(out, "rebuild {what} from {source}"),
                    Job::Rebuild { source: None } => write!(out, "rebuild {what}"),
                    Job::UpgradeSsTables => write!(out, "upgrade the SSTables of {what}"),
                    Job::ListSnapshots => write!(out, "list the snapshots"),
                    Job::ClearSnapshot { name } => write!(out, "clear snapshot {name} of {what}"),
                    Job::Snapshot { name, .. } => write!(out, "take snapshot {name} of {what}"),
                }?;
                write!(out, " on {member}, for operation {operation}")
            }
        }
    }
}
