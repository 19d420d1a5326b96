//! What keeps a ring from being joined as it is. A setting that the ring does not tell is taken to fit.

use rackwright_core::view::Cluster;

use super::ask::Survey;
use super::hosts;
use crate::keyspaces::Replication;
use crate::spec::{cluster_name_in, datacenter_in};
use crate::{Cassandra, PEERS, roles};

/// The snitches that put every node into one datacenter, or that do not hear of a new one by gossip.
const DEAF_SNITCHES: [&str; 3] = ["SimpleSnitch", "PropertyFileSnitch", "RackInferringSnitch"];

impl Survey {
    /// A class is given without its package.
    pub fn class(&self, name: &str) -> Option<&str> {
        let value = self.settings.get(&format!("{name}_class_name")).or(self.settings.get(name))?;
        value.rsplit('.').next()
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    /// The major version whose formats the ring writes. 5.0 keeps those of 4 unless it is told otherwise.
    pub fn formats(&self) -> Option<u32> {
        let major = self.node.version?.major;
        Some(if self.setting("storage_compatibility_mode") == Some("NONE") { major } else { major.min(4) })
    }
}

pub fn all(cluster: &Cluster<Cassandra>, survey: &Survey) -> Vec<String> {
    let mut obstacles = survey.obstacles.clone();
    obstacles.extend(of_the_ring(cluster, survey).into_iter().flatten());
    obstacles.extend(of_the_spec(cluster, survey).into_iter().flatten());
    obstacles.extend(cluster.topology.groups.iter().filter_map(|group| clash(cluster, datacenter_in(&group.own))));
    obstacles
}

pub fn clash(cluster: &Cluster<Cassandra>, datacenter: &str) -> Option<String> {
    hosts::datacenters(&cluster.roster).contains(datacenter).then(|| {
        format!("the ring has a datacenter {datacenter} already; give this one another name in spec.datacenters")
    })
}

/// Such a keyspace has its copies on any nodes, whatever their datacenter.
pub fn simple_keyspaces(cluster: &Cluster<Cassandra>) -> Option<String> {
    let simple = cluster.facts.keyspaces.as_ref()?.0.iter().filter(|(_, it)| matches!(it, Replication::Simple(_)));
    let names = Vec::from_iter(simple.map(|(name, _)| name.as_str())).join(", ");
    (!names.is_empty())
        .then(|| format!("SimpleStrategy knows no datacenters; alter {names} to NetworkTopologyStrategy, and repair"))
}

fn of_the_ring(cluster: &Cluster<Cassandra>, survey: &Survey) -> [Option<String>; 5] {
    let snitch = survey.class("endpoint_snitch").filter(|snitch| DEAF_SNITCHES.contains(snitch));
    let partitioner = survey.class("partitioner").filter(|partitioner| *partitioner != "Murmur3Partitioner");
    let port = survey.setting("storage_port").filter(|port| *port != PEERS.number.to_string());
    [
        snitch.map(|snitch| {
            format!(
                "the ring uses {snitch}; restart its nodes one by one with GossipingPropertyFileSnitch, under the \
                 datacenter and rack that `nodetool status` shows"
            )
        }),
        partitioner.map(|partitioner| {
            format!("the ring uses {partitioner}, and only Murmur3Partitioner can be joined; copy its data instead")
        }),
        port.map(|port| format!("the ring's storage_port is {port}; move it to {}", PEERS.number)),
        (survey.setting("storage_compatibility_mode") == Some("UPGRADING"))
            .then(|| "the ring's storage_compatibility_mode is UPGRADING; finish that upgrade".to_owned()),
        simple_keyspaces(cluster),
    ]
}

fn of_the_spec(cluster: &Cluster<Cassandra>, survey: &Survey) -> [Option<String>; 5] {
    let (spec, racks) = (&cluster.topology.spec, &cluster.topology.racks);
    let own_name = racks.first().map(|rack| cluster_name_in(&rack.settings.own, &cluster.names.cluster));
    let name = survey.setting("cluster_name").filter(|name| own_name != Some(name));
    let version = survey.node.version.filter(|version| version.line() != spec.shared.version.line());
    let encryption = survey.setting("server_encryption_options_internode_encryption");
    let has_no_authorizer = racks.iter().all(|rack| !rack.settings.config.contains_key("authorizer"));
    let taken =
        cluster.secrets().into_iter().flat_map(|bundle| bundle.logins()).map(|login| login.credentials.username);
    let taken = Vec::from_iter(taken.filter(|name| {
        survey.roles.contains(name) && !cluster.secrets().is_some_and(|it| roles::is_administrator(it, name))
    }));
    [
        name.map(|name| format!("the ring is named {name:?}; set spec.clusterName to that")),
        version.map(|version| format!("the ring runs {version}; set spec.version to that, after upgrading it to 4.1 if it is older")),
        encryption.filter(|it| *it != "none" && cluster.roster.open_outside().is_some_and(|outside| !outside.has_peer_tls)).map(|_| {
            "the ring encrypts between its nodes; leave spec.tls.peer.mode out, and share an authority through spec.tls.peer".to_owned()
        }),
        (survey.class("authorizer") == Some("AllowAllAuthorizer") && has_no_authorizer).then(|| {
            "the ring checks no permissions, so its roles would have none on the members; set spec.config.authorizer to \
             AllowAllAuthorizer, or to CassandraAuthorizer and grant them"
                .to_owned()
        }),
        (!taken.is_empty()).then(|| format!("the ring has the roles {} already; leave them out of spec.users", taken.join(", "))),
    ]
}
