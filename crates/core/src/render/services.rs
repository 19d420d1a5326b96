//! The headless Service, the engine's client Services and the user's extra ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{self, Kind, Object};
use crate::api::database::Port;
use crate::api::names::GROUP_LABEL;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;

pub(crate) fn services<E: Engine>(cluster: &Cluster<E>) -> Vec<Object> {
    let service = |name: &str, group: Option<&String>, annotations, spec: ServiceSpec| {
        let mut selector = cluster.names.selector();
        selector.extend(group.map(|group| (GROUP_LABEL.to_owned(), group.clone())));
        let metadata = ObjectMeta { annotations, ..ObjectMeta::default() };
        let spec = Some(ServiceSpec { selector: Some(selector), ..spec });
        object::owned(cluster, Kind::Service, name, Service { metadata, spec, status: None })
    };
    let serving = |ports: &[Port]| ServiceSpec { ports: Some(ports.iter().map(port).collect()), ..Default::default() };
    // Members must find each other before any of them is ready.
    let headless = ServiceSpec {
        cluster_ip: Some("None".to_owned()),
        publish_not_ready_addresses: Some(true),
        ..serving(&[&[E::INFO.client_port], E::INFO.other_ports].concat())
    };
    let mut services = vec![service(&cluster.names.members_service(), None, None, headless)];
    // No client must find half of the data, or write beside it.
    if cluster.is_restoring() {
        return services;
    }
    let own = E::LAYOUT.services(cluster.names, cluster.topology);
    for client in &own {
        services.push(service(&client.name, client.group.as_ref(), None, serving(&client.ports)));
    }
    for extra in &cluster.topology.spec.shared.services {
        let mut default_port = port(&E::INFO.client_port);
        if extra.group.is_some() {
            // An internal group's pods do not have the port under its name.
            default_port.target_port = Some(IntOrString::Int(default_port.port));
        }
        let mut spec = extra.spec.clone();
        spec.ports.get_or_insert(vec![default_port]);
        let group = extra.group.as_ref().or(own.first().and_then(|client| client.group.as_ref()));
        services.push(service(&extra.name, group, Some(extra.annotations.clone()), spec));
    }
    services
}

/// Each Service's hash, by name.
pub(crate) fn services_applied<E: Engine>(cluster: &Cluster<E>) -> Arc<BTreeMap<String, String>> {
    cluster.derive(("services", cluster.is_restoring()), || {
        services(cluster).into_iter().map(|object| (object.name, object.hash)).collect()
    })
}

/// The host and port for clients inside Kubernetes.
pub(crate) fn client_address<E: Engine>(cluster: &Cluster<E>) -> Option<(String, u16)> {
    let service = E::LAYOUT.services(cluster.names, cluster.topology).into_iter().next()?;
    let host = cluster.names.service_host(&service.name, &cluster.snapshot.installation.cluster_domain);
    Some((host, service.ports.first()?.number))
}

fn port(port: &Port) -> ServicePort {
    ServicePort {
        name: Some(port.name.to_owned()),
        port: port.number.into(),
        target_port: Some(IntOrString::String(port.name.to_owned())),
        protocol: Some("TCP".to_owned()),
        ..ServicePort::default()
    }
}
