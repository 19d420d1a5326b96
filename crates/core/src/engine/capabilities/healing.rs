//! Faults of a member that Kubernetes cannot see.

use crate::api::database::Database;
use crate::view::cluster::Cluster;
use crate::view::member::Member;

/// What a member that is down may need.
pub trait Healing<E: Database> {
    /// Why it can never start in its present pod, which is then made again.
    fn needs_new_pod(&self, _cluster: &Cluster<E>, _member: &Member) -> Option<String> {
        None
    }

    /// Whether its server replies, if only that it has no quorum. It is then not taken for frozen while no peer can tell,
    /// or while it leaves.
    fn replies(&self, _cluster: &Cluster<E>, _member: &Member) -> bool {
        false
    }

    /// Whether a member that the database has dropped must set its data aside before it joins again.
    fn rejoins_empty(&self) -> bool {
        false
    }

    /// Whether it can never rejoin on its version, and so is upgraded out of turn.
    fn is_stranded(&self, _cluster: &Cluster<E>, _member: &Member) -> bool {
        false
    }
}
