//! The headless Service, the engine's client Services, the user's extra ones, and those of single members.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::object::{self, Kind, Object};
use crate::api::database::Port;
use crate::api::names::{GROUP_LABEL, POD_NAME_LABEL};
use crate::api::services::HEADLESS;
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::view::cluster::Cluster;

pub(crate) fn services<E: Engine>(cluster: &Cluster<E>) -> Vec<Object> {
    let service = |name: &str, label: Option<(&str, &str)>, annotations, spec: ServiceSpec| {
        let mut selector = cluster.names.selector();
        selector.extend(label.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let metadata = ObjectMeta { annotations, ..ObjectMeta::default() };
        let spec = Some(ServiceSpec { selector: Some(selector), ..spec });
        object::owned(cluster, Kind::Service, name, Service { metadata, spec, status: None })
    };
    let port = |it: &Port| port(cluster, it);
    // An internal group's pods do not have the port under its name.
    let by_number = || ServicePort {
        target_port: Some(IntOrString::Int(E::INFO.client_port.number.into())),
        ..port(&E::INFO.client_port)
    };
    let serving = |ports: &[Port]| ServiceSpec { ports: Some(ports.iter().map(port).collect()), ..Default::default() };
    // Members must find each other before any of them is ready.
    let headless = ServiceSpec {
        cluster_ip: Some(HEADLESS.to_owned()),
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
        services.push(service(&client.name, client.group.as_deref().map(of_group), None, serving(&client.ports)));
    }
    for extra in &cluster.topology.spec.shared.services {
        let default_port = if extra.group.is_some() { by_number() } else { port(&E::INFO.client_port) };
        let mut spec = extra.spec.clone();
        spec.ports.get_or_insert(vec![default_port]);
        let group = extra.group.as_ref().or(own.first().and_then(|client| client.group.as_ref()));
        services.push(service(&extra.name, group.map(|it| of_group(it)), Some(extra.annotations.clone()), spec));
    }
    if let Some(each) = &cluster.topology.spec.shared.member_services {
        let mut spec = each.spec.clone();
        spec.ports.get_or_insert(vec![by_number()]);
        // Its peers tell clients that a member is up before its pod is ready.
        spec.publish_not_ready_addresses.get_or_insert(true);
        for name in served_members(cluster) {
            services.push(service(name, Some((POD_NAME_LABEL, name)), Some(each.annotations.clone()), spec.clone()));
        }
    }

    services
}

fn of_group(group: &str) -> (&str, &str) {
    (GROUP_LABEL, group)
}

fn served_members<'a, E: Engine>(cluster: &Cluster<'a, E>) -> Vec<&'a str> {
    let members = cluster.topology.spec.shared.member_services.iter().flat_map(|_| &cluster.members);
    members.filter(|member| member.state != MemberState::Left).map(|member| member.name).collect()
}

/// Each Service's hash, by name.
pub(crate) fn services_applied<E: Engine>(cluster: &Cluster<E>) -> Arc<BTreeMap<String, String>> {
    cluster.derive(("services", cluster.is_restoring(), served_members(cluster)), || {
        services(cluster).into_iter().map(|object| (object.name, object.hash)).collect()
    })
}

/// The host and port for clients inside Kubernetes.
pub(crate) fn client_address<E: Engine>(cluster: &Cluster<E>) -> Option<(String, u16)> {
    let service = E::LAYOUT.services(cluster.names, cluster.topology).into_iter().next()?;
    let host = cluster.names.service_host(&service.name, &cluster.snapshot.installation.cluster_domain);
    Some((host, service.ports.first()?.number))
}

fn port<E: Engine>(cluster: &Cluster<E>, port: &Port) -> ServicePort {
    // A service mesh would otherwise go by the name, and take TLS on a port named `http` for plaintext.
    let protocol = match E::INFO.url_scheme {
        Some(scheme) if *port == E::INFO.client_port => {
            Some(scheme(cluster.topology.spec.client_tls())).filter(|it| it.starts_with("http"))
        }
        _ => (port.name == "metrics").then_some("http"),
    };
    ServicePort {
        app_protocol: Some(protocol.unwrap_or("tcp").to_owned()),
        name: Some(port.name.to_owned()),
        port: port.number.into(),
        target_port: Some(IntOrString::String(port.name.to_owned())),
        protocol: Some("TCP".to_owned()),
        ..ServicePort::default()
    }
}
