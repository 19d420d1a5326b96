//! What a `ClusterOperation` can ask of Cassandra.

use rackwright_core::api::Refusal;
use rackwright_core::api::checks::ONE_VERSION;
use rackwright_core::engine::{Task, TaskType, Tasks};
use rackwright_core::view::{Checks, Cluster, Member, Progress};

use crate::command::{Job, Request};
use crate::spec::{datacenter_of, datacenters};
use crate::{Cassandra, Command, membership, upkeep};

const CLEANUP: TaskType = TaskType { name: "Cleanup", parameters: &["keyspace", "tables"] };
const REBUILD: TaskType = TaskType { name: "Rebuild", parameters: &["keyspace", "source"] };
const UPGRADE: TaskType = TaskType { name: "UpgradeSSTables", parameters: &["keyspace", "tables"] };
const REPAIR: TaskType = TaskType { name: "Repair", parameters: &["keyspace", "tables"] };
const SNAPSHOT: TaskType = TaskType { name: "Snapshot", parameters: &["keyspace", "tables", "name"] };

/// Each node has these for itself, so they are not among the keyspaces that are observed.
const LOCAL_KEYSPACES: [&str; 2] = ["system", "system_schema"];

impl Tasks<Self> for Cassandra {
    fn types(&self) -> &'static [TaskType] {
        &[CLEANUP, REBUILD, UPGRADE, REPAIR, SNAPSHOT]
    }

    fn next(&self, cluster: &Cluster<Self>, member: &Member, task: &Task) -> Result<Progress<Command>, Refusal> {
        let job = match task.kind {
            CLEANUP => Job::CleanUp,
            REBUILD => Job::Rebuild { source: source(cluster, task)? },
            UPGRADE => Job::UpgradeSsTables,
            REPAIR => Job::Repair,
            _ => Job::Snapshot { name: snapshot_name(task)?, may_exist: task.resumed },
        };
        let (named, tables, datacenter) =
            (keyspace(cluster, task, &job)?, tables(task)?, datacenter_of(cluster, member));
        let keyspaces = match (&job, &cluster.facts.keyspaces) {
            // Cassandra numbers each keyspace's repair, so each is a job of its own.
            (Job::Repair, Some(keyspaces)) => {
                let local = keyspaces.0.iter().filter(|(_, replication)| replication.may_be_in(datacenter));
                local.map(|(name, _)| Some(name.clone())).filter(|name| named.is_none() || *name == named).collect()
            }
            (Job::Repair, None) => return Ok(Progress::Wait(upkeep::disagreement())),
            _ => vec![named],
        };
        let command = |keyspace| {
            let (operation, datacenter) = (task.operation.to_owned(), datacenter.to_owned());
            Command::to(
                member.name,
                Request::Task { operation, job: job.clone(), keyspace, tables: tables.clone(), datacenter },
            )
        };
        let Some(command) = keyspaces.into_iter().map(command).find(|command| !task.has_finished(command)) else {
            return Ok(Progress::Done);
        };
        Ok(checks(cluster, member, &job).verdict().map_or_else(Progress::Wait, |_| Progress::Do(command)))
    }
}

fn checks(cluster: &Cluster<Cassandra>, member: &Member, job: &Job) -> Checks {
    let one_version = Checks::new().require(ONE_VERSION, !cluster.mixed_versions, || {
        "this does not run while versions are mixed; let the version change finish, or revert it".to_owned()
    });
    match job {
        Job::Snapshot { .. } => Checks::new(),
        Job::UpgradeSsTables => one_version,
        Job::CleanUp => one_version.and(membership::ring_is_quiet(cluster)),
        Job::Rebuild { .. } | Job::Repair => {
            one_version.and(membership::ring_is_up(cluster, member.name)).and(membership::ring_is_quiet(cluster))
        }
    }
}

fn refusal(parameter: &str, message: String) -> Refusal {
    Refusal::new(format!("spec.parameters.{parameter}"), message)
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn keyspace(cluster: &Cluster<Cassandra>, task: &Task, job: &Job) -> Result<Option<String>, Refusal> {
    let Some(name) = task.parameters.get("keyspace") else { return Ok(None) };
    let local = matches!(job, Job::Snapshot { .. } | Job::UpgradeSsTables) && LOCAL_KEYSPACES.contains(&name.as_str());
    let may_exist = cluster.facts.keyspaces.as_ref().is_none_or(|keyspaces| keyspaces.0.contains_key(name));
    match is_identifier(name) && (local || may_exist) {
        true => Ok(Some(name.clone())),
        false => Err(refusal("keyspace", format!("there is no replicated keyspace {name:?}"))),
    }
}

fn tables(task: &Task) -> Result<Vec<String>, Refusal> {
    let Some(list) = task.parameters.get("tables") else { return Ok(Vec::new()) };
    if !task.parameters.contains_key("keyspace") {
        return Err(refusal("tables", "needs `keyspace` too".to_owned()));
    }
    let table = |name: &str| match is_identifier(name) {
        true => Ok(name.to_owned()),
        false => Err(refusal("tables", format!("{name:?} is not a table's name; separate several with commas"))),
    };
    list.split(',').map(str::trim).map(table).collect()
}

fn source(cluster: &Cluster<Cassandra>, task: &Task) -> Result<Option<String>, Refusal> {
    let known = datacenters(cluster);
    match task.parameters.get("source") {
        Some(name) if !known.contains(&name.as_str()) => {
            Err(refusal("source", format!("{name:?} is not one of: {}", known.join(", "))))
        }
        source => Ok(source.cloned()),
    }
}

/// It becomes a folder's name.
fn snapshot_name(task: &Task) -> Result<String, Refusal> {
    let name = task.parameters.get("name").map_or(task.operation, String::as_str);
    let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    match plain && name.len() <= 253 && name.starts_with(|letter: char| letter.is_ascii_alphanumeric()) {
        true => Ok(name.to_owned()),
        false => Err(refusal(
            "name",
            format!(
                "{name:?} must be up to 253 letters, digits, dashes, dots and underscores, and start with a letter or digit"
            ),
        )),
    }
}
