//! What a repair cycle costs three real members, and their client.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use rackwright_e2e::cassandra::client::KEYSPACE;
use rackwright_e2e::cassandra::manifest::THREE;
use rackwright_e2e::cassandra::{CHANGE, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::writer::Application;
use rackwright_e2e::{plugin, run};
use scylla::statement::{Consistency, Statement};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::figures::{percentile, row};

const ROW_BYTES: usize = 64 << 10;
/// With less, a segment is little but its fixed cost in flushes and streams.
const ROWS: i64 = (2 << 30) / ROW_BYTES as i64;
/// No compaction of it may fall into a spell that is timed.
const TABLE: &str =
    "(id bigint PRIMARY KEY, bulk blob) WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}";
const QUIET: Duration = Duration::from_secs(60);
const CYCLES: i64 = 3;
const BETWEEN_CALLS: Duration = Duration::from_millis(10);

pub async fn run() -> Result<()> {
    run::test("bench", async |namespace| {
        let spec = json!({"heap": "2Gi", "resources": {"requests": {"memory": "4Gi"}}, "storage": {"size": "10Gi"}});
        let ring = Ring::create(namespace, spec, THREE).await?;
        ring.write().await?;
        load(&ring).await?;

        let before = validated_bytes(&ring).await?;
        let operation = plugin::submit(namespace, &format!("run orders repair -p keyspace={KEYSPACE}")).await?;
        ring.await_success(&operation).await?;
        let after_operation = validated_bytes(&ring).await?;

        let quiet = async || {
            sleep(QUIET).await;
            Ok(())
        };
        // The first spell warms the servers up.
        call_times(&ring, quiet()).await?;
        // Before and after, since a shared machine's speed drifts.
        let mut at_rest = call_times(&ring, quiet()).await?;
        let during = percentile(&call_times(&ring, cycles(&ring)).await?, 99);
        ring.cluster.edit(json!({"repair": null})).await?;
        at_rest.extend(call_times(&ring, quiet()).await?);
        let without = percentile(&at_rest, 99);
        let (operation, cycle) = (after_operation - before, (validated_bytes(&ring).await? - after_operation) / CYCLES);

        let (share, mib) = (cycle as f64 / operation as f64, |bytes: i64| bytes >> 20);
        let measured = format!("{share:.2}: {} MiB against {}", mib(cycle), mib(operation));
        let measure = "Data that a repair cycle validates on 3 members, against a `Repair` of each";
        row(measure, "about a third", &measured, (0.3..0.4).contains(&share));
        let measured = format!("{:.2} times: {:.1} ms against {:.1}", during / without, during * 1e3, without * 1e3);
        row("A client's p99 during such cycles", "at most 1.5 times that without", &measured, during <= 1.5 * without);
        Ok(())
    })
    .await
}

async fn load(ring: &Ring) -> Result<()> {
    let session = ring.session().await?;
    session.query_unpaged(format!("CREATE TABLE {KEYSPACE}.bulk {TABLE}"), ()).await?;
    let mut insert = Statement::new(format!("INSERT INTO {KEYSPACE}.bulk (id, bulk) VALUES (?, ?)"));
    insert.set_consistency(Consistency::All);
    let (insert, mut bulk) = (session.prepare(insert).await?, vec![0u8; ROW_BYTES]);
    rand::fill(&mut bulk[..]);
    let inserts = stream::iter(0..ROWS).map(|id| session.execute_unpaged(&insert, (id, &bulk)));
    Ok(inserts.buffer_unordered(8).try_for_each(async |_| Ok(())).await?)
}

/// By the servers' own count.
async fn validated_bytes(ring: &Ring) -> Result<i64> {
    let mut bytes = 0;
    for member in THREE {
        let query = "SELECT keyspace_name, bytes_read FROM system_views.repair_validations";
        let rows = ring.session_on(member).await?.query_unpaged(query, ()).await?.into_rows_result()?;
        for row in rows.rows::<(&str, Option<i64>)>()? {
            let (keyspace, read) = row?;
            bytes += read.filter(|_| keyspace == KEYSPACE).unwrap_or(0);
        }
    }
    Ok(bytes)
}

/// With the shortest interval, each follows the last after the default pause.
async fn cycles(ring: &Ring) -> Result<()> {
    ring.cluster.edit(json!({"repair": {"interval": "10s", "excludeKeyspaces": ["system_auth"]}})).await?;
    // Polling would take the client's cores, and only during this spell.
    let (mut changes, mut ends) = (pin!(ring.cluster.changes()), BTreeSet::new());
    while ends.len() as i64 <= CYCLES {
        let cluster = timeout(CHANGE, changes.try_next()).await??.flatten().context("the cluster has gone")?;
        let mut keyspaces = cluster.data["status"]["repair"]["keyspaces"].as_array().into_iter().flatten();
        ends.extend(keyspaces.find(|it| it["name"] == KEYSPACE).map(|it| it["lastRepairTime"].to_string()));
    }
    Ok(())
}

/// Each of a write and then a read at `QUORUM`.
async fn call_times(ring: &Ring, spell: impl Future<Output = Result<()>>) -> Result<Vec<Duration>> {
    let (mut client, mut times) = (ring.application().await?, Vec::new());
    let calls = async {
        loop {
            let start = Instant::now();
            let key = client.write().await?;
            ensure!(client.finds(key).await?, "a write is lost");
            times.push(start.elapsed());
            sleep(BETWEEN_CALLS).await;
        }
    };
    tokio::select! {
        outcome = spell => outcome?,
        outcome = calls => return outcome,
    }
    let [median, p99] = [50, 99].map(|percent| percentile(&times, percent) * 1e3);
    println!("{} calls, with a median of {median:.1} ms and a p99 of {p99:.1}", times.len());
    Ok(times)
}
