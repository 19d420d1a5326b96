//! The one step that is taken of all that the rules offer, and the one wait that is told.

use super::step::{Next, Step, Write};
use crate::api::check::Check;
use crate::api::checks::{COMMAND_DONE, COMMAND_SUCCEEDS, WRITE_SUCCEEDS};
use crate::api::database::Database;
use crate::view::calls::Request;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

pub(crate) struct Decision<E: Database> {
    pub step: Option<Step<E::Command>>,
    /// There would be a step if the cluster were not paused.
    pub is_withheld: bool,
    pub wait: Option<Wait>,
    /// What the operation that has the turn waits for. That is no concern of the cluster's status.
    pub operation_wait: Option<Wait>,
    /// Scheduled upkeep runs, or goes on after a pause.
    pub has_scheduled_work: bool,
    /// The wanted writes that have failed, by key.
    pub failing: Vec<String>,
    /// The short commands that are still wanted, and have been sent.
    pub awaited: Vec<Request>,
}

impl<E: Database> Decision<E> {
    pub fn among(snapshot: &Snapshot, offers: impl IntoIterator<Item = Next<E>>) -> Self {
        let mut decision = Self {
            step: None,
            is_withheld: false,
            wait: None,
            operation_wait: None,
            has_scheduled_work: false,
            failing: Vec::new(),
            awaited: Vec::new(),
        };
        decision.wait = decision.consider(snapshot, offers);
        decision
    }

    /// Takes the first step that is neither under way nor backing off from a failure, unless there is a step already.
    /// Gives the first reason to wait that comes before it.
    pub fn consider(&mut self, snapshot: &Snapshot, offers: impl IntoIterator<Item = Next<E>>) -> Option<Wait> {
        let (mut offers, mut first_wait) = (offers.into_iter(), None);
        while self.step.is_none()
            && let Some(offer) = offers.next()
        {
            let wait = offer.map_or_else(Some, |step| self.try_step(snapshot, step));
            first_wait = first_wait.or(wait);
        }
        first_wait
    }

    fn try_step(&mut self, snapshot: &Snapshot, step: Step<E::Command>) -> Option<Wait> {
        let key = step.write.key();
        let (failure, is_command) = (snapshot.failures.get(&key), matches!(step.write, Write::Perform { .. }));
        // One that has succeeded is not sent again before the database has had a moment to show it.
        if let Write::Perform { request: request @ Request::Command(..), .. } = &step.write
            && snapshot.call(request).is_some()
        {
            self.awaited.push(request.clone());
            // Another try at what has just failed is no progress.
            if failure.is_none() {
                let member = step.milestone.and_then(|milestone| milestone.members.into_iter().next());
                return Some(in_progress(&key, member));
            }
        } else if failure.is_none_or(|failure| failure.retry_at <= snapshot.now) {
            self.step = Some(step);
        }
        let wait = failed(if is_command { COMMAND_SUCCEEDS } else { WRITE_SUCCEEDS }, &key, &failure?.message);
        self.failing.push(key);
        Some(wait)
    }
}

pub(super) fn in_progress(command: &str, member: Option<String>) -> Wait {
    Wait { member, ..Wait::new(COMMAND_DONE, format!("in progress: {command}")) }
}

pub(super) fn failed(check: &'static Check, write: &str, error: &str) -> Wait {
    Wait::new(check, format!("cannot {write}: {error}"))
}
