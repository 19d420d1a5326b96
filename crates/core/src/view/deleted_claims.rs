//! A claim that somebody has deleted lasts as long as its pod. Whatever ends that pod then destroys the volume.

use super::cluster::Cluster;
use super::member::Member;
use super::verdict::Wait;
use crate::api::checks::CLAIM_KEPT;
use crate::api::database::Database;
use crate::stored::life::MemberState;

impl<E: Database> Cluster<'_, E> {
    /// Why this member's pod must stay.
    pub(crate) fn endangered_volume(&self, member: &Member) -> Option<Wait> {
        let (role, claim) = member.claims().find(|(_, claim)| claim.meta.terminating && claim.capacity.is_some())?;
        let has_data = member.has_held_data() && !matches!(member.state, MemberState::Replacing | MemberState::Left);
        let slot = self.record.slot.as_ref().filter(|slot| slot.begun);
        let is_replaced =
            slot.zip(member.claim).is_some_and(|(slot, data)| slot.claim.as_ref() == Some(&data.meta.uid));
        // No node takes a pod whose claim is being deleted, so one that has none keeps nothing.
        let holds_it = member.live_pod().is_some_and(|pod| pod.address.is_some());
        if !has_data || is_replaced || !holds_it || member.is_lost() {
            return None;
        }
        let (name, volume) = (member.name, claim.volume.as_deref().unwrap_or("VOLUME"));
        let message = format!(
            "claim {} is deleted, and its data goes when pod {name} does; to save it, begin with `kubectl patch pv \
             {volume} -p '{{\"spec\":{{\"persistentVolumeReclaimPolicy\":\"Retain\"}}}}'`",
            role.claim(name)
        );
        Some(Wait::on(CLAIM_KEPT, name, message))
    }

    pub(crate) fn first_endangered_volume(&self) -> Option<Wait> {
        self.members.iter().find_map(|member| self.endangered_volume(member))
    }
}
