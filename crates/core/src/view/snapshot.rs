//! What Kubernetes holds for one cluster, reduced to the fields that the planner reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::Value;

use super::calls::{Call, Request};
use crate::api::cluster_backup::{BackupPhase, BackupRequestSpec, BackupStatus};
use crate::api::controls::Controls;
use crate::api::names::{COMMON_ANNOTATION, Names, VolumeRole};
use crate::api::operation::{OperationPhase, OperationSpec, OperationStatus};
use crate::api::quantity::Quantity;
use crate::api::services::ServiceIdentity;
use crate::api::status::ClusterStatus;
use crate::stored::record::Record;
use crate::stored::revision::Revision;
use crate::stored::secrets::{Credentials, SecretData};
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::memo::Memo;

/// The planner's input, beside what the pods answered.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub now: Timestamp,
    pub installation: Installation,
    pub resource: Resource,
    pub objects: Objects,
    /// The writes that failed lately, by their steps' keys.
    pub failures: BTreeMap<String, Failure>,
    /// The commands that are under way or have just ended.
    pub calls: Vec<Call>,
    /// When those two began to be kept. What was sent before then is unknown.
    pub remembers_from: Timestamp,
    pub memo: Arc<Memo>,
}

/// The operator's own settings. None of them makes a member out of date.
#[derive(Clone, Debug, Hash)]
pub struct Installation {
    pub launcher_image: String,
    /// The one that the operator's pods run in.
    pub namespace: String,
    /// Replaces the engine's official repository.
    pub repository: Option<String>,
    pub cluster_domain: String,
    /// Pods name no user or group, because an admission controller gives them theirs.
    pub platform_assigns_user: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Resource {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    /// Unparsed, so that one unreadable resource is one cluster's problem.
    pub spec: CopyOnWrite<Value>,
    pub status: Option<Arc<ClusterStatus>>,
    pub paused_by_annotation: bool,
    pub finalizers: Vec<String>,
    pub deleting: bool,
}

/// The objects that carry the cluster's labels, each kind by name.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    pub config_maps: BTreeMap<String, ConfigMap>,
    pub stateful_sets: CopyOnWrite<BTreeMap<String, StatefulSet>>,
    pub pods: CopyOnWrite<BTreeMap<String, Pod>>,
    pub claims: CopyOnWrite<BTreeMap<String, Claim>>,
    pub services: CopyOnWrite<BTreeMap<String, Service>>,
    pub budgets: CopyOnWrite<BTreeMap<String, Budget>>,
    pub policies: CopyOnWrite<BTreeMap<String, Meta>>,
    pub secrets: CopyOnWrite<BTreeMap<String, Secret>>,
    /// Those that the spec names and that exist. They carry no label of ours.
    pub user_secrets: BTreeMap<String, SecretData>,
    /// Those that name this cluster. They carry no label of ours either.
    pub operations: BTreeMap<String, Operation>,
    /// The same.
    pub backups: BTreeMap<String, BackupRequest>,
    /// By the beginning of a rack's claims, while an edit that grows them has not been accepted.
    pub expansions: BTreeMap<String, Expansion>,
    /// For the pods that cannot be scheduled: whether a volume was on a Node that no longer exists, if that is known.
    pub stranded: BTreeMap<String, bool>,
    /// For the pods whose used volumes have no permit: whether the record [owns](Record::owns) those, if that is known.
    pub own_volumes: BTreeMap<String, bool>,
    /// The newest of the members' copies, while the record is missing.
    pub record_copy: Option<Record>,
}

#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub uid: String,
    pub resource_version: String,
    /// The hash of what the operator last applied.
    pub applied: Option<String>,
    /// Someone else has changed its content since.
    pub edited: bool,
    /// The [mark](crate::api::CommonMetadata::mark) of the common metadata that it has.
    pub common: Option<Arc<str>>,
    pub terminating: bool,
}

#[derive(Clone, Debug)]
pub struct ConfigMap {
    pub meta: Meta,
    /// Or why it cannot be read.
    pub record: Result<Record, String>,
}

#[derive(Clone, Debug)]
pub struct StatefulSet {
    pub meta: Meta,
    pub replicas: u32,
    pub revision: Option<Revision>,
    /// Its controller has seen the present spec.
    pub settled: bool,
    pub claim_templates: Vec<ClaimTemplate>,
    /// What it makes its pods from.
    pub origin: Option<Origin>,
}

/// All of a claim template that can differ. None of it can be patched.
#[derive(Clone, Debug, PartialEq)]
pub struct ClaimTemplate {
    pub role: VolumeRole,
    pub size: Quantity,
    pub class: Option<String>,
    /// As in [`Meta`].
    pub common: Option<Arc<str>>,
}

impl ClaimTemplate {
    pub fn of(claim: &PersistentVolumeClaim) -> Option<Self> {
        let (metadata, spec) = (&claim.metadata, claim.spec.as_ref()?);
        Some(Self {
            role: VolumeRole::ALL.into_iter().find(|role| metadata.name.as_deref() == Some(role.name()))?,
            size: Quantity::parse(&spec.resources.as_ref()?.requests.as_ref()?.get("storage")?.0).ok()?,
            class: spec.storage_class_name.clone(),
            common: metadata.annotations.as_ref().and_then(|all| Some(all.get(COMMON_ANNOTATION)?.as_str().into())),
        })
    }
}

