//! No member starts before the other side has been looked at. The write that admits the first one also enters.

use super::call_off;
use crate::api::checks::JOIN_POSSIBLE;
use crate::api::names::LEAVE_FINALIZER;
use crate::engine::contract::Engine;
use crate::plan::secrets;
use crate::plan::step::Milestone;
use crate::stored::notes::NoteChange;
use crate::stored::outside::MoveStage;
use crate::stored::record::Record;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// The old side can grow meanwhile, and counts its ids on from its own.
const IDS_LEFT_FREE: u32 = 100;

/// What is noted as the first member is admitted. `None` for any later one.
pub(in crate::plan) fn scout<E: Engine>(cluster: &Cluster<E>) -> Result<Option<Vec<NoteChange>>, Wait> {
    if cluster.move_stage() != Some(MoveStage::Scouting) {
        return Ok(None);
    }
    if let Some(wait) = secrets::outside_wait(cluster) {
        return Err(wait);
    }
    let notes = E::JOINING.scout(cluster).map_err(|obstacles| Wait::new(JOIN_POSSIBLE, obstacles.join("\n")))?;
    if !call_off::is_guarded(&cluster.snapshot.resource) {
        return Err(Wait::new(JOIN_POSSIBLE, format!("the resource has yet to get the finalizer {LEAVE_FINALIZER}")));
    }
    Ok(Some(notes))
}

/// `volume` is the first member's.
pub(in crate::plan) fn enter(record: &mut Record, member: &str, volume: &str, notes: &[NoteChange]) {
    record.move_to(MoveStage::Joined);
    record.founders.insert(member.to_owned(), volume.to_owned());
    notes.iter().for_each(|note| record.notes.apply(note));
    if let Some(highest) = record.taken_ids().max() {
        record.last_id = record.last_id.max(highest.checked_next_multiple_of(IDS_LEFT_FREE).unwrap_or(0));
    }
}

pub(in crate::plan) fn milestone<E: Engine>(cluster: &Cluster<E>, joining: Milestone) -> Milestone {
    let addresses = cluster.roster.open_outside().into_iter().flat_map(|outside| &outside.addresses);
    let addresses = Vec::from_iter(addresses.map(ToString::to_string)).join(", ");
    let checks = [JOIN_POSSIBLE].into_iter().chain(joining.checks.iter().copied()).collect();
    Milestone { message: format!("{} the cluster at {addresses}", joining.message), checks, ..joining }
}
