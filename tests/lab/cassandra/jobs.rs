//! Tasks that take long, on members whose streams and compactions are throttled. The servers' logs tell what they did.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use rackwright_e2e::cassandra::client::KEYSPACE;
use rackwright_e2e::cassandra::manifest::{self, A0, B0, C0, THREE};
use rackwright_e2e::cassandra::{JOLOKIA_PORT, Ring};
use rackwright_e2e::database::Database;
use rackwright_e2e::faults::{disk, operator, partition};
use rackwright_e2e::namespace::Namespace;
use rackwright_e2e::plugin;
use rackwright_e2e::run::{self, Alone};
use rackwright_e2e::wait::{REACTION, ROLLOUT, eventually};
use scylla::statement::{Consistency, Statement};
use serde_json::json;

const THROTTLE: &str = "1MiB/s";
/// They keep a job busy for a minute.
const ROWS: i64 = 240;
/// The node forgets a repair while it runs, as one with the stock setting does after a day.
const SHORT_MEMORY: &str = "-Dcassandra.parent_repair_status_expiry_seconds=30";
const ROW_BYTES: usize = 256 << 10;

#[tokio::test]
async fn a_repair_is_followed_to_its_end_on_4_1() -> Result<()> {
    run::test_alone("cass-long", async |namespace, alone| {
        let ring = throttled(namespace, manifest::old_version()?).await?;
        outlive_the_operator(&ring, alone).await?;
        interrupt_a_cycle(&ring).await
    })
    .await
}

#[tokio::test]
async fn a_job_outlives_the_operator_and_is_stopped_on_its_server() -> Result<()> {
    run::test_alone("cass-jobs", async |namespace, alone| {
        let ring = throttled(namespace, manifest::new_version()?).await?;
        let writes = ring.write().await?;
        let pods = ring.cluster.incarnations().await?;

        outlive_the_operator(&ring, alone).await?;
        cancel_a_cleanup(&ring).await?;
        interrupt_a_cycle(&ring).await?;
        cancel_a_repair(&ring).await?;
        assert_eq!(ring.cluster.incarnations().await?, pods);

        cancel_a_rebuild(&ring).await?;
        let after = ring.cluster.incarnations().await?;
        assert_eq!(Vec::from_iter(pods.keys().filter(|name| pods[*name] != after[*name])), [C0]);
        ring.read_back(&writes).await
    })
    .await
}

async fn throttled(namespace: &Namespace, version: String) -> Result<Ring> {
    let mut config = manifest::without_hints();
    for limit in ["compaction_throughput", "stream_throughput_outbound", "entire_sstable_stream_throughput_outbound"] {
        config[limit] = THROTTLE.into();
    }
    let mut racks = manifest::racks(3);
    racks[0]["jvmOptions"] = json!([SHORT_MEMORY]);
    Ring::create(namespace, json!({"version": version, "config": config, "racks": racks}), THREE).await
}

async fn outlive_the_operator(ring: &Ring, alone: &Alone) -> Result<()> {
    fill(ring, "lasting").await?;
    let earlier = logged(ring, A0, "repairing keyspace lasting").await?;
    let operation = begin(ring, "repair -p keyspace=lasting", A0, "Performing streaming repair").await?;
    partition::blind_operator(alone, JOLOKIA_PORT).await?;
    ring.cluster.await_status("the operator's calls time out", REACTION, |it| it.waiting_message().map(drop)).await?;
    partition::heal(alone).await?;
    operator::stop(alone).await?;
    operator::start(alone).await?;
    await_phase(ring, &operation, "Succeeded").await?;
    assert_eq!(logged(ring, A0, "repairing keyspace lasting").await?, earlier + 1, "the repair was begun again");
    let count = ring.session_on(C0).await?.query_unpaged(at_one("SELECT id FROM lasting.rows"), ()).await?;
    assert_eq!(count.into_rows_result()?.rows_num(), ROWS as usize);
    Ok(())
}

fn at_one(query: &str) -> Statement {
    let mut statement = Statement::new(query);
    statement.set_consistency(Consistency::LocalOne);
    statement
}

async fn cancel_a_cleanup(ring: &Ring) -> Result<()> {
    fill(ring, "spare").await?;
    ring.session().await?.query_unpaged(format!("ALTER KEYSPACE spare WITH {}", replication(1)), ()).await?;
    let operation = begin(ring, "cleanup -p keyspace=spare", A0, "Cleaning up ").await?;
    cancel(ring, &operation).await?;
    await_logged(ring, A0, "Compaction interrupted: Cleanup").await
}

async fn cancel_a_repair(ring: &Ring) -> Result<()> {
    fill(ring, "cut").await?;
    let operation = begin(ring, "repair -p keyspace=cut", B0, "Performing streaming repair").await?;
    cancel(ring, &operation).await?;
    await_logged(ring, B0, "Terminate session is called").await
}

