//! A Cassandra cluster as tests handle it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use scylla::client::session::Session;
use scylla::statement::Consistency;
use serde_json::{Value, json};

use super::client::{self, Factors, Login};
use super::jolokia::Jolokia;
use super::node::{self, Node};
use super::roll::Roll;
use super::{CHANGE, CQL_PORT, manifest, truth};
use crate::cluster::Cluster;
use crate::database::Database;
use crate::faults::process;
use crate::history::History;
use crate::namespace::Namespace;
use crate::tls::Caller;
use crate::wait::{REACTION, ROLLOUT, eventually};
use crate::writer::Writes;
use crate::{pod, watcher};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Ring {
    pub cluster: Cluster,
    /// The administrator as first generated, so that a changed password fails whatever uses it.
    pub login: Login,
    pub jolokia: Jolokia,
}

impl Database for Ring {
    type Application = Session;

    const THREE: &[&str] = manifest::THREE;
    const PEER_PORTS: &[u16] = &[super::PEER_PORT];
    const CHANGE: Duration = CHANGE;

    fn manifest(spec: Value) -> Result<Value> {
        manifest::orders(spec)
    }

    async fn apply(namespace: &Namespace, manifest: &Value) -> Result<Self> {
        let cluster = Cluster::apply(namespace, manifest).await?;
        let login = eventually("the password is generated", REACTION, async || login(&cluster, "admin").await).await?;
        Ok(Self { jolokia: Jolokia::of(&cluster), cluster, login })
    }

    /// The members must join in the order given, and none may restart.
    async fn create(namespace: &Namespace, spec: Value, members: &[&str]) -> Result<Self> {
        let ring = Self::apply(namespace, &Self::manifest(spec)?).await?;
        let history = ring.watch(ring.settles(members)).await?;
        ensure!(history.joins.concat() == members, "the members joined in the order {:?}", history.joins);
        ensure!(history.outages.is_empty(), "{:?} went down during creation", history.outages);
        Ok(ring)
    }

    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Also fails if two servers ever join together.
    async fn watch(&self, action: impl Future<Output = Result<()>>) -> Result<History> {
        let roll = RefCell::new(Roll::default());
        let ask = async |pods: &[Pod]| {
            let nodes = node::survey(&self.jolokia, pods).await;
            roll.borrow_mut().call(&nodes)
        };
        let history = watcher::watch(&self.cluster, LOOK_INTERVAL, ask, Box::pin(action)).await?;
        let overlaps = roll.into_inner().overlaps;
        ensure!(overlaps.is_empty(), "joins overlapped: {overlaps:?}");
        Ok(history)
    }

    async fn ensure_servers_at_spec(&self, members: &[&str]) -> Result<()> {
        truth::servers_are_at_spec(self, members).await
    }

    async fn write(&self) -> Result<Writes> {
        self.fill(&[("dc1", 3)]).await
    }

    async fn read_back(&self, writes: &Writes) -> Result<()> {
        client::read_back(&self.session().await?, writes, Consistency::Quorum).await
    }

    async fn application(&self) -> Result<Session> {
        self.session().await
    }
}

impl Ring {
    /// A handle with the administrator that the connection Secret has now.
    pub async fn reopen(&self) -> Result<Self> {
        let cluster = self.cluster.clone();
        Ok(Self { login: login(&cluster, "connection").await?, jolokia: Jolokia::of(&cluster), cluster })
    }

    /// Waits until every server has loaded just these seeds.
    pub async fn await_seeds(&self, seeds: &[&str]) -> Result<()> {
        eventually(&format!("the seeds are {seeds:?}"), REACTION, async || truth::seeds_are(self, seeds).await).await
    }

    pub async fn await_system_replication(&self, factors: Factors<'_>) -> Result<()> {
        let session = self.session().await?;
        let check = async || truth::system_replication_is(&session, factors).await;
        eventually(&format!("the system keyspaces have {factors:?}"), REACTION, check).await
    }

    pub async fn address(&self, member: &str) -> Result<IpAddr> {
        pod::address(&self.cluster.pod(member).await?).with_context(|| format!("{member} has no address"))
    }

    pub async fn node(&self, member: &str) -> Result<Node> {
        Node::ask(&self.jolokia, &self.cluster.pod(member).await?).await.with_context(|| format!("asking {member}"))
    }

    pub async fn host_id(&self, member: &str) -> Result<String> {
        self.node(member).await?.local_host_id.with_context(|| format!("{member} has no host ID"))
    }

    pub async fn host_ids(&self, members: &[&str]) -> Result<BTreeMap<String, String>> {
        let mut ids = BTreeMap::new();
        for member in members {
            ids.insert(member.to_string(), self.host_id(member).await?);
        }
        Ok(ids)
    }

    /// A session through the client Service, made from the connection Secret alone. Over TLS, if it is offered.
    pub async fn session(&self) -> Result<Session> {
        let login = login(&self.cluster, "connection").await?;
        ensure!(login == self.login, "the connection Secret does not have the administrator's first password");
        let secret = self.cluster.namespace.secret(&format!("{}-cass-connection", self.cluster.name)).await?;
        let (host, port) = secret.get("host").zip(secret.get("port")).context("the Secret has no host and port")?;
        let endpoint = format!("{host}:{port}");
        let caller = Caller::if_offered(&self.cluster).await?;
        let connect = async || match &caller {
            Some(caller) => client::connect_over_tls(&endpoint, &login, caller.clone()).await,
            None => client::connect(&endpoint, &login).await,
        };
        // A Service's routes follow its pods' readiness with a delay.
        eventually("the client Service answers", REACTION, connect).await
    }

