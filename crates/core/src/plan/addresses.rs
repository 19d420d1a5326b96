//! `spec.memberServices`, for a server that tells clients where each member is. The record takes a Service's address,
//! a server reads it as it starts, and one that has started with another is restarted.

use crate::api::checks::ADDRESS_ASSIGNED;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// A restore makes no Service for clients until it has ended.
fn are_announced<E: Engine>(cluster: &Cluster<E>) -> bool {
    E::INFO.announces_address && cluster.topology.spec.shared.member_services.is_some() && !cluster.is_restoring()
}

/// A Service that is made again often gets its address back, so the last one stays until there is another.
pub(super) fn of<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<String> {
    are_announced(cluster).then(|| assigned(cluster, member).or(member.entry.address.as_ref()).cloned())?
}

fn assigned<'a, E: Engine>(cluster: &Cluster<'a, E>, member: &Member) -> Option<&'a String> {
    let service = cluster.snapshot.objects.services.get(member.name)?;
    service.address.as_ref().filter(|_| service.meta.applied.is_some() && !service.meta.terminating)
}

pub(super) fn awaited<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Wait> {
    (are_announced(cluster) && assigned(cluster, member).is_none())
        .then(|| Wait::on(ADDRESS_ASSIGNED, member.name, format!("Service {} has no address yet", member.name)))
}

/// Whether clients may still be sent to the Service of this name.
pub(super) fn is_in_use<E: Engine>(cluster: &Cluster<E>, service: &str) -> bool {
    let member = cluster.member(service).filter(|member| E::INFO.announces_address && member.may_be_running());
    member.is_some_and(|member| member.launcher.is_none_or(|launcher| launcher.address.is_some()))
}
