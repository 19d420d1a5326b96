//! Work that a database needs and that nobody asks for.

use std::io;
use std::path::Path;

use crate::api::database::Database;
use crate::stored::notes::{Note, NoteChange};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// It takes no turn, so it must disrupt nothing.
pub trait Upkeep<E: Database> {
    /// What is due, most urgent first. Jobs with notes that stand together are a queue, and run in that order.
    fn chores(&self, _cluster: &Cluster<E>) -> Vec<Chore<E::Command>> {
        Vec::new()
    }

    /// Work that comes round by the clock, such as repair. It is asked for only while nothing else is being done.
    fn scheduled(&self, _cluster: &Cluster<E>) -> Scheduled<E::Command> {
        Scheduled::Nothing
    }

    /// Whether a member whose volume was refilled has all that it should. Its `Replace` ends only then.
    fn is_restored(&self, _cluster: &Cluster<E>, _member: &Member) -> bool {
        true
    }

    /// Removes what the server leaves behind in its [directory](crate::engine::Start::directory). The launcher calls it
    /// once a minute.
    fn tidy_volume(&self, _directory: &Path) -> io::Result<()> {
        Ok(())
    }

    /// The note that running servers' live files depend on. Launchers report the value that those files have.
    fn live_note(&self) -> Option<Note<String>> {
        None
    }
}

/// Upkeep that is due. One that changes nothing is passed over.
#[derive(Clone, Debug)]
pub enum Chore<Command> {
    /// Sends a command.
    Do(Command),
    /// Changes a note.
    Note(NoteChange),
    /// Does what leaves no trace to observe, and then notes it. A crash in between repeats the command.
    DoAndNote(Command, NoteChange),
    /// Runs a job once. [`Cluster::last_attempt`] then tells how it went, and the engine notes what follows from that.
    Attempt(Command),
    /// Keeps the cluster from being `Ready`.
    Wait(Wait),
}

/// Upkeep that holds nothing up, and is stopped when other work begins.
#[derive(Clone, Debug)]
pub enum Scheduled<Command> {
    /// None is due.
    Nothing,
    /// More is due after a pause, so the cluster is looked at again soon.
    Resting,
    /// As [`Chore::Attempt`].
    Attempt(Command),
}
