//! Rows whose copies are declared and not yet made. A pause keeps the operator from acting on a change in time.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::client::{self, Factors, KEYSPACE};
use rackwright_e2e::cassandra::manifest::{self, A0, B0, C0, THREE, new_version, old_version};
use rackwright_e2e::cassandra::{CHANGE, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, process};
use rackwright_e2e::wait::{REACTION, throughout};
use rackwright_e2e::writer::Writes;
use rackwright_e2e::{plugin, run};
use scylla::statement::Consistency;
use serde_json::{Value, json};

const REMOTE: &str = "orders-cass-dc2-c-0";
const DEADLINE_SECONDS: u64 = 10;

#[tokio::test]
async fn new_and_refilled_copies_are_repaired_on_4_1() -> Result<()> {
    in_one_datacenter(old_version()?).await
}

#[tokio::test]
async fn new_and_refilled_copies_are_repaired_on_5_0() -> Result<()> {
    in_one_datacenter(new_version()?).await
}

#[tokio::test]
async fn an_empty_datacenter_is_no_copy_on_4_1() -> Result<()> {
    in_two_datacenters(old_version()?).await
}

#[tokio::test]
async fn an_empty_datacenter_is_no_copy_on_5_0() -> Result<()> {
    in_two_datacenters(new_version()?).await
}

#[tokio::test]
async fn logins_outlive_a_dead_one_of_two_on_4_1() -> Result<()> {
    remove_a_dead_one_of_two(old_version()?).await
}

#[tokio::test]
async fn logins_outlive_a_dead_one_of_two_on_5_0() -> Result<()> {
    remove_a_dead_one_of_two(new_version()?).await
}

async fn in_one_datacenter(version: String) -> Result<()> {
    run::test("cass-copies", async |namespace| {
        let spec = json!({"version": version, "config": manifest::without_hints()});
        let ring = Ring::create(namespace, spec, THREE).await?;
        raise_the_factor(&ring).await?;
        let writes = replace_after_an_unseen_raise(&ring).await?;
        refill_beside_a_replica_that_missed_writes(&ring, writes).await
    })
    .await
}

async fn raise_the_factor(ring: &Ring) -> Result<()> {
    let writes = with_one_copy(ring, 600).await?;
    alter_while_paused(ring, &[("dc1", 3)]).await?;
    let early = ring.read_back_on(A0, &writes).await.expect_err("the new copies were there before any repair");
    assert!(format!("{early:#}").contains("are lost"), "{early:#}");
    ring.cluster.edit(json!({"paused": false})).await?;
    ring.await_real_copies().await?;
    on_each(ring, THREE, &writes).await
}

/// The operator last saw three copies, and sees three again.
async fn replace_after_an_unseen_raise(ring: &Ring) -> Result<Writes> {
    let session = ring.session().await?;
    pause(ring).await?;
    client::replicate(&session, &[("dc1", 1)]).await?;
    let writes = client::write_many(&session, 600, Consistency::All).await?;
    alter_while_paused(ring, &[("dc1", 3)]).await?;
    let operation = plugin::submit(&ring.cluster.namespace, &format!("replace orders {B0} --yes")).await?;
    ring.cluster.edit(json!({"paused": false})).await?;
    ring.await_success(&operation).await?;
    ring.read_back_on(B0, &writes).await?;
    client::read_back(&ring.session().await?, &writes, Consistency::All).await?;
    ring.await_real_copies().await.map(|()| writes)
}

async fn refill_beside_a_replica_that_missed_writes(ring: &Ring, mut writes: Writes) -> Result<()> {
    let session = ring.session_on(A0).await?;
    writes.extend(ring.without(C0, client::write_many(&session, 200, Consistency::Quorum)).await?);
    ring.read_back_on(C0, &writes).await.expect_err("it missed no write");
    let id = ring.host_id(A0).await?;
    disk::wipe(&ring.cluster, &[A0]).await?;
    ring.recovers(THREE).await?;
    assert_ne!(ring.host_id(A0).await?, id);
    on_each(ring, THREE, &writes).await
}

async fn in_two_datacenters(version: String) -> Result<()> {
    run::test("cass-empty", async |namespace| {
        let mut spec = json!({"version": version, "replicas": null, "racks": manifest::racks(2)});
        spec["datacenters"] = datacenters(2);
        let ring = Ring::create(namespace, spec, &[A0, B0, REMOTE]).await?;
        let writes = shrink_while_the_leaver_is_frozen(&ring).await?;
        return_to_a_datacenter(&ring, writes).await?;
        lose_the_only_filled_copy(&ring).await
    })
    .await
}

fn datacenters(first: u32) -> Value {
    json!([{"name": "dc1", "replicas": first}, {"name": "dc2", "replicas": 1, "racks": [{"name": "c", "zone": "zone-3"}]}])
}

