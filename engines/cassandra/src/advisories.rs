//! What Cassandra adds to status.

use rackwright_core::api::{ActionState, RepairStatus, ShutdownStatus};
use rackwright_core::engine::{Advisory, Reports};
use rackwright_core::view::{Cluster, Member, Rack};

use crate::command::Request;
use crate::repair::ledger::{self, Copies};
use crate::repair::report;
use crate::{Cassandra, Command, data, membership, seeds, upgrade, users};

impl Reports<Self> for Cassandra {
    fn conditions(&self, cluster: &Cluster<Cassandra>) -> Vec<Advisory> {
        let mut advisories = vec![
            Advisory { kind: "UnevenRacks", warning: uneven_racks(cluster) },
            Advisory { kind: "SeedListDrift", warning: seed_drift(cluster) },
            Advisory { kind: "RepairOverdue", warning: report::overdue(cluster) },
        ];
        advisories.extend(map_count(cluster));
        advisories.extend(upgrade::advisories(cluster));
        advisories.extend(users::advisory(cluster));
        // While the keyspaces are unknown the condition keeps its last value.
        advisories.extend(cluster.facts.keyspaces.as_ref().map(|keyspaces| {
            let unbuilt = data::not_rebuilt(cluster, keyspaces);
            let unrepaired =
                ledger::all(cluster).into_iter().filter(|(_, it)| it.copies != Copies::Real).map(|(name, _)| name);
            let unrepaired = unrepaired.filter(|name| unbuilt.iter().all(|(keyspace, _)| keyspace != name));
            let lacking: Vec<String> =
                unbuilt.iter().map(|(name, datacenter)| format!("{name} in {datacenter}")).chain(unrepaired).collect();
            let warning = (!lacking.is_empty()).then(|| {
                format!("not all copies are known to be filled, so reads may miss rows: {}", lacking.join(", "))
            });
            Advisory { kind: "RebuildPending", warning }
        }));
        advisories
    }

    fn reason(&self, command: &Command) -> Option<&'static str> {
        Some(match command.request {
            Request::SetRoles { .. } | Request::SetUsers { .. } => "SetRoles",
            Request::Replicate { .. } | Request::Alter { .. } | Request::Farewell { .. } => "AlterKeyspace",
            Request::Repair(_) | Request::RepairRoles { .. } => "RepairData",
            Request::CleanUp { .. } => "Cleanup",
            Request::Rebuild { .. } => "Rebuild",
            Request::ReloadSeeds { .. } => "ReloadSeeds",
            Request::ResumeBootstrap => "ResumeBootstrap",
            Request::Decommission { .. } => "Decommission",
            Request::RemoveDead { .. } | Request::Forget { .. } => "RemoveNode",
            Request::Drain => "Drain",
            Request::Stop(_) => "StopJob",
            Request::Task { .. } => "RunTask",
        })
    }

    fn repair(&self, cluster: &Cluster<Self>) -> Option<RepairStatus> {
        Some(report::status(cluster))
    }

    fn activity(&self, cluster: &Cluster<Self>, rack: &Rack) -> Option<(&'static str, ActionState)> {
        seeds::activity(cluster, rack)
    }

    fn departure(&self, cluster: &Cluster<Self>, member: &Member) -> Option<(ShutdownStatus, String)> {
        membership::replication_obstacle(cluster, member).map(|wait| (ShutdownStatus::Stalled, wait.message))
    }
}

/// Each rack holds a whole copy, so a smaller rack's members hold more.
fn uneven_racks(cluster: &Cluster<Cassandra>) -> Option<String> {
    let uneven = cluster.topology.groups.iter().filter(|group| {
        let mut sizes = cluster
            .topology
            .racks
            .iter()
            .filter(|rack| rack.group == group.name && rack.replicas > 0)
            .map(|rack| rack.replicas);
        sizes.next().is_some_and(|first| sizes.any(|size| size != first))
    });
    let names: Vec<&str> = uneven.map(|group| group.name.as_str()).collect();
    (!names.is_empty())
        .then(|| format!("the racks of {} differ in size, so their members hold unequal shares", names.join(", ")))
}

fn seed_drift(cluster: &Cluster<Cassandra>) -> Option<String> {
    let (ideal, noted) = (seeds::ideal(cluster), seeds::noted(cluster));
    (seeds::is_frozen(cluster) && ideal != noted)
        .then(|| format!("the seeds are frozen as {noted}, and would be {ideal}"))
}

/// Each file of an SSTable is mapped, and a member that runs out of maps ends. The condition keeps its last value while
/// any is away.
fn map_count(cluster: &Cluster<Cassandra>) -> Option<Advisory> {
    const LEAST: u64 = 1_048_575;
    let counts: Option<Vec<(u64, &str)>> =
        cluster.permitted().map(|member| Some((member.map_count()?, member.name))).collect();
    let (count, name) = counts?.into_iter().min()?;
    let warning = (count < LEAST).then(|| format!("vm.max_map_count is {count} on the host of {name}; with much data it needs {LEAST}, so raise it on the nodes"));
    Some(Advisory { kind: "MapCountLow", warning })
}
