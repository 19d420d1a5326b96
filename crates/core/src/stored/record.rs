//! The cluster record: the little that cannot be derived. It is kept as long as the volumes are.
//!
//! This is a stored format. A later release must open every record that an earlier one wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backups::{BackupLog, Restore};
use super::errand::Errand;
use super::job::{Finished, JobId, JobRecord};
use super::life::LifeEvent;
use super::member::{ClaimUse, MemberRecord};
use super::notes::{NoteChange, Notes, STAGE_NOTE};
use super::operation::OperationRecord;
use super::recovery::Rescue;
use super::revision::Release;
use super::slot::{Slot, SlotAction};
use crate::api::names;
use crate::stored::outside::{MoveStage, Outside};
use crate::support::copy_on_write::CopyOnWrite;

const FORMAT: u32 = 1;
/// The schema allows no more replicas.
const LARGEST_RACK: u32 = 1000;

/// The record's key in its ConfigMap.
pub const RECORD_KEY: &str = "record.json";

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    /// How often it has been written, which tells the newest of the members' copies.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub serial: u64,
    /// False for a cluster of the first release, whose clients may rely on plaintext and on needing no login.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub safe_defaults: bool,
    /// The last of these is the accepted spec. Older ones stay while a rack's template is made from them.
    pub specs: BTreeMap<u32, CopyOnWrite<Value>>,
    /// The volumes that were told to found the cluster, by member. No other ever is. Where it joined
    /// another cluster, this is the first that was admitted.
    pub founders: BTreeMap<String, String>,
    /// By StatefulSet name.
    pub racks: CopyOnWrite<BTreeMap<String, RackRecord>>,
    /// By pod name. These alone decide the StatefulSets' sizes.
    pub members: CopyOnWrite<BTreeMap<String, MemberRecord>>,
    pub last_id: u32,
    /// The ids of members that have left, so that a late command that brings one back is recognised.
    pub retired_ids: BTreeSet<u32>,
    /// The one disruptive step in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<Slot>,
    /// The UIDs of the pods whose restarts have begun. A request that stops one may be on its way for as long as it
    /// lives, so they are the next to go even if their round gives the slot back.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub doomed_pods: BTreeSet<String>,
    /// The members that the present rollout has restarted, for `rollout.limit`.
    pub restarted: CopyOnWrite<BTreeSet<String>>,
    pub stopped: bool,
    /// The members without a permit do without pods. None gets a permit meanwhile, since a request to shrink its rack
    /// may be on its way.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub joiners_yield: bool,
    /// When the cluster last moved towards its spec.
    pub progress_at: Timestamp,
    pub notes: Notes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<BundleRecord>,
    /// By UID, from an operation's turn until its final status is stored.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub operations: BTreeMap<String, OperationRecord>,
    /// The long work that has been asked for, until it ends.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub jobs: BTreeMap<JobId, JobRecord>,
    #[serde(default, skip_serializing_if = "JobId::is_none_yet")]
    pub last_job: JobId,
    /// The last of the jobs that are tried once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<Finished<Value>>,
    /// Since when the database has had a member as down, for the members of which a rule asks that.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub down_since: BTreeMap<String, Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rescue: Option<Rescue>,
    /// What the launchers are to do in the backup store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errand: Option<Box<Errand>>,
    /// When that last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errand_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "BackupLog::is_empty")]
    pub backups: BackupLog,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Box<Restore>>,
    /// The id of the backup that the cluster was founded from, once it has all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside: Option<CopyOnWrite<Outside>>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// The bundle that the launchers should have.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct BundleRecord {
    pub edition: String,
    pub since: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RackRecord {
    pub group: String,
    pub name: String,
    pub voters: bool,
    pub template: Template,
    pub came_up: bool,
}

/// What a rack's pod template is made from. It changes only on that rack's turn.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Template {
    /// A key of [`Record::specs`].
    pub spec: u32,
    /// Apart from the spec, because a joiner runs the version that the cluster runs.
    pub release: Release,
}

