//! On a shared claim, since the lab's images have no client for object storage.

use anyhow::{Context, Result, bail, ensure};
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{operator, process};
use rackwright_e2e::search::api::Api;
use rackwright_e2e::search::manifest::{DISK_THRESHOLDS, THREE};
use rackwright_e2e::search::{Elasticsearch, OpenSearch, Product, Search};
use rackwright_e2e::store::{SharedFolder, Store};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::{plugin, run};
use reqwest::Method;
use serde_json::{Value, json};

use super::drills::{VICTIMS, Victim};
use super::{Remains, await_end, await_failing, await_wait, back_up, back_up_on_schedule, create, noise, text};

const PASSWORD: &str = "Made-by-hand-with-an-API-7";
const RESTORE_SPEED: &str = "indices.recovery.max_bytes_per_sec";

#[tokio::test]
async fn opensearch_comes_back_in_its_next_version() -> Result<()> {
    let user = json!({"password": PASSWORD, "opendistro_security_roles": ["readall"]});
    from_the_claim_alone::<OpenSearch>(Some(user)).await
}

#[tokio::test]
async fn elasticsearch_comes_back_in_its_next_version() -> Result<()> {
    // The lab's distribution cannot make the index of native users.
    from_the_claim_alone::<Elasticsearch>(None).await
}

async fn from_the_claim_alone<P: Product>(user: Option<Value>) -> Result<()> {
    let (folder, mut remains, mut old_password) = (SharedFolder::create()?, Remains::default(), String::new());
    let users = json!([{"name": "app", "access": [{"resource": "e2e*", "level": "Read"}]}]);
    run::test("backed-up", async |namespace| {
        let search: Search<P> =
            create(namespace, &folder, json!({"version": P::old_version()?, "users": users}), P::THREE).await?;
        let api = search.api().await?;
        if let Some(user) = &user {
            api.put("_plugins/_security/api/internalusers/clerk", user.clone()).await?;
        }
        api.put("_index_template/events", json!({"index_patterns": ["events*"], "data_stream": {}})).await?;
        api.call(Method::POST, "events/_doc?refresh=true", Some(&json!({"@timestamp": "2027-01-01"}))).await?;
        api.put("closed/_doc/1", json!({})).await?;
        api.call(Method::POST, "closed/_close", None).await?;
        api.set(json!({"search.max_buckets": 77})).await?;
        search.cluster.edit(json!({"backup": {"keep": {"last": 2}}})).await?;
        let expired = text(&back_up(&search.cluster).await?["id"])?;
        back_up(&search.cluster).await?;
        remains = back_up_on_schedule(&search).await?;
        search.cluster.edit(json!({"backup": {"schedule": null}})).await?;
        eventually("the oldest snapshot is deleted", REACTION, async || {
            let all = api.get("_cat/snapshots/rackwright?format=json&h=id").await?.to_string();
            ensure!(!all.contains(&expired) && all.contains(&remains.id), "{all}");
            Ok(())
        })
        .await?;
        plugin::run(namespace, "backups logs --verify latest").await?.assert(0, &["matches its hashes"]);
        old_password.clone_from(&search.cluster.secret("connection").await?["password"]);
        Ok(())
    })
    .await?;
    let before = folder.objects().await?;
    run::test("restored", async |namespace| {
        let search: Search<P> = remains.restore(namespace, &folder, json!({"users": users}), P::THREE).await?;
        let (api, app) = (search.api().await?, search.cluster.secret("user-app").await?);
        for login in
            user.iter().map(|_| ("clerk", PASSWORD)).chain([(app["username"].as_str(), app["password"].as_str())])
        {
            assert!(api.as_user(Some(login)).get("e2e/_count").await?["count"].as_u64() > Some(0), "{}", login.0);
        }
        let administrator = &search.cluster.secret("connection").await?["username"];
        assert_eq!(api.as_user(Some((administrator, &old_password))).send(Method::GET, "", None).await?.0, 401);
        assert_eq!(api.get("events/_count").await?["count"], 1);
        api.call(Method::POST, "events/_rollover", None).await?;
        api.call(Method::POST, "closed/_open", None).await?;
        api.get("closed/_doc/1").await?;
        assert_eq!(api.settings().await?["search.max_buckets"], "77");
        assert_eq!(api.get("_snapshot").await?, json!({}));
        Ok(())
    })
    .await?;
    assert_eq!(folder.objects().await?, before, "the restore has written to its source");
    Ok(())
}

