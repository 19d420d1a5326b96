//! The manifest that tests start from, and the member names that it leads to.

use anyhow::Result;
use serde_json::{Value, json};

pub use crate::manifest::racks;
use crate::{lab, manifest};

pub const A0: &str = "orders-cass-dc1-a-0";
pub const A1: &str = "orders-cass-dc1-a-1";
pub const B0: &str = "orders-cass-dc1-b-0";
pub const B1: &str = "orders-cass-dc1-b-1";
pub const C0: &str = "orders-cass-dc1-c-0";
pub const C1: &str = "orders-cass-dc1-c-1";
pub const THREE: &[&str] = &[A0, B0, C0];

/// The stock delays suit a large ring on a real network, and would add minutes to each join.
pub const SHORT_DELAYS: [&str; 5] = [
    "-Dcassandra.ring_delay_ms=3000",
    "-Dcassandra.skip_wait_for_gossip_to_settle=0",
    "-Dcassandra.broadcast_interval_ms=4000",
    "-Dcassandra.superuser_setup_delay_ms=1000",
    "-Dcassandra.shutdown_announce_in_ms=500",
];

/// For a rack whose members must stay `LEAVING` long enough to be disturbed. The later of two options wins.
pub const SLOW_DEPARTURE: &str = "-Dcassandra.ring_delay_ms=10000";

/// A `config` under which a replica that misses a write gets it only by repair. With the dynamic snitch, a member that
/// has been slow would have another answer its reads.
pub fn without_hints() -> Value {
    json!({"num_tokens": 4, "hinted_handoff_enabled": false, "dynamic_snitch": false})
}

pub fn old_version() -> Result<String> {
    lab::setting("CASSANDRA_OLD_VERSION")
}

pub fn new_version() -> Result<String> {
    lab::setting("CASSANDRA_NEW_VERSION")
}

/// Three small, quick members of the new version in three racks, with the fields of `spec` in place of those
/// defaults; `null` removes one.
pub fn orders(spec: Value) -> Result<Value> {
    let defaults = json!({
        "version": new_version()?,
        "replicas": 3,
        "racks": racks(3),
        "storage": {"size": "1Gi"},
        "heap": "320Mi",
        "resources": {"requests": {"cpu": "50m", "memory": "512Mi"}},
        "config": {"num_tokens": 4},
        "jvmOptions": SHORT_DELAYS,
        "allowSharedHosts": true,
    });
    Ok(manifest::resource("CassandraCluster", "orders", defaults, spec))
}
