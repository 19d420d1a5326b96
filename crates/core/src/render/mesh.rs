//! What a pod tells a service mesh. The operator calls ports that no Service lists, under mutual TLS of its own, which
//! a sidecar that demands the mesh's would refuse.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::api::database::Info;
use crate::engine::launch::{RELAY_PORT, REPORT_PORT};
use crate::view::observation::tunnel_entrance;

const EXEMPTIONS: [&str; 2] = ["traffic.sidecar.istio.io/excludeInboundPorts", "config.linkerd.io/skip-inbound-ports"];

/// The user's own exemptions stay.
pub(super) fn exempt_tunnels(info: &Info, metadata: &mut ObjectMeta) {
    let tunnels =
        [REPORT_PORT, RELAY_PORT, info.client_port.number].into_iter().chain(info.pod.tunnels.iter().copied());
    let ours = Vec::from_iter(tunnels.map(|port| tunnel_entrance(port).to_string())).join(",");
    for key in EXEMPTIONS {
        let ports = metadata.annotations.get_or_insert_default().entry(key.to_owned()).or_default();
        *ports = if ports.trim().is_empty() { ours.clone() } else { format!("{ports},{ours}") };
    }
}
