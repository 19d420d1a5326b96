//! One point in a history: what can happen there, and what comes of it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;
use rackwright_core::api::checks::{JOB_PROGRESS, OLD_SIDE_ACTS};
use rackwright_core::engine::model::{Model, OUTSIDERS, OutsideEvent};
use rackwright_core::internal::{Error, Kind, Operation, Outcome, RECOVERY_NEEDED, Request, Write};
use rackwright_simulator::state::{Mishap, State};
use rackwright_simulator::world::Watched;
use serde_json::Value;

use super::disturbance::{RECOVER, TAKE_OVER};
use super::event::{Edit, Event, Fault};
use super::rest::WAITS;

/// Longer than any timer of a model.
const DATABASE_TICKS: u32 = 30;

#[derive(Clone)]
pub struct Situation<M: Model> {
    pub(super) state: State<M>,
    /// The spec as the user last wrote it.
    pub(super) spec: Arc<Value>,
    pub(super) undo: Option<Undo>,
    /// The faults that have yet to end, each with the fingerprint of what it has frozen.
    pub(super) lasting: BTreeMap<Fault, u64>,
    /// For how many more steps the database's answers stand still.
    pub(super) outdated_for: u8,
    /// How often time has passed since there was last any progress.
    pub(super) waits: usize,
    /// How many volumes have been lost or given up. Founding counts as one, since nothing has a copy yet, and
    /// one with the only copy of a write as two. A client's command counts as one, since it can leave rows with fewer.
    pub(super) losses: u8,
    /// How many there had been when a person last asked for a recovery.
    pub(super) accepted_losses: Option<u8>,
}

/// What taking the last edit back would do.
#[derive(Clone, Hash)]
pub enum Undo {
    Spec(Arc<Value>),
    Operation(&'static str),
}

#[derive(Default)]
pub struct Effect {
    /// Whether it can bear on what happens next.
    pub changed: bool,
    /// The operator wrote, if only a status.
    pub wrote: bool,
    pub attempt: Option<Attempt>,
    /// Set if the operator has just given a member its turn, with all else calm.
    pub outline: Option<u64>,
}

/// A step that the operator tried.
#[derive(Clone)]
pub struct Attempt {
    pub kind: &'static str,
    pub key: String,
}

pub fn digest(feed: impl FnOnce(&mut <FixedState as BuildHasher>::Hasher)) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    feed(&mut hasher);
    hasher.finish()
}

impl<M: Model> Situation<M> {
    pub fn fingerprint(&self) -> u64 {
        let State { world, outdated, in_flight, invariants, .. } = &self.state;
        digest(|hasher| {
            (world, outdated, world.resource.is_none().then_some(&self.spec)).hash(hasher);
            (&self.undo, &self.lasting, self.outdated_for, self.waits, self.losses, self.accepted_losses).hash(hasher);
            invariants.hash_in(world, hasher);
            self.hash_memory(hasher);
            for late in in_flight {
                match &late.write {
                    Write::Apply { object, .. } => object.hash.hash(hasher),
                    Write::Store { record, .. } => record.hash(hasher),
                    Write::Perform { command, .. } => {
                        (format!("{command:?}"), &late.access.addresses, late.ticket).hash(hasher)
                    }
                    write => write.key().hash(hasher),
                }
            }
        })
    }

    fn hash_memory(&self, hasher: &mut impl Hasher) {
        let State { world, memory, stale, .. } = &self.state;
        (memory.reads_live && !stale.is_empty()).hash(hasher);
        for (call, handle) in &memory.calls {
            let is_recorded =
                matches!(call.request, Request::Job(id) if world.record().is_some_and(|it| it.jobs.contains_key(&id)));
            (&call.key, is_recorded, &call.result, call.is_open().then(|| (handle, world.age(call.since))))
                .hash(hasher);
        }
        memory.failures.iter().for_each(|(key, failure)| (key, failure.retry_at > world.now).hash(hasher));
    }

    /// The part of the fingerprint that a motion changes if it changes any. Most change nothing, and this is cheaper.
    fn reach(&self, motion: &Event) -> Option<u64> {
        let world = &self.state.world;
        let kinds = |kinds: &[Watched]| digest(|hasher| kinds.iter().for_each(|it| world.hash_watched(*it, hasher)));
        Some(match motion {
            Event::Collector => (world.bodies.len() + world.objects.pods.len() + world.objects.claims.len()) as u64,
            Event::Controllers => kinds(&[Watched::Pods, Watched::Claims, Watched::StatefulSets, Watched::Operations]),
            Event::Kubelet(pod) => digest(|hasher| world.hash_host(pod, hasher)),
            Event::Database => digest(|hasher| world.database.hash(hasher)),
            Event::Probes => kinds(&[Watched::Pods, Watched::Budgets]),
            Event::Operator => kinds(&[Watched::Resources, Watched::Operations]) ^ digest(|it| self.hash_memory(it)),
            _ => return None,
        })
    }