#[tokio::test]
async fn drills() -> Result<()> {
    let (folder, mut remains, mut damaged) = (SharedFolder::create()?, Remains::default(), String::new());
    run::test_alone("backup-drill", async |namespace, alone| {
        let search: Search = create(namespace, &folder, json!({}), THREE).await?;
        let (cluster, writes) = (&search.cluster, search.write().await?);
        back_up(cluster).await?;
        for victim in VICTIMS {
            let api = search.server(THREE[2]).await?;
            let mut repository = api.get("_snapshot/rackwright").await?["rackwright"].take();
            repository["settings"]["max_snapshot_bytes_per_sec"] = json!("40kb");
            eventually("snapshots are slow", REACTION, async || {
                api.put("_snapshot/rackwright", repository.clone()).await
            })
            .await?;
            add_ballast(&api).await?;
            let name = plugin::submit(namespace, "backup logs").await?;
            await_work(&api, "_snapshot/rackwright/_status", "\"STARTED\"").await?;
            match victim {
                Victim::Operator => operator::kill_at_random(alone).await?,
                Victim::Member => process::kill_launcher(cluster, THREE[0]).await?,
                Victim::Store => {
                    folder.let_pods_in(false)?;
                    await_failing(cluster, Some("")).await?;
                    folder.let_pods_in(true)?;
                }
            }
            let status = await_end(namespace, &name).await?;
            println!("without the {victim:?}: {status}");
            match (victim, status["phase"] == "Succeeded") {
                (Victim::Member, succeeded) => ensure!(!succeeded, "a snapshot that lacks a shard is no backup"),
                (Victim::Operator, false) => bail!("it needs no operator"),
                // A server that has its file open goes on writing to it.
                (_, true) => plugin::run(namespace, &format!("backups logs --verify {}", text(&status["id"])?))
                    .await?
                    .assert(0, &[]),
                (Victim::Store, false) => {}
            }
            search.recovers(THREE).await?;
            let id = text(&back_up(cluster).await?["id"])?;
            remains = Remains { cluster: cluster.name.clone(), id, writes: writes.clone() };
        }
        let verify = format!("backups logs --verify {}", remains.id);
        plugin::run(namespace, &verify).await?.assert(0, &["matches its hashes"]);
        search.cluster.edit(json!({"backup": {"keep": {"last": 1}}})).await?;
        eventually("just the last snapshot is left", REACTION, async || {
            let all = search.api().await?.get("_cat/snapshots/rackwright?format=json&h=id").await?;
            let deleting = search.api().await?.get("_cluster/state/customs?filter_path=snapshot_deletions.*.*").await?;
            ensure!(all == json!([{"id": remains.id}]) && deleting == json!({}), "{all} {deleting}");
            Ok(())
        })
        .await?;
        damaged = folder.objects().await?.into_iter().max_by_key(|(_, size)| *size).context("it is empty")?.0;
        folder.flip_a_bit(&damaged).await?;
        plugin::run(namespace, &verify).await?.assert(1, &[&damaged]);
        Ok(())
    })
    .await?;
    run::test_alone("restore-drill", async |namespace, alone| {
        let slow = json!({"config": {DISK_THRESHOLDS: false, RESTORE_SPEED: "200kb"}});
        let manifest = remains.manifest::<Search>(namespace, &folder, slow).await?;
        let cluster = &Cluster::apply(namespace, &manifest).await?;
        await_wait(cluster, "restore-done", "restoring the backup").await?;
        operator::kill_at_random(alone).await?;

        folder.let_pods_in(false)?;
        await_wait(cluster, "store-usable", "repository").await?;
        folder.let_pods_in(true)?;
        process::kill_launcher(cluster, "copy-os-nodes-a-0").await?;
        await_wait(cluster, "store-usable", "ballast is not restored").await?;
        folder.flip_a_bit(&damaged).await?;
        let search: Search = remains.finish(namespace, &manifest, THREE).await?;
        assert_eq!(search.api().await?.get("ballast/_count").await?["count"], 3 * 30);
        Ok(())
    })
    .await
}

async fn await_work(api: &Api, path: &str, sign: &str) -> Result<()> {
    eventually(&format!("{path} has {sign}"), ROLLOUT, async || {
        let answer = api.get(path).await?.to_string();
        ensure!(answer.contains(sign), "{answer}");
        Ok(())
    })
    .await
}

/// Every member has a primary, and no replica takes over.
async fn add_ballast(api: &Api) -> Result<()> {
    let settings =
        json!({"number_of_shards": 3, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1});
    api.send(Method::PUT, "ballast", Some(&json!({"settings": settings, "mappings": {"dynamic": false}}))).await?;
    for _ in 0..30 {
        let text = String::from_iter(noise(80_000).into_iter().map(|byte| char::from(b'0' + byte % 64)));
        api.call(Method::POST, "ballast/_doc", Some(&json!({"text": text}))).await?;
    }
    Ok(())
}
