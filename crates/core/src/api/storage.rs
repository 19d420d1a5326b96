//! `spec.storage`. The doc comments are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::Deserialize;

use super::quantity::Quantity;

/// The members' volumes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStorage {
    /// The volume's size, such as 10Gi. It can grow where the class allows expansion. Less needs `allowRefill`.
    pub size: Quantity,
    /// The volume's class. Default: the Kubernetes cluster's. A change needs `allowRefill`.
    #[schemars(length(max = 253))]
    pub storage_class_name: Option<String>,
    /// A second volume, for the commit log or the transaction log. A rack that has volumes cannot gain or lose it.
    pub log: Option<LogStorage>,
    /// Carries another class or a smaller size out by replacing the members one at a time. Default: false.
    #[serde(default)]
    pub allow_refill: bool,
    /// What happens to volumes that are no longer used.
    #[serde(default)]
    pub retention: Retention,
}

/// What a group or a rack may set of its volumes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// The volume's size, such as 10Gi.
    pub size: Option<Quantity>,
    /// The volume's class.
    #[schemars(length(max = 253))]
    pub storage_class_name: Option<String>,
    /// A second volume, for the commit log or the transaction log.
    pub log: Option<LogStorage>,
}

/// A member's second volume.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogStorage {
    /// Its size, such as 10Gi.
    pub size: Quantity,
    /// Its class. Default: that of the data's volume.
    #[schemars(length(max = 253))]
    pub storage_class_name: Option<String>,
}

/// When claims are deleted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retention {
    /// For the claim of a member that has left. Default: `Delete`.
    pub when_scaled: Option<RetentionPolicy>,
    /// For the claims, the record and the generated Secrets when the resource is deleted. Default: `Retain`.
    pub when_deleted: Option<RetentionPolicy>,
}

/// What becomes of a claim that is no longer needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum RetentionPolicy {
    /// It stays, with its data.
    Retain,
    /// It is deleted.
    Delete,
}
