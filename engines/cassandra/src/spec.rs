//! Cassandra's own fields, and its datacenters.

use std::collections::BTreeSet;

use rackwright_core::Database;
use rackwright_core::api::{DNS_LABEL, GroupSpec, Names, Refusal, Rule, Spec};
use rackwright_core::engine::{ClientService, GroupList, Layout};
use rackwright_core::view::{Cluster, Group, Member, RackPlan, Topology};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::metrics::{self, MetricsSpec};
use crate::{CQL, Cassandra, METRICS, RepairSpec};

const DATACENTERS: GroupList = GroupList { field: "datacenters", noun: "datacenter", default: "dc1" };
/// These names go into a properties file, CQL and Cassandra's own lists, none of which quote alike.
const NATIVE_NAME: &str = "^[A-Za-z0-9][-A-Za-z0-9_.]*$";

/// The fields that Cassandra adds to the spec.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CassandraSpec {
    /// Cassandra's `cluster_name`. Default: the resource's name. It can never change.
    #[schemars(length(min = 1, max = 128), pattern(r"^[^\x00-\x1f\x7f]*$"))]
    pub cluster_name: Option<String>,
    /// The datacenters, which fill in this order. Default: one, `dc1`, with the top-level `replicas`.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub datacenters: Vec<Datacenter>,
    /// Default: true. With false, the seed list stays as it was once the cluster had come up.
    pub auto_update_seed_list: Option<bool>,
    /// Set this to "5.0" after an upgrade from 4.1 to adopt the new formats. There is then no going back.
    #[schemars(extend("enum" = ["5.0"]))]
    pub finalized_version: Option<String>,
    /// The keyspaces that get copies here once the members of `bootstrap.join` have joined. Default: all, as for a TakeOver.
    #[schemars(length(max = 1000), inner(length(max = 222)))]
    pub join_keyspaces: Option<Vec<String>>,
    /// Continuous repair, which is on by default.
    #[serde(default)]
    pub repair: RepairSpec,
    /// What each member tells Prometheus.
    #[serde(default)]
    pub metrics: MetricsSpec,
}

/// One datacenter.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Datacenter {
    /// Part of each pod's name.
    #[schemars(length(max = 40), pattern(DNS_LABEL))]
    pub name: String,
    /// Cassandra's name for it, where that is no DNS label. Default: `name`. It can never change.
    #[schemars(length(max = 63), pattern(NATIVE_NAME))]
    pub native_name: Option<String>,
    /// Its size, racks and settings.
    #[serde(flatten)]
    pub group: GroupSpec,
}

/// The fields that Cassandra adds to a rack.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct CassandraRack {
    /// Cassandra's name for it, where that is no DNS label. Default: `name`. It can never change.
    #[schemars(length(max = 63), pattern(NATIVE_NAME))]
    pub native_name: Option<String>,
}

impl Layout<Self> for Cassandra {
    fn groups(&self, spec: &Spec<Cassandra>) -> Result<Vec<Group>, Refusal> {
        let listed = &spec.own.datacenters;
        let mut groups =
            DATACENTERS.groups(spec.shared.replicas, listed.iter().map(|dc| (dc.name.as_str(), &dc.group)))?;
        for (at, group) in groups.iter_mut().enumerate() {
            let datacenter = listed.get(at).and_then(|dc| dc.native_name.as_ref()).unwrap_or(&group.name);
            group.own = json!({"datacenter": datacenter, "clusterName": spec.own.cluster_name, metrics::BY_TABLE: spec.own.metrics.by_table.then_some(true)});
        }
        Ok(groups)
    }

    fn crd_rules(&self) -> Vec<Rule> {
        DATACENTERS.crd_rules(&Self::INFO)
    }

    fn services(&self, names: &Names, topology: &Topology<Self>) -> Vec<ClientService> {
        let mut groups: Vec<&Group> = topology.groups.iter().collect();
        // Applications are given the first Service, which must have members.
        groups.sort_by_key(|group| group.spec.replicas == 0);
        let of_group = |group: &Group| {
            [("", CQL), ("-metrics", METRICS)].map(|(suffix, port)| ClientService {
                name: format!("{}-{}{suffix}", names.prefix, group.name),
                group: Some(group.name.clone()),
                ports: vec![port],
            })
        };
        groups.into_iter().flat_map(of_group).collect()
    }

    /// That of the first Service, which drivers must be told.
    fn connection_details(&self, topology: &Topology<Self>) -> Vec<(&'static str, String)> {
        let first = topology.groups.iter().find(|group| group.spec.replicas > 0);
        Vec::from_iter(first.map(|group| ("datacenter", datacenter_in(&group.own).to_owned())))
    }

    fn group_removal(&self) -> &'static str {
        "DeleteDC"
    }
}

/// Two datacenters or racks of one native name would be one to Cassandra.
pub fn check_names(topology: &Topology<Cassandra>) -> Vec<Refusal> {
    let (mut datacenters, mut racks) = (BTreeSet::new(), BTreeSet::new());
    let groups =
        topology.groups.iter().filter(|group| !datacenters.insert(datacenter_in(&group.own))).map(|group| &group.field);
    let twins = topology
        .racks
        .iter()
        .filter(|rack| !racks.insert((&rack.group, rack_name(rack))))
        .map(|rack| &rack.fields.rack);
    groups
        .chain(twins)
        .map(|field| Refusal::new(format!("{field}.nativeName"), "another has the same name in Cassandra"))
        .collect()
}

/// Cassandra's name for the datacenter, from a group's own settings.
pub fn datacenter_in(own: &Value) -> &str {
    own["datacenter"].as_str().unwrap_or_default()
}

pub fn datacenter_of<'a>(cluster: &Cluster<'a, Cassandra>, member: &Member) -> &'a str {
    datacenter_in(&cluster.rack_of(member).plan().settings.own)
}

pub fn rack_in<'a>(own: &'a Value, name: &'a str) -> &'a str {
    own["rack"]["nativeName"].as_str().unwrap_or(name)
}

pub fn rack_name(rack: &RackPlan) -> &str {
    rack_in(&rack.settings.own, &rack.name)
}

pub fn cluster_name_in<'a>(own: &'a Value, resource: &'a str) -> &'a str {
    own["clusterName"].as_str().unwrap_or(resource)
}

/// The members that a datacenter has in the ring.
pub fn joined_in<'c, 'a>(
    cluster: &'c Cluster<'a, Cassandra>,
    datacenter: &'c str,
) -> impl Iterator<Item = &'c Member<'a>> + Clone {
    let racks = cluster.racks.iter().filter(move |rack| datacenter_in(&rack.plan().settings.own) == datacenter);
    racks.flat_map(|rack| cluster.members_of(rack)).filter(|member| member.is_joined())
}

/// The datacenters that have members in the ring, in declared order.
pub fn datacenters<'a>(cluster: &Cluster<'a, Cassandra>) -> Vec<&'a str> {
    let in_ring = cluster.racks.iter().filter(|rack| cluster.members_of(rack).any(Member::is_joined));
    let mut names: Vec<&str> = in_ring.map(|rack| datacenter_in(&rack.plan().settings.own)).collect();
    names.dedup();
    names
}
