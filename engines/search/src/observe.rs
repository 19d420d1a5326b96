//! Asks each node whom it follows, and the elected manager for the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use futures::future::join_all;
use rackwright_core::api::{Endpoint, Version};
use rackwright_core::stored::{MoveStage, SecretData};
use rackwright_core::view::{Access, tunnel_entrance};
use rackwright_tunnel::http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{self, Client, Server};
use crate::config::MMAP_ATTRIBUTE;
use crate::facts::{EXCLUDE, Exclusion, Explanation, Facts, Node, Settings, State, Voice};
use crate::founding::UUID;
use crate::shards::{Place, Shard, ShardCopy};
use crate::{HTTP_PORT, Product, TRANSPORT_PORT, outside};

const DEADLINE: Duration = Duration::from_secs(6);
/// What a node says for its cluster's UUID until it has been in one.
const NO_UUID: &str = "_na_";
/// No index has a capital in its name.
pub const NO_INDEX: &str = "NONE*";
/// Why a copy that never had data is unassigned.
const NEW: [&str; 3] = ["INDEX_CREATED", "NEW_INDEX_RESTORED", "EXISTING_INDEX_RESTORED"];

/// The node in this pod.
pub fn here<P: Product>(secrets: &SecretData) -> Result<Server, String> {
    Ok(Client::new::<P>(secrets, DEADLINE)?.at((Ipv4Addr::LOCALHOST, tunnel_entrance(HTTP_PORT)).into()))
}

/// Whether the node in this pod should get clients.
pub async fn serves<P: Product>(secrets: &SecretData, name: &str) -> Result<bool, String> {
    let server = here::<P>(secrets)?;
    if voice::<P>(&server, name).await.and_then(|voice| voice.manager).is_none() {
        return Ok(false);
    }
    let Some(login_probe) = P::DIALECT.login_probe else { return Ok(true) };
    // The security index needs a data node, and none joins before the managers are ready.
    Ok(server.get::<Value>(login_probe).await.is_ok()
        || server.get::<Value>("_cluster/health?local=true").await?["number_of_data_nodes"] == 0)
}

pub async fn facts<P: Product>(access: &Access) -> Facts {
    let Ok(client) = Client::new::<P>(&access.secrets, DEADLINE) else { return Facts::default() };
    let server = |name: &str| Some(client.at(access.socket(name, HTTP_PORT).ok()?));
    let uuid = UUID.text(&access.roster.notes);
    let questions =
        access.addresses.keys().map(async |name| Some((name.clone(), voice::<P>(&server(name)?, name).await?)));
    let voices = join_all(questions).await.into_iter().flatten().collect();
    let state = match Facts::elected(&voices).and_then(|name| Some((name, server(name)?))) {
        Some((name, manager)) => state::<P>(&manager, access.at_rest).await.ok().filter(|state| state.manager == name),
        None => None,
    };
    let mut facts = Facts { state, voices, ..Facts::default() };
    if facts.state.is_none() && access.roster.open_outside().is_some() {
        facts.outside_trouble = ask_outsiders::<P>(access, &mut facts).await.err();
    }
    facts.state.take_if(|state| state.uuid == NO_UUID || uuid.is_some_and(|uuid| *uuid != state.uuid));
    facts
}

async fn ask_outsiders<P: Product>(access: &Access, facts: &mut Facts) -> Result<(), String> {
    let server = outside::server(access, DEADLINE).await?;
    let state = state::<P>(&server, access.at_rest).await.map_err(|why| outside::explain(&why))?;
    if access.roster.open_outside().is_some_and(|outside| outside.stage == MoveStage::Scouting) {
        facts.scouting =
            Some(outside::scout::<P>(access, &server, &state).await.map_err(|why| outside::explain(&why))?);
    }
    facts.state = Some(state);
    Ok(())
}

async fn followed<P: Product>(server: &Server, version: Option<Version>) -> Result<Option<String>, String> {
    let is_local = P::DIALECT.local_from.zip(version).is_some_and(|(from, version)| version.line() >= from);
    let local = if is_local { "" } else { "&local=true" };
    let rows: Value = server.get(&format!("_cat/{}?format=json{local}", P::DIALECT.manager)).await?;
    let name = rows[0]["node"].as_str().ok_or("the reply names no manager")?;
    Ok((name != "-").then(|| name.to_owned()))
}

