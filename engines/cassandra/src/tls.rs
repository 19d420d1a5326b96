//! TLS for peers and for clients, from PEM files that the server reads again when it is told to.

use std::collections::BTreeMap;
use std::time::Duration;

use rackwright_core::api::TlsMode;
use rackwright_core::engine::Start;
use rackwright_core::stored::{CLIENT, PEER, PeerTls, SecretData, Side};
use serde_json::{Value, json};

use crate::jolokia::{Agent, RELOAD_CERTIFICATES, exec};

const RELOAD_DEADLINE: Option<Duration> = Some(Duration::from_secs(30));

pub fn settings(start: &Start) -> BTreeMap<String, Value> {
    let (peers, clients) = (start.settings.peer_tls, start.settings.client_tls);
    let mut settings = BTreeMap::new();
    if peers != PeerTls::Plain {
        let mut options = stores(PEER);
        options["internode_encryption"] = json!(if peers >= PeerTls::Sends { "all" } else { "none" });
        options["optional"] = json!(peers < PeerTls::Only);
        options["require_client_auth"] = json!(true);
        settings.insert("server_encryption_options".to_owned(), options);
    }
    if clients != TlsMode::Disabled {
        let mut options = stores(CLIENT);
        options["enabled"] = json!(true);
        options["optional"] = json!(clients == TlsMode::Optional);
        settings.insert("client_encryption_options".to_owned(), options);
    }
    settings
}

fn stores(side: Side) -> Value {
    json!({
        "ssl_context_factory": {"class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"},
        "keystore": side.key_store(),
        "truststore": side.trust_store(),
    })
}

/// Left alone, the server would look at the files only every ten minutes.
pub async fn reload(secrets: &SecretData) -> Result<(), String> {
    Agent::in_this_pod(secrets)?.call::<Value>(exec(RELOAD_CERTIFICATES, json!([])), RELOAD_DEADLINE).await.map(drop)
}
