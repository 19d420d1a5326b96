//! How a database's members take their turns in a rollout.

use crate::api::checks::SAFE_TOGETHER;
use crate::api::database::Database;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Progress};

/// Whether one member may stop is for [`may_restart`](crate::Engine::may_restart) to say. This is the rest.
pub trait Restarts<E: Database> {
    /// Whether the rest of the cluster can do without all of these members of one rack at once. It is asked again as
    /// they go, so it must not matter which of them are still up.
    fn may_go_together(&self, _cluster: &Cluster<E>, _members: &[&Member]) -> Checks {
        Checks::new().require(SAFE_TOGETHER, false, || "this engine restarts one member at a time".to_owned())
    }

    /// Members of a lower rank restart first, whatever their rack. The leader is last in its rank.
    fn rank(&self, _cluster: &Cluster<E>, member: &Member) -> u8 {
        u8::from(member.voter)
    }

    /// What must happen before a member's pod is deleted for a restart.
    fn prepare(&self, _cluster: &Cluster<E>, _member: &Member) -> Progress<E::Command> {
        Progress::Done
    }

    /// What a restart of this member puts out of service, for a warning event.
    fn warning(&self, _cluster: &Cluster<E>, _member: &Member) -> Option<String> {
        None
    }
}