pub async fn voice<P: Product>(server: &Server, name: &str) -> Option<Voice> {
    let about: Value = server.get("_nodes/_local/process?filter_path=nodes.*.name,nodes.*.version").await.ok()?;
    let own = about["nodes"].as_object()?.values().find(|node| node["name"] == name)?;
    let version = version(&own["version"]);
    Some(Voice { version, manager: followed::<P>(server, version).await.ok()? })
}

fn version(text: &Value) -> Option<Version> {
    text.as_str()?.split('-').next()?.parse().ok()
}

#[derive(Deserialize)]
struct Health {
    status: String,
    timed_out: bool,
    initializing_shards: u64,
    delayed_unassigned_shards: u64,
    number_of_in_flight_fetch: u64,
}

/// The settings are read first, so that the shards are where they went under those settings.
async fn state<P: Product>(manager: &Server, at_rest: bool) -> Result<State, String> {
    let settings: Settings = manager.get("_cluster/settings?flat_settings=true").await?;
    // This waits for the manager's queue to empty, so that a node's return has had its effect on allocation.
    let url = manager.url("_cluster/health?wait_for_events=languid&timeout=2s");
    let health: Health = client::parse(&manager.send(Method::GET, url, None, &[StatusCode::REQUEST_TIMEOUT]).await?)?;
    let with_shards = !at_rest || health.status != "green";

    let elected = format!("{}_node", P::DIALECT.manager);
    let fields = format!(
        "{elected},cluster_uuid,nodes.*.name,nodes.*.transport_address,nodes.*.attributes,metadata.cluster_coordination"
    );
    // The manager writes out every mapping of the indices that are named, however little of it the reply keeps.
    let query = format!("_cluster/state/{elected},nodes,metadata/{NO_INDEX}?filter_path={fields}");
    let roll_call = "_nodes/_all/process?timeout=3s&filter_path=nodes.*.version,nodes.*.roles";
    let (mut reply, answers) = futures::try_join!(manager.get::<Value>(&query), manager.get::<Value>(roll_call))?;
    let with_shards = with_shards && add_shards(manager, &mut reply).await.is_some();
    let mut state = read_state::<P>(&reply, &answers, with_shards).ok_or("the cluster state is incomplete")?;
    let pending = [health.initializing_shards, health.delayed_unassigned_shards, health.number_of_in_flight_fetch];
    state.busy = health.timed_out || pending != [0; 3];
    let questions = settings
        .names(EXCLUDE)
        .into_iter()
        .map(async |name| Some((name.to_owned(), explain(manager, &state, name).await?)));
    state.explanations = join_all(questions).await.into_iter().flatten().collect();
    Ok(State { settings, ..state })
}

/// Adds the routing and the indices' settings, unless the manager has none to tell yet, or the nodes have changed.
async fn add_shards(manager: &Server, state: &mut Value) -> Option<()> {
    let names = "index.version.*,index.auto_expand_replicas,index.verified_read_only";
    let settings: Value = manager.get(&format!("_all/_settings/{names}?expand_wildcards=all")).await.ok()?;
    let mut routed: Value =
        manager.get("_cluster/state/nodes,routing_table?filter_path=nodes.*.name,routing_table.indices").await.ok()?;
    let ids = |state: &Value| state["nodes"].as_object().map(|nodes| BTreeSet::from_iter(nodes.keys().cloned()));
    (ids(state)? == ids(&routed)?).then_some(())?;
    state["metadata"].as_object_mut()?.insert("indices".to_owned(), settings);
    state["routing_table"] = routed.get_mut("routing_table")?.take();
    Some(())
}

