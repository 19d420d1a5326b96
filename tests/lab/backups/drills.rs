//! Faults in the middle of a transfer to or from a bucket.

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, operator, process};
use rackwright_e2e::run::{self, Alone};
use rackwright_e2e::store::{Bucket, Store};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::{command, plugin};
use serde_json::json;
use tokio::process::Command;

use super::{Remains, await_end, await_failing, await_wait, back_up, create, text};

const SOME_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Operator,
    Member,
    Store,
}

pub const VICTIMS: [Victim; 3] = [Victim::Operator, Victim::Member, Victim::Store];

#[tokio::test]
async fn zookeeper() -> Result<()> {
    drill::<Ensemble>(super::zookeeper::add_ballast).await
}

#[tokio::test]
async fn cassandra() -> Result<()> {
    drill::<Ring>(super::cassandra::add_ballast).await
}

async fn drill<D: Database>(add_ballast: impl AsyncFn(&D) -> Result<()>) -> Result<()> {
    let (mut bucket, mut remains, mut damaged) = (Bucket::create().await?, Remains::default(), String::new());
    run::test_alone("backup-drill", async |namespace, alone| {
        let database: D = create(namespace, &bucket, json!({}), D::THREE).await?;
        let (cluster, mut writes) = (database.cluster(), database.write().await?);
        misconfigure(cluster, &mut bucket).await?;
        for victim in VICTIMS {
            writes.extend(database.write().await?);
            add_ballast(&database).await?;
            let name = begin(cluster, &bucket).await?;
            strike(victim, cluster, D::THREE[0], &mut bucket, alone).await?;
            bucket.valve.open();
            let status = await_end(namespace, &name).await?;
            ensure!(status["phase"] == "Succeeded", "without the {victim:?}: {status}");
            database.recovers(D::THREE).await?;
            remains = Remains { cluster: cluster.name.clone(), id: text(&status["id"])?, writes: writes.clone() };
        }
        add_ballast(&database).await?;
        call_off(cluster, &bucket, D::THREE, &remains.id).await?;
        let verify = format!("backups {} --verify {}", cluster.name, remains.id);
        plugin::run(namespace, &verify).await?.assert(0, &["matches its hashes"]);
        let own = bucket
            .objects()
            .await?
            .into_iter()
            .filter(|(path, _)| path.contains("/chunks/") && path.contains(&remains.id));
        damaged = own.max_by_key(|(_, size)| *size).context("the backup has sent nothing")?.0;
        bucket.flip_a_bit(&damaged).await?;
        plugin::run(namespace, &verify).await?.assert(1, &[&damaged, "does not match its hash"]);
        Ok(())
    })
    .await?;
    run::test_alone("restore-drill", async |namespace, alone| {
        let manifest = remains.manifest::<D>(namespace, &bucket, json!({})).await?;
        let cluster = &Cluster::apply(namespace, &manifest).await?;
        let members = Vec::from_iter(D::THREE.iter().map(|name| name.replacen(&remains.cluster, "copy", 1)));
        for victim in VICTIMS {
            bucket.valve.close_after(SOME_BYTES);
            bucket.valve.await_closed().await?;
            strike(victim, cluster, &members[0], &mut bucket, alone).await?;
        }
        bucket.valve.open();
        await_wait(cluster, "store-usable", &damaged).await?;
        for member in &members {
            assert!(process::named(cluster, member, "java").await?.is_empty(), "{member} has started");
        }
        bucket.flip_a_bit(&damaged).await?;
        remains.finish::<D>(namespace, &manifest, D::THREE).await.map(drop)
    })
    .await
}

/// Each mistake is named in status, and costs no member a restart.
async fn misconfigure(cluster: &Cluster, bucket: &mut Bucket) -> Result<()> {
    let (namespace, before, store) =
        (&cluster.namespace, cluster.incarnations().await?, cluster.spec().await?["backup"].take());
    bucket.key = "second".to_owned();
    bucket.put_keys(namespace).await?;
    await_failing(cluster, Some("InvalidAccessKeyId")).await?;
    bucket.kill().await?;
    bucket.start().await?;
    await_failing(cluster, None).await?;
    cluster.edit(json!({"backup": {"url": "s3://missing"}})).await?;
    await_failing(cluster, Some("NoSuchBucket")).await?;
    namespace.put_secret("authority", &json!({"ca.crt": bucket.authority.certificate})).await?;
    let secure = json!({"url": store["url"], "endpoint": bucket.secure_endpoint(), "caSecretName": "authority"});
    cluster.edit(json!({"backup": secure})).await?;
    back_up(cluster).await?;
    await_failing(cluster, None).await?;
    cluster.edit(json!({"backup": {"endpoint": store["endpoint"], "caSecretName": null}})).await?;
    assert_eq!(cluster.incarnations().await?, before);
    Ok(())
}

/// Gives the name of a backup that is held in mid-transfer.
async fn begin(cluster: &Cluster, bucket: &Bucket) -> Result<String> {
    bucket.valve.close_after(SOME_BYTES);
    let name = plugin::submit(&cluster.namespace, &format!("backup {}", cluster.name)).await?;
    bucket.valve.await_closed().await.map(|()| name)
}

async fn strike(victim: Victim, cluster: &Cluster, member: &str, bucket: &mut Bucket, alone: &Alone) -> Result<()> {
    match victim {
        Victim::Operator => operator::kill_at_random(alone).await,
        Victim::Member => process::kill_launcher(cluster, member).await,
        Victim::Store => {
            bucket.kill().await?;
            bucket.valve.open();
            eventually("status names the store", REACTION, async || {
                let status = cluster.get().await?.data["status"].to_string();
                ensure!(status.contains("s3://backups/some/path: "), "{status}");
                Ok(())
            })
            .await?;
            bucket.start().await
        }
    }
}

/// It leaves nothing on the volumes, and nothing in the store.
async fn call_off(cluster: &Cluster, bucket: &Bucket, members: &[&str], last_good: &str) -> Result<()> {
    let name = begin(cluster, bucket).await?;
    cluster.namespace.kubectl(&["delete", "rwbk", &name]).await?;
    await_failing(cluster, Some("called off")).await?;
    bucket.valve.open();
    eventually("nothing is left of it", REACTION, async || {
        for member in members {
            let mut find = Command::new("find");
            let left = command::run(
                find.arg(disk::directory(cluster, member).await?).args(["-name", "*backup", "-type", "d"]),
                "",
            )
            .await?;
            ensure!(left.is_empty(), "{left}");
        }
        let objects = bucket.objects().await?;
        let is_later =
            |part: &str| part.starts_with("20") && part.get(..15).is_some_and(|id| id.contains('-') && id > last_good);
        ensure!(!objects.iter().any(|(path, _)| path.split('/').any(is_later)), "{objects:?}");
        Ok(())
    })
    .await
}
