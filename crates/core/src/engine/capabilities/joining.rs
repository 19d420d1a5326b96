//! Joining a cluster that runs elsewhere, and taking it over.

use crate::api::database::Database;
use crate::stored::notes::NoteChange;
use crate::stored::outside::Outsider;
use crate::view::cluster::Cluster;
use crate::view::verdict::{Checks, Progress};

/// The planner has the members join and leave as any others do. While the roster [allows outsiders](crate::stored::Roster::open_outside),
/// `observe` asks them through a launcher if no member can tell, and `interpret` lists them.
pub trait Joining<E: Database> {
    /// Whether it can. If not, `bootstrap.join` is refused.
    fn is_able(&self) -> bool {
        false
    }

    /// Whether outsiders may stay for good, so that a cluster that runs already can allow them too.
    fn keeps_outsiders(&self) -> bool {
        false
    }

    /// Why the first member cannot start, each with its remedy. If nothing is in the way, what to note as it does.
    fn scout(&self, _cluster: &Cluster<E>) -> Result<Vec<NoteChange>, Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether the members have all the data. A backup waits for that.
    fn has_all_data(&self, _cluster: &Cluster<E>) -> bool {
        true
    }

    /// Whether a `TakeOver` may begin to retire the outsiders. Chores can [see](Cluster::is_asked_to_take_over) that one waits.
    fn may_take_over(&self, _cluster: &Cluster<E>) -> Checks {
        Checks::new()
    }

    /// What it still takes until nothing depends on this outsider. The next one waits for that.
    fn retire(&self, _cluster: &Cluster<E>, _outsider: &Outsider) -> Progress<E::Command> {
        Progress::Done
    }

    /// What is left once each is retired. `Done` forgets them, so the database must no longer list any.
    fn conclude(&self, _cluster: &Cluster<E>) -> Progress<E::Command> {
        Progress::Done
    }

    /// What to note as they are forgotten.
    fn notes_when_alone(&self, _cluster: &Cluster<E>) -> Vec<NoteChange> {
        Vec::new()
    }

    /// What it still takes until the other side is as it was, once every member has left it. No server of ours runs.
    fn farewell(&self, _cluster: &Cluster<E>) -> Progress<E::Command> {
        Progress::Done
    }
}
