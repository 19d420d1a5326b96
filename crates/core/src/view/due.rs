//! What the spec, the operations and the volumes ask of each member. When it gets that is for the planner to say.

use super::cluster::Cluster;
use super::member::Member;
use super::queue;
use super::rack::Variant;
use super::volumes::VolumePlan;
use crate::api::database::Database;
use crate::api::names;
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, OperationType};
use crate::stored::slot::SlotAction;

/// The causes of a restart other than a new revision, as status names them.
pub(crate) const ON_REQUEST: &str = "Restart";
pub(crate) const GROW_VOLUMES: &str = "GrowVolumes";
const UPDATE_ADDRESS: &str = "UpdateAddress";
const STOP_JOB: &str = "StopJob";
const FINISH_RESTART: &str = "FinishRestart";
/// A kubelet grows a mounted file system when it next syncs the pod, which it does at least every 90 seconds.
const ONLINE_SECONDS: i64 = 180;

impl<'a, E: Database> Cluster<'a, E> {
    /// Whether the member has yet to take its turn in a rollout.
    pub fn awaits_restart(&self, member: &Member) -> bool {
        needs_restart(self, member)
    }

    /// Whether a member that the spec wants has yet to join.
    pub fn is_growing(&self) -> bool {
        let joining =
            |member: &Member| member.wanted && matches!(member.state, MemberState::Planned | MemberState::Joining);
        self.members.iter().any(joining) || unplanned(self).next().is_some()
    }

    /// The operation that has the turn, if it is of this type and is still wanted.
    pub(crate) fn operation_to(&self, kind: &OperationType) -> Option<&'a OperationRecord> {
        self.operation.map(|(_, entry)| entry).filter(|entry| entry.kind == *kind && !entry.cancelled)
    }

    /// Whether such an operation has yet to give this member a new pod or volume.
    pub(crate) fn is_asked_to(&self, kind: &OperationType, member: &Member) -> bool {
        self.operation_to(kind).is_some_and(|entry| queue::is_due(entry, member))
    }

    /// Whether a `Recover` gives up what only this member had. Once it has begun, that holds whoever has the turn.
    pub fn gives_up(&self, member: &Member) -> bool {
        let begun = self.record.rescue.as_ref().and_then(|rescue| self.record.operations.get(&rescue.id));
        let recovery = begun.filter(|it| it.is_open() && !it.cancelled).or(self.operation_to(&OperationType::Recover));
        recovery.is_some_and(|entry| queue::is_due(entry, member))
    }

    /// The member that a `Replace` takes next. One that is down goes first, since no other could go before it is back.
    pub(crate) fn next_to_replace(&self) -> Option<&Member<'a>> {
        let entry = self.operation_to(&OperationType::Replace)?;
        let open = self.members.iter().filter(|member| entry.open_work_on(member.name).is_some());
        open.min_by_key(|member| (member.is_up(), member.view.leader))
    }

    /// The member whose volume a `Replace` deletes next, for as long as it has that volume.
    pub fn losing_volume(&self) -> Option<&Member<'a>> {
        let slot = self.record.slot.as_ref().filter(|slot| slot.action == SlotAction::Replace);
        let member = match slot {
            Some(slot) => self.member(&slot.member).filter(|it| it.claim.map(|it| &it.meta.uid) == slot.claim.as_ref()),
            None => self.next_to_replace().filter(|member| self.is_asked_to(&OperationType::Replace, member)),
        };
        member.filter(|member| !member.has_lost_volume())
    }

    /// Whether that member is out of service, so that replacing it is healing.
    pub(crate) fn has_urgent_replacement(&self) -> bool {
        self.next_to_replace().is_some_and(|member| {
            (member.is_down() || member.is_broken()) && self.is_asked_to(&OperationType::Replace, member)
        })
    }
}

pub(crate) fn needs_restart<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    needs_update(cluster, member) || other_cause(cluster, member).is_some()
}

/// What a member is to restart for, as status names it.
pub(crate) fn restart_cause<E: Database>(cluster: &Cluster<E>, member: &Member) -> Option<&'static str> {
    let keeps_template = !may_take_edit(cluster, member) && !awaits_window(cluster, member);
    match needs_update(cluster, member) && !keeps_template {
        true => Some(member.revision.action_towards(&cluster.rack_of(member).target.revision)),
        false => other_cause(cluster, member),
    }
}

