//! The administrator and `spec.users` for OpenSearch. They are written apart from `securityConfig`, whose typos must
//! hold up no password.

use std::collections::BTreeSet;

use rackwright_core::api::{Grant, Level};
use rackwright_core::engine::Chore;
use rackwright_core::stored::{Credentials, Login, Note, SecretData};
use rackwright_core::view::Cluster;
use rackwright_tunnel::http::{Method, StatusCode};
use serde_json::{Value, json};

use super::OpenSearch;
use super::security_api::{self, Key, ROLES, USERS, Written};
use crate::client::Server;
use crate::command::Request;
use crate::{Command, Search, users};

pub const ADMIN_ROLE: &str = "all_access";
const WRITTEN: Note<Written> = Note::new("logins");
const BCRYPT_COST: u32 = 10;

pub fn administrator(hash: String) -> Value {
    json!({"hash": hash, "opendistro_security_roles": [ADMIN_ROLE], "description": "The administrator"})
}

fn digest(cluster: &Cluster<Search<OpenSearch>>) -> Option<String> {
    cluster.secrets().map(|bundle| bundle.digest_of(&(bundle.credentials(), bundle.logins())))
}

pub fn are_written(cluster: &Cluster<Search<OpenSearch>>) -> bool {
    WRITTEN.get(&cluster.roster.notes).is_some_and(|written| written.digest == digest(cluster))
}

pub fn chore(cluster: &Cluster<Search<OpenSearch>>) -> Option<Chore<Command>> {
    let keys = || cluster.secrets().map(security_api::owned_keys);
    security_api::chore_for(cluster, &WRITTEN, digest(cluster), keys, |remove| Request::WriteLogins { remove })
}

pub async fn write(server: &Server, bundle: &SecretData, remove: &BTreeSet<Key>) -> Result<(), String> {
    let put = async |part: &str, name: &str, body: Value| {
        let url = security_api::url(server, &(part.to_owned(), name.to_owned()));
        server.send(Method::PUT, url, Some(&body), &[]).await.map(drop).map_err(|why| format!("{name}: {why}"))
    };
    for key in remove {
        server.send(Method::DELETE, security_api::url(server, key), None, &[StatusCode::NOT_FOUND]).await?;
    }
    for Login { user, credentials, access, mut roles } in bundle.logins() {
        let name = users::role_of(&user);
        put(ROLES, &name, role(&access)).await?;
        roles.push(name);
        put(
            USERS,
            &credentials.username,
            json!({"hash": hash(&credentials).await?, "opendistro_security_roles": roles}),
        )
        .await?;
    }
    // Last, since the connection Secret follows only when all of this has succeeded.
    let login = bundle.credentials().ok_or("the administrator's Secret is missing")?;
    put(USERS, &login.username, administrator(hash(&login).await?)).await
}

/// The API would hold a password itself against rules of its own.
async fn hash(login: &Credentials) -> Result<String, String> {
    let password = login.password.clone();
    let hash = tokio::task::spawn_blocking(|| bcrypt::hash_with_result(password, BCRYPT_COST)).await;
    let hash = hash.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// A bulk or a multiple read needs a cluster permission too, and each of its parts is then checked by its index.
fn role(access: &[Grant]) -> Value {
    const READ: [&str; 3] = ["read", "indices:admin/get", "indices:admin/mappings/get"];
    let actions = |level| match level {
        Level::Read => READ.to_vec(),
        Level::Write => [&READ[..], &["write", "create_index", "indices:admin/refresh*"]].concat(),
        Level::Admin => vec!["indices_all"],
    };
    let on_indices =
        access.iter().map(|it| json!({"index_patterns": [it.resource], "allowed_actions": actions(it.level)}));
    json!({
        "cluster_permissions": [
            "cluster:monitor/main",
            "indices:data/read/mget",
            "indices:data/read/msearch",
            "indices:data/read/scroll*",
            "indices:data/write/bulk",
        ],
        "index_permissions": Value::from_iter(on_indices),
    })
}
