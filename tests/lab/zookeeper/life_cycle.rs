//! One ensemble from creation to deletion, under a writing client.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use rackwright_e2e::database::Database;
use rackwright_e2e::history::History;
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::zookeeper::manifest::{A0, A1, B0, B1, C0, FIVE, THREE, new_version, old_version};
use rackwright_e2e::zookeeper::{CLIENT_PORT, Ensemble, METRICS_PORT, client, server};
use rackwright_e2e::{lab, pod, run};
use serde_json::json;

/// Inside the lab's network, and given to no node or pod.
fn external_address() -> IpAddr {
    lab::address(0, 200)
}

#[tokio::test]
async fn short_an_ensemble_keeps_every_write_from_creation_to_deletion() -> Result<()> {
    run::test("life-cycle", async |namespace| {
        let spec = json!({
            "version": old_version()?,
            "allowSharedHosts": true,
            "storage": {"size": "1Gi", "retention": {"whenDeleted": "Delete"}},
            "services": [{"name": "outside", "spec": {"externalIPs": [external_address()]}}],
        });
        let ensemble = Ensemble::create(namespace, spec, THREE).await?;
        let writer = Writer::start(&ensemble).await?;
        check_endpoints(&ensemble).await?;
        check_access(&ensemble).await?;
        check_metrics(&ensemble).await?;

        grow(&ensemble).await?;
        change_a_setting(&ensemble).await?;
        upgrade(&ensemble).await?;
        check_metrics(&ensemble).await?;
        shrink(&ensemble).await?;

        let mut writes = writer.finish().await?;
        stop_and_start(&ensemble).await?;
        writes.extend(Writer::start(&ensemble).await?.finish().await?);
        ensemble.read_back(&writes).await?;

        ensemble.cluster.delete().await?;
        namespace.await_inventory(&BTreeSet::new()).await
    })
    .await
}

async fn check_endpoints(ensemble: &Ensemble) -> Result<()> {
    let status = ensemble.cluster.status().await?;
    let (endpoint, credentials) = ensemble.connection().await?;
    assert_eq!(status.internal_client_endpoint.as_ref(), Some(&endpoint));
    let secret = ensemble.cluster.namespace.secret("coord-zk-connection").await?;
    assert!(secret["uri"].contains(&endpoint), "the uri does not lead to {endpoint}");

    let external = SocketAddr::new(external_address(), CLIENT_PORT).to_string();
    assert_eq!(status.external_client_endpoint.as_ref(), Some(&external));
    let route = ensemble.route(external).await?;
    eventually("the external endpoint answers", REACTION, async || client::connect(&route, Some(&credentials)).await)
        .await?;
    Ok(())
}

async fn check_access(ensemble: &Ensemble) -> Result<()> {
    let (_, credentials) = ensemble.connection().await?;
    let admin = ensemble.cluster.namespace.secret("coord-zk-admin").await?;
    assert!(credentials == format!("{}:{}", admin["username"], admin["password"]), "the two Secrets disagree");

    let anonymous = async { client::prepare(&ensemble.session(None).await?).await };
    assert!(client::unless_refused(anonymous.await)?.is_none(), "anyone may write");
    let session = ensemble.session(Some(&credentials)).await?;
    assert!(client::may_reconfigure(&session).await?, "the connection Secret is not the super user's");
    assert!(session.check_stat("/rackwright").await?.is_some(), "the metadata root is missing");
    Ok(())
}

async fn check_metrics(ensemble: &Ensemble) -> Result<()> {
    let request = "GET /metrics HTTP/1.0\r\n\r\n";
    for (name, server) in ensemble.survey().await?.serving {
        let page = server::exchange(server.address, METRICS_PORT, request, Duration::from_secs(20)).await?;
        assert!(page.contains("\nznode_count"), "{name} answers {page:.300}");
    }
    Ok(())
}

