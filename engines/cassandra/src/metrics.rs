//! What the Prometheus agent serves.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// The key in a group's own settings.
pub const BY_TABLE: &str = "metricsByTable";
const RULES: &str = "rules:\n";
const TABLE_OBJECTS: [&str; 6] =
    ["ReadLatency", "WriteLatency", "LiveDiskSpaceUsed", "LiveSSTableCount", "PendingCompactions", "MaxPartitionSize"];

/// What each member tells Prometheus.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MetricsSpec {
    /// Adds ten series for each table. Default: false. Changing it restarts the members.
    pub by_table: bool,
}

pub fn agent_settings(own: &Value) -> String {
    let settings = include_str!("files/metrics.yaml");
    if own[BY_TABLE] != true {
        return settings.to_owned();
    }
    let objects =
        TABLE_OBJECTS.map(|name| format!("  - org.apache.cassandra.metrics:type=Table,keyspace=*,name={name},*\n"));
    settings.replacen(RULES, &(objects.concat() + RULES), 1) + include_str!("files/table-metrics.yaml")
}
