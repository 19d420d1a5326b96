//! A member's command line. Each key of `config` is one of etcd's flags.

use rackwright_core::api::setting_text;
use rackwright_core::engine::{BUNDLE_DIRECTORY, Launch, Start, Tunnel};
use rackwright_core::stored::{CLIENT, MemberState, OPERATOR_PASSWORD, PEER};
use serde_json::Value;

use crate::membership::{identity, peer_url, pod_of};
use crate::{CLIENT_PORT, LOCAL_PORT, METRICS_PORT, PEER_PORT};

/// The flags that decide who a member is, whom it trusts and what it keeps, by their beginnings.
const OWNED: &str = "advertise- auth-token auto-tls cert-file client-c config-file data-dir discovery enable-grpc \
                     enable-v2 experimental-peer force-new initial-adv initial-cluster key-file listen- name peer- \
                     proxy strict-reconfig trusted-ca unsafe- wal-dir";

pub fn flaw(key: &str, value: &Value) -> Option<&'static str> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    if !key.starts_with(|letter: char| letter.is_ascii_lowercase()) || !key.chars().all(is_plain) {
        Some("must be one of etcd's flags, without the dashes in front, such as snapshot-count")
    } else if OWNED.split(' ').any(|owned| key.starts_with(owned)) {
        Some("the operator owns this setting")
    } else {
        let is_odd = value.is_object() || value.is_array() || value.as_str().is_some_and(|text| text.contains('\0'));
        is_odd.then_some("must be a single value, with no NUL character")
    }
}

pub fn launch(start: &Start) -> Result<Launch, String> {
    let Start { seat, roster, directory, .. } = start;
    let founders = roster.founders.iter().map(|founder| peer_url(&seat.host.replacen(&seat.name, founder, 1)));
    // Each identity has a folder of its own, because etcd never takes back one that it has removed.
    let (folder, peers) = identity(roster, seat).map_or(("founder".into(), founders.collect()), |it| (it.id, it.peers));
    let peers: Vec<String> = peers.iter().map(|url| format!("{}={url}", pod_of(url))).collect();
    let scheme = start.settings.client_tls.scheme();
    let mut arguments = vec![
        format!("--name={}", seat.name),
        format!("--data-dir={directory}/{folder}"),
        format!("--initial-cluster={}", peers.join(",")),
        format!("--initial-cluster-state={}", if seat.state == MemberState::Founding { "new" } else { "existing" }),
        format!("--initial-advertise-peer-urls={}", peer_url(&seat.host)),
        format!("--advertise-client-urls={scheme}://{}:{CLIENT_PORT}", seat.host),
        format!("--listen-peer-urls=https://0.0.0.0:{PEER_PORT}"),
        format!("--listen-client-urls={scheme}://0.0.0.0:{CLIENT_PORT},http://127.0.0.1:{LOCAL_PORT}"),
        format!("--listen-metrics-urls=http://0.0.0.0:{METRICS_PORT}"),
        format!("--cert-file={}", CLIENT.key_store()),
        format!("--key-file={}", CLIENT.key_store()),
        format!("--peer-cert-file={}", PEER.key_store()),
        format!("--peer-key-file={}", PEER.key_store()),
        format!("--peer-trusted-ca-file={}", PEER.trust_store()),
        "--peer-client-cert-auth".to_owned(),
        // A peer's certificate cannot name its address, which changes with each restart.
        "--experimental-peer-skip-client-san-verification".to_owned(),
        // With the default tokens, a member that was filled from a snapshot takes no login until it restarts.
        format!("--auth-token=jwt,sign-method=HS256,priv-key={BUNDLE_DIRECTORY}/{OPERATOR_PASSWORD}"),
        // A member that comes back must not unseat the leader.
        "--pre-vote".to_owned(),
    ];

    arguments.extend(start.settings.config.iter().map(|(key, value)| format!("--{key}={}", setting_text(value))));
    let mut live_files = start.pem_stores()?;
    Ok(Launch {
        files: live_files.remove_entry(&PEER.trust_store()).into_iter().collect(),
        live_files,
        program: "etcd".to_owned(),
        arguments,
        tunnels: vec![Tunnel { port: LOCAL_PORT, tls: false }],
        ..Launch::default()
    })
}
