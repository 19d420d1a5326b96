//! Both ends of a tunnel, on loopback.

use std::sync::LazyLock;

use rackwright_core::engine::Tunnel;
use rackwright_core::internal::{CA, MEMBER_PAIR, OPERATOR_PAIR};
use rackwright_core::stored::SecretData;
use rackwright_tunnel::{Dialer, serve};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{HandshakeKind, NamedGroup};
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
