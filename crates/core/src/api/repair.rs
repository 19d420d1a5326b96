//! What status says of repair.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How recently the copies of the data were compared and made alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RepairStatus {
    /// Every range has been repaired since then, but for keyspaces that are excluded or that the operator found later.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub oldest_range_time: Option<Timestamp>,
    /// Each keyspace that has several copies.
    pub keyspaces: Vec<KeyspaceRepair>,
}

/// One keyspace's repair.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct KeyspaceRepair {
    /// The keyspace.
    pub name: String,
    /// When the last run began that repaired all of it.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_repair_time: Option<Timestamp>,
    /// How far the present run is.
    pub percent_done: Option<u32>,
    /// The ranges that fail in the present run, and why.
    pub failure: Option<String>,
}
