//! A ZooKeeper cluster as tests handle it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;
use zookeeper_client::Client;

use super::application::Reconnecting;
use super::membership::Membership;
use super::server::{Server, Survey};
use super::{CLIENT_PORT, client, manifest, truth};
use crate::cluster::Cluster;
use crate::compare::sorted;
use crate::database::Database;
use crate::history::History;
use crate::namespace::Namespace;
use crate::status::Status;
use crate::tls::Caller;
use crate::wait::{REACTION, ROLLOUT, eventually, throughout};
use crate::writer::Writes;
use crate::{pod, watcher};

/// Several times what an empty server needs to start and win an election, if it were allowed to.
const HALT: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(300);

pub struct Ensemble {
    pub cluster: Cluster,
}

impl Database for Ensemble {
    type Application = Reconnecting;

    const THREE: &[&str] = manifest::THREE;
    const PEER_PORTS: &[u16] = &super::PEER_PORTS;
    const CHANGE: Duration = ROLLOUT;

    fn manifest(spec: Value) -> Result<Value> {
        manifest::coord(spec)
    }

    async fn apply(namespace: &Namespace, manifest: &Value) -> Result<Self> {
        Ok(Self { cluster: Cluster::apply(namespace, manifest).await? })
    }

    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    async fn watch(&self, action: impl Future<Output = Result<()>>) -> Result<History> {
        // Until the bundle exists, no server runs.
        let ask =
            async |pods: &[Pod]| Survey::of(&self.cluster, pods).await.map(|survey| survey.view()).unwrap_or_default();
        watcher::watch(&self.cluster, LOOK_INTERVAL, ask, action).await
    }

    async fn ensure_servers_at_spec(&self, members: &[&str]) -> Result<()> {
        truth::servers_are_at_spec(self, members).await.map(drop)
    }

    async fn ensure_servers_agree(&self, status: &Status, members: &[&str]) -> Result<()> {
        truth::servers_agree(self, status, members).await
    }

    async fn write(&self) -> Result<Writes> {
        let session = self.session(self.login().await?.as_deref()).await?;
        client::prepare(&session).await?;
        let mut writes = Writes::new();
        for _ in 0..25 {
            writes.insert(client::write(&session).await?);
        }
        Ok(writes)
    }

    /// Reads the writes back from each member in turn, since one good copy would hide a bad one.
    async fn read_back(&self, writes: &Writes) -> Result<()> {
        let survey = self.survey().await?;
        for name in survey.membership()?.names() {
            let server = survey.serving.get(name).with_context(|| format!("{name} does not serve"))?;
            client::read_back(&self.session_with(server, self.login().await?.as_deref()).await?, writes)
                .await
                .with_context(|| format!("on {name}"))?;
        }
        Ok(())
    }

    async fn application(&self) -> Result<Reconnecting> {
        Reconnecting::connect(self.route(self.connection().await?.0).await?, self.login().await?).await
    }
}

impl Ensemble {
    /// Waits until just these servers serve, with no regard to status.
    pub async fn await_serving(&self, servers: &[&str]) -> Result<()> {
        eventually(&format!("just {servers:?} serve"), ROLLOUT, async || self.ensure_serving(servers).await).await
    }

    /// Sees that, with every pod running, no server serves for a good while and status says why.
    pub async fn halts(&self, members: &[&str]) -> Result<()> {
        eventually("every pod runs", ROLLOUT, async || {
            for member in members {
                ensure!(pod::incarnation(&self.cluster.pod(member).await?).is_some(), "{member} does not run");
            }
            Ok(())
        })
        .await?;
        eventually("nothing serves", REACTION, async || self.ensure_serving(&[]).await).await?;
        throughout("nothing serves", HALT, async || self.ensure_serving(&[]).await).await?;
        let halted = self.cluster.await_status("status explains the halt", REACTION, |status| {
            ensure!(status.condition("Available")?.status != "True", "it claims to be Available");
            status.require("Ready", false)?;
            status.waiting_message().map(drop)
        });
        halted.await?;
        self.ensure_serving(&[]).await
    }

    async fn ensure_serving(&self, servers: &[&str]) -> Result<()> {
        let survey = self.survey().await?;
        ensure!(survey.names() == sorted(servers), "{:?} serve", survey.names());
        Ok(())
    }

    pub async fn survey(&self) -> Result<Survey> {
        Survey::of(&self.cluster, &self.cluster.pods().await?).await
    }

    pub async fn membership(&self) -> Result<Membership> {
        self.survey().await?.membership()
    }

    pub async fn leader(&self) -> Result<String> {
        Ok(self.survey().await?.with_mode("leader")?.0.into())
    }

    /// Fails unless each of these servers runs with the setting.
    pub async fn ensure_setting(&self, servers: &[&str], key: &str, value: &str) -> Result<()> {
        let survey = self.survey().await?;
        for name in servers {
            let found = survey.serving.get(*name).and_then(|server| server.setting(key));
            ensure!(found == Some(value), "{key} is {found:?} on {name}, not {value}");
        }
        Ok(())
    }

    /// `host:port` and `username:password`, from the connection Secret.
    pub async fn connection(&self) -> Result<(String, String)> {
        let secret = self.cluster.namespace.secret(&format!("{}-zk-connection", self.cluster.name)).await?;
        let value = |key: &str| secret.get(key).with_context(|| format!("the connection Secret has no {key}"));
        let endpoint = format!("{}:{}", value("host")?, value("port")?);
        Ok((endpoint, format!("{}:{}", value("username")?, value("password")?)))
    }

    /// The clients of the first release's ensembles had none.
    async fn login(&self) -> Result<Option<String>> {
        let (_, credentials) = self.connection().await?;
        Ok(self.cluster.has_safe_defaults().await?.then_some(credentials))
    }

    /// A session straight to the leader, as `username:password` or else anonymously.
    pub async fn session(&self, credentials: Option<&str>) -> Result<Client> {
        self.session_with(self.survey().await?.with_mode("leader")?.1, credentials).await
    }

    pub async fn session_with(&self, server: &Server, credentials: Option<&str>) -> Result<Client> {
        client::connect(&self.route(SocketAddr::new(server.address, CLIENT_PORT).to_string()).await?, credentials).await
    }

    /// What to give the driver so that it reaches `endpoint`: over TLS, if that is offered.
    pub async fn route(&self, endpoint: String) -> Result<String> {
        match Caller::if_offered(&self.cluster).await? {
            Some(caller) => Ok(caller.relay(endpoint).await?.to_string()),
            None => Ok(endpoint),
        }
    }
}
