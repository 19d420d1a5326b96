//! `cassandra.yaml`: the operator's defaults, the user's settings, and the keys that the operator owns.

use std::collections::{BTreeMap, BTreeSet};

use rackwright_core::api::{Layer, Refusal, is_same_setting, jvm};
use rackwright_core::engine::Start;
use rackwright_core::view::Topology;
use serde_json::{Value, json};

use crate::spec::cluster_name_in;
use crate::{CQL, Cassandra, PEERS, backup, seeds, tls, upgrade};

pub const COMMIT_LOG: &str = "commitlog";
const DEFAULT_TOKENS: u32 = 16;

const OWNED: [&str; 25] = [
    "authenticator",
    "auto_bootstrap",
    "broadcast_address",
    "broadcast_rpc_address",
    "cdc_raw_directory",
    "client_encryption_options",
    "cluster_name",
    "commitlog_directory",
    "data_file_directories",
    "endpoint_snitch",
    "hints_directory",
    "initial_token",
    "listen_address",
    "listen_interface",
    "local_system_data_file_directory",
    "native_transport_port",
    "partitioner",
    "rpc_address",
    "rpc_interface",
    "saved_caches_directory",
    "seed_provider",
    "server_encryption_options",
    "start_native_transport",
    "storage_compatibility_mode",
    "storage_port",
];

/// System properties that would change a node's identity or its way into the ring, by their beginnings.
const OWNED_PROPERTIES: [&str; 11] = [
    "auto_bootstrap",
    "config",
    "consistent.rangemovement",
    "ignore_dc",
    "ignore_rack",
    "initial_token",
    "join_ring",
    "override_decommission",
    "replace_address",
    "settings.",
    "storagedir",
];

/// Whether an owned setting is given the value that it has anyway. A class may be named with its package.
fn is_in_force(topology: &Topology<Cassandra>, key: &str, value: &Value) -> bool {
    let short = |value: &Value| {
        value
            .as_str()
            .and_then(|class| class.strip_prefix("org.apache.cassandra.")?.rsplit('.').next())
            .map_or(value.clone(), Value::from)
    };
    match key {
        "cluster_name" => value == topology.spec.own.cluster_name.as_ref().unwrap_or(&topology.name),
        "auto_bootstrap" => is_same_setting(value, &json!(true)),
        _ => constants().get(key).is_some_and(|own| is_same_setting(&short(own), &short(value))),
    }
}

pub fn check(topology: &Topology<Cassandra>, layer: &Layer) -> Vec<Refusal> {
    let settings = layer.check_config(|key, value| {
        if OWNED.contains(&key) {
            (!is_in_force(topology, key, value)).then_some("the operator owns this setting")
        } else if key.is_empty() || !key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            Some("a setting's name holds only letters, digits and underscores; write a nested one as a map")
        } else {
            jvm::yaml_flaw(value)
        }
    });
    let properties = layer.check_jvm_options(|option| {
        let name = option.strip_prefix("-Dcassandra.")?;
        OWNED_PROPERTIES.iter().any(|owned| name.starts_with(owned)).then_some("the operator owns this property")
    });
    [settings, properties].concat()
}

pub fn num_tokens(config: &BTreeMap<String, Value>) -> String {
    config.get("num_tokens").map_or(DEFAULT_TOKENS.to_string(), |value| value.to_string().trim_matches('"').to_owned())
}

/// As JSON, which is YAML in which text is always quoted.
pub fn cassandra_yaml(start: &Start) -> Result<String, String> {
    let user = &start.settings.config;
    let mut settings = defaults(start);
    settings.extend((start.settings.version.major >= 5).then(|| ("memtable".to_owned(), memtables())));
    // An old name beside its new one, such as `commitlog_sync_period_in_ms`, stops the server.
    settings.retain(|key, _| {
        !user.keys().any(|given| given.strip_prefix(key.as_str()).is_some_and(|rest| rest.starts_with("_in_")))
    });
    if user.get("commitlog_sync").is_some_and(|mode| mode != "periodic") {
        settings.remove("commitlog_sync_period");
    }
    settings.extend(user.clone());
    settings.extend(constants().into_iter().chain(fixed(start)));
    settings.extend(tls::settings(start));
    settings
        .extend(upgrade::compatibility_mode(start).map(|mode| ("storage_compatibility_mode".to_owned(), json!(mode))));
    settings.extend(backup::initial_token(start)?.map(|tokens| ("initial_token".to_owned(), json!(tokens))));
    Ok(format!("{:#}\n", json!(settings)))
}

/// Where the stock file differs from what the server assumes with no file.
fn defaults(start: &Start) -> BTreeMap<String, Value> {
    entries(json!({
        "num_tokens": DEFAULT_TOKENS,
        "allocate_tokens_for_local_replication_factor": token_allocation_factor(start),
        "authorizer": "CassandraAuthorizer",
        "commitlog_sync": "periodic",
        "commitlog_sync_period": "10000ms",
        "disk_failure_policy": "stop",
        "commit_failure_policy": "stop",
        "internode_compression": "dc",
        "inter_dc_tcp_nodelay": false,
    }))
}

/// A table can name only those that are defined.
fn memtables() -> Value {
    json!({"configurations": {
        "skiplist": {"class_name": "SkipListMemtable"},
        "trie": {"class_name": "TrieMemtable"},
        "default": {"inherits": "skiplist"},
    }})
}

/// Allocating for three copies fails on a rack's second node when its datacenter has just two racks.
fn token_allocation_factor(start: &Start) -> usize {
    let neighbours = || start.roster.seats.iter().filter(|seat| seat.group == start.seat.group);
    let racks: BTreeSet<&str> = neighbours().map(|seat| seat.rack.as_str()).collect();
    let in_own_rack = neighbours().filter(|seat| seat.rack == start.seat.rack).count();
    if racks.len() == 2 && in_own_rack > 1 { 2 } else { 3 }
}

fn constants() -> BTreeMap<String, Value> {
    entries(json!({
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "endpoint_snitch": "GossipingPropertyFileSnitch",
        "authenticator": "PasswordAuthenticator",
        "storage_port": PEERS.number,
        // Every address, so that cqlsh and the probe reach it on loopback.
        "rpc_address": "0.0.0.0",
        "start_native_transport": true,
        "native_transport_port": CQL.number,
    }))
}

fn fixed(start: &Start) -> BTreeMap<String, Value> {
    let directory = start.directory;
    entries(json!({
        "cluster_name": cluster_name_in(&start.settings.own, &start.roster.cluster),

        "seed_provider": [{
            "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
            "parameters": [{"seeds": seeds::for_launch(start).join(",")}],
        }],
        "listen_address": start.address,

        "broadcast_rpc_address": start.seat.address.as_deref().unwrap_or(start.address),

        "data_file_directories": [format!("{directory}/data")],
        "commitlog_directory": format!("{directory}/{COMMIT_LOG}"),
        "hints_directory": format!("{directory}/hints"),
        "saved_caches_directory": format!("{directory}/saved_caches"),
        "cdc_raw_directory": format!("{directory}/cdc_raw"),
    }))
}

fn entries(settings: Value) -> BTreeMap<String, Value> {
    serde_json::from_value(settings).expect("it is written as a map")
}
