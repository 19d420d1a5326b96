//! Elasticsearch 8.x and 9.x.

use std::collections::BTreeMap;

use rackwright_core::api::{Grant, Info, Level, PodInfo, TlsMode, Version};
use rackwright_core::engine::Start;
use rackwright_core::stored::{CLIENT, Login, OPERATOR, OPERATOR_PASSWORD, PEER, SecretData};
use serde_json::{Value, json};

use super::{Dialect, Product, SECURITY_PREFIX, known_files, yaml_entries};
use crate::launch::chain_file;
use crate::users::role_of;

/// The file realm's. The server reads them again when they change.
const FILES: [&str; 4] = ["users", "users_roles", "roles.yml", "role_mapping.yml"];

/// The product of `ElasticsearchCluster`.
pub struct Elasticsearch;

impl Product for Elasticsearch {
    const UPGRADE: [&'static str; 2] = ["8.19.4", "9.1.0"];
    const INFO: Info = Info {
        name: "elasticsearch",
        code: "es",
        kind: "ElasticsearchCluster",
        description: "An Elasticsearch cluster, run pool by pool and rack by rack.",
        repository: "docker.elastic.co/elasticsearch/elasticsearch",
        pod: PodInfo {
            volume_path: "/usr/share/elasticsearch/data",
            scratch: &["/usr/share/elasticsearch/logs"],
            ..super::INFO.pod
        },
        admin: "elastic",

        ..super::INFO
    };

    const DIALECT: Dialect = Dialect {
        home: "/usr/share/elasticsearch",
        variables: "ES",
        manager: "master",
        data_roles: &[
            ("data_frozen", 0),
            ("data_cold", 1),
            ("data_warm", 2),
            ("data_hot", 3),
            ("data_content", 3),
            ("data", 3),
        ],
        other_roles: &["ingest", "ml", "remote_cluster_client", "transform", "voting_only"],
        password_login: true,
        has_store_plugins: false,
        user_roles: &["kibana_system", "kibana_admin", "monitoring_user"],
        local_from: Some((9, 2)),
        login_probe: None,
        switched_on: &[],
        owned: &["xpack.security.authc.realms.file."],
    };

    fn version_flaw(started: &[Version], wanted: Version) -> Option<String> {
        let last_of_eight = if wanted.minor == 0 { 18 } else { 19 };
        let too_far = |from: &&Version| from.major < wanted.major && from.minor != last_of_eight;
        if !(8..=9).contains(&wanted.major) {
            Some(format!("Elasticsearch {wanted} is not supported; use 8.x or 9.x"))
        } else if let Some(from) = started.iter().find(too_far) {
            Some(format!("Elasticsearch {wanted} can be reached only from 8.{last_of_eight}, and not from {from}"))
        } else if let [older, .., newer] = started
            && !started.contains(&wanted)
        {
            Some(format!("members run {older} and {newer}; let that upgrade finish before the next"))
        } else {
            None
        }
    }

    fn index_major(settings: &Value) -> Option<u32> {
        let version = &settings["version"];
        let id: u32 = version.get("compatibility").unwrap_or(&version["created"]).as_str()?.parse().ok()?;
        // An index that was made read-only for the purpose lasts one major version longer.
        Some(id / 1_000_000 + u32::from(settings["verified_read_only"] == "true"))
    }

    fn security_settings(client_tls: TlsMode) -> Value {
        json!({"xpack.security": {
            "enabled": true,
            "transport.ssl": {
                "enabled": true,
                "certificate": chain_file(PEER),
                "key": PEER.pair.key,
                "certificate_authorities": [PEER.trusted],
                // Peers call each other by address, which no certificate names.
                "verification_mode": "certificate",
            },
            "http.ssl": {
                "enabled": client_tls == TlsMode::Required,
                "certificate": chain_file(CLIENT),
                "key": CLIENT.pair.key,
                "certificate_authorities": [CLIENT.trusted],
            },
            // Only then can `elastic` be in the file realm, which needs no index.
            "authc.reserved_realm.enabled": false,
            "authc.realms.file.rackwright.order": -100,
            "authc.realms.native.native.order": -99,
        }})
    }

    fn security_files(start: &Start) -> Result<BTreeMap<String, String>, String> {
        let given = |name: &str| start.secrets.text(&format!("{SECURITY_PREFIX}{name}")).unwrap_or_default();
        let mut files = BTreeMap::from(FILES.map(|name| (name.to_owned(), given(name).to_owned())));
        let administrator = start.credentials.username.as_str();
        // Of two lines for one user the later counts.
        let mut users = whole_lines(given("users"));
        for (name, password) in [
            (administrator, start.credentials.password.as_str()),
            (OPERATOR, start.secrets.require(OPERATOR_PASSWORD)?),
        ] {
            users += &format!("{name}:{}\n", start.container.bcrypt(password)?);
        }
        let mut holders = whole_lines(given("users_roles")) + &format!("superuser:{administrator},{OPERATOR}\n");
        let mut roles = BTreeMap::new();
        for Login { user, credentials, access, roles: built_in } in start.secrets.logins() {
            users += &format!("{}:{}\n", credentials.username, start.container.bcrypt(&credentials.password)?);
            holders.extend(
                built_in.iter().chain([&role_of(&user)]).map(|role| format!("{role}:{}\n", credentials.username)),
            );
            roles.insert(role_of(&user), role(&access));
        }
        // The server cuts this file into roles at each line that is not indented.
        let roles: String = roles.iter().map(|(name, role)| format!("\n{name}: {role}")).collect();
        files.insert("roles.yml".to_owned(), format!("{}{roles}", given("roles.yml")));
        files.extend([("users".to_owned(), users), ("users_roles".to_owned(), holders)]);
        Ok(files)
    }

    fn check_security_config(data: &SecretData) -> Result<(), String> {
        for (name, text) in known_files(data, &FILES)? {
            let is_wrong =
                |line: &str| !(line.trim().is_empty() || line.starts_with('#') || line.split(':').count() == 2);
            if name.ends_with(".yml") {
                yaml_entries(name, text)?;
            } else if let Some(at) = text.lines().position(is_wrong) {
                return Err(format!("has a line without just one colon under {name}, at line {}", at + 1));
            }
        }
        Ok(())
    }
}

fn role(access: &[Grant]) -> Value {
    let privileges = |level| match level {
        Level::Read => json!(["read", "view_index_metadata"]),
        Level::Write => json!(["read", "view_index_metadata", "write", "create_index", "indices:admin/refresh*"]),
        Level::Admin => json!(["all"]),
    };
    let indices = access.iter().map(|grant| json!({"names": [grant.resource], "privileges": privileges(grant.level)}));
    json!({"cluster": ["cluster:monitor/main"], "indices": Value::from_iter(indices)})
}

/// The server logs an error for each empty line.
fn whole_lines(text: &str) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("{line}\n")).collect()
}
