//! The NetworkPolicy that keeps strangers from the peer ports and the tunnels.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::{
    NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{self, Kind, Object};
use crate::engine::contract::Engine;
use crate::engine::launch::LAUNCHER_PORT;
use crate::view::cluster::Cluster;

const TCP: &str = "TCP";

pub(crate) fn network_policy<E: Engine>(cluster: &Cluster<E>) -> Object {
    let (spec, members) = (&cluster.topology.spec.shared.network_policy, matching(cluster.names.selector()));
    let label = |key: &str, value: &str| matching([(key.to_owned(), value.to_owned())].into());
    let operator = NetworkPolicyPeer {
        namespace_selector: Some(label("kubernetes.io/metadata.name", &cluster.snapshot.installation.namespace)),
        pod_selector: Some(label("app.kubernetes.io/name", "rackwright")),
        ip_block: None,
    };
    let peers = NetworkPolicyPeer { pod_selector: Some(members.clone()), ..NetworkPolicyPeer::default() };
    // `config` can add ports between members, and each of them holds the operator's certificate anyway.
    let mut ingress = vec![NetworkPolicyIngressRule { from: Some(vec![peers, operator]), ports: None }];

    let metrics = E::INFO.other_ports.iter().find(|port| port.name == "metrics");
    let guarded = [(&E::INFO.client_port, &spec.clients)].into_iter().chain(metrics.map(|port| (port, &spec.metrics)));
    let between_members = E::INFO.other_ports.iter().filter(|port| Some(*port) != metrics);
    let for_outsiders = between_members.filter(|_| cluster.roster.open_outside().is_some());
    let guarded = guarded.chain(for_outsiders.map(|port| (port, &spec.outsiders)));
    // To Kubernetes an empty list is anyone.
    for (served, from) in guarded.filter(|(_, from)| from.as_ref().is_none_or(|from| !from.is_empty())) {
        ingress.push(NetworkPolicyIngressRule {
            from: from.clone(),
            ports: Some(vec![port((served.number.into(), TCP))]),
        });
    }
    ingress.push(NetworkPolicyIngressRule {
        from: None,
        ports: Some(open_ports(cluster).into_iter().map(port).collect()),
    });

    let spec = NetworkPolicySpec {
        pod_selector: members.into(),
        policy_types: Some(vec!["Ingress".to_owned()]),
        ingress: Some(ingress),
        egress: None,
    };
    let body = NetworkPolicy { spec: Some(spec), ..NetworkPolicy::default() };
    object::owned(cluster, Kind::NetworkPolicy, &cluster.names.prefix, body)
}

/// The probe's, and those that the user's pod templates add.
fn open_ports<'a, E: Engine>(cluster: &Cluster<'a, E>) -> BTreeSet<(i32, &'a str)> {
    let templates = cluster.topology.racks.iter().flat_map(|rack| &rack.settings.pod_templates);
    let pods = templates.filter_map(|template| template.spec.as_ref());
    let containers = pods.flat_map(|pod| pod.containers.iter().chain(pod.init_containers.iter().flatten()));
    let ours = || E::INFO.other_ports.iter().chain([&E::INFO.client_port]).map(|port| i32::from(port.number));
    let added = containers.flat_map(|container| container.ports.iter().flatten());
    let added = added.filter(|port| ours().all(|number| number != port.container_port));
    added
        .map(|port| (port.container_port, port.protocol.as_deref().unwrap_or(TCP)))
        .chain([(LAUNCHER_PORT.into(), TCP)])
        .collect()
}

fn port((number, protocol): (i32, &str)) -> NetworkPolicyPort {
    NetworkPolicyPort { port: Some(IntOrString::Int(number)), protocol: Some(protocol.to_owned()), end_port: None }
}

fn matching(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}
