//! The planner: from what is there to the one next write, or to the reason why there is none.
//!
//! Each pass plans afresh. `decide` gives the order in which the rules are asked; each rule has a file.

mod accept;
pub(crate) mod agenda;
mod checks;
mod deletion;
pub(crate) mod found;
mod grow;
mod heal;
mod layout;
mod objects;
pub(crate) mod operations;
pub mod outline;
mod replace;
pub(crate) mod restart;
mod round;
pub(crate) mod secrets;
mod shrink;
mod slot;
mod stop;
mod succession;
mod tidy;
mod upkeep;
pub(crate) mod volumes;

use std::iter::once;

pub use self::restart::SETTLE_CHECK;
pub use self::secrets::sample_secrets;
use crate::api::ClusterStatus;
use crate::cluster::{Cluster, Topologies};
use crate::names::Names;
use crate::observation::Answers;
use crate::record::Record;
pub use crate::report::operations::without_their_cluster;
use crate::snapshot::{Sent, Snapshot};
use crate::step::{Event, OperationWrite, Step, Write, command_id};
use crate::verdict::{Refusal, Wait};
use crate::{Engine, render, report};

#[must_use]
pub struct Plan<E: Engine> {
    pub step: Option<Step<E::Command>>,
    pub status: ClusterStatus,
    /// The operations whose status is out of date, or whose time to live is over.
    pub operations: Vec<OperationWrite>,
    /// What the running operation waits for. That is no concern of the cluster's status.
    pub operation_wait: Option<Wait>,
    /// What has changed for the worse since the resource's last status.
    pub events: Vec<Event>,
    /// Why the resource's spec is not the accepted one.
    pub refusals: Vec<Refusal>,
    /// The keys of the failed writes that are still wanted.
    pub failing: Vec<String>,
    /// The record's write is among them.
    pub record_failing: bool,
}

/// What a rule wants: a step, or to wait.
pub(crate) type Next<E> = Result<Step<<E as Engine>::Command>, Wait>;

/// What a rule wants, where making a step for each member would take too long. Most are never asked for.
type Wishes<'c, E> = Box<dyn Iterator<Item = Next<E>> + 'c>;

pub(crate) struct Decision<E: Engine> {
    pub step: Option<Step<E::Command>>,
    pub wait: Option<Wait>,
    pub operation_wait: Option<Wait>,
    /// The wanted writes that have failed, by key.
    pub failing: Vec<String>,
}

pub fn plan<E: Engine>(snapshot: &Snapshot, answers: &Answers<E>) -> Plan<E> {
    let names = Names::new::<E>(&snapshot.resource.name, &snapshot.resource.namespace);
    if snapshot.resource.deleting {
        let decision = Decision::among(snapshot, deletion::next::<E>(&names, snapshot));
        return report::without_cluster(snapshot, decision, Vec::new(), report::Standstill::Deleting);
    }
    let standstill = |wait: Option<Wait>, refusals, why| {
        report::without_cluster(snapshot, Decision::<E>::among(snapshot, wait.map(Err)), refusals, why)
    };
    let outcome = accept::intake(&names, snapshot, answers)
        .and_then(|(record, refusals)| plan_from(&names, snapshot, answers, &record, refusals));
    match outcome {
        Ok(plan) => plan,
        Err(accept::NoRecord::Refused(refusals)) => standstill(None, refusals, report::Standstill::NeverAccepted),
        Err(accept::NoRecord::Unusable(wait)) => standstill(Some(wait), Vec::new(), report::Standstill::NoRecord),
    }
}

/// Plans as if `record` were stored, so that status describes a new spec from the first pass that sees it.
fn plan_from<E: Engine>(
    names: &Names,
    snapshot: &Snapshot,
    answers: &Answers<E>,
    record: &Record,
    refusals: Vec<Refusal>,
) -> Result<Plan<E>, accept::NoRecord> {
    let topologies = Topologies::of(&snapshot.memo, record, names).map_err(|why| accept::damaged(names, &why))?;
    let cluster = Cluster::new(names, snapshot, answers, record, &topologies);
    if let Some(laid_out) = layout::update(&cluster) {
        return plan_from(names, snapshot, answers, &laid_out, refusals);
    }
    let mut decision = decide(&cluster, &refusals);
    if let Some(step) = &mut decision.step
        && let Some(write) = succession::hasten(&cluster, answers, &topologies, step)
    {
        step.write = write;
    }
    Ok(report::plan(&cluster, decision, refusals))
}

