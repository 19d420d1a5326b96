//! What users write and read: the shared spec, names and checks, and the facts of a database that shape them.

pub(crate) mod backup;
pub(crate) mod check;
pub mod checks;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod cluster_backup;
pub(crate) mod common_metadata;
mod conform;
pub(crate) mod controls;
pub(crate) mod crd;
pub(crate) mod database;
pub(crate) mod embedded;
pub(crate) mod join;
pub mod jvm;
pub(crate) mod layer;
pub mod names;
pub(crate) mod network;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod operation;
pub(crate) mod parse;
pub(crate) mod patterns;
pub(crate) mod quantity;
pub(crate) mod refusal;
pub(crate) mod repair;
pub(crate) mod schedule;
pub(crate) mod services;
pub(crate) mod spec;
#[expect(missing_docs, reason = "it is public only through `internal`")]
pub(crate) mod status;
pub(crate) mod storage;
pub(crate) mod store;
pub(crate) mod tls;
pub(crate) mod tls_modes;
pub(crate) mod users;
pub(crate) mod variables;
pub(crate) mod version;
pub(crate) mod windows;

pub use self::backup::{BackupSpec, Bootstrap, Keep, RestoreSpec};
pub use self::check::Check;
pub use self::common_metadata::CommonMetadata;
pub use self::crd::Rule;
pub use self::database::{BackupMethod, Database, Info, NoFields, PodInfo, Port};
pub use self::embedded::PodTemplate;
pub use self::join::{Endpoint, JoinSpec};
pub use self::layer::{Layer, dotted, is_same_setting, setting_text};
pub use self::names::Names;
pub use self::network::NetworkPolicySpec;
pub use self::parse::Spec;
pub use self::patterns::{DNS_LABEL, OBJECT_NAME};
pub use self::quantity::Quantity;
pub use self::refusal::Refusal;
pub use self::repair::{KeyspaceRepair, RepairStatus};
pub use self::schedule::duration;
pub use self::services::{MemberServices, ServiceSpec};
pub use self::spec::{
    CredentialsSpec, DisruptionBudget, GroupSpec, HealingSpec, RackSpec, RefusedChanges, Resources, Rollout,
    SharedSpec, Strategy, Tuning,
};
pub use self::status::{ActionState, ShutdownStatus};
pub use self::storage::{ClusterStorage, LogStorage, Retention, RetentionPolicy, Storage};
pub use self::store::{Bucket, Cloud, StoreSpec};
pub use self::tls::{Modes, TlsMode, TlsSide, TlsSpec};
pub use self::users::{Grant, Level, UserSpec};
pub use self::version::Version;
pub use self::windows::MaintenanceWindow;
