//! A cluster's status as the API documents it. These types are not the operator's, so that a renamed field fails.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::compare::ensure_eq;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The resource's `metadata.generation` when this status was read.
    #[serde(skip)]
    pub generation: i64,
    pub observed_generation: i64,
    pub phase: String,
    pub conditions: Vec<Condition>,
    pub replicas: usize,
    pub ready_replicas: usize,
    pub members: Readiness,
    pub current_version: Option<String>,
    pub target_version: Option<String>,
    pub internal_client_endpoint: Option<String>,
    pub external_client_endpoint: Option<String>,
    pub certificates_expire_at: Option<Timestamp>,
    pub groups: Vec<Group>,
    pub last_action: Option<Action>,
    pub in_progress: Value,
    pub waiting: Option<Waiting>,
    /// The engine's own fields.
    #[serde(flatten)]
    pub engine: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Readiness {
    pub ready: Vec<String>,
    pub unready: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Group {
    pub name: String,
    pub racks: Vec<Rack>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Rack {
    pub name: String,
    pub phase: String,
    pub last_action: Option<Action>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Member {
    pub name: String,
    pub state: String,
    pub role: Option<String>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Action {
    pub name: String,
    pub state: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Waiting {
    pub check: String,
    pub member: Option<String>,
    pub message: String,
}

impl Status {
    /// A condition, provided that it speaks of the present spec.
    pub fn condition(&self, name: &str) -> Result<&Condition> {
        let found = self.conditions.iter().find(|condition| condition.r#type == name);
        let condition = found.with_context(|| format!("there is no condition {name}"))?;
        ensure!(condition.observed_generation == self.generation, "{name} is of an earlier generation");
        Ok(condition)
    }

    /// Fails unless the condition has this value for the present spec.
    pub fn require(&self, name: &str, value: bool) -> Result<&Condition> {
        let condition = self.condition(name)?;
        let expected = if value { "True" } else { "False" };
        ensure!(condition.status == expected, "{name} is not {expected}: {condition:?}; waiting: {:?}", self.waiting);
        Ok(condition)
    }

    /// Fails unless the cluster is reported healthy, at its spec, and with nothing in progress.
    pub fn ensure_at_rest(&self) -> Result<()> {
        ensure_eq!(self.observed_generation, self.generation);
        for condition in ["Ready", "Available", "Accepted", "PodsReady"] {
            self.require(condition, true)?;
        }
        for condition in ["Progressing", "Upgrading", "Error", "Paused"] {
            self.require(condition, false)?;
        }
        ensure_eq!(self.phase, "Running");
        ensure_eq!(self.last_action.as_ref().map(|action| action.state.as_str()), Some("Done"));
        ensure_eq!(self.target_version, None);
        ensure_eq!(self.waiting, None);
        Ok(())
    }

    pub fn ensure_waits_for(&self, check: &str) -> Result<()> {
        ensure!(self.waiting.as_ref().is_some_and(|waiting| waiting.check == check), "{:?}", self.waiting);
        Ok(())
    }

    /// Fails unless the operator says what it waits for.
    pub fn waiting_message(&self) -> Result<&str> {
        let message = self.waiting.as_ref().map(|waiting| waiting.message.as_str());
        message.filter(|message| !message.is_empty()).context("status does not say what the operator waits for")
    }

    pub fn racks(&self) -> impl Iterator<Item = &Rack> {
        self.groups.iter().flat_map(|group| &group.racks)
    }

    /// The members that have not left, each with its place.
    pub fn present_members(&self) -> impl Iterator<Item = (&Group, &Rack, &Member)> {
        let racks = self.groups.iter().flat_map(|group| group.racks.iter().map(move |rack| (group, rack)));
        let members = racks.flat_map(|(group, rack)| rack.members.iter().map(move |member| (group, rack, member)));
        members.filter(|(_, _, member)| member.state != "Left")
    }

    /// A field of the member's entry in the `upscale`, `upgrade` or `downscale` report.
    pub fn report_on(&self, report: &str, member: &str, field: &str) -> Option<&str> {
        self.in_progress[report]["nodes"].as_array()?.iter().find(|node| node["name"] == member)?[field].as_str()
    }

    /// The members that the `upscale`, `upgrade` or `downscale` report lists.
    pub fn reported(&self, report: &str) -> Vec<&str> {
        let nodes = self.in_progress[report]["nodes"].as_array();
        nodes.into_iter().flatten().filter_map(|node| node["name"].as_str()).collect()
    }
}
