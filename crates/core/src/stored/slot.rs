//! The one disruptive step in progress.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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

    /// Whether the step is for this member.
    pub fn has(&self, member: &str) -> bool {
        self.member == member || self.pods.contains_key(member)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &str> {
        let others = self.pods.keys().filter(|name| **name != self.member);
        [&self.member].into_iter().chain(others).map(String::as_str)
    }
}
