//! One edit with every choice of faults, each striking and ending at every point.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use rackwright_core::engine::model::Model;

use super::cases::{Bounds, Case, ONE_FAULT_IN_ONE_ORDER, Order};
use super::event::{Event, Fault};
use super::failure::Failure;
use super::history::{History, LONGEST, NEVER_RESTS};
use super::report::Tally;
use super::situation::{Effect, Situation};

const MOST_ROUNDS: usize = 2;

/// The events so far, last first. Histories share their beginnings.
struct Path(Event, Option<Rc<Path>>);

/// The kind of step that the operator is about to take, if any.
type Step = Option<&'static str>;

type Violation = (Option<Rc<Path>>, String);

#[derive(Clone)]
struct Node<M: Model> {
    situation: Situation<M>,
    fingerprint: u64,
    outline: Option<u64>,
    edited: bool,
    /// Below zero after the one fault beyond the bounds.
    faults_left: i8,
    path: Option<Rc<Path>>,
}

struct Search<'a, M: Model> {
    case: &'a Case,
    bounds: Bounds,
    /// The pairs of a kind of fault and a step that have come up after the last fault within the bounds.
    late_pairs: HashSet<(Discriminant<Fault>, Step)>,
    /// The first state of each. A pair that only a fault leads to is tried there, with a second.
    second_faults: Vec<(Rc<Node<M>>, Fault, Step)>,
    /// For each state, the most faults with which it has been explored.
    visited: HashMap<(u64, bool), i8>,
    /// The events that have yet to be tried.
    agenda: Vec<(Rc<Node<M>>, Event)>,
    /// The states that have been reached and not explored.
    reached: Vec<Node<M>>,
    tally: Tally,
}

/// It ends at the first violation.
pub fn search<M: Model>(case: &Case, bounds: Bounds) -> Tally {
    let mut search = Search {
        case,
        bounds,
        late_pairs: HashSet::new(),
        second_faults: Vec::new(),
        visited: HashMap::new(),
        agenda: Vec::new(),
        reached: Vec::new(),
        tally: Tally::default(),
    };
    let mut earlier = History::from(Situation::<M>::at(case.origin));
    let outcome = earlier.play(case.earlier.map(|edit| Event::Edit(edit).to_string())).map_err(|why| (None, why));
    let situation = earlier.situation.clone();
    let (fingerprint, faults_left) = (situation.fingerprint(), bounds.faults.cast_signed());
    search.reached.push(Node { situation, fingerprint, outline: None, edited: false, faults_left, path: None });
    if let Err((path, violation)) = outcome.and_then(|()| search.run()) {
        let later: Vec<&Path> = std::iter::successors(path.as_deref(), |path| path.1.as_deref()).collect();
        let events = earlier.events().chain(later.into_iter().rev().map(|path| &path.0)).cloned().collect();
        search.tally.note_failure(Failure { origin: case.origin, events, violation });
    }
    search.tally.states = search.visited.len() as u64;
    search.tally
}

