//! The operator and the simulated world, taking turns until both are at rest.

use std::collections::BTreeSet;

use rackwright_core::api::Refusal;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{ClusterStatus, Installation, Milestone, Outcome};

use crate::state::{Entry, Mishap, State};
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
        self.world().resource.as_ref()?.status.as_deref().cloned()
    }

    pub fn restart_operator(&mut self) {
        self.state.memory = Default::default();
    }

    /// Nothing is left that could stir, unless a fault or a bug stirs it.
    fn has_arrived(&self) -> bool {
        let world = &self.state.world;
        let is_ready = || world.resource.as_ref().and_then(|it| it.status.as_ref()).is_some_and(|it| it.is("Ready"));
        !self.state.is_checked && is_ready() && world.record().is_some_and(|record| record.jobs.is_empty())
    }

    /// Runs until the operator has written nothing for a while.
    pub fn settle(&mut self) -> Result<(), String> {
        self.run(|_| false).map(drop)
    }

    /// Runs until `enough` holds for a step that was just taken, and says whether that happened.
    pub fn run(&mut self, enough: impl Fn(&Milestone) -> bool) -> Result<bool, String> {
        Ok(self.run_to(|_, milestone| milestone.is_some_and(&enough))?.is_some())
    }

    /// The same for any write, and gives its key and what it tells.
    pub(crate) fn run_to(
        &mut self,
        enough: impl Fn(&str, Option<&Milestone>) -> bool,
    ) -> Result<Option<(String, Option<Milestone>)>, String> {
        let (mut quiet, mut passes, mut told) = (0, 0, BTreeSet::new());
        let most = PASSES_WITHOUT_MILESTONE + PASSES_FOR_EACH_POD * self.state.world.objects.pods.len();
        while quiet < QUIET_TICKS && !(quiet > 0 && self.has_arrived()) {
            // A restart forgets which writes fail, so an operator that is always restarting never gets past one.
            let mishap = self.mishap.filter(|_| self.state.world.faults.rejected.is_empty());
            let (outcome, trace) =
                if self.operator_runs { self.state.pass(mishap) } else { (Ok(Outcome::Gone), Default::default()) };
            if trace.wrote && self.state.is_checked {
                self.state.world.read_status_back();
                self.state.world.read_record_back();
            }
            if !self.state.is_checked {
                self.state.memo.forget_unused();
            }
            if trace.crashed {
                // So a memo that outlives its inputs makes the two plays of a scenario differ.
                self.state.memo = Default::default();
            }
            quiet = if trace.wrote { 0 } else { quiet };
            passes += 1;
            match outcome {
                Ok(Outcome::Acted { key, milestone: Some(milestone), .. }) if passes <= most => {
                    // Two commands that undo each other are no progress.
                    if milestone.action != "Command" || told.insert(milestone.message.clone()) {
                        passes = 0;
                    }
                    self.state.journal.push(Entry::Step(milestone.clone()));
                    if enough(&key, Some(&milestone)) {
                        return self.state.verdict().map(|()| Some((key, Some(milestone))));
                    }
                }
                Ok(Outcome::Acted { key, .. }) if passes > most => {
                    return Err(format!("the operator never comes to rest; it keeps on with: {key}"));
                }
                Ok(Outcome::Acted { key, .. }) if enough(&key, None) => {
                    return self.state.verdict().map(|()| Some((key, None)));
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
        Ok(None)
    }
}
