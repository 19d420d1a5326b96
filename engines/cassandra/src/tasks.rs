//! What a `ClusterOperation` can ask of Cassandra.

use rackwright_core::api::Refusal;
use rackwright_core::api::checks::ONE_VERSION;
use rackwright_core::engine::{Task, TaskType, Tasks};
use rackwright_core::view::{Checks, Cluster, Member, Progress};

use crate::command::{Job, Request};
use crate::repair::due;
use crate::spec::{datacenter_of, datacenters};
use crate::{Cassandra, Command, membership, upkeep};

const CLEANUP: TaskType = TaskType { name: "Cleanup", parameters: &["keyspace", "tables"] };
const REBUILD: TaskType = TaskType { name: "Rebuild", parameters: &["keyspace", "source"] };
const UPGRADE: TaskType = TaskType { name: "UpgradeSSTables", parameters: &["keyspace", "tables"] };
const REPAIR: TaskType = TaskType { name: "Repair", parameters: &["keyspace", "tables"] };
const SNAPSHOT: TaskType = TaskType { name: "Snapshot", parameters: &["keyspace", "tables", "name"] };
const LIST_SNAPSHOTS: TaskType = TaskType { name: "ListSnapshots", parameters: &[] };
const CLEAR_SNAPSHOT: TaskType = TaskType { name: "ClearSnapshot", parameters: &["keyspace", "name"] };

/// Each node has these for itself, so they are not among the keyspaces that are observed.
const LOCAL_KEYSPACES: [&str; 2] = ["system", "system_schema"];

impl Tasks<Self> for Cassandra {
    fn types(&self) -> &'static [TaskType] {
        &[CLEANUP, REBUILD, UPGRADE, REPAIR, SNAPSHOT, LIST_SNAPSHOTS, CLEAR_SNAPSHOT]
    }

    fn next(&self, cluster: &Cluster<Self>, member: &Member, task: &Task) -> Result<Progress<Command>, Refusal> {
        let (keyspace, tables, datacenter) = (keyspace(cluster, task)?, tables(task)?, datacenter_of(cluster, member));
        let job = match task.kind {
            REPAIR => return Ok(repair(cluster, member, task, keyspace.as_deref(), tables)),
            CLEANUP => Job::CleanUp,
            REBUILD => Job::Rebuild { source: source(cluster, task)? },
            UPGRADE => Job::UpgradeSsTables,
            LIST_SNAPSHOTS => Job::ListSnapshots,
            CLEAR_SNAPSHOT => Job::ClearSnapshot { name: snapshot_name(task)? },
            _ => Job::Snapshot { name: snapshot_name(task)?, may_exist: task.resumed },
        };
        if task.last::<Command>().is_some() {
            return Ok(Progress::Done);
        }
        let (operation, datacenter) = (task.operation.to_owned(), datacenter.to_owned());
        Ok(if_allowed(cluster, member, task, Request::Task { operation, job, keyspace, tables, datacenter }))
    }
}

fn repair(
    cluster: &Cluster<Cassandra>,
    member: &Member,
    task: &Task,
    named: Option<&str>,
    tables: Vec<String>,
) -> Progress<Command> {
    let Some(keyspaces) = &cluster.facts.keyspaces else { return Progress::Wait(upkeep::disagreement()) };
    let local = keyspaces.0.iter().filter(|(_, replication)| replication.may_be_in(datacenter_of(cluster, member)));
    let names: Vec<&str> =
        local.map(|(name, _)| name.as_str()).filter(|name| named.is_none_or(|it| it == *name)).collect();
    let segment = due::requested(cluster, task, &names, tables);
    segment.map_or(Progress::Done, |segment| if_allowed(cluster, member, task, Request::Repair(segment)))
}

fn if_allowed(cluster: &Cluster<Cassandra>, member: &Member, task: &Task, request: Request) -> Progress<Command> {
    let one_version = Checks::new().require(ONE_VERSION, !cluster.mixed_versions, || {
        "this does not run while versions are mixed; let the version change finish, or revert it".to_owned()
    });
    let checks = match task.kind {
        UPGRADE => one_version,
        CLEANUP => one_version.and(membership::ring_is_quiet(cluster)),
        REBUILD | REPAIR => {
            one_version.and(membership::ring_is_up(cluster, member)).and(membership::ring_is_quiet(cluster))
        }
        _ => Checks::new(),
    };
    checks.verdict().map_or_else(Progress::Wait, |_| Progress::Do(Command::to(member.name, request)))
}

fn refusal(parameter: &str, message: String) -> Refusal {
    Refusal::new(format!("spec.parameters.{parameter}"), message)
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn keyspace(cluster: &Cluster<Cassandra>, task: &Task) -> Result<Option<String>, Refusal> {
    let Some(name) = task.parameters.get("keyspace") else { return Ok(None) };
    let local = [SNAPSHOT, UPGRADE].contains(&task.kind) && LOCAL_KEYSPACES.contains(&name.as_str());
    let may_exist = cluster.facts.keyspaces.as_ref().is_none_or(|keyspaces| keyspaces.0.contains_key(name));
    // A keyspace's snapshots outlive it.
    match is_identifier(name) && (local || may_exist || task.kind == CLEAR_SNAPSHOT) {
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
    let default = (task.kind == SNAPSHOT).then_some(task.operation);
    let name = task.parameters.get("name").map(String::as_str).or(default);
    let name = name.ok_or_else(|| refusal("name", "is required; ListSnapshots gives the names".to_owned()))?;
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