impl Record {
    pub(crate) fn new(spec: Value, now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            serial: 0,
            safe_defaults: true,
            specs: [(1, spec.into())].into(),
            founders: BTreeMap::new(),
            racks: CopyOnWrite::default(),
            members: CopyOnWrite::default(),
            last_id: 0,
            retired_ids: BTreeSet::new(),
            slot: None,
            doomed_pods: BTreeSet::new(),
            restarted: CopyOnWrite::default(),
            stopped: false,
            joiners_yield: false,
            progress_at: now,
            notes: Notes::default(),
            bundle: None,
            operations: BTreeMap::new(),
            jobs: BTreeMap::new(),
            last_job: JobId::default(),
            last_attempt: None,
            down_since: BTreeMap::new(),
            rescue: None,
            errand: None,
            errand_at: None,
            backups: BackupLog::default(),
            restore: None,
            restored_from: None,
            outside: None,
        }
    }

    /// Reads a stored record, and checks that its parts refer to each other.
    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let Header { format } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this release of the operator reads format {FORMAT}"));
        }
        let record: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        record.flaw().map_or(Ok(record), Err)
    }

    fn flaw(&self) -> Option<String> {
        if self.specs.is_empty() {
            return Some("it has no spec".to_owned());
        }
        if self.accepted().0 == u32::MAX {
            return Some("its spec has a number that no other can follow".to_owned());
        }
        if let Some((id, _)) = self.racks.iter().find(|(_, rack)| !self.specs.contains_key(&rack.template.spec)) {
            return Some(format!("it lacks the spec of rack {id}"));
        }
        for (name, member) in &self.members {
            let Some((rack, ordinal)) = names::split_pod(name).filter(|(rack, _)| self.racks.contains_key(*rack))
            else {
                return Some(format!("it lacks the rack of member {name}"));
            };
            if ordinal >= LARGEST_RACK {
                return Some(format!("no rack is as large as member {name} would make its own"));
            }
            if names::pod(rack, ordinal) != *name {
                return Some(format!("no pod can be named as member {name} is"));
            }
            if member.state().is_permitted() && (member.id.is_none() || member.volume.is_none()) {
                return Some(format!("it lacks the id or the volume of member {name}"));
            }
        }
        let stranger = self.slot.as_ref()?.members().find(|name| !self.members.contains_key(*name))?;
        Some(format!("its step in progress names {stranger}, which is not a member"))
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("a record has text and numbers for keys")
    }

    /// The accepted spec and its key.
    pub fn accepted(&self) -> (u32, &CopyOnWrite<Value>) {
        let (key, spec) = self.specs.last_key_value().expect("a record has a spec");
        (*key, spec)
    }

    pub(crate) fn begun_restart(&self) -> Option<&Slot> {
        self.slot.as_ref().filter(|slot| slot.action == SlotAction::Restart && slot.begun)
    }

    /// A removal has the slot, and has not begun.
    pub fn announces_removal(&self) -> bool {
        self.slot.as_ref().is_some_and(|slot| slot.action == SlotAction::Remove && !slot.begun)
    }

    pub fn member_mut(&mut self, name: &str) -> &mut MemberRecord {
        self.members.get_mut(name).expect("members come from this record")
    }

    pub(crate) fn rack_mut(&mut self, id: &str) -> &mut RackRecord {
        self.racks.get_mut(id).expect("racks come from this record")
    }

    pub(crate) fn permits(&self, name: &str, volume: &str) -> bool {
        self.members.get(name).is_some_and(|member| member.volume.as_deref() == Some(volume))
    }

    /// Whether `volume`, which has `copy`, last ran in this cluster, as a member that has not left it since.
    pub fn owns(&self, volume: &str, copy: &Record) -> bool {
        let member = copy.members.values().find(|member| member.volume.as_deref() == Some(volume));
        copy.founders == self.founders && member.and_then(|it| it.id).is_none_or(|id| !self.retired_ids.contains(&id))
    }

    /// Lets `volume` start as this member.
    pub fn permit(&mut self, name: &str, event: LifeEvent, volume: &str, highest_id: u32) {
        let id = self.members[name].id.unwrap_or_else(|| self.allocate_id(highest_id));
        let member = self.member_mut(name);
        member.undergo(event);
        (member.id, member.volume, member.claim) = (Some(id), Some(volume.to_owned()), ClaimUse::Used);
        (member.set_aside, member.podless_since) = (None, None);
    }

    /// A new stage begins a rollout.
    pub(crate) fn note(&mut self, change: &NoteChange, now: Timestamp) {
        if STAGE_NOTE.is_changed_by(change) {
            self.begin_rollout(now);
        }
        self.notes.apply(change);
    }

    pub(crate) fn assign(&mut self, errand: Option<Errand>, now: Timestamp) {
        (self.errand, self.errand_at) = (errand.map(Box::new), Some(now));
    }

    pub(crate) fn begin_rollout(&mut self, now: Timestamp) {
        (self.restarted, self.progress_at) = (CopyOnWrite::default(), now);
    }

    pub(crate) fn taken_ids(&self) -> impl Iterator<Item = u32> {
        let outsiders = self.outside.iter().flat_map(|outside| &outside.members).filter_map(|it| it.id.parse().ok());
        self.members.values().filter_map(|member| member.id).chain(outsiders)
    }

    pub(crate) fn move_to(&mut self, stage: MoveStage) {
        self.outside.iter_mut().for_each(|outside| outside.stage = stage);
    }

    /// Ids go round, so that a departed member's id is the last to be used again.
    fn allocate_id(&mut self, highest: u32) -> u32 {
        let taken: BTreeSet<u32> = self.taken_ids().collect();
        let mut candidates = (self.last_id.saturating_add(1)..=highest).chain(1..=highest);
        self.last_id = candidates.find(|id| !taken.contains(id)).expect("a join is checked for a free id");
        self.retired_ids.remove(&self.last_id);
        self.last_id
    }
}
