//! For how long a cluster needs no pass, unless Kubernetes or a launcher has news.
//!
//! The planner is pure, so it can be asked what it would do later. No rule has to declare its deadline.

use std::time::Duration;

use jiff::Timestamp;

use super::planning::{self, Plan};
use crate::api::names::Names;
use crate::engine::contract::Engine;
use crate::view::observation::Answers;
use crate::view::snapshot::{Operation, Snapshot};

/// A pass comes after this long all the same, for whatever a launcher's glance leaves out.
pub const LONGEST_REST: Duration = Duration::from_mins(30);
const PRECISION: Duration = Duration::from_secs(1);

/// `None` if something is under way that only asking can follow. `plan` is the one for these inputs.
pub fn length<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>, plan: &Plan<E>) -> Option<Duration> {
    if !is_settled(snapshot, plan) || has_work(snapshot, plan) {
        return None;
    }
    let mut later = snapshot.clone();
    let mut has_work_after = |time: Duration| {
        later.now = snapshot.now.checked_add(time).unwrap_or(Timestamp::MAX);
        has_work(&later, &planning::plan(&later, answers))
    };
    let (mut quiet, mut due) = (Duration::ZERO, LONGEST_REST);
    if has_work_after(due) {
        while due - quiet > PRECISION {
            let middle = (quiet + due) / 2;
            *(if has_work_after(middle) { &mut due } else { &mut quiet }) = middle;
        }
    }
    Some(due)
}

fn has_work<E: Engine>(snapshot: &Snapshot, plan: &Plan<E>) -> bool {
    plan.has_scheduled_work || plan.has_a_write(&snapshot.resource)
}

/// No launcher speaks for a job, an errand, an outsider, or the storage class that a refused edit may be waiting for.
fn is_settled<E: Engine>(snapshot: &Snapshot, plan: &Plan<E>) -> bool {
    let Snapshot { resource, objects, failures, calls, .. } = snapshot;
    let Some(record) = objects.record(&Names::new::<E>(&resource.name, &resource.namespace)) else { return false };
    (resource.is_ready() || record.stopped)
        && plan.status.waiting.is_none()
        && plan.refusals.is_empty()
        && failures.is_empty()
        && calls.iter().all(|call| !call.is_open())
        && record.jobs.is_empty()
        && record.errand.is_none()
        && record.outside.as_ref().is_none_or(|outside| !outside.is_open())
        && objects.operations.values().all(Operation::has_ended)
        && objects.backups.values().all(|it| it.phase().is_final())
}