    /// What happens by itself, if it has anything to do. The operator is last.
    pub fn motions(&self) -> Vec<Event> {
        let kubelets = self.state.world.unsettled_pods().into_iter().map(Event::Kubelet);
        let before = [Event::Collector, Event::Controllers];
        before.into_iter().chain(kubelets).chain([Event::Database, Event::Probes, Event::Operator]).collect()
    }

    /// What happens sooner or later.
    pub fn pending(&self) -> Vec<Event> {
        let may_end = |fault: &&Fault| **fault != Fault::Deletion || self.state.world.resource.is_none();
        let ends = self.lasting.keys().filter(may_end).cloned().map(Event::End);
        (0..self.state.in_flight.len())
            .map(Event::Land)
            .chain(ends)
            .chain(self.intervention())
            .chain(self.recovery())
            .chain(self.old_side())
            .collect()
    }

    fn old_side(&self) -> Option<Event> {
        let world = &self.state.world;
        let told = world.objects.operations.get(TAKE_OVER)?.status.as_ref()?.message.as_ref()?;
        let truth = world.database.truth();
        (told.contains(OLD_SIDE_ACTS.name) && !truth.outsiders.is_disjoint(&truth.up)).then_some(Event::OldSide)
    }

    /// A person who finds that one recovery has not helped tries one more.
    fn recovery(&self) -> Option<Event> {
        let world = &self.state.world;
        let mut earlier = world.objects.operations.values().filter(|operation| operation.spec.kind == RECOVER);
        let may_ask = earlier.clone().count() < 2 && earlier.all(Operation::has_ended);
        (may_ask && world.resource.as_ref()?.status.as_ref()?.is(RECOVERY_NEEDED)).then_some(Event::Recovery)
    }

    /// Status asks for it, or the job is none that the operator knows of.
    fn intervention(&self) -> Option<Event> {
        let world = &self.state.world;
        let member = world.database.jobs()?.hung_members().next()?;
        let waiting = world.resource.as_ref()?.status.as_ref()?.waiting.as_ref();
        let is_asked = waiting.is_some_and(|waiting| waiting.check == JOB_PROGRESS.name);
        let is_known = world.record()?.jobs.values().any(|job| job.member == member);
        (is_asked || !is_known).then(|| Event::Intervention(member.to_owned()))
    }

    pub fn faults(&self) -> Vec<Fault> {
        let world = &self.state.world;
        let pods = world.objects.pods.iter().filter(|(_, pod)| !pod.meta.terminating).map(|(name, _)| name);
        let mut faults = Fault::all(pods, M::CLIENTS.len());
        faults.retain(|fault| match fault {
            Fault::OutdatedAnswers => self.outdated_for == 0,
            Fault::Revert => self.undo.is_some(),
            Fault::Resubmission => self.has_open_task(),
            Fault::JobFailure(pod) | Fault::JobHang(pod) => {
                world.database.jobs().is_some_and(|jobs| jobs.running().any(|(member, ..)| member == pod))
            }
            Fault::StoreOutage => world.roster.errand.is_some() && !world.faults.store_is_down,
            Fault::RecordLoss => world.record().is_some(),
            Fault::OutsiderDeath(at) => {
                !world.roster.outsiders().is_empty() && world.database.truth().up.contains(OUTSIDERS[*at])
            }
            // One that stands still before it has ever served cannot be told from one that is slow to start.
            Fault::Freeze(name) => {
                let pod = &world.objects.pods[name];
                pod.ready && pod.has_been_ready && !world.containers[name].is_frozen
            }
            Fault::Deletion if world.resource.is_none() => false,
            fault => !self.lasting.contains_key(fault),
        });
        faults
    }

    /// An error is a broken promise.
    pub fn apply(&mut self, event: &Event) -> Result<Effect, String> {
        let (before, had_record) = (self.reach(event), self.state.world.record().is_some());
        let had_resource = self.state.world.resource.is_some();
        let mut effect = self.run(event);
        effect.changed = effect.attempt.is_some() || before.is_none() || before != self.reach(event);
        let State { world, in_flight, invariants, outdated, journal, .. } = &mut self.state;
        journal.clear();
        // What was asked of a cluster is not asked of its namesake.
        if had_record && world.record().is_none() && *event != Event::Fault(Fault::RecordLoss) {
            world.requests.clear();
        }
        in_flight.retain(|late| world.admits(&late.seen, &late.write));
        let lags = !in_flight.is_empty() || outdated.is_some();
        let is_news = match event {
            Event::Fault(fault) => fault.mishap().is_none() && *fault != Fault::OutdatedAnswers,
            other => matches!(other, Event::Recovery | Event::Edit(Edit::Cure | Edit::LoseNode | Edit::LoseQuorum)),
        };
        // When a move is called off, the operator's own last write lets the resource go.
        let is_let_go = had_resource && world.resource.is_none();
        invariants.overtaken = lags && (invariants.overtaken || is_news || is_let_go);
        if effect.changed && !matches!(event, Event::Operator | Event::Probes | Event::Controllers) {
            self.state.check_always();
        }
        self.state.verdict().map(|()| effect)
    }

