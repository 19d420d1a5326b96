//! One Cassandra member's 2 GiB, to and from a SeaweedFS server, beside rclone with its default settings.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::manifest::{A0, racks};
use rackwright_e2e::cassandra::{CHANGE, Ring, client};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, process};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::store::{Bucket, Store};
use rackwright_e2e::wait::eventually;
use rackwright_e2e::{command, plugin, run};
use regex_lite::Regex;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::figures::row;

const ROW_BYTES: usize = 256 << 10;
const ROWS: usize = (2 << 30) / ROW_BYTES;
const TABLE: &str =
    "(id int PRIMARY KEY, bytes blob) WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}";

pub async fn run() -> Result<()> {
    let (bucket, mut id) = (Bucket::create().await?, Value::Null);
    run::test("bench-backup", async |namespace| {
        let store = direct(&bucket, namespace).await?;
        let ring = Ring::create(namespace, spec(json!({"backup": store})), &[A0]).await?;
        let files = fill(&ring).await?;
        let theirs = timed(bucket.rclone(&["copy", &files, ":s3:backups/rclone"])).await?;
        id = back_up(&ring.cluster).await?["id"].take();
        compare("Upload of 2 GiB", errand_seconds(&ring.cluster, A0, "send").await?, theirs);
        let count = fs::read_dir(&files)?.count();
        memory(&ring.cluster, A0, &format!("sending {count} files")).await?;
        send_again(&ring.cluster).await?;
        send_many(&ring, 10 * count).await
    })
    .await?;
    run::test("bench-restore", async |namespace| {
        let folder = tempfile::tempdir_in(&namespace.lab.state)?;
        let target = folder.path().to_string_lossy();
        // The launcher's time, too, includes getting the files onto the disk.
        let theirs =
            timed(async { bucket.rclone(&["copy", ":s3:backups/rclone", &target]).await.and(sync().await) }).await?;
        let mut store = direct(&bucket, namespace).await?;
        store["id"] = id;
        sync().await?;
        let cluster =
            Cluster::apply(namespace, &Ring::manifest(spec(json!({"bootstrap": {"restore": store}})))?).await?;
        cluster.await_status("it is restored", CHANGE, |status| status.require("Ready", true).map(drop)).await?;
        compare("Download of 2 GiB", errand_seconds(&cluster, A0, "fetch").await?, theirs);
        memory(&cluster, A0, "fetching").await
    })
    .await
}

fn spec(mut fields: Value) -> Value {
    (fields["replicas"], fields["racks"], fields["storage"]) = (json!(1), json!(racks(1)), json!({"size": "10Gi"}));
    (fields["heap"], fields["resources"]) = (json!("1Gi"), json!({"requests": {"memory": "2Gi"}}));
    fields
}

async fn direct(bucket: &Bucket, namespace: &Namespace) -> Result<Value> {
    let mut store = bucket.offer(namespace).await?;
    store["endpoint"] = json!(bucket.endpoint());
    Ok(store)
}

/// Gives the folder of a snapshot of the table.
async fn fill(ring: &Ring) -> Result<String> {
    let session = ring.session().await?;
    client::create_table(&session, &[("dc1", 1)]).await?;
    session.query_unpaged(format!("CREATE TABLE shop.large {TABLE}"), ()).await?;
    let (insert, mut bytes) =
        (session.prepare("INSERT INTO shop.large (id, bytes) VALUES (?, ?)").await?, vec![0_u8; ROW_BYTES]);
    for id in 0..ROWS as i32 {
        // Random bytes are slow to make without optimisation, and no compression spans two rows.
        rand::fill(&mut bytes[..if id == 0 { ROW_BYTES } else { 8 }]);
        session.execute_unpaged(&insert, (id, &bytes)).await?;
    }
    plugin::run(&ring.cluster.namespace, "run orders snapshot -p name=same").await?.assert(0, &[]);
    let (mut shell, volume) = (Command::new("sh"), disk::directory(&ring.cluster, A0).await?);
    let folder =
        command::run(shell.args(["-c", "realpath current/data/shop/large-*/snapshots/same"]).current_dir(volume), "")
            .await?;
    Ok(folder.trim().to_owned())
}

