//! Asks each node for its view, and one of them for the keyspaces.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use rackwright_core::engine::Lookout;
use rackwright_core::stored::SecretData;
use rackwright_core::view::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::facts::{Compaction, Facts, Gossip, Mode, Node, Stream};
use crate::jolokia::{
    Agent, COMPACTION_MANAGER, REPLICATION_OF, Reply, STORAGE_SERVICE, STREAM_MANAGER, VALIDATIONS, exec, read,
};
use crate::keyspaces::{Keyspaces, Replication};
use crate::repair::sessions;
use crate::{definitions, outside};

const DEADLINE: Option<Duration> = Some(Duration::from_secs(5));

/// The reads are not atomic. In this order a joiner cannot seem to be listed and no longer joining too early.
const ATTRIBUTES: [&str; 8] = [
    "OperationMode",
    "LocalHostId",
    "ReleaseVersion",
    "NativeTransportRunning",
    "SchemaVersion",
    "EndpointToHostId",
    "LiveNodes",
    "JoiningNodes",
];

pub async fn facts(access: &Access) -> Facts {
    let receipts =
        access.receipts.iter().map(|(_, it)| async move { Some((it.clone(), sessions::state(access, it).await?)) });
    let repairs = join_all(receipts).await.into_iter().flatten().collect();
    let questions = access.addresses.iter().map(|(name, address)| async move {
        let agent = Agent::of(access, name).ok()?;
        Some((name.clone(), ask(&agent, address).await.ok()?))
    });
    let (mut answers, mut nodes, mut views) = (FuturesUnordered::from_iter(questions), BTreeMap::new(), HashSet::new());
    while let Some(answer) = answers.next().await {
        let Some((name, node)) = answer else { continue };
        let gossip = views.get(&node.gossip).cloned().unwrap_or(node.gossip);
        views.insert(gossip.clone());
        nodes.insert(name, Node { gossip, ..node });
    }
    let (mut keyspaces, mut definitions) = Default::default();
    if let Some(name) = schema_witness(&nodes)
        && let Ok(known) = self::keyspaces(access, name).await
    {
        definitions = definitions::observe(access, name, &known, &nodes[name].schema).await;
        keyspaces = Some(known);
    }
    let mut facts = Facts { nodes, keyspaces, definitions, repairs, ..Facts::default() };
    outside::ask::observe(access, &mut facts).await;
    facts
}

/// A change of any keyspace shows in the schema's version. Compactions and repairs come and go at rest.
pub fn lookout(secrets: &SecretData) -> Option<Lookout> {
    let agent = Arc::new(Agent::in_this_pod(secrets).ok()?);
    let glance = async |agent: Arc<Agent>| {
        let node = ask(&agent, "").await.ok()?;
        let moves_data = node.streams.iter().any(|stream| !stream.is_repair);
        Some((moves_data, Node { streams: Vec::new(), compactions: Vec::new(), validations: 0, ..node }))
    };
    Some(Lookout::new(move || glance(agent.clone())))
}

/// A node whose schema is everyone's. Different versions give one schema different digests.
pub fn schema_witness(nodes: &BTreeMap<String, Node>) -> Option<&str> {
    let mut witnesses = nodes.iter().filter(|(_, node)| node.is_witness());
    let (name, first) = witnesses.next()?;
    witnesses.all(|(_, other)| other.version != first.version || other.schema == first.schema).then_some(name)
}

async fn ask(agent: &Agent, address: &str) -> Result<Node, String> {
    // The other attributes open the system tables, which would race with the checks that a starting server makes.
    if agent.call::<Mode>(read(STORAGE_SERVICE, "OperationMode"), DEADLINE).await? == Mode::Starting {
        return Ok(Node { address: canonical(address), ..Node::default() });
    }
    node(address, &agent.send(&node_requests(), DEADLINE).await?)
}

fn node_requests() -> Vec<Value> {
    let mut streams = read(STREAM_MANAGER, "CurrentStreams");
    // Further down, each session lists all its files.
    streams["config"] = json!({"maxDepth": 4});
    let work = [
        streams,
        read(COMPACTION_MANAGER, "Compactions"),
        read(VALIDATIONS, "Value"),
        read(STORAGE_SERVICE, "RemovalStatus"),
        read(STORAGE_SERVICE, "DaemonSetupCompleted"),
    ];
    ATTRIBUTES.iter().map(|attribute| read(STORAGE_SERVICE, attribute)).chain(work).collect()
}

