//! The write that ends one member's restart begins the next one's, if that could begin at once.
//!
//! The budget is closed already, and the checks are made again before the pod goes. Two passes are spared, each of
//! which would have asked every member. Rounds by rack are too few for that to matter, and costly to plan twice.

use super::step::{Step, Write};
use super::{agenda, backups, gate, layout, objects, restart, upkeep};
use crate::engine::contract::Engine;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::observation::Answers;
use crate::view::topologies::Topologies;

/// The write that takes the place of this step's.
pub(super) fn hasten<E: Engine>(
    cluster: &Cluster<E>,
    answers: &Answers<E>,
    topologies: &Topologies<E>,
    step: &Step<E::Command>,
) -> Option<Write<E::Command>> {
    step.milestone.as_ref().filter(|milestone| milestone.action == restart::ROUND_ENDED && !cluster.rolls_by_rack())?;
    objects::budget_closed(cluster).ok()?;
    // The rules must see the slot free, as the next pass would: some upkeep is due only then.
    let record = restart::after_round(cluster);
    let after =
        Cluster::new(cluster.names, cluster.snapshot, answers, &record, topologies, |_| cluster.observation.clone());
    let (SlotAction::Restart, member) = agenda::current(&after).filter(|_| !gate::is_held_up(&after))? else {
        return None;
    };
    if layout::update(&after).is_some()
        || upkeep::next(&after).next().is_some()
        || backups::begin::next(&after).is_some()
    {
        return None;
    }
    let slot = restart::slot_for(&after, member).ok().filter(|slot| slot.pods.len() == 1)?;
    let begun = restart::begin(&after, &slot, &[member]);
    begun.milestone.is_none().then_some(begun.write)
}
