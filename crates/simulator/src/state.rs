//! All of a simulation at one moment: the world, the operator, and what is on its way between them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::executor::block_on;
use rackwright_core::Database;
use rackwright_core::Engine;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{
    Answers, Error, Event, Installation, Kind, Memo, Memory, Milestone, Objects, Outcome, Resource, Snapshot, Write,
    run_pass,
};
use rackwright_core::view::Access;

use crate::calls::{Arrival, Handle};
use crate::invariants::Invariants;
use crate::platform::Simulated;
use crate::world::{CLUSTER_DOMAIN, Watched, World};

/// All that Kubernetes had at one moment.
pub type View = Arc<(Option<Resource>, Objects)>;

pub type WriteOf<M> = Write<<<M as Model>::Engine as Database>::Command>;

#[derive(Clone, Debug)]
pub enum Entry {
    Step(Milestone),
    Warning(Event),
}

/// What befalls one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// The operator dies after the pass's first write, which may be a status.
    CrashAfterAnyWrite,
    CrashAfterStep,
    /// The step lands, and is reported to have failed.
    FalseFailure,
    /// The step is reported to have failed, and is still on its way.
    Late,
    /// The pass is that of a second operator, whose step is still on its way.
    Rival,
    /// The command is on its way for longer than its pass lasts, and its result follows it.
    SlowCommand,
    /// The command never arrives, and its call never ends.
    HungCommand,
}

/// A step that is on its way.
pub struct InFlight<M: Model> {
    pub seen: Resource,
    pub access: Access,
    pub write: WriteOf<M>,
    /// What its call knows it by, if it has one that is open.
    pub ticket: Option<u8>,
}

/// What happened in a pass.
#[derive(Default)]
pub struct Trace {
    pub wrote: bool,
    pub crashed: bool,
}

#[derive(Clone)]
pub struct State<M: Model> {
    pub world: World<M>,
    pub installation: Installation,
    pub memory: Memory<Handle>,
    pub memo: Arc<Memo>,
    /// The operator's caches that are stuck, with what they show.
    pub stale: BTreeMap<Watched, View>,
    /// The database as it answers, while its answers lag behind it.
    pub outdated: Option<Arc<M>>,
    pub in_flight: Vec<Arc<InFlight<M>>>,
    pub journal: Vec<Entry>,
    pub invariants: Invariants,
    /// Whether the promises are checked, which takes a large cluster longer than all else.
    pub is_checked: bool,
    violation: Option<String>,
    /// The commands after which the operator has died.
    pub(crate) interrupted: BTreeSet<String>,
    /// The last step was such a command, sent again.
    pub(crate) repeated_command: bool,
}

fn installation() -> Installation {
    Installation {
        launcher_image: "rackwright".to_owned(),
        namespace: "rackwright-system".to_owned(),
        repository: None,
        cluster_domain: CLUSTER_DOMAIN.to_owned(),
        platform_assigns_user: false,
    }
}

impl<M: Model> State<M> {
    pub fn new(name: &str, namespace: &str) -> Self {
        Self {
            world: World::new(name, namespace),
            installation: installation(),
            memory: Memory::default(),
            memo: Arc::default(),
            stale: BTreeMap::new(),
            outdated: None,
            in_flight: Vec::new(),
            journal: Vec::new(),
            invariants: Invariants::default(),
            is_checked: true,
            violation: None,
            interrupted: BTreeSet::new(),
            repeated_command: false,
        }
    }

    pub fn view(&self) -> View {
        Arc::new((self.world.resource.clone(), self.world.objects.clone()))
    }

    /// What a pass would plan on, if nothing were in its way.
    pub fn inputs(&self) -> (Snapshot, Answers<M::Engine>) {
        let world = &self.world;
        let access = Access { roster: world.roster.clone(), disrupting: true, ..world.full_access() };
        let reports = access.addresses.iter().filter_map(|(name, at)| Some((name.clone(), world.ask_launcher(at)?)));
        let snapshot = Snapshot {
            now: world.now,
            installation: self.installation.clone(),
            resource: world.resource.clone().expect("it has been applied"),
            objects: world.objects.clone(),
            failures: self.memory.failures.clone(),
            calls: self.memory.calls.iter().map(|(call, _)| call.clone()).collect(),
            remembers_from: self.memory.since.unwrap_or(world.now),
            memo: self.memo.clone(),
        };
        (snapshot, Answers { launchers: reports.collect(), facts: world.database.observe(&access) })
    }

    pub fn pass(&mut self, mishap: Option<Mishap>) -> (Result<Outcome, Error>, Trace) {
        let is_rival = mishap == Some(Mishap::Rival);
        let mut memory = if is_rival { Memory::default() } else { std::mem::take(&mut self.memory) };
        if self.is_checked {
            self.invariants.before_pass(&self.world);
        }
        let platform = Simulated::new(self, mishap);
        let outcome = block_on(run_pass(&platform, &mut memory));
        let trace = platform.into_trace();
        if !is_rival && !trace.crashed {
            self.memory = memory;
        }
        self.drop_unclaimed_results();
        (outcome, trace)
    }

    /// Carries a step out, and checks it against the truth.
    pub fn land(
        &mut self,
        seen: &Resource,
        access: &Access,
        write: &WriteOf<M>,
        arrival: Arrival,
    ) -> Result<Option<Handle>, Error> {
        self.world.admits(seen, write).then_some(()).ok_or(Error::Outdated)?;
        if !self.is_checked {
            return self.world.write(access, write).map(|reply| self.handle_of(write, reply));
        }
        if !matches!(write, Write::Delete { kind: Kind::Pod, name, .. } if self.has_returned_unseen(name)) {
            let verdict = self.invariants.before_write(&self.world, write, arrival);
            self.note(verdict);
        }
        let before = matches!(write, Write::Perform { .. }).then(|| self.world.database.truth());
        let result = self.world.write(access, write).map(|reply| self.handle_of(write, reply));
        if let Some(before) = before {
            let verdict = self.invariants.after_command(&self.world, &before, &self.world.database.truth());
            self.note(verdict);
        }
        if let (Write::Perform { command, .. }, Ok(_)) = (write, &result) {
            self.invariants.after_sending(&self.world, M::Engine::JOBS.member(command));
        }
        self.check_always();
        result
    }

    /// It was down when the database last answered, and Kubernetes still says so. No operator could know better.
    fn has_returned_unseen(&self, member: &str) -> bool {
        let was_down = self.outdated.as_ref().is_some_and(|database| !database.truth().up.contains(member));
        was_down && self.world.objects.pods.get(member).is_some_and(|pod| !pod.ready)
    }

    pub fn tick(&mut self) {
        self.world.tick();
        self.check_always();
    }

    pub fn check_always(&mut self) {
        let verdict = if self.is_checked { self.invariants.always(&self.world) } else { Ok(()) };
        self.note(verdict);
    }

    pub fn note(&mut self, verdict: Result<(), String>) {
        self.violation = self.violation.take().or(verdict.err());
    }

    /// The first violation since this was last asked.
    pub fn verdict(&mut self) -> Result<(), String> {
        self.violation.take().map_or(Ok(()), Err)
    }
}
