//! One cluster's trouble holds up no other, and a damaged record can be restored.

use anyhow::Result;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::process;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{THREE, named};
use rackwright_e2e::{manual, run};
use serde_json::json;

#[tokio::test]
async fn a_bad_spec_a_hung_server_and_a_damaged_record_hold_up_no_other_cluster() -> Result<()> {
    run::test("neighbours", async |namespace| {
        let (hung, damaged) = tokio::try_join!(sole_member(namespace, "hung"), sole_member(namespace, "damaged"))?;
        let (writes, pods) = (damaged.write().await?, damaged.cluster.incarnations().await?);

        let bad = named("bad", json!({"podTemplate": {"spec": {"tolerations": "all"}}}))?;
        let bad = Cluster::apply(namespace, &bad).await?;
        process::signal_server(&hung.cluster, "hung-zk-a-0", "STOP").await?;
        let cut_short = json!({"data": {"record.json": r#"{"format": 1, "spe"#}}).to_string();
        namespace.kubectl(&["patch", "configmap", "damaged-zk-record", "--patch", &cut_short]).await?;
        damaged.cluster.edit(json!({"config": {"maxClientCnxns": 77}})).await?;

        let healthy = Ensemble::create(namespace, json!({}), THREE).await?;
        let rolled = healthy.change(json!({"config": {"maxClientCnxns": 77}}), THREE).await?;
        assert_eq!(rolled.outages.len(), 3);

        for (cluster, check) in
            [(&bad, "spec-accepted"), (&hung.cluster, "member-up"), (&damaged.cluster, "record-readable")]
        {
            let status = cluster.status().await?;
            status.require("Ready", false)?;
            assert_eq!(status.waiting.map(|waiting| waiting.check).as_deref(), Some(check), "{}", cluster.name);
        }
        process::signal_server(&hung.cluster, "hung-zk-a-0", "CONT").await?;
        hung.recovers(&["hung-zk-a-0"]).await?;

        assert_eq!(damaged.cluster.incarnations().await?, pods);
        assert_eq!(damaged.cluster.status().await?.phase, "Degraded");
        namespace.kubectl(&["delete", "configmap", "damaged-zk-record"]).await?;
        damaged.settles(&["damaged-zk-a-0"]).await?;
        damaged.ensure_setting(&["damaged-zk-a-0"], "maxClientCnxns", "77").await?;
        damaged.read_back(&writes).await?;

        namespace.kubectl(&["patch", "configmap", "damaged-zk-record", "--patch", &cut_short]).await?;
        let example = "ns=default cluster=coord engine=zookeeper prefix=coord-zk pod=coord-zk-a-0 volume=/data";
        manual::run(namespace, "Lost record", example, "cluster=damaged prefix=damaged-zk pod=damaged-zk-a-0").await?;
        damaged.change(json!({"config": {"maxClientCnxns": 78}}), &["damaged-zk-a-0"]).await?;
        damaged.read_back(&writes).await
    })
    .await
}

async fn sole_member(namespace: &Namespace, name: &str) -> Result<Ensemble> {
    let ensemble = Ensemble::apply(namespace, &named(name, json!({"replicas": 1}))?).await?;
    ensemble.settles(&[&format!("{name}-zk-a-0")]).await?;
    Ok(ensemble)
}
