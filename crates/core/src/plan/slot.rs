//! One disruptive step at a time: it takes the record's slot, and the slot clears only on a later observation.

use std::iter::{empty, once};

use super::operations::{new_volume, task};
use super::{Next, Wishes, agenda, checks, grow, objects, restart, shrink};
use crate::Engine;
use crate::cluster::{Cluster, Member};
use crate::record::SlotAction;
use crate::roster::MemberState;
use crate::step::{Milestone, Step, Write};
use crate::verdict::{Checks, Progress, Wait};

pub(super) fn next<'c, E: Engine>(cluster: &'c Cluster<E>) -> Wishes<'c, E> {
    if cluster.record.founders.is_empty() {
        return Box::new(empty());
    }
    let Some((action, member)) = agenda::current(cluster) else {
        let wait = cluster.permitted().find_map(Member::trouble).or(checks::unplanned(cluster));
        return Box::new(wait.into_iter().map(Err));
    };
    if let Some(wait) = task::holds_turn(cluster).filter(|_| cluster.record.slot.is_none()) {
        return Box::new(once(Err(wait)));
    }
    let wish = match (&cluster.record.slot, action) {
        (None, _) if is_tidying(cluster) => return Box::new(empty()),
        (None, SlotAction::Join) => grow::start(cluster, member),
        (None, SlotAction::Remove) => shrink::start(cluster, member),
        (None, SlotAction::Restart) => restart::start(cluster, member),
        (None, SlotAction::Replace) => new_volume::start(cluster, member),
        (Some(slot), SlotAction::Replace) => new_volume::carry_on(cluster, slot, member),
        (Some(_), SlotAction::Join) => grow::carry_on(cluster, member),
        (Some(slot), SlotAction::Remove) => shrink::carry_on(cluster, slot, member),
        (Some(slot), SlotAction::Restart) => return restart::carry_on(cluster, slot),
    };
    Box::new(once(wish))
}

/// Whose turn it is, if nothing holds a free slot back.
pub(super) fn next_turn<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<agenda::Turn<'c, 'a>> {
    agenda::current(cluster).filter(|_| task::holds_turn(cluster).is_none() && !is_tidying(cluster))
}

/// The last leaver's pod and claim go first, unless they are stuck, as on a dead node.
fn is_tidying<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster.members.iter().any(|member| member.state == MemberState::Left) && !cluster.is_stalled()
}

/// Gives the slot back without claiming progress.
pub(super) fn call_off<E: Engine>(cluster: &Cluster<E>) -> Step<E::Command> {
    cluster.write(|record| record.slot = None)
}

/// Takes the engine's next command for the slot's member, if the checks still pass. `None` when it is done.
pub(super) fn work<E: Engine>(
    cluster: &Cluster<E>,
    member: &Member,
    progress: Progress<E::Command>,
    checks: impl FnOnce() -> Checks,
) -> Option<Next<E>> {
    work_if::<E>(member, progress, || objects::budget_closed(cluster).and_then(|()| checks().verdict()).map(drop))
}

/// As [`work`], with the budget left to `may`.
pub(super) fn work_if<E: Engine>(
    member: &Member,
    progress: Progress<E::Command>,
    may: impl FnOnce() -> Result<(), Wait>,
) -> Option<Next<E>> {
    let command = match progress {
        Progress::Done => return None,
        Progress::Wait(wait) => return Some(Err(wait)),
        Progress::Do(command) => command,
    };
    Some(may().map(|()| {
        let milestone = Milestone::on("Command", member.name, command.to_string());
        Step::new(Write::Perform(command)).telling(milestone)
    }))
}
