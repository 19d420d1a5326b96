//! A node is lost, and every node is drained.

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{node, operator};
use rackwright_e2e::plugin;
use rackwright_e2e::run::Alone;
use rackwright_e2e::wait::{ROLLOUT, eventually};

use super::{assert_each_went_down_once, begin_rollout, impatiently, zone_of};

/// It goes for good with its volume. The operator must wait for the deadline, and then replace the member.
pub async fn lose_one<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[2]);
    let (zone, claims) = (zone_of(database, member).await?, cluster.claim_uids(D::THREE).await?);
    let drill = async {
        node::kill(alone, zone).await?;
        let noticed = cluster.await_status("status names the member", ROLLOUT, |status| {
            ensure!(status.waiting_message()?.contains(member), "{:?}", status.waiting);
            status.require("Available", true).map(drop)
        });
        noticed.await?;
        node::delete(alone, zone).await?;
        let pending = cluster
            .await_status("its next pod has nowhere to go", ROLLOUT, |status| status.ensure_waits_for("pod-scheduled"));
        pending.await?;
        assert_eq!(cluster.claim_uids(D::THREE).await?, claims);

        let replaced = eventually("it has a new claim", ROLLOUT, async || {
            ensure!(cluster.claim_uids(&[member]).await?[0] != claims[2], "it has the old one");
            Ok(())
        });
        impatiently(database, replaced).await?;
        node::restore(alone, zone).await?;
        database.recovers(D::THREE).await?;
        let request = cluster.namespace.kubectl(&["get", "rwop", "-ojsonpath={.items[*].metadata.name}"]).await?;
        plugin::await_phase(&cluster.namespace, &request, "Succeeded").await
    };
    assert_eq!(database.watch(drill).await?.outages, [member]);
    assert_eq!(cluster.claim_uids(&D::THREE[..2]).await?, claims[..2]);
    operator::start(alone).await
}

pub async fn drain_each<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    assert_each_went_down_once::<D>(database.watch(upgrade_pool(database, alone)).await?);
    operator::start(alone).await
}

pub async fn drain_each_in_a_rollout<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    let drill = async {
        begin_rollout(database, "drained").await?;
        upgrade_pool(database, alone).await
    };
    let outages = database.watch(drill).await?.outages;
    assert!(D::THREE.iter().all(|member| outages.iter().any(|name| name == member)), "{outages:?}");
    operator::start(alone).await
}

/// As a node pool's upgrade does, it goes on to the next node at once. Only the disruption budget holds it back.
async fn upgrade_pool<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    for zone in node::ZONES {
        node::drain(alone, zone, D::CHANGE).await?;
    }
    database.recovers(D::THREE).await
}