fn read_state<P: Product>(reply: &Value, answers: &Value, with_shards: bool) -> Option<State> {
    let name_of = |id: &Value| Some(reply["nodes"][id.as_str()?]["name"].as_str()?.to_owned());
    let mut nodes = BTreeMap::new();
    for (id, node) in reply["nodes"].as_object()? {
        let version = version(&answers["nodes"][id]["version"]);
        let mmap_disabled = node["attributes"][MMAP_ATTRIBUTE].is_string();
        let address = node["transport_address"].as_str().and_then(|text| Endpoint::parse(text, TRANSPORT_PORT));
        let roles = || crate::facts::list(&answers["nodes"][id]["roles"]);
        // OpenSearch still takes the manager's former name.
        let is_eligible = roles().any(|role| [P::DIALECT.manager, "master"].contains(&role));
        let holds_data = roles().any(|role| P::DIALECT.data_roles.iter().any(|(data, _)| role == *data));
        // For a moment, a wiped member's old node may be listed beside its new one.
        if nodes
            .insert(
                node["name"].as_str()?.to_owned(),
                Node { id: id.clone(), version, mmap_disabled, address, is_eligible, holds_data },
            )
            .is_some()
        {
            return None;
        }
    }
    let coordination = &reply["metadata"]["cluster_coordination"];
    let exclusions = coordination["voting_config_exclusions"].as_array().into_iter().flatten();
    Some(State {
        manager: name_of(&reply[format!("{}_node", P::DIALECT.manager)])?,
        uuid: reply["cluster_uuid"].as_str()?.to_owned(),
        nodes,
        voters: BTreeSet::deserialize(&coordination["last_committed_config"]).ok()?,
        voting_exclusions: exclusions.map(|entry| Exclusion::deserialize(entry).ok()).collect::<Option<_>>()?,
        shards: if with_shards { read_shards::<P>(reply, name_of) } else { None },
        ..State::default()
    })
}

/// Until a restarted cluster has recovered its state, it has indices and no routing for them.
fn read_shards<P: Product>(reply: &Value, name_of: impl Fn(&Value) -> Option<String>) -> Option<Vec<Shard>> {
    let read_copy = |copy: &Value| {
        let place = match copy["state"].as_str()? {
            "UNASSIGNED" => Place::Unassigned,
            "INITIALIZING" => Place::Initializing(name_of(&copy["node"])?),
            "STARTED" => Place::Started(name_of(&copy["node"])?),
            "RELOCATING" => Place::Relocating { from: name_of(&copy["node"])?, to: name_of(&copy["relocating_node"])? },
            _ => return None,
        };
        let inactive = matches!(place, Place::Unassigned | Place::Initializing(_));
        let lost = inactive && !NEW.iter().any(|reason| copy["unassigned_info"]["reason"] == *reason);
        Some(ShardCopy { primary: copy["primary"].as_bool()?, place, lost })
    };
    let routing = reply["routing_table"]["indices"].as_object()?;
    let metadata = &reply["metadata"]["indices"];
    let mut shards = Vec::new();
    for (index, table) in routing {
        let settings = &metadata[index]["settings"]["index"];
        for (number, copies) in table["shards"].as_object()? {
            shards.push(Shard {
                index: index.clone(),
                number: number.parse().ok()?,
                auto_expands: settings["auto_expand_replicas"].as_str().is_some_and(|range| range != "false"),
                made_by: P::index_major(settings),
                copies: copies.as_array()?.iter().map(read_copy).collect::<Option<_>>()?,
            });
        }
    }
    metadata.as_object().into_iter().flatten().all(|(index, _)| routing.contains_key(index)).then_some(shards)
}

/// About a copy on a node from which none is moving. An index that expands by itself is the least likely to be stuck.
async fn explain(manager: &Server, state: &State, name: &str) -> Option<Explanation> {
    let copies = || state.all_shards().flat_map(|shard| shard.copies.iter().map(move |copy| (shard, copy)));
    if copies().any(|(_, copy)| copy.is_in_motion_on(name)) {
        return None;
    }
    let (shard, copy) =
        copies().filter(|(_, copy)| copy.holder() == Some(name)).min_by_key(|(shard, _)| shard.auto_expands)?;
    let question = json!({"index": shard.index, "shard": shard.number, "primary": copy.primary, "current_node": name});
    let reply =
        manager.send(Method::POST, manager.url("_cluster/allocation/explain"), Some(&question), &[]).await.ok()?;
    read_explanation(&client::parse(&reply).ok()?)
}

/// `can_move_to_other_node` is "no" for a throttled move too, so each node's deciders are read.
fn read_explanation(reply: &Value) -> Option<Explanation> {
    let vetoes_of = |node: &Value| {
        let against = node["deciders"].as_array().into_iter().flatten().filter(|decider| decider["decision"] == "NO");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        against.map(|decider| (text(&decider["decider"]), text(&decider["explanation"]))).collect()
    };
    let must_move = reply["current_state"] == "started" && reply["can_remain_on_current_node"] == "no";
    let vetoes = reply["node_allocation_decisions"].as_array().into_iter().flatten().map(vetoes_of).collect();
    must_move.then_some(Explanation { index: reply["index"].as_str()?.to_owned(), vetoes })
}

#[cfg(test)]
mod tests;
