//! Each pass looks at every member, so planning each turn of a thousand would take minutes.
//!
//! Once two members in a row have had the same turn but for their names, the simulation leaps over those that the
//! planner has queued up alike behind them. The next is planned again, and unless it is the member that was expected
//! and has the same turn too, the leap is taken back.

use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Kind, Milestone, all_joiners, like_turns, queued_jobs, skip_turns, steps_beside};
use rackwright_core::stored::MemberState;

use crate::calls::Arrival;
use crate::simulation::Simulation;
use crate::state::{Entry, WriteOf};
use crate::turn::{Teller, Turn};

/// Fewer are not worth it.
const SHORTEST_LEAP: usize = 4;
/// Of the members, at most one in this many restarts at once in a leap, so that no quorum is lost.
const SHARE_AT_ONCE: usize = 4;
/// Longer than any model takes to have a restarted server back.
const RETURN_TICKS: u32 = 15;
/// The objects of which a rule writes many in a row, each with what its write's key starts with.
const MANY: [(Kind, &str); 5] = [
    (Kind::PersistentVolumeClaim, "label "),
    (Kind::StatefulSet, "apply StatefulSet"),
    (Kind::PersistentVolumeClaim, "grow PersistentVolumeClaim"),
    (Kind::Service, "apply Service"),
    (Kind::Pod, "annotate Pod"),
];

impl<M: Model> Simulation<M> {
    /// As [`settle`](Self::settle), with the same news in its journal.
    pub fn settle_in_leaps(&mut self) -> Result<(), String> {
        let mut last = Turn::default();
        while let Some(turn) = self.next_turn(&last.member)? {
            last = if last.is_like(&turn) { self.leap(turn)? } else { turn };
        }
        Ok(())
    }

    /// Gets a new cluster to its spec by the shortest way. Its journal then tells little.
    pub fn found_at_once(&mut self) -> Result<(), String> {
        while self.run_through(|step| step.action == "Joined")? {
            let (snapshot, answers) = self.state().inputs();
            let joiners = all_joiners(&snapshot, &answers);
            let has_formed = self.world().roster.seats.iter().all(|seat| seat.state == MemberState::Joined);
            if has_formed && joiners.len() >= SHORTEST_LEAP {
                self.skip(&joiners)?;
            }
        }
        Ok(())
    }

    /// Runs up to and including the next join or restart.
    fn next_turn(&mut self, previous: &Teller) -> Result<Option<Turn>, String> {
        let start = self.state().journal.len();
        if !self.run_through(|step| ["Join", "Restart"].contains(&step.action))? {
            return Ok(None);
        }
        let state = self.state();
        let steps = state.journal[start..].iter().filter_map(|entry| match entry {
            Entry::Step(step) if step.is_news() => Some(step.clone()),
            _ => None,
        });
        let steps: Vec<Milestone> = steps.collect();
        let member = Teller::new(&steps.last().expect("it was just taken").members[0], &state.world.roster);
        Ok(Some(Turn { member, previous: previous.clone(), steps }))
    }

    /// Gives the last turn that was taken.
    fn leap(&mut self, turn: Turn) -> Result<Turn, String> {
        let (snapshot, answers) = self.state().inputs();
        let mut queue = like_turns(&snapshot, &answers, &turn.member.name);
        while let Some((expected, skipped)) = queue.split_last().filter(|(_, rest)| rest.len() >= SHORTEST_LEAP) {
            let (mut ahead, start) = (self.clone(), self.state().journal.len());
            ahead.skip(skipped)?;
            let next = ahead.next_turn(&turn.member)?;
            if let Some(next) = next.filter(|next| next.member.name == *expected && turn.is_like(next)) {
                let (state, mut previous) = (ahead.state(), turn.member.clone());
                state.journal.truncate(start);
                for member in queue.iter().map(|name| Teller::new(name, &state.world.roster)) {
                    state.journal.extend(turn.taken_by(&member, &previous).into_iter().map(Entry::Step));
                    previous = member;
                }
                *self = ahead;
                return Ok(next);
            }
            queue.truncate(queue.len() / 2);
        }
        Ok(turn)
    }

    /// Leaves the world as the turns of these members would.
    fn skip(&mut self, members: &[String]) -> Result<(), String> {
        let joins = self.world().roster.seats.iter().all(|seat| seat.name != members[0]);
        let (snapshot, answers) = self.state().inputs();
        self.land(&skip_turns(&snapshot, &answers, members).ok_or("there is no record to leap from")?)?;
        self.write_all(Kind::StatefulSet)?;
        let world = self.world();
        if joins {
            members.iter().for_each(|member| world.join_at_once(member));
            return Ok(());
        }
        for round in members.chunks(world.objects.pods.len().div_ceil(SHARE_AT_ONCE)) {
            round.iter().for_each(|member| world.renew_pod(member));
            for _ in 0..RETURN_TICKS {
                world.tick();
                if round.iter().all(|member| world.objects.pods[member].ready) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// As [`run`](Self::run). Where a step is the first of a queue that has nothing to wait for, the rest follow at once.
    fn run_through(&mut self, enough: impl Fn(&Milestone) -> bool) -> Result<bool, String> {
        let many = |key: &str| MANY.iter().find(|(_, start)| key.starts_with(start)).map(|(kind, _)| *kind);
        let stops = |key: &str, step: Option<&Milestone>| {
            many(key).is_some() || step.is_some_and(|step| step.action == "Command" || enough(step))
        };
        while let Some((key, step)) = self.run_to(stops)? {
            if step.is_some_and(|step| enough(&step)) {
                return Ok(true);
            }
            match many(&key) {
                Some(Kind::Pod) => self.nudge_all(),
                Some(kind) => self.write_all(kind)?,
                None => self.finish_jobs()?,
            }
        }
        Ok(false)
    }

    fn write_all(&mut self, kind: Kind) -> Result<(), String> {
        let ((snapshot, answers), mut landed) = (self.state().inputs(), Ok(()));
        steps_beside(&snapshot, &answers, kind, |step| {
            landed = landed.clone().and_then(|()| self.land(&step.write));
            self.state().journal.extend(step.milestone.map(Entry::Step));
        });
        landed
    }

    fn nudge_all(&mut self) {
        let world = self.world();
        world.objects.pods.values_mut().for_each(|pod| pod.nudged_at = Some(world.now));
    }

    fn finish_jobs(&mut self) -> Result<(), String> {
        if self.world().record().is_none_or(|record| record.jobs.is_empty()) {
            return Ok(());
        }
        let (snapshot, answers) = self.state().inputs();
        let Some((steps, notes)) = queued_jobs(&snapshot, &answers).filter(|(steps, _)| !steps.is_empty()) else {
            return Ok(());
        };
        self.state().journal.extend(steps.into_iter().map(Entry::Step));
        self.land(&notes)
    }

    fn land(&mut self, write: &WriteOf<M>) -> Result<(), String> {
        let state = self.state();
        let seen = state.world.resource.clone().expect("it has been applied");
        state
            .land(&seen, &Default::default(), write, Arrival::AtOnce)
            .map(drop)
            .map_err(|error| format!("{}: {error}", write.key()))
    }
}
