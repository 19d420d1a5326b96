//! Keeps the record's outsiders current, and takes the move through the stages that need no step.

use crate::api::join::Endpoint;
use crate::api::tls::TlsMode;
use crate::engine::contract::Engine;
use crate::stored::notes::Notes;
use crate::stored::outside::{MoveStage, Outside};
use crate::stored::record::Record;
use crate::view::cluster::Cluster;

pub(in crate::plan) fn note<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    let join = cluster.topology.spec.shared.bootstrap.join.as_ref();
    let addresses = join.and_then(|join| join.endpoints(E::INFO.client_port.number).ok());
    let (is_deleted, is_new) = (cluster.snapshot.resource.deleting, record.founders.is_empty());
    let open = |stage, addresses| {
        Some(Outside { stage, is_older: is_new, addresses, has_peer_tls: false, members: Vec::new() }.into())
    };
    match (cluster.move_stage(), addresses) {
        (None, Some(addresses)) if is_new => record.outside = open(MoveStage::Scouting, addresses),
        (None, Some(addresses)) => record.outside = open(MoveStage::Joined, addresses),
        (Some(MoveStage::Scouting), None) => record.outside = None,
        (Some(MoveStage::Joined), None) => record.move_to(MoveStage::TakenOver),
        (Some(MoveStage::Joined), _) if is_deleted => record.move_to(MoveStage::Leaving),
        // The resource was deleted by force, and has been applied again.
        (Some(MoveStage::Leaving), _) if !is_deleted => record.move_to(MoveStage::Joined),
        (Some(MoveStage::Farewell | MoveStage::Left), _) if !is_deleted => begin_anew(record),
        (Some(MoveStage::Leaving), _) if cluster.members.is_empty() => record.move_to(MoveStage::Farewell),
        // Only an edit allows outsiders again, since the spec that was taken over still has the field.
        (Some(MoveStage::TakenOver), Some(_)) if is_joined_anew(cluster) => record.move_to(MoveStage::Joined),
        (Some(_), addresses) => follow(cluster, addresses.unwrap_or_default(), record),
        (None, None) => {}
    }
}

fn is_joined_anew<E: Engine>(cluster: &Cluster<E>) -> bool {
    E::JOINING.keeps_outsiders() && cluster.record.outside.as_ref().is_some_and(|it| it.addresses.is_empty())
}

/// Nothing that was noted of the last move holds for the next.
fn begin_anew(record: &mut Record) {
    (record.outside, record.notes, record.last_attempt) = (None, Notes::default(), None);
    record.founders.clear();
    record.racks.values_mut().for_each(|rack| rack.came_up = false);
}

fn follow<E: Engine>(cluster: &Cluster<E>, addresses: Vec<Endpoint>, record: &mut Record) {
    let Some(known) = &cluster.record.outside else { return };
    let members = match &cluster.observation.outsiders {
        _ if !known.is_open() => Vec::new(),
        Some(seen) => seen.iter().map(|(outsider, _)| outsider.clone()).collect(),
        None => known.members.clone(),
    };
    let has_peer_tls = cluster.topology.spec.peer_tls() != TlsMode::Disabled;
    let current = Outside { addresses, has_peer_tls, members, stage: known.stage, is_older: known.is_older };
    if current != **known {
        record.outside = Some(current.into());
    }
}
