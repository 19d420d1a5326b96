//! OpenSearch's users and roles. Their index cannot be restored over while it is in use, so its documents are copied.

use std::collections::BTreeSet;

use rackwright_core::engine::Site;
use rackwright_tunnel::http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::restore::Source;
use crate::Product;
use crate::product::logins_api;
use crate::product::security_api::{self, Key};

pub const INDEX: &str = ".opendistro_security";
const COPY: &str = ".rackwright-restored-security";

/// The entries of the administrator and of `spec.users`, which are each cluster's own.
pub fn facts<P: Product>(site: &Site) -> Value {
    json!({"declared": (!P::DIALECT.password_login).then(|| security_api::owned_keys(&site.access.secrets))})
}

pub async fn restore(source: &Source<'_>, site: &Site<'_>) -> Result<(), String> {
    let (server, secrets) = (source.server, &site.access.secrets);
    source.delete(&[COPY]).await?;
    let renamed =
        json!({"indices": INDEX, "rename_pattern": ".+", "rename_replacement": COPY, "include_aliases": false});
    source.request(renamed, "?wait_for_completion=true").await?;
    // There is one for each of the plugin's files.
    let found: Value = server.get(&format!("{COPY}/_search?size=100&allow_partial_search_results=false")).await?;
    let documents =
        found["hits"]["hits"].as_array().filter(|all| !all.is_empty()).ok_or("the security index is empty")?;
    for document in documents {
        let mut url = server.url_of(&[INDEX, "_doc", document["_id"].as_str().unwrap_or_default()]);
        url.set_query(Some("refresh=true"));
        server.send(Method::PUT, url, Some(&document["_source"]), &[]).await?;
    }
    server.send(Method::DELETE, server.url("_plugins/_security/api/cache"), None, &[]).await?;
    let facts = site.access.roster.source().map(|source| &source.shares.own["declared"]);
    let declared = facts.and_then(|keys| BTreeSet::<Key>::deserialize(keys).ok()).unwrap_or_default();
    logins_api::write(server, secrets, &(&declared - &security_api::owned_keys(secrets))).await?;
    source.delete(&[COPY]).await
}
