//! Backups, and clusters that are founded from them. Each test's namespace is deleted before the next part begins.

mod cassandra;
mod drills;
mod search;
mod stored;
mod zookeeper;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::plugin;
use rackwright_e2e::store::Store;
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::writer::{Writer, Writes};
use serde_json::{Value, json};

/// All that is left of a cluster, but for the store.
#[derive(Default)]
struct Remains {
    cluster: String,
    id: String,
    writes: Writes,
}

async fn create<D: Database>(
    namespace: &Namespace,
    store: &impl Store,
    mut spec: Value,
    members: &[&str],
) -> Result<D> {
    spec["backup"] = store.offer(namespace).await?;
    D::create(namespace, spec, members).await
}

/// Under a writing client.
async fn back_up_on_schedule(database: &impl Database) -> Result<Remains> {
    let (cluster, mut writes) = (database.cluster(), database.write().await?);
    let writer = Writer::start(database).await?;
    let since = Timestamp::now();
    cluster.edit(json!({"backup": {"schedule": "* * * * *"}})).await?;
    let taken = eventually("the schedule has taken a backup", ROLLOUT, async || {
        let summary = cluster.get().await?.data["status"]["backup"].take();
        let [last, next]: [Timestamp; 2] =
            serde_json::from_value(json!([summary["lastSuccessTime"], summary["nextTime"]]))?;
        ensure!(since < last && last < next, "{summary}");
        Ok((text(&summary["lastId"])?, last))
    });
    let (id, began) = taken.await?;
    writes.extend(writer.finish_with_those_before(began).await?);
    Ok(Remains { cluster: cluster.name.clone(), id, writes })
}

/// Gives its status.
async fn back_up(cluster: &Cluster) -> Result<Value> {
    Ok(plugin::json(&cluster.namespace, &format!("backup {} --timeout 6m", cluster.name)).await?["status"].take())
}

async fn await_end(namespace: &Namespace, backup: &str) -> Result<Value> {
    eventually("the backup has ended", ROLLOUT, async || {
        let status: Value =
            serde_json::from_str(&namespace.kubectl(&["get", "rwbk", backup, "-ojsonpath={.status}"]).await?)?;
        ensure!(status["phase"] == "Succeeded" || status["phase"] == "Failed", "{status}");
        Ok(status)
    })
    .await
}

fn text(value: &Value) -> Result<String> {
    value.as_str().map(str::to_owned).with_context(|| format!("{value} is no text"))
}

/// `None` is that nothing is wrong.
async fn await_failing(cluster: &Cluster, cause: Option<&str>) -> Result<()> {
    let what = format!("BackupFailing says {cause:?}");
    let told = cluster.await_status(&what, REACTION * 2, |status| {
        let message = &status.require("BackupFailing", cause.is_some())?.message;
        ensure!(message.contains(cause.unwrap_or_default()), "{message}");
        Ok(())
    });
    told.await.map(drop)
}

async fn await_wait(cluster: &Cluster, check: &str, cause: &str) -> Result<()> {
    let told = cluster.await_status("status names what it waits for", ROLLOUT, |status| {
        status.ensure_waits_for(check)?;
        ensure!(status.waiting_message()?.contains(cause), "{:?}", status.waiting);
        Ok(())
    });
    told.await.map(drop)
}

impl Remains {
    /// The new cluster is named `copy`.
    async fn manifest<D: Database>(&self, namespace: &Namespace, store: &impl Store, mut spec: Value) -> Result<Value> {
        let mut restore = store.offer(namespace).await?;
        (restore["cluster"], restore["id"]) = (json!(self.cluster), json!(self.id));
        spec["bootstrap"] = json!({"restore": restore});
        let mut manifest = D::manifest(spec)?;
        manifest["metadata"]["name"] = json!("copy");
        Ok(manifest)
    }

    /// `members` are named as the source's would be.
    async fn finish<D: Database>(&self, namespace: &Namespace, manifest: &Value, members: &[&str]) -> Result<D> {
        let cluster = Cluster::apply(namespace, manifest).await?;
        eventually("the restore has ended", D::CHANGE, async || {
            let (inventory, status) = (namespace.inventory().await?, cluster.get().await?.data["status"].take());
            let is_open =
                inventory.iter().any(|object| object.starts_with("secret/copy") && object.ends_with("-connection"));
            // It is found out at once, and is no reason to wait on.
            assert!(!is_open || status["restoredFrom"] == self.id, "clients may come too early: {status}");
            ensure!(is_open, "{}", status["waiting"]);
            Ok(())
        })
        .await?;
        let (database, names) =
            (D::apply(namespace, manifest).await?, members.iter().map(|it| it.replacen(&self.cluster, "copy", 1)));
        let names = Vec::from_iter(names);
        database.settles(&Vec::from_iter(names.iter().map(String::as_str))).await?;
        database.read_back(&self.writes).await?;
        println!("all {} writes from before the backup are back", self.writes.len());
        Ok(database)
    }

    async fn restore<D: Database>(
        &self,
        namespace: &Namespace,
        store: &impl Store,
        spec: Value,
        members: &[&str],
    ) -> Result<D> {
        self.finish(namespace, &self.manifest::<D>(namespace, store, spec).await?, members).await
    }
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    rand::fill(&mut noise[..]);
    noise
}
