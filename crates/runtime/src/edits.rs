//! Noticing and undoing what others do to the operator's objects.
//!
//! The API server fills in defaults, so an object cannot be compared with what was sent. Each carries a seal
//! instead: a hash of its content as it was stored.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::{DynamicObject, ObjectMeta};
use rackwright_core::internal::Kind;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::FIELD_MANAGER;

pub const SEAL_ANNOTATION: &str = "rackwright.io/seal";
const SPEC: &str = "f:spec";

pub fn seal(content: &impl Serialize) -> String {
    let mut content = json!(content);
    content.sort_all_objects();
    format!("{:.12x}", Sha256::digest(content.to_string()))
}

pub fn bears(metadata: &ObjectMeta, seal: &str) -> bool {
    metadata.annotations.as_ref().and_then(|all| all.get(SEAL_ANNOTATION)).is_some_and(|found| found == seal)
}

/// By way of the types that the watches read, which drop the fields of a later Kubernetes.
pub fn seal_of_spec(kind: Kind, stored: DynamicObject) -> Option<String> {
    Some(match kind {
        Kind::StatefulSet => seal(&stored.try_parse::<StatefulSet>().ok()?.spec),
        Kind::Service => seal(&stored.try_parse::<Service>().ok()?.spec),
        Kind::PodDisruptionBudget => seal(&stored.try_parse::<PodDisruptionBudget>().ok()?.spec),
        Kind::NetworkPolicy => seal(&stored.try_parse::<NetworkPolicy>().ok()?.spec),
        Kind::ConfigMap | Kind::Secret | Kind::Pod | Kind::PersistentVolumeClaim => return None,
    })
}

/// An apply removes only the fields that it owned. So this hands it those of the spec that came from kubectl, if
/// there are any. What a controller has added stays, or the two would fight.
pub fn take_from_kubectl(mut owners: Vec<ManagedFieldsEntry>) -> Option<Vec<ManagedFieldsEntry>> {
    let by_hand = owners.iter_mut().filter(|owner| owner.manager.as_ref().is_some_and(|it| it.starts_with("kubectl")));
    let taken: Vec<Value> =
        by_hand.filter_map(|owner| owner.fields_v1.as_mut()?.0.as_object_mut()?.remove(SPEC)).collect();
    let is_ours = |owner: &&mut ManagedFieldsEntry| {
        (owner.manager.as_deref(), owner.operation.as_deref()) == (Some(FIELD_MANAGER), Some("Apply"))
    };
    let ours = &mut owners.iter_mut().find(is_ours)?.fields_v1.as_mut()?.0;
    taken.iter().for_each(|fields| json_patch::merge(&mut ours[SPEC], fields));
    (!taken.is_empty()).then_some(owners)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(fields: [Value; 3]) -> Vec<ManagedFieldsEntry> {
        let managers = [("rackwright", "Apply"), ("kubectl-edit", "Update"), ("balancer", "Update")];
        let entries = managers.into_iter().zip(fields).map(
            |((manager, operation), fields)| json!({"manager": manager, "operation": operation, "fieldsV1": fields}),
        );
        serde_json::from_value(entries.collect()).unwrap()
    }

    #[test]
    fn only_what_kubectl_put_into_the_spec_is_taken() {
        let (label, address) = (json!({"f:labels": {"f:team": {}}}), json!({SPEC: {"f:loadBalancerIP": {}}}));
        let edited =
            [json!({SPEC: {"f:ports": {}}}), json!({"f:metadata": label, SPEC: {"f:type": {}}}), address.clone()];
        let taken = [json!({SPEC: {"f:ports": {}, "f:type": {}}}), json!({"f:metadata": label}), address];
        assert_eq!(take_from_kubectl(owners(edited)), Some(owners(taken.clone())));
        assert_eq!(take_from_kubectl(owners(taken)), None);
    }
}
