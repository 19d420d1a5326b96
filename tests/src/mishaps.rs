//! Mishaps that a cluster of three must come through, whatever its engine.

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::database::Database;
use crate::faults::disk;
use crate::wait::ROLLOUT;
use crate::{manifest, namespace_backup};

/// Makes and reverts, in turn: an impossible request, a missing image, and a `config` that stops the server. Each must
/// cost just one member; returns which.
pub async fn revert_bad_specs<D: Database>(database: &D, fatal_config: Value) -> Result<Vec<String>> {
    let cluster = database.cluster();
    let accepted = cluster.spec().await?;
    let mut victims = Vec::new();
    for (field, bad) in [
        ("resources", json!({"requests": {"cpu": "1000"}})),
        ("image", json!(format!("lab.local/{}:missing", cluster.engine))),
        ("config", fatal_config),
    ] {
        // The deadline can be too short for a healthy start, so it comes and goes with the bad value.
        let edit = json!({field: bad, "rollout": {"progressDeadlineSeconds": 30}});
        let mut unready = Vec::new();
        let break_and_revert = async {
            cluster.edit(edit.clone()).await?;
            let failed = cluster.await_status("the rollout is reported as failed", ROLLOUT, |status| {
                let error = status.require("Error", true)?;
                ensure!(error.reason == "UpgradeFailed", "{error:?}");
                status.waiting_message().map(drop)
            });
            let status = failed.await?;
            status.require("Available", true)?;
            status.require("Ready", false)?;
            assert_eq!((status.members.ready.len(), status.members.unready.len()), (2, 1), "with a bad {field}");
            unready = status.members.unready;

            cluster.edit(manifest::undo(&accepted, &edit)).await?;
            database.settles(D::THREE).await
        };
        let outages = database.watch(break_and_revert).await?.outages;
        assert_eq!(outages, unready, "with a bad {field}");
        victims.extend(outages);
    }
    Ok(victims)
}

/// Empties one member's volume. It must come back, and no other may go down.
pub async fn wipe_one<D: Database>(database: &D, member: &str) -> Result<()> {
    let lose_it = async {
        disk::wipe(database.cluster(), &[member]).await?;
        database.recovers(D::THREE).await
    };
    assert_eq!(database.watch(lose_it).await?.outages, [member]);
    Ok(())
}

/// Deletes a resource that was made from the default manifest and applies it again, then restores it from a backup.
/// Each time it must settle and pass `is_the_same`.
pub async fn delete_and_bring_back<D: Database>(
    database: &D,
    mut is_the_same: impl AsyncFnMut() -> Result<()>,
) -> Result<()> {
    let cluster = database.cluster();
    let claims = cluster.claim_uids(D::THREE).await?;
    assert!(cluster.get().await?.finalizers().is_empty(), "retaining needs no finalizer");
    cluster.delete().await?;
    let kept = cluster.namespace.inventory().await?;
    for (kind, name) in [("configmap", "record"), ("secret", "admin"), ("secret", "connection")] {
        let object = format!("{kind}/{}-{name}", cluster.prefix);
        assert!(kept.contains(&object), "{object} went with the resource");
    }

    cluster.namespace.apply(&D::manifest(json!({}))?).await?;
    database.settles(D::THREE).await?;
    is_the_same().await?;
    assert_eq!(cluster.claim_uids(D::THREE).await?, claims);

    namespace_backup::destroy_and_restore(cluster).await?;
    database.settles(D::THREE).await?;
    is_the_same().await
}
