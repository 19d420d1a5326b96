//! The check of connections that surrounds every test finds just those that a policy forbids.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::run;
use rackwright_e2e::tls;
use rackwright_e2e::zookeeper::manifest::{self, A0};
use rackwright_e2e::zookeeper::{CLIENT_PORT, Ensemble, METRICS_PORT, PEER_PORTS};
use serde_json::json;

use super::ports;

const STRANGER: &str = "other-zk-a-0";

#[tokio::test]
async fn a_stranger_may_reach_only_the_ports_that_are_left_open() -> Result<()> {
    let closed = [PEER_PORTS[1], METRICS_PORT, tls::tunnel(CLIENT_PORT)];
    let outcome = run::test("policy", async |namespace| {
        let policy = json!({"metrics": [{"podSelector": {"matchLabels": {"app": "prometheus"}}}]});
        let other = Ensemble::apply(namespace, &manifest::named("other", json!({"replicas": 1}))?).await?;
        let ensemble = Ensemble::create(namespace, json!({"replicas": 1, "networkPolicy": policy}), &[A0]).await?;
        other.settles(&[STRANGER]).await?;
        let address = ports::address(&ensemble.cluster, A0).await?;
        for port in closed.into_iter().chain([CLIENT_PORT]) {
            let call = format!(": <>/dev/tcp/{address}/{port}; true");
            namespace.kubectl(&["exec", STRANGER, "--", "bash", "-c", &call]).await?;
        }
        ensemble.recovers(&[A0]).await
    });
    let error = outcome.await.err().context("the calls went unseen")?.to_string();
    ensure!(error.matches(" to ").count() == closed.len(), "{error}");
    ensure!(closed.iter().all(|port| error.contains(&format!("{STRANGER} to {A0}:{port}"))), "{error}");
    Ok(())
}
