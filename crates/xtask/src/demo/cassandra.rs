//! The Cassandra tour.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Cluster, GREETING, Tour, backups};
use crate::cargo;
use crate::process::Run;

pub(super) const TOUR: Tour =
    Tour { engine: "cassandra", resource: "rwcass/example", run, look: "example-cass-dc1-a-0 -- nodetool status" };

/// Cassandra's own delays would make each join take two minutes. These are for a lab only.
const SHORT_DELAYS: [&str; 2] = ["-Dcassandra.ring_delay_ms=3000", "-Dcassandra.skip_wait_for_gossip_to_settle=0"];

fn run(cluster: &Cluster) -> Result<()> {
    // The lab's images have no cqlsh.
    let client = cargo::executable("build", &["--package", "rackwright-e2e", "--bin", "cql"], "cql")?;
    let client = cluster.lab.share(&client)?;
    let cql = |statements: &[&str]| {
        let mut command = cluster.lab.command(&client.path)?;
        command
            .env("RACKWRIGHT_LAB_KUBECONFIG", cluster.lab.kubeconfig())
            .arg("example-cass-connection")
            .args(statements);
        command.read().context("a CQL statement failed")
    };
    let spec = json!({"jvmOptions": SHORT_DELAYS});
    cluster.create(spec.clone())?;

    println!("\nWriting {GREETING} to demo.greetings, with three copies");
    cql(&[
        "CREATE KEYSPACE demo WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3}",
        "CREATE TABLE demo.greetings (greeting text PRIMARY KEY)",
        &format!("INSERT INTO demo.greetings (greeting) VALUES ('{GREETING}')"),
    ])?;

    println!("\nGrowing to four members");
    cluster.edit(json!({"replicas": 4}))?;

    println!("\nChanging concurrent_reads, which drains and restarts the members one at a time");
    cluster.edit(json!({"config": {"concurrent_reads": 24}}))?;

    backups::lose_and_restore(cluster, spec)?;

    println!("\nReading demo.greetings");
    let output = cql(&["SELECT greeting FROM demo.greetings"])?;
    ensure!(output.trim() == GREETING, "demo.greetings does not hold what was written:\n{output}");
    println!("  {GREETING}\n\n{}", cluster.exec("example-cass-dc1-a-0", &["nodetool", "status"])?);
    Ok(())
}
