//! OpenSearch 2.19 and 3.x.

use std::collections::BTreeMap;

use rackwright_core::api::{Info, PodInfo, TlsMode, Version};
use rackwright_core::engine::{Chore, Start};
use rackwright_core::stored::{CLIENT, OPERATOR, PEER, SecretData};
use rackwright_core::view::Cluster;
use serde_json::{Value, json};

use super::{Dialect, Product, logins_api, security_api};
use crate::launch::chain_file;
use crate::{Command, Search};

/// Set in every version id, to tell it from Elasticsearch's.
const ID_MASK: u32 = 0x0800_0000;

/// The product of `OpenSearchCluster`.
pub struct OpenSearch;

impl Product for OpenSearch {
    const UPGRADE: [&'static str; 2] = ["2.19.1", "3.4.0"];
    const INFO: Info = Info {
        name: "opensearch",
        code: "os",
        kind: "OpenSearchCluster",
        description: "An OpenSearch cluster, run pool by pool and rack by rack.",
        repository: "docker.io/opensearchproject/opensearch",
        pod: PodInfo {
            volume_path: "/usr/share/opensearch/data",
            // Its home folder is closed to others.
            needs_own_user: true,
            scratch: &["/usr/share/opensearch/logs"],
            ..super::INFO.pod
        },
        admin: "admin",
        ..super::INFO
    };

    const DIALECT: Dialect = Dialect {
        home: "/usr/share/opensearch",
        variables: "OPENSEARCH",
        manager: "cluster_manager",
        data_roles: &[("search", 1), ("warm", 2), ("data", 3)],
        other_roles: &["ingest", "ml", "remote_cluster_client"],
        password_login: false,
        has_store_plugins: true,
        user_roles: &["kibana_server", "kibana_user", "readall_and_monitor"],
        local_from: None,
        login_probe: Some("_plugins/_security/health"),
        // Plugins keep their secrets in such indices. Only the demo configuration turns this on.
        switched_on: &["plugins.security.system_indices.enabled"],
        owned: &[
            "cluster.initial_master_nodes",
            "plugins.security.disabled",
            "plugins.security.ssl_only",
            "plugins.security.ssl.transport.enabled",
            "plugins.security.allow_unsafe_democertificates",
        ],
    };

    fn version_flaw(_started: &[Version], wanted: Version) -> Option<String> {
        (wanted.line() != (2, 19) && wanted.major != 3)
            .then(|| format!("OpenSearch {wanted} is not supported; use 2.19.x or 3.x"))
    }

    fn index_major(settings: &Value) -> Option<u32> {
        let id: u32 = settings["version"]["created"].as_str()?.parse().ok()?;
        // Elasticsearch 7, from which OpenSearch 1 was forked, has no mask.
        Some(if id & ID_MASK == 0 { 1 } else { (id ^ ID_MASK) / 1_000_000 })
    }

    fn security_settings(_client_tls: TlsMode) -> Value {
        json!({"plugins.security": {
            "ssl.transport": {
                "pemcert_filepath": chain_file(PEER),
                "pemkey_filepath": PEER.pair.key,
                "pemtrustedcas_filepath": PEER.trusted,
                "enforce_cert_reload_dn_verification": false,
                // Peers call each other by address, which no certificate names.
                "enforce_hostname_verification": false,
            },
            "ssl.http": {
                "enabled": true,
                "pemcert_filepath": chain_file(CLIENT),
                "pemkey_filepath": CLIENT.pair.key,
                "pemtrustedcas_filepath": CLIENT.trusted,
                "enforce_cert_reload_dn_verification": false,
                "clientauth_mode": "OPTIONAL",
            },
            "ssl.certificates_hot_reload.enabled": true,
            // Whatever the peers' authority has signed is a node, as in the other databases.
            "nodes_dn": ["*"],
            "authcz.admin_dn": [format!("CN={OPERATOR}")],
            "allow_default_init_securityindex": true,
            "restapi.roles_enabled": [logins_api::ADMIN_ROLE, "security_rest_api_access"],
            "unsupported.restapi.allow_securityconfig_modification": true,
        }})
    }

    /// These fill the security index when it is made. The image's own have the demo users.
    fn security_files(start: &Start) -> Result<BTreeMap<String, String>, String> {
        let empty = |kind: &str| json!({"_meta": {"type": kind, "config_version": 2}});
        let mut users = empty("internalusers");
        users[&start.credentials.username] =
            logins_api::administrator(start.container.bcrypt(&start.credentials.password)?);
        Ok(BTreeMap::from([
            ("opensearch-security/internal_users.yml".to_owned(), users.to_string()),
            ("opensearch-security/roles_mapping.yml".to_owned(), empty("rolesmapping").to_string()),
        ]))
    }

    fn check_security_config(data: &SecretData) -> Result<(), String> {
        security_api::entries(data).map(drop)
    }

    fn security_chores(cluster: &Cluster<Search<Self>>) -> Vec<Chore<Command>> {
        logins_api::chore(cluster).into_iter().chain(security_api::chore(cluster)).collect()
    }

    fn has_logins(cluster: &Cluster<Search<Self>>) -> bool {
        // Until they are taken over, the administrator is the outsiders' own.
        let is_theirs = |bundle: &SecretData| {
            bundle.logins().is_empty() && bundle.outside_login().is_none_or(|it| Some(it) == bundle.credentials())
        };
        if cluster.roster.open_outside().is_some() {
            cluster.secrets().is_some_and(is_theirs)
        } else {
            logins_api::are_written(cluster)
        }
    }
}
