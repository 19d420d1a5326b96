//! What remains of a member that has left, and of a rack that was dropped. The only place, but for the
//! deletion of a whole cluster and a `Replace` operation, that deletes a claim.

use super::objects;
use super::step::{Milestone, Next, Step};
use crate::api::checks::{POD_GONE, RACK_GONE};
use crate::api::storage::RetentionPolicy;
use crate::engine::capabilities::layout::RACK_REMOVAL;
use crate::engine::contract::Engine;
use crate::render::object::Kind;
use crate::stored::life::MemberState;
use crate::stored::member::ClaimUse;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::rack::Rack;
use crate::view::verdict::Wait;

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
        let message = format!("the pod of {name} has yet to go");
        return Err(Wait::on(POD_GONE, name, message));
    }
    if let Some((role, claim)) =
        member.claims().find(|(_, claim)| !claim.meta.terminating && claim_goes(cluster, member))
    {
        let claim_name = role.claim(name);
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
            Err(Wait::new(RACK_GONE, format!("StatefulSet {} has yet to go; if it has pods, scale it to 0", rack.id)))
        }
        Some(set) => Ok(Step::delete(Kind::StatefulSet, rack.id, &set.meta)
            .telling(Milestone::new(rack_action::<E>(rack), format!("deleting StatefulSet {}", rack.id)))),
        None => Ok(cluster.advance(|record| {
            record.racks.remove(rack.id);
        })),
    }
}

/// The name of the action that deletes a rack.
pub(crate) fn rack_action<E: Engine>(rack: &Rack) -> &'static str {
    if rack.has_lost_its_group() { E::LAYOUT.group_removal() } else { RACK_REMOVAL }
}
