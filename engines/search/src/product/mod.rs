//! What differs between OpenSearch and Elasticsearch.

mod elasticsearch;
pub(crate) mod logins_api;
mod opensearch;
pub(crate) mod security_api;

use std::collections::BTreeMap;

use rackwright_core::api::{BackupMethod, Info, Modes, PodInfo, Port, TlsMode, Version};
use rackwright_core::engine::{Chore, Start};
use rackwright_core::stored::SecretData;
use rackwright_core::view::Cluster;
use serde_json::Value;

pub use self::elasticsearch::Elasticsearch;
pub use self::opensearch::OpenSearch;
use crate::{Command, HTTP_PORT, METRICS_PORT, Search, TRANSPORT_PORT};

/// What the keys of `securityConfig` begin with in the bundle.
pub(crate) const SECURITY_PREFIX: &str = "security.";

/// What differs between the two products. No other crate can implement it.
pub trait Product: Sized + Send + Sync + 'static {
    /// Its names and defaults.
    const INFO: Info;
    /// Two major versions, for the model to go from one to the other.
    const UPGRADE: [&'static str; 2];
    /// Its own words for the same things.
    const DIALECT: Dialect;

    /// Why this version is not supported, or cannot be reached from those that have started.
    fn version_flaw(started: &[Version], wanted: Version) -> Option<String>;

    /// The major version that can no longer be two behind, from an index's `settings.index`.
    fn index_major(settings: &Value) -> Option<u32>;

    /// The settings that turn security on.
    fn security_settings(client_tls: TlsMode) -> Value;

    /// The files that hold users and roles, by their paths in the config folder.
    fn security_files(start: &Start) -> Result<BTreeMap<String, String>, String>;

    /// Says what is wrong with the Secret that `securityConfig` names.
    fn check_security_config(data: &SecretData) -> Result<(), String>;

    /// What the users and roles need of the operator, where the servers do not read them themselves.
    fn security_chores(_cluster: &Cluster<Search<Self>>) -> Vec<Chore<Command>> {
        Vec::new()
    }

    /// Whether the servers take the bundle's logins.
    fn has_logins(cluster: &Cluster<Search<Self>>) -> bool {
        cluster.behind_on_bundle().is_none()
    }
}

/// A product's own names for the same things.
#[derive(Debug)]
pub struct Dialect {
    pub(crate) home: &'static str,
    /// What its environment variables begin with, and in lower case its system properties.
    pub(crate) variables: &'static str,
    /// The role, and the word in paths, fields and settings.
    pub(crate) manager: &'static str,
    /// The roles that hold shards, each with its turn in a rollout.
    pub(crate) data_roles: &'static [(&'static str, u8)],
    pub(crate) other_roles: &'static [&'static str],
    /// Whether the operator logs in with its password. With its certificate instead, the server always needs TLS.
    pub(crate) password_login: bool,
    /// Whether the clients of object storage are plugins that the image lacks.
    pub(crate) has_store_plugins: bool,
    /// The built-in roles that `spec.users` can have. The first is for the server of its web interface.
    pub(crate) user_roles: &'static [&'static str],
    /// The release from which a node answers from its own cluster state, and frowns on being asked to.
    pub(crate) local_from: Option<(u32, u32)>,
    /// Fails until a node takes the users' logins.
    pub(crate) login_probe: Option<&'static str>,
    /// The beginnings of the security settings that the operator owns, beside those that it sets.
    pub(crate) owned: &'static [&'static str],
    /// The settings that are true unless `config` says otherwise.
    pub(crate) switched_on: &'static [&'static str],
}

impl Dialect {
    pub(crate) fn bootstrap_setting(&self) -> String {
        format!("cluster.initial_{}_nodes", self.manager)
    }
}

/// The images' scripts make a setting of each variable with a dot.
const UNREAD_VARIABLES: &[&str] = &[
    "DISABLE_SECURITY_PLUGIN",
    "ELASTIC_PASSWORD",
    "ES_SETTING_",
    "OPENSEARCH_INITIAL_ADMIN_PASSWORD",
    "bootstrap.",
    "cluster.",
    "discovery.",
    "http.",
    "indices.",
    "network.",
    "node.",
    "plugins.",
    "xpack.",
];

/// What the two have in common.
const INFO: Info = Info {
    jvm: true,
    dotted_config: true,
    client_port: Port { name: "http", number: HTTP_PORT },
    other_ports: &[Port { name: "transport", number: TRANSPORT_PORT }, Port { name: "metrics", number: METRICS_PORT }],
    url_scheme: Some(TlsMode::scheme),
    tls: Modes { client: &[TlsMode::Required, TlsMode::Disabled], ..Info::DEFAULT.tls },
    pod: PodInfo {
        default_cpu: "250m",
        default_memory: "2Gi",
        grace_seconds: 120,
        unread_variables: UNREAD_VARIABLES,
        ..PodInfo::DEFAULT
    },
    max_members: 1000,
    backups: Some(BackupMethod::Repository),
    ..Info::DEFAULT
};

/// The files of a `securityConfig`, as text.
fn known_files<'a>(data: &'a SecretData, known: &[&str]) -> Result<Vec<(&'a str, &'a str)>, String> {
    let file = |(name, bytes): (&'a str, &'a [u8])| match str::from_utf8(bytes) {
        _ if !known.contains(&name) => Err(format!("has the key {name}, which is none of {}", known.join(", "))),
        Ok(text) => Ok((name, text)),
        Err(_) => Err(format!("has something other than UTF-8 text under {name}")),
    };
    data.under("").map(file).collect()
}

/// The parser's own message would quote the Secret.
fn yaml_entries(name: &str, text: &str) -> Result<BTreeMap<String, Value>, String> {
    let entries: Option<_> = serde_saphyr::from_str(text).map_err(|error| {
        let place = error.location().map(|at| format!(", at line {}", at.line())).unwrap_or_default();
        format!("has no YAML map under {name}{place}")
    })?;
    Ok(entries.unwrap_or_default())
}
