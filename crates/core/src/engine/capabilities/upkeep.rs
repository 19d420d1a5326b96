//! Work that a database needs and that nobody asks for.

use crate::api::database::Database;
use crate::stored::notes::{Note, NoteChange};
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// It takes no turn, so it must disrupt nothing.
pub trait Upkeep<E: Database> {
    /// What is due, most urgent first. Jobs with notes that stand together are a queue, and run in that order.
    fn chores(&self, _cluster: &Cluster<E>) -> Vec<Chore<E::Command>> {
        Vec::new()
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
    /// Keeps the cluster from being `Ready`.
    Wait(Wait),
}
