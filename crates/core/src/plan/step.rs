//! What the planner asks for: one write at a time, with every choice already made.

use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::api::check::Check;
use crate::api::cluster_backup::{BackupRequestSpec, BackupStatus};
use crate::api::database::Database;
use crate::api::operation::{OperationSpec, OperationStatus};
use crate::api::quantity::Quantity;
use crate::render::object::{Kind, Object};
use crate::stored::record::Record;
use crate::stored::secrets::{SecretData, Terms};
use crate::view::calls::Request;
use crate::view::cluster::Cluster;
use crate::view::snapshot::Meta;
use crate::view::verdict::Wait;

/// What a rule wants: a step, or to wait.
pub(crate) type Next<E> = Result<Step<<E as Database>::Command>, Wait>;

/// What a rule wants, where making a step for each member would take too long. Most are never asked for.
pub(crate) type Offers<'c, E> = Box<dyn Iterator<Item = Next<E>> + 'c>;

#[derive(Debug)]
pub struct Step<Command> {
    pub write: Write<Command>,
    /// Set on the steps that a person would want to hear of.
    pub milestone: Option<Milestone>,
}

#[derive(Clone, Debug)]
pub enum Write<Command> {
    /// Creates an object, unless something else has its name, or changes exactly the one that was seen.
    Apply { object: Object, over: Option<Meta> },
    /// The same for the ConfigMap with the record and the roster.
    Store { name: String, record: Arc<Record>, over: Option<Meta> },
    /// Deletes an object only if it still has this UID, and this resource version if there is one.
    Delete { kind: Kind, name: String, uid: String, version: Option<String> },
    /// Deletes a StatefulSet and leaves its pods running, only if it still has this UID.
    Orphan { name: String, uid: String },
    /// Asks for a claim's volume to grow, only if the claim still has this UID.
    GrowClaim { name: String, uid: String, size: Quantity },
    /// Makes the administrator's Secret, with a random password.
    GenerateAdministrator,
    /// Writes the authority's Secret with new certificates. Without an `authority`, it makes a new one first.
    Issue { terms: Terms, authority: Option<SecretData>, over: Option<Meta> },
    /// Annotates a pod, so that its launcher sees the roster now and not in a minute.
    Nudge { pod: String, uid: String },
    /// Gives an object other common metadata, by their marks, only if it still has this UID.
    Label { kind: Kind, name: String, uid: String, from: Option<Arc<str>>, to: Option<Arc<str>> },
    /// Creates an operation, unless there is one of this name.
    Request { name: String, spec: OperationSpec },
    /// The same for the backup that the schedule asks for.
    RequestBackup { name: String, spec: BackupRequestSpec },
    /// Replaces the resource's finalizers, if it has not changed since it was read.
    SetFinalizers(Vec<String>),
    /// Replaces the resource's spec, if it has not changed since it was read.
    RevertSpec(Value),
    /// Sends a command to the database.
    Perform { command: Command, request: Request },
}

/// A write to an operation or a `ClusterBackup`, if it has not changed since it was read. Like status, it is no step.
#[derive(Clone, Debug)]
pub struct RequestWrite<Status> {
    pub name: String,
    pub seen: Meta,
    /// `None` deletes it, since its time is over.
    pub status: Option<Status>,
}

pub type OperationWrite = RequestWrite<OperationStatus>;
pub type BackupWrite = RequestWrite<BackupStatus>;