async fn grow(ensemble: &Ensemble) -> Result<()> {
    let history = ensemble.change(json!({"replicas": 5}), FIVE).await?;
    assert_eq!(history.joins, [[A1], [B1]]);
    assert!(history.departures.is_empty() && history.outages.is_empty(), "{history:?}");
    assert!(history.statuses().any(|status| status.reported("upscale").contains(&B1)), "the growth was not reported");
    for (member, zone) in [(A0, 1), (A1, 1), (B0, 2), (B1, 2), (C0, 3)] {
        assert_eq!(pod::zone(&ensemble.cluster.pod(member).await?), Some(zone), "the zone of {member}");
    }
    Ok(())
}

async fn change_a_setting(ensemble: &Ensemble) -> Result<()> {
    let leader = ensemble.leader().await?;
    let history = ensemble.change(json!({"config": {"maxClientCnxns": 123}}), FIVE).await?;
    assert_orderly_rollout(&history, &leader);
    assert!(history.statuses().all(|status| status.target_version.is_none()), "a setting is no version change");
    ensemble.ensure_setting(FIVE, "maxClientCnxns", "123").await
}

async fn upgrade(ensemble: &Ensemble) -> Result<()> {
    let (old, new) = (old_version()?, new_version()?);
    let leader = ensemble.leader().await?;
    let history = ensemble.change(json!({"version": new}), FIVE).await?;
    assert_orderly_rollout(&history, &leader);
    history.ensure_upgrade_reported(&old, &new)?;
    ensemble.ensure_setting(FIVE, "maxClientCnxns", "123").await
}

/// Each of the five went down once: the followers rack by rack, then the leader.
fn assert_orderly_rollout(history: &History, leader: &str) {
    let order = &history.outages;
    let mut restarted = order.clone();
    restarted.sort();
    assert_eq!(restarted, FIVE, "the order was {order:?}");
    assert_eq!(order[4], leader, "the leader did not go last: {order:?}");
    // The racks are declared in alphabetical order.
    let racks = order[..4].iter().map(|member| member.rsplit('-').nth(1));
    assert!(racks.is_sorted(), "the racks did not go in turn: {order:?}");
    assert!(history.joins.is_empty() && history.departures.is_empty(), "a restart changed the membership");

    let ongoing = history.statuses().map(|status| {
        status.racks().filter(|rack| rack.last_action.as_ref().is_some_and(|action| action.state == "Ongoing")).count()
    });
    assert_eq!(ongoing.max(), Some(1), "the most racks that were Ongoing at once");
    assert!(history.statuses().any(|status| status.reported("upgrade").contains(&leader)), "no upgrade report");
}

async fn shrink(ensemble: &Ensemble) -> Result<()> {
    let history = ensemble.change(json!({"replicas": 3}), THREE).await?;
    assert_eq!(history.departures, [[B1], [A1]]);
    // A leaver that is stopped while it still has a vote is an outage too.
    assert!(history.joins.is_empty() && history.outages.is_empty(), "{history:?}");
    assert!(history.statuses().any(|status| status.reported("downscale").contains(&A1)), "no downscale report");
    ensemble.cluster.await_gone(&[A1, B1]).await
}

async fn stop_and_start(ensemble: &Ensemble) -> Result<()> {
    let cluster = &ensemble.cluster;
    let membership = ensemble.membership().await?;
    let claims = cluster.claim_uids(THREE).await?;

    cluster.edit(json!({"stopped": true})).await?;
    eventually("the ensemble is stopped", ROLLOUT, async || {
        let status = cluster.status().await?;
        status.require("Available", false)?;
        ensure!(status.phase == "Stopped" && status.ready_replicas == 0, "{status:?}");
        let pods: Vec<_> = cluster.pods().await?.iter().map(ResourceExt::name_any).collect();
        ensure!(pods.is_empty(), "{pods:?} are still there");
        Ok(())
    })
    .await?;

    cluster.edit(json!({"stopped": false})).await?;
    ensemble.settles(THREE).await?;
    assert_eq!(ensemble.membership().await?.members, membership.members);
    assert_eq!(cluster.claim_uids(THREE).await?, claims);
    Ok(())
}