/// The task that it gives way to takes a snapshot too, which is the user's.
async fn interrupt_a_cycle(ring: &Ring) -> Result<()> {
    fill(ring, "cycled").await?;
    let (trace, others) = ("Performing streaming repair", ["lasting", "spare", KEYSPACE, "system_auth"]);
    let before = logged(ring, A0, trace).await?;
    ring.cluster.edit(json!({"repair": {"interval": "10s", "excludeKeyspaces": others}})).await?;
    let streaming = eventually("a cycle streams", REACTION, async || {
        ensure!(logged(ring, A0, trace).await? > before, "none does");
        Ok(())
    });
    streaming.await?;
    ring.cluster.edit(json!({"repair": null})).await?;
    let task = plugin::submit(&ring.cluster.namespace, "run orders snapshot -p name=kept -p keyspace=cycled").await?;
    ring.await_success(&task).await?;

    let keyspace = disk::directory(&ring.cluster, B0).await?.join("current/data/cycled");
    let folder = fs::read_dir(keyspace)?.next().context("it has no table")??.path().join("snapshots");
    let names = || fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>();
    ensure!(names()?.len() > 1, "the stopped repair has left no snapshot");
    let tidied = eventually("only the user's snapshot is left", ROLLOUT, async || {
        for name in names()? {
            File::open(folder.join(name))?.set_modified(SystemTime::now() - Duration::from_hours(2))?;
        }
        ensure!(names()? == ["kept"], "there are {:?}", names()?);
        Ok(())
    });
    tidied.await?;
    await_phase(ring, &task, "Succeeded").await
}

/// Cassandra has no call that stops one.
async fn cancel_a_rebuild(ring: &Ring) -> Result<()> {
    fill(ring, "thin").await?;
    let operation = begin(ring, "rebuild -p keyspace=thin -p source=dc1", C0, "rebuild from dc: dc1, thin").await?;
    cancel(ring, &operation).await?;
    ring.settles(THREE).await
}

/// Writes rows that do not compress, and that the last member misses.
async fn fill(ring: &Ring, keyspace: &str) -> Result<()> {
    let session = ring.session_on(A0).await?;
    session.query_unpaged(format!("CREATE KEYSPACE {keyspace} WITH {}", replication(3)), ()).await?;
    let table = "(id bigint PRIMARY KEY, bulk blob) \
                 WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': 'false'}";
    session.query_unpaged(format!("CREATE TABLE {keyspace}.rows {table}"), ()).await?;
    let mut insert = Statement::new(format!("INSERT INTO {keyspace}.rows (id, bulk) VALUES (?, ?)"));
    insert.set_consistency(Consistency::Quorum);
    let (insert, mut bulk) = (session.prepare(insert).await?, vec![0u8; ROW_BYTES]);
    rand::fill(&mut bulk[..]);
    ring.await_real_copies_of(keyspace).await?;
    let write = async {
        for id in 0..ROWS {
            session.execute_unpaged(&insert, (id, &bulk)).await?;
        }
        Ok(())
    };
    ring.without(C0, write).await?;
    ring.recovers(THREE).await
}

fn replication(copies: u32) -> String {
    format!("replication = {{'class': 'NetworkTopologyStrategy', 'dc1': {copies}}}")
}

/// Gives the operation's name once its member has logged `trace`, and status lists the job.
async fn begin(ring: &Ring, task: &str, member: &str, trace: &str) -> Result<String> {
    let (namespace, before) = (&ring.cluster.namespace, logged(ring, member, trace).await?);
    let operation = plugin::submit(namespace, &format!("run orders {task} {member}")).await?;
    let begun = eventually("the job has begun", REACTION, async || {
        let status = ring.cluster.get().await?.data["status"].take();
        ensure!(status["jobs"][0]["member"] == member, "{status}");
        ensure!(logged(ring, member, trace).await? > before, "its log has no new {trace:?}");
        Ok(())
    });
    begun.await.map(|()| operation)
}

async fn cancel(ring: &Ring, operation: &str) -> Result<()> {
    let patch = ["patch", "rwop", operation, "--type=merge", r#"--patch={"spec": {"cancel": true}}"#];
    ring.cluster.namespace.kubectl(&patch).await?;
    await_phase(ring, operation, "Cancelled").await
}

async fn await_phase(ring: &Ring, operation: &str, wanted: &str) -> Result<()> {
    let ended = eventually("the operation and its job have ended", ROLLOUT, async || {
        let phase = ring.cluster.namespace.kubectl(&["get", "rwop", operation, "-ojsonpath={.status.phase}"]).await?;
        let status = ring.cluster.get().await?.data["status"].take();
        ensure!(!["Pending", "Running"].contains(&phase.as_str()) && status["jobs"][0].is_null(), "{phase}: {status}");
        Ok(phase)
    });
    assert_eq!(ended.await?, wanted);
    Ok(())
}

async fn logged(ring: &Ring, member: &str, trace: &str) -> Result<usize> {
    Ok(ring.cluster.namespace.kubectl(&["logs", member]).await?.matches(trace).count())
}

async fn await_logged(ring: &Ring, member: &str, trace: &str) -> Result<()> {
    let check = async || {
        ensure!(logged(ring, member, trace).await? > 0, "it is not there");
        Ok(())
    };
    eventually(&format!("{member} has logged {trace:?}"), REACTION, check).await
}
