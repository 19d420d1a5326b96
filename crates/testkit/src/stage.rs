//! One real pass of the operator on the simulated world, with what can go wrong with its reads and writes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use futures::executor::block_on;
use jiff::Timestamp;
use rackwright_core::Engine;
use rackwright_core::api::{ClusterStatus, Quantity};
use rackwright_core::memo::Memo;
use rackwright_core::model::Model;
use rackwright_core::observation::Access;
use rackwright_core::pass::{self, Error, Memory, Outcome, Platform, Source};
use rackwright_core::roster::LauncherReport;
use rackwright_core::secrets::SecretData;
use rackwright_core::snapshot::{Expansion, Installation, Objects, Resource};
use rackwright_core::step::{Event, Kind, Milestone, OperationWrite, Write, command_id};

use crate::invariants::{self, Invariants};
use crate::world::{Shelf, World};

/// All that Kubernetes had at one moment.
pub type View = Arc<(Option<Resource>, Objects)>;

type WriteOf<M> = Write<<<M as Model>::Engine as Engine>::Command>;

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
}

/// A step that is on its way.
pub struct InFlight<M: Model> {
    pub seen: Resource,
    pub access: Access,
    pub write: WriteOf<M>,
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
    pub memory: Memory,
    pub memo: Arc<Memo>,
    /// The operator's caches that are stuck, with what they show.
    pub stale: BTreeMap<Shelf, View>,
    /// The database as it answers, while its answers lag behind it.
    pub outdated: Option<Arc<M>>,
    pub in_flight: Vec<Arc<InFlight<M>>>,
    pub journal: Vec<Entry>,
    pub invariants: Invariants,
    violation: Option<String>,
    /// The commands after which the operator has died.
    interrupted: BTreeSet<String>,
    /// The last step was such a command, sent again.
    repeated_command: bool,
}

