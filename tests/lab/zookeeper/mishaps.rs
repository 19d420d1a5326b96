//! What people do to a sole member by mistake, and what status makes of it.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rackwright_e2e::cluster::claim_name;
use rackwright_e2e::database::Database;
use rackwright_e2e::status::Status;
use rackwright_e2e::wait::{REACTION, ROLLOUT, throughout};
use rackwright_e2e::zookeeper::Ensemble;
use rackwright_e2e::zookeeper::manifest::{A0, new_version, old_version};
use rackwright_e2e::{manual, run};
use serde_json::json;

#[tokio::test]
async fn the_volume_of_a_deleted_claim_is_kept_and_saved_as_the_manual_says() -> Result<()> {
    run::test("deleted-claim", async |namespace| {
        let ensemble = Ensemble::create(namespace, json!({"replicas": 1}), &[A0]).await?;
        let (cluster, writes) = (&ensemble.cluster, ensemble.write().await?);
        let pods = cluster.incarnations().await?;
        namespace.kubectl(&["delete", "pvc", &claim_name(A0), "--wait=false"]).await?;
        cluster.await_warning("persistentVolumeReclaimPolicy").await?;
        cluster.edit(json!({"config": {"maxClientCnxns": 123}})).await?;
        await_wait(&ensemble, "claim-kept").await?.require("VolumeTerminating", true)?;
        assert_eq!(cluster.incarnations().await?, pods);

        manual::run(namespace, "Deleted claim", &format!("ns=default cluster=rwzk/coord pod={A0}"), "").await?;
        ensemble.recovers(&[A0]).await?;
        ensemble.ensure_setting(&[A0], "maxClientCnxns", "123").await?;
        cluster.status().await?.require("VolumeTerminating", false)?;
        ensemble.read_back(&writes).await
    })
    .await
}

#[tokio::test]
async fn status_names_a_pinned_image_a_closed_window_and_the_servers_own_error() -> Result<()> {
    run::test("truthful", async |namespace| {
        let spec = json!({"replicas": 1, "version": old_version()?, "image": format!("lab.local/zookeeper:{}", old_version()?)});
        let ensemble = Ensemble::create(namespace, spec, &[A0]).await?;
        let cluster = &ensemble.cluster;
        cluster.edit(json!({"version": new_version()?})).await?;
        // The reason is `Progressing` until the rollout's last step has opened the budget.
        let named = cluster.await_status("status names the version", REACTION, |status| {
            ensure!(status.require("Ready", false)?.reason == "WrongVersion", "{status:?}");
            status.ensure_waits_for("version-matches")
        });
        named.await?;

        // In the zone, which is nine hours ahead all year.
        let opens = Timestamp::now() + SignedDuration::from_secs(90);
        let schedule = (opens + SignedDuration::from_hours(9)).strftime("%M %H * * *").to_string();
        let window = json!({"schedule": schedule, "timeZone": "Asia/Tokyo", "duration": "1h"});
        let pods = cluster.incarnations().await?;
        cluster.edit(json!({"image": null, "maintenanceWindows": [window]})).await?;
        let waiting = await_wait(&ensemble, "maintenance-window").await?;
        assert!(waiting.waiting_message()?.ends_with(&opens.strftime("%FT%R:00Z").to_string()), "{waiting:?}");
        throughout("the pod stays", Duration::from_secs(5), async || {
            ensure!(cluster.incarnations().await? == pods, "it has gone");
            Ok(())
        })
        .await?;
        ensemble.settles(&[A0]).await?;

        cluster.edit(json!({"config": {"tickTime": "soon"}})).await?;
        let quoted = cluster.await_status("status quotes the server", ROLLOUT, |status| {
            let message = &status.require("ServerFailing", true)?.message;
            ensure!(message.contains("NumberFormatException") && message.contains("soon"), "{message}");
            Ok(())
        });
        quoted.await?;
        cluster.await_warning("NumberFormatException").await?;

        let described = namespace.kubectl(&["describe", "rwzk/coord"]).await?;
        let events = described.rsplit("Events:").next().unwrap_or_default();
        let places = ["Found", "SetACL", "Restart", "ServerFailing"].map(|reason| events.find(&format!(" {reason} ")));
        assert!(places[0].is_some() && places.is_sorted() && !events.contains(" Command "), "{events}");
        Ok(())
    })
    .await
}

async fn await_wait(ensemble: &Ensemble, check: &str) -> Result<Status> {
    ensemble.cluster.await_status(check, REACTION, |status| status.ensure_waits_for(check)).await
}
