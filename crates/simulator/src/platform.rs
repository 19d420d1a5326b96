//! What one real pass of the operator meets in the simulated world, with what can go wrong with its reads and writes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use rackwright_core::Database;
use rackwright_core::api::Quantity;
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{
    BackupWrite, Claim, ClusterStatus, Error, Event, Expansion, Installation, LauncherReport, Memo, Objects,
    OperationWrite, Platform, Record, Resource, Source, Write,
};
use rackwright_core::stored::SecretData;
use rackwright_core::view::{Access, Performed};

use crate::calls::{self, Arrival, Handle};
use crate::state::{Entry, Mishap, State, Trace, WriteOf};

pub struct Simulated<'a, M: Model> {
    scene: Mutex<(&'a mut State<M>, Trace)>,
    installation: Installation,
    memo: Arc<Memo>,
    mishap: Option<Mishap>,
}

impl<'a, M: Model> Simulated<'a, M> {
    pub fn new(state: &'a mut State<M>, mishap: Option<Mishap>) -> Self {
        let (installation, memo) = (state.installation.clone(), state.memo.clone());
        Self { installation, memo, mishap, scene: Mutex::new((state, Trace::default())) }
    }

    pub fn into_trace(self) -> Trace {
        self.scene.into_inner().expect("a panic ends the simulation").1
    }

    fn scene(&self) -> MutexGuard<'_, (&'a mut State<M>, Trace)> {
        self.scene.lock().expect("a panic ends the simulation")
    }

    /// A dead operator writes nothing more.
    fn attempt<T>(&self, is_step: bool, write: impl FnOnce(&mut State<M>) -> Result<T, Error>) -> Result<T, Error> {
        let (state, trace) = &mut *self.scene();
        if trace.crashed {
            return Err(Error::Outdated);
        }
        let written = write(state)?;
        trace.wrote = true;
        trace.crashed = match self.mishap {
            Some(Mishap::CrashAfterAnyWrite) => !state.repeated_command,
            mishap => is_step && mishap == Some(Mishap::CrashAfterStep),
        };
        Ok(written)
    }

    fn step(&self, resource: &Resource, access: &Access, write: &WriteOf<M>) -> Result<Option<Handle>, Error> {
        let (timed_out, is_command) =
            (Err(Error::Failed("timed out".to_owned())), matches!(write, Write::Perform { .. }));
        match self.mishap {
            Some(Mishap::Late | Mishap::Rival) => {
                self.scene().0.dispatch(resource, access, write, false);
                return timed_out;
            }
            Some(Mishap::SlowCommand) if is_command => {
                return Ok(self.scene().0.dispatch(resource, access, write, true).map(Handle::OnItsWay));
            }
            Some(Mishap::HungCommand) if is_command => return Ok(Some(Handle::Hung)),
            _ => {}
        }
        let handle = self.attempt(true, |state| {
            // A command that leaves no trace is sent until the operator lives to note it, so it dies once after each.
            state.repeated_command =
                self.mishap == Some(Mishap::CrashAfterAnyWrite) && is_command && !state.interrupted.insert(write.key());
            state.land(resource, access, write, Arrival::AtOnce)
        })?;
        if self.mishap == Some(Mishap::FalseFailure) { timed_out } else { Ok(handle) }
    }
}

impl<M: Model> Platform<M::Engine> for Simulated<'_, M> {
    type Call = Handle;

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
        state.stale.iter().filter(|_| source == Source::Cache).for_each(|(kind, old)| kind.restore(&mut view, old));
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

    async fn is_volume_gone(&self, claim: &Claim) -> Option<bool> {
        Some(self.scene().0.world.faults.stranded.contains(&claim.meta.uid))
    }

    async fn ask_for_record(&self, address: &str, _bundle: &SecretData) -> Option<Record> {
        self.scene().0.world.ask_for_record(address)
    }

    async fn ask_launcher(&self, address: &str, _bundle: &SecretData) -> Option<LauncherReport> {
        self.scene().0.world.ask_launcher(address)
    }

    async fn observe(&self, access: &Access) -> <M::Engine as Database>::Facts {
        let State { world, outdated, .. } = &*self.scene().0;
        if world.faults.mute {
            Default::default()
        } else {
            outdated.as_deref().unwrap_or(&world.database).observe(access)
        }
    }

    async fn write(&self, resource: &Resource, access: &Access, write: &WriteOf<M>) -> Result<Option<Handle>, Error> {
        match (self.step(resource, access, write), write) {
            (Err(error @ Error::Failed(_)), Write::Perform { .. }) => Ok(Some(calls::failure(&error))),
            (written, _) => written,
        }
    }

    fn reply(&self, handle: &mut Handle) -> Option<Result<Performed, String>> {
        self.scene().0.reply(handle)
    }

    async fn write_status(&self, resource: &Resource, status: &ClusterStatus) -> Result<(), Error> {
        self.attempt(false, |state| {
            let verdict = if state.is_checked { state.invariants.of_status(&state.world, status) } else { Ok(()) };
            state.note(verdict);
            state.world.write_status(resource, status)
        })
    }

    async fn write_operation(&self, write: &OperationWrite) -> Result<(), Error> {
        self.attempt(false, |state| {
            state.note(state.invariants.of_operation(&state.world, write));
            state.world.write_operation(write)
        })
    }

    async fn write_backup(&self, write: &BackupWrite) -> Result<(), Error> {
        self.attempt(false, |state| {
            let written = state.world.write_backup(write);
            state.note(state.world.store.check());
            written
        })
    }

    async fn publish(&self, _resource: &Resource, event: Event) {
        if event.warning {
            self.scene().0.journal.push(Entry::Warning(event));
        }
    }
}
