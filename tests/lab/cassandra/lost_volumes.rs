//! Two volumes are lost at once.

use anyhow::{Result, ensure};
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::manifest::{A0, A1, B0, C0};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::disk;
use rackwright_e2e::wait::ROLLOUT;
use rackwright_e2e::{plugin, run};
use serde_json::json;

const FOUR: &[&str] = &[A0, B0, C0, A1];

#[tokio::test]
async fn two_of_one_rack_refill_unasked_and_two_of_two_racks_on_request() -> Result<()> {
    run::test("cass-two-lost", async |namespace| {
        let ring = Ring::create(namespace, json!({"replicas": 4}), FOUR).await?;
        let (cluster, writes) = (&ring.cluster, ring.fill(&[("dc1", 3)]).await?);
        disk::wipe(cluster, &[A0, A1]).await?;
        ring.recovers(FOUR).await?;
        ring.read_back_on(A0, &writes).await?;
        ring.read_back_on(A1, &writes).await?;

        // A quorum of these two may have acknowledged a row.
        disk::wipe(cluster, &[A0, B0]).await?;
        let offered = cluster.await_status("status offers a recovery", ROLLOUT, |status| {
            let message = &status.require("RecoveryNeeded", true)?.message;
            ensure!([A0, B0, "shop"].iter().all(|word| message.contains(word)), "{message}");
            status.ensure_waits_for("copies-elsewhere")
        });
        offered.await?;
        let request = plugin::submit(namespace, "recover orders --yes").await?;
        ring.recovers(FOUR).await?;
        ring.await_success(&request).await?;
        ring.read_back_on(A0, &writes).await?;
        ring.read_back_on(B0, &writes).await
    })
    .await
}
