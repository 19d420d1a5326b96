//! Stopping, starting, killing and upgrading the operator.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, Patch, PatchParams};
use kube::core::Selector;
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::process::Command;
use tokio::time::sleep;

use super::process;
use crate::lab::{self, Lab, OPERATOR_NAME, OPERATOR_NAMESPACE};
use crate::run::Alone;
use crate::wait::{REACTION, eventually};
use crate::{command, pod};

/// Time for a few steps, and short of any member's start.
const LONGEST_LIFE_MILLISECONDS: u64 = 5000;

pub async fn stop(alone: &Alone) -> Result<()> {
    scale(alone, 0).await
}

pub async fn start(alone: &Alone) -> Result<()> {
    scale(alone, 2).await
}

/// The name of the pod that holds the Lease.
pub async fn leader(lab: &Lab) -> Result<String> {
    let lease = Api::<Lease>::namespaced(lab.client.clone(), OPERATOR_NAMESPACE).get(OPERATOR_NAME).await?;
    let holder = lease.spec.and_then(|spec| spec.holder_identity).context("nobody holds the Lease")?;
    Ok(holder.split_once('_').context("the holder is not named after its pod")?.0.to_owned())
}

/// Sends a signal, such as `KILL`, to the process of one of the operator's pods.
pub async fn signal(_: &Alone, pod: &str, signal: &str) -> Result<()> {
    println!("sending {signal} to {pod}");
    process::send(signal, &process::with_variable(&format!("POD_NAME={pod}"))?).await
}

/// Waits for a replica to lead, lets it act for a random while, and kills it.
pub async fn kill_at_random(alone: &Alone) -> Result<()> {
    let leading = eventually("a replica leads", REACTION, async || {
        let holder = leader(&alone.lab).await?;
        ensure!(
            pods(alone).await?.iter().any(|pod| pod.name_any() == holder && pod::is_ready(pod)),
            "{holder} is gone"
        );
        Ok(holder)
    });
    let (pod, life) = (leading.await?, Duration::from_millis(rand::random_range(0..LONGEST_LIFE_MILLISECONDS)));
    println!("{pod} has {life:?} to live");
    sleep(life).await;
    signal(alone, &pod, "KILL").await?;
    // The kubelet would wait ever longer before it starts the container again.
    let mut kubectl = alone.lab.kubectl(OPERATOR_NAMESPACE);
    command::run(kubectl.args(["delete", "pod", &pod, "--wait=false"]), "").await.map(drop)
}

/// The tag of the operator's image.
pub async fn tag(alone: &Alone) -> Result<String> {
    let deployment = serde_json::to_value(deployments(alone).get(OPERATOR_NAME).await?)?;
    let image = deployment["spec"]["template"]["spec"]["containers"][0]["image"].as_str();
    Ok(image.and_then(|image| image.rsplit_once(':')).context("the image has no tag")?.1.to_owned())
}

/// Upgrades the working tree's chart to this tag, and waits until no older replica is left.
pub async fn install(alone: &Alone, tag: &str) -> Result<()> {
    install_from(alone, &lab::setting("RACKWRIGHT_DEPLOY")?, tag).await
}

/// The same, unless the operator has this tag already.
pub(crate) async fn restore(alone: &Alone, wanted: &str) -> Result<()> {
    if tag(alone).await? == wanted { Ok(()) } else { install(alone, wanted).await }
}

/// As [`install`], with the chart and the CRDs of any `deploy` folder.
pub async fn install_from(alone: &Alone, deploy: &str, tag: &str) -> Result<()> {
    let mut helm = Command::new("helm");
    helm.args(["upgrade", OPERATOR_NAME, &format!("{deploy}/helm/rackwright")]);
    helm.args(["--kubeconfig", &lab::setting("RACKWRIGHT_LAB_KUBECONFIG")?, "--namespace", OPERATOR_NAMESPACE]);
    // `--reuse-values` would also carry over the defaults of the chart before.
    helm.args(["--reset-then-reuse-values", "--force-conflicts", &format!("--set=image.tag={tag}")]);
    command::run(&mut helm, "").await?;
    let mut kubectl = alone.lab.kubectl(OPERATOR_NAMESPACE);
    command::run(kubectl.args(["rollout", "status", "deployment", OPERATOR_NAME]), "").await?;
    start(alone).await
}

/// How often the container of one of the operator's pods has ended.
pub async fn restarts(alone: &Alone, name: &str) -> Result<i32> {
    let pod = pods(alone).await?.into_iter().find(|pod| pod.name_any() == name).context("there is no such pod")?;
    let containers = pod.status.and_then(|status| status.container_statuses).unwrap_or_default();
    Ok(containers.iter().map(|container| container.restart_count).sum())
}

/// Counts the pods themselves: a Deployment's status leaves out those that are still terminating.
async fn scale(alone: &Alone, replicas: usize) -> Result<()> {
    let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
    deployments(alone).patch(OPERATOR_NAME, &PatchParams::default(), &patch).await?;
    eventually(&format!("the operator has {replicas} pods"), REACTION, async || {
        let pods = pods(alone).await?;
        ensure!(pods.len() == replicas, "it has {}", pods.len());
        ensure!(pods.iter().all(pod::is_ready), "it is not ready");
        Ok(())
    })
    .await
}

pub(super) async fn pods(alone: &Alone) -> Result<Vec<Pod>> {
    let deployment = deployments(alone).get(OPERATOR_NAME).await?;
    let selector = Selector::try_from(deployment.spec.context("the Deployment has no spec")?.selector)?;
    let pods = Api::<Pod>::namespaced(alone.lab.client.clone(), OPERATOR_NAMESPACE);
    Ok(pods.list(&ListParams::default().labels_from(&selector)).await?.items)
}

fn deployments(alone: &Alone) -> Api<Deployment> {
    Api::namespaced(alone.lab.client.clone(), OPERATOR_NAMESPACE)
}
