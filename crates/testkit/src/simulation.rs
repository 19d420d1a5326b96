//! The operator and the simulated world, taking turns until both are at rest.

use std::collections::BTreeSet;

use rackwright_core::api::ClusterStatus;
use rackwright_core::model::Model;
use rackwright_core::pass::Outcome;
use rackwright_core::snapshot::Installation;
use rackwright_core::step::Milestone;
use rackwright_core::verdict::Refusal;

use crate::stage::{Entry, Mishap, State};
use crate::world::World;

/// Longer than any delay of the world's own, such as a follower's timeout.
const QUIET_TICKS: u32 = 15;
/// Far more than any member's step takes.
const PASSES_WITHOUT_MILESTONE: usize = 2000;
/// Notes and nudges take a pass each.
const PASSES_FOR_EACH_POD: usize = 5;

#[derive(Clone)]
pub struct Simulation<M: Model> {
    state: State<M>,
    mishap: Option<Mishap>,
    pub operator_runs: bool,
    pub refusals: Vec<Refusal>,
}

impl<M: Model> Simulation<M> {
    pub fn new(name: &str, namespace: &str, crash_after_each_write: bool) -> Self {
        let mishap = crash_after_each_write.then_some(Mishap::CrashAfterAnyWrite);
        Self { state: State::new(name, namespace), mishap, operator_runs: true, refusals: Vec::new() }
    }

    pub fn state(&mut self) -> &mut State<M> {
        &mut self.state
    }

    pub fn world(&mut self) -> &mut World<M> {
        &mut self.state.world
    }

    pub fn installation(&mut self) -> &mut Installation {
        &mut self.state.installation
    }

    pub fn status(&mut self) -> Option<ClusterStatus> {
        self.world().resource.as_ref()?.status.clone()
    }

    pub fn restart_operator(&mut self) {
        self.state.memory = Default::default();
    }

    /// Runs until the operator has written nothing for a while.
    pub fn settle(&mut self) -> Result<(), String> {
        self.run(|_| false).map(drop)
    }

    /// Runs until `enough` holds for a step that was just taken, and says whether that happened.
    pub fn run(&mut self, enough: impl Fn(&Milestone) -> bool) -> Result<bool, String> {
        let (mut quiet, mut passes, mut told) = (0, 0, BTreeSet::new());
        let most = PASSES_WITHOUT_MILESTONE + PASSES_FOR_EACH_POD * self.state.world.objects.pods.len();
        while quiet < QUIET_TICKS {
            // A restart forgets which writes fail, so an operator that is always restarting never gets past one.
            let mishap = self.mishap.filter(|_| self.state.world.faults.rejected.is_empty());
            let (outcome, trace) =
                if self.operator_runs { self.state.pass(mishap) } else { (Ok(Outcome::Gone), Default::default()) };
            if trace.wrote {
                self.state.world.read_status_back();
            }
            if trace.crashed {
                // So a memo that outlives its inputs makes the two plays of a scenario differ.
                self.state.memo = Default::default();
            }
            quiet = if trace.wrote { 0 } else { quiet };
            passes += 1;
            match outcome {
                Ok(Outcome::Acted { milestone: Some(milestone), .. }) if passes <= most => {
                    // Two commands that undo each other are no progress.
                    if milestone.action != "Command" || told.insert(milestone.message.clone()) {
                        passes = 0;
                    }
                    self.state.journal.push(Entry::Step(milestone.clone()));
                    if enough(&milestone) {
                        return self.state.verdict().map(|()| true);
                    }
                }
                Ok(Outcome::Acted { key, .. }) if passes > most => {
                    return Err(format!("the operator never comes to rest; it keeps on with: {key}"));
                }
                _ if passes > most + 2 => return Err("the status never comes to rest".to_owned()),
                Ok(Outcome::Acted { .. }) | Err(_) if !trace.crashed => {}
                outcome => {
                    if let Ok(Outcome::Idle { refusals, .. }) = outcome {
                        self.refusals = refusals;
                    }
                    // The world goes on while the operator is idle, and while it restarts.
                    self.state.tick();
                    quiet += 1;
                }
            }
            self.state.verdict()?;
        }
        Ok(false)
    }
}
