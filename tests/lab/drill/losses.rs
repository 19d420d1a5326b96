//! The record, a server or a volume is lost, and nobody helps.

use std::time::Duration;

use anyhow::{Result, ensure};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, operator, process};
use rackwright_e2e::run::Alone;
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually, throughout};
use serde_json::json;

use super::{impatiently, rollout};

/// Search gives a silent node three checks of ten seconds. If that is the elected manager, its followers do so first,
/// and then its successor does, while writes wait for the copies on it.
pub const UNTIL_FOUND_FROZEN: Duration = Duration::from_secs(2 * 33);
/// Long enough for the writer to need new blocks on the member.
const FULL: Duration = Duration::from_secs(45);

/// The operator is away meanwhile, so that the new pod starts with no record.
pub async fn delete_record_and_pod<D: Database>(database: &D, alone: &Alone) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[0]);
    let claims = cluster.claim_uids(D::THREE).await?;
    let drill = async {
        operator::stop(alone).await?;
        cluster.namespace.kubectl(&["delete", "configmap", &format!("{}-record", cluster.prefix)]).await?;
        cluster.delete_pods(&[member]).await?;
        eventually("its next pod runs", ROLLOUT, async || {
            ensure!(cluster.incarnations().await?.get(member).is_some_and(Option::is_some), "it does not");
            Ok(())
        })
        .await?;
        operator::start(alone).await?;
        cluster.await_warning("had been deleted").await?;
        database.recovers(D::THREE).await
    };
    assert_eq!(database.watch(drill).await?.outages, [member]);
    assert_eq!(cluster.claim_uids(D::THREE).await?, claims);
    Ok(())
}

pub async fn freeze_server<D: Database>(database: &D) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[1]);
    let mut pods = cluster.incarnations().await?;
    let frozen = pods.remove(member);
    let drill = async {
        process::signal_server(cluster, member, "STOP").await?;
        eventually("its pod is made again", ROLLOUT, async || {
            ensure!(cluster.incarnations().await?.remove(member) != frozen, "it is not");
            Ok(())
        })
        .await
    };
    impatiently(database, drill).await?;
    database.recovers(D::THREE).await?;
    let now = cluster.incarnations().await?;
    assert!(pods.iter().all(|(name, pod)| now[name] == *pod), "another member has restarted");
    Ok(())
}

/// The room comes back as it does when a snapshot is cleared, or the volume has grown.
pub async fn fill_volume<D: Database>(database: &D) -> Result<()> {
    let (cluster, member) = (database.cluster(), D::THREE[2]);
    let volume = disk::Small::mount(cluster, member).await?;
    database.recovers(D::THREE).await?;
    let writes = database.write().await?;
    let drill = async {
        volume.fill_to(85).await?;
        let warned = cluster.await_status("status warns", REACTION, |it| it.require("VolumeFilling", true).map(drop));
        warned.await?;
        throughout("the cluster serves", FULL, async || {
            volume.fill_to(100).await?;
            cluster.status().await?.require("Available", true).map(drop)
        })
        .await?;
        volume.free().await?;
        database.recovers(D::THREE).await
    };
    impatiently(database, drill).await?;
    database.recovers(D::THREE).await?;
    cluster.status().await?.require("VolumeFilling", false)?;
    database.read_back(&writes).await?;
    volume.unmount(cluster, member).await
}

/// The next member's turn comes just as the last one is found empty.
pub async fn wipe_volume_in_a_rollout<D: Database>(database: &D) -> Result<()> {
    let (cluster, pods) = (database.cluster(), database.cluster().incarnations().await?);
    let drill = async {
        cluster.edit(json!({"rollout": {"limit": 1}})).await?;
        cluster.edit(rollout("wiped")).await?;
        cluster.await_status("one member has restarted", D::CHANGE, |it| it.ensure_waits_for("rollout-limit")).await?;
        let now = cluster.incarnations().await?;
        let waiting = Vec::from_iter(D::THREE.iter().copied().filter(|member| now[*member] == pods[*member]));
        disk::wipe(cluster, &waiting[1..]).await?;
        cluster.edit(json!({"rollout": null})).await?;
        database.settles(D::THREE).await
    };
    let outages = database.watch(drill).await?.outages;
    assert!(D::THREE.iter().all(|member| outages.iter().any(|name| name == member)), "{outages:?}");
    Ok(())
}
