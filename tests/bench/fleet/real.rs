//! What is measured on the three real clusters among the fleet.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cluster::Cluster;
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::process;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::rest::{Passes, Unseen};
use rackwright_e2e::search::Search;
use rackwright_e2e::zookeeper::Ensemble;
use serde_json::json;

use super::operator::ADDRESS;
use super::original::Original;
use super::process::Process;
use crate::figures::row;

/// Longer than a cluster that is polled ever waits.
const REST: Duration = Duration::from_secs(20);
const LAUNCHERS_REST: Duration = Duration::from_secs(60);

pub struct Real(Ensemble, Ring, Search);

impl Real {
    pub async fn create(namespace: &Namespace) -> Result<Self> {
        let (ensemble, ring, search) =
            futures::try_join!(Box::pin(create(namespace)), Box::pin(create(namespace)), Box::pin(create(namespace)))?;
        Ok(Self(ensemble, ring, search))
    }

    pub fn members(&self) -> [(&Cluster, &[&str]); 3] {
        [(self.0.cluster(), Ensemble::THREE), (self.1.cluster(), Ring::THREE), (self.2.cluster(), <Search>::THREE)]
    }

    /// That includes the end of Cassandra's first repair, which no copy could finish.
    pub async fn await_rest(&self) -> Result<()> {
        let rest = async |(cluster, _)| passes(cluster).await_rest(REST, async || Ok(())).await;
        try_join_all(self.members().map(rest)).await.map(drop)
    }

    pub async fn originals(&self) -> Result<Vec<Original>> {
        self.await_rest().await?;
        try_join_all(self.members().map(|(cluster, members)| Original::of(cluster, members))).await
    }

    /// Each after its member.
    pub async fn launchers(&self) -> Result<Vec<(&str, Process)>> {
        let mut launchers = Vec::new();
        for (cluster, members) in self.members() {
            for member in members {
                let pid = process::named(cluster, member, "rackwright").await?.pop().context("there is no launcher")?;
                launchers.push((*member, Process(pid.parse()?)));
            }
        }
        Ok(launchers)
    }

    pub async fn measure_launchers(&self) -> Result<()> {
        let measure = async |(member, launcher): (&str, Process)| {
            let (percent, mib) = (launcher.cpu_percent(LAUNCHERS_REST).await?, launcher.resident_mib()?);
            println!("the launcher of {member}: {mib:.1} MiB, {:.1} of it heap; {percent:.2}%", launcher.heap_mib()?);
            anyhow::Ok((mib, percent))
        };
        let figures = try_join_all(self.launchers().await?.into_iter().map(measure)).await?;
        let (mib, percent) = figures.into_iter().fold((0.0, 0.0), |worst, it| (it.0.max(worst.0), it.1.max(worst.1)));
        let measured = format!("{mib:.1} MiB, {percent:.2}%");
        row(
            "A launcher at rest, the worst of nine",
            "10 MiB, 0.5% of a core",
            &measured,
            mib <= 10.0 && percent <= 0.5,
        );
        Ok(())
    }

    pub async fn measure_noticing(&self) -> Result<()> {
        let seconds = [notice(&self.0).await?, notice(&self.1).await?, notice(&self.2).await?];
        row(
            "A change that only a database knows of is seen, at 1,000 clusters",
            "within 10 s",
            &format!("{:.1}, {:.1} and {:.1} s", seconds[0], seconds[1], seconds[2]),
            seconds.iter().all(|seconds| *seconds <= 10.0),
        );
        Ok(())
    }
}

async fn create<D: Database>(namespace: &Namespace) -> Result<D> {
    D::create(namespace, json!({"allowSharedHosts": true}), D::THREE).await
}

fn passes(cluster: &Cluster) -> Passes<'_> {
    Passes { operator: ADDRESS, cluster }
}

async fn notice(database: &impl Unseen) -> Result<f64> {
    let passes = passes(database.cluster());
    passes.await_rest(REST, async || Ok(())).await?;
    Ok(passes.notice(database.change_unseen()).await?.as_secs_f64())
}
