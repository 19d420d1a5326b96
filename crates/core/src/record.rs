//! The cluster record: the little that cannot be derived. It is kept as long as the volumes are.
//!
//! This is a stored format. A later release must open every record that an earlier one wrote.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::WorkState;
use crate::engine::Notes;
use crate::names;
use crate::roster::MemberState;
use crate::tls::PeerTls;
use crate::version::Version;

const FORMAT: u32 = 1;
/// The schema allows no more replicas.
const LARGEST_RACK: u32 = 1000;

/// The record's key in its ConfigMap.
pub const RECORD_KEY: &str = "record.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    /// The last of these is the accepted spec. Older ones stay while a rack's template is made from them.
    pub specs: BTreeMap<u32, Value>,
    /// The volumes that were told to found the cluster, by member. No other ever is.
    pub founders: BTreeMap<String, String>,
    /// By StatefulSet name.
    pub racks: BTreeMap<String, RackRecord>,
    /// By pod name. These alone decide the StatefulSets' sizes.
    pub members: BTreeMap<String, MemberRecord>,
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
    pub restarted: BTreeSet<String>,
    pub stopped: bool,
    /// When the cluster last moved towards its spec.
    pub progress_at: Timestamp,
    pub notes: Notes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<BundleRecord>,
    /// By UID, from an operation's turn until its final status is stored.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub operations: BTreeMap<String, OperationRecord>,
}

/// The bundle that the launchers should have.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct BundleRecord {
    pub edition: String,
    pub since: Timestamp,
}

/// All that is needed to end an operation, even if its resource is deleted.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OperationRecord {
    pub name: String,
    /// Its type, as the operator spells it.
    pub kind: String,
    pub parameters: BTreeMap<String, String>,
    pub members: BTreeMap<String, Work>,
    pub cancelled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
}

/// An operation's work on one member.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub state: WorkState,
    /// The pod that a restart is to end, or the volume that a replacement is. So neither can happen twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// When a task's command could first have been sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_from: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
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

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub version: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The engine's [`STAGE_NOTE`](crate::engine::STAGE_NOTE).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// Stands for the Secrets that a server reads only when it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secrets: Option<String>,
    pub peer_tls: PeerTls,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberRecord {
    pub state: MemberState,
    pub claim: ClaimUse,
    /// Given with the first permit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    /// The volume that may start as this member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume: Option<String>,
    /// A volume whose old data is to be set aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
    /// Since when an out-of-date member has had no pod. Kubernetes does not say when it cannot create one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub podless_since: Option<Timestamp>,
}

/// What may be on a member's claim. A claim that the record does not know is never deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ClaimUse {
    /// Was made for this member, and never held data.
    Fresh,
    /// Was there before this member.
    Kept,
    /// Holds this member's data.
    Used,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Slot {
    pub action: SlotAction,
    /// For a restart, the first of its round.
    pub member: String,
    /// The UIDs of the pods that a restart deletes, by member. They are of one rack.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pods: BTreeMap<String, String>,
    /// Why a round has no more of its rack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    /// What a restart is for, as status names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Until this is set nothing has been touched, and the step can be called off.
    pub begun: bool,
    /// Since when a restarted member has been healthy, for `rollout.minReadySeconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy_since: Option<Timestamp>,
    /// The UID of the claim that a replacement deletes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// The checks that this step skips.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unlocked: BTreeSet<String>,
}

/// The kinds of disruptive step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SlotAction {
    /// A new member joins.
    Join,
    /// A member leaves.
    Remove,
    /// A round of members gets new pods.
    Restart,
    /// A member gets a new volume, on request.
    Replace,
}

impl MemberRecord {
    pub(crate) fn planned(claim: ClaimUse) -> Self {
        Self { state: MemberState::Planned, claim, id: None, volume: None, set_aside: None, podless_since: None }
    }
}

impl Work {
    pub(crate) fn new(state: WorkState) -> Self {
        Self { state, old: None, sent_from: None, message: None }
    }
}

impl Slot {
    pub(crate) fn new(action: SlotAction, member: &str) -> Self {
        Self {
            action,
            member: member.to_owned(),
            pods: BTreeMap::new(),
            left_out: None,
            cause: None,
            begun: false,
            healthy_since: None,
            claim: None,
            unlocked: BTreeSet::new(),
        }
    }

    pub(crate) fn has(&self, member: &str) -> bool {
        self.member == member || self.pods.contains_key(member)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &str> {
        let others = self.pods.keys().filter(|name| **name != self.member);
        [&self.member].into_iter().chain(others).map(String::as_str)
    }
}

impl Record {
    pub(crate) fn new(spec: Value, now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            specs: [(1, spec)].into(),
            founders: BTreeMap::new(),
            racks: BTreeMap::new(),
            members: BTreeMap::new(),
            last_id: 0,
            retired_ids: BTreeSet::new(),
            slot: None,
            doomed_pods: BTreeSet::new(),
            restarted: BTreeSet::new(),
            stopped: false,
            progress_at: now,
            notes: Notes::new(),
            bundle: None,
            operations: BTreeMap::new(),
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
            if member.state.is_permitted() && (member.id.is_none() || member.volume.is_none()) {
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
    pub fn accepted(&self) -> (u32, &Value) {
        let (key, spec) = self.specs.last_key_value().expect("a record has a spec");
        (*key, spec)
    }

    pub(crate) fn begun_restart(&self) -> Option<&Slot> {
        self.slot.as_ref().filter(|slot| slot.action == SlotAction::Restart && slot.begun)
    }

    pub(crate) fn member_mut(&mut self, name: &str) -> &mut MemberRecord {
        self.members.get_mut(name).expect("members come from this record")
    }

    pub(crate) fn rack_mut(&mut self, id: &str) -> &mut RackRecord {
        self.racks.get_mut(id).expect("racks come from this record")
    }

    /// Lets `volume` start as this member.
    pub(crate) fn permit(&mut self, name: &str, state: MemberState, volume: &str, highest_id: u32) {
        let id = self.members[name].id.unwrap_or_else(|| self.allocate_id(highest_id));
        *self.member_mut(name) = MemberRecord {
            state,
            id: Some(id),
            volume: Some(volume.to_owned()),
            ..MemberRecord::planned(ClaimUse::Used)
        };
    }

    /// Ids go round, so that a departed member's id is the last to be used again.
    fn allocate_id(&mut self, highest: u32) -> u32 {
        let taken: BTreeSet<u32> = self.members.values().filter_map(|member| member.id).collect();
        let mut candidates = (self.last_id.saturating_add(1)..=highest).chain(1..=highest);
        self.last_id = candidates.find(|id| !taken.contains(id)).expect("a join is checked for a free id");
        self.retired_ids.remove(&self.last_id);
        self.last_id
    }
}
