//! An unlock passes one step.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::wait::{REACTION, throughout};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{A0, B0};
use rackwright_e2e::{plugin, run};
use serde_json::json;

/// Several times what the operator takes to begin a restart that it may.
const HALT: Duration = Duration::from_secs(20);

#[tokio::test]
async fn two_voters_restart_with_one_unlock_each() -> Result<()> {
    run::test("unlock", async |namespace| {
        let ensemble = Ensemble::create(namespace, json!({"replicas": 2}), &[A0, B0]).await?;
        let cluster = &ensemble.cluster;
        let writes = ensemble.write().await?;
        let before = cluster.incarnations().await?;
        let restarted = async || {
            let now = cluster.incarnations().await?;
            anyhow::Ok(before.iter().filter(|(name, pod)| now.get(*name) != Some(pod)).count())
        };
        let halts_after = async |restarts: usize| {
            let halted = cluster.await_status("the quorum holds the next restart", REACTION, |status| {
                status.ensure_waits_for("quorum-kept")?;
                ensure!(status.reported("upgrade").len() == 2 - restarts && status.ready_replicas == 2);
                Ok(())
            });
            halted.await?;
            throughout("no other member restarts", HALT, async || {
                ensure!(restarted().await? == restarts);
                Ok(())
            })
            .await
        };

        cluster.edit(json!({"config": {"maxClientCnxns": 123}})).await?;
        halts_after(0).await?;
        let unlock = json!({
            "apiVersion": "rackwright.io/v1alpha1",
            "kind": "ClusterOperation",
            "metadata": {"name": "once"},
            "spec": {"cluster": {"kind": "ZooKeeperCluster", "name": "coord"}, "type": "Unlock", "parameters": {"check": "quorum-kept"}},
        });
        namespace.apply(&unlock).await?;
        plugin::await_phase(namespace, "once", "Succeeded").await?;
        namespace.apply(&unlock).await?;
        plugin::run(namespace, "unlock coord quorum-kept").await?.assert(1, &["Nothing was done"]);
        halts_after(1).await?;

        let confirmed = plugin::feed(namespace, "unlock coord quorum-kept --timeout 5m", "coord\n").await?;
        confirmed.assert_screen(0, &["two voters need each other", "Succeeded"]);
        ensemble.settles(&[A0, B0]).await?;
        assert_eq!(restarted().await?, 2);
        ensemble.ensure_setting(&[A0, B0], "maxClientCnxns", "123").await?;
        ensemble.read_back(&writes).await
    })
    .await
}
