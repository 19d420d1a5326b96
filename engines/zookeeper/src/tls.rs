//! TLS for peers and for clients. The server reads its certificates again when their files change.

use rackwright_core::api::TlsMode;
use rackwright_core::engine::Start;
use rackwright_core::stored::{CLIENT, PEER, PeerTls};

use crate::CLIENT_PORT;

pub fn settings(start: &Start) -> Vec<(&'static str, String)> {
    [for_peers(start.settings.peer_tls), for_clients(start.settings.client_tls, start.address)].concat()
}

fn for_peers(level: PeerTls) -> Vec<(&'static str, String)> {
    if level == PeerTls::Plain {
        return Vec::new();
    }
    vec![
        ("sslQuorum", (level >= PeerTls::Sends).to_string()),
        ("portUnification", (level < PeerTls::Only).to_string()),
        ("sslQuorumReloadCertFiles", "true".to_owned()),
        ("ssl.quorum.keyStore.location", PEER.key_store()),
        ("ssl.quorum.keyStore.type", "PEM".to_owned()),
        ("ssl.quorum.trustStore.location", PEER.trust_store()),
        ("ssl.quorum.trustStore.type", "PEM".to_owned()),
        // A caller's name would come from a reverse lookup, which lags behind each restart.
        ("ssl.quorum.hostnameVerification", "false".to_owned()),
    ]
}

/// The port is the same in every mode, and on loopback it always takes plaintext, for the tunnel and for tools.
fn for_clients(mode: TlsMode, address: &str) -> Vec<(&'static str, String)> {
    let mut settings = vec![("clientPort", CLIENT_PORT.to_string())];
    match mode {
        TlsMode::Disabled => return settings,
        TlsMode::Optional => settings.extend([
            ("client.portUnification", "true".to_owned()),
            // The server registers this by itself only for a secure port.
            ("authProvider.x509", "org.apache.zookeeper.server.auth.X509AuthenticationProvider".to_owned()),
        ]),
        TlsMode::Required => settings.extend([
            ("clientPortAddress", "127.0.0.1".to_owned()),
            ("secureClientPort", CLIENT_PORT.to_string()),
            ("secureClientPortAddress", address.to_owned()),
        ]),
    }
    settings.extend([
        ("serverCnxnFactory", "org.apache.zookeeper.server.NettyServerCnxnFactory".to_owned()),
        ("client.certReload", "true".to_owned()),
        ("ssl.keyStore.location", CLIENT.key_store()),
        ("ssl.keyStore.type", "PEM".to_owned()),
        ("ssl.trustStore.location", CLIENT.trust_store()),
        ("ssl.trustStore.type", "PEM".to_owned()),
        ("ssl.clientAuth", "want".to_owned()),
        ("ssl.hostnameVerification", "false".to_owned()),
    ]);
    settings
}
