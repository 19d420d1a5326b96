//! The generated Secrets. They are kept as long as the volumes are.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;

use super::object::{self, Kind, Object};
use super::services;
use crate::api::names::Names;
use crate::api::tls::TlsMode;
use crate::engine::contract::Engine;
use crate::stored::secrets::{CA, CLIENT, Credentials, PASSWORD, SecretData, USERNAME};
use crate::support::json;
use crate::view::cluster::Cluster;

/// More people can read annotations than Secrets, so the data is no part of the hash.
pub fn secret(names: &Names, name: &str, data: &SecretData) -> Object {
    let empty = object::labelled(names, name, Secret::default());
    let hash = json::hash_of_text(&json::text(&empty));
    let data = Some(data.0.iter().map(|(key, value)| (key.clone(), ByteString(value.clone()))).collect());
    object::with_hash(Kind::Secret, Secret { data, ..empty }, hash)
}

/// All that an application needs.
pub(crate) fn connection<E: Engine>(
    cluster: &Cluster<E>,
    bundle: &SecretData,
    login: Credentials,
) -> Option<SecretData> {
    let (host, port) = services::client_address(cluster)?;
    let tls = cluster.topology.spec.client_tls();
    let scheme = E::INFO.url_scheme.map(|scheme| format!("{}://", scheme(tls))).unwrap_or_default();
    let mut connection = SecretData::from([
        ("uri", format!("{scheme}{host}:{port}").as_str()),
        ("host", &host),
        ("port", &port.to_string()),
        (USERNAME, &login.username),
        (PASSWORD, &login.password),
    ]);
    // While the mode is on its way through `Optional`, some members may not speak it yet.
    let is_offered = tls != TlsMode::Disabled
        && cluster.racks.iter().all(|rack| rack.plan().settings.client_tls != TlsMode::Disabled);
    connection.set("tls", (is_offered || tls == TlsMode::Required).to_string());
    E::LAYOUT.connection_details(cluster.topology).into_iter().for_each(|(key, value)| connection.set(key, value));
    if let Some(authority) = bundle.text(CLIENT.authority) {
        connection.set(CA.certificate, authority);
    }
    Some(connection)
}

/// The names under which a client may reach a member.
pub(crate) fn hosts<E: Engine>(cluster: &Cluster<E>) -> Vec<String> {
    let (names, domain) = (cluster.names, &cluster.snapshot.installation.cluster_domain);
    let own = E::LAYOUT.services(names, cluster.topology).into_iter().map(|service| service.name);
    let extra = cluster.topology.spec.shared.services.iter().map(|service| service.name.clone());
    let members = [names.members_service(), format!("*.{}", names.members_service())];
    let spellings = own.chain(extra).chain(members).flat_map(|service| {
        let in_namespace = format!("{service}.{}", names.namespace);
        [names.service_host(&service, domain), format!("{in_namespace}.svc"), in_namespace, service]
    });
    // For `kubectl port-forward`, and for tools in the pod.
    let local = ["localhost", "127.0.0.1"].map(str::to_owned);
    spellings.chain(local).chain(cluster.topology.spec.shared.tls.extra_names.clone()).collect()
}
