//! A cluster at rest is not asked, however busy its clients are, and its launchers tell of what only it knows.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::faults::operator;
use rackwright_e2e::lab::OPERATOR_NAMESPACE;
use rackwright_e2e::rest::{Passes, Unseen};
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{pod, run};
use serde_json::json;

/// The rests after a change take 15, 45 and 180 seconds. So after this much of one, no timer explains a pass for longer
/// than the test waits for it.
const INTO_THE_THIRD_REST: Duration = Duration::from_secs(55);

async fn rests_until_there_is_news<D: Unseen>(label: &str) -> Result<()> {
    run::test(label, async |namespace| {
        let database = D::create(namespace, json!({}), D::THREE).await?;
        let pods = kube::Api::<Pod>::namespaced(namespace.lab.client.clone(), OPERATOR_NAMESPACE);
        let leader = pod::address(&pods.get(&operator::leader(&namespace.lab).await?).await?);
        let operator = SocketAddr::new(leader.context("the operator has no address")?, 8080);
        let passes = Passes { operator, cluster: database.cluster() };
        passes.await_rest(INTO_THE_THIRD_REST, async || database.write().await.map(drop)).await?;
        passes.notice(database.change_unseen()).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn short_zookeepers_tell_of_a_stranger() -> Result<()> {
    rests_until_there_is_news::<Ensemble>("zk-lookout").await
}

#[tokio::test]
async fn cassandras_tell_of_a_keyspace() -> Result<()> {
    rests_until_there_is_news::<Ring>("cass-lookout").await
}

#[tokio::test]
async fn opensearchs_tell_of_unassigned_shards() -> Result<()> {
    rests_until_there_is_news::<Search<OpenSearch>>("os-lookout").await
}

#[tokio::test]
async fn elasticsearchs_tell_of_unassigned_shards() -> Result<()> {
    rests_until_there_is_news::<Search<Elasticsearch>>("es-lookout").await
}
