//! Cassandra's own tasks. The servers' logs and disks show that each ran.

use anyhow::Result;
use rackwright_e2e::cassandra::Ring;
use rackwright_e2e::cassandra::manifest::{A0, B0, C0, THREE};
use rackwright_e2e::plugin;

pub async fn run_each(ring: &Ring) -> Result<()> {
    let namespace = &ring.cluster.namespace;
    let run = async |line: &str| plugin::run(namespace, &format!("run orders {line} --timeout 10m")).await;

    run("snapshot --rack a -p keyspace=shop -p name=nightly").await?.assert_screen(0, &["Succeeded"]);
    for member in THREE {
        let find = ["exec", member, "--", "find", "/var/lib/cassandra", "-path", "*/shop/*/snapshots/nightly/*Data.db"];
        assert_eq!(namespace.kubectl(&find).await?.is_empty(), *member != A0, "on {member}");
    }

    let listed = async || {
        let operation = plugin::submit(namespace, "run orders listsnapshots --rack a").await?;
        ring.await_success(&operation).await?;
        namespace.kubectl(&["get", "rwop", &operation, "-ojsonpath={.status.members[0].message}"]).await
    };
    assert_eq!(listed().await?, "nightly");
    run("clearsnapshot -p name=nightly").await?.assert_screen(0, &["Succeeded"]);
    assert_eq!(listed().await?, "no snapshots");

    for (task, member, trace) in [
        ("cleanup -p keyspace=shop -p tables=writes", A0, "CLEANUP for shop.writes"),
        ("upgradesstables -p keyspace=shop", A0, "UPGRADE_SSTABLES for shop.writes"),
        ("repair -p keyspace=shop", B0, "repairing keyspace shop"),
        ("rebuild -p keyspace=shop -p source=dc1", C0, "rebuild from dc: dc1, shop"),
    ] {
        let traces = async || anyhow::Ok(namespace.kubectl(&["logs", member]).await?.matches(trace).count());
        let before = traces().await?;
        run(&format!("{task} {member}")).await?.assert_screen(0, &[&format!("{member} done"), "Succeeded"]);
        assert!(traces().await? > before, "the log of {member} has no new {trace:?}");
    }

    run("repair -p keyspace=missing").await?.assert(1, &["Failed", "missing"]);
    run("defragment").await?.assert(1, &["Failed", "defragment"]);
    Ok(())
}
