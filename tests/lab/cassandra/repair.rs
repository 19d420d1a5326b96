//! Continuous repair, by what it is for: a row that is deleted stays deleted.

use std::time::Duration;

use anyhow::Result;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::client::{self, KEYSPACE};
use rackwright_e2e::cassandra::manifest::{self, A0, B0, C0, THREE, new_version, old_version};
use rackwright_e2e::database::Database;
use rackwright_e2e::{plugin, run};
use scylla::statement::Consistency;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

const GRACE: Duration = Duration::from_secs(120);

#[tokio::test]
async fn a_deleted_row_comes_back_only_with_repair_off_on_4_1() -> Result<()> {
    with_and_without_repair(old_version()?).await
}

#[tokio::test]
async fn a_deleted_row_comes_back_only_with_repair_off_on_5_0() -> Result<()> {
    with_and_without_repair(new_version()?).await
}

async fn with_and_without_repair(version: String) -> Result<()> {
    run::test("cass-repair", async |namespace| {
        let ring =
            Ring::create(namespace, json!({"version": version, "config": manifest::without_hints()}), THREE).await?;
        let kept = ring.write().await?;
        // With a table of the usual grace beside it, this one has a cycle of its own.
        let session = ring.session().await?;
        session.query_unpaged(format!("CREATE TABLE {KEYSPACE}.other (id bigint PRIMARY KEY)"), ()).await?;
        session
            .query_unpaged(format!("ALTER TABLE {KEYSPACE}.writes WITH gc_grace_seconds = {}", GRACE.as_secs()), ())
            .await?;

        assert!(!comes_back(&ring).await?, "with the defaults");
        plugin::run(namespace, "status orders").await?.assert_screen(0, &["the oldest range has waited"]);
        crate::monitoring::ensure_alerts_are_served(namespace, "Repair").await?;
        ring.change(json!({"repair": {"enabled": false}}), THREE).await?;
        assert!(comes_back(&ring).await?, "with repair off");
        ring.read_back(&kept).await
    })
    .await
}

/// Deletes a row while one member is down, and looks for it once the others have purged its tombstone.
async fn comes_back(ring: &Ring) -> Result<bool> {
    let session = ring.session_on(A0).await?;
    let key = client::write(&session, Consistency::All).await?;
    let delete = async { client::delete(&session, key, Consistency::Quorum).await.map(|()| Instant::now()) };
    let deleted_at = ring.without(C0, delete).await?;
    sleep_until(deleted_at + GRACE + Duration::from_secs(2)).await;
    for member in [A0, B0] {
        for verb in ["flush", "compact"] {
            ring.nodetool(member, &[verb, KEYSPACE]).await?;
        }
    }
    client::exists(&session, key, Consistency::All).await
}
