//! An ensemble whose rollout the released operator begins, and the new one must finish.

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::lingering;
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use rackwright_e2e::writer::{Writer, Writes};
use rackwright_e2e::zookeeper::{Ensemble, manifest};
use serde_json::json;

use super::{rollout, takeover};

const MEMBERS: &[&str] = &["halfway-zk-a-0", "halfway-zk-b-0", "halfway-zk-c-0"];

pub struct Halfway {
    ensemble: Ensemble,
    writes: Writes,
}

impl Halfway {
    pub async fn found(namespace: &Namespace) -> Result<Self> {
        let ensemble = Ensemble::apply(namespace, &manifest::named("halfway", json!({}))?).await?;
        ensemble.settles(MEMBERS).await?;
        Ok(Self { writes: ensemble.write().await?, ensemble })
    }

    /// Runs `upgrade` while one member has restarted, one is restarting and one is untouched.
    pub async fn rolls_through(&mut self, upgrade: impl Future<Output = Result<()>>, new_tag: &str) -> Result<()> {
        let cluster = &self.ensemble.cluster;
        let writer = Writer::start(&self.ensemble).await?;
        let action = async {
            self.hold_in_second_restart().await?;
            let held = cluster.incarnations().await?;
            upgrade.await?;
            takeover::await_planned(cluster, new_tag).await?;
            let pods = cluster.incarnations().await?;
            ensure!(pods == held, "the new operator did not wait for the restart: {held:#?} became {pods:#?}");
            lingering::release(&cluster.namespace).await?;
            self.ensemble.settles(MEMBERS).await
        };
        let mut outages = self.ensemble.watch(action).await?.outages;
        outages.sort();
        assert_eq!(outages, MEMBERS);
        takeover::ensure_each_pod_was_replaced_once(cluster, MEMBERS).await?;
        self.writes.extend(writer.finish().await?);
        self.ensemble.read_back(&self.writes).await
    }

    /// A limit alone would stop between two restarts. A pod that cannot go stops the operator within one, so that
    /// its successor inherits a step in progress, and needs no edit to go on.
    async fn hold_in_second_restart(&self) -> Result<()> {
        let cluster = &self.ensemble.cluster;
        cluster.edit(json!({"rollout": {"limit": 1}})).await?;
        cluster.edit(rollout()).await?;
        let limited = cluster.await_status("one member has restarted", ROLLOUT, |status| {
            let waits = status.waiting.as_ref().is_some_and(|waiting| waiting.check == "rollout-limit");
            ensure!(waits && status.reported("upgrade").len() == 2, "{:?}, {}", status.waiting, status.in_progress);
            Ok(())
        });
        // Both, since which goes next depends on who leads.
        for member in limited.await?.reported("upgrade") {
            lingering::hold_pod(&cluster.namespace, member).await?;
        }
        cluster.edit(json!({"rollout": null})).await?;
        eventually("the second member's pod is on its way out", REACTION, async || {
            let pods = cluster.pods().await?;
            let going = pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_some()).count();
            ensure!(going == 1, "{going} are");
            Ok(())
        })
        .await
    }
}
