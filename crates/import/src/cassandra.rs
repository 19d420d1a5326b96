//! What the three operators of Cassandra have in common.

use rackwright_core::api::{Version, is_same_setting, setting_text};
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::layer::{Layer, Product};
use crate::pod::Pod;
use crate::reader::Field;
use crate::{jvm, names, storage};

pub const CASSANDRA: Product = Product { kind: "CassandraCluster", container: "cassandra", groups: "datacenters" };
pub const CQL_PORT: u64 = 9042;
pub const OTHER_DATACENTERS: &str = "the members find every datacenter of the ring, and a TakeOver retires them all";
const ZONE_LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];
const JVM_SECTIONS: [&str; 6] = [
    "cassandra-env-sh",
    "jvm-options",
    "jvm-server-options",
    "jvm11-server-options",
    "jvm17-server-options",
    "jvm21-server-options",
];

/// An option that takes a number: cass-operator's name for it, K8ssandra's, and the JVM's.
pub const NUMBERED_OPTIONS: [(&str, &str, &str); 7] = [
    ("cassandra_available_processors", "cassandra_available_processors", "-Dcassandra.available_processors"),
    ("cassandra_ring_delay_ms", "cassandra_ring_delay_ms", "-Dcassandra.ring_delay_ms"),
    ("conc_gc_threads", "gc_g1_conc_threads", "-XX:ConcGCThreads"),
    (
        "g1r_set_updating_pause_time_percent",
        "gc_g1_rset_updating_pause_time_percent",
        "-XX:G1RSetUpdatingPauseTimePercent",
    ),
    (
        "initiating_heap_occupancy_percent",
        "gc_g1_initiating_heap_occupancy_percent",
        "-XX:InitiatingHeapOccupancyPercent",
    ),
    ("max_gc_pause_millis", "gc_g1_max_gc_pause_ms", "-XX:MaxGCPauseMillis"),
    ("parallel_gc_threads", "gc_g1_parallel_threads", "-XX:ParallelGCThreads"),
];

/// What the old nodes' `cassandra.yaml` says about the way in, from all the places that give it.
#[derive(Default)]
pub struct Ring {
    pub has_passwords: bool,
    has_peer_tls: bool,
    /// Our `tls.client.mode`, if the ring has TLS for clients.
    client_tls: Option<&'static str>,
}

impl Ring {
    pub fn with_passwords(has_passwords: bool) -> Self {
        Self { has_passwords, ..Self::default() }
    }

    /// `config`, as cass-operator and CassKop have it.
    pub fn config(&mut self, draft: &mut Draft, layer: &mut Layer, config: &Field) {
        self.settings(draft, layer, &config.get("cassandra-yaml"));
        let size = |field: &Field| field.parse("must be a size such as 512M or 2G", |it| jvm::size(&setting_text(it)));
        for section in JVM_SECTIONS.map(|name| config.get(name)) {
            let (heap, initial) = (section.get("max_heap_size"), section.get("initial_heap_size"));
            jvm::heap(layer, &heap, size(&heap));
            jvm::initial_heap(layer, &initial, size(&initial));
            collector(layer, &section.get("garbage_collector"));
            NUMBERED_OPTIONS.iter().for_each(|(key, _, option)| numbered_option(layer, option, &section.get(key)));
            jvm::list(layer, &section.get("additional-jvm-opts"));
        }
    }

