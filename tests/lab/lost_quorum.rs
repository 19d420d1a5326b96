//! `Recover`, from one voter of three.

use std::fs;

use anyhow::{Result, ensure};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::disk;
use rackwright_e2e::search::documents::INDEX;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Product, Search};
use rackwright_e2e::wait::ROLLOUT;
use rackwright_e2e::writer::Writes;
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{plugin, run};
use serde_json::json;

#[tokio::test]
async fn zookeeper_recovers_from_one_voter() -> Result<()> {
    run::test("zk-recover", async |namespace| {
        let ensemble = Ensemble::create(namespace, json!({}), Ensemble::THREE).await?;
        recover(&ensemble, ensemble.write().await?, "the last writes").await?;
        ensemble.cluster.status().await?.require("DataDiverged", false).map(drop)
    })
    .await
}

#[tokio::test]
async fn opensearch_recovers_from_one_manager() -> Result<()> {
    search_recovers::<OpenSearch>().await
}

#[tokio::test]
async fn elasticsearch_recovers_from_one_manager() -> Result<()> {
    search_recovers::<Elasticsearch>().await
}

async fn search_recovers<P: Product>() -> Result<()> {
    run::test("search-recover", async |namespace| {
        let search = Search::<P>::create(namespace, json!({}), P::THREE).await?;
        let uuid = search.state().await?.cluster_uuid;
        let writes = search.fill(INDEX, json!({"number_of_replicas": 2})).await?;
        recover(&search, writes, "the shards that had no other copy").await?;
        assert_ne!(search.state().await?.cluster_uuid, uuid);
        Ok(())
    })
    .await
}

async fn recover<D: Database>(database: &D, mut writes: Writes, loss: &str) -> Result<()> {
    let (cluster, survivor) = (database.cluster(), D::THREE[0]);
    let Cluster { namespace, name, .. } = cluster;
    // A recovery promises what the survivor has, which this shows to be all.
    database.read_back(&writes).await?;
    disk::wipe(cluster, &D::THREE[1..]).await?;
    let offered = cluster.await_status("status offers a recovery", ROLLOUT, |status| {
        let message = &status.require("RecoveryNeeded", true)?.message;
        ensure!(message.contains(loss) && D::THREE[1..].iter().all(|lost| message.contains(lost)), "{message}");
        Ok(())
    });
    offered.await?;

    let pod = cluster.incarnations().await?.remove(survivor);
    plugin::run(namespace, &format!("run {name} recover --yes")).await?.assert(1, &["acceptDataLoss", loss]);
    plugin::feed(namespace, &format!("recover {name}"), "no\n").await?.assert(1, &[loss, "Nothing was done"]);
    assert_eq!(cluster.incarnations().await?.remove(survivor), pod);

    let request = plugin::submit(namespace, &format!("recover {name} --yes")).await?;
    database.recovers(D::THREE).await?;
    plugin::await_phase(namespace, &request, "Succeeded").await?;
    database.read_back(&writes).await?;
    writes.extend(database.write().await?);
    database.read_back(&writes).await?;

    let uid = namespace.kubectl(&["get", "rwop", &request, "-ojsonpath={.metadata.uid}"]).await?;
    let copy = disk::directory(cluster, survivor).await?.join(format!("before-recovery-{uid}"));
    ensure!(fs::read_dir(copy.join("data"))?.next().is_some(), "{} has no data", copy.display());
    ensure!(!fs::read_to_string(copy.join("stamp.json"))?.contains(&uid), "the copy was made too late");
    Ok(())
}
