//! One disruptive step at a time: it takes the record's slot, and the slot clears only on a later observation.

use super::step::{Next, Step};
use super::{command, jobs, objects};
use crate::api::checks::{MEMBER_UP, VOLUME_INTACT};
use crate::engine::contract::Engine;
use crate::stored::job::Purpose;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::Liveness;
use crate::view::verdict::{Checks, Progress, Wait};

/// Gives the slot back without claiming progress.
pub(super) fn call_off<E: Engine>(cluster: &Cluster<E>) -> Step<E::Command> {
    cluster.write(|record| record.slot = None)
}

/// What ails the slot's member, told as progress for as long as that is all it is.
pub(super) fn on_its_way<E: Engine>(cluster: &Cluster<E>, member: &Member, trouble: Wait) -> Wait {
    let is_starting = trouble.check == MEMBER_UP && member.view.liveness != Liveness::CatchingUp;
    let message = match trouble.check {
        _ if cluster.is_stalled() => return trouble,
        _ if is_starting => "is starting its server",
        check if check == VOLUME_INTACT && cluster.disruption() == Some((SlotAction::Replace, member.name)) => {
            "has its new volume"
        }
        _ => return trouble,
    };
    Wait { message: format!("{} {message}", member.name), ..trouble }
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
