//! The TLS settings of each end, from a bundle.

use std::sync::Arc;

use rackwright_core::internal::{CA, MEMBER_PAIR, OPERATOR_PAIR};
use rackwright_core::stored::{PEER, Pair, SecretData, cryptography};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{ClientConfig, DigitallySignedStruct, Error, NamedGroup, RootCertStore, ServerConfig, SignatureScheme};

/// Shows the operator's certificate. With an `authority` it calls a launcher, and with none any server.
pub fn client(bundle: &SecretData, authority: Option<RootCertStore>) -> Result<ClientConfig, String> {
    let mut provider = cryptography();
    if authority.is_some() {
        // A launcher takes P-384 if that is offered at all, and that would be most of a pass's time.
        provider.kx_groups.retain(|group| group.name() == NamedGroup::X25519);
    }
    showing(bundle, OPERATOR_PAIR, authority, provider)
}

/// Calls as one member calls another.
pub fn peer_client(bundle: &SecretData) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(bundle, PEER.trusted)?);
    showing(bundle, PEER.pair, Some(roots), cryptography())
}

/// Shows nothing, and takes a server only under its own name, since these authorities may sign for anyone.
pub fn outside_client(authorities: &str) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authorities.as_bytes()).flatten());
    if roots.is_empty() {
        return Err("the Secret of caSecretName has no certificate in PEM under ca.crt".to_owned());
    }
    let builder = ClientConfig::builder_with_provider(cryptography().into()).with_safe_default_protocol_versions();
    Ok(builder.map_err(|error| error.to_string())?.with_root_certificates(roots).with_no_client_auth())
}

fn showing(
    bundle: &SecretData,
    shown: Pair,
    authority: Option<RootCertStore>,
    provider: CryptoProvider,
) -> Result<ClientConfig, String> {
    let verifier = Arc::new(AnyName { authority, algorithms: provider.signature_verification_algorithms });
    let (chain, key) = pair(bundle, shown)?;
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder.dangerous().with_custom_certificate_verifier(verifier).with_client_auth_cert(chain, key)
        })
        .map_err(|error| error.to_string())?;
    // No launcher resumes a session.
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// Shows nothing, and takes any server.
pub fn anonymous_client() -> ClientConfig {
    let provider = cryptography();
    let verifier = Arc::new(AnyName { authority: None, algorithms: provider.signature_verification_algorithms });
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    builder.expect("the provider has them").dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()
}

/// Shows the members' certificate, and demands one from the cluster's own authority.
pub fn server(bundle: &SecretData) -> Result<ServerConfig, String> {
    let provider = Arc::new(cryptography());
    let callers = WebPkiClientVerifier::builder_with_provider(authority(bundle)?.into(), provider.clone()).build();
    let (callers, (chain, key)) = (callers.map_err(|error| error.to_string())?, pair(bundle, MEMBER_PAIR)?);
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_client_cert_verifier(callers).with_single_cert(chain, key))
        .map_err(|error| error.to_string())?;
    // These settings last for one connection, so no session could be resumed.
    config.send_tls13_tickets = 0;
    Ok(config)
}

pub fn authority(bundle: &SecretData) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(bundle, CA.certificate)?);
    Ok(roots)
}

fn pair(bundle: &SecretData, pair: Pair) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), String> {
    let key = PrivateKeyDer::from_pem_slice(bundle.require(pair.key)?.as_bytes());
    Ok((certificates(bundle, pair.certificate)?, key.map_err(|_| format!("{} is not a private key in PEM", pair.key))?))
}

fn certificates(bundle: &SecretData, key: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_slice_iter(bundle.require(key)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    certificates.ok().filter(|all| !all.is_empty()).ok_or_else(|| format!("{key} is not a certificate in PEM"))
}

/// Members are called by address, which no certificate names. The cluster's authority signs for nothing else,
/// so its signature is proof enough.
#[derive(Debug)]
struct AnyName {
    authority: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(authority) = &self.authority {
            let leaf = ParsedCertificate::try_from(leaf)?;
            verify_server_cert_signed_by_trust_anchor(&leaf, authority, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
