//! A member, and what is wrong with it.

use super::observation::{Liveness, MemberView};
use super::snapshot::{Claim, Fault, Pod};
use super::verdict::Wait;
use crate::api::check::Check;
use crate::api::checks::{
    IMAGE_PULLED, MEMBER_JOINED, MEMBER_REACHABLE, MEMBER_UP, POD_EXISTS, POD_READY, POD_RUNNING, POD_SCHEDULED,
    SERVER_STARTED, VOLUME_INTACT,
};
use crate::api::names::VolumeRole;
use crate::stored::life::MemberState;
use crate::stored::member::MemberRecord;
use crate::stored::revision::Revision;
use crate::stored::roster::{LauncherReport, Stamp};
use crate::stored::slot::Slot;

/// One database node: a pod and its volume.
pub struct Member<'a> {
    /// Its pod's name.
    pub name: &'a str,
    /// Its place in its rack, from 0.
    pub ordinal: u32,
    /// Whether its group's members vote.
    pub voter: bool,
    /// Whether the accepted spec has a place for it.
    pub wanted: bool,
    /// What the record says of it.
    pub state: MemberState,
    /// Its number in the cluster, from its first permit on.
    pub id: Option<u32>,
    /// What the database says of it.
    pub view: MemberView,
    /// What its pod runs, or would come back on.
    pub revision: Revision,
    /// Its restart has begun and its pod is still there, so it restarts before any other whatever the spec says.
    pub doomed: bool,
    /// It has itself been down for the whole progress deadline. This is followed for leavers.
    pub is_down_for_long: bool,
    /// Its volume was on a Node that no longer exists.
    pub(crate) is_stranded: bool,
    pub(crate) rack: usize,
    pub(crate) entry: &'a MemberRecord,
    pub(crate) pod: Option<&'a Pod>,
    pub(crate) claim: Option<&'a Claim>,
    pub(crate) log_claim: Option<&'a Claim>,
    pub(crate) launcher: Option<&'a LauncherReport>,
}

impl<'a> Member<'a> {
    /// The record counts it as one of the database's members.
    pub fn is_joined(&self) -> bool {
        self.state.is_joined()
    }

    /// It is a member, or was one until the database dropped it.
    pub fn has_held_data(&self) -> bool {
        self.is_joined() || self.entry.rejoins()
    }

    /// The record counts it as a member and the database does not, as after someone has removed it by hand.
    pub fn is_dropped(&self) -> bool {
        self.state == MemberState::Joined && self.view.listed == Some(false)
    }

    /// It is leaving, and the database no longer lists it.
    pub fn is_unlisted_leaver(&self) -> bool {
        self.state == MemberState::Leaving && self.view.listed == Some(false)
    }

    /// The spec has a place for it, and it has not begun to leave.
    pub(crate) fn stays(&self) -> bool {
        self.wanted && self.state != MemberState::Leaving
    }

    /// Its join or removal has begun, and not ended.
    pub(crate) fn is_half_in(&self) -> bool {
        matches!(self.state, MemberState::Joining | MemberState::Leaving)
    }

    /// It is not up, and there is no sign that it will be without help.
    pub(crate) fn is_broken(&self) -> bool {
        !self.is_up() && !self.has_lost_volume() && (self.is_faulty() || self.is_down_for_long)
    }

    /// Its peers have it as a member that is alive and caught up, and its pod is not on its way out.
    pub fn is_up(&self) -> bool {
        self.view.liveness == Liveness::Up && self.view.listed == Some(true) && self.live_pod().is_some()
    }

    /// The database says so. One that cannot be reached is not down.
    pub fn is_down(&self) -> bool {
        self.view.liveness == Liveness::Down
    }

    /// Its pod passes its probe, which is no proof that it has joined.
    pub fn is_ready(&self) -> bool {
        self.live_pod().is_some_and(|pod| pod.ready)
    }

    /// Both the database and Kubernetes say that it is well.
    pub fn is_healthy(&self) -> bool {
        self.is_up() && self.is_ready()
    }

    /// Whether it is one of these.
    pub fn is_among(&self, members: &[&Member]) -> bool {
        members.iter().any(|other| (other.rack, other.ordinal) == (self.rack, self.ordinal))
    }

