//! One disruptive step at a time: it takes the record's slot, and the slot clears only on a later observation.

use super::step::{Next, Step};
use super::{command, jobs, objects};
use crate::engine::contract::Engine;
use crate::stored::job::Purpose;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Progress, Wait};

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
    work_if(cluster, member, progress, || objects::budget_closed(cluster).and_then(|()| checks().verdict()).map(drop))
}

/// As [`work`], with the budget left to `may`.
pub(super) fn work_if<E: Engine>(
    cluster: &Cluster<E>,
    member: &Member,
    progress: Progress<E::Command>,
    may: impl FnOnce() -> Result<(), Wait>,
) -> Option<Next<E>> {
    match progress {
        Progress::Done => None,
        Progress::Wait(wait) => Some(Err(wait)),
        Progress::Do(command) => Some(may().and_then(|()| match E::JOBS.member(&command) {
            Some(runner) => jobs::send::next(cluster, Purpose::Step, runner, &command),
            None => Ok(command::send(command, Some(member.name), None)),
        })),
    }
}
