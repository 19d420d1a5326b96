//! Before the leader goes, its successor must be reachable by name.
//!
//! A member that has just restarted has a new address, and DNS caches keep the old one for a while. If it
//! wins the election in that time, the others cannot follow it, and the ensemble is out of service.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use futures::future::join_all;
use rackwright_core::engine::{Restarts, quorum};
use rackwright_core::stored::MoveStage;
use rackwright_core::view::{Access, Checks, Cluster, Member, Progress, Wait};

use crate::checks::SUCCESSOR_RESOLVES;
use crate::facts::Reply;
use crate::{Command, QUORUM_PORT, ZooKeeper};

const DEADLINE: Duration = Duration::from_secs(2);
/// How long Kubernetes' stock DNS keeps an answer.
const CACHE_SECONDS: u64 = 30;

/// A fresh answer to the operator says nothing of another replica of the DNS server, or of a node's own cache.
pub fn has_outlasted_caches(reply: &Reply) -> bool {
    matches!(reply, Reply::Serving(serving) if serving.seconds >= CACHE_SECONDS)
}

/// The voters whose names lead to their present pods.
pub async fn resolve_voters(access: &Access) -> BTreeSet<String> {
    let is_taking_over = access.roster.open_outside().is_some_and(|outside| outside.stage == MoveStage::TakingOver);
    let voters = access.roster.seats.iter().filter(|seat| seat.voter && (access.disrupting || is_taking_over));
    let lookups = voters.map(|seat| async {
        let address: IpAddr = access.addresses.get(&seat.name)?.parse().ok()?;
        // The last dot spares a query for each search domain.
        let lookup = tokio::net::lookup_host((format!("{}.", seat.host), QUORUM_PORT));
        let mut found = tokio::time::timeout(DEADLINE, lookup).await.ok()?.ok()?;
        found.any(|found| found.ip() == address).then(|| seat.name.clone())
    });
    join_all(lookups).await.into_iter().flatten().collect()
}

pub fn obstacle(cluster: &Cluster<ZooKeeper>, member: &Member) -> Option<Wait> {
    member.view.leader.then(|| unresolved_successor(cluster, member.name))?
}

pub fn unresolved_successor(cluster: &Cluster<ZooKeeper>, leader: &str) -> Option<Wait> {
    let mut successors = cluster.members.iter().filter(|other| other.voter && other.is_up());
    let lost = successors.find(|other| other.name != leader && !cluster.facts.resolved.contains(other.name))?;
    let message = format!("the name of {} may not lead to its pod yet, and it may be the next leader", lost.name);
    Some(Wait::on(SUCCESSOR_RESOLVES, lost.name, message))
}

impl Restarts<ZooKeeper> for ZooKeeper {
    fn may_go_together(&self, cluster: &Cluster<ZooKeeper>, members: &[&Member]) -> Checks {
        quorum::survives_round(cluster, members)
    }

    fn prepare(&self, cluster: &Cluster<ZooKeeper>, member: &Member) -> Progress<Command> {
        obstacle(cluster, member).map_or(Progress::Done, Progress::Wait)
    }
}
