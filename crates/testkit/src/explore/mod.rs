//! Exploration: the real planner, pass, permits and launch rules, in every order of events and with faults among them.
//!
//! `docs/design/safety.md` has the faults, the promises and the bounds. A failure is printed as a transcript that replays.

mod cases;
mod disturbance;
mod event;
mod exhaustive;
mod failure;
mod history;
mod jobs;
mod outline;
mod random;
mod report;
mod rest;
mod situation;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;
use std::{fs, thread};

use rackwright_core::engine::Way;
use rackwright_core::engine::model::Model;
use rackwright_core::{Database, Engine};

use self::disturbance::Origin;
use self::failure::kind_of;
use self::history::{History, LARGEST};
use self::jobs::{Job, Settings};
use self::report::Tally;
use self::situation::Situation;

/// Makes the tests that every engine must pass, from its [`Model`].
#[macro_export]
macro_rules! conformance {
    ($model:ty) => {
        #[test]
        fn conforms() {
            $crate::explore::run::<$model>();
        }

        #[test]
        fn any_spec_is_run_or_refused_by_field() {
            $crate::bad_input::specs::<$model>();
        }

        #[test]
        fn any_record_is_planned_on_or_halts_the_cluster() {
            $crate::bad_input::records::<$model>();
        }
    };
}

/// Searches, plays random histories, and prints what was covered and a transcript of each kind of violation.
///
/// # Panics
/// If a promise is broken.
pub fn run<M: Model>() {
    let settings = Settings::from_env();
    if let Some(path) = &settings.replay {
        return replay::<M>(&fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {path}: {error}")));
    }
    let (engine, start) = (M::Engine::INFO.name, Instant::now());
    let told = Mutex::new(BTreeSet::new());
    let is_new = |violation: &str| told.lock().is_ok_and(|mut told| told.insert(kind_of(violation)));
    let (has_backups, joins) = (M::Engine::INFO.backups.is_some(), M::Engine::JOINING.is_able());
    let tallies = in_parallel(settings.jobs(!M::CLIENTS.is_empty(), has_backups, joins), |job| {
        let start = Instant::now();
        let tally = match &job {
            Job::Search(case, bounds) => exhaustive::search::<M>(case, *bounds),
            Job::Walk { origin, histories, seed } => random::walk::<M>(*origin, *histories, *seed),
        };
        println!("{engine}: {job}: {tally} in {:.0?}", start.elapsed());
        // A long run is of use before its end.
        for (failure, _) in tally.failures.values().filter(|(failure, _)| is_new(&failure.violation)) {
            println!("{}", failure.shrunk::<M>());
        }
        tally
    });
    assert!(!tallies.is_empty(), "nothing was explored");
    let total = tallies.into_iter().fold(Tally::default(), Tally::add);
    let rescues = M::Engine::RECOVERY.way().is_some_and(|way| way != Way::Refill);
    let (coverage, complete) =
        total.coverage(M::default().jobs().is_some(), rescues, has_backups, joins, M::CLIENTS.len());
    println!("{engine}: {total} in {:.0?}\n{coverage}", start.elapsed());
    assert!(total.failures.is_empty(), "a promise is broken in each of the transcripts above");
    assert!(complete || !settings.is_whole(), "a kind of fault never met a kind of step");
}

/// Plays each transcript in a folder: the histories that are too rare for a test's slice to come upon.
///
/// # Panics
/// If there is none, or if a promise is broken.
pub fn replay_each<M: Model>(folder: impl AsRef<Path>) {
    let files: Vec<_> = fs::read_dir(folder).expect("the folder is there").flatten().collect();
    assert!(!files.is_empty(), "there is no transcript");
    files.iter().for_each(|file| replay::<M>(&fs::read_to_string(file.path()).expect("the file is text")));
}

fn replay<M: Model>(transcript: &str) {
    let lines = transcript.lines().filter_map(|line| line.split('#').next()).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty()).map(str::to_owned);
    let first = lines.next();
    let origin = [false, true]
        .into_iter()
        .flat_map(|by_rack| Origin::all(0..=LARGEST, by_rack))
        .find(|origin| Some(origin.to_string()) == first);
    let origin = origin.expect("the first line is such as `3 members, Retain`");
    let mut history = History::from(Situation::<M>::at(origin));
    match history.play(lines) {
        Ok(()) => println!("{}# No promise is broken.", history.transcript(origin)),
        Err(violation) => panic!("a promise is broken:\n{}# {violation}", history.transcript(origin)),
    }
}

fn in_parallel<T: Send, R: Send>(jobs: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let jobs = Mutex::new(jobs.into_iter());
    let worker = || -> Vec<R> { std::iter::from_fn(|| jobs.lock().ok()?.next()).map(&work).collect() };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