async fn sync() -> Result<String> {
    command::run(&mut Command::new("sync"), "").await
}

async fn timed(work: impl Future<Output = Result<String>>) -> Result<f64> {
    sync().await?;
    let start = Instant::now();
    work.await.map(|_| start.elapsed().as_secs_f64())
}

async fn back_up(cluster: &Cluster) -> Result<Value> {
    sync().await?;
    Ok(plugin::json(&cluster.namespace, "backup orders").await?["status"].take())
}

/// By the launcher's log. A backup's includes its snapshot.
async fn errand_seconds(cluster: &Cluster, member: &str, errand: &str) -> Result<f64> {
    let line = Regex::new(&format!(r#"errand="{errand}-\S+ milliseconds=(\d+)"#))?;
    eventually("the log has the time", CHANGE, async || {
        let log = cluster.namespace.kubectl(&["logs", member, "--container=cassandra"]).await?;
        Ok(line.captures(&log).context("it has not")?[1].parse::<f64>()? / 1000.0)
    })
    .await
}

fn compare(measure: &str, ours: f64, theirs: f64) {
    let measured = format!("{ours:.1} s against {theirs:.1} s: {:.2}", ours / theirs);
    row(measure, "1.15 times rclone's", &measured, ours <= 1.15 * theirs);
}

/// A figure from one of the launcher's files under `/proc`.
async fn figure(cluster: &Cluster, member: &str, file: &str, name: &str) -> Result<f64> {
    let pid = process::named(cluster, member, "rackwright").await?.pop().context("there is no launcher")?;
    let text = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    Ok(value.context("it is missing")?.parse()?)
}

async fn memory(cluster: &Cluster, member: &str, doing: &str) -> Result<()> {
    let peak = figure(cluster, member, "status", "VmHWM:").await? / 1024.0;
    row(&format!("The launcher's peak memory, {doing}"), "under 64 MiB", &format!("{peak:.0} MiB"), peak < 64.0);
    Ok(())
}

async fn send_again(cluster: &Cluster) -> Result<()> {
    let before = figure(cluster, A0, "io", "rchar:").await?;
    let status = back_up(cluster).await?;
    let read = figure(cluster, A0, "io", "rchar:").await? - before;
    let (sent, stored) = status["bytesSent"].as_f64().zip(status["bytesStored"].as_f64()).context("it has no sizes")?;
    ensure!(stored >= (ROWS * ROW_BYTES) as f64, "{status}");
    row("A second backup sends", "under 1%", &format!("{sent} bytes"), sent < stored / 100.0);
    let measured = format!("{:.0} KiB from all files", read / 1024.0);
    row("A second backup reads", "no SSTable's data", &measured, read < stored / 1000.0);
    Ok(())
}

/// Each table's SSTable has eight files.
async fn send_many(ring: &Ring, files: usize) -> Result<()> {
    let session = ring.session().await?;
    for table in 0..files.div_ceil(8) {
        session.query_unpaged(format!("CREATE TABLE shop.small{table} {TABLE}"), ()).await?;
        session.query_unpaged(format!("INSERT INTO shop.small{table} (id) VALUES ({table})"), ()).await?;
    }
    // With no earlier backup there, every file is sent.
    ring.cluster.edit(json!({"backup": {"url": "s3://backups/many"}})).await?;
    ring.settles(&[A0]).await?;
    let sent = back_up(&ring.cluster).await?["bytesSent"].as_u64();
    ensure!(sent >= Some((ROWS * ROW_BYTES) as u64), "it has sent {sent:?}");
    memory(&ring.cluster, A0, &format!("sending over {files} files")).await
}