impl<M: Model> Search<'_, M> {
    fn run(&mut self) -> Result<(), Violation> {
        loop {
            while let Some(node) = self.reached.pop() {
                self.follow(node)?;
            }
            let Some((node, event)) = self.agenda.pop().or_else(|| self.second_fault()) else { return Ok(()) };
            let mut next = Rc::unwrap_or_clone(node);
            next.apply(&event)?;
            match event {
                _ if !next.edited && event == self.case.edit => {
                    next.edited = true;
                    self.case
                        .client
                        .iter()
                        .try_for_each(|it| next.apply(&Event::Fault(Fault::Client(*it))).map(drop))?;
                }
                Event::Fault(_) => next.faults_left -= 1,
                _ => {}
            }
            self.reached.push(next);
        }
    }

    fn second_fault(&mut self) -> Option<(Rc<Node<M>>, Event)> {
        self.second_faults.retain(|(_, fault, step)| !self.tally.has_met(fault, *step));
        let (node, fault, step) = self.second_faults.pop()?;
        self.tally.note(&fault, step);
        Some((node, Event::Fault(fault)))
    }

    /// Takes each state's first motion until it comes to rest or to a known state, and so notices if it never would.
    fn follow(&mut self, first: Node<M>) -> Result<(), Violation> {
        let (mut next, mut chain, mut outlines) = (Some(first), Vec::new(), HashSet::new());
        while let Some(node) = next {
            // A write that the fingerprint leaves out looks like a loop, but only once.
            let rounds = chain.iter().filter(|earlier| **earlier == node.fingerprint).count();
            chain.push(node.fingerprint);
            if rounds > MOST_ROUNDS || chain.len() > LONGEST {
                return Err((node.path, NEVER_RESTS.to_owned()));
            }
            // An outline that comes round again may be a loop, which only the states themselves can show.
            let outline = node.outline.filter(|outline| outlines.insert(*outline));
            let key = (outline.unwrap_or(node.fingerprint), node.edited);
            if rounds == 0 && self.visited.get(&key).is_some_and(|most| *most >= node.faults_left) {
                break;
            }
            self.visited.insert(key, node.faults_left);
            next = self.expand(node)?;
        }
        Ok(())
    }

    /// Notes all that can happen in a state, and gives the state after its first motion.
    fn expand(&mut self, node: Node<M>) -> Result<Option<Node<M>>, Violation> {
        let mut operated = node.clone();
        let step = operated.apply(&Event::Operator)?.attempt.map(|attempt| attempt.kind);
        let acts = operated.fingerprint != node.fingerprint;
        let mut moved =
            if acts && self.bounds.order == Order::OperatorFirst { Vec::new() } else { self.surroundings(&node)? };
        if acts {
            moved.insert(0, operated);
        } else if moved.is_empty() && operated.situation.may_wait().map_err(|why| (operated.path.clone(), why))? {
            operated.apply(&Event::Wait)?;
            moved.push(operated);
        }
        let (node, mut events) = (Rc::new(node), Vec::new());
        let may_strike = node.faults_left > 0 || (self.bounds == ONE_FAULT_IN_ONE_ORDER && node.faults_left == 0);
        let faults = if may_strike { node.situation.faults() } else { Vec::new() };
        for fault in faults.into_iter().filter(|fault| fault.can_meet(step)) {
            if node.faults_left > 0 {
                self.tally.note(&fault, step);
                events.push(Event::Fault(fault));
            } else if self.late_pairs.insert((discriminant(&fault), step)) {
                self.second_faults.push((node.clone(), fault, step));
            }
        }
        events.extend(node.situation.pending());
        events.extend((!node.edited).then(|| self.case.edit.clone()));
        self.agenda.extend(events.into_iter().map(|event| (node.clone(), event)));
        let mut moved = moved.into_iter();
        let first = moved.next();
        self.reached.extend(moved);
        Ok(first)
    }

    /// The states that the motions other than the operator's lead to.
    fn surroundings(&self, node: &Node<M>) -> Result<Vec<Node<M>>, Violation> {
        let mut moved = Vec::new();
        // Most motions change nothing, so one copy serves until one does.
        let mut scratch = None;
        for motion in node.situation.motions().into_iter().filter(|motion| *motion != Event::Operator) {
            if self.bounds.order == Order::OperatorFirst && !moved.is_empty() {
                break;
            }
            let mut next: Node<M> = scratch.take().unwrap_or_else(|| node.clone());
            if next.apply(&motion)?.changed {
                moved.push(next);
            } else {
                scratch = Some(Node { path: node.path.clone(), ..next });
            }
        }
        Ok(moved)
    }
}

impl<M: Model> Node<M> {
    fn apply(&mut self, event: &Event) -> Result<Effect, Violation> {
        self.path = Some(Rc::new(Path(event.clone(), self.path.take())));
        let effect = self.situation.apply(event).map_err(|violation| (self.path.clone(), violation))?;
        if effect.changed {
            (self.fingerprint, self.outline) = (self.situation.fingerprint(), effect.outline);
        }
        Ok(effect)
    }
}
