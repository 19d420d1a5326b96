//! Whether a volume was on a Node that no longer exists.

use k8s_openapi::api::core::v1::{Node, NodeSelectorRequirement, NodeSelectorTerm, PersistentVolume};
use kube::api::ListParams;
use kube::{Api, Client};
use rackwright_core::internal::Error;

use crate::api::call;

/// How the labels end by which storage drivers tie a volume to one host. A zone can be without Nodes and lose nothing.
const HOST_LABELS: [&str; 4] = ["/hostname", "/node", "/nodename", "/nodeid"];

pub async fn is_volume_gone(client: &Client, name: &str) -> Result<bool, Error> {
    let volume = call(Api::<PersistentVolume>::all(client.clone()).get(name)).await?;
    let Some(hosts) = hosts_of(volume) else { return Ok(false) };
    for host in hosts {
        if !call(Api::<Node>::all(client.clone()).list_metadata(&host.limit(1))).await?.items.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A query for each Node that can mount it, if it is tied to particular ones.
fn hosts_of(volume: PersistentVolume) -> Option<Vec<ListParams>> {
    let terms = volume.spec?.node_affinity?.required?.node_selector_terms;
    let hosts: Vec<ListParams> = terms.iter().map(hosts_in).collect::<Option<Vec<_>>>()?.concat();
    (!hosts.is_empty()).then_some(hosts)
}

fn hosts_in(term: &NodeSelectorTerm) -> Option<Vec<ListParams>> {
    let is_host = |key: &str| HOST_LABELS.iter().any(|end| key.to_lowercase().ends_with(end));
    let queries = |it: &NodeSelectorRequirement, by: fn(ListParams, &str) -> ListParams| {
        let values = it.values.as_ref().filter(|_| it.operator == "In")?;
        Some(values.iter().map(|value| by(ListParams::default(), &format!("{}={value}", it.key))).collect())
    };
    let mut labels = term.match_expressions.iter().flatten().filter(|it| is_host(&it.key));
    let by_name = term.match_fields.iter().flatten().find_map(|it| queries(it, ListParams::fields));
    by_name.or_else(|| labels.find_map(|it| queries(it, ListParams::labels)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_volume_that_is_tied_to_hosts_can_go_with_them() {
        let hosts = |terms: Value| {
            let volume = json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}});
            let hosts = hosts_of(serde_json::from_value(volume).unwrap())?;
            Some(Vec::from_iter(hosts.into_iter().filter_map(|it| it.label_selector.or(it.field_selector))).join(" "))
        };
        let one_of = |key: &str| json!({"key": key, "operator": "In", "values": ["a", "b"]});
        let (zone, host) = (one_of("topology.kubernetes.io/zone"), one_of("topology.topolvm.io/node"));

        let both = "topology.topolvm.io/node=a topology.topolvm.io/node=b";
        assert_eq!(hosts(json!([{"matchExpressions": [zone, host]}])).as_deref(), Some(both));
        let by_name = hosts(json!([{"matchFields": [one_of("metadata.name")]}]));
        assert_eq!(by_name.as_deref(), Some("metadata.name=a metadata.name=b"));
        let elsewhere = json!({"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["a"]});
        for terms in [
            json!([]),
            json!([{"matchExpressions": [zone]}]),
            json!([{"matchExpressions": [host]}, {"matchExpressions": [zone]}]),
            json!([{"matchExpressions": [elsewhere]}]),
        ] {
            assert_eq!(hosts(terms.clone()), None, "{terms}");
        }
    }
}
