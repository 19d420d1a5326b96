//! What the operator asks of the cluster, and how.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use rackwright_core::view::Access;
use rackwright_tunnel::http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{self, Client, Server};
use crate::facts::{ENABLE, EXCLUDE, EXCLUDED_MARK, HELD_MARK, Settings};
use crate::product::{logins_api, security_api};
use crate::{HTTP_PORT, Product, outside};

/// Over the server's own 30 seconds, so that its reason is the one shown.
const DEADLINE: Duration = Duration::from_secs(40);
const FLUSH_DEADLINE: Duration = Duration::from_secs(15);
const PRIMARIES: &str = "primaries";

/// One request to the cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// The node that it is sent to.
    pub(crate) member: String,
    pub(crate) request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Makes these the operator's exclusions from allocation.
    Drain {
        names: BTreeSet<String>,
    },
    ExcludeVotes {
        leaver: String,
        ids: Vec<String>,
    },
    /// Keeps a vote from a leaver that is away, should it come back.
    ExcludeName {
        leaver: String,
    },
    /// Unless `forced`, the server holds it back while an excluded node is in the cluster. So one that arrives late
    /// does not give the next leaver its vote back.
    ClearVotingExclusions {
        forced: bool,
    },
    Hold,
    Release,
    WriteLogins {
        remove: BTreeSet<security_api::Key>,
    },
    WriteSecurity {
        remove: BTreeSet<security_api::Key>,
        secret: String,
    },
}

impl Command {
    pub(crate) fn to(member: &str, request: Request) -> Self {
        Self { member: member.to_owned(), request }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.request {
            Request::Drain { names } if names.is_empty() => write!(out, "clear the operator's allocation exclusions"),
            Request::Drain { names } => {
                write!(out, "exclude {} from allocation", Vec::from_iter(names.clone()).join(", "))
            }
            Request::ExcludeVotes { leaver, .. } => write!(out, "exclude {leaver} from voting"),
            Request::ExcludeName { leaver } => write!(out, "exclude {leaver} from voting if it returns"),
            Request::ClearVotingExclusions { .. } => write!(out, "clear the voting exclusions"),
            Request::Hold => write!(out, "flush, and hold the allocation of replicas"),
            Request::Release => write!(out, "release the allocation of replicas"),
            Request::WriteLogins { .. } => write!(out, "write the users and roles"),
            Request::WriteSecurity { .. } => write!(out, "write the entries of securityConfig"),
        }
    }
}

impl Request {
    /// The persistent settings to change, given the present ones. What the user has set stays.
    pub fn settings(&self, present: &Settings) -> Value {
        let list = |names: BTreeSet<&str>| (!names.is_empty()).then(|| Vec::from_iter(names).join(","));
        match self {
            Self::Drain { names } => {
                let (names, users): (BTreeSet<&str>, _) =
                    (names.iter().map(String::as_str).collect(), present.users_exclusions());
                json!({EXCLUDE: list(&names | &users), EXCLUDED_MARK: list(&names - &users)})
            }
            Self::Hold if present.persistent.get(ENABLE).is_none_or(|mode| mode == "all") => {
                json!({ENABLE: PRIMARIES, HELD_MARK: "true"})
            }
            Self::Release
                if present.is_held() && present.persistent.get(ENABLE).is_some_and(|mode| mode == PRIMARIES) =>
            {
                json!({ENABLE: null, HELD_MARK: null})
            }
            Self::Release => json!({HELD_MARK: null}),
            _ => Value::Null,
        }
    }
}

pub async fn perform<P: Product>(access: &Access, command: &Command) -> Result<(), String> {
    let server = reach::<P>(access, &command.member, DEADLINE).await?;
    let mut exclusions = server.url("_cluster/voting_config_exclusions");
    match &command.request {
        Request::Drain { .. } | Request::Release => change_settings(&server, &command.request).await,
        Request::Hold => {
            // A flush only shortens the recovery, and blocks while any shard is missing.
            let impatient = reach::<P>(access, &command.member, FLUSH_DEADLINE).await?;
            let _ = impatient.send(Method::POST, impatient.url("_flush"), None, &[]).await;
            change_settings(&server, &command.request).await
        }
        Request::ExcludeVotes { ids, .. } => {
            exclusions.query_pairs_mut().append_pair("node_ids", &ids.join(","));
            server.send(Method::POST, exclusions, None, &[]).await.map(drop)
        }
        Request::ExcludeName { leaver } => {
            exclusions.query_pairs_mut().append_pair("node_names", leaver);
            server.send(Method::POST, exclusions, None, &[]).await.map(drop)
        }
        Request::ClearVotingExclusions { forced } => {
            exclusions.query_pairs_mut().append_pair("wait_for_removal", &(!forced).to_string());
            server.send(Method::DELETE, exclusions, None, &[]).await.map(drop)
        }
        Request::WriteLogins { remove } => logins_api::write(&server, &access.secrets, remove).await,
        Request::WriteSecurity { remove, secret } => {
            security_api::write(&server, &access.secrets, remove, secret).await
        }
    }
}

/// An outsider that is elected does not know the operator's login, and any other passes a request on to it.
async fn reach<P: Product>(access: &Access, node: &str, deadline: Duration) -> Result<Server, String> {
    if access.roster.is_outsiders(node) {
        return outside::server(access, deadline).await;
    }
    Ok(Client::new::<P>(&access.secrets, deadline)?.at(access.socket(node, HTTP_PORT)?))
}

/// A write cannot be made conditional, so the settings are read again at the last moment.
async fn change_settings(server: &Server, request: &Request) -> Result<(), String> {
    const PATH: &str = "_cluster/settings?flat_settings=true";
    let changes = request.settings(&server.get(PATH).await?);
    if changes.is_null() {
        return Ok(());
    }
    let reply = server.send(Method::PUT, server.url(PATH), Some(&json!({"persistent": changes})), &[]).await?;
    let acknowledged = client::parse::<Value>(&reply)?["acknowledged"] == true;
    acknowledged.then_some(()).ok_or_else(|| "not every node acknowledged it in time".to_owned())
}
