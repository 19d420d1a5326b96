//! What etcd is asked and told, through its JSON gateway.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use futures::future::join_all;
use rackwright_core::api::Version;
use rackwright_core::stored::SecretData;
use rackwright_core::view::Access;
use rackwright_tunnel::http::{self, Client};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::LOCAL_PORT;

const DEADLINE: Duration = Duration::from_secs(3);

/// What the members said.
#[derive(Debug, Default, Hash)]
pub struct Facts {
    /// By pod: those that have just got a read through the quorum, and so lack nothing.
    pub(crate) in_sync: BTreeMap<String, Status>,
    /// The leader's pod, and its list of the members.
    pub(crate) leader: Option<(String, Vec<Entry>)>,
}

#[derive(Debug, Hash, Deserialize)]
pub(crate) struct Status {
    pub header: Header,
    pub leader: String,
    pub version: Version,
    #[serde(default, rename = "isLearner")]
    pub is_learner: bool,
}

#[derive(Debug, Hash, Deserialize)]
pub(crate) struct Header {
    pub member_id: String,
}

#[derive(Clone, Debug, Hash, Deserialize)]
pub(crate) struct Entry {
    #[serde(rename = "ID")]
    pub id: String,
    /// A learner has none until it has started.
    pub name: Option<String>,
    #[serde(rename = "peerURLs")]
    pub urls: [String; 1],
    #[serde(default, rename = "isLearner")]
    pub is_learner: bool,
}

/// One write to the cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub(crate) leader: String,
    /// The member that it is about.
    pub(crate) pod: String,
    pub(crate) change: Change,
}

/// Each names its member by id, so one that lands late can harm no later member of that name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    AddLearner { url: String },
    Promote { id: String },
    Remove { id: String },
    Lead { id: String },
    RequireLogin,
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.change {
            Change::AddLearner { .. } => write!(out, "add {} as a learner", self.pod),
            Change::Promote { .. } => write!(out, "give {} a vote", self.pod),
            Change::Remove { .. } => write!(out, "remove {}", self.pod),
            Change::Lead { .. } => write!(out, "make {} the leader", self.pod),
            Change::RequireLogin => write!(out, "set the administrator's password, and require a login"),
        }
    }
}

struct Server {
    client: Client,
    root: String,
    token: Option<String>,
}

impl Server {
    fn of(access: &Access, pod: &str) -> Result<Self, String> {
        let root = format!("https://{}", access.socket(pod, LOCAL_PORT)?);
        Ok(Self { client: http::client(&access.secrets)?, root, token: None })
    }

    async fn call(&self, path: &str, body: Value) -> Result<Value, String> {
        let request = self.client.post(format!("{}/v3/{path}", self.root)).json(&body).timeout(DEADLINE);
        http::send(self.token.iter().fold(request, |it, token| it.header("Authorization", token))).await?.json()
    }

    /// Passes over the refusal that says `done`, so that a command is safe to repeat.
    async fn ensure(&self, path: &str, body: Value, done: &str) -> Result<Value, String> {
        self.call(path, body).await.or_else(|error| if error.contains(done) { Ok(Value::Null) } else { Err(error) })
    }

    async fn status_if_in_sync(&self) -> Option<Status> {
        // A full cluster must stay healthy enough to be restarted with a larger quota.
        let health = self.client.get(format!("{}/health?exclude=NOSPACE", self.root)).timeout(DEADLINE);
        http::send(health).await.ok()?.json::<Value>().ok().filter(|reply| reply["health"] == "true")?;
        Status::deserialize(self.call("maintenance/status", json!({})).await.ok()?).ok()
    }
}

pub async fn serves_clients(secrets: &SecretData) -> bool {
    let Ok(client) = http::client(secrets) else { return false };
    let server = Server { client, root: format!("http://127.0.0.1:{LOCAL_PORT}"), token: None };
    server.status_if_in_sync().await.is_some_and(|status| !status.is_learner)
}

pub async fn observe(access: &Access) -> Facts {
    let ask = async |pod: String| Some((pod.clone(), Server::of(access, &pod).ok()?.status_if_in_sync().await?));
    let answers = join_all(access.addresses.keys().cloned().map(ask)).await;
    let in_sync: BTreeMap<String, Status> = answers.into_iter().flatten().collect();
    let list = async {
        let (pod, own) = in_sync.iter().find(|(_, status)| status.leader == status.header.member_id)?;
        let reply = Server::of(access, pod).ok()?.call("cluster/member/list", json!({})).await.ok()?;
        let members = Vec::<Entry>::deserialize(&reply["members"]).ok()?;
        members.iter().any(|entry| entry.id == own.leader).then(|| (pod.clone(), members))
    };
    Facts { leader: list.await, in_sync }
}

pub async fn perform(access: &Access, command: &Command) -> Result<Value, String> {
    let (mut leader, own) = (Server::of(access, &command.leader)?, access.secrets.operator()?);
    let login = json!({"name": own.username, "password": own.password});
    let session = leader.ensure("auth/authenticate", login, "authentication is not enabled").await?;
    leader.token = session["token"].as_str().map(str::to_owned);
    let (path, body) = match &command.change {
        Change::AddLearner { url } => ("cluster/member/add", json!({"peerURLs": [url], "isLearner": true})),
        Change::Promote { id } => ("cluster/member/promote", json!({"ID": id})),
        Change::Remove { id } => ("cluster/member/remove", json!({"ID": id})),
        Change::Lead { id } => ("maintenance/transfer-leadership", json!({"targetID": id})),
        Change::RequireLogin => {
            let admin = access.administrator()?;
            leader.ensure("auth/role/add", json!({"name": "root"}), "already exists").await?;
            // etcd insists on a user named root.
            for name in ["root", &own.username, &admin.username] {
                let user = json!({"name": name, "password": own.password});
                leader.ensure("auth/user/add", user, "already exists").await?;
                leader.call("auth/user/grant", json!({"user": name, "role": "root"})).await?;
            }
            leader.call("auth/user/changepw", json!({"name": admin.username, "password": admin.password})).await?;
            ("auth/enable", json!({}))
        }
    };
    leader.call(path, body).await
}
