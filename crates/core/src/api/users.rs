//! `spec.users`. The doc comments are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::{DNS_LABEL, OBJECT_NAME};

/// A login for an application.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserSpec {
    /// Its name in the database, and the end of its Secret's name.
    #[schemars(length(max = 40), pattern(DNS_LABEL))]
    pub name: String,
    /// A Secret of your own with the key `password`. Default: generated.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: Option<String>,
    /// What it may do with the data.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub access: Vec<Grant>,
    /// The database's own roles that it has besides, such as the one for the server of Kibana or OpenSearch Dashboards.
    #[serde(default)]
    #[schemars(length(max = 8))]
    pub roles: Vec<String>,
}

/// What a user may do with one part of the data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// A keyspace, an index pattern, or a znode with all that is under it.
    #[schemars(length(min = 1, max = 255))]
    pub resource: String,
    /// `Read`, `Write` or `Admin`. Each includes those before it.
    pub level: Level,
}

/// How much a [`Grant`] allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Level {
    /// Reading the data.
    Read,
    /// Changing it too.
    Write,
    /// Changing its tables, index settings or ACLs too.
    Admin,
}
