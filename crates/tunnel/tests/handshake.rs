//! Both ends of a tunnel, on loopback.

use std::sync::LazyLock;

use rackwright_core::api::Endpoint;
use rackwright_core::engine::Tunnel;
use rackwright_core::internal::{CA, MEMBER_PAIR, OPERATOR_PAIR};
use rackwright_core::stored::SecretData;
use rackwright_tunnel::{Dialer, Relay, serve, serve_relay};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{HandshakeKind, NamedGroup};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

static BUNDLE: LazyLock<SecretData> = LazyLock::new(|| {
    let mut own = CertificateParams::default();
    own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
    let mut bundle = SecretData::default();
    bundle.set(CA.certificate, authority.pem());
    for pair in [MEMBER_PAIR, OPERATOR_PAIR] {
        let key = KeyPair::generate().unwrap();
        bundle.set(pair.certificate, CertificateParams::default().signed_by(&key, &authority).unwrap().pem());
        bundle.set(pair.key, key.serialize_pem());
    }
    bundle
});

#[tokio::test]
async fn the_ends_agree_on_the_cheapest_key_exchange_at_the_first_try() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (entrance, port) = (listener.local_addr().unwrap(), server.local_addr().unwrap().port());
    tokio::spawn(serve(listener, Tunnel { port, tls: false }, || Ok(BUNDLE.clone())));

    let stream = Dialer::new(&BUNDLE).unwrap().connect(entrance).await.unwrap();
    let (_, session) = stream.get_ref();
    assert_eq!(session.negotiated_key_exchange_group().unwrap().name(), NamedGroup::X25519);
    assert_eq!(session.handshake_kind(), Some(HandshakeKind::Full));
}

async fn relay(is_wanted: fn() -> bool, bundle: &SecretData) -> Relay {
    let (listener, inner) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (entrance, port) = (listener.local_addr().unwrap(), inner.local_addr().unwrap().port());
    tokio::spawn(serve(listener, Tunnel { port, tls: false }, || Ok(BUNDLE.clone())));
    tokio::spawn(serve_relay(inner, is_wanted));
    Relay::at(entrance, bundle, Vec::new()).unwrap()
}

/// It greets each caller in plaintext.
async fn outsider() -> Endpoint {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            listener.accept().await.unwrap().0.write_all(b"\nhello").await.unwrap();
        }
    });
    Endpoint { host: "127.0.0.1".to_owned(), port }
}

#[tokio::test]
async fn a_launcher_relays_only_while_there_may_be_outsiders() {
    let (to, mut said) = (outsider().await, [0; 6]);
    relay(|| true, &BUNDLE).await.connect(&to).await.unwrap().read_exact(&mut said).await.unwrap();
    assert_eq!(&said, b"\nhello");

    let refusal = relay(|| false, &BUNDLE).await.connect(&to).await.err().unwrap();
    assert_eq!(refusal, format!("a pod cannot reach {to}: it has yet to hear of spec.bootstrap.join"));
}

#[tokio::test]
async fn with_an_authority_nothing_is_sent_in_plaintext() {
    let mut bundle = BUNDLE.clone();
    bundle.set("outside-trust.ca.crt", BUNDLE.text(CA.certificate).unwrap());
    let refusal = relay(|| true, &bundle).await.bridge(&outsider().await).await.err().unwrap();
    assert!(refusal.ends_with("may not speak TLS"), "{refusal}");
}
