//! What shows which operator has worked on a cluster, and what it has done to the pods.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Event, Pod, PodSpec};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::faults::operator;
use rackwright_e2e::lab::OPERATOR_NAMESPACE;
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::{http, pod};

/// Waits until the operator of this tag has rendered every rack, and has then made a whole pass over the cluster.
pub async fn await_planned(cluster: &Cluster, tag: &str) -> Result<()> {
    let name = &cluster.prefix;
    let racks = ListParams::default()
        .labels(&format!("rackwright.io/cluster={},rackwright.io/engine={}", cluster.name, cluster.engine));
    eventually(&format!("the StatefulSets of {name} have the new launcher"), REACTION, async || {
        let sets = cluster.namespace.api::<StatefulSet>().list(&racks).await?.items;
        ensure!(!sets.is_empty(), "there are none");
        for set in sets {
            ensure_launcher(set.spec.and_then(|spec| spec.template.spec), tag)?;
        }
        Ok(())
    })
    .await?;
    let before = good_passes(cluster).await?;
    eventually(&format!("the new operator has planned {name} again"), REACTION, async || {
        // The first to end may have begun earlier.
        ensure!(good_passes(cluster).await? >= before + 2, "it has not");
        Ok(())
    })
    .await
}

pub async fn ensure_pods_are_of(cluster: &Cluster, tag: &str) -> Result<()> {
    for pod in cluster.pods().await? {
        let name = pod.name_any();
        ensure_launcher(pod.spec, tag).with_context(|| format!("in {name}"))?;
    }
    Ok(())
}

/// Since the founding. The watcher cannot tell: to it, a pod that is replaced again before it serves is one outage.
pub async fn ensure_each_pod_was_replaced_once(cluster: &Cluster, members: &[&str]) -> Result<()> {
    for member in members {
        let scheduled = ListParams::default().fields(&format!("reason=Scheduled,involvedObject.name={member}"));
        let pods = cluster.namespace.api::<Event>().list(&scheduled).await?.items.len();
        ensure!(pods == 2, "{member} has had {pods} pods");
    }
    Ok(())
}

/// A pod copies its launcher from the image of the operator that rendered it.
fn ensure_launcher(pod: Option<PodSpec>, tag: &str) -> Result<()> {
    let containers = pod.and_then(|pod| pod.init_containers).unwrap_or_default();
    let images: Vec<_> = containers.into_iter().filter_map(|container| container.image).collect();
    ensure!(images.iter().any(|image| image.ends_with(tag)), "none of {images:?} has the tag {tag}");
    Ok(())
}

/// The passes over the cluster that did not fail, by the leading replica's metrics.
async fn good_passes(cluster: &Cluster) -> Result<u64> {
    let lab = &cluster.namespace.lab;
    let pods = Api::<Pod>::namespaced(lab.client.clone(), OPERATOR_NAMESPACE);
    let address = pod::address(&pods.get(&operator::leader(lab).await?).await?).context("the leader has no address")?;
    let request = http::client([]).timeout(REACTION).build()?.get(format!("http://{address}:8080/metrics"));
    let page = request.send().await?.error_for_status()?.text().await?;

    let ours = format!(r#"engine="{}",namespace="{}",name="{}""#, cluster.engine, cluster.namespace.name, cluster.name);
    let count = |series: String| page.lines().find_map(|line| line.strip_prefix(&series)?.trim().parse::<u64>().ok());
    let passes = count(format!("rackwright_passes_total{{{ours}}}")).unwrap_or_default();
    let failed = count(format!(r#"rackwright_errors_total{{{ours},stage="pass"}}"#)).unwrap_or_default();
    Ok(passes - failed)
}