    /// Its pod's IP address.
    pub fn address(&self) -> Option<&'a str> {
        self.live_pod()?.address.as_deref()
    }

    /// Its launcher says that it has started the server.
    pub fn is_running(&self) -> bool {
        self.launcher.is_some_and(|launcher| launcher.running)
    }

    /// Its pod runs, and its launcher does not say that it has started no server.
    pub fn may_be_running(&self) -> bool {
        self.pod.is_some_and(|pod| pod.running) && self.idle_volume().is_none()
    }

    /// Its launcher calls [`tidy_volume`](crate::engine::Upkeep::tidy_volume).
    pub fn is_tidied(&self) -> bool {
        self.launcher.is_some_and(|launcher| launcher.tidies)
    }

    /// Its host's `vm.max_map_count`.
    pub fn map_count(&self) -> Option<u64> {
        self.launcher?.map_count
    }

    pub(crate) fn claim_for(&self, role: VolumeRole) -> Option<&'a Claim> {
        match role {
            VolumeRole::Data => self.claim,
            VolumeRole::Log => self.log_claim,
        }
    }

    /// Those that exist. The log's comes first, and is the first to be deleted, since the data's stands for both.
    pub(crate) fn claims(&self) -> impl Iterator<Item = (VolumeRole, &'a Claim)> {
        VolumeRole::ALL.into_iter().rev().filter_map(|role| Some((role, self.claim_for(role)?)))
    }

    /// The engine's live note, as its server's files have it.
    pub fn live_note(&self) -> Option<&'a str> {
        self.launcher?.live_note.as_deref()
    }

    /// The [edition](crate::stored::SecretData::edition) of the bundle that its server has loaded.
    pub(crate) fn bundle_edition(&self) -> Option<&'a str> {
        self.launcher?.bundle.as_deref()
    }

    /// Its volume is not the one that it was given, so it starts no server.
    pub fn has_lost_volume(&self) -> bool {
        self.strange_volume().is_some()
    }

    /// Its volume came back empty, or is gone with its Node.
    pub fn is_lost(&self) -> bool {
        self.has_lost_volume() || (self.is_stranded && self.state.is_permitted())
    }

    /// Kubernetes cannot schedule its pod, pull its image or keep it running.
    pub fn is_faulty(&self) -> bool {
        self.fault().is_some()
    }

    /// Its container starts and does not stay up.
    pub fn is_crashing(&self) -> bool {
        matches!(self.fault(), Some(Fault::CannotStart(_)))
    }

    /// Kubernetes says that it serves, and the operator cannot reach it. A database that only counts its live members
    /// may then take another's absence for this one's.
    pub(crate) fn is_unseen(&self) -> bool {
        self.is_ready() && self.launcher.is_none()
    }

    pub(crate) fn live_pod(&self) -> Option<&'a Pod> {
        self.pod.filter(|pod| !pod.meta.terminating)
    }

    /// It has the pod that this restart is to delete.
    pub(crate) fn is_in_old_pod(&self, slot: &Slot) -> bool {
        self.live_pod().is_some_and(|pod| slot.pods.get(self.name) == Some(&pod.meta.uid))
    }

    pub(crate) fn fault(&self) -> Option<&'a Fault> {
        self.live_pod()?.fault.as_ref()
    }

    /// The volume under a launcher that has started no server.
    pub(crate) fn idle_volume(&self) -> Option<&'a Stamp> {
        self.live_pod().and(self.launcher).filter(|launcher| !launcher.running).map(|launcher| &launcher.stamp)
    }

    /// The volume that has taken the place of the one that this member was given.
    pub(crate) fn strange_volume(&self) -> Option<&'a Stamp> {
        self.idle_volume()
            .filter(|stamp| self.state.is_permitted() && self.entry.volume.as_ref() != Some(&stamp.volume))
    }

    /// What keeps its pod from having a launcher that answers.
    pub(crate) fn pod_trouble(&self) -> Option<Wait> {
        let name = self.name;
        let (check, message) = match self.pod {
            None => (POD_EXISTS, format!("{name} has no pod yet")),
            Some(pod) if pod.meta.terminating => (POD_EXISTS, format!("{name} is terminating")),
            Some(_) if self.is_stranded => (POD_SCHEDULED, format!("the volume of {name} is gone with its Node")),
            Some(Pod { fault: Some(fault), .. }) => describe(name, fault),
            Some(pod) if !pod.running => (POD_RUNNING, format!("{name} is starting")),
            Some(_) if self.launcher.is_none() => (MEMBER_REACHABLE, format!("{name} does not answer the operator")),
            Some(_) => return None,
        };
        Some(Wait::on(check, name, message))
    }

    /// Why it is not healthy.
    pub(crate) fn trouble(&self) -> Option<Wait> {
        if self.is_healthy() {
            return None;
        }
        let name = self.name;
        let (check, message) = match (self.view.liveness, self.view.listed) {
            _ if self.strange_volume().is_some() => (VOLUME_INTACT, format!("{name} has lost its volume's data")),
            _ if self.idle_volume().is_some() => (SERVER_STARTED, format!("{name} has not started its server yet")),
            (Liveness::Unknown, _) => (MEMBER_UP, format!("the database does not confirm that {name} is up")),
            (Liveness::Down, _) => (MEMBER_UP, format!("the other members see {name} as down")),
            (Liveness::CatchingUp, _) => (MEMBER_UP, format!("{name} is catching up with its peers")),
            (Liveness::Up, Some(true)) => (POD_READY, format!("{name} is up, and its pod is not ready yet")),
            (Liveness::Up, _) => (MEMBER_JOINED, format!("{name} runs, and its peers do not list it yet")),
        };
        self.pod_trouble().or(Some(Wait::on(check, name, message)))
    }
}

fn describe(name: &str, fault: &Fault) -> (&'static Check, String) {
    match fault {
        Fault::Unschedulable(why) if why.contains("anti-affinity") => (
            POD_SCHEDULED,
            format!("{name} needs a host of its own; add a node, or set spec.allowSharedHosts: true ({why})"),
        ),
        Fault::Unschedulable(why) => {
            (POD_SCHEDULED, format!("{name} cannot be scheduled; add capacity, or correct the spec ({why})"))
        }
        Fault::CannotPull(why) => {
            (IMAGE_PULLED, format!("{name} cannot pull {why}; check spec.version, spec.image and pull secrets"))
        }
        Fault::CannotStart(why) => (POD_RUNNING, format!("{name} does not stay up: {why}")),
    }
}