    pub fn settings(&mut self, draft: &mut Draft, layer: &mut Layer, yaml: &Field) {
        for (key, field) in yaml.entries() {
            let is_on = |inner: &str| is_same_setting(field.get(inner).peek(), &json!(true));
            let class = field.peek().get("class_name").unwrap_or(field.peek());
            let class = class.as_str().and_then(|name| name.rsplit('.').next());
            match key {
                "server_encryption_options" => {
                    self.has_peer_tls |=
                        field.get("internode_encryption").peek().as_str().is_some_and(|it| it != "none");
                    field.leave("spec.tls.peer takes its place");
                }
                "client_encryption_options" => {
                    let mode = if is_on("optional") { "Optional" } else { "Required" };
                    self.client_tls = is_on("enabled").then_some(mode).or(self.client_tls);
                    field.leave("spec.tls.client takes its place");
                }
                "allocate_tokens_for_keyspace" => field.leave("the keyspace has no copies in a new datacenter yet"),
                "authenticator" => {
                    self.has_passwords = class != Some("AllowAllAuthenticator");
                    layer.setting(key, &field);
                }
                _ => layer.setting(key, &field),
            }
            if key == "partitioner" && class != Some("Murmur3Partitioner") {
                draft.need("Only a ring with Murmur3Partitioner can be joined. Copy this one's data instead.");
            } else if key == "storage_port" && !is_same_setting(field.peek(), &json!(7000)) {
                draft.need("Move the old ring's storage_port to 7000.");
            }
        }
    }

    /// Call it once the groups have been added.
    pub fn finish(self, draft: &mut Draft, default_authorizer: &str) {
        if draft.spec.get("config.authorizer").is_null() {
            draft.spec.set("config.authorizer", default_authorizer);
            draft.note(format!("Where the resource names no authorizer, it is taken to be {default_authorizer}."));
        }
        if draft.spec.get("storage.size").is_null() {
            draft.need("The resource gives no size for the volumes. Add spec.storage.size.");
        }
        if !self.has_passwords {
            draft.note(
                "The old ring asks for no password, and the members do. Give each client a login before it moves.",
            );
        }
        let pem = |_: &Draft, _: &str| {
            "It has tls.crt, tls.key and ca.crt, as PEM: a certificate from the authority of the old keystores, and \
             that authority."
                .to_owned()
        };
        if self.has_peer_tls {
            draft.need_peer_certificate(pem);
        } else {
            draft.spec.set("tls.peer.mode", "Disabled");
        }
        draft.spec.set("tls.client.mode", self.client_tls.unwrap_or("Disabled"));
        if self.client_tls.is_some() {
            let secret = draft.need_client_certificate(pem);
            if self.client_tls == Some("Required") {
                draft.spec.set("bootstrap.join.caSecretName", secret);
                draft.note("The old nodes' certificate must name the hosts in spec.bootstrap.join.addresses.");
            }
        }
        if !self.has_peer_tls || self.client_tls.is_none() {
            draft.note("TLS is off wherever the old ring has none. Turn it on in spec.tls after the TakeOver.");
        }
        if draft.spec.get("credentials").is_null() && draft.supplied.credentials_secret.is_none() {
            draft.note(
                "The members' administrator is the role admin. If the ring has that role already, give \
                 --credentials-secret a Secret with another name, or with that role's password.",
            );
        }
        draft.note("Every keyspace must use NetworkTopologyStrategy, and clients must keep to the old datacenter.");
    }
}

pub fn collector(layer: &mut Layer, field: &Field) {
    match field.peek().as_str() {
        Some("ZGC") => jvm::options(layer, field.text().map(|_| (field, "-XX:+UseZGC"))),
        Some("Shenandoah") => jvm::options(layer, field.text().map(|_| (field, "-XX:+UseShenandoahGC"))),
        _ => field.leave_unless("G1GC", "the members use G1, unless jvmOptions name another collector"),
    }
}

pub fn numbered_option(layer: &mut Layer, option: &str, field: &Field) {
    let number = field.parse("must be a whole number", |value| setting_text(value).parse::<u64>().ok());
    jvm::options(layer, number.map(|number| format!("{option}={number}")).as_deref().map(|option| (field, option)));
}

