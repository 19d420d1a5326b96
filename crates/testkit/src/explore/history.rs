//! One history: playing it, making it shorter, and its transcript.

use std::collections::HashSet;
use std::sync::Arc;

use rackwright_core::engine::model::Model;

use super::disturbance::Origin;
use super::event::{Edit, Event};
use super::failure::Failure;
use super::situation::{Attempt, Situation};

/// Far more events than any edit takes.
pub const LONGEST: usize = 1000;
pub const NEVER_RESTS: &str = "the operator never comes to rest";
/// The most members that a transcript can name.
pub const LARGEST: u32 = 9;

#[derive(Clone)]
pub struct History<M: Model> {
    pub situation: Situation<M>,
    /// The events that changed something, each with the operator's step in it.
    events: Vec<Arc<(Event, Option<Attempt>)>>,
    /// The last event's, if it has one.
    outline: Option<u64>,
}

impl<M: Model> History<M> {
    pub fn from(situation: Situation<M>) -> Self {
        Self { situation, events: Vec::new(), outline: None }
    }

    pub fn events(&self) -> impl ExactSizeIterator<Item = &Event> {
        self.events.iter().map(|entry| &entry.0)
    }

    /// Says whether the event changed anything.
    pub fn take(&mut self, event: Event) -> Result<bool, String> {
        match self.situation.apply(&event) {
            Ok(effect) => {
                self.events.extend((effect.changed || effect.wrote).then(|| Arc::new((event, effect.attempt))));
                self.outline = effect.outline;
                Ok(effect.changed)
            }
            Err(violation) => {
                self.events.push(Arc::new((event, None)));
                Err(violation)
            }
        }
    }

    /// Takes the first of these that changes anything.
    pub fn take_any(&mut self, events: Vec<Event>) -> Result<bool, String> {
        events.into_iter().try_fold(false, |moved, event| if moved { Ok(true) } else { self.take(event) })
    }

    /// Lets everything take its course, and the faults end. It stops early at an outline from which that has gone well.
    pub fn finish(&mut self, finished: &mut HashSet<u64>) -> Result<(), String> {
        let mut passed = Vec::new();
        for _ in 0..LONGEST {
            if !self.go_on()? || self.outline.is_some_and(|outline| finished.contains(&outline)) {
                finished.extend(passed);
                return Ok(());
            }
            passed.extend(self.outline);
        }
        Err(NEVER_RESTS.to_owned())
    }

    /// False if nothing is left to happen.
    fn go_on(&mut self) -> Result<bool, String> {
        if self.take_any(self.situation.motions())? {
            return Ok(true);
        }
        let wait = self.situation.may_wait()?.then_some(Event::Wait);
        self.take_any(self.situation.pending().into_iter().chain(wait).collect())
    }

    fn possible(&self) -> Vec<Event> {
        let situation = &self.situation;
        let edits =
            (1..=LARGEST).map(Edit::Resize).chain(Edit::OTHER_THAN_SIZE).chain(Edit::IN_CASES_ONLY).map(Event::Edit);
        let faults = situation.faults().into_iter().map(Event::Fault);
        situation.motions().into_iter().chain(situation.pending()).chain(edits).chain(faults).collect()
    }

    /// Plays those of the lines that can happen, and then finishes.
    pub fn play(&mut self, lines: impl IntoIterator<Item = String>) -> Result<(), String> {
        for line in lines {
            if line == Event::Wait.to_string() {
                // Time passes only when nothing else does.
                while self.events.len() < LONGEST && self.take_any(self.situation.motions())? {}
                if self.situation.may_wait()? {
                    self.take(Event::Wait)?;
                }
            } else if let Some(event) = self.possible().into_iter().find(|event| event.to_string() == line) {
                self.take(event)?;
            }
        }
        self.finish(&mut HashSet::new())
    }

    pub fn failure(&self, origin: Origin, violation: String) -> Failure {
        Failure { origin, events: self.events().cloned().collect(), violation }
    }

    pub fn transcript(&self, origin: Origin) -> String {
        let lines = self.events.iter().map(Arc::as_ref).map(|(event, attempt)| match attempt {
            Some(Attempt { kind, key }) => format!("{:<28} # {kind}: {key}\n", event.to_string()),
            None => format!("{event}\n"),
        });
        format!("{origin}\n{}", lines.collect::<String>())
    }
}
