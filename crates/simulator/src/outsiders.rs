//! The promises to the cluster that a move joins.

use rackwright_core::Database;
use rackwright_core::engine::model::{Model, Truth};
use rackwright_core::internal::{Record, Write};
use rackwright_core::stored::MoveStage;

use crate::invariants::{ensure, requests};
use crate::world::World;

/// Whether the outsiders have been asked for nothing, and so must be left as they were.
pub fn can_be_left<M: Model>(world: &World<M>, truth: &Truth) -> bool {
    !truth.outsiders.is_empty() && requests(world, "TakeOver").next().is_none()
}

pub fn are_left<M: Model>(world: &World<M>) -> bool {
    world.record().and_then(|record| record.outside.as_ref()).is_some_and(|outside| outside.stage == MoveStage::Left)
}

pub fn before_write<M: Model>(
    world: &World<M>,
    truth: &Truth,
    write: &Write<<M::Engine as Database>::Command>,
    is_overtaken: bool,
) -> Result<(), String> {
    let is_deleted = world.resource.as_ref().is_some_and(|resource| resource.deleting);
    match write {
        // A record that is lost as well leaves nothing to go by.
        Write::SetFinalizers(left)
            if left.is_empty() && is_deleted && can_be_left(world, truth) && world.record().is_some() =>
        {
            let stays: Vec<&String> = truth.members.iter().chain(&truth.traces).collect();
            ensure(stays.is_empty() || is_overtaken, || {
                format!("the move is called off, and the old cluster still has {stays:?}")
            })
        }
        Write::Store { record, .. } if is_alone(record) && !world.record().is_some_and(is_alone) => {
            ensure(truth.outsiders.is_empty(), || format!("{:?} are forgotten, and still members", truth.outsiders))
        }
        _ => Ok(()),
    }
}

pub fn after_command<M: Model>(world: &World<M>, before: &Truth, after: &Truth) -> Result<(), String> {
    let retired = Vec::from_iter(before.outsiders.difference(&after.outsiders));
    ensure(retired.is_empty() || !can_be_left(world, before), || format!("{retired:?} are retired with no TakeOver"))?;
    ensure(retired.len() <= 1, || format!("{retired:?} are retired at once"))
}

fn is_alone(record: &Record) -> bool {
    record.outside.as_ref().is_some_and(|outside| outside.stage == MoveStage::TakenOver)
}
