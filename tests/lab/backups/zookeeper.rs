use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::disk;
use rackwright_e2e::store::{Bucket, SharedFolder, Store};
use rackwright_e2e::wait::{REACTION, eventually};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{A0, FIVE, THREE, old_version};
use rackwright_e2e::{plugin, run};
use serde_json::json;
use zookeeper_client::{Acls, Client, CreateMode};

use super::{Remains, back_up, back_up_on_schedule, create, noise, text};
use crate::monitoring;

#[tokio::test]
async fn short_a_server_comes_back_from_the_bucket_alone() -> Result<()> {
    let (bucket, mut remains) = (Bucket::create().await?, Remains::default());
    run::test("backed-up", async |namespace| {
        let ensemble: Ensemble = create(namespace, &bucket, json!({"replicas": 1}), &[A0]).await?;
        let writes = ensemble.write().await?;
        let id = text(&back_up(&ensemble.cluster).await?["id"])?;
        plugin::run(namespace, "backups coord").await?.assert_screen(0, &[&id, "ZooKeeperCluster"]);
        plugin::run(namespace, "backups coord --verify latest").await?.assert(0, &["matches its hashes"]);
        plugin::run(namespace, "backups coord --verify 20000101-000000").await?.assert(2, &["has no backup"]);
        plugin::run(namespace, "status coord").await?.assert_screen(0, &[&format!("Backup the last is {id}")]);
        remains = Remains { cluster: "coord".into(), id, writes };
        eventually("the alerts have their series", REACTION, async || {
            monitoring::ensure_alerts_are_served(namespace, "Backup").await
        })
        .await
    })
    .await?;
    run::test("restored", async |namespace| {
        remains.restore::<Ensemble>(namespace, &bucket, json!({"replicas": 1}), &[A0]).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn an_ensemble_comes_back_with_its_users_and_without_its_sessions() -> Result<()> {
    let (bucket, mut remains, mut seen) = (Bucket::create().await?, Remains::default(), 0);
    let users = json!([{"name": "app", "access": [{"resource": "/app", "level": "Write"}]}]);
    run::test("backed-up", async |namespace| {
        // Snapshots are written, and logs rolled, all through the backup.
        let spec = json!({"version": old_version()?, "users": users, "config": {"snapCount": 40}});
        let ensemble: Ensemble = create(namespace, &bucket, spec, THREE).await?;
        let session = as_user(&ensemble).await?;
        session.create("/app/open", b"kept", &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?;
        session.create("/app/own", b"kept", &CreateMode::Persistent.with_acls(Acls::creator_all())).await?;
        session.create("/app/lock", b"", &CreateMode::Ephemeral.with_acls(Acls::anyone_all())).await?;
        remains = back_up_on_schedule(&ensemble).await?;
        seen = session.set_data("/app/open", b"too late", None).await?.mzxid;
        Ok(())
    })
    .await?;
    run::test("restored", async |namespace| {
        let spec = json!({"replicas": 5, "allowSharedHosts": true, "users": users});
        let ensemble: Ensemble = remains.restore(namespace, &bucket, spec, FIVE).await?;
        let session = as_user(&ensemble).await?;
        assert_eq!(session.get_data("/app/open").await?.0, b"kept");
        assert_eq!(session.get_data("/app/own").await?.0, b"kept");
        assert_eq!(session.check_stat("/app/lock").await?, None);
        assert!(session.set_data("/app/open", b"", None).await?.mzxid > seen, "an old client would be turned away");
        let share = disk::directory(&ensemble.cluster, "copy-zk-a-0").await?.join("restore");
        eventually("the fetched files are gone", REACTION, async || {
            ensure!(std::fs::read_dir(&share)?.next().is_none(), "they are there");
            Ok(())
        })
        .await?;
        ensemble.cluster.delete_pods(&["copy-zk-a-0", "copy-zk-b-0", "copy-zk-c-0"]).await?;
        ensemble.recovers(&["copy-zk-a-0", "copy-zk-a-1", "copy-zk-b-0", "copy-zk-b-1", "copy-zk-c-0"]).await?;
        ensemble.read_back(&remains.writes).await
    })
    .await
}

#[tokio::test]
async fn a_claim_keeps_just_the_last_backups_and_serves_a_copy_beside_its_source() -> Result<()> {
    let folder = SharedFolder::create()?;
    run::test("retention", async |namespace| {
        let spec = json!({"replicas": 1, "allowSharedHosts": true, "config": {"snapshot.compression.method": "gz"}});
        let ensemble = Ensemble::create(namespace, spec.clone(), &[A0]).await?;
        let mut store = folder.offer(namespace).await?;
        store["keep"] = json!({"last": 2});
        ensemble.cluster.edit(json!({"backup": store, "paused": true})).await?;
        plugin::run(namespace, "backups coord").await?.assert(2, &["no ready member has restarted to mount the claim"]);
        ensemble.change(json!({"paused": null}), &[A0]).await?;
        let (mut writes, mut ids) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            writes.push(ensemble.write().await?);
            ids.push(text(&back_up(&ensemble.cluster).await?["id"])?);
        }
        eventually("the two oldest have expired", REACTION, async || {
            let objects = folder.objects().await?;
            let is_left = |id: &String| objects.iter().any(|(path, _)| path.contains(&format!("s/{id}")));
            ensure!(!is_left(&ids[0]) && !is_left(&ids[1]) && is_left(&ids[2]), "{objects:?}");
            Ok(())
        })
        .await?;
        plugin::run(namespace, "backups coord").await?.assert(0, &[&ids[2], &ids[3]]);
        let remains = Remains { cluster: "coord".into(), id: ids.swap_remove(2), writes: writes.swap_remove(2) };
        remains.restore::<Ensemble>(namespace, &folder, spec, &[A0]).await.map(drop)
    })
    .await
}

async fn as_user(ensemble: &Ensemble) -> Result<Client> {
    let secret =
        eventually("the user has its Secret", REACTION, async || ensemble.cluster.secret("user-app").await).await?;
    ensemble.session(Some(&format!("{}:{}", secret["username"], secret["password"]))).await
}

pub async fn add_ballast(ensemble: &Ensemble) -> Result<()> {
    let session = ensemble.session(Some(&ensemble.connection().await?.1)).await?;
    for _ in 0..10 {
        session
            .create("/ballast", &noise(900_000), &CreateMode::PersistentSequential.with_acls(Acls::anyone_all()))
            .await?;
    }
    Ok(())
}
