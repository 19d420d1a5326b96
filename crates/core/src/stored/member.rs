//! What the record says of one member.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::life::{LifeEvent, MemberState};

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberRecord {
    state: MemberState,
    /// It was a member before, and joins again because the database dropped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    rejoins: bool,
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
    /// That of its own Service, where its server is to tell clients of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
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

impl MemberRecord {
    pub(crate) fn planned(claim: ClaimUse) -> Self {
        let state = MemberState::Planned;
        Self {
            state,
            rejoins: false,
            claim,
            id: None,
            volume: None,
            set_aside: None,
            podless_since: None,
            address: None,
        }
    }

    pub fn state(&self) -> MemberState {
        self.state
    }

    pub(crate) fn rejoins(&self) -> bool {
        self.rejoins
    }

    /// The volume that it was given is to be set aside, for an empty one.
    pub(crate) fn starts_over(&self) -> bool {
        self.set_aside.is_some() && self.set_aside == self.volume
    }

    /// The only way in which a state changes. An event that cannot befall this member changes nothing.
    pub fn undergo(&mut self, event: LifeEvent) {
        if let Some(next) = self.state.after(event) {
            self.rejoins = next == MemberState::Joining && (self.rejoins || event == LifeEvent::Readmit);
            self.state = next;
            self.set_aside.take_if(|_| matches!(event, LifeEvent::Confirm | LifeEvent::Withdraw));
        }
    }
}
