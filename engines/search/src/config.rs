//! `opensearch.yml` or `elasticsearch.yml`: the user's settings, and the keys that the operator owns.

use rackwright_core::api::{Layer, Refusal, TlsMode, dotted, is_same_setting, jvm};
use rackwright_core::engine::{Advisory, Start};
use rackwright_core::view::{Cluster, Topology};
use serde_json::{Value, json};

use crate::backup::clients;
use crate::spec::Roles;
use crate::{HTTP_PORT, Product, Search, TRANSPORT_PORT, founding, joining};

pub const MMAP_ATTRIBUTE: &str = "mmap";
const LEAST_MAP_COUNT: u64 = 262_144;

/// By their beginnings.
const OWNED: [&str; 24] = [
    "cluster.name",
    "cluster.routing.allocation.enable",
    "cluster.routing.allocation.exclude._name",
    "discovery.seed_",
    "discovery.type",
    "http.bind_host",
    "http.host",
    "http.port",
    "network.bind_host",
    "network.host",
    "network.publish_host",
    "node.attr.mmap",
    "node.attr.zone",
    "node.data",
    "node.master",
    "node.name",
    "node.roles",
    "path.data",
    "path.home",
    "path.logs",
    "transport.bind_host",
    "transport.host",
    "transport.port",
    "transport.publish_",
];

fn settings_of(nested: &Value) -> Vec<(String, Value)> {
    dotted(nested.as_object().into_iter().flatten())
}

/// `security` has the security settings that the operator gives.
fn is_owned<P: Product>(security: &[(String, Value)], key: &str) -> bool {
    OWNED.iter().chain(P::DIALECT.owned).any(|owned| key.starts_with(owned))
        || key == P::DIALECT.bootstrap_setting()
        || security.iter().any(|(owned, _)| key == owned)
}

/// The owned settings that are the same on every member, with the values that they have in effect.
fn in_force<P: Product>(topology: &Topology<Search<P>>) -> Vec<(String, Value)> {
    let mut settings = settings_of(&P::security_settings(topology.spec.client_tls()));
    settings.extend(settings_of(&json!({
        "cluster.name": topology.name,
        "network.host": "0.0.0.0",
        "network.bind_host": "0.0.0.0",
        "http.port": HTTP_PORT,
        "transport.port": TRANSPORT_PORT,
        "plugins.security.disabled": false,
        "plugins.security.ssl.transport.enabled": true,
        "plugins.security.allow_unsafe_democertificates": false,
    })));
    settings
}

pub fn check<P: Product>(topology: &Topology<Search<P>>, layer: &Layer) -> Vec<Refusal> {
    let (security, in_force) = (settings_of(&P::security_settings(TlsMode::Required)), in_force(topology));
    let names_unknown_variable = |key: &str, value: &Value| {
        let mut heeding = topology.racks.iter().filter(|rack| rack.settings.config.get(key) == Some(value));
        value.to_string().contains("${") && heeding.any(|rack| rack.settings.names_unknown_variable::<Search<P>>(key))
    };
    let mut refusals = layer.check_config(|key, value| {
if is_owned::<P>(&security, key) {
let is_in_force = in_force.iter().any(|(name, own)| name == key && is_same_setting(own, value));
(!is_in_force).then_some("the operator owns this setting")
} else if key == "bootstrap.memory_lock" && is_same_setting(value, &json!(true)) {
Some("an unprivileged pod cannot lock its heap, and the server would not start; Kubernetes does not swap by default")
} else if key.is_empty() || !key.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it)) {
            Some("a setting's name holds only letters, digits, dots, dashes and underscores")
        } else if names_unknown_variable(key, value) { Some("can hold ${ only as ${HOSTNAME}, or with the name of a variable under `env` in podTemplate")
        } else if value.as_array().is_some_and(|items| items.iter().any(|item| item.is_object() || item.is_array())) {
            Some("a list holds only single values")
        } else {
            jvm::yaml_flaw(value)
        }
    });
    refusals.extend(layer.check_jvm_options(|option| {
        let message = "cannot hold a space or ${, which the server's start script would split or replace";
        (option.contains(char::is_whitespace) || option.contains("${")).then_some(message)
    }));
    refusals
}

/// As JSON, which is YAML in which text is always quoted.
pub fn yaml<P: Product>(start: &Start) -> String {
    let mut settings = joining::awareness(start);
    settings.extend(P::DIALECT.switched_on.iter().map(|key| ((*key).to_owned(), json!(true))));
    let security = settings_of(&P::security_settings(start.settings.client_tls));
    settings.extend(start.settings.config.clone().into_iter().filter(|(key, _)| !is_owned::<P>(&security, key)));
    settings.extend(clients::settings::<P>(start));
    settings.extend(security);
    settings.extend(settings_of(&json!({
        "cluster.name": start.roster.cluster,
        "node.name": start.seat.name,
        "node.roles": Roles::of(&start.settings.own).listed(),
        "node.attr.zone": start.seat.rack,
        "path.data": format!("{}/data", start.directory),
        // Every address, so that the probe and tools in the pod reach it on loopback.
        "network.bind_host": "0.0.0.0",
        "network.publish_host": start.address,
        "http.port": HTTP_PORT,
        // A client that sniffs goes by this, and the certificate covers it.
        "http.publish_host": start.settings.config.get("http.publish_host").unwrap_or(&json!(start.seat.host)),
        "transport.port": TRANSPORT_PORT,
        "discovery.seed_providers": "file",
        P::DIALECT.bootstrap_setting(): founding::bootstrap_list(start),
    })));
    if keeps_tls_on_loopback::<P>(start) {
        settings.insert("http.bind_host".to_owned(), json!("127.0.0.1"));
    }
    let map_count = start.container.read("/proc/sys/vm/max_map_count").and_then(|text| text.trim().parse().ok());
    if map_count.is_some_and(|count: u64| count < LEAST_MAP_COUNT) {
        settings
            .extend(settings_of(&json!({"node.store.allow_mmap": false, "node.attr": {MMAP_ATTRIBUTE: "disabled"}})));
    }
    settings.retain(|_, value| !value.is_null());
    format!("{:#}\n", json!(settings))
}

/// The operator's certificate is its only login that needs no security index, so clients get plaintext from the launcher.
pub fn keeps_tls_on_loopback<P: Product>(start: &Start) -> bool {
    start.settings.client_tls == TlsMode::Disabled && !P::DIALECT.password_login
}

/// The condition keeps its last value while any member is away.
pub fn mmap_advisory<P: Product>(cluster: &Cluster<Search<P>>) -> Option<Advisory> {
    let state = cluster.facts.state.as_ref().filter(|_| cluster.members.iter().all(|member| member.is_up()))?;
    let names: Vec<&str> =
        state.nodes.iter().filter(|(_, node)| node.mmap_disabled).map(|(name, _)| name.as_str()).collect();
    let warning = (!names.is_empty()).then(|| {
        format!(
            "vm.max_map_count is under {LEAST_MAP_COUNT} on the hosts of {}, so they search more slowly, without mmap; \
             raise it and restart them",
            names.join(", ")
        )
    });
    Some(Advisory { kind: "MmapDisabled", warning })
}