fn node(address: &str, replies: &[Reply]) -> Result<Node, String> {
    let [
        mode,
        host_id,
        version,
        native,
        schema,
        hosts,
        live,
        joining,
        streams,
        compactions,
        validations,
        removal,
        set_up,
    ] = replies
    else {
        return Err("replies are missing".to_owned());
    };
    let addresses =
        |reply: &Reply| reply.value::<Vec<String>>().map(|listed| listed.iter().map(|text| canonical(text)).collect());
    let hosts: BTreeMap<String, String> = hosts.value()?;
    Ok(Node {
        address: canonical(address),
        mode: mode.value()?,
        host_id: host_id.value()?,
        // Early 5.0 registers these beans only once a node has bootstrapped.
        streams: streams.value::<Vec<Value>>().unwrap_or_default().iter().filter_map(stream).collect(),
        compactions: compactions.value::<Vec<Value>>().unwrap_or_default().iter().map(compaction).collect(),
        validations: validations.value::<Value>().map_or(0, |count| mark(&count)),
        is_removing: removal.value::<String>().is_ok_and(|status| status.starts_with("Removing token")),
        is_starting_up: set_up.value::<bool>() == Ok(false),
        version: version.value::<String>()?.split('-').next().and_then(|text| text.parse().ok()),
        serves_clients: native.value()?,
        schema: schema.value::<Option<String>>()?.unwrap_or_default(),
        gossip: Arc::new(Gossip {
            hosts: hosts.into_iter().map(|(address, host)| (host, canonical(&address))).collect(),
            live: addresses(live)?,
            joining: addresses(joining)?,
        }),
    })
}

/// A bootstrap that had nothing to stream stays listed.
fn stream(plan: &Value) -> Option<Stream> {
    let mark = mark(&[&plan["planId"], &plan["currentRxBytes"], &plan["currentTxBytes"]]);
    let (is_rebuild, is_repair) = (plan["description"] == "Rebuild", plan["description"] == "Repair");
    (plan["sessions"] != json!([])).then_some(Stream { is_rebuild, is_repair, mark })
}

fn compaction(task: &Value) -> (Compaction, u32) {
    let kind = Compaction::deserialize(&task["taskType"]).unwrap_or(Compaction::Other);
    (kind, mark(&[&task["compactionId"], &task["completed"]]))
}

/// A number that changes when any of this does.
fn mark(progress: &impl Hash) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(progress) as u32
}

/// Java writes IPv6 addresses in full, and Kubernetes short.
pub fn canonical(address: &str) -> String {
    address.parse::<IpAddr>().map_or_else(|_| address.to_owned(), |address| address.to_string())
}

pub async fn host_id(access: &Access, member: &str) -> Result<String, String> {
    let agent = Agent::of(access, member)?;
    match agent.call(read(STORAGE_SERVICE, "OperationMode"), DEADLINE).await? {
        Mode::Starting => Err(format!("{member} is starting")),
        _ => agent.call(read(STORAGE_SERVICE, "LocalHostId"), DEADLINE).await,
    }
}

pub async fn keyspaces(access: &Access, member: &str) -> Result<Keyspaces, String> {
    keyspaces_of(&Agent::of(access, member)?).await
}

async fn keyspaces_of(agent: &Agent) -> Result<Keyspaces, String> {
    let names: Vec<String> = agent.call(read(STORAGE_SERVICE, "NonLocalStrategyKeyspaces"), DEADLINE).await?;
    let requests: Vec<Value> = names.iter().map(|name| exec(REPLICATION_OF, json!([name]))).collect();
    let replies = agent.send(&requests, DEADLINE).await?;
    let parsed = names
        .into_iter()
        .zip(replies)
        .map(|(name, reply)| Ok((name, Replication::parse(&reply.value::<String>()?).ok_or("unknown replication")?)));
    parsed.collect::<Result<_, String>>().map(Keyspaces)
}

#[cfg(test)]
mod tests;
