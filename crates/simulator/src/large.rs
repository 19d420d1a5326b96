//! A simulated cluster of up to a thousand members, for timing the planner.

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Answers, Milestone, Outcome, Snapshot};
use serde_json::Value;

use crate::simulation::Simulation;

#[derive(Clone)]
pub struct Large<M: Model>(Simulation<M>);

impl<M: Model> Large<M> {
    /// A healthy cluster at this spec, after these lines of the model's script.
    pub fn new(spec: Value, data: &[&str]) -> Result<Self, String> {
        let mut simulation = Simulation::<M>::new("large", "lab", false);
        simulation.world().set_spec(spec);
        simulation.state().is_checked = false;
        simulation.found_at_once()?;
        data.iter().try_for_each(|command| simulation.world().database.script(command))?;
        simulation.settle()?;
        match simulation.status() {
            Some(status) if status.is("Ready") => Ok(Self(simulation)),
            status => Err(format!("it is not Ready: {:?}", status.and_then(|status| status.waiting))),
        }
    }

    pub fn edit(&mut self, spec: Value) {
        self.0.world().set_spec(spec);
    }

    /// Runs one pass, and gives what its step tells. The world goes on when there is no step.
    pub fn pass(&mut self) -> Option<Milestone> {
        let state = self.0.state();
        let (outcome, _) = state.pass(None);
        state.memo.forget_unused();
        let Ok(Outcome::Acted { milestone, .. }) = outcome else {
            state.tick();
            return None;
        };
        milestone
    }

    /// What the next pass would plan on.
    pub fn inputs(&mut self) -> (Snapshot, Answers<M::Engine>) {
        self.0.state().inputs()
    }
}
