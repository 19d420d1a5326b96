//! Somebody edits or deletes what the operator has made.

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::operator;
use rackwright_e2e::run::Alone;
use rackwright_e2e::wait::{ROLLOUT, eventually};
use serde_json::{Value, json};

pub async fn edit_and_delete<D: Database>(database: &D) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[0]);
    let Cluster { prefix, engine, .. } = cluster;
    let (set, budget) = (format!("statefulset/{}", member.trim_end_matches("-0")), format!("pdb/{prefix}"));
    let connection = cluster.secret("connection").await?;
    let service = format!("service/{}", connection["host"].split('.').next().context("there is no host")?);
    let patch = |object: &str, patch: Value| format!("patch {object} --type=merge --patch={patch}");
    let remove = |object: &str, path: &str| {
        format!("patch {object} --type=json --patch={}", json!([{"op": "remove", "path": path}]))
    };
    let harmless = [
        format!("set image {set} {engine}=lab.local/other"),
        format!("set env {set} ADDED=1"),
        format!("rollout restart {set}"),
        remove(&set, "/spec/template/spec/containers/0/readinessProbe"),
        patch(&set, json!({"spec": {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}}})),
        patch(&set, json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}})),
        remove(&set, "/metadata/labels"),
        remove(&set, "/metadata/annotations"),
        format!("delete {set} --cascade=orphan"),
        patch(&service, json!({"spec": {"type": "NodePort"}})),
        remove(&service, "/spec/selector"),
        format!("delete {service}"),
        patch(&format!("service/{prefix}-members"), json!({"spec": {"publishNotReadyAddresses": false}})),
        format!("delete service/{prefix}-members"),
        patch(&budget, json!({"spec": {"minAvailable": null, "maxUnavailable": 3}})),
        patch(&budget, json!({"spec": {"selector": {"matchLabels": {"no": "pod"}}}})),
        format!("delete {budget}"),
        patch(&format!("configmap/{prefix}-record"), json!({"data": {"roster.json": "{}"}})),
    ];
    let (pods, claims) = (cluster.incarnations().await?, cluster.claim_uids(D::THREE).await?);
    for command in harmless {
        is_put_right(database, &command).await?;
    }
    assert_eq!(cluster.incarnations().await?, pods);
    // Or the StatefulSet's deletion would now take the claim along.
    assert_eq!(cluster.claim(member).await?.owner_references(), []);

    // Kubernetes may end the rack's pod before the operator can answer these.
    for command in [format!("scale {set} --replicas=0"), format!("delete {set} --cascade=foreground")] {
        is_put_right(database, &command).await?;
    }
    let now = cluster.incarnations().await?;
    assert!(D::THREE[1..].iter().all(|other| now[*other] == pods[*other]), "another rack's pod restarted");
    assert_eq!(cluster.claim_uids(D::THREE).await?, claims);
    Ok(())
}

/// Putting the StatefulSet right does not reach a pod that was made while the operator was away.
pub async fn make_a_pod_from_an_edit<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[0]);
    let awaits_pod = async |is_edited: bool| {
        eventually("the member has such a pod", ROLLOUT, async || {
            ensure!(json!(cluster.pod(member).await?.spec).to_string().contains("BY_HAND") == is_edited, "not yet");
            Ok(())
        })
        .await
    };
    let drill = async {
        operator::stop(alone).await?;
        cluster.namespace.kubectl(&["set", "env", "statefulset", member.trim_end_matches("-0"), "BY_HAND=1"]).await?;
        cluster.delete_pods(&[member]).await?;
        awaits_pod(true).await?;
        operator::start(alone).await?;
        awaits_pod(false).await?;
        database.recovers(D::THREE).await
    };
    let outages = database.watch(drill).await?.outages;
    assert!(outages.iter().all(|name| name == member), "{outages:?}");
    Ok(())
}

async fn is_put_right<D: Database>(database: &D, command: &str) -> Result<()> {
    let cluster = database.cluster();
    let before = contents(cluster).await?;
    cluster.namespace.kubectl(&Vec::from_iter(command.split(' '))).await?;
    eventually(&format!("`{command}` is undone"), ROLLOUT, async || {
        let now = contents(cluster).await?;
        let changed: Vec<_> = now.iter().filter(|object| !before.contains(object)).collect();
        ensure!(now == before, "there are {} objects, of which these differ: {changed:?}", now.len());
        Ok(())
    })
    .await?;
    database.recovers(D::THREE).await
}

/// Each object's name, labels and spec or permits, without the address that a new Service is given.
async fn contents(cluster: &Cluster) -> Result<Vec<Value>> {
    let list = cluster.namespace.kubectl(&["get", "statefulsets,services,pdb,configmaps", "--output=json"]).await?;
    let objects: Vec<Value> = serde_json::from_value(serde_json::from_str::<Value>(&list)?["items"].take())?;
    let content = |mut object: Value| {
        if let Some(spec) = object["spec"].as_object_mut() {
            spec.retain(|key, _| !key.starts_with("clusterIP"));
        }
        let metadata = &object["metadata"];
        let is_marked = metadata["annotations"]["rackwright.io/applied"].is_string();
        let roster: Value = object["data"]["roster.json"].as_str().and_then(|it| it.parse().ok()).unwrap_or_default();
        json!([metadata["name"], metadata["labels"], is_marked, object["spec"], roster["seats"]])
    };
    Ok(objects.into_iter().map(content).collect())
}