    pub async fn session_on(&self, member: &str) -> Result<Session> {
        self.session_as(member, &self.login).await.with_context(|| format!("logging in on {member}"))
    }

    pub async fn session_as(&self, member: &str, login: &Login) -> Result<Session> {
        let address = self.address(member).await?;
        let mut endpoint = SocketAddr::new(address, CQL_PORT);
        if let Some(caller) = Caller::if_offered(&self.cluster).await? {
            endpoint = caller.relay(endpoint.to_string()).await?;
        }
        client::connect_only_at(address, endpoint, login).await
    }

    /// Creates the table, makes a few writes that every replica must take, and waits until the operator counts the copies.
    pub async fn fill(&self, factors: Factors<'_>) -> Result<Writes> {
        let session = self.session().await?;
        client::create_table(&session, factors).await?;
        let writes = client::write_many(&session, 50, Consistency::All).await?;
        if factors.iter().map(|(_, copies)| copies).sum::<usize>() > 1 {
            self.await_real_copies().await?;
        }
        Ok(writes)
    }

    pub async fn await_real_copies(&self) -> Result<()> {
        self.await_real_copies_of(client::KEYSPACE).await
    }

    /// An operator that does not report on repair, as that of an earlier release, is not waited for.
    pub async fn await_real_copies_of(&self, keyspace: &str) -> Result<()> {
        eventually(&format!("the copies of {keyspace} count"), ROLLOUT, async || {
            let (repair, status) =
                (self.cluster.get().await?.data["status"]["repair"].take(), self.cluster.status().await?);
            let mut listed = repair["keyspaces"].as_array().into_iter().flatten();
            ensure!(repair.is_null() || listed.any(|it| it["name"] == keyspace), "{repair}");
            status.require("RebuildPending", false).map(drop)
        })
        .await
    }

    /// Does something while a member is frozen, and known to be down to the first.
    pub async fn without<T>(&self, member: &str, action: impl Future<Output = Result<T>>) -> Result<T> {
        self.freeze(member).await?;
        let result = action.await;
        process::signal_server(&self.cluster, member, "CONT").await?;
        self.await_seen("the first member sees it again", member, true).await.and(result)
    }

    /// Returns once its pod is unready, and the first member has it as down.
    pub async fn freeze(&self, member: &str) -> Result<()> {
        process::signal_server(&self.cluster, member, "STOP").await?;
        let unready = eventually("its pod is unready", REACTION, async || {
            ensure!(!pod::is_ready(&self.cluster.pod(member).await?), "it is ready");
            Ok(())
        });
        unready.await?;
        self.await_seen("the first member sees it down", member, false).await
    }

    async fn await_seen(&self, what: &str, member: &str, is_alive: bool) -> Result<()> {
        let address = self.address(member).await?;
        eventually(what, REACTION, async || {
            ensure!(self.node(manifest::A0).await?.live_nodes.contains(&address) == is_alive, "it does not");
            Ok(())
        })
        .await
    }

    /// Runs `nodetool` in a member's pod, as an administrator would.
    pub async fn nodetool(&self, member: &str, arguments: &[&str]) -> Result<String> {
        let command = ["exec", member, "--container=cassandra", "--", "nodetool"];
        self.cluster.namespace.kubectl(&[&command, arguments].concat()).await
    }

    /// Gives the last of these racks a request that no node can meet, so that its member goes down and stays so.
    pub async fn strand_last_of(&self, mut racks: Vec<Value>) -> Result<()> {
        racks.last_mut().context("there is no rack")?["resources"] = json!({"requests": {"cpu": "1000"}});
        self.cluster.edit(json!({"racks": racks})).await?;
        let stranded = self.cluster.await_status("the member cannot come back", CHANGE, |status| {
            ensure!(status.waiting_message()?.contains("cannot be scheduled"), "{status:?}");
            Ok(())
        });
        stranded.await.map(drop)
    }

    pub async fn await_success(&self, operation: &str) -> Result<()> {
        let phase = eventually("the operation has ended", CHANGE, async || {
            let phase =
                self.cluster.namespace.kubectl(&["get", "rwop", operation, "-ojsonpath={.status.phase}"]).await?;
            ensure!(!["", "Pending", "Running"].contains(&phase.as_str()), "it is {phase}");
            Ok(phase)
        });
        let phase = phase.await?;
        ensure!(phase == "Succeeded", "operation {operation} is {phase}");
        Ok(())
    }

    /// Reads at `LOCAL_ONE` through this member, since a quorum would hide its empty copy.
    pub async fn read_back_on(&self, member: &str, writes: &Writes) -> Result<()> {
        let session = self.session_on(member).await?;
        client::read_back(&session, writes, Consistency::LocalOne).await.with_context(|| format!("on {member}"))
    }
}

async fn login(cluster: &Cluster, secret: &str) -> Result<Login> {
    let mut data = cluster.namespace.secret(&format!("{}-cass-{secret}", cluster.name)).await?;
    let mut take = |key: &str| data.remove(key).with_context(|| format!("the {secret} Secret has no {key}"));
    Ok(Login { username: take("username")?, password: take("password")? })
}