/// A step as events, logs and `rackwright plan` tell it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Milestone {
    pub action: &'static str,
    pub members: Vec<String>,
    pub message: String,
    /// The live checks that had to pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<&'static Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Milestone {
    pub(crate) fn new(action: &'static str, message: impl Into<String>) -> Self {
        Self { action, members: Vec::new(), message: message.into(), checks: Vec::new(), warning: None }
    }

    pub(crate) fn on(action: &'static str, member: &str, message: impl Into<String>) -> Self {
        Self { members: vec![member.to_owned()], ..Self::new(action, message) }
    }

    pub(crate) fn after(self, checks: Vec<&'static Check>) -> Self {
        Self { checks, ..self }
    }

    /// False for a step that only confirms an earlier one, or the spec.
    pub fn is_news(&self) -> bool {
        !["Accept", "Joined", "Left", "Restarted"].contains(&self.action)
    }

    pub(crate) fn events(&self, reason: Option<&str>) -> Vec<Event> {
        let member = self.members.first().cloned();
        let told = Event {
            action: self.action,
            reason: reason.unwrap_or(self.action).to_owned(),
            message: self.message.clone(),
            warning: false,
            member,
        };
        let warned = self.warning.clone().map(|message| Event { message, warning: true, ..told.clone() });
        [told].into_iter().chain(warned).collect()
    }
}

/// A Kubernetes event on the cluster's resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub action: &'static str,
    pub reason: String,
    pub message: String,
    pub warning: bool,
    pub member: Option<String>,
}

impl<Command> Step<Command> {
    pub(crate) fn new(write: Write<Command>) -> Self {
        Self { write, milestone: None }
    }

    pub(crate) fn delete(kind: Kind, name: &str, seen: &Meta) -> Self {
        Self::new(Write::Delete { kind, name: name.to_owned(), uid: seen.uid.clone(), version: None })
    }

    /// For a pod that goes because it is not well. If the request is held up, it misses one that has recovered.
    pub(crate) fn delete_as_seen(name: &str, seen: &Meta) -> Self {
        let (uid, version) = (seen.uid.clone(), Some(seen.resource_version.clone()));
        Self::new(Write::Delete { kind: Kind::Pod, name: name.to_owned(), uid, version })
    }

    pub(crate) fn telling(self, milestone: Milestone) -> Self {
        Self { milestone: Some(milestone), ..self }
    }
}

impl<Command: Display> Write<Command> {
    /// Names the write in logs and status. A write that fails is backed off under this name.
    pub fn key(&self) -> String {
        match self {
            Self::Apply { object, .. } => format!("apply {object:?}"),
            Self::Store { name, .. } => format!("apply ConfigMap {name}"),
            Self::Delete { kind, name, .. } => format!("delete {kind:?} {name}"),
            Self::Orphan { name, .. } => format!("delete StatefulSet {name} without its pods"),
            Self::GrowClaim { name, .. } => format!("grow PersistentVolumeClaim {name}"),
            Self::Issue { .. } => "issue the certificates".to_owned(),
            Self::GenerateAdministrator => "create the administrator's Secret".to_owned(),
            Self::Nudge { pod, .. } => format!("annotate Pod {pod}"),
            Self::Label { kind, name, .. } => format!("label {kind:?} {name}"),
            Self::Request { name, .. } => format!("create ClusterOperation {name}"),
            Self::RequestBackup { name, .. } => format!("create ClusterBackup {name}"),
            Self::SetFinalizers(_) => "set the finalizer".to_owned(),
            Self::RevertSpec(_) => "revert the spec".to_owned(),
            Self::Perform { command, .. } => command.to_string(),
        }
    }
}

impl<E: Database> Cluster<'_, E> {
    /// The step that changes the record, if nobody else has changed it since it was read.
    pub(super) fn write(&self, change: impl FnOnce(&mut Record)) -> Step<E::Command> {
        let (name, mut record) = (self.names.record(), self.record.clone());
        change(&mut record);
        record.serial = record.serial.saturating_add(1);
        let over = self.snapshot.objects.config_maps.get(&name).map(|stored| stored.meta.clone());
        Step::new(Write::Store { name, record: Arc::new(record), over })
    }

    /// As [`write`](Self::write), for a change that moves the cluster towards its spec.
    pub(super) fn advance(&self, change: impl FnOnce(&mut Record)) -> Step<E::Command> {
        self.write(|record| {
            record.progress_at = self.now();
            change(record);
        })
    }
}
