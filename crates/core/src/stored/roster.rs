//! The roster, which every pod mounts, and what a launcher says of its volume and its server.
//!
//! A running pod keeps its launcher through operator upgrades, so the roster and the report only gain fields.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::backups::{Restore, RestoreSource};
use super::errand::{Errand, ErrandReport};
use super::life::MemberState;
use super::notes::Notes;
use super::record::Record;
use super::recovery::{Part, Prepared, Rescue};
use crate::api::names::{self, Names};
use crate::stored::outside::{Outside, Outsider};
use crate::support::memo::Memo;

pub(crate) const ROSTER_FORMAT: u32 = 1;
/// Compactions and merges need room, and search stops allocating at 85.
pub(crate) const FILLING_PERCENT: u8 = 80;

/// The roster's key in the record's ConfigMap. One write changes both, so they never disagree.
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
    /// The recovery in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rescue: Option<Rescue>,
    /// What some launchers are to do in the backup store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errand: Option<Box<Errand>>,
    /// The restore in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Box<Restore>>,
    /// The other side of `bootstrap.join`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside: Option<Box<Outside>>,
    /// While there may be outsiders: the DNS name of each StatefulSet's pods, less their ordinal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub racks: Vec<String>,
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
    /// The IP address or host name of its own Service, for a server that [announces](crate::api::Info::announces_address) it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

/// The file that gives a volume its identity. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// Random, and given when the volume was found empty.
    pub volume: String,
    /// Whether it may hold data.
    pub used: bool,
    /// The last recovery in which it has played its part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered: Option<String>,
    /// The ids of a restore's errands that are done on it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub errands: BTreeSet<String>,
}

/// What a launcher tells the operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LauncherReport {
    /// Addresses are reused, so the operator checks who answered.
    pub pod_uid: String,
    /// Its volume's.
    pub stamp: Stamp,
    /// Whether it has started the server.
    pub running: bool,
    /// The engine's live note, as the server's files have it.
    #[serde(rename = "staged")]
    pub live_note: Option<String>,
    /// The edition of the bundle that the server has loaded.
    pub bundle: Option<String>,
    /// Whether it tidies its volume, which the launcher of an older pod does not.
    #[serde(default)]
    pub tidies: bool,
    /// How much of its fullest volume is in use.
    pub percent_full: Option<u8>,
    /// How much each has in use, in the order of their roles.
    #[serde(default)]
    pub used_bytes: Vec<u64>,
    /// The [address](Seat::address) that its server was started with.
    pub address: Option<String>,
    /// Its host's `vm.max_map_count`.
    pub map_count: Option<u64>,
    /// The serial of the record that its volume has a copy of.
    pub record: Option<u64>,
    /// Set once it has stood still for a recovery.
    pub prepared: Option<Prepared>,
    /// Stands for the backup store that its pod was made for. The launcher of an older pod does no errands, and has none.
    pub store: Option<String>,
    /// How far its errand is.
    pub errand: Option<ErrandReport>,
    /// A digest of what its lookout last saw. The launcher of an older pod has none.
    pub sight: Option<u64>,
}

impl LauncherReport {
    pub(crate) fn is_filling(&self) -> bool {
        self.percent_full >= Some(FILLING_PERCENT)
    }

    /// What of it matters to a cluster at rest.
    pub fn at_a_glance(self) -> impl Hash {
        (self.is_filling(), self.stamp, self.running, self.live_note, self.bundle, self.address, self.map_count)
    }
}

impl Roster {
    /// It is made once for as long as the record has the same members and notes.
    pub(crate) fn shared(memo: &Memo, record: &Record, names: &Names, cluster_domain: &str) -> Arc<Self> {
        let places: Vec<_> = record.racks.iter().map(|(id, rack)| (id, &rack.group, &rack.name, rack.voters)).collect();
        let inputs = (names, cluster_domain, places, &record.members, &record.founders, &record.notes, &record.rescue);
        memo.get((inputs, &record.errand, &record.restore, &record.outside), || {
            roster_of(record, names, cluster_domain)
        })
    }

    /// The recovery in which this volume has yet to play a part, with that part.
    pub fn part_of(&self, stamp: &Stamp) -> Option<(&str, Part)> {
        let rescue = self.rescue.as_ref().filter(|rescue| stamp.recovered.as_ref() != Some(&rescue.id))?;
        Some((&rescue.id, *rescue.parts.get(&stamp.volume)?))
    }

    /// The errand that this member's launcher has.
    pub fn errand_of(&self, name: &str) -> Option<&Errand> {
        self.errand.as_deref().filter(|errand| errand.members.contains(name))
    }

    /// The backup that is being restored.
    pub fn source(&self) -> Option<&RestoreSource> {
        self.restore.as_ref()?.source.as_ref()
    }

    /// Whether a restore has a share for this member that its volume lacks.
    pub fn awaits_share(&self, name: &str, stamp: &Stamp) -> bool {
        self.source().is_some_and(|it| it.shares.parts.contains_key(name) && !stamp.errands.contains(&it.fetch))
    }

    /// The other side, for as long as there may be outsiders.
    pub fn open_outside(&self) -> Option<&Outside> {
        self.outside.as_deref().filter(|outside| outside.is_open())
    }

    /// As last seen.
    pub fn outsiders(&self) -> &[Outsider] {
        self.open_outside().map_or(&[], |outside| &outside.members)
    }

    /// Whether a node of this pod name or DNS name is an outsider. One of our own pods never is, even with no seat.
    pub fn is_outsiders(&self, host: &str) -> bool {
        let (pod, domain) = host.split_once('.').map_or((host, None), |(pod, domain)| (pod, Some(domain)));
        let is_ours = |rack: &String| {
            rack.split_once('.').is_some_and(|(id, ours)| {
                names::split_pod(pod).is_some_and(|(own, _)| own == id) && domain.is_none_or(|domain| domain == ours)
            })
        };
        self.open_outside().is_some() && !self.racks.iter().any(is_ours)
    }

    /// By its pod's name.
    pub fn seat(&self, name: &str) -> Option<&Seat> {
        self.seats.get(self.seats.binary_search_by(|seat| seat.name.as_str().cmp(name)).ok()?)
    }
}

/// The roster that goes with a record.
pub fn roster_of(record: &Record, names: &Names, cluster_domain: &str) -> Roster {
    let domain = names.service_host(&names.members_service(), cluster_domain);
    let seats =
        record.members.iter().filter(|(_, member)| member.state().is_permitted()).filter_map(|(name, member)| {
            let rack = record.racks.get(names::split_pod(name)?.0)?;
            Some(Seat {
                name: name.clone(),
                host: [name, ".", &domain].concat(),
                id: member.id?,
                group: rack.group.clone(),
                rack: rack.name.clone(),
                voter: rack.voters,
                state: member.state(),
                volume: member.volume.clone()?,
                address: member.address.clone(),
            })
        });
    let is_open = record.outside.as_ref().is_some_and(|outside| outside.is_open());
    Roster {
        format: ROSTER_FORMAT,
        cluster: names.cluster.clone(),
        seats: seats.collect(),
        set_aside: record.members.values().filter_map(|member| member.set_aside.clone()).collect(),
        founders: record.founders.keys().cloned().collect(),
        notes: record.notes.clone(),
        rescue: record.rescue.clone(),
        errand: record.errand.clone(),
        restore: record.restore.clone(),
        outside: record.outside.as_deref().cloned().map(Box::new),
        racks: record.racks.keys().filter(|_| is_open).map(|rack| format!("{rack}.{domain}")).collect(),
    }
}
