//! What a backup tool does: it brings objects back with new UIDs and no status, over the same volumes.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cluster::Cluster;

/// Deletes the resource with its ConfigMaps, Secrets and claims, and creates them again from copies.
pub async fn destroy_and_restore(cluster: &Cluster) -> Result<()> {
    let namespace = &cluster.namespace;
    let resource = serde_json::to_value(cluster.get().await?)?;
    let list = namespace.kubectl(&["get", "configmaps,secrets,pvc", "--output=json"]).await?;
    let mut objects: Vec<Value> = serde_json::from_value(serde_json::from_str::<Value>(&list)?["items"].take())?;
    // What has an owner is made again by that owner.
    objects.retain(|o| o["metadata"]["name"] != "kube-root-ca.crt" && o["metadata"]["ownerReferences"].is_null());
    let volumes: Vec<_> = objects.iter().filter_map(|object| object["spec"]["volumeName"].as_str()).collect();
    let patch_volumes = async |spec: Value| -> Result<()> {
        let patch = json!({ "spec": spec }).to_string();
        for volume in &volumes {
            namespace.kubectl(&["patch", "pv", volume, "--type=merge", "--patch", &patch]).await?;
        }
        Ok(())
    };

    patch_volumes(json!({"persistentVolumeReclaimPolicy": "Retain"})).await?;
    cluster.delete().await?;
    for object in &objects {
        let kind = object["kind"].as_str().context("an object has no kind")?;
        let name = object["metadata"]["name"].as_str().context("an object has no name")?;
        namespace.kubectl(&["delete", kind, name]).await?;
    }

    // Without a UID in its reference, a volume binds to the next claim of that name.
    patch_volumes(json!({"claimRef": {"uid": null, "resourceVersion": null}})).await?;
    for object in &objects {
        namespace.apply(&as_new(object)).await?;
    }
    namespace.kubectl(&["wait", "pvc", "--all", "--for=jsonpath={.status.phase}=Bound", "--timeout=90s"]).await?;
    patch_volumes(json!({"persistentVolumeReclaimPolicy": "Delete"})).await?;
    namespace.apply(&as_new(&resource)).await
}

/// A copy without what Kubernetes added to the original.
fn as_new(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| !key.contains("kubernetes.io/"));
    let labels = metadata["labels"].as_object().cloned().unwrap_or_default();
    let mut copy = object.as_object().cloned().unwrap_or_default();
    copy.remove("status");
    copy.insert("metadata".into(), json!({"name": metadata["name"], "labels": labels, "annotations": annotations}));
    copy.into()
}
