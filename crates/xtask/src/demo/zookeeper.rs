//! The ZooKeeper tour.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Cluster, GREETING, Tour, backups};

pub(super) const TOUR: Tour = Tour {
    engine: "zookeeper",
    resource: "rwzk/example",
    run,
    look: "example-zk-a-0 -- cat /data/current/conf/zoo.cfg",
};

const FIRST_MEMBER: &str = "example-zk-a-0";
const ZNODE: &str = "/greeting";

fn run(ensemble: &Cluster) -> Result<()> {
    ensemble.create(json!({}))?;

    println!("\nWriting {GREETING} to {ZNODE}");
    zk_cli(ensemble, &format!("create {ZNODE} '{GREETING}'"))?;

    println!("\nGrowing to five members, one at a time");
    ensemble.edit(json!({"replicas": 5}))?;

    println!("\nChanging maxClientCnxns, which restarts the members one at a time");
    ensemble.edit(json!({"config": {"maxClientCnxns": 500}}))?;

    backups::lose_and_restore(ensemble, json!({}))?;

    println!("\nReading {ZNODE}");
    let output = zk_cli(ensemble, &format!("get {ZNODE}"))?;
    ensure!(
        output.lines().any(|line| line.ends_with(GREETING) && !line.contains(ZNODE)),
        "{ZNODE} does not hold what was written:\n{output}"
    );
    println!("  {GREETING}");
    Ok(())
}

/// With the administrator's login, which the pod has mounted.
fn zk_cli(ensemble: &Cluster, command: &str) -> Result<String> {
    let script = r#"cd /etc/rackwright-secrets &&
        printf 'addauth digest %s:%s\n%s\nquit\n' "$(cat username)" "$(cat password)" "$0" | zkCli.sh -server 127.0.0.1"#;
    ensemble.exec(FIRST_MEMBER, &["sh", "-c", script, command])
}
