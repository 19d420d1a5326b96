//! A simulated cluster of up to a thousand members, for timing the planner.
//!
//! Letting each member join in its turn would take hours, so all but the founders are given their permits at once.

use std::sync::Arc;

use jiff::SignedDuration;
use rackwright_core::model::Model;
use rackwright_core::names;
use rackwright_core::observation::{Access, Answers};
use rackwright_core::record::ClaimUse;
use rackwright_core::roster::{MemberState, Roster};
use rackwright_core::snapshot::Snapshot;
use serde_json::Value;

use crate::simulation::Simulation;
use crate::world::World;

/// Far longer than a model takes to let one member in.
const JOIN_TICKS: u32 = 100;

#[derive(Clone)]
pub struct Large<M: Model>(Simulation<M>);

impl<M: Model> Large<M> {
    /// A healthy cluster at this spec, with the model's data.
    pub fn new(spec: Value) -> Result<Self, String> {
        let mut simulation = Simulation::<M>::new("large", "lab", false);
        simulation.world().set_spec(spec);
        simulation.run(|step| step.action == "Joined")?;
        let domain = simulation.installation().cluster_domain.clone();
        let world = simulation.world();
        for member in permit_all(world, &domain).ok_or("the cluster was not founded")? {
            world.run_kubelet(&member);
            let joins = |_| {
                world.database.is_ready(&member) || {
                    world.run_database();
                    false
                }
            };
            (0..JOIN_TICKS).any(joins).then_some(()).ok_or_else(|| format!("{member} does not join"))?;
        }
        simulation.state().invariants = Default::default();
        simulation.settle()?;
        M::DATA.iter().try_for_each(|command| simulation.world().database.script(command))?;
        simulation.settle()?;
        match simulation.status() {
            Some(status) if status.is("Ready") => Ok(Self(simulation)),
            status => Err(format!("it is not Ready: {:?}", status.and_then(|status| status.waiting))),
        }
    }

    pub fn edit(&mut self, spec: Value) {
        self.0.world().set_spec(spec);
    }

    /// Runs until the operator has taken a step of this kind.
    pub fn run_until(&mut self, action: &str) -> Result<(), String> {
        let taken = self.0.run(|step| step.action == action)?;
        taken.then_some(()).ok_or_else(|| format!("no step was a {action}"))
    }

    /// What the next pass would plan on.
    pub fn inputs(&mut self) -> (Snapshot, Answers<M::Engine>) {
        let state = self.0.state();
        let world = &state.world;
        let access = Access { roster: Roster::clone(&world.roster), ..world.full_access() };
        let reports = access.addresses.iter().filter_map(|(name, at)| Some((name.clone(), world.ask_launcher(at)?)));
        let snapshot = Snapshot {
            now: world.now,
            installation: state.installation.clone(),
            resource: world.resource.clone().expect("nothing deletes it"),
            objects: world.objects.clone(),
            failures: state.memory.failures.clone(),
            commands: state.memory.commands.clone(),
            remembers_from: world.now,
            memo: state.memo.clone(),
        };
        (snapshot, Answers { launchers: reports.collect(), facts: world.database.observe(&access) })
    }
}

/// Gives the members that had no permit, one from each rack in turn.
fn permit_all<M: Model>(world: &mut World<M>, domain: &str) -> Option<Vec<String>> {
    let record = world.objects.config_maps.get_mut(&world.names.record())?.record.as_mut().ok()?;
    let mut permitted = Vec::new();
    for (name, member) in record.members.iter_mut().filter(|(_, member)| member.state == MemberState::Planned) {
        record.last_id += 1;
        (member.state, member.claim, member.id) = (MemberState::Joined, ClaimUse::Used, Some(record.last_id));
        member.volume = Some(world.disks.get(&names::claim(name))?.stamp.clone()?.volume);
        permitted.push(name.clone());
    }
    world.roster = Arc::new(Roster::of(record, &world.names, domain));
    // By then each kubelet reads the roster again.
    world.now += SignedDuration::from_mins(1);
    permitted.sort_by_key(|name| names::split_pod(name).map(|(_, ordinal)| ordinal));
    Some(permitted)
}
