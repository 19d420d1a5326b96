//! From no TLS to nothing but TLS, under load. These run the older versions, as the other tests run the newer.

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::{self, Ring};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Search};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::zookeeper::{self, Ensemble};
use rackwright_e2e::{http, refusal, run};
use serde_json::{Value, json};

use super::engines::Guarded;
use super::ports;

#[tokio::test]
async fn zookeeper_goes_from_disabled_to_required() -> Result<()> {
    climb::<Ensemble>("zk-modes", zookeeper::manifest::old_version()?).await
}

#[tokio::test]
async fn cassandra_goes_from_disabled_to_required() -> Result<()> {
    climb::<Ring>("cass-modes", cassandra::manifest::old_version()?).await
}

fn both(mode: &str) -> Value {
    json!({"tls": {"peer": {"mode": mode}, "client": {"mode": mode}}})
}

async fn climb<D: Guarded>(label: &str, version: String) -> Result<()> {
    run::test(label, async |namespace| {
        let database =
            D::create(namespace, json!({"version": version, "tls": both("Disabled")["tls"]}), D::THREE).await?;
        let (cluster, mut writes) = (database.cluster(), database.write().await?);
        for side in ["peer", "client"] {
            let reason = refusal::provoke(&database, both("Required"), &format!("tls.{side}.mode")).await?;
            ensure!(reason.contains("set Optional first"), "{reason}");
        }
        cluster.edit(both("Disabled")).await?;

        // The first writer speaks plaintext, and the second TLS.
        for (mode, rollouts) in [("Optional", 2), ("Required", 1)] {
            let address = ports::address(cluster, D::THREE[0]).await?;
            for (port, hello) in
                [(D::PEER_PORTS[D::PEER_PORTS.len() - 1], D::PEER_HELLO), (D::CLIENT_PORT, D::CLIENT_HELLO)]
            {
                ensure!(ports::takes_plaintext(address, port, hello).await?, "before {mode}, port {port} needs TLS");
            }
            let writer = Writer::start(&database).await?;
            assert_eq!(database.change(both(mode), D::THREE).await?.outages.len(), 3 * rollouts, "going to {mode}");
            writes.extend(writer.finish().await?);
        }
        ports::only_the_right_callers_get_in(&database, D::THREE[0]).await?;
        database.read_back(&writes).await?;

        let first = ports::shown(&database, D::THREE).await?;
        cluster.edit(json!({"tls": {"lifetimeSeconds": 86_400}})).await?;
        eventually("every member shows a new certificate", REACTION, async || {
            ensure!(ports::shown(&database, D::THREE).await?.iter().flatten().all(|shown| !first[0].contains(shown)));
            Ok(())
        })
        .await
    })
    .await
}

#[tokio::test]
async fn elasticsearch_serves_plain_http_on_request() -> Result<()> {
    serves_plain_http::<Search<Elasticsearch>>("es-plain").await
}

#[tokio::test]
async fn opensearch_serves_plain_http_on_request() -> Result<()> {
    serves_plain_http::<Search<OpenSearch>>("os-plain").await
}

async fn serves_plain_http<D: Database>(label: &str) -> Result<()> {
    run::test(label, async |namespace| {
        let spec = json!({"replicas": 1, "tls": {"client": {"mode": "Disabled"}}});
        let cluster = Cluster::apply(namespace, &D::manifest(spec)?).await?;
        cluster.await_status("it is Ready", D::CHANGE, |status| status.require("Ready", true).map(drop)).await?;
        let (secret, http) = (cluster.secret("connection").await?, http::client([]).timeout(REACTION).build()?);
        assert!(secret["uri"].starts_with("http://"), "{}", secret["uri"]);
        let health = format!("{}/_cluster/health", secret["uri"]);
        eventually("the client Service answers", REACTION, async || {
            let request = http.get(&health).basic_auth(&secret["username"], Some(&secret["password"]));
            Ok(request.send().await?.error_for_status()?)
        })
        .await?;
        assert_eq!(http.get(&health).send().await?.status(), 401);
        Ok(())
    })
    .await
}
