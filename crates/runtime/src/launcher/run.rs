//! Waits for a permit, prepares the server's files, and runs it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use rackwright_core::Engine;
use rackwright_core::engine::{LAUNCHER_DIRECTORY, Launch, PRIVATE_DIRECTORY, Setup, Start};
use rackwright_core::internal::{LOG_DIRECTORY, Permit, Prepared, live_note, permit};
use rackwright_core::stored::{Seat, Stamp};
use rustix::fs::Mode;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::sync::{oneshot, watch};
use tracing::{info, warn};

use super::container::ThisContainer;
use super::duties::Worker;
use super::error::{Error, failed_to};
use super::log_volume::LogVolume;
use super::mounted::Mounted;
pub(crate) use super::state::{Identity, State};
use super::volume::Volume;
use super::{copies, errands, last_words, lookout, mounted, ports, record_copy, report, safety_copy, setup};
use crate::signals::Termination;

const AGENTS_DIRECTORY: &str = "/agents";
const PERMIT_POLL: Duration = Duration::from_millis(200);
const REFRESH_POLL: Duration = Duration::from_millis(500);
const MOUNTS_INTERVAL: Duration = Duration::from_secs(10);
const TIDYING_INTERVAL: Duration = Duration::from_secs(60);
/// A child of the server's can keep its output open.
const OUTPUT_DEADLINE: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Copies this executable, and the named agents, to where the database's container finds them.
pub fn install(agents: &[String]) -> Result<(), Error> {
    let executable = std::env::current_exe().map_err(failed_to("find this executable"))?;
    let agents = agents.iter().map(|agent| (Path::new(AGENTS_DIRECTORY).join(agent), agent.as_str()));
    for (source, name) in agents.chain([(executable, "rackwright")]) {
        let target = Path::new(LAUNCHER_DIRECTORY).join(name);
        fs::copy(&source, &target).map_err(failed_to(format!("copy {} to {}", source.display(), target.display())))?;
    }
    Ok(())
}

/// Waits for a permit, runs the server and ends as it does.
pub async fn run<E: Engine>(identity: Identity) -> Result<ExitCode, Error> {
    launch::<E>(identity).await.inspect_err(|error| last_words::leave(&error.with_causes()))
}

async fn launch<E: Engine>(identity: Identity) -> Result<ExitCode, Error> {
    crate::cryptography::install();
    let mut termination = Termination::listen().map_err(failed_to("listen for signals"))?;
    // As the official images' scripts do, so that another user of the volume's group can take the files over.
    rustix::process::umask(Mode::WOTH);
    let (volume, settings) = (Volume::at(E::INFO.pod.volume_path), mounted::settings()?);
    let log_folder = E::INFO.pod.log_folder.filter(|_| settings.has_log_volume);
    let log = log_folder.map(|folder| LogVolume { root: LOG_DIRECTORY.into(), link: volume.current().join(folder) });
    if !settings.copied_folders.is_empty() {
        let list = std::env::temp_dir().join(format!("rackwright-copies-{}", identity.uid));
        copies::reset(&settings.copied_folders, &list).map_err(failed_to("reset the copies of the image's folders"))?;
    }
    let state = watch::Sender::new(State::idle(stamp_of(&volume, log.as_ref())?, record_copy::serial(&volume)));
    let errand = errands::Report::default();
    let sight = lookout::Sight::default();
    let report = report::maker::<E>(&identity, state.subscribe(), errand.subscribe(), sight.subscribe())?;
    ports::answer::<E>(&identity, report.clone(), state.subscribe(), sight.subscribe()).await?;
    info!(volume = state.borrow().stamp.volume, "looking for a permit; the cluster's status says what holds one back");
    let launcher = Launcher { identity, volume, log, private: Volume::at(PRIVATE_DIRECTORY), state };
    let worker = Worker { identity: &launcher.identity, volume: &launcher.volume };
    let mut errands = pin!(errands::attend::<E>(&worker, &launcher.state, &errand));
    let (launch, mounted) = tokio::select! {
        prepared = launcher.prepare::<E>() => prepared?,
        never = &mut errands => match never {},
        () = termination.requested() => return Ok(ExitCode::SUCCESS),
    };
    ports::open_tunnels(&launcher.identity, &launch.tunnels).await?;
    if let Some(port) = launch.plaintext_port {
        ports::take_plaintext(&launcher.identity, port).await?;
    }
    if let Some(port) = launch.metrics_port {
        ports::serve_metrics::<E>(&launcher.identity, port).await?;
    }
    tokio::select! {
        ended = supervise(&launch, &launcher.volume, &mut termination) => ended,
        never = launcher.keep_files_current::<E>(mounted) => match never {},
        never = keep_mounts_current(&launch) => match never {},
        never = errands => match never {},
        never = keep_tidy::<E>(&launcher.volume) => match never {},
        never = record_copy::keep(&launcher.volume, &launcher.state) => match never {},
        never = lookout::keep::<E>(&launcher.identity.name, report, &sight) => match never {},
    }
}

