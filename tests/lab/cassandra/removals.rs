//! Removals that are disturbed, in a cluster of two racks of two.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::apps::v1::StatefulSet;
use rackwright_e2e::cassandra::manifest::{self, A0, A1, B0, B1, C0, SLOW_DEPARTURE, THREE};
use rackwright_e2e::cassandra::{CHANGE, JOLOKIA_PORT, Ring, client};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, partition, process};
use rackwright_e2e::run::{self, Alone};
use rackwright_e2e::wait::{REACTION, eventually, throughout};
use rackwright_e2e::writer::Writer;
use scylla::statement::Consistency;
use serde_json::json;

const STAYING: &[&str] = &[A0, B0, A1];
const FOUR: &[&str] = &[A0, B0, A1, B1];

#[tokio::test]
async fn a_removal_survives_a_deleted_pod_a_regrowth_and_a_blind_operator() -> Result<()> {
    run::test_alone("cass-removals", async |namespace, alone| {
        let mut racks = manifest::racks(2);
        racks[1]["jvmOptions"] = json!([SLOW_DEPARTURE]);
        // With Cassandra's stock token allocation, the third member of two racks would not start.
        let ring = Ring::create(namespace, json!({"replicas": 4, "racks": racks}), FOUR).await?;
        let ids = ring.host_ids(STAYING).await?;
        let mut writes = ring.fill(&[("dc1", 3)]).await?;
        let writer = Writer::start(&ring).await?;

        interrupt_and_regrow(&ring).await?;
        remove_unseen(&ring, alone).await?;

        assert_eq!(ring.host_ids(STAYING).await?, ids);
        writes.extend(writer.finish().await?);
        ring.read_back(&writes).await
    })
    .await
}

