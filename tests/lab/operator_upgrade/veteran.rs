//! A cluster of any engine that the released operator founded, and that is at rest when the operator is upgraded.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::pod::Incarnation;
use rackwright_e2e::writer::{Writer, Writes};
use serde_json::json;

use super::{rollout, takeover};

/// It has three members, so that its rollout has old pods and new ones serve together.
pub struct Veteran<D> {
    pub database: D,
    /// As the released operator left them.
    pods: BTreeMap<String, Option<Incarnation>>,
    writes: Writes,
    writer: Option<Writer>,
}

impl<D: Database> Veteran<D> {
    pub async fn found(namespace: &Namespace, old_tag: &str) -> Result<Self> {
        let database = D::create(namespace, json!({}), D::THREE).await?;
        takeover::ensure_pods_are_of(database.cluster(), old_tag).await?;
        let writes = database.write().await?;
        let pods = database.cluster().incarnations().await?;
        Ok(Self { database, pods, writes, writer: None })
    }

    /// Starts a client, which goes on until [`Self::is_undisturbed`].
    pub async fn keep_writing(&mut self) -> Result<()> {
        self.writer = Some(Writer::start(&self.database).await?);
        Ok(())
    }

    pub async fn is_undisturbed(&mut self, new_tag: &str) -> Result<()> {
        let cluster = self.database.cluster();
        takeover::await_planned(cluster, new_tag).await?;
        // Status is the new operator's by now, and is not at rest while a restart is still to come.
        self.database.recovers(D::THREE).await?;
        let pods = cluster.incarnations().await?;
        ensure!(pods == self.pods, "the upgrade restarted pods: {:#?} became {pods:#?}", self.pods);

        // Its clients have gone on in plaintext, and ZooKeeper's with no login.
        let status = cluster.status().await?;
        status.require("PlaintextClients", ["zookeeper", "cassandra"].contains(&&*cluster.engine))?;
        ensure!(status.require("AnonymousAccess", true).is_ok() == (cluster.engine == "zookeeper"), "{status:?}");
        let written = self.writer.take().context("no client was writing")?.finish().await;
        self.writes.extend(written.with_context(|| format!("writing to {}", cluster.prefix))?);
        self.read_back().await
    }

    pub async fn rolls(&self, new_tag: &str) -> Result<()> {
        let mut outages = self.database.change(rollout(), D::THREE).await?.outages;
        outages.sort();
        assert_eq!(outages, D::THREE);
        takeover::ensure_each_pod_was_replaced_once(self.database.cluster(), D::THREE).await?;
        takeover::ensure_pods_are_of(self.database.cluster(), new_tag).await?;
        self.read_back().await
    }

    async fn read_back(&self) -> Result<()> {
        let name = &self.database.cluster().prefix;
        self.database.read_back(&self.writes).await.with_context(|| format!("reading from {name}"))?;
        println!("{name} has all of its {} writes", self.writes.len());
        Ok(())
    }
}