fn stamp_of(volume: &Volume, log: Option<&LogVolume>) -> Result<Stamp, Error> {
    Ok(log.into_iter().fold(volume.stamp()?, |stamp, log| log.judge(stamp)))
}

struct Launcher {
    identity: Identity,
    volume: Volume,
    log: Option<LogVolume>,
    private: Volume,
    state: watch::Sender<State>,
}

impl Launcher {
    /// Waits for a permit, and does all that comes before the server's start.
    async fn prepare<E: Engine>(&self) -> Result<(Launch, Mounted), Error> {
        loop {
            // Read each time, so that a disk that is wiped during the wait loses its identity too.
            let stamp = stamp_of(&self.volume, self.log.as_ref())?;
            if stamp != self.state.borrow().stamp {
                self.state.send_replace(State::idle(stamp.clone(), record_copy::serial(&self.volume)));
            }
            let mounted = Mounted::read()?;
            match permit::<E>(&mounted.roster, &self.identity.name, &stamp) {
                None => tokio::time::sleep(PERMIT_POLL).await,
                Some(Permit::SetAside) => {
                    info!(folder = %self.volume.set_aside(&stamp)?.display(), "set the old data aside")
                }
                Some(Permit::Prepare(seat)) => {
                    self.stand_by::<E>(&stamp, &mounted, seat).await?;
                    tokio::time::sleep(PERMIT_POLL).await;
                }
                Some(Permit::Start(seat)) => {
                    info!(state = ?seat.state, id = seat.id, "starting the server");
                    self.log
                        .iter()
                        .try_for_each(|log| log.attach(&stamp))
                        .map_err(failed_to("open the volume of the log"))?;
                    let launch = self.launch::<E>(&stamp, &mounted, seat)?;
                    let recovery = mounted.roster.part_of(&stamp).map(|(id, _)| id.to_owned());
                    if let Some(id) = &recovery {
                        safety_copy::make(&self.volume, id, E::RECOVERY.immutable_folders()).await?;
                        self.state.send_modify(|state| {
                            state.prepared = Some(Prepared { id: id.clone(), standing: Vec::new() })
                        });
                    }
                    self.private.clear()?;
                    self.write(&launch.files)?;
                    self.state.send_modify(|state| state.address.clone_from(&seat.address));
                    self.put_in_place::<E>(&launch, stamp, &mounted, seat)?;
                    record_copy::save(&self.volume, &self.state);
                    self.state.send_modify(|state| state.bundle = mounted.bundle.edition());
                    setup::run(&launch).await?;
                    if recovery.is_some() {
                        let stamp = self.volume.save(Stamp { recovered: recovery, ..self.volume.stamp()? })?;
                        self.state.send_modify(|state| state.stamp = stamp);
                    }
                    return Ok((launch, mounted));
                }
            }
        }
    }

    /// Sets a copy of the files aside and finds out how new they are, once for each recovery.
    async fn stand_by<E: Engine>(&self, stamp: &Stamp, mounted: &Mounted, seat: &Seat) -> Result<(), Error> {
        let is_new = |id: &&str| self.state.borrow().prepared.as_ref().is_none_or(|prepared| prepared.id != *id);
        let Some(id) = mounted.roster.part_of(stamp).map(|(id, _)| id).filter(is_new) else { return Ok(()) };
        safety_copy::make(&self.volume, id, E::RECOVERY.immutable_folders()).await?;
        let launch = self.launch::<E>(stamp, mounted, seat)?;
        let private =
            launch.files.iter().chain(&launch.live_files).filter(|(path, _)| path.starts_with(PRIVATE_DIRECTORY));
        self.private.clear()?;
        self.write(&private.map(|(path, text)| (path.clone(), text.clone())).collect())?;
        let standing = E::RECOVERY.standing(&setup::run(&launch).await?);
        self.state.send_modify(|state| state.prepared = Some(Prepared { id: id.to_owned(), standing }));
        Ok(())
    }

    /// A failure here must not end a running server. The operator sees that the files are not current.
    async fn keep_files_current<E: Engine>(&self, mut written: Mounted) -> Infallible {
        let mut refreshed = None;
        loop {
            tokio::time::sleep(REFRESH_POLL).await;
            let editions = mounted::editions();
            if editions.is_some() && editions == refreshed {
                continue;
            }
            match self.refresh::<E>(&mut written).await {
                Ok(()) => refreshed = editions,
                Err(error) => {
                    warn!(?error, "failed to refresh the server's files");
                    tokio::time::sleep(AFTER_FAILURE).await;
                }
            }
        }
    }

