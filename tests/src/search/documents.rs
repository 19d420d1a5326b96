//! Using the database as an application does, with indices of numbered documents.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::api::Api;
use crate::writer::{self, Application, Key, Writes};

/// The index of the writer. The names of the tests' other indices start with it.
pub const INDEX: &str = "e2e";

/// The servers make indices of their own, for which tests promise nothing.
pub(super) fn is_ours(index: &str) -> bool {
    index.starts_with(INDEX)
}

/// Creates the index with these settings unless it exists, and makes a few writes that must all succeed.
pub async fn fill(api: &Api, index: &str, settings: Value) -> Result<Writes> {
    if api.send(Method::HEAD, index, None).await?.0 == StatusCode::NOT_FOUND {
        // With nothing to map, a write needs no elected manager.
        api.put(index, json!({"settings": settings, "mappings": {"dynamic": false}})).await?;
    }
    let mut writes = Writes::new();
    for _ in 0..25 {
        writes.insert(write(api, index).await?);
    }
    Ok(writes)
}

async fn write(api: &Api, index: &str) -> Result<Key> {
    let key = writer::next_key();
    api.put(&format!("{index}/_doc/{key}"), json!({ "key": key })).await?;
    Ok(key)
}

/// Reads from the server's own copies where it has any.
pub async fn read_back(server: &Api, index: &str, writes: &Writes) -> Result<()> {
    let ids = json!({"ids": writes.iter().map(Key::to_string).collect::<Vec<_>>()});
    let answer = server.call(Method::POST, &format!("{index}/_mget?preference=_local"), Some(&ids)).await?;
    let mut found = Writes::new();
    for document in answer["docs"].as_array().context("the answer has no documents")? {
        ensure!(document["error"].is_null(), "a read failed: {document}");
        found.extend(document["_source"]["key"].as_i64());
    }
    writer::ensure_none_lost(writes, &found)
}

impl Application for Api {
    const INTERVAL: Duration = Duration::from_millis(250);
    /// An election, a request that timed out on a dead address, and room for a busy machine.
    const LONGEST_PAUSE: Duration = Duration::from_secs(60);

    async fn write(&mut self) -> Result<Key> {
        timeout(Duration::from_secs(15), write(self, INDEX)).await?
    }
}
