//! What search adds to status.

use futures::future::BoxFuture;
use rackwright_core::api::ShutdownStatus;
use rackwright_core::engine::{Advisory, Reports};
use rackwright_core::stored::SecretData;
use rackwright_core::view::{Cluster, Member};

use crate::command::Request;
use crate::{Command, Product, Search, SearchStatus, config, drain, founding, metrics};

impl<P: Product> Reports<Self> for Search<P> {
    fn conditions(&self, cluster: &Cluster<Self>) -> Vec<Advisory> {
        config::mmap_advisory(cluster).into_iter().collect()
    }

    fn metrics<'a>(&self, secrets: &'a SecretData) -> BoxFuture<'a, Result<String, String>> {
        Box::pin(metrics::page::<P>(secrets))
    }

    fn reason(&self, command: &Command) -> Option<&'static str> {
        Some(match command.request {
            Request::Drain { .. } => "SetAllocationExclusions",
            Request::ExcludeVotes { .. } | Request::ExcludeName { .. } => "ExcludeFromVoting",
            Request::ClearVotingExclusions { .. } => "ClearVotingExclusions",
            Request::Hold => "HoldAllocation",
            Request::Release => "ReleaseAllocation",
            Request::WriteLogins { .. } | Request::WriteSecurity { .. } => "SetUsers",
        })
    }

    fn status(&self, cluster: &Cluster<Self>) -> SearchStatus {
        SearchStatus { cluster_uuid: founding::UUID.get(&cluster.roster.notes) }
    }

    fn departure(&self, cluster: &Cluster<Self>, member: &Member) -> Option<(ShutdownStatus, String)> {
        drain::progress(cluster, member)
    }
}