pub fn installation() -> Installation {
    Installation {
        launcher_image: "rackwright".to_owned(),
        repository: None,
        cluster_domain: "cluster.local".to_owned(),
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
            violation: None,
            interrupted: BTreeSet::new(),
            repeated_command: false,
        }
    }

    pub fn view(&self) -> View {
        Arc::new((self.world.resource.clone(), self.world.objects.clone()))
    }

    pub fn pass(&mut self, mishap: Option<Mishap>) -> (Result<Outcome, Error>, Trace) {
        let is_rival = mishap == Some(Mishap::Rival);
        let mut memory = if is_rival { Memory::default() } else { std::mem::take(&mut self.memory) };
        let stage = Stage {
            installation: self.installation.clone(),
            memo: self.memo.clone(),
            mishap,
            scene: Mutex::new((self, Trace::default())),
        };
        let outcome = block_on(pass::run(&stage, &mut memory));
        let (_, trace) = stage.scene.into_inner().expect("a panic ends the simulation");
        if !is_rival && !trace.crashed {
            self.memory = memory;
        }
        (outcome, trace)
    }

    /// Carries a step out, and checks it against the truth.
    pub fn land(&mut self, seen: &Resource, access: &Access, write: &WriteOf<M>) -> Result<(), Error> {
        self.world.admits(seen, write).then_some(()).ok_or(Error::Outdated)?;
        if !matches!(write, Write::Delete { kind: Kind::Pod, name, .. } if self.has_returned_unseen(name)) {
            let verdict = self.invariants.before_write(&self.world, write);
            self.note(verdict);
        }
        let before = matches!(write, Write::Perform(_)).then(|| self.world.database.truth());
        let result = self.world.write(access, write);
        if let Some(before) = before {
            let verdict = self.invariants.after_command(&self.world, &before, &self.world.database.truth());
            self.note(verdict);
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
        let verdict = self.invariants.always(&self.world);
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

struct Stage<'a, M: Model> {
    scene: Mutex<(&'a mut State<M>, Trace)>,
    installation: Installation,
    memo: Arc<Memo>,
    mishap: Option<Mishap>,
}

impl<'a, M: Model> Stage<'a, M> {
    fn scene(&self) -> MutexGuard<'_, (&'a mut State<M>, Trace)> {
        self.scene.lock().expect("a panic ends the simulation")
    }

    /// A dead operator writes nothing more.
    fn attempt(&self, is_step: bool, write: impl FnOnce(&mut State<M>) -> Result<(), Error>) -> Result<(), Error> {
        let (state, trace) = &mut *self.scene();
        if trace.crashed {
            return Err(Error::Outdated);
        }
        write(state)?;
        trace.wrote = true;
        trace.crashed = match self.mishap {
            Some(Mishap::CrashAfterAnyWrite) => !state.repeated_command,
            mishap => is_step && mishap == Some(Mishap::CrashAfterStep),
        };
        Ok(())
    }
}

impl<M: Model> Platform<M::Engine> for Stage<'_, M> {
    fn now(&self) -> Timestamp {
        self.scene().0.world.now
    }

    fn installation(&self) -> &Installation {
        &self.installation
    }

    fn memo(&self) -> &Arc<Memo> {
        &self.memo
    }

    async fn read(&self, source: Source) -> Result<Option<(Resource, Objects)>, Error> {
        let state = &self.scene().0;
        let mut view = (state.world.resource.clone(), state.world.objects.clone());
        state.stale.iter().filter(|_| source == Source::Cache).for_each(|(shelf, old)| shelf.restore(&mut view, old));
        Ok(view.0.map(|resource| (resource, view.1)))
    }

    async fn read_secrets(
        &self,
        _source: Source,
        names: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, SecretData>, Error> {
        let world = &self.scene().0.world;
        Ok(names.iter().filter_map(|name| Some((name.clone(), world.user_secrets.get(name)?.clone()))).collect())
    }

    async fn try_expansion(&self, _claim: &str, _size: &Quantity) -> Expansion {
        self.scene().0.world.try_expansion()
    }

    async fn ask_launcher(&self, address: &str, _bundle: &SecretData) -> Option<LauncherReport> {
        self.scene().0.world.ask_launcher(address)
    }

    async fn observe(&self, access: &Access) -> <M::Engine as Engine>::Facts {
        let State { world, outdated, .. } = &*self.scene().0;
        if world.faults.mute {
            Default::default()
        } else {
            outdated.as_deref().unwrap_or(&world.database).observe(access)
        }
    }

    async fn write(&self, resource: &Resource, access: &Access, write: &WriteOf<M>) -> Result<(), Error> {
        let timed_out = || Err(Error::Failed("timed out".to_owned()));
        if let Some(Mishap::Late | Mishap::Rival) = self.mishap {
            let state = &mut self.scene().0;
            // It must have been right when it was sent, whatever befalls the cluster before it lands.
            let verdict = state.invariants.clone().before_write(&state.world, write);
            state.note(verdict);
            state.in_flight.push(Arc::new(InFlight {
                seen: resource.clone(),
                access: access.clone(),
                write: write.clone(),
            }));
            return timed_out();
        }
        self.attempt(true, |state| {
            // A command that leaves no trace is sent until the operator lives to note it, so it dies once after each.
            state.repeated_command = self.mishap == Some(Mishap::CrashAfterAnyWrite)
                && matches!(write, Write::Perform(command) if !state.interrupted.insert(command_id(command)));
            state.land(resource, access, write)
        })?;
        if self.mishap == Some(Mishap::FalseFailure) { timed_out() } else { Ok(()) }
    }

    async fn write_status(&self, resource: &Resource, status: &ClusterStatus) -> Result<(), Error> {
        self.attempt(false, |state| {
            let verdict = state.invariants.of_status(&state.world, status);
            state.note(verdict);
            state.world.write_status(resource, status)
        })
    }

    async fn write_operation(&self, write: &OperationWrite) -> Result<(), Error> {
        self.attempt(false, |state| {
            state.note(invariants::of_operation(&state.world, write));
            state.world.write_operation(write)
        })
    }

    async fn publish(&self, _resource: &Resource, event: Event) {
        if event.warning {
            self.scene().0.journal.push(Entry::Warning(event));
        }
    }
}
