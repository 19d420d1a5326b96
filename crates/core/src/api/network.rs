//! `spec.networkPolicy`. The doc comments are what `kubectl explain` prints.

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::embedded::read_strictly;
use super::refusal::Refusal;

/// The NetworkPolicy that keeps other pods from the ports of the members and of the operator.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkPolicySpec {
    /// Default: true, but false for a cluster that was founded before this field existed.
    pub enabled: Option<bool>,
    /// Who may reach the client port, as in a NetworkPolicy's `from`. Default: anyone. An empty list is nobody.
    #[schemars(schema_with = "super::embedded::free_form_objects")]
    pub clients: Option<Vec<NetworkPolicyPeer>>,
    /// The same for the metrics port.
    #[schemars(schema_with = "super::embedded::free_form_objects")]
    pub metrics: Option<Vec<NetworkPolicyPeer>>,
    /// The same for the ports between members, while the cluster has outsiders.
    #[schemars(schema_with = "super::embedded::free_form_objects")]
    pub outsiders: Option<Vec<NetworkPolicyPeer>>,
}

/// A misspelt selector would select everything.
pub(super) fn check_shape(spec: &Value) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for list in ["clients", "metrics", "outsiders"] {
        for (at, peer) in spec["networkPolicy"][list].as_array().into_iter().flatten().enumerate() {
            let field = format!("spec.networkPolicy.{list}[{at}]");
            match read_strictly::<NetworkPolicyPeer>(peer, &field) {
                Ok(peer)
                    if peer.ip_block.is_some()
                        == (peer.pod_selector.is_some() || peer.namespace_selector.is_some()) =>
                {
                    refusals
                        .push(Refusal::new(field, "give either `ipBlock`, or `podSelector` and `namespaceSelector`"));
                }
                read => refusals.extend(read.err()),
            }
        }
    }
    refusals
}
