//! Restoring a snapshot into the cluster that has formed. No client has reached it, so all that it has is what its
//! servers have made for themselves.

use std::collections::BTreeSet;
use std::fs;

use rackwright_core::engine::{Setback, Site};
use rackwright_core::stored::StoreRole;
use rackwright_tunnel::http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::snapshot::{self, POLL};
use super::{repository, security};
use crate::Product;
use crate::client::Server;

/// In the server's directory, once the cluster has taken the request for everything.
const BEGUN_FILE: &str = "restore-begun";
/// No node of a new cluster could ever meet these.
const PINNED_TO_NODES: [&str; 2] = ["index.routing.allocation.require._id", "index.routing.allocation.require._name"];

#[derive(Deserialize)]
struct Contents {
    indices: BTreeSet<String>,
    #[serde(default)]
    data_streams: Vec<String>,
    /// Elasticsearch replaces the indices of these by itself.
    #[serde(default)]
    feature_states: Vec<Feature>,
}

#[derive(Deserialize)]
struct Feature {
    indices: Vec<String>,
}

/// The snapshot that is restored.
pub struct Source<'a> {
    pub server: &'a Server,
    name: &'a str,
}

pub async fn run<P: Product>(site: &Site<'_>) -> Result<(), Setback> {
    let server = &repository::register::<P>(site, StoreRole::Restore).await?;
    let name = &site.access.roster.source().ok_or_else(|| "the roster names no backup".to_owned())?.backup;
    let (source, info) = (Source { server, name }, snapshot::describe(server, StoreRole::Restore, name).await?);
    let contents = Contents::deserialize(&info).map_err(|_| format!("the repository has no snapshot {name}"))?;
    let begun = site.directory.join(BEGUN_FILE);
    if !begun.exists() {
        source.begin(&contents).await?;
        fs::write(&begun, "")?;
    } else if let Err(refusal) = source.repeat(&source.await_end(site, &contents).await?).await {
        // Some indices can be restored only together with the rest.
        fs::remove_file(begun)?;
        return Err(refusal.into());
    }
    if let Some(index) = source.await_end(site, &contents).await?.first() {
        return Err(format!("{index} is not restored: {}", explain(server, index).await).into());
    }
    if contents.indices.contains(security::INDEX) {
        security::restore(&source, site).await?;
    }
    let repository = server.url_of(&["_snapshot", repository::name(StoreRole::Restore)]);
    Ok(server.send(Method::DELETE, repository, None, &[]).await.map(drop)?)
}

impl Source<'_> {
    pub async fn request(&self, mut what: Value, query: &str) -> Result<Vec<u8>, String> {
        what["ignore_index_settings"] = json!(PINNED_TO_NODES);
        let path = format!("_snapshot/{}/{}/_restore{query}", repository::name(StoreRole::Restore), self.name);
        self.server.send(Method::POST, self.server.url(&path), Some(&what), &[]).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<(), String> {
        let deleted = self.server.send(Method::DELETE, self.server.url_of(path), None, &[StatusCode::NOT_FOUND]).await;
        deleted.map(drop).map_err(|why| format!("cannot make room for {}: {why}", path.join("/")))
    }

    /// With the templates, the pipelines and the persistent settings.
    async fn begin(&self, contents: &Contents) -> Result<(), String> {
        let present: Value = self.server.get("_cluster/state/metadata?filter_path=metadata.data_stream").await?;
        let present = &present["metadata"]["data_stream"]["data_stream"];
        for stream in contents.data_streams.iter().filter(|stream| present.get(stream).is_some()) {
            self.delete(&["_data_stream", stream]).await?;
        }
        let is_ours = |index: &str| {
            index != security::INDEX
                && contents.feature_states.iter().all(|it| !it.indices.iter().any(|name| name == index))
        };
        for (index, _) in self.health(contents).await?.iter().filter(|(index, _)| is_ours(index)) {
            self.delete(&[index]).await?;
        }
        let excluded = contents.indices.contains(security::INDEX).then(|| format!(",-{}", security::INDEX));
        let indices = format!("*{}", excluded.unwrap_or_default());
        self.request(json!({"indices": indices, "expand_wildcards": "all", "include_global_state": true}), "")
            .await
            .map(drop)
    }

    /// Only a closed index can be restored over. What it has already is not fetched again.
    async fn repeat(&self, broken: &[String]) -> Result<(), String> {
        for index in broken {
            let mut url = self.server.url_of(&[index, "_close"]);
            url.set_query(Some("wait_for_active_shards=0"));
            self.server.send(Method::POST, url, None, &[]).await?;
        }
        if broken.is_empty() { Ok(()) } else { self.request(json!({"indices": broken}), "").await.map(drop) }
    }

    /// Gives the indices that lack a shard.
    async fn await_end(&self, site: &Site<'_>, contents: &Contents) -> Result<Vec<String>, String> {
        loop {
            let running: Value = self.server.get("_cluster/state/customs?filter_path=restore.snapshots.state").await?;
            let mut indices = self.health(contents).await?;
            let sum = |field: &str| indices.iter().filter_map(|(_, health)| health[field].as_u64()).sum();
            (site.progress)(sum("active_primary_shards"), sum("number_of_shards"));
            if running.get("restore").is_none() {
                indices.retain(|(_, health)| health["active_primary_shards"] != health["number_of_shards"]);
                return Ok(indices.into_iter().map(|(index, _)| index).collect());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Of the snapshot's indices that the cluster has. A lifecycle policy may delete some as soon as they are back.
    async fn health(&self, contents: &Contents) -> Result<Vec<(String, Value)>, String> {
        let health: Value = self.server.get("_cluster/health?level=indices&expand_wildcards=all").await?;
        let all = health["indices"].as_object().cloned().unwrap_or_default();
        Ok(all.into_iter().filter(|(index, _)| contents.indices.contains(index) && index != security::INDEX).collect())
    }
}

/// The innermost cause of its first shard that has none, without the stack.
async fn explain(server: &Server, index: &str) -> String {
    let mut url = server.url_of(&["_cat", "shards", index]);
    url.set_query(Some("format=json&h=prirep,unassigned.details"));
    let shards = server.send(Method::GET, url, None, &[]).await.and_then(|it| crate::client::parse::<Vec<Value>>(&it));
    let shards = shards.unwrap_or_default();
    let details = shards.iter().filter(|it| it["prirep"] == "p").find_map(|it| it["unassigned.details"].as_str());
    let cause = details.and_then(|text| text.rsplit("Caused by: ").next()?.rsplit("nested: ").next()?.lines().next());
    format!("{:.300}", cause.unwrap_or("no node can take one of its shards; `_cluster/allocation/explain` says why"))
}