    fn run(&mut self, event: &Event) -> Effect {
        let world = &mut self.state.world;
        match event {
            Event::Operator => return self.run_operator(None),
            Event::Fault(fault) if fault.mishap().is_some() => return self.run_operator(fault.mishap()),
            Event::Collector => self.collect_garbage(),
            Event::Controllers => {
                world.run_resizer();
                world.run_stateful_sets();
                world.attend_strays();
            }
            Event::Kubelet(pod) => world.run_kubelet(pod),
            Event::Database => self.run_database(),
            Event::Probes => {
                world.probe();
                world.run_budgets();
            }
            Event::Wait => {
                world.now += WAITS[self.waits];
                self.waits += 1;
                (self.state.outdated, self.outdated_for) = (None, 0);
            }
            Event::Land(at) => {
                self.state.arrive(*at);
                self.waits = 0;
            }
            Event::Intervention(pod) => {
                world.delete(Kind::Pod, pod);
                self.waits = 0;
            }
            Event::OldSide => {
                world.database.befall_outsiders(OutsideEvent::Delete);
                self.waits = 0;
            }
            Event::Recovery => self.ask_for_recovery(),
            Event::Edit(edit) => self.edit(*edit),
            Event::Fault(fault) => self.begin(fault),
            Event::End(fault) => self.end(fault),
        }
        Effect::default()
    }

    fn run_operator(&mut self, mishap: Option<Mishap>) -> Effect {
        let holder = |state: &State<M>| Some(state.world.record()?.slot.as_ref()?.member.clone());
        let endings = |state: &State<M>| {
            let record = state.world.record()?;
            let stopping = record.jobs.values().filter(|job| job.stop.is_some()).count();
            Some((record.last_attempt.clone(), stopping)).filter(|it| *it != (None, 0))
        };
        // A move notes when a pause of its own begins.
        let notes =
            |state: &State<M>| state.world.record().filter(|it| it.outside.is_some()).map(|it| it.notes.clone());
        let (last_holder, last_endings, last_notes) = (holder(&self.state), endings(&self.state), notes(&self.state));
        // A cache that is not stale says what a live read says, so that look is spared.
        self.state.memory.reads_live |= self.state.stale.is_empty();
        // A write to the resource conflicts with the status of its own pass, and is planned again at once.
        let mut passes = (0..3).map(|_| self.state.pass(mishap));
        let last = passes.find(|(outcome, trace)| {
            trace.crashed
                || !matches!(outcome, Err(Error::Outdated) | Ok(Outcome::Acted { result: Err(Error::Outdated), .. }))
        });
        let Some((Ok(Outcome::Acted { key, milestone, .. }), _)) = last else {
            self.state.note(last.as_ref().map(drop).ok_or_else(|| "every pass meets a conflict".to_owned()));
            return Effect { wrote: last.is_some_and(|(_, trace)| trace.wrote), ..Effect::default() };
        };
        let action = milestone.map(|milestone| milestone.action);
        if action.is_some_and(|action| action != "Command") || mishap == Some(Mishap::HungCommand) {
            self.waits = 0;
        } else if mishap.is_some() || endings(&self.state) != last_endings || notes(&self.state) != last_notes {
            // However late a mishap strikes, an attempt ends or a job is stopped, the pause after it gets its time.
            self.waits = self.waits.min(WAITS.len() - 1);
        }
        self.outdated_for = self.outdated_for.saturating_sub(1);
        self.state.outdated.take_if(|_| self.outdated_for == 0);
        let unnamed = || match key.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["apply", "ConfigMap"] => "Record",
            ["annotate", _] => "Nudge",
            _ => "Object",
        };
        let attempt = Some(Attempt { kind: action.unwrap_or_else(unnamed), key });
        let is_new_turn = holder(&self.state).is_some_and(|member| Some(member) != last_holder);
        let outline = if is_new_turn { self.outline() } else { None };
        Effect { changed: true, wrote: true, attempt, outline }
    }

    fn run_database(&mut self) {
        let world = &mut self.state.world;
        let inwardly = |database: &M| digest(|hasher| database.hash(hasher));
        let (start, mut seen) = (world.database.clone(), None);
        let mut last = inwardly(&start);
        for _ in 0..DATABASE_TICKS {
            world.run_database();
            let now = inwardly(&world.database);
            if now == last {
                break;
            }
            let access = world.full_access();
            let outwardly = |database: &M| digest(|hasher| (database.observe(&access), database.truth()).hash(hasher));
            if *seen.get_or_insert_with(|| outwardly(&start)) != outwardly(&world.database) {
                break;
            }
            last = now;
        }
    }
}
