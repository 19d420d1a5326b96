//! The certificates expire while the operator is stopped.

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::operator;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::run;
use rackwright_e2e::search::{OpenSearch, Product, Search};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use serde_json::{Value, json};

use super::engines::Guarded;
use super::{ports, rotation};

#[tokio::test]
async fn the_operator_renews_them_on_its_return_and_the_clusters_recover() -> Result<()> {
    run::test_alone("expiry", async |namespace, alone| {
        let (three, one_node, one_index) = (Ensemble::THREE, &Ring::THREE[..1], &OpenSearch::THREE[..1]);
        let (ensemble, ring, search) = tokio::try_join!(
            create::<Ensemble>(namespace, json!({}), three),
            create::<Ring>(namespace, json!({}), one_node),
            create::<Search>(namespace, json!({"version": OpenSearch::old_version()?}), one_index),
        )?;
        let writes = ensemble.write().await?;
        tokio::try_join!(shorten(&ensemble, three), shorten(&ring, one_node), shorten(&search, one_index))?;

        operator::stop(alone).await?;
        tokio::try_join!(expire(&ensemble, three), expire(&ring, one_node), expire(&search, one_index))?;
        // Open connections outlast a certificate. This member has to make new ones, and cannot.
        ensemble.cluster.delete_pods(&three[..1]).await?;

        operator::start(alone).await?;
        tokio::try_join!(recover(&ensemble, three), recover(&ring, one_node), recover(&search, one_index))?;
        ensemble.read_back(&writes).await
    })
    .await
}

async fn create<D: Guarded>(namespace: &Namespace, mut spec: Value, members: &[&str]) -> Result<D> {
    spec["replicas"] = members.len().into();
    Box::pin(D::create(namespace, spec, members)).await
}

async fn shorten<D: Guarded>(database: &D, members: &[&str]) -> Result<()> {
    let first = ports::shown(database, members).await?;
    rotation::shorten_lifetime(database.cluster()).await?;
    eventually("the members show short-lived certificates", REACTION, async || {
        ensure!(ports::shown(database, members).await?.iter().flatten().all(|shown| !first[0].contains(shown)));
        Ok(())
    })
    .await
}

async fn expire<D: Guarded>(database: &D, members: &[&str]) -> Result<()> {
    let expiry = database.cluster().secret("bundle").await?["member.expiry"].parse::<jiff::Timestamp>()?;
    eventually("the certificates have expired", ROLLOUT, async || {
        ensure!(jiff::Timestamp::now() > expiry);
        let error = format!("{:#}", ports::shown(database, members).await.err().unwrap_or(anyhow::anyhow!("valid")));
        ensure!(error.contains("expired"), "{error}");
        Ok(())
    })
    .await
}

async fn recover<D: Guarded>(database: &D, members: &[&str]) -> Result<()> {
    eventually("the certificates are valid again", ROLLOUT, async || ports::shown(database, members).await).await?;
    database.recovers(members).await
}
