//! The backups that `crates/store/tests/stored` keeps, on real servers.

use anyhow::Result;
use rackwright_e2e::cassandra::{self, Ring};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::search::{self, Search};
use rackwright_e2e::store::{SharedFolder, Store};
use rackwright_e2e::zookeeper::{self, Ensemble};
use rackwright_e2e::{lab, run};
use serde_json::json;

async fn restore<D: Database>(namespace: &Namespace, member: &str) -> Result<D> {
    let folder = SharedFolder::create()?;
    folder.fill_from(&lab::setting("RACKWRIGHT_STORED_BACKUPS")?).await?;
    let manifest = D::manifest(json!({"replicas": 1, "bootstrap": {"restore": folder.offer(namespace).await?}}))?;
    let cluster = Cluster::apply(namespace, &manifest).await?;
    cluster.await_status("it is restored", D::CHANGE, |status| status.require("Ready", true).map(drop)).await?;
    assert_eq!(cluster.status().await?.members.ready, [member]);
    D::apply(namespace, &manifest).await
}

#[tokio::test]
async fn short_zookeepers_is_restored() -> Result<()> {
    run::test("stored", async |namespace| {
        let ensemble: Ensemble = restore(namespace, zookeeper::manifest::A0).await?;
        let session = ensemble.session(Some(&ensemble.connection().await?.1)).await?;
        assert_eq!(session.get_data("/greeting").await?.0, b"hello");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn cassandras_is_restored() -> Result<()> {
    run::test("stored", async |namespace| {
        let ring: Ring = restore(namespace, cassandra::manifest::A0).await?;
        let rows = ring.session().await?.query_unpaged("SELECT greeting FROM shop.greetings", ()).await?;
        assert_eq!(rows.into_rows_result()?.single_row::<(String,)>()?.0, "hello");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn opensearchs_is_restored() -> Result<()> {
    run::test("stored", async |namespace| {
        let search: Search = restore(namespace, search::manifest::A0).await?;
        assert_eq!(search.api().await?.get("greetings/_source/1").await?["greeting"], "hello");
        Ok(())
    })
    .await
}
