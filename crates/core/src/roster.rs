//! The roster, which every pod mounts, and the rule by which a launcher reads its permit from it.
//!
//! A running pod keeps its launcher through operator upgrades, so the roster and the report only gain fields.

use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::engine::Notes;
use crate::names::{self, Names};
use crate::record::Record;

const FORMAT: u32 = 1;

/// The roster's key in the record's ConfigMap. One write changes both, so they never disagree.
#[doc(hidden)]
pub const ROSTER_KEY: &str = "roster.json";

/// Who may run a server, and on which volume.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Roster {
    /// The stored format's version.
    pub format: u32,
    /// The resource's name.
    #[serde(default)]
    pub cluster: String,
    /// The members that have a permit, sorted by name.
    pub seats: Vec<Seat>,
    /// The volumes whose data is to be set aside.
    pub set_aside: Vec<String>,
    /// The founders' names.
    pub founders: Vec<String>,
    /// What the engine's chores have remembered.
    #[serde(default)]
    pub notes: Notes,
}

/// One member's permit.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Seat {
    /// Its pod's name.
    pub name: String,
    /// Its stable DNS name.
    pub host: String,
    /// Its number in the cluster, from 1 to the engine's `max_members`. A new volume keeps it.
    pub id: u32,
    /// Its group's name.
    pub group: String,
    /// Its rack's name in the spec.
    pub rack: String,
    /// Whether its group's members vote.
    pub voter: bool,
    /// Where it stands.
    pub state: MemberState,
    /// The only volume that may start as this member.
    pub volume: String,
}

/// Where a member stands, by the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemberState {
    /// Has a pod and no permit.
    Planned,
    /// May form the cluster, on an empty volume.
    Founding,
    /// Has its permit, and is not known to be a member yet.
    Joining,
    /// Was seen to be a healthy member.
    Joined,
    /// Is known to the database, and is filling a new volume.
    Replacing,
    /// Is being taken out of the database.
    Leaving,
    /// Is out of the database, or was never in it. Its pod and claim have yet to go.
    Left,
}

impl MemberState {
    /// Whether its server may run.
    pub fn is_permitted(self) -> bool {
        !matches!(self, Self::Planned | Self::Left)
    }

    /// Whether the database counts it as a member.
    pub fn is_joined(self) -> bool {
        self.is_permitted() && self != Self::Joining
    }
}

/// The file that gives a volume its identity. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// Random, and given when the volume was found empty.
    pub volume: String,
    /// Whether it may hold data.
    pub used: bool,
}

/// What a launcher tells the operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[doc(hidden)]
pub struct LauncherReport {
    /// Addresses are reused, so the operator checks who answered.
    pub pod_uid: String,
    pub stamp: Stamp,
    pub running: bool,
    /// The engine's live note, as the server's files have it.
    pub staged: Option<String>,
    /// The edition of the bundle that the server has loaded.
    pub bundle: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Permit<'a> {
    Start(&'a Seat),
    SetAside,
}

impl Roster {
    #[doc(hidden)]
    pub fn of(record: &Record, names: &Names, cluster_domain: &str) -> Self {
        let domain = names.service_host(&names.members_service(), cluster_domain);
        let seats =
            record.members.iter().filter(|(_, member)| member.state.is_permitted()).filter_map(|(name, member)| {
                let rack = record.racks.get(names::split_pod(name)?.0)?;
                Some(Seat {
                    name: name.clone(),
                    host: [name, ".", &domain].concat(),
                    id: member.id?,
                    group: rack.group.clone(),
                    rack: rack.name.clone(),
                    voter: rack.voters,
                    state: member.state,
                    volume: member.volume.clone()?,
                })
            });
        Self {
            format: FORMAT,
            cluster: names.cluster.clone(),
            seats: seats.collect(),
            set_aside: record.members.values().filter_map(|member| member.set_aside.clone()).collect(),
            founders: record.founders.keys().cloned().collect(),
            notes: record.notes.clone(),
        }
    }

    #[doc(hidden)]
    pub fn live_note<E: Engine>(&self) -> Option<&String> {
        self.notes.get(E::INFO.live_note?)
    }

    /// By its pod's name.
    pub fn seat(&self, name: &str) -> Option<&Seat> {
        self.seats.get(self.seats.binary_search_by(|seat| seat.name.as_str().cmp(name)).ok()?)
    }

    /// What the pod `name` may do with its volume. A permit names one volume, so a wiped disk has none,
    /// however old the mounted roster is.
    #[doc(hidden)]
    pub fn permit<E: Engine>(&self, name: &str, stamp: &Stamp) -> Option<Permit<'_>> {
        if self.format != FORMAT {
            return None;
        }
        if self.set_aside.contains(&stamp.volume) {
            return Some(Permit::SetAside);
        }
        self.seat(name)
            .filter(|seat| seat.volume == stamp.volume)
            .filter(|seat| E::may_start(seat, stamp, self))
            .map(Permit::Start)
    }
}
