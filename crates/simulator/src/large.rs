//! A simulated cluster of up to a thousand members, for timing the planner.

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Answers, Snapshot};
use serde_json::Value;

use crate::simulation::Simulation;

#[derive(Clone)]
pub struct Large<M: Model>(Simulation<M>);

impl<M: Model> Large<M> {
    /// A healthy cluster at this spec, with the model's data.
    pub fn new(spec: Value) -> Result<Self, String> {
        let mut simulation = Simulation::<M>::new("large", "lab", false);
        simulation.world().set_spec(spec);
        simulation.state().is_checked = false;
        simulation.found_at_once()?;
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
        self.0.state().inputs()
    }
}
