//! What remains of a member that has left, and of a rack that was dropped. The only place, but for the
//! deletion of a whole cluster and a `Replace` operation, that deletes a claim.

use super::{Next, objects};
use crate::api::RetentionPolicy;
use crate::cluster::{Cluster, Member, Rack};
use crate::record::ClaimUse;
use crate::roster::MemberState;
use crate::step::{Kind, Milestone, Step};
use crate::verdict::Wait;
use crate::{Engine, names};

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let departed = cluster.members.iter().filter(|member| member.state == MemberState::Left);
    let emptied = cluster.racks.iter().filter(|rack| rack.dropped && cluster.members_of(rack).next().is_none());
    departed
        .map(|member| forget_member(cluster, member))
        .chain(emptied.map(|rack| forget_rack(cluster, rack)))
        .collect()
}

fn forget_member<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let (name, rack) = (member.name, cluster.rack_of(member));
    // Until the StatefulSet has shrunk it could make the pod and the claim again.
    if cluster.snapshot.objects.stateful_sets.contains_key(rack.id) {
        objects::rack_applied(cluster, rack)?;
    }
    if member.pod.is_some() {
        let message = format!("the pod of {name} has yet to go; if its node is gone for good, delete the Node");
        return Err(Wait::on("pod-gone", name, message));
    }
    if let Some(claim) = member.claim.filter(|claim| !claim.meta.terminating && claim_goes(cluster, member)) {
        let claim_name = names::claim(name);
        let milestone = Milestone::on("DeleteClaim", name, format!("deleting claim {claim_name}"));
        return Ok(Step::delete(Kind::PersistentVolumeClaim, &claim_name, &claim.meta).telling(milestone));
    }
    Ok(cluster.advance(|record| {
        record.members.remove(name);
    }))
}

fn claim_goes<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let accepted = cluster.topology.spec.shared.storage.retention.when_scaled;
    match member.entry.claim {
        ClaimUse::Fresh => true,
        ClaimUse::Kept => false,
        ClaimUse::Used => accepted != Some(RetentionPolicy::Retain) && !cluster.controls.retain_when_scaled,
    }
}

fn forget_rack<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Next<E> {
    match cluster.snapshot.objects.stateful_sets.get(rack.id) {
        Some(set) if set.meta.terminating || set.replicas > 0 => {
            Err(Wait::new("rack-gone", format!("StatefulSet {} has yet to go; if it has pods, scale it to 0", rack.id)))
        }
        Some(set) => Ok(Step::delete(Kind::StatefulSet, rack.id, &set.meta).telling(rack_removal::<E>(rack))),
        None => Ok(cluster.advance(|record| {
            record.racks.remove(rack.id);
        })),
    }
}

pub(super) fn rack_removal<E: Engine>(rack: &Rack) -> Milestone {
    Milestone::new(rack.removal::<E>(), format!("deleting StatefulSet {}", rack.id))
}