fn decide<E: Engine>(cluster: &Cluster<E>, refusals: &[Refusal]) -> Decision<E> {
    let snapshot = cluster.snapshot;
    let finalizer = deletion::finalizer(cluster).map(Ok);
    if !cluster.is_stored {
        // Nothing may follow from a record that is not stored.
        return Decision::among(snapshot, finalizer.into_iter().chain([Ok(accept::store(cluster))]));
    }
    let ask = |rule: Rule<E>| rule(cluster);
    let always = [secrets::next, objects::next, stop::next, tidy::next].into_iter().flat_map(ask);
    let while_running = [heal::next, replace::next, found::next]
        .into_iter()
        .flat_map(ask)
        .chain(once(cluster).flat_map(upkeep::next))
        .chain(once(cluster).flat_map(slot::next))
        .chain(once(cluster).flat_map(upkeep::nudge));
    let wishes = always
        .chain((!stop::holds(cluster)).then_some(while_running).into_iter().flatten())
        .chain(once(cluster).flat_map(volumes::next))
        .chain(once(cluster).flat_map(objects::open_budget));
    let decision =
        Decision::among(snapshot, finalizer.into_iter().chain(accept::revert(cluster, refusals).map(Ok)).chain(wishes));
    if decision.step.is_some() || stop::holds(cluster) {
        return decision;
    }
    // A replacement or a task begins only when the spec has no step to take, and holds none up while it waits.
    let asked = Decision::<E>::among(snapshot, operations::next(cluster));
    Decision { step: asked.step, operation_wait: asked.wait, ..decision }
}

/// Every step that a rule offers is safe by that rule's own checks, whatever the earlier rules wait for.
type Rule<E> = fn(&Cluster<E>) -> Vec<Next<E>>;

impl<E: Engine> Decision<E> {
    /// Takes the first step that is not backing off from a failure, and keeps the first reason to wait.
    fn among(snapshot: &Snapshot, wishes: impl IntoIterator<Item = Next<E>>) -> Self {
        let mut decision = Self { step: None, wait: None, operation_wait: None, failing: Vec::new() };
        for wish in wishes {
            let step = match wish {
                Ok(step) => step,
                Err(wait) => {
                    decision.wait.get_or_insert(wait);
                    continue;
                }
            };
            let key = step.write.key();
            if let Write::Perform(command) = &step.write
                && let Some(sent) = snapshot.commands.get(&command_id(command))
            {
                let member = step.milestone.as_ref().and_then(|milestone| milestone.members.first().cloned());
                decision
                    .wait
                    .get_or_insert(Wait { member, ..Wait::new("command-done", format!("in progress: {key}")) });
                // One that has succeeded is not sent again before the database has had a moment to show it.
                if !matches!(sent, Sent::Running { ask_at, .. } if *ask_at <= snapshot.now) {
                    continue;
                }
            }
            if let Some(failure) = snapshot.failures.get(&key) {
                decision.wait.get_or_insert(Wait::new("write-succeeds", format!("cannot {key}: {}", failure.message)));
                decision.failing.push(key);
                if snapshot.now < failure.retry_at {
                    continue;
                }
            }
            decision.step = Some(step);
            break;
        }
        decision
    }
}

impl<E: Engine> Cluster<'_, E> {
    /// The step that changes the record, if nobody else has changed it since it was read.
    fn write(&self, change: impl FnOnce(&mut Record)) -> Step<E::Command> {
        let mut record = self.record.clone();
        change(&mut record);
        self.store(&record)
    }

    fn store(&self, record: &Record) -> Step<E::Command> {
        Step::new(Write::Apply {
            object: render::record(self.names, record, &self.snapshot.installation.cluster_domain),
            over: self.snapshot.objects.config_maps.get(&self.names.record()).map(|stored| stored.meta.clone()),
        })
    }

    /// As [`write`](Self::write), for a change that moves the cluster towards its spec.
    fn advance(&self, change: impl FnOnce(&mut Record)) -> Step<E::Command> {
        self.write(|record| {
            record.progress_at = self.now();
            change(record);
        })
    }
}
