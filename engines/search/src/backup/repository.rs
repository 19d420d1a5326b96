//! Telling the cluster where its snapshots are.

use std::time::Duration;

use rackwright_core::api::Cloud;
use rackwright_core::engine::Site;
use rackwright_core::stored::StoreRole;
use rackwright_tunnel::http::{Method, StatusCode};
use serde_json::{Value, json};

use super::clients;
use crate::client::{self, Client, Server};
use crate::{HTTP_PORT, Product};

/// Listing or deleting in a large repository takes long, and goes on when the call has ended.
const DEADLINE: Duration = Duration::from_secs(600);

/// The same is the name of its client.
pub fn name(role: StoreRole) -> &'static str {
    match role {
        StoreRole::Backup => "rackwright",
        StoreRole::Restore => "rackwright-source",
    }
}

/// Gives the way to this member's server. Only one cluster may write to a repository, so a restore's is read-only.
pub async fn register<P: Product>(site: &Site<'_>, role: StoreRole) -> Result<Server, String> {
    let server =
        Client::new::<P>(&site.access.secrets, DEADLINE)?.at(site.access.socket(&site.seat.name, HTTP_PORT)?);
    let (mut body, own) = (definition(site, role), server.url_of(&["_snapshot", name(role)]));
    let present: Value = client::parse(&server.send(Method::GET, own, None, &[StatusCode::NOT_FOUND]).await?)?;
    // What a user has added stays, such as a limit on the speed.
    if let Some(settings) =
        present[name(role)]["settings"].as_object().filter(|_| present[name(role)]["type"] == body["type"])
    {
        settings
            .iter()
            .for_each(|(key, value)| body["settings"][key] = body["settings"].get(key).unwrap_or(value).clone());
    }
    body["settings"]["readonly"] = json!(role == StoreRole::Restore);
    let url = server.url(&format!("_snapshot/{}?verify=false", name(role)));
    server
        .send(Method::PUT, url, Some(&body), &[])
        .await
        .map_err(|why| format!("cannot register the repository: {why}"))?;
    // Each node tries its own keys, and the answer names those that fail.
    let verified = server.send(Method::POST, server.url_of(&["_snapshot", name(role), "_verify"]), None, &[]).await;
    verified.map(|_| server).map_err(|why| format!("the repository fails verification: {why}"))
}

fn definition(site: &Site, role: StoreRole) -> Value {
    let Some(bucket) = site.store.bucket() else {
        return json!({"type": "fs", "settings": {"location": format!("{}/{}", role.directory(), site.repository)}});
    };
    let path = format!("{}/{}", bucket.path, site.repository);
    let noun = if bucket.cloud == Cloud::Azure { "container" } else { "bucket" };
    let settings = json!({noun: bucket.name, "base_path": path.trim_start_matches('/'), "client": name(role)});
    json!({"type": clients::kind(bucket.cloud), "settings": settings})
}
