//! The spec that every engine shares. The doc comments are what `kubectl explain` prints.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backup::{BackupSpec, Bootstrap};
use super::common_metadata::CommonMetadata;
use super::embedded::PodTemplate;
use super::network::NetworkPolicySpec;
use super::patterns::{DNS_LABEL, LABEL_VALUE, OBJECT_NAME};
use super::quantity::Quantity;
use super::services::{MemberServices, ServiceSpec};
use super::storage::{ClusterStorage, Storage};
use super::tls::TlsSpec;
use super::users::UserSpec;
use super::version::Version;
use super::windows::MaintenanceWindow;

/// The fields that every kind of cluster has.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SharedSpec {
    /// The database's version, in full, such as 3.9.5. Changing it upgrades member by member.
    pub version: Version,
    /// The image to run. Default: the official one for `version`.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// How many members, spread evenly over the racks with the remainder on the first.
    #[schemars(range(max = 1000), extend("x-kubernetes-validations" = [{"rule": "self > 0", "message": ZERO_SIZE}]))]
    pub replicas: Option<u32>,
    /// The failure domains. Default: one rack, `default`.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub racks: Vec<RackSpec>,
    /// Each member's volume.
    pub storage: ClusterStorage,
    /// What tunes every member.
    #[serde(flatten)]
    pub tuning: Tuning,
    /// Lets several members run on one host. Default: false. Changing it restarts the members.
    #[serde(default)]
    pub allow_shared_hosts: bool,
    /// Extra client Services, such as a load balancer.
    #[serde(default)]
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub services: Vec<ServiceSpec>,
    /// A Service for each member. Cassandra tells clients their addresses, and restarts for that.
    pub member_services: Option<MemberServices>,
    /// Labels and annotations for every object that the operator makes. A change restarts nothing.
    #[serde(default)]
    pub common_metadata: CommonMetadata,
    /// How members are restarted.
    #[serde(default)]
    pub rollout: Rollout,
    /// Restarts that an edit causes begin only inside one of these. Healing and operations never wait. Default: always.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub maintenance_windows: Vec<MaintenanceWindow>,
    /// The budget that keeps node drains to one member at a time.
    #[serde(default)]
    pub disruption_budget: DisruptionBudget,
    /// Encryption between the members, and for clients.
    #[serde(default)]
    pub tls: TlsSpec,
    /// The database's administrator. Default: generated.
    pub credentials: Option<CredentialsSpec>,
    /// Logins for applications. Each gets a Secret with the keys of the connection Secret.
    #[serde(default)]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub users: Vec<UserSpec>,
    /// How long a user's former password still works once its Secret has the new one. Default: 600.
    pub password_overlap_seconds: Option<u32>,
    /// Which pods may reach the members.
    #[serde(default)]
    pub network_policy: NetworkPolicySpec,
    /// What the operator mends unasked.
    #[serde(default)]
    pub healing: HealingSpec,
    /// Backups to a bucket or a shared claim.
    pub backup: Option<BackupSpec>,
    /// How the cluster begins. It counts only until then. Default: empty.
    #[serde(default)]
    pub bootstrap: Bootstrap,
    /// Stops the operator acting, while status stays current. The annotation `rackwright.io/paused` does too.
    #[serde(default)]
    pub paused: bool,
    /// Stops every pod, and keeps the members and their volumes.
    #[serde(default)]
    pub stopped: bool,
    /// `Hold` (the default) leaves a refused spec as it is. `Revert` writes the accepted values back.
    pub refused_changes: Option<RefusedChanges>,
}

pub(crate) const ZERO_SIZE: &str = "a cluster needs at least one member; to stop its pods, set stopped: true";

/// What a cluster, a rack and a group can each set. The narrower place wins.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Tuning {
    /// The database container's CPU and memory, merged by key over wider settings.
    pub resources: Resources,
    /// The JVM's heap, such as 2Gi. Default: half of the memory limit, else of the request, up to 31Gi.
    pub heap: Option<Quantity>,
    /// The database's own settings, by their own names, merged by key. `${NAME}` takes a variable of `podTemplate`.
    #[schemars(extend("maxProperties" = 256))]
    pub config: BTreeMap<String, Value>,
    /// JVM options, one argument each, appended to wider settings.
    #[schemars(length(max = 256))]
    pub jvm_options: Vec<String>,
    /// A pod template, merged over the generated one as a strategic merge.
    pub pod_template: Option<PodTemplate>,
}

/// A container's resources.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    /// What the scheduler reserves.
    pub requests: BTreeMap<String, Quantity>,
    /// What the container may use at most.
    pub limits: BTreeMap<String, Quantity>,
}

/// One failure domain.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RackSpec {
    /// Part of each pod's name. A rename is a removal and an addition.
    #[schemars(length(max = 48), pattern(DNS_LABEL))]
    pub name: String,
    /// The nodes' `topology.kubernetes.io/zone`. Fixed once the rack has volumes.
    #[schemars(length(max = 63), pattern(LABEL_VALUE))]
    pub zone: Option<String>,
    /// Further labels that the rack's nodes must have.
    #[serde(default)]
    pub node_selector: BTreeMap<String, String>,
    /// Pins this rack's size; the other racks share the rest. Only for a rack that serves one group.
    #[schemars(range(max = 1000))]
    pub replicas: Option<u32>,
    /// Each member's volume, where it differs from the cluster's.
    #[serde(default)]
    pub storage: Storage,
    /// What tunes this rack's members.
    #[serde(flatten)]
    pub tuning: Tuning,
    /// The engine's own fields.
    #[serde(flatten)]
    #[schemars(skip)]
    pub own: BTreeMap<String, Value>,
}

/// What an engine's groups have in common.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct GroupSpec {
    /// How many members, spread evenly over the racks with the remainder on the first.
    #[schemars(range(max = 1000))]
    pub replicas: u32,
    /// The group's racks, which take what they lack from the cluster's rack of that name. Default: the cluster's.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub racks: Vec<RackSpec>,
    /// Each member's volume, where it differs from the cluster's.
    #[serde(default)]
    pub storage: Storage,
    /// What tunes this group's members.
    #[serde(flatten)]
    pub tuning: Tuning,
}

/// What the operator does about an edit that it refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum RefusedChanges {
    /// It runs the last accepted spec, and leaves the resource alone.
    Hold,
    /// It writes the last accepted spec back.
    Revert,
}

/// How members are restarted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// `Member` (the default) restarts one member at a time, and `Rack` as many of one rack as is safe.
    pub strategy: Option<Strategy>,
    /// Stops a rollout after this many members, as a canary. Broken members are still replaced.
    pub limit: Option<u32>,
    /// How long a restarted member must stay healthy before the next round. Default: 0.
    pub min_ready_seconds: Option<u32>,
    /// How long a rollout may go without progress before `Error` is set. Default: 600.
    #[schemars(range(min = 1))]
    pub progress_deadline_seconds: Option<u32>,
}

/// How many members restart together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Strategy {
    /// One.
    Member,
    /// As many of one rack as the database can spare.
    Rack,
}

/// The budget that guards members against evictions.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct DisruptionBudget {
    /// Default: true.
    pub enabled: Option<bool>,
}

/// What the operator mends unasked.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealingSpec {
    /// Replaces a member whose volume has gone with its Node, after the progress deadline. Default: true.
    pub replace_lost_members: Option<bool>,
}

/// Where the administrator's login comes from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsSpec {
    /// A Secret with the keys `username` and `password`. A change of either takes effect.
    #[schemars(length(max = 253), pattern(OBJECT_NAME))]
    pub secret_name: String,
}
