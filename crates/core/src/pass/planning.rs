//! The pure part of a pass: from a snapshot to a step and to status.

use crate::api::refusal::Refusal;
use crate::api::status::ClusterStatus;
use crate::engine::contract::Engine;
use crate::plan::decide::{self, Decided};
use crate::plan::decision::Decision;
use crate::plan::step::{BackupWrite, Event, OperationWrite, Step};
use crate::status::{backups, operations, report};
use crate::view::calls::Request;
use crate::view::observation::Answers;
use crate::view::snapshot::{Resource, Snapshot};
use crate::view::verdict::Wait;

#[must_use]
pub struct Plan<E: Engine> {
    pub step: Option<Step<E::Command>>,
    pub status: ClusterStatus,
    /// The operations whose status is out of date, or whose time to live is over.
    pub operations: Vec<OperationWrite>,
    /// The same for backups.
    pub backups: Vec<BackupWrite>,
    /// What the running operation waits for. That is no concern of the cluster's status.
    pub operation_wait: Option<Wait>,
    /// Scheduled upkeep runs, or goes on after a pause.
    pub has_scheduled_work: bool,
    /// What has changed for the worse since the resource's last status.
    pub events: Vec<Event>,
    /// Why the resource's spec is not the accepted one.
    pub refusals: Vec<Refusal>,
    pub pending: Pending,
}

impl<E: Engine> Plan<E> {
    pub(super) fn has_news_for_requests(&self) -> bool {
        !self.operations.is_empty() || !self.backups.is_empty()
    }

    pub(super) fn has_news_for(&self, resource: &Resource) -> bool {
        resource.status.as_deref() != Some(&self.status)
    }

    pub(super) fn has_a_write(&self, resource: &Resource) -> bool {
        self.step.is_some() || self.has_news_for_requests() || self.has_news_for(resource)
    }
}

/// What the rules still want of all that the operator remembers.
pub struct Pending {
    /// The keys of the writes that have failed.
    pub(super) failing: Vec<String>,
    /// The record's write is among them.
    pub(super) is_record_failing: bool,
    /// The short commands that have been sent.
    pub(super) awaited: Vec<Request>,
}

pub fn plan<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>) -> Plan<E> {
    decide::decide(snapshot, answers, |decided| {
        let (status, events) = report::of(snapshot, &decided);
        let Decided { cluster, decision, refusals } = decided;
        let Decision { step, wait, operation_wait, has_scheduled_work, failing, awaited, .. } = decision;
        let operations = operations::writes(snapshot, cluster.ok(), operation_wait.as_ref().or(wait.as_ref()));
        let is_record_failing = cluster.is_ok_and(|it| failing.iter().any(|key| key.ends_with(&it.names.record())));
        let pending = Pending { failing, is_record_failing, awaited };
        let backups = backups::writes(snapshot, cluster.ok());
        Plan { step, status, operations, backups, operation_wait, has_scheduled_work, events, refusals, pending }
    })
}
