//! Carrying on when too many members have lost their data.

use crate::api::database::Database;
use crate::stored::notes::NoteChange;
use crate::view::cluster::Cluster;

/// What a `Recover` operation does for this database. [`Start::part`](crate::engine::Start::part) tells its `launch`.
pub trait Recovery<E: Database> {
    /// Without one, `Recover` is refused.
    fn way(&self) -> Option<Way> {
        None
    }

    /// What would be lost, as the end of a sentence.
    fn loss(&self, _cluster: &Cluster<E>) -> String {
        "writes that only the lost members had".to_owned()
    }

    /// How new a member's data is, from what its [setup](crate::engine::Setup::Ask) printed. Runs in the pod.
    fn standing(&self, _printed: &str) -> Vec<u64> {
        Vec::new()
    }

    /// Drops the notes that hold only for the cluster as it was.
    fn outdated_notes(&self) -> Vec<NoteChange> {
        Vec::new()
    }

    /// The folders whose files the server never changes in place. They are linked into the copy, which takes no room.
    fn immutable_folders(&self) -> &'static [&'static str] {
        &[]
    }
}

/// How a cluster is brought back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Just enough empty voters vote to make a majority, and the database elects the one with the newest data.
    EmptyVotes,
    /// The voter with the highest standing is made the only one, and the others join it.
    NewLeader,
    /// No majority is needed, so the lost members refill from the copies that are left.
    Refill,
}
