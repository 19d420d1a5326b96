//! What an engine adds to status.

use futures::future::BoxFuture;

use crate::api::database::Database;
use crate::api::repair::RepairStatus;
use crate::api::status::{ActionState, ShutdownStatus};
use crate::stored::secrets::SecretData;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::rack::Rack;

/// An engine's own part of what users are told.
pub trait Reports<E: Database> {
    /// Its own conditions.
    fn conditions(&self, _cluster: &Cluster<E>) -> Vec<Advisory> {
        Vec::new()
    }

    /// The page for Prometheus, where a launch names a [`metrics_port`](crate::engine::Launch::metrics_port). Runs in the pod.
    fn metrics<'a>(&self, _secrets: &'a SecretData) -> BoxFuture<'a, Result<String, String>> {
        Box::pin(async { Ok(String::new()) })
    }

    /// Its own status fields.
    fn status(&self, _cluster: &Cluster<E>) -> E::Status {
        E::Status::default()
    }

    /// What a command does, in one word such as `Drain`, as the reason of its event.
    fn reason(&self, _command: &E::Command) -> Option<&'static str> {
        None
    }

    /// For a database whose copies drift apart unless they are repaired.
    fn repair(&self, _cluster: &Cluster<E>) -> Option<RepairStatus> {
        None
    }

    /// The upkeep to show as a rack's action, while the rack has no other.
    fn activity(&self, _cluster: &Cluster<E>, _rack: &Rack) -> Option<(&'static str, ActionState)> {
        None
    }

    /// How far a member that is to leave has handed over its data, where that is work of its own.
    /// While a departure is `Stalled`, the staying members can be restarted.
    fn departure(&self, _cluster: &Cluster<E>, _member: &Member) -> Option<(ShutdownStatus, String)> {
        None
    }
}

/// A condition that is true while there is something to warn of. Becoming true emits a warning event.
#[derive(Clone, Debug)]
pub struct Advisory {
    /// The condition's type, such as `RackHoldsQuorum`.
    pub kind: &'static str,
    /// Its message, while it is true.
    pub warning: Option<String>,
}
