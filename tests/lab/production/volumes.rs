//! Other volumes than a cluster began with, and a second one for the log. Each is under a writing client.

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::disk;
use rackwright_e2e::search::Search;
use rackwright_e2e::store::{SharedFolder, Store};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::writer::Writer;
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{plugin, refusal, run};
use serde_json::{Value, json};

/// The lab's volumes tell how full the machine's disk is, and these sizes are not enforced.
fn large() -> Value {
    json!({"storage": {"size": "20Ti"}})
}

#[tokio::test]
async fn zookeeper_moves_to_another_class_and_a_smaller_size() -> Result<()> {
    run::test("zk-move", async |namespace| {
        let ensemble = Ensemble::create(namespace, large(), Ensemble::THREE).await?;
        let pods = ensemble.cluster.incarnations().await?;
        ensemble.change(json!({"storage": {"storageClassName": "standard"}}), Ensemble::THREE).await?;
        assert_eq!(ensemble.cluster.incarnations().await?, pods, "naming the default class restarted a member");
        take_back_a_misspelt_class(&ensemble).await?;
        move_volumes(&ensemble).await
    })
    .await
}

#[tokio::test]
async fn opensearch_moves_to_another_class_and_a_smaller_size() -> Result<()> {
    run::test("os-move", async |namespace| {
        move_volumes(&<Search>::create(namespace, large(), <Search>::THREE).await?).await
    })
    .await
}

async fn take_back_a_misspelt_class(ensemble: &Ensemble) -> Result<()> {
    let cluster = &ensemble.cluster;
    cluster.edit(json!({"storage": {"storageClassName": "fsat", "allowRefill": true}})).await?;
    cluster.await_status("a member has no volume", REACTION, |status| status.ensure_waits_for("pod-scheduled")).await?;
    ensemble.change(json!({"storage": {"storageClassName": "standard", "allowRefill": null}}), Ensemble::THREE).await?;
    ensure_claims(cluster, "standard=20Ti ").await
}

async fn move_volumes<D: Database>(database: &D) -> Result<()> {
    let mut writes = database.write().await?;
    let writer = Writer::start(database).await?;
    refusal::provoke(database, json!({"storage": {"storageClassName": "fast", "size": "10Ti"}}), "storageClassName")
        .await?;
    let mut outages = database.change(json!({"storage": {"allowRefill": true}}), D::THREE).await?.outages;
    outages.sort();
    assert_eq!(outages, D::THREE);
    ensure_claims(database.cluster(), "fast=10Ti ").await?;
    writes.extend(writer.finish().await?);
    database.read_back(&writes).await
}

async fn ensure_claims(cluster: &Cluster, each: &str) -> Result<()> {
    let fields = "-ojsonpath={range .items[*]}{.spec.storageClassName}={.status.capacity.storage} {end}";
    let found = cluster.namespace.kubectl(&["get", "pvc", fields]).await?;
    ensure!(found == each.repeat(3), "the claims are {found}");
    Ok(())
}

#[tokio::test]
async fn zookeeper_loses_only_the_volume_of_a_log() -> Result<()> {
    let store = SharedFolder::create()?;
    run::test("zk-log", async |namespace| {
        let spec = json!({"storage": with_log(), "backup": store.offer(namespace).await?});
        let ensemble = Ensemble::create(namespace, spec, Ensemble::THREE).await?;
        lose_a_log(&ensemble, "log.").await?;

        let (member, claims) = (Ensemble::THREE[2], ["get", "pvc", "-ojsonpath={.items[*].metadata.uid}"]);
        let before = namespace.kubectl(&claims).await?;
        plugin::feed(namespace, &format!("replace coord {member}"), "coord").await?.assert_screen(0, &["Succeeded"]);
        assert_eq!(namespace.kubectl(&claims).await?.split(' ').filter(|uid| !before.contains(uid)).count(), 2);
        for line in ["backup coord", "backups coord --verify latest"] {
            plugin::run(namespace, line).await?.assert(0, &[]);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn cassandra_loses_only_the_volume_of_a_log_and_moves_to_another_class() -> Result<()> {
    run::test("cass-log", async |namespace| {
        let ring = Ring::create(namespace, json!({"storage": with_log()}), Ring::THREE).await?;
        lose_a_log(&ring, "CommitLog-").await?;

        let mut writes = ring.write().await?;
        let (writer, mut racks) = (Writer::start(&ring).await?, rackwright_e2e::manifest::racks(3));
        racks[2]["storage"] = json!({"storageClassName": "fast", "size": "10Ti"});
        let history = ring.change(json!({"racks": racks, "storage": {"allowRefill": true}}), Ring::THREE).await?;
        assert_eq!(history.outages, [Ring::THREE[2]]);
        ring.read_back_on(Ring::THREE[2], &writes).await?;
        writes.extend(writer.finish().await?);
        ring.read_back(&writes).await
    })
    .await
}

fn with_log() -> Value {
    json!({"size": "20Ti", "log": {"size": "1Gi", "storageClassName": "fast"}})
}

/// The names of the log's files begin with `file`.
async fn lose_a_log<D: Database>(database: &D, file: &str) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[1]);
    let mut writes = database.write().await?;
    let writer = Writer::start(database).await?;
    let has_log = async |role: &str| {
        let folder = disk::of_claim(cluster, &format!("{role}-{member}")).await?;
        let mut find = tokio::process::Command::new("find");
        anyhow::Ok(
            !rackwright_e2e::command::run(find.arg(folder).args(["-name", &format!("{file}*")]), "").await?.is_empty(),
        )
    };
    assert_eq!([has_log("data").await?, has_log("log").await?], [false, true]);

    let claims = cluster.claim_uids(D::THREE).await?;
    let loss = async {
        disk::wipe_log(cluster, &[member]).await?;
        cluster.await_warning(&format!("{member} has lost its volume")).await?;
        database.recovers(D::THREE).await
    };
    assert_eq!(database.watch(loss).await?.outages, [member]);
    assert_eq!(cluster.claim_uids(D::THREE).await?, claims);
    eventually("it has a new log", REACTION, async || {
        has_log("log").await?.then_some(()).ok_or(anyhow::anyhow!("it has none"))
    })
    .await?;
    writes.extend(writer.finish().await?);
    database.read_back(&writes).await
}
