//! What one installation takes.

use anyhow::Result;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::operator;
use rackwright_e2e::lab::{OPERATOR_NAME, OPERATOR_NAMESPACE};
use rackwright_e2e::search::{OpenSearch, Search};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{command, lab, plugin, run};
use serde_json::json;
use tokio::process::Command;

#[tokio::test]
async fn one_operator_runs_three_engines_side_by_side() -> Result<()> {
    run::test("side-by-side", async |namespace| {
        let (ensemble, ring, search) = futures::try_join!(
            Box::pin(Ensemble::create(namespace, json!({}), Ensemble::THREE)),
            Box::pin(Ring::create(namespace, json!({}), Ring::THREE)),
            Box::pin(Search::<OpenSearch>::create(namespace, json!({}), Search::<OpenSearch>::THREE)),
        )?;
        ensemble.read_back(&ensemble.write().await?).await?;
        ring.read_back(&ring.write().await?).await?;
        search.read_back(&search.write().await?).await?;

        let table = namespace.kubectl(&["get", "rackwright", "--no-headers"]).await?;
        let running = table.lines().filter(|row| row.contains("3/3") && row.contains("Running"));
        let mut kinds: Vec<&str> = running.filter_map(|row| row.split('.').next()).collect();
        kinds.sort();
        assert_eq!(kinds, ["cassandracluster", "opensearchcluster", "zookeepercluster"], "{table}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn deleting_the_operators_manifest_stops_and_deletes_nothing() -> Result<()> {
    run::test_alone("removal", async |namespace, alone| {
        let storage = json!({"storage": {"size": "1Gi", "retention": {"whenDeleted": "Delete"}}});
        let ensemble = Ensemble::create(namespace, storage, Ensemble::THREE).await?;
        let (cluster, writes, tag) = (&ensemble.cluster, ensemble.write().await?, operator::tag(alone).await?);
        let (pods, claims) = (cluster.incarnations().await?, cluster.claim_uids(Ensemble::THREE).await?);

        let mut helm = Command::new("helm");
        helm.args(["get", "manifest", OPERATOR_NAME, "--namespace", OPERATOR_NAMESPACE]);
        let manifest =
            command::run(helm.args(["--kubeconfig", &lab::setting("RACKWRIGHT_LAB_KUBECONFIG")?]), "").await?;
        let deleted =
            command::run(namespace.lab.kubectl(OPERATOR_NAMESPACE).args(["delete", "--filename=-"]), &manifest).await;
        let is_gone = operator::tag(alone).await.is_err();
        operator::install(alone, &tag).await?;

        let refusal = format!("{deleted:?}");
        assert!(is_gone && refusal.matches("its clusters would go with it").count() == 6, "{refusal}");
        assert_eq!(cluster.get().await?.metadata.deletion_timestamp, None);
        ensemble.recovers(Ensemble::THREE).await?;
        assert_eq!((cluster.incarnations().await?, cluster.claim_uids(Ensemble::THREE).await?), (pods, claims));
        ensemble.read_back(&writes).await
    })
    .await
}

/// A second operator applies the CRD of operations too. It conflicts unless the API server stores it as it is given.
#[tokio::test]
async fn short_the_crds_can_be_applied_over_those_of_the_chart() -> Result<()> {
    run::test("crds", async |namespace| {
        let crds = format!("--filename={}/helm/rackwright/definitions", lab::setting("RACKWRIGHT_DEPLOY")?);
        let applied = namespace.kubectl(&["apply", "--server-side", "--dry-run=server", &crds]).await?;
        assert_eq!(applied.lines().count(), 6, "{applied}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn short_every_example_passes_a_dry_run_and_a_misspelt_kind_is_named() -> Result<()> {
    run::test("examples", async |namespace| {
        let examples = format!("--filename={}/examples", lab::setting("RACKWRIGHT_DEPLOY")?);
        let applied = namespace.kubectl(&["apply", "--dry-run=server", "--recursive", &examples]).await?;
        assert_eq!(applied.lines().count(), 18, "{applied}");

        let spec = json!({"cluster": {"kind": "ZookeeperCluster", "name": "coord"}, "type": "Restart"});
        let (api, metadata) = ("rackwright.io/v1alpha1", json!({"name": "typo"}));
        namespace
            .apply(&json!({"apiVersion": api, "kind": "ClusterOperation", "metadata": metadata, "spec": spec}))
            .await?;
        plugin::await_phase(namespace, "typo", "Failed").await?;
        let message = namespace.kubectl(&["get", "rwop/typo", "--output=jsonpath={.status.message}"]).await?;
        assert!(message.starts_with("spec.cluster.kind: ") && message.contains("ZooKeeperCluster"), "{message}");
        Ok(())
    })
    .await
}