async fn shrink_while_the_leaver_is_frozen(ring: &Ring) -> Result<Writes> {
    let (writes, claim) = (with_one_copy(ring, 200).await?, ring.cluster.claim_uids(&[B0]).await?);
    alter_while_paused(ring, &[("dc1", 1), ("dc2", 1)]).await?;
    let shrink = async {
        // As on a node that stands still. If only the server did, the deadline would get it a restart.
        process::signal_launcher(&ring.cluster, B0, "STOP").await?;
        let rollout = json!({"progressDeadlineSeconds": DEADLINE_SECONDS});
        ring.cluster.edit(json!({"paused": false, "datacenters": datacenters(1), "rollout": rollout})).await?;
        waits_for_copies(ring).await?;
        ensure!(ring.cluster.claim_uids(&[B0]).await? == claim, "the leaver's claim has gone");
        ring.cluster.edit(json!({"rollout": null})).await?;
        process::signal_launcher(&ring.cluster, B0, "CONT").await
    };
    ring.without(B0, shrink).await?;
    ring.settles(&[A0, REMOTE]).await?;
    on_each(ring, &[A0, REMOTE], &writes).await.map(|()| writes)
}

/// A rebuild on 4.1 passes over the ranges that it has ever copied.
async fn return_to_a_datacenter(ring: &Ring, mut writes: Writes) -> Result<()> {
    let session = ring.session().await?;
    pause(ring).await?;
    client::replicate(&session, &[("dc1", 1)]).await?;
    writes.extend(client::write_many(&session, 200, Consistency::All).await?);
    ring.cluster.edit(json!({"paused": false})).await?;
    ring.settles(&[A0, REMOTE]).await?;
    alter_while_paused(ring, &[("dc1", 1), ("dc2", 1)]).await?;
    ring.cluster.edit(json!({"paused": false})).await?;
    ring.await_real_copies().await?;
    ring.read_back_on(REMOTE, &writes).await
}

async fn lose_the_only_filled_copy(ring: &Ring) -> Result<()> {
    let (session, id) = (ring.session().await?, ring.host_id(A0).await?);
    let copied = client::write_many(&session, 200, Consistency::All).await?;
    pause(ring).await?;
    client::replicate(&session, &[("dc1", 1)]).await?;
    client::write_many(&session, 200, Consistency::All).await?;
    alter_while_paused(ring, &[("dc1", 1), ("dc2", 1)]).await?;
    disk::wipe(&ring.cluster, &[A0]).await?;
    ring.cluster.edit(json!({"paused": false})).await?;
    waits_for_copies(ring).await?;
    ensure!(ring.node(REMOTE).await?.owners().contains(&id), "its old node was given up");

    plugin::submit(&ring.cluster.namespace, "unlock orders copies-elsewhere --yes").await?;
    ring.recovers(&[A0, REMOTE]).await?;
    ring.read_back_on(A0, &copied).await
}

async fn remove_a_dead_one_of_two(version: String) -> Result<()> {
    run::test("cass-logins", async |namespace| {
        let racks = manifest::racks(2);
        let spec = json!({"version": version, "replicas": null, "racks": racks, "datacenters": datacenters(2)});
        let ring = Ring::create(namespace, spec, &[A0, B0, REMOTE]).await?;
        let writes = ring.fill(&[("dc1", 1), ("dc2", 1)]).await?;
        ring.strand_last_of(racks).await?;

        let rollout = json!({"progressDeadlineSeconds": DEADLINE_SECONDS});
        ring.cluster.edit(json!({"datacenters": datacenters(1), "rollout": rollout})).await?;
        ring.settles(&[A0, REMOTE]).await?;
        ring.cluster.await_commands("remove the dead", &[&format!("{B0} from the ring")]).await?;
        ring.await_system_replication(&[("dc1", 1), ("dc2", 1)]).await?;
        on_each(&ring, &[A0, REMOTE], &writes).await
    })
    .await
}

async fn with_one_copy(ring: &Ring, rows: usize) -> Result<Writes> {
    let session = ring.session().await?;
    client::create_table(&session, &[("dc1", 1)]).await?;
    client::write_many(&session, rows, Consistency::All).await
}

async fn pause(ring: &Ring) -> Result<()> {
    ring.cluster.edit(json!({"paused": true})).await?;
    ring.cluster
        .await_status("the cluster is paused", REACTION, |it| it.require("Paused", true).map(drop))
        .await
        .map(drop)
}

async fn alter_while_paused(ring: &Ring, factors: Factors<'_>) -> Result<()> {
    pause(ring).await?;
    client::replicate(&ring.session().await?, factors).await?;
    let pending = ring.cluster.await_status("status names the keyspace", REACTION, |status| {
        let condition = status.require("RebuildPending", true)?;
        ensure!(condition.message.contains(KEYSPACE), "{condition:?}");
        Ok(())
    });
    pending.await.map(drop)
}

async fn waits_for_copies(ring: &Ring) -> Result<()> {
    let check = |status: &rackwright_e2e::status::Status| {
        status.require("Paused", false)?;
        status.ensure_waits_for("copies-elsewhere")
    };
    ring.cluster.await_status("it waits for other copies", CHANGE, check).await?;
    let past_the_deadline = Duration::from_secs(3 * DEADLINE_SECONDS);
    throughout("it keeps waiting", past_the_deadline, async || check(&ring.cluster.status().await?)).await
}

async fn on_each(ring: &Ring, members: &[&str], writes: &Writes) -> Result<()> {
    for member in members {
        ring.read_back_on(member, writes).await?;
    }
    Ok(())
}
