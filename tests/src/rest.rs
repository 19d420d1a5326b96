//! A cluster that the operator leaves alone, and changes to it that only its database knows of.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::time::Instant;
use zookeeper_client::EnsembleUpdate;

use crate::cassandra::Ring;
use crate::cluster::Cluster;
use crate::database::Database;
use crate::http;
use crate::search::{Product, Search};
use crate::wait::{REACTION, ROLLOUT, eventually};
use crate::zookeeper::Ensemble;

/// One cluster's, as the operator's metrics count them.
pub struct Passes<'a> {
    pub operator: SocketAddr,
    pub cluster: &'a Cluster,
}

impl Passes<'_> {
    pub async fn count(&self) -> Result<u64> {
        let Cluster { engine, namespace, name, .. } = self.cluster;
        let series =
            format!(r#"rackwright_passes_total{{engine="{engine}",namespace="{}",name="{name}"}} "#, namespace.name);
        let page =
            http::client([]).build()?.get(format!("http://{}/metrics", self.operator)).send().await?.text().await?;
        Ok(page.lines().find_map(|line| line.strip_prefix(&series)).context("there has been no pass")?.parse()?)
    }

    /// Waits until there has been none for this long. `meanwhile` runs between the looks.
    pub async fn await_rest(&self, length: Duration, meanwhile: impl AsyncFn() -> Result<()>) -> Result<()> {
        let (mut count, mut since) = (0, Instant::now());
        eventually(&format!("{} is left alone for {length:?}", self.cluster.name), ROLLOUT, async || {
            meanwhile().await?;
            let now = self.count().await?;
            if std::mem::replace(&mut count, now) != now {
                since = Instant::now();
            }
            ensure!(since.elapsed() > length, "it is at pass {count}");
            Ok(())
        })
        .await
    }

    /// The time from the end of the change to the end of a pass.
    pub async fn notice(&self, change: impl Future<Output = Result<()>>) -> Result<Duration> {
        let before = self.count().await?;
        change.await?;
        let start = Instant::now();
        eventually(&format!("the change of {} is noticed", self.cluster.name), REACTION, async || {
            ensure!(self.count().await? > before, "there has been no pass");
            Ok(start.elapsed())
        })
        .await
    }
}

#[expect(async_fn_in_trait, reason = "a test runs on one thread, so nothing needs these futures to be Send")]
pub trait Unseen: Database {
    /// Changes something that matters to the operator, and that shows in no Kubernetes object.
    async fn change_unseen(&self) -> Result<()>;
}

impl Unseen for Ensemble {
    async fn change_unseen(&self) -> Result<()> {
        let session = self.session(Some(&self.connection().await?.1)).await?;
        let membership = self.membership().await?;
        let members = membership.members.values().map(|member| member.line.as_str());
        let ensemble = Vec::from_iter(members.chain(["server.99=localhost:12888:13888:observer"])).into_iter();
        Ok(session.update_ensemble(EnsembleUpdate::New { ensemble }, None).await.map(drop)?)
    }
}

impl Unseen for Ring {
    async fn change_unseen(&self) -> Result<()> {
        let statement = "CREATE KEYSPACE unseen WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 1}";
        Ok(self.session().await?.query_unpaged(statement, ()).await.map(drop)?)
    }
}

impl<P: Product> Unseen for Search<P> {
    async fn change_unseen(&self) -> Result<()> {
        self.api().await?.put("unseen", json!({"settings": {"number_of_replicas": 5}})).await
    }
}
