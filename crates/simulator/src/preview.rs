//! The steps from one spec to another, with no cluster: the real planner, run forward on a healthy model.

use jiff::{SignedDuration, Timestamp};
use rackwright_core::api::Refusal;
use rackwright_core::api::checks::MIN_READY_SECONDS;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Milestone, Waiting, refusals_of, sample_secrets};
use serde_json::Value;

use crate::certificates::Authority;
use crate::simulation::Simulation;
use crate::state::Entry;

/// What a manifest says of one cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub namespace: String,
    pub paused_by_annotation: bool,
    /// Only the record of a live cluster can say so.
    pub is_of_first_release: bool,
    pub spec: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub refusals: Vec<Refusal>,
    pub steps: Vec<Milestone>,
    /// What the engine's conditions would warn of.
    pub warnings: Vec<String>,
    /// Where the operator would stop short of the spec, even with everything healthy.
    pub waiting: Option<Waiting>,
}

#[derive(Debug)]
pub enum Error {
    /// The old manifest is not a cluster that could have been running.
    Origin(Vec<Refusal>),
    /// The planner broke one of its own promises. This is a bug.
    Violation(String),
}

/// How a simulation gets to rest.
type Settle<M> = fn(&mut Simulation<M>) -> Result<(), String>;

pub fn preview<M: Model>(old: Option<&Manifest>, new: &Manifest, now: Timestamp) -> Result<Preview, Error> {
    let mut simulation = Simulation::<M>::new(&new.name, &new.namespace, false);
    let state = simulation.state();
    (state.is_checked, state.world.now) = (false, now);
    // A spec that no cluster could have is refused without the seconds that it takes to found a large one.
    let refusals = refusals_of::<M::Engine>(&state.memo, &state.world.names, new.spec.clone());
    if !refusals.is_empty() {
        return Ok(Preview { refusals, ..Preview::default() });
    }
    plan(simulation, old, new, [Simulation::found_at_once, Simulation::settle_in_leaps])
}

/// What [`preview`] must equal: each step is planned, and checked against the promises.
pub fn step_by_step<M: Model>(old: Option<&Manifest>, new: &Manifest) -> Result<Preview, Error> {
    plan(Simulation::<M>::new(&new.name, &new.namespace, false), old, new, [Simulation::settle; 2])
}

fn plan<M: Model>(
    mut simulation: Simulation<M>,
    old: Option<&Manifest>,
    new: &Manifest,
    [found, settle]: [Settle<M>; 2],
) -> Result<Preview, Error> {
    simulation.world().store.has_any_backup = true;

    let alone = old.filter(|old| joins(old)).map(|old| (taken_over(old), taken_over(new)));
    let (old, new) = alone.as_ref().map_or((old, new), |(old, new)| (Some(old), new));

    if let Some(old) = old {
        simulation.world().is_of_first_release = old.is_of_first_release;
        // It must have run before it can be paused or stopped.
        let mut running = Manifest { paused_by_annotation: false, ..old.clone() };
        if let Some(spec) = running.spec.as_object_mut() {
            spec.retain(|key, _| !["paused", "stopped"].contains(&key.as_str()));
        }
        for origin in [&running].into_iter().chain((running != *old).then_some(old)) {
            let refusals = converge(&mut simulation, origin, found)?.refusals;
            if !refusals.is_empty() {
                return Err(Error::Origin(refusals));
            }
        }
    }
    converge(&mut simulation, new, settle)
}

fn joins(manifest: &Manifest) -> bool {
    !manifest.spec["bootstrap"]["join"].is_null()
}

/// A manifest does not say whether its cluster still has outsiders, and most have none for long.
fn taken_over(manifest: &Manifest) -> Manifest {
    let mut manifest = manifest.clone();
    if let Some(bootstrap) = manifest.spec.get_mut("bootstrap").and_then(Value::as_object_mut) {
        bootstrap.remove("join");
    }
    manifest
}

fn converge<M: Model>(
    simulation: &mut Simulation<M>,
    manifest: &Manifest,
    settle: Settle<M>,
) -> Result<Preview, Error> {
    let mut spec = manifest.spec.clone();
    if spec["refusedChanges"] == "Revert" {
        // A revert would hide the refusal that is to be shown.
        spec["refusedChanges"] = "Hold".into();
    }
    // Its backups are no steps of this edit, and would never end.
    if let Some(backup) = spec.get_mut("backup").and_then(Value::as_object_mut) {
        backup.retain(|field, _| !["schedule", "timeZone"].contains(&field.as_str()));
    }
    let settle_time = SignedDuration::from_secs(spec["rollout"]["minReadySeconds"].as_i64().unwrap_or(0));
    for (name, sample) in sample_secrets::<M::Engine>(&spec, &Authority::new("sample").issue(&[])) {
        simulation.world().user_secrets.entry(name).or_default().0.extend(sample.0);
    }
    simulation.world().set_spec(spec);
    simulation.world().change_resource(|resource| resource.paused_by_annotation = manifest.paused_by_annotation);
    let waiting = loop {
        settle(simulation).map_err(Error::Violation)?;
        match simulation.status().and_then(|status| status.waiting) {
            Some(waiting) if waiting.check == MIN_READY_SECONDS.name => simulation.world().now += settle_time,
            Some(Waiting { until: Some(until), message, .. }) => {
                let step =
                    Milestone { action: "Wait", members: Vec::new(), message, checks: Vec::new(), warning: None };
                simulation.state().journal.push(Entry::Step(step));
                simulation.world().now = until;
            }
            waiting => break waiting,
        }
    };
    let refusals = std::mem::take(&mut simulation.refusals);
    let mut preview = Preview { waiting: waiting.filter(|_| refusals.is_empty()), refusals, ..Preview::default() };
    // What passes during a move is about the model's own sample data.
    let status = simulation.status().filter(|_| joins(manifest));
    for entry in std::mem::take(&mut simulation.state().journal) {
        match entry {
            _ if !preview.refusals.is_empty() => {}
            Entry::Step(milestone) if milestone.is_news() => preview.steps.push(milestone),
            Entry::Warning(event) if status.as_ref().is_some_and(|status| !status.is(&event.reason)) => {}
            Entry::Warning(event) if event.member.is_none() => preview.warnings.push(event.message),
            Entry::Step(_) | Entry::Warning(_) => {}
        }
    }
    Ok(preview)
}
