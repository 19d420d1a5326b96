//! Empty volumes never make an empty or a second cluster, and good ones are not taken for lost.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, partition};
use rackwright_e2e::search::documents::{self, INDEX};
use rackwright_e2e::search::manifest::{A0, A1, B0, C0, THREE};
use rackwright_e2e::search::{OpenSearch, PEER_PORT, Search};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually, throughout};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::{mishaps, pod, run};
use serde_json::json;
use tokio::net::TcpStream;

/// Longer than an empty server needs to start, if it were allowed to.
const HALT: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_wiped_manager_is_refilled_waits_while_a_second_is_cut_off_and_two_halt_the_cluster() -> Result<()> {
    run::test_alone("os-wiped", async |namespace, alone| {
        let search: Search = Search::create(namespace, json!({}), THREE).await?;
        let cluster = &search.cluster;
        let uuid = search.state().await?.cluster_uuid;
        // A copy on every node, so that the data is as safe as the quorum.
        let mut writes = search.fill(INDEX, json!({"number_of_replicas": 2})).await?;

        let writer = Writer::start(&search).await?;
        mishaps::wipe_one(&search, A0).await?;
        writes.extend(writer.finish().await?);
        search.read_back(&writes).await?;

        partition::isolate(alone, 2, &[PEER_PORT]).await?;
        search.await_serving(&[A0, C0]).await?;
        writes.extend(documents::fill(&search.server(C0).await?, INDEX, json!({})).await?);
        // Only the third member has the writes now. With it cut off, the empty one and the lagging one are a majority.
        let survivor = cluster.incarnations().await?.remove(C0);
        disk::wipe(cluster, &[A0]).await?;
        partition::isolate(alone, 3, &[PEER_PORT]).await?;
        halts(&search, &[A0]).await?;
        partition::heal(alone).await?;
        search.recovers(THREE).await?;
        assert_eq!(search.state().await?.cluster_uuid, uuid);
        search.read_back(&writes).await?;

        disk::wipe(cluster, &[A0, B0]).await?;
        halts(&search, &[A0, B0]).await?;
        assert_eq!(cluster.incarnations().await?.remove(C0), survivor, "the last copy was disturbed");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_late_founder_and_a_wiped_one_do_not_found_a_second_cluster() -> Result<()> {
    run::test_alone("os-late-founder", async |namespace, alone| {
        partition::isolate(alone, 3, &[PEER_PORT]).await?;
        let search: Search = Search::apply(namespace, &Search::<OpenSearch>::manifest(json!({}))?).await?;
        let cluster = &search.cluster;
        search.await_serving(&[A0, B0]).await?;
        let uuid = search.state().await?.cluster_uuid;
        search.write().await?;
        let is_recorded = async || {
            let recorded = cluster.status().await?.engine.remove("clusterUUID");
            ensure!(recorded.as_ref().is_some_and(|recorded| *recorded == uuid), "status has {recorded:?}");
            Ok(())
        };
        eventually("the cluster's UUID is recorded", REACTION, is_recorded).await?;

        // Only the first founder has the writes now, and the two that can reach each other are both empty.
        let survivor = cluster.incarnations().await?.remove(A0);
        disk::wipe(cluster, &[B0]).await?;
        partition::isolate(alone, 1, &[PEER_PORT]).await?;
        halts(&search, &[B0]).await?;

        // The late founder never got a vote, so one of two is all that is left, and no quorum can return.
        partition::heal(alone).await?;
        halts(&search, &[B0]).await?;
        assert_eq!(cluster.incarnations().await?.remove(A0), survivor, "the last copy was disturbed");
        is_recorded().await
    })
    .await
}

#[tokio::test]
async fn a_record_from_before_a_refill_and_a_join_costs_no_shard() -> Result<()> {
    run::test("os-old-record", async |namespace| {
        let search: Search = Search::create(namespace, json!({}), THREE).await?;
        let (cluster, maps, four) = (&search.cluster, namespace.api::<ConfigMap>(), &[A0, A1, B0, C0]);
        let record = format!("{}-record", cluster.prefix);
        let backup = Patch::Merge(json!({"data": maps.get(&record).await?.data}));

        mishaps::wipe_one(&search, A0).await?;
        cluster.edit(json!({"replicas": 4})).await?;
        search.recovers(four).await?;
        let mut filled = Vec::new();
        for member in [A0, A1] {
            let index = format!("{INDEX}-{member}");
            let settings = json!({"number_of_replicas": 0, "index.routing.allocation.require._name": member});
            filled.push((search.fill(&index, settings).await?, index));
        }

        cluster.edit(json!({"stopped": true})).await?;
        let is_stopped = async || {
            ensure!(cluster.pods().await?.is_empty(), "a pod is left");
            Ok(())
        };
        eventually("the cluster has stopped", ROLLOUT, is_stopped).await?;
        maps.patch(&record, &PatchParams::default(), &backup).await?;
        cluster.edit(json!({"stopped": false})).await?;
        search.recovers(four).await?;
        for (writes, index) in filled {
            search.read_back_from(&index, &writes).await?;
        }
        Ok(())
    })
    .await
}

/// Sees that for a good while no manager is elected and the empty members start no server, and that status says why.
async fn halts(search: &Search, empty: &[&str]) -> Result<()> {
    let cluster = &search.cluster;
    let is_halted = async || {
        let elected = search.elected().await;
        ensure!(elected.is_err(), "{elected:?} is elected");
        // A second cluster might not know the administrator, but its pods would be ready.
        ensure!(!cluster.pods().await?.iter().any(pod::is_ready), "a pod is ready");
        for member in empty {
            let pod = cluster.pod(member).await?;
            ensure!(pod::incarnation(&pod).is_some(), "the pod of {member} does not run");
            let call = TcpStream::connect((pod::address(&pod).context("it has no address")?, PEER_PORT)).await;
            let refused = call.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
            ensure!(refused, "{member} may have started a server: {call:?}");
        }
        Ok(())
    };
    eventually("the cluster has halted", ROLLOUT, is_halted).await?;
    throughout("it stays halted", HALT, is_halted).await?;
    let explained = cluster.await_status("status explains the halt", REACTION, |status| {
        ensure!(status.condition("Available")?.status != "True", "it claims to be Available");
        status.require("Ready", false)?;
        status.waiting_message().map(drop)
    });
    explained.await?;
    is_halted().await
}
