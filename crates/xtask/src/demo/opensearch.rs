//! The OpenSearch tour.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Cluster, GREETING, Tour, backups};
use crate::process::Run;

pub(super) const TOUR: Tour = Tour {
    engine: "opensearch",
    resource: "rwos/example",
    run,
    look: "example-os-nodes-a-0 -- cat /run/rackwright/config/opensearch.yml",
};

/// Calls the client Service with nothing but the connection Secret. The password is on no command line.
const CALL: &str = r#"
value() { kubectl get secret example-os-connection --output="go-template={{index .data \"$1\" | base64decode}}"; }
curl --silent --show-error --fail-with-body --noproxy '*' --cacert <(value ca.crt) \
  --config <(echo "user = $(value username):$(value password)") "$(value uri)/$0" "$@"
"#;

fn run(cluster: &Cluster) -> Result<()> {
    let call = |path: &str, options: &[&str]| {
        cluster
            .lab
            .command("bash")?
            .args(["-c", CALL, path])
            .args(options)
            .read()
            .with_context(|| format!("/{path} failed"))
    };
    // The lab's volumes are folders on the machine's one disk, which may be nearly full.
    let spec = json!({"config": {"cluster.routing.allocation.disk.threshold_enabled": false}});
    cluster.create(spec.clone())?;

    println!("\nWriting {GREETING} to the index greetings");
    let document = json!({"greeting": GREETING}).to_string();
    call("greetings/_doc/1", &["--header", "Content-Type: application/json", "--data", &document])?;

    println!("\nGrowing to four members");
    cluster.edit(json!({"replicas": 4}))?;

    println!("\nChanging a setting, which restarts the members one at a time, the elected manager last");
    cluster.edit(json!({"config": {"indices.memory.index_buffer_size": "15%"}}))?;

    backups::lose_and_restore(cluster, spec)?;

    println!("\nReading the index greetings");
    let output = call("greetings/_source/1", &[])?;
    ensure!(output.contains(GREETING), "greetings does not hold what was written:\n{output}");
    println!("  {GREETING}\n\n{}", call("_cat/nodes?v&s=name&h=name,version,node.role,cluster_manager", &[])?);
    Ok(())
}