/// Sets the version, unless the server is not Apache's.
pub fn version(draft: &mut Draft, server_type: &Field, field: &Field, read: impl FnOnce(&Field) -> Option<Version>) {
    let known = |value: &Value| ["cassandra", "dse", "hcd"].into_iter().find(|server| value == server);
    if server_type.parse("must be cassandra, dse or hcd", known).is_some_and(|server| server != "cassandra") {
        server_type.leave("only Apache Cassandra can be joined");
        field.leave("is not a version of Apache Cassandra");
        draft.need("The members cannot join DSE or HCD. Copy the data into a new cluster instead.");
    } else {
        draft.version(field, read(field), |old, ours| old.line() == ours.line());
    }
}

pub fn stopped(draft: &mut Draft, field: &Field) {
    if field.flag() == Some(true) {
        field.leave("the members must run to join");
        draft.need("The old cluster is stopped. Start it.");
    }
}

/// The members join as new datacenters, so none may have the name of an old one.
pub fn new_names(draft: &mut Draft, old: &[&str]) -> Vec<String> {
    let mut taken = Vec::from_iter(old.iter().map(|name| names::label(name)));
    for name in old {
        let new = names::free(&names::label(name), |name| taken.iter().any(|other| other == name));
        draft.note(format!("The datacenter {new} is to take the place of {name:?}."));
        taken.push(new);
    }
    taken.split_off(old.len())
}

pub fn rack<'a>(group: &Layer<'a>, name: &str) -> Layer<'a> {
    let mut rack = group.inner();
    rack.set("name", names::label(name));
    rack.set("nativeName", (!names::is_label(name)).then_some(name));
    rack
}

/// The labels that a rack's nodes must have.
pub fn rack_labels(rack: &mut Layer, labels: &Field) {
    for (key, field) in labels.entries() {
        let value = field.text().unwrap_or_default();
        if ZONE_LABELS.contains(&key) && rack.get("zone").is_null() {
            rack.set("zone", value);
        } else {
            rack.place("nodeSelector")[key] = value.into();
        }
    }
}

/// The labels that all the nodes of a layer must have.
pub fn node_labels(layer: &mut Layer, labels: &Field) {
    Pod::new(layer, &[]).map("podTemplate.spec.nodeSelector", labels);
}

/// `racks`, as cass-operator and K8ssandra have them.
pub fn racks(layer: &mut Layer, racks: &Field) {
    for old in racks.items() {
        let mut new = rack(layer, old.get("name").required().text().unwrap_or_default());
        new.set("zone", old.get("zone").text());
        rack_labels(&mut new, &old.get("nodeAffinityLabels"));
        Pod::new(&mut new, &[]).affinity(&old.get("affinity"));
        layer.push("racks", new.into_value());
    }
}

/// `storageConfig`, as cass-operator and K8ssandra have it.
pub fn storage_config(layer: &mut Layer, config: &Field) {
    storage::claim(layer, &config.get("cassandraDataVolumeClaimSpec"));
    for volume in config.get("additionalVolumes").items() {
        volume.leave("use storage.log for a commit log, and podTemplate for any other volume");
    }
}

/// Logs in as the superuser of cass-operator or K8ssandra. One that the user has named stays the administrator.
pub fn superuser(draft: &mut Draft, field: &Field, cluster_name: &str) {
    let generated = format!("{}-superuser", names::label(cluster_name));
    let secret = field.name().unwrap_or(&generated);
    draft.agree("bootstrap.join.credentialsSecretName", secret, field);
    if secret != generated && *draft.spec.get("bootstrap.join.credentialsSecretName") == secret {
        draft.spec.set("credentials.secretName", secret);
    }
}

/// A datacenter's client Service. Older releases of cass-operator named it otherwise, and status remembers that.
pub fn service(cluster_name: &str, resource: &str, status: &Value) -> String {
    let datacenter = status["datacenterName"].as_str().filter(|name| !name.is_empty()).unwrap_or(resource);
    format!("{}-{}-service", names::label(cluster_name), names::label(datacenter))
}
