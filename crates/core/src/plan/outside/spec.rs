//! What a spec with `bootstrap.join` may say, and what cannot change while there are outsiders.

use crate::api::join::JoinSpec;
use crate::api::parse::Spec;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::topology::Topology;

pub(in crate::plan) fn check<E: Engine>(spec: &Spec<E>) -> Option<Refusal> {
    let join = spec.shared.bootstrap.join.as_ref()?;
    if !E::JOINING.is_able() {
        Some(Refusal::new(JoinSpec::FIELD, "this engine cannot join another cluster"))
    } else if spec.shared.bootstrap.restore.is_some() {
        Some(Refusal::new(JoinSpec::FIELD, "a cluster begins by `join` or by `restore`, and not by both"))
    } else {
        join.endpoints(E::INFO.client_port.number).err()
    }
}

pub(in crate::plan) fn check_change<E: Engine>(cluster: &Cluster<E>, wanted: &Topology<E>) -> Option<Refusal> {
    let (present, wanted) = (&cluster.topology.spec, &wanted.spec);
    let (joined, joins) = (present.shared.bootstrap.join.is_some(), wanted.shared.bootstrap.join.is_some());
    cluster.record.founders.first_key_value()?;
    if joins && !joined && !E::JOINING.keeps_outsiders() {
        return Some(Refusal::new(JoinSpec::FIELD, "this cluster has data of its own; join with a new resource"));
    }
    cluster.roster.outsiders().first()?;
    if !joins {
        let message =
            "stays while there are outsiders; ask for a TakeOver, or delete the resource to call the move off";
        return Some(Refusal::new(JoinSpec::FIELD, message));
    }
    let is_cut_off = wanted.peer_tls() != present.peer_tls() && cluster.members.iter().any(Member::is_joined);
    is_cut_off
        .then(|| Refusal::new("spec.tls.peer.mode", "cannot change while there are outsiders, which would not follow"))
}