#[tokio::test]
async fn a_leaver_that_stays_down_is_removed_as_dead() -> Result<()> {
    run::test("cass-dead", async |namespace| {
        let ring = Ring::create(namespace, json!({}), THREE).await?;
        let writes = ring.fill(&[("dc1", 2)]).await?;
        ring.strand_last_of(manifest::racks(3)).await?;

        ring.cluster.edit(json!({"replicas": 2, "rollout": {"progressDeadlineSeconds": 10}})).await?;
        ring.settles(&[A0, B0]).await?;
        ring.cluster.await_commands("remove the dead", &[&format!("{C0} from the ring")]).await?;
        ring.await_system_replication(&[("dc1", 2)]).await?;
        for member in [A0, B0] {
            ring.read_back_on(member, &writes).await?;
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_broken_one_of_two_members_is_named_and_can_leave() -> Result<()> {
    run::test("cass-one-of-two", async |namespace| {
        let ring = Ring::create(namespace, json!({"replicas": 2}), &[A0, B0]).await?;
        let mut racks = manifest::racks(3);
        racks[1]["config"] = json!({"concurrent_reads": "many"});
        ring.cluster.edit(json!({"racks": racks})).await?;
        let named = ring.cluster.await_status("status names the broken member", CHANGE, |status| {
            status.require("ServerFailing", true)?;
            ensure!(status.waiting_message()?.starts_with(B0), "{:?}", status.waiting);
            Ok(())
        });
        named.await?;

        ring.cluster.edit(json!({"replicas": 1, "rollout": {"progressDeadlineSeconds": 10}})).await?;
        ring.settles(&[A0]).await?;
        ring.await_system_replication(&[("dc1", 1)]).await?;
        ring.fill(&[("dc1", 1)]).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn a_volume_that_is_lost_during_a_removal_is_refilled() -> Result<()> {
    run::test("cass-both", async |namespace| {
        let mut racks = manifest::racks(2);
        racks[1]["jvmOptions"] = json!([SLOW_DEPARTURE]);
        let ring = Ring::create(namespace, json!({"replicas": 4, "racks": racks}), FOUR).await?;
        let (writes, lost, leaver) =
            (ring.fill(&[("dc1", 3)]).await?, ring.host_id(A1).await?, ring.host_id(B1).await?);

        start_removal(&ring).await?;
        disk::wipe(&ring.cluster, &[A1]).await?;
        ensure!(ring.node(A0).await?.owners().contains(&leaver), "the member had left before the volume was lost");

        ring.recovers(STAYING).await?;
        assert_ne!(ring.host_id(A1).await?, lost);
        for member in STAYING {
            ring.read_back_on(member, &writes).await?;
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_member_that_is_taken_out_by_hand_joins_again_as_a_new_node() -> Result<()> {
    run::test("cass-by-hand", async |namespace| {
        let ring = Ring::create(namespace, json!({}), THREE).await?;
        let mut writes = ring.fill(&[("dc1", 2)]).await?;

        let decommissioned = ring.host_id(C0).await?;
        ring.nodetool(C0, &["decommission", "--force"]).await?;
        rejoins_empty(&ring, &decommissioned, 1).await?;
        ring.read_back_on(C0, &writes).await?;

        let removed = ring.host_id(C0).await?;
        ring.freeze(C0).await?;
        ring.nodetool(A0, &["removenode", &removed]).await?;
        writes.extend(client::write_many(&ring.session_on(A0).await?, 50, Consistency::All).await?);
        process::signal_server(&ring.cluster, C0, "CONT").await?;
        rejoins_empty(&ring, &removed, 2).await?;
        ring.read_back_on(C0, &writes).await
    })
    .await
}

async fn rejoins_empty(ring: &Ring, old_id: &str, folders: usize) -> Result<()> {
    let is_new = async || {
        ensure!(ring.host_id(C0).await? != old_id, "it has its old host ID");
        Ok(())
    };
    eventually("the member is a new node", CHANGE, is_new).await?;
    ring.recovers(THREE).await?;
    let names = fs::read_dir(disk::directory(&ring.cluster, C0).await?)?.flatten().map(|entry| entry.file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("set-aside-")).count(), folders);
    Ok(())
}

async fn interrupt_and_regrow(ring: &Ring) -> Result<()> {
    let cluster = &ring.cluster;
    let (id, claim) = (ring.host_id(B1).await?, cluster.claim_uids(&[B1]).await?);
    let action = async {
        start_removal(ring).await?;
        // With the usual grace, the decommission could finish before the server stops.
        cluster.namespace.kubectl(&["delete", "pod", B1, "--grace-period=1"]).await?;
        ensure!(ring.node(A0).await?.owners().contains(&id), "the member had left before its pod was deleted");

        await_departure(ring, &id).await?;
        cluster.edit(json!({"replicas": 4})).await?;
        ring.settles(FOUR).await
    };
    let history = ring.watch(action).await?;
    assert_eq!(history.outages, [B1]);
    assert_eq!(history.departures, [[B1]]);
    assert_eq!(history.joins, [[B1]]);
    assert_ne!(ring.host_id(B1).await?, id, "the member came back under its old identity");
    assert_ne!(cluster.claim_uids(&[B1]).await?, claim, "the member came back on its old claim");
    Ok(())
}

async fn remove_unseen(ring: &Ring, alone: &Alone) -> Result<()> {
    let cluster = &ring.cluster;
    let (id, claim) = (ring.host_id(B1).await?, cluster.claim_uids(&[B1]).await?);
    let action = async {
        start_removal(ring).await?;
        partition::blind_operator(alone, JOLOKIA_PORT).await?;
        await_departure(ring, &id).await?;
        throughout("the operator keeps what it has not seen leave", Duration::from_secs(30), async || {
            let rack = cluster.namespace.api::<StatefulSet>().get("orders-cass-dc1-b").await?;
            ensure!(rack.spec.and_then(|spec| spec.replicas) == Some(2), "the replicas changed");
            ensure!(cluster.claim_uids(&[B1]).await? == claim, "the claim changed");
            cluster.status().await?.require("Ready", false).map(drop)
        })
        .await?;
        cluster.await_status("status says why it waits", REACTION, |s| s.waiting_message().map(drop)).await?;

        partition::heal(alone).await?;
        ring.settles(STAYING).await
    };
    let history = ring.watch(action).await?;
    assert_eq!(history.departures, [[B1]]);
    assert!(history.outages.is_empty(), "{:?} went down", history.outages);
    cluster.await_gone(&[B1]).await
}

async fn start_removal(ring: &Ring) -> Result<()> {
    ring.cluster.edit(json!({"replicas": 3})).await?;
    eventually("the member is leaving", REACTION, async || {
        let mode = ring.node(B1).await?.operation_mode;
        ensure!(mode == "LEAVING", "it is {mode}");
        Ok(())
    })
    .await
}

async fn await_departure(ring: &Ring, id: &String) -> Result<()> {
    eventually("no peer lists the leaver's host ID", CHANGE, async || {
        for peer in STAYING {
            ensure!(!ring.node(peer).await?.owners().contains(id), "{peer} does");
        }
        Ok(())
    })
    .await
}
