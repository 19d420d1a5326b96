//! A `ClusterOperation`, as the plugin reads it.

use anyhow::Result;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::clusters::{self, Cluster};
use super::connection::Session;

pub const KIND: &str = "ClusterOperation";

pub struct Operation(pub DynamicObject);

pub fn api(session: &Session) -> Api<DynamicObject> {
    clusters::api(session, KIND, "clusteroperations", Some(&session.namespace))
}

/// Those of the whole namespace, oldest first.
pub async fn unfinished(session: &Session) -> Result<Vec<Operation>> {
    let all = session.find(api(session).list(&ListParams::default())).await?.into_iter().flatten();
    let mut open: Vec<Operation> = all.map(Operation).filter(|operation| !operation.has_ended()).collect();
    open.sort_by_key(|operation| operation.0.creation_timestamp());
    Ok(open)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Operation {
    pub fn name(&self) -> String {
        self.0.name_any()
    }

    pub fn is_for(&self, cluster: &Cluster) -> bool {
        let named = &self.0.data["spec"]["cluster"];
        named["kind"] == cluster.kind.name && named["name"] == cluster.names.cluster
    }

    /// `None` until the operator has seen it.
    pub fn phase(&self) -> Option<&str> {
        self.0.data["status"]["phase"].as_str()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase(), Some("Succeeded" | "Failed" | "Cancelled"))
    }

    pub fn message(&self) -> &str {
        text(&self.0.data["status"]["message"])
    }

    /// Each member's name, state and message.
    pub fn members(&self) -> impl Iterator<Item = [&str; 3]> {
        let members = self.0.data["status"]["members"].as_array().into_iter().flatten();
        members.map(|member| ["name", "state", "message"].map(|field| text(&member[field])))
    }

    pub fn summary(&self) -> String {
        let (kind, phase) = (text(&self.0.data["spec"]["type"]), self.phase().unwrap_or("Pending"));
        let mut summary = format!("{}: {kind}, {}", self.name(), phase.to_lowercase());
        if let all @ 1.. = self.members().count() {
            let done = self.members().filter(|[_, state, _]| *state == "Done").count();
            summary += &format!(", {done} of {all} members done");
        }
        summary
    }

    pub fn to_json(&self) -> Value {
        json!({"name": self.name(), "spec": self.0.data["spec"], "status": self.0.data["status"]})
    }
}