    async fn refresh<E: Engine>(&self, written: &mut Mounted) -> Result<(), Error> {
        let (stamp, mounted) = (self.state.borrow().stamp.clone(), Mounted::read()?);
        if let Some(Permit::Start(seat)) = permit::<E>(&mounted.roster, &self.identity.name, &stamp)
            && mounted != *written
        {
            self.put_in_place::<E>(&self.launch::<E>(&stamp, &mounted, seat)?, stamp, &mounted, seat)?;
            let edition = mounted.bundle.edition();
            if edition != self.state.borrow().bundle {
                // Until the reload ends, the server may have either.
                self.state.send_modify(|state| state.bundle = None);
                E::reload(&mounted.bundle).await.map_err(Error::Engine)?;
                self.state.send_modify(|state| state.bundle = edition);
            }
        }
        *written = mounted;
        Ok(())
    }

    fn launch<E: Engine>(&self, stamp: &Stamp, mounted: &Mounted, seat: &Seat) -> Result<Launch, Error> {
        let no_administrator = || Error::Engine("the bundle has no administrator".to_owned());
        let mut settings = mounted::settings()?;
        settings.fill_in(|name| std::env::var(name).ok()).map_err(Error::Engine)?;
        let launch = E::launch(&Start {
            seat,
            stamp,
            roster: &mounted.roster,
            settings: &settings,
            credentials: &mounted.bundle.credentials().ok_or_else(no_administrator)?,
            secrets: &mounted.bundle,
            address: &self.identity.address.to_string(),
            directory: &self.volume.current().to_string_lossy(),
            container: &ThisContainer,
        });
        launch.map_err(Error::Engine)
    }

    /// Writes the live files, and from then on reports the note that they were made from.
    fn put_in_place<E: Engine>(
        &self,
        launch: &Launch,
        stamp: Stamp,
        mounted: &Mounted,
        seat: &Seat,
    ) -> Result<(), Error> {
        self.write(&launch.live_files)?;
        let (stamp, note) = (self.volume.mark_used(stamp)?, live_note::<E>(&mounted.roster).map(str::to_owned));
        self.state.send_modify(|state| (state.stamp, state.seat, state.live_note) = (stamp, Some(seat.clone()), note));
        Ok(())
    }

    /// Servers reload a file when it is touched, so one that is right already is left alone.
    fn write(&self, files: &BTreeMap<String, String>) -> Result<(), Error> {
        let mut changed = files.iter().filter(|(path, text)| fs::read_to_string(path).ok().as_ref() != Some(text));
        changed.try_for_each(|(path, text)| {
            if path.starts_with(PRIVATE_DIRECTORY) { &self.private } else { &self.volume }.write(Path::new(path), text)
        })
    }
}

async fn keep_mounts_current(launch: &Launch) -> Infallible {
    loop {
        tokio::time::sleep(MOUNTS_INTERVAL).await;
        for step in &launch.setup {
            if let Setup::CopyMissing { from, to } = step
                && let Err(error) = copies::refresh_mounted(Path::new(from), Path::new(to))
            {
                warn!(?error, from, "failed to copy what is mounted");
            }
        }
    }
}

async fn keep_tidy<E: Engine>(volume: &Volume) -> Infallible {
    loop {
        tokio::time::sleep(TIDYING_INTERVAL).await;
        let directory = volume.current();
        let tidied = tokio::task::spawn_blocking(move || E::UPKEEP.tidy_volume(&directory)).await;
        if let Err(error) = tidied.unwrap_or_else(|panic| Err(panic.into())) {
            warn!(?error, "failed to tidy the volume");
        }
    }
}

async fn supervise(launch: &Launch, volume: &Volume, termination: &mut Termination) -> Result<ExitCode, Error> {
    let spawn = || -> io::Result<_> {
        let (output, input) = io::pipe()?;
        let mut command = Command::new(&launch.program);
        command.args(&launch.arguments).envs(&launch.environment).current_dir(volume.current());
        Ok((command.stdout(input.try_clone()?).stderr(input).spawn()?, output))
    };
    let (mut server, output) = spawn().map_err(failed_to(format!("run {}", launch.program)))?;
    let (said, words) = oneshot::channel();
    thread::spawn(move || said.send(last_words::relay(output)));
    let status = loop {
        tokio::select! {
            status = server.wait() => break status.map_err(failed_to("wait for the server"))?,
            () = termination.requested() => ask_to_end(&server).map_err(failed_to("stop the server"))?,
        }
    };
    // A server that was killed has not said why.
    if let Ok(Ok(words)) = tokio::time::timeout(OUTPUT_DEADLINE, words).await
        && status.code().is_some_and(|code| (1..128).contains(&code))
    {
        last_words::leave(&words);
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

fn ask_to_end(server: &Child) -> io::Result<()> {
    let Some(pid) = server.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return Ok(()) };
    kill_process(pid, Signal::TERM)?;
    // A process that was stopped takes no other signal until it is continued.
    Ok(kill_process(pid, Signal::CONT)?)
}
