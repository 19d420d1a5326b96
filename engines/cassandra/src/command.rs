//! What the operator asks of Cassandra.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::repair::segment::Segment;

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
    },
    /// Sets these users' passwords and every user's permissions, and drops the former ones.
    SetUsers {
        changed: BTreeSet<String>,
        former: BTreeSet<String>,
    },
    /// Sets the replication of the system keyspaces.
    Replicate {
        copies: BTreeMap<String, usize>,
        /// A dead member was removed, and too few are left for the quorum that a login reads.
        lacks_quorum: bool,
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

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let member = &self.member;
        match &self.request {
            Request::SetRoles { .. } => write!(out, "set the administrator's role and disable the stock one"),
            Request::SetUsers { .. } => write!(out, "set the users' roles and permissions"),
            Request::Repair(segment) => segment.describe(member, out),
            Request::Replicate { copies, .. } => {
                let copies: Vec<String> =
                    copies.iter().map(|(datacenter, copies)| format!("{datacenter}={copies}")).collect();
                write!(out, "replicate the system keyspaces as {}", copies.join(" "))
            }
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
