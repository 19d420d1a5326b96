//! An etcd cluster as tests handle it, through the JSON gateway on its client port.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::compare::{ensure_eq, sorted};
use crate::database::Database;
use crate::history::{History, View};
use crate::namespace::Namespace;
use crate::tls::Caller;
use crate::wait::ROLLOUT;
use crate::writer::{self, Application, Key, Writes};
use crate::{http, manifest, pod, watcher};

pub const OLD_VERSION: &str = "3.4.9";
pub const NEW_VERSION: &str = "3.4.16";

pub struct Etcd {
    pub cluster: Cluster,
}

/// Made from the connection Secret alone.
pub struct Client {
    http: reqwest::Client,
    uri: String,
    login: Value,
    token: Option<String>,
}

impl Client {
    /// With no `pod` address, it goes through the Service.
    pub async fn new(cluster: &Cluster, pod: Option<IpAddr>) -> Result<Self> {
        let (secret, caller) = (cluster.secret("connection").await?, Caller::application(cluster).await?);
        let mut http = http::client([]).tls_backend_preconfigured(caller.config()?).timeout(Duration::from_secs(3));
        if let Some(address) = pod {
            http = http.resolve(&caller.host, SocketAddr::new(address, 0));
        }
        let login = json!({"name": secret["username"], "password": secret["password"]});
        Ok(Self { http: http.build()?, uri: secret["uri"].clone(), login, token: None })
    }

    /// Without a login, unless it has one from before.
    pub async fn call(&self, path: &str, body: &Value) -> Result<Value> {
        let request = self.http.post(format!("{}/v3/{path}", self.uri)).json(body);
        let reply = self.token.iter().fold(request, |it, token| it.header("Authorization", token)).send().await?;
        ensure!(reply.status().is_success(), "{path}: {}", reply.text().await?);
        Ok(reply.json().await?)
    }

    /// A token expires, so a failure leads to a new login.
    async fn call_as_administrator(&mut self, path: &str, body: Value) -> Result<Value> {
        if self.token.is_none() {
            self.token = self.call("auth/authenticate", &self.login).await?["token"].as_str().map(str::to_owned);
        }
        self.call(path, &body).await.inspect_err(|_| self.token = None)
    }
}

impl Application for Client {
    const INTERVAL: Duration = Duration::from_millis(50);
    const LONGEST_PAUSE: Duration = Duration::from_secs(20);

    /// The gateway wants Base64, which twelve digits are.
    async fn write(&mut self) -> Result<Key> {
        let key = writer::next_key();
        self.call_as_administrator("kv/put", json!({"key": format!("{key:012}")})).await.map(|_| key)
    }

    async fn finds(&mut self, key: Key) -> Result<bool> {
        Ok(self.call_as_administrator("kv/range", json!({"key": format!("{key:012}")})).await?["count"] == "1")
    }
}

impl Etcd {
    /// The status and the list of voters of a server that follows a leader and votes.
    async fn ask(&self, pod: &Pod) -> Option<(String, Value, Vec<String>)> {
        let client = Client::new(&self.cluster, Some(pod::address(pod)?)).await.ok()?;
        let status = client.call("maintenance/status", &json!({})).await.ok().filter(|it| it["leader"].is_string())?;
        let list = client.call("cluster/member/list", &json!({})).await.ok()?;
        let voters = list["members"].as_array()?.iter().filter(|member| member["isLearner"] != true);
        Some((pod.name_any(), status, voters.filter_map(|member| Some(member["name"].as_str()?.to_owned())).collect()))
    }

    async fn survey(&self, pods: &[Pod]) -> (Option<String>, View) {
        let (mut leader, mut view) = (None, View::default());
        for (name, status, voters) in join_all(pods.iter().map(|pod| self.ask(pod))).await.into_iter().flatten() {
            if status["leader"] == status["header"]["member_id"] {
                (leader, view.members) = (Some(name.clone()), Some(voters.into_iter().collect()));
            }
            view.serving.insert(name, status["version"].as_str().unwrap_or_default().to_owned());
        }
        (leader, view)
    }

    pub async fn leader(&self) -> Result<String> {
        self.survey(&self.cluster.pods().await?).await.0.context("no server leads")
    }
}

impl Database for Etcd {
    type Application = Client;

    const THREE: &[&str] = &["kv-etcd-a-0", "kv-etcd-b-0", "kv-etcd-c-0"];
    const PEER_PORTS: &[u16] = &[2380];
    const CHANGE: Duration = ROLLOUT;

    fn manifest(spec: Value) -> Result<Value> {
        let racks = manifest::racks(3);
        let defaults = json!({"version": NEW_VERSION, "replicas": 3, "storage": {"size": "1Gi"}, "racks": racks});
        Ok(manifest::resource("EtcdCluster", "kv", defaults, spec))
    }

    async fn apply(namespace: &Namespace, manifest: &Value) -> Result<Self> {
        Ok(Self { cluster: Cluster::apply(namespace, manifest).await? })
    }

    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    async fn watch(&self, action: impl Future<Output = Result<()>>) -> Result<History> {
        let ask = async |pods: &[Pod]| self.survey(pods).await.1;
        watcher::watch(&self.cluster, Duration::from_millis(300), ask, action).await
    }

    async fn ensure_servers_at_spec(&self, members: &[&str]) -> Result<()> {
        let ((_, view), spec) = (self.survey(&self.cluster.pods().await?).await, self.cluster.spec().await?);
        ensure_eq!(Vec::from_iter(view.members.context("no server leads")?), sorted(members));
        ensure_eq!(Vec::from_iter(view.serving.keys().map(String::as_str)), sorted(members));
        ensure!(view.serving.values().all(|version| spec["version"] == **version), "they run {:?}", view.serving);
        Ok(())
    }

    async fn write(&self) -> Result<Writes> {
        let (mut client, mut writes) = (self.application().await?, Writes::new());
        for _ in 0..25 {
            writes.insert(client.write().await?);
        }
        Ok(writes)
    }

    /// From each member's own copy.
    async fn read_back(&self, writes: &Writes) -> Result<()> {
        for pod in self.cluster.pods().await? {
            let mut client = Client::new(&self.cluster, Some(pod::address(&pod).context("it has no address")?)).await?;
            let all = client.call_as_administrator("kv/range", json!({"key": "0000", "range_end": "////"})).await?;
            let found = all["kvs"].as_array().into_iter().flatten().filter_map(|it| it["key"].as_str()?.parse().ok());
            writer::ensure_none_lost(writes, &found.collect()).with_context(|| format!("on {}", pod.name_any()))?;
        }
        Ok(())
    }

    async fn application(&self) -> Result<Client> {
        Client::new(&self.cluster, None).await
    }
}