/// A pod template, by two hashes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The operator's, which an edit by hand leaves as it is.
    pub rendered: String,
    /// The StatefulSet controller's, which follows every edit.
    pub stored: String,
}

impl StatefulSet {
    /// Whether the pod was made from the present template, but with somebody's edit in it.
    pub(crate) fn has_altered(&self, pod: &Pod) -> bool {
        let origins = self.origin.as_ref().zip(pod.origin.as_ref()).filter(|_| self.settled && !self.meta.edited);
        origins.is_some_and(|(own, pods)| own.stored != pods.stored && own.rendered == pods.rendered)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub meta: Meta,
    /// The name of its PersistentVolume.
    pub volume: Option<String>,
    pub class: Option<String>,
    pub requested: Option<Quantity>,
    /// Known once it is bound.
    pub capacity: Option<Quantity>,
    /// Since when its volume has grown, and its file system has not.
    pub resize_pending_since: Option<Timestamp>,
}

impl Claim {
    /// A claim that is not bound cannot grow, and has its turn once it is.
    pub(crate) fn is_under(&self, size: &Quantity) -> bool {
        !self.meta.terminating && self.capacity.as_ref().is_some_and(|capacity| capacity.units() < size.units())
    }
}

/// What the API server says to a dry run of a claim's growth.
#[derive(Clone, Debug)]
pub enum Expansion {
    Allowed,
    Denied(String),
    Unknown(String),
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub meta: Meta,
    pub created: Timestamp,
    pub spec: OperationSpec,
    pub status: Option<OperationStatus>,
}

impl Operation {
    pub fn has_ended(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.phase.is_final())
    }

    /// It has ended as cancelled, and nobody has asked for that.
    pub(crate) fn was_called_off(&self) -> bool {
        !self.spec.cancel && self.status.as_ref().is_some_and(|status| status.phase == OperationPhase::Cancelled)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.phase == OperationPhase::Running)
    }
}

#[derive(Clone, Debug)]
pub struct BackupRequest {
    pub meta: Meta,
    pub created: Timestamp,
    /// The schedule has made it.
    pub is_scheduled: bool,
    pub spec: BackupRequestSpec,
    pub status: Option<BackupStatus>,
}

impl BackupRequest {
    pub fn phase(&self) -> BackupPhase {
        self.status.as_ref().map(|status| status.phase).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub meta: Meta,
    pub address: Option<String>,
    pub revision: Option<Revision>,
    pub ready: bool,
    /// It has been ready since its container last started.
    pub has_been_ready: bool,
    pub origin: Option<Origin>,
    pub created: Timestamp,
    /// When it was created, last changed readiness or was deleted, whichever came last.
    pub since: Timestamp,
    /// Whether the database's container runs.
    pub running: bool,
    pub fault: Option<Fault>,
    pub nudged_at: Option<Timestamp>,
}

/// Why Kubernetes cannot run a pod, in its own words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Unschedulable(String),
    CannotPull(String),
    CannotStart(String),
}

#[derive(Clone, Debug)]
pub struct Service {
    pub meta: Meta,
    /// `host:port` of its load balancer or external address.
    pub external_endpoint: Option<String>,
    /// Where clients reach it, once that is known.
    pub address: Option<String>,
    pub identity: ServiceIdentity,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub meta: Meta,
    pub min_available: Option<u32>,
    /// Its controller has seen the present spec, allows no eviction and knows of none in flight.
    pub holds: bool,
}

#[derive(Clone, Debug)]
pub struct Secret {
    pub meta: Meta,
    pub data: SecretData,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub attempts: u32,
    pub retry_at: Timestamp,
}

impl Snapshot {
    pub(crate) fn call(&self, request: &Request) -> Option<&Call> {
        self.calls.iter().find(|call| call.request == *request)
    }

    /// The operations that have not ended, oldest first.
    pub(crate) fn unfinished_operations(&self) -> Vec<(&String, &Operation)> {
        let mut all: Vec<_> = self.objects.operations.iter().filter(|(_, operation)| !operation.has_ended()).collect();
        all.sort_by_key(|(_, operation)| operation.created);
        all
    }
}

impl Resource {
    pub(crate) fn controls(&self) -> Controls {
        Controls::of(&self.spec, self.paused_by_annotation)
    }

    /// Whether its status says `Ready`, and is about its present spec.
    pub fn is_ready(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.is("Ready") && status.observed_generation == self.generation)
    }

    /// Whether this value of the pause annotation pauses. Anything but a plain no does, which is the safe reading.
    pub fn pauses(value: &str) -> bool {
        !["false", "no", "off", "0"].contains(&value.trim().to_lowercase().as_str())
    }
}

impl Objects {
    /// The cluster's record, if there is one that can be read.
    pub fn record(&self, names: &Names) -> Option<&Record> {
        self.config_maps.get(&names.record())?.record.as_ref().ok()
    }

    pub(crate) fn is_stranded(&self, pod: &str) -> bool {
        self.stranded.get(pod) == Some(&true)
    }

    /// What the administrator's Secret holds.
    pub fn credentials(&self, names: &Names) -> Option<Credentials> {
        self.secrets.get(&names.admin_secret())?.data.credentials()
    }

    /// What the pods mount.
    pub fn bundle(&self, names: &Names) -> Option<&SecretData> {
        self.secrets.get(&names.bundle_secret()).map(|secret| &secret.data)
    }
}