/// A member that does not run loses nothing by a restart, and the edit may be its cure.
pub(crate) fn may_take_edit<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    cluster.window_opens_at.is_none() || member.is_faulty()
}

/// Only an edit asks for its restart, and no maintenance window is open.
pub(crate) fn awaits_window<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    !may_take_edit(cluster, member)
        && other_cause(cluster, member).is_none_or(|cause| [GROW_VOLUMES, UPDATE_ADDRESS].contains(&cause))
}

fn other_cause<E: Database>(cluster: &Cluster<E>, member: &Member) -> Option<&'static str> {
    let stays = member.wanted && matches!(member.state, MemberState::Joined | MemberState::Founding);
    if stays && cluster.is_asked_to(&OperationType::Restart, member) {
        Some(ON_REQUEST)
    } else if member.state == MemberState::Joined && cluster.restarts_to_stop_job(member) {
        Some(STOP_JOB)
    } else if member.doomed && member.state.is_permitted() {
        Some(FINISH_RESTART)
    } else if stays && member.launcher.is_some_and(|it| it.running && it.address != member.entry.address) {
        Some(UPDATE_ADDRESS)
    } else {
        (stays && awaits_remount(cluster, member)).then_some(GROW_VOLUMES)
    }
}

/// A member that is to leave restarts only to finish a version change, since it cannot leave before that ends.
pub(crate) fn needs_update<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    let target = &cluster.rack_of(member).target.revision;
    match member.state {
        MemberState::Planned | MemberState::Joining | MemberState::Leaving | MemberState::Left => false,
        _ if member.wanted => member.revision != *target,
        _ => cluster.mixed_versions && member.revision.version != target.version,
    }
}

/// The members that the accepted spec wants and the record has no place for yet.
pub(crate) fn unplanned<E: Database>(cluster: &Cluster<E>) -> impl Iterator<Item = String> {
    cluster.topology.racks.iter().flat_map(move |plan| {
        let rack = cluster.rack(&plan.id);
        let members = rack.into_iter().flat_map(|rack| cluster.members_of(rack));
        let mut placed = members.filter(|member| member.state != MemberState::Left).peekable();
        let free = (0..super::rack::wanted(cluster.record, cluster.topology, plan))
            .filter(move |at| placed.next_if(|member| member.ordinal == *at).is_none());
        free.map(|at| names::pod(&plan.id, at))
    })
}

/// What a repair makes of a member.
pub(crate) fn goal<'c, 'a, E: Database>(cluster: &'c Cluster<'a, E>, member: &Member) -> &'c Variant<'a> {
    let rack = cluster.rack_of(member);
    // A repair begins no version change that would leave a member half in, unable to join or leave.
    let is_moving = |other: &Member| matches!(other.state, MemberState::Joining | MemberState::Leaving);
    let may_upgrade = rack.target.revision == rack.for_joiners.revision || !cluster.members.iter().any(is_moving);
    if member.is_joined() && may_upgrade { &rack.target } else { &rack.for_joiners }
}

pub(crate) fn is_out_of_date<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    member.state != MemberState::Left && member.revision != goal(cluster, member).revision
}

/// Its driver grows a file system only as it mounts it. A pod that came after the volume grew has had that chance.
fn awaits_remount<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    let volumes = cluster.rack_of(member).target.plan.volumes();
    let short = volumes.filter_map(|volume| member.claim_for(volume.role).filter(|claim| claim.is_under(volume.size)));
    let mut pending = short.filter_map(|claim| claim.resize_pending_since.zip(member.live_pod()));
    pending.any(|(since, pod)| pod.created <= since && cluster.seconds_since(since) >= ONLINE_SECONDS)
}

/// Whether `storage.allowRefill` asks for its replacement.
pub(crate) fn needs_new_volume<E: Database>(cluster: &Cluster<E>, member: &Member) -> bool {
    let is_outdated = |volume: VolumePlan| member.claim_for(volume.role).is_some_and(|claim| volume.outdates(claim));
    cluster.topology.spec.shared.storage.allow_refill
        && cluster.controls.allow_refill
        && member.wanted
        && member.is_joined()
        && cluster.rack_of(member).target.plan.volumes().any(is_outdated)
}
