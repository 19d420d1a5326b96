//! Volumes grow in place, rack by rack: first the claims, then the StatefulSet, whose claim template cannot be
//! patched. Nothing of it is recorded. The claims and the StatefulSet show how far it is.

use super::step::{Milestone, Next, Step, Write};
use crate::api::checks::{CLASS_EXPANDS, VOLUME_GROWN};
use crate::engine::contract::Engine;
use crate::render;
use crate::stored::life::MemberState;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::rack::Rack;
use crate::view::snapshot::Claim;
use crate::view::verdict::Wait;
use crate::view::volumes::VolumePlan;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let Some(rack) = turn(cluster) else { return Vec::new() };
    let asks: Vec<Next<E>> = asks(cluster, rack).into_iter().map(Ok).collect();
    if !asks.is_empty() {
        return asks;
    }
    if let Some(set) = render::with_old_claims(cluster, rack).filter(|set| !set.meta.terminating) {
        let message =
            format!("making StatefulSet {} again for its new claim templates; its pods keep running", rack.id);
        let write = Write::Orphan { name: rack.id.to_owned(), uid: set.meta.uid.clone() };
        return vec![Ok(Step::new(write).telling(Milestone::new("Recreate", message)))];
    }
    let waits = short(cluster, rack).map(|(member, volume, claim)| {
let name = member.name;
let message = match claim.resize_pending_since {
Some(_) => format!("the file system of {name} has yet to grow; if its driver cannot do that while it is mounted, the member is restarted"),
None => format!("claim {} has yet to grow to {}", volume.role.claim(name), volume.size),
};
Err(Wait::on(VOLUME_GROWN, name, message))
});
    waits.collect()
}

fn asks<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Vec<Step<E::Command>> {
    let unasked = short(cluster, rack).filter(|(_, volume, claim)| claim.requested.as_ref() != Some(volume.size));
    let asks = unasked.map(|(member, VolumePlan { role, size, .. }, claim)| {
        let name = role.claim(member.name);
        let milestone = Milestone::on("GrowVolume", member.name, format!("growing claim {name} to {size}"))
            .after(vec![CLASS_EXPANDS]);
        Step::new(Write::GrowClaim { name, uid: claim.meta.uid.clone(), size: size.clone() }).telling(milestone)
    });
    asks.collect()
}

/// The first rack that is not done.
pub(crate) fn turn<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<&'c Rack<'a>> {
    cluster.racks.iter().find(|rack| is_due(cluster, rack))
}

pub(crate) fn is_due<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> bool {
    !rack.dropped && (render::with_old_claims(cluster, rack).is_some() || short(cluster, rack).next().is_some())
}

/// The staying members' volumes that are too small. A file system that no pod has mounted grows when one does.
fn short<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    rack: &'c Rack<'a>,
) -> impl Iterator<Item = (&'c Member<'a>, VolumePlan<'a>, &'a Claim)> {
    let may_refill = cluster.topology.spec.shared.storage.allow_refill;
    let staying = cluster.members_of(rack).filter(|member| member.wanted && member.state != MemberState::Left);
    let volumes = staying.flat_map(|member| rack.target.plan.volumes().map(move |volume| (member, volume)));
    volumes.filter_map(move |(member, volume)| {
        let claim = member.claim_for(volume.role).filter(|claim| claim.is_under(volume.size))?;
        let awaits_mount = member.pod.is_none()
            && claim.resize_pending_since.is_some()
            && claim.requested.as_ref() == Some(volume.size);
        let is_spared = (awaits_mount && cluster.record.stopped) || (may_refill && volume.has_other_class(claim));
        (!is_spared).then_some((member, volume, claim))
    })
}
