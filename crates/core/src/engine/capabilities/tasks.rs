//! Types of `ClusterOperation` that an engine adds.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::database::Database;
use crate::api::refusal::Refusal;
use crate::stored::job::Finished;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Progress;

/// A task runs on one member at a time, as one or more [jobs](crate::engine::Jobs).
pub trait Tasks<E: Database> {
    /// The types that there are.
    fn types(&self) -> &'static [TaskType] {
        &[]
    }

    /// What the task still needs on a member, or what is wrong with its parameters. A command should name its operation.
    fn next(&self, _cluster: &Cluster<E>, _member: &Member, _task: &Task) -> Result<Progress<E::Command>, Refusal> {
        Ok(Progress::Done)
    }
}

/// A type of operation that an engine adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskType {
    /// What an operation gives as `spec.type`.
    pub name: &'static str,
    /// The keys that `spec.parameters` may have.
    pub parameters: &'static [&'static str],
}

/// An operation of one of the engine's own types, on one member.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The operation's name.
    pub operation: &'a str,
    /// One of the engine's [`types`](Tasks::types).
    pub kind: TaskType,
    /// Its `spec.parameters`.
    pub parameters: &'a BTreeMap<String, String>,
    /// An earlier job of it may have been cut short on this member.
    pub resumed: bool,
    pub(crate) last: Option<&'a Finished<Value>>,
}

impl Task<'_> {
    /// The last of its jobs that has succeeded on the member. The next follows from it.
    pub fn last<Command: DeserializeOwned>(&self) -> Option<Finished<Command>> {
        self.last?.read()
    }
}
