//! A history that ends in a broken promise, and how it is made shorter.

use rackwright_core::engine::model::Model;

use super::disturbance::Origin;
use super::event::Event;
use super::history::History;
use super::situation::Situation;

pub struct Failure {
    pub origin: Origin,
    pub events: Vec<Event>,
    pub violation: String,
}

/// What is the same in all violations of one kind: the words without names and numbers.
pub fn kind_of(violation: &str) -> String {
    const WORDS: usize = 20;
    let words = violation.split(' ').filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    words.take(WORDS).collect::<Vec<_>>().join(" ")
}

impl Failure {
    /// The transcript of this kind of failure, with as few faults and events as leaving some out can give.
    pub fn shrunk<M: Model>(&self) -> String {
        let (origin, Self { events, violation, .. }) = (self.origin, self);
        let start = Situation::<M>::at(origin);
        let play = |events: &[Event]| {
            let mut history = History::from(start.clone());
            let found = history.play(events.iter().map(Event::to_string)).err()?;
            (kind_of(&found) == kind_of(violation)).then_some((history, found))
        };
        let size = |history: &History<M>| {
            (history.events().filter(|event| event.is_disturbance()).count(), history.events().len())
        };
        let Some(mut best) = play(events) else {
            let lines: Vec<String> = events.iter().map(Event::to_string).collect();
            return format!("{origin}\n{}\n# {violation}, which does not replay\n", lines.join("\n"));
        };
        let mut span = best.0.events().len();
        while span > 0 {
            let events: Vec<Event> = best.0.events().cloned().collect();
            let without = |at: usize| [&events[..at], &events[(at + span).min(events.len())..]].concat();
            // Short spans are tried only where that is likely to pay.
            let pays = |at: &usize| span * 16 >= events.len() || (span == 1 && events[*at].is_disturbance());
            let mut tried = (0..events.len()).step_by(span).filter(pays).filter_map(|at| play(&without(at)));
            match tried.find(|(history, _)| size(history) < size(&best.0)) {
                Some(shorter) => best = shorter,
                None => span /= 2,
            }
        }
        format!("{}# {}\n", best.0.transcript(origin), best.1)
    }
}
