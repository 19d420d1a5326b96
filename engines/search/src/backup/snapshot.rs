//! Taking and deleting snapshots.

use std::time::Duration;

use rackwright_core::engine::{RepositorySnapshot, Setback, Site, Taken};
use rackwright_core::stored::{Manifest, StoreRole};
use rackwright_tunnel::http::{Method, StatusCode};
use serde_json::{Value, json};

use super::{repository, security};
use crate::Product;
use crate::client::{self, Server};

pub const POLL: Duration = Duration::from_secs(1);

/// Null if the repository has none of that name.
pub async fn describe(server: &Server, role: StoreRole, name: &str) -> Result<Value, String> {
    let url = server.url_of(&["_snapshot", repository::name(role), name]);
    Ok(client::parse::<Value>(&server.send(Method::GET, url, None, &[StatusCode::NOT_FOUND]).await?)?["snapshots"][0]
        .clone())
}

/// A snapshot goes on without the member that asked for it, so another may find it there.
pub async fn take<P: Product>(site: &Site<'_>, backup: &str) -> Result<Taken, Setback> {
    let server = repository::register::<P>(site, StoreRole::Backup).await?;
    let path = format!("_snapshot/{}/{backup}", repository::name(StoreRole::Backup));
    if describe(&server, StoreRole::Backup, backup).await?.is_null() {
        let everything = json!({"expand_wildcards": "all", "include_global_state": true});
        server.send(Method::PUT, server.url(&path), Some(&everything), &[]).await?;
    }
    loop {
        let info = describe(&server, StoreRole::Backup, backup).await?;
        if !["IN_PROGRESS", "SUCCESS"].contains(&info["state"].as_str().unwrap_or_default()) {
            return Err(failure(&info));
        }
        let status: Value = server.get(&format!("{path}/_status?filter_path=snapshots.stats")).await?;
        let bytes = |of: &str| status["snapshots"][0]["stats"][of]["size_in_bytes"].as_u64().unwrap_or_default();
        if info["state"] == "SUCCESS" {
            let (uuid, shards) =
                (info["uuid"].as_str().unwrap_or_default(), info["shards"]["total"].as_u64().unwrap_or_default());
            let snapshot = RepositorySnapshot {
                uuid: uuid.to_owned(),
                shards: shards as usize,
                bytes: bytes("total"),
                sent: bytes("incremental"),
            };
            return Ok(Taken { snapshot: Some(snapshot), facts: security::facts::<P>(site), ..Taken::default() });
        }
        (site.progress)(bytes("processed"), bytes("incremental"));
        tokio::time::sleep(POLL).await;
    }
}

/// One that lacks any shard is no backup.
fn failure(info: &Value) -> Setback {
    let Some(state) = info["state"].as_str() else { return Setback::Passing("the snapshot has gone".to_owned()) };
    let first = &info["failures"][0];
    let cause = match first["index"].as_str() {
        Some(index) => {
            format!("shard {} of {index}: {}", first["shard_id"], first["reason"].as_str().unwrap_or_default())
        }
        None => info["reason"].as_str().unwrap_or_default().to_owned(),
    };
    Setback::Final(format!("the snapshot has ended as {state}: {cause:.300}"))
}

/// Snapshots that somebody else has named stay.
pub async fn prune<P: Product>(site: &Site<'_>, goes: &(dyn Fn(&str) -> bool + Sync)) -> Result<(), Setback> {
    let (server, own) =
        (repository::register::<P>(site, StoreRole::Backup).await?, repository::name(StoreRole::Backup));
    let all: Value = server.get(&format!("_snapshot/{own}/_all?verbose=false&filter_path=snapshots.snapshot")).await?;
    let names = all["snapshots"].as_array().into_iter().flatten().filter_map(|snapshot| snapshot["snapshot"].as_str());
    for name in Vec::from_iter(names.filter(|name| Manifest::is_id(name) && goes(name))) {
        server.send(Method::DELETE, server.url_of(&["_snapshot", own, name]), None, &[StatusCode::NOT_FOUND]).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_shard_fails_the_backup_and_is_named() {
        let info =
            json!({"state": "PARTIAL", "failures": [{"index": "logs", "shard_id": 2, "reason": "node shutdown"}]});
        let message = "the snapshot has ended as PARTIAL: shard 2 of logs: node shutdown";
        assert_eq!(failure(&info), Setback::Final(message.to_owned()));
    }
}
